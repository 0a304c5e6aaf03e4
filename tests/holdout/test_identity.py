"""The ledger knows a table again after the edits that people make, and knows another for new."""

import numpy as np
import pandas as pd
import pytest
from support.runs import (
    binary_table,
    report_of,
    run_command,
    scored_table,
    status_of,
    write_contract,
)

from faircmp_report.contract import load_contract
from faircmp_report.holdout.identity import identify
from faircmp_report.holdout.ledger import Ledger
from faircmp_report.table import load_dataset

OLD = 300


def table(rows=OLD + 40, seed=0):
    """The index is each row's true identity."""
    rng = np.random.default_rng(seed)
    more = {"rate": rng.random(rows), "town": rng.choice(["ayr", "ely", "rye"], rows)}
    return binary_table(rows, seed).assign(**more, code=[f"K{seed}-{n}" for n in range(rows)])


def serials(folder, frame, **data):
    contract = write_contract(folder, frame, data=data)
    ledger = Ledger(folder / "ledger")
    ledger.keep()
    with ledger.locked():
        found = identify(load_dataset(load_contract(contract)), ledger)
    return pd.Series(found.serials, frame.index)


def relabelled(frame):
    return frame.assign(y=frame.y.mask(frame.index == 5, "no" if frame.y[5] == "yes" else "yes"))


EDITS = {
    "a column dropped": lambda t: t.drop(columns="b"),
    "the id and a column dropped": lambda t: t.drop(columns=["code", "a"]),
    "a label fixed too": lambda t: relabelled(t).drop(columns="c"),
    "a column renamed": lambda t: t.rename(columns={"rate": "share"}),
    "every name respelt": lambda t: t.rename(columns=lambda n: n if n == "y" else f"{n.upper()}_"),
    "levels in capitals": lambda t: t.assign(town=t.town.str.upper()),
    "fractions rounded": lambda t: t.round(9),
    "a column rescaled": lambda t: t.assign(a=100 * t.a),
    "the target renamed": lambda t: t.assign(y=1 * (t.y == "yes")).rename(columns={"y": "left"}),
}


@pytest.mark.parametrize("edit", EDITS)
def test_rows_are_known_after_an_edit_while_others_come_and_go(tmp_path, edit):
    serials(tmp_path, table()[:OLD])
    edited = EDITS[edit](table())[3:].sample(frac=1, random_state=0)
    found = serials(tmp_path, edited, target="y" if "y" in edited else "left").sort_index()
    assert found.loc[: OLD - 1].tolist() == list(range(3, OLD))
    assert sorted(found.loc[OLD:]) == list(range(OLD, OLD + 40))


def test_content_outranks_ids_that_were_numbered_anew(tmp_path):
    first = table()[:OLD].assign(code=range(OLD))
    serials(tmp_path, first, id="code")
    found = serials(tmp_path, first.sort_values("a").assign(code=range(OLD)), id="code")
    assert found.tolist() == found.index.tolist()


def test_an_id_outlasts_a_change_to_every_other_cell(tmp_path):
    serials(tmp_path, table(), id="code")
    found = serials(tmp_path, table(seed=1).assign(code=table().code)[::-1], id="code")
    assert found.tolist() == found.index.tolist()


def test_other_rows_and_another_target_are_new(tmp_path):
    known = len(serials(tmp_path, table()))
    assert serials(tmp_path, table(3000, seed=1)).min() == known
    assert serials(tmp_path, table(), target="town").min() == known + 3000


def test_a_lookalike_that_cannot_be_recognised_is_never_called_untouched(tmp_path):
    sections = {"design": {"folds": 3, "repeats": 1}, "candidates": ["logistic"]}
    frame = binary_table()
    assert status_of(report_of(tmp_path, frame, **sections), "test_untouched") == "verified"
    scaled = frame.assign(a=2 * frame.a, b=2 * frame.b, c=2 * frame.c)[1:]
    report = report_of(tmp_path, scaled, **sections)
    assert status_of(report, "test_untouched") == "declared"
    assert status_of(report, "earlier_test") == "warning"


def test_a_failed_test_does_not_go_away_with_the_test_file(tmp_path):
    frame = scored_table(800, p=0.3)
    frame[400:].assign(p=frame.p[:400].to_numpy()).to_csv(tmp_path / "test.csv", index=False)
    sections = {"data": {"id": "id"}, "candidates": {"new": {"column": "p"}}}
    failed = report_of(tmp_path, frame[:400], design={"test": "test.csv"}, **sections)
    assert failed.test.failed
    ran = run_command(write_contract(tmp_path, **sections))
    assert (ran.status, ran.result["test"]["earlier"]["failed"]) == (3, True)
    assert "'new' failed a test on this table" in (ran.folder / "summary.md").read_text()
