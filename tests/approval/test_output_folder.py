"""`run`, `render` and `splits` touch only what they wrote, and a kill loses nothing signed."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import runs
from support.approval import OWNER, faircmp, scored_rows, sign, write_contract

from faircmp_report.storage import output
from faircmp_report.storage.manifest import altered_files
from faircmp_report.storage.output_folder import NAMES
from faircmp_report.utils.progress import Progress


def contents(folder, pattern="[!.]*"):
    files = (path for path in folder.rglob(pattern) if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture
def contract(tmp_path):
    scored_rows().to_csv(tmp_path / "rows.csv", index=False)
    return write_contract(tmp_path)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    table = runs.scored_table(200, p=0.3)
    return runs.run(tmp_path_factory.mktemp("run"), table, candidates={"p": {"column": "p"}})


@pytest.mark.parametrize("name", [*NAMES, "manifest.json"])
def test_a_users_file_of_one_of_our_names_stops_the_run_before_any_work(name, contract, tmp_path):
    path = tmp_path / "report" / name
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    before = contents(tmp_path, "*")
    assert name in faircmp("run", contract, "--format", "html", status=2).stderr
    assert contents(tmp_path, "*") == before


def test_an_edited_document_is_kept_and_other_files_are_left(report, contract):
    (report / "evidence/notes.txt").write_text("mine")
    (report / "summary.md").write_text("mine")
    before = contents(report)
    faircmp("run", contract, "--format", "html", status=2)
    faircmp("render", report, status=2)
    assert contents(report) == before
    (report / "summary.md").unlink()
    faircmp("run", contract, "--format", "html")
    assert (report / "evidence/notes.txt").read_text() == "mine"
    assert not (report / "report.pdf").exists()


@pytest.mark.parametrize("name", ["plan.csv", "plan.parquet"])
def test_splits_replaces_its_own_plan_and_no_predictions(name, contract, tmp_path):
    path, as_csv = tmp_path / name, name.endswith(".csv")
    write_contract(tmp_path, candidates=["logistic"])
    for _ in range(2):
        faircmp("splits", contract, "-o", path)
    filled = (pd.read_csv if as_csv else pd.read_parquet)(path).assign(prediction=0.5)
    (filled.to_csv if as_csv else filled.to_parquet)(path, index=False)
    before = path.read_bytes()
    faircmp("splits", contract, "-o", path, status=2)
    assert path.read_bytes() == before


def test_a_run_that_was_signed_as_a_copy_is_set_aside(report, finished, people, tmp_path):
    before = contents(report)
    sign(report, OWNER, people.ana, "-o", tmp_path / "signed.pdf")
    for _ in range(2):
        output.save(finished, report, [], Progress())
    (kept,) = (report / "signed").iterdir()
    assert contents(kept) == before
    gated = ("--require-approval", "--trust", people.bank.pem, "-o", tmp_path / "out.csv")
    (rows := tmp_path / "new.csv").write_text("a\n1\n")
    assert str(kept) in faircmp("predict", report, rows, *gated, status=3).stderr


def _save_until_killed(run, folder, step):
    """Returns whether it was killed, just before its `step`-th change to a file."""
    if not (child := os.fork()):
        steps = iter(range(step, -1, -1))

        def watch(event, _):
            if event in ("os.rename", "os.remove", "shutil.copyfile") and not next(steps):
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(watch)
            output.save(run, folder, [], Progress())
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
@pytest.mark.slow
def test_a_kill_at_any_step_loses_nothing_signed_and_leaves_no_rows(finished, tmp_path):
    signed = Path(__file__).parents[1] / "stored/format-1/report"
    for step in range(200):
        folder = shutil.copytree(signed, tmp_path / str(step))
        killed = _save_until_killed(finished, folder, step)
        output.save(finished, folder, [], Progress())
        (kept,) = (folder / "signed").iterdir()
        assert contents(kept) == contents(signed)
        assert altered_files(folder) == []
        assert {path.name for path in folder.rglob(".*")} == {".report.lock", ".gitattributes"}
        if not killed:
            break
    assert 20 < step < 199


def test_a_file_that_a_killed_process_was_writing_is_removed_by_the_next(tmp_path):
    script = """
import os, pathlib, sys
from faircmp_report.utils.files import write_whole
if sys.argv[1] == "die":
    os.fsync = lambda _: os._exit(1)
write_whole(pathlib.Path("model.pkl"), b"rows")
"""
    (tmp_path / ".mine.partial").touch()
    for mode, partial in (("die", 2), ("finish", 1)):
        subprocess.run([sys.executable, "-c", script, mode], cwd=tmp_path)
        assert len(list(tmp_path.glob(".*.partial"))) == partial
    assert (tmp_path / ".mine.partial").exists()
