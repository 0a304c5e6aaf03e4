"""One comparison from its first run, through sign-off, to a week of nights."""

import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import ticket_servers as servers
from support.approval import OWNER, VALIDATOR, faircmp, result_of, sign, write_contract

# Dies with the new run written and not yet in the history.
KILLED_NIGHT = """
import os, signal, sys
from faircmp_report.cli.group import main
from faircmp_report.storage import output
save = output.save
def save_and_die(run, folder, formats, *others):
    save(run, folder, (), *others)
    os.kill(os.getpid(), signal.SIGKILL)
output.save = save_and_die
main(sys.argv[1:])
"""


def customers(start, stop, risk=lambda spend, age: 2 * spend + age, spend_shift=0):
    rng = np.random.default_rng(start)
    spend, age, noise = rng.normal(size=(3, stop - start))
    table = pd.DataFrame({"id": np.arange(start, stop), "spend": spend + spend_shift, "age": age})
    return table.assign(y=(risk(spend, age) + noise > 0).astype(int)).round(4)


@pytest.mark.long
def test_a_week(tmp_path, people):
    rows, recent = tmp_path / "rows.csv", tmp_path / "recent.csv"
    report, history = tmp_path / "report", tmp_path / "history"
    customers(0, 500).to_csv(rows, index=False)
    customers(9000, 9300).drop(columns="y").to_csv(recent, index=False)
    contract = write_contract(
        tmp_path,
        data={"path": "rows.csv", "target": "y", "id": "id", "recent": "recent.csv"},
        design={"folds": 5, "repeats": 1},
        candidates={"logistic": {}, "tree": {"params": {"max_depth": 3}}},
    )
    faircmp("run", contract, "-o", report, "--jobs", 1)
    sign(report / "report.pdf", OWNER, people.ana)
    sign(report / "report.pdf", VALIDATOR, people.ben)
    faircmp("verify", report, "--trust", people.bank.pem, "--require-approval")
    signed = result_of(report)
    assert signed["decision"]["selected"] == "logistic"

    with servers.JiraCloud() as jira:
        faircmp("attach", report, "--to", jira.ticket, env=jira.environment)
        command = ["nightly", contract, "--history", history, "--signed", report, "--jobs", "1"]

        def night(status, runs, posts):
            jira.requests.clear()
            faircmp(*command, "--attach", jira.ticket, env=jira.environment, status=status)
            assert len(list(history.glob("runs/*"))) == runs
            assert len(jira.writes) == 2 * posts  # the file and the comment
            latest = result_of(history / "latest")
            assert latest["test"]["openings"] == 1
            return latest

        monday = night(0, runs=1, posts=0)
        assert monday["fingerprint"] == signed["fingerprint"]
        assert monday["test"] | {"monitoring": None} == signed["test"]
        assert not monday["changes"]["stale"]

        night(0, runs=1, posts=0)
        assert not jira.requests

        customers(500, 600).to_csv(rows, index=False, header=False, mode="a")
        wednesday = night(0, runs=2, posts=1)
        assert not wednesday["changes"]["stale"]  # new labels, and the same choice
        assert wednesday["test"]["status"] == "closed"
        assert wednesday["test"]["earlier"]["date"] == signed["test"]["date"]
        assert wednesday["test"]["monitoring"]["selected"] == "logistic"
        assert not wednesday["decision"]["ready"]
        assert "draft" in jira.comments[-1].lower()

        customers(9000, 9300, spend_shift=0.5).drop(columns="y").to_csv(recent, index=False)
        thursday = night(4, runs=3, posts=1)
        assert thursday["shift"]["spend"]["flagged"]
        assert "'spend'" in jira.comments[-1]

        both_ends = customers(600, 2000, risk=lambda spend, age: 3 * abs(spend) - 2)
        both_ends.to_csv(rows, index=False, header=False, mode="a")
        friday = subprocess.run([sys.executable, "-c", KILLED_NIGHT, *command], capture_output=True)
        assert friday.returncode == -signal.SIGKILL, friday.stderr
        assert result_of(history / "latest") == thursday
        faircmp("verify", history / "latest")

        saturday = night(4, runs=4, posts=1)
        assert saturday["decision"]["selected"] == "tree"
        (decided, *_) = saturday["changes"]["items"]
        assert (decided["topic"], decided["needs_person"]) == ("decision", True)
        assert decided["message"] in jira.comments[-1]
        assert not list(history.glob(".*.partial"))

        night(0, runs=4, posts=0)
        assert not jira.requests

    assert jira.files[-1][1] == (history / "latest" / "report.pdf").read_bytes()
    faircmp("diff", report, history / "latest", status=4)
