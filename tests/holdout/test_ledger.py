import datetime
import json
import multiprocessing
import shutil

import numpy as np
import pandas as pd
import pytest
from support.runs import QUICK, binary_table, report_of, setup_of, status_of

from faircmp_report.holdout import entries
from faircmp_report.holdout.ledger import Ledger
from faircmp_report.holdout.row_keys import cell_hashes, rough_hashes
from faircmp_report.utils.errors import InputError

TABLE = binary_table(300)
BASE = {"design": QUICK, "candidates": ["logistic"]}


def standing(folder, frame=TABLE, **sections):
    report = report_of(folder, frame, **BASE | sections)
    return report.test.status, report.test.openings, report.decision.ready


def sides(folder, frame, **sections):
    """The values of `a` on each side; they tell the rows apart."""
    rows = setup_of(folder, frame, **BASE | sections).row_list
    return [set(frame.a.to_numpy()[rows.row[rows.set == s] - 1]) for s in ("development", "test")]


@pytest.fixture(scope="module")
def opened_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("opened")
    assert standing(folder) == ("opened", 1, True)
    return folder


@pytest.fixture
def opened(opened_once, tmp_path):
    return shutil.copytree(opened_once, tmp_path, dirs_exist_ok=True)


def test_a_draft_never_opens_and_a_rerun_replays(tmp_path):
    assert standing(tmp_path, options={"draft": True}) == ("closed", 0, False)
    first = report_of(tmp_path, TABLE, **BASE)
    again = report_of(tmp_path, TABLE, **BASE)
    assert (first.test, first.fingerprint) == (again.test, again.fingerprint)
    assert standing(tmp_path, title="New", signoff=["Chair"], name="other.yaml") == (
        "opened",
        1,
        True,
    )
    assert standing(tmp_path, TABLE.sample(frac=1, random_state=0)) == ("opened", 1, True)


@pytest.mark.parametrize(
    ("change", "stated"),
    [
        ({"candidates": ["logistic", "knn"]}, []),
        ({"data": {"ignore": ["c"]}}, []),
        ({"design": QUICK | {"seed": 1}}, []),
        ({"frame": TABLE.drop(columns="c")}, []),
        ({"frame": TABLE.assign(d=TABLE.a * TABLE.b).sample(frac=1, random_state=0)}, []),
        ({"frame": TABLE.rename(columns={"y": "z", "c": "d"}), "data": {"target": "z"}}, []),
        ({"metrics": {"primary": "brier"}}, ["metric"]),
        ({"metrics": {"margin": 0.02}}, ["margin"]),
        ({"decision": {"criteria": {"roc_auc": 1}}}, ["weights"]),
        ({"constraints": [{"metric": "recall", "min": 0.1}]}, ["constraints"]),
    ],
)
def test_a_change_that_could_move_the_selection_closes_the_test_set(opened, change, stated):
    closed = report_of(opened, **{"frame": TABLE} | BASE | change)
    assert (closed.test.status, closed.test.metrics, closed.decision.ready) == ("closed", {}, False)
    assert closed.revisions.changed_after_results == stated


def test_reopening_is_counted_with_its_reason(tmp_path):
    standing(tmp_path)
    keys = BASE | {"metrics": {"margin": 0.02}}
    report = report_of(tmp_path, options={"reopen": "The margin was mistyped."}, **keys)
    assert [each.reason for each in report.test.history] == [None, "The margin was mistyped."]
    assert status_of(report, "test_untouched") == "not_met"
    assert standing(tmp_path, **keys) == standing(tmp_path) == ("opened", 2, True)


def test_a_rule_changed_after_a_draft_is_stated(tmp_path):
    standing(tmp_path, options={"draft": True})
    report = report_of(tmp_path, metrics={"primary": "brier"}, **BASE)
    assert (report.test.openings, report.revisions.changed_after_results) == (1, ["metric"])


def test_another_table_in_the_same_folder_has_its_own_test_rows(tmp_path):
    assert (
        standing(tmp_path) == standing(tmp_path, binary_table(300, seed=9)) == ("opened", 1, True)
    )


@pytest.mark.parametrize(
    "data",
    [{}, {"id": "key"}, {"unit": "customer"}, {"time": "day"}, {"unit": "customer", "time": "day"}],
)
def test_no_row_changes_sides_when_the_table_grows_is_reordered_or_reseeded(tmp_path, data):
    grown = binary_table(700).assign(customer=np.arange(700) % 230, day=np.arange(700) // 10)
    grown["key"] = [f"k{i}" for i in range(700)]
    development, test = sides(tmp_path, grown[:500], data=data)
    later = grown.sample(frac=1, random_state=0)
    if "id" in data:
        later["b"] += 1  # an id holds even when every row is corrected
    new_development, new_test = sides(tmp_path, later, data=data, design=QUICK | {"seed": 5})
    assert development <= new_development
    assert test < new_test
    on_test, on_development = (grown[grown.a.isin(side)] for side in (new_test, new_development))
    assert "unit" not in data or not set(on_test.customer) & set(on_development.customer)
    assert "time" not in data or on_development.day.max() < on_test.day.min()


def test_a_new_split_says_how_many_of_its_test_rows_were_seen(tmp_path):
    frame = TABLE.assign(customer=np.arange(300) % 100)
    assert standing(tmp_path, frame) == ("opened", 1, True)
    report = report_of(tmp_path, data={"unit": "customer"}, **BASE)
    assert (report.test.seen_before, report.data.test_rows) == (60, 60)
    assert report.test.status == "closed"


def test_test_labels_change_neither_evidence_nor_decision_and_can_fail_the_choice(tmp_path):
    held_out = binary_table(150, seed=3)

    def report(name, test):
        test.to_csv(tmp_path / name, index=False)
        design = QUICK | {"test": name, "ledger": f"{name}.ledger"}
        return report_of(tmp_path, TABLE, design=design, candidates=["logistic", "tree"])

    sound = report("sound.csv", held_out)
    flipped = report("flipped.csv", held_out.replace({"yes": "no", "no": "yes"}))
    for field in ("candidates", "baseline", "pairs", "checks"):
        assert getattr(sound, field) == getattr(flipped, field)
    assert flipped.decision == sound.decision.model_copy(update={"ready": False})
    assert (sound.test.failed, flipped.test.failed) == (False, True)
    assert list(sound.test.metrics) == [sound.decision.selected, "baseline"]


def test_a_limit_missed_on_the_test_set_fails_the_choice(tmp_path):
    held_out = binary_table(300, seed=3)
    held_out.assign(a=held_out.a - 2).to_csv(tmp_path / "test.csv", index=False)
    keys = BASE | {
        "design": QUICK | {"test": "test.csv"},
        "constraints": [{"metric": "recall", "min": 0.5}],
    }
    report = report_of(tmp_path, TABLE, **keys)
    assert (report.test.expectation.contradicted, report.test.failed) == (False, True)
    assert (report.decision.selected, report.decision.ready) == ("logistic", False)


def test_a_blocked_check_keeps_the_test_set_closed_until_every_column_is_accepted(tmp_path):
    frame = TABLE.assign(paid=TABLE.y.map({"yes": "p", "no": "q"}))
    accept = [{"check": "target_leak", "columns": ["paid"], "because": "It is known beforehand."}]
    assert standing(tmp_path, frame) == ("closed", 0, False)
    assert standing(tmp_path, frame.assign(sent=frame.paid + "!"), accept=accept) == (
        "closed",
        0,
        False,
    )
    assert standing(tmp_path, frame, accept=accept) == ("opened", 1, True)


def test_the_ledger_holds_no_readable_row_and_notices_a_lost_entry(tmp_path):
    frame = TABLE.assign(key=[f"patient-{i}" for i in range(300)])
    standing(tmp_path, frame, data={"id": "key"})
    files = sorted((tmp_path / "faircmp-ledger").glob("*.json"))
    text = "".join(path.read_text() for path in files)
    assert "patient" not in text
    assert str(frame.a[0]) not in text
    assert {json.loads(path.read_text())["format"] for path in files} == {entries.FORMAT}
    (files[0].parent / ".killed.partial").write_text('{"format": 1, "ki')
    assert standing(tmp_path, frame, data={"id": "key"}) == ("opened", 1, True)
    files[1].unlink()
    with pytest.raises(InputError, match="faircmp-ledger"):
        standing(tmp_path, frame, data={"id": "key"})


def test_two_runs_at_once_agree_on_the_rows_and_open_them_once(tmp_path):
    TABLE.to_csv(tmp_path / "table.csv", index=False)

    def one(seed):
        report_of(tmp_path, name=f"{seed}.yaml", **BASE | {"design": QUICK | {"seed": seed}})

    processes = [
        multiprocessing.get_context("fork").Process(target=one, args=(s,)) for s in range(4)
    ]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * 4
    ledger = Ledger(tmp_path / "faircmp-ledger")
    with ledger.locked():
        kinds = (entries.SplitMade, entries.DesignShown, entries.Opened)
        assert [len(ledger.all(kind)) for kind in kinds] == [1, 4, 1]


def test_row_hashes_are_pinned_because_stored_ledgers_hold_them():
    cells = pd.Series(["Ash", "12", None], dtype="str")
    day = pd.Series([datetime.datetime(2026, 1, 13)], dtype="datetime64[us]")
    assert cell_hashes(cells)[1:].tolist() == cell_hashes(pd.Series([12.0, np.nan])).tolist()
    assert [*cell_hashes(cells).tolist(), *cell_hashes(day).tolist()] == [
        441500455559226681,
        862071503166887787,
        14868215988911630544,
        8450797136446645874,
    ]
    assert (rough_hashes(cells) == cell_hashes(cells.str.lower())).all()
    rough = rough_hashes(pd.Series([1 / 3, 1234567.0]))
    assert (rough == cell_hashes(pd.Series([43691 / 2**17, 1234567.0]))).all()
