"""A fit is reused only while everything that it depends on is the same."""

import os
import shutil
import subprocess
import sys
from itertools import cycle
from types import SimpleNamespace

import numpy as np
import pytest
from support.journal import Journal, fold_scores, noted, wait_until
from support.runs import QUICK, binary_table, report_of, write_contract

from faircmp_report.candidates.fitting import keys
from faircmp_report.candidates.fitting.cache import Cache
from faircmp_report.candidates.fitting.context import Log
from faircmp_report.candidates.fitting.jobs import Facts, Outcome
from faircmp_report.candidates.fitting.learning_tests import CONFIRMING_SHUFFLES, LEARNING_TEST_FITS
from faircmp_report.predictions import Output

pytestmark = pytest.mark.slow

DESIGN = QUICK | {"test": 0}
SECTIONS = {"design": DESIGN, "candidates": {"ours": noted()}}
FOLDS_AND_FINAL = 4
EVERY_FIT = FOLDS_AND_FINAL + LEARNING_TEST_FITS
TO_DELIVER = 1  # the choice of a new design, on all rows
ONE_FOLD = 1  # which shows that the model still predicts as it did


def table():
    return binary_table().assign(w=np.tile([1, 2], 120), kind=np.tile([1, 2, 3], 80))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cached") / "project"
    journal = Journal(folder)
    report = report_of(folder, table(), **SECTIONS)
    assert len(journal.take()) == EVERY_FIT
    return folder, shutil.copytree(folder, folder.with_name("copy")), journal, report


@pytest.fixture
def first(finished):
    """A finished run, and `again`, which reruns it with changes and returns the fits it made."""
    folder, copy, journal, report = finished
    shutil.rmtree(folder)  # restored in place, since the models' code names the journal's path
    shutil.copytree(copy, folder)

    def again(frame=None, **changes):
        found.report = report_of(folder, frame, **SECTIONS | changes)
        return journal.take()

    found = SimpleNamespace(again=again, journal=journal, report=report)
    found.cache = folder / ".faircmp-cache"
    return found


def test_new_rules_names_and_wording_refit_one_fold(first):
    scores, cost = fold_scores(first.report), first.report.candidates["ours"].cost
    criteria = {"roc_auc": 1, "size_bytes": 1}
    assert len(first.again(title="Another")) == ONE_FOLD
    assert len(first.again(table().iloc[::-1, ::-1])) == ONE_FOLD
    assert len(first.again(decision={"criteria": criteria})) == ONE_FOLD + TO_DELIVER
    assert (fold_scores(first.report), first.report.candidates["ours"].cost) == (scores, cost)
    assert len(first.again(metrics={"margin": 0.02, "primary": "brier"})) == ONE_FOLD + TO_DELIVER
    assert len(first.again(candidates={"renamed": noted()})) == ONE_FOLD + TO_DELIVER


def test_a_tuned_newcomer_is_fitted_alone(first):
    newcomer = noted("new") | {"search": {"C": [0.1, 1]}, "budget": 2}
    tags = [fit["tag"] for fit in first.again(candidates={"ours": noted(), "new": newcomer})]
    assert tags.count("new") == FOLDS_AND_FINAL * (2 * 3 + 1) + LEARNING_TEST_FITS
    assert tags.count("noted") == ONE_FOLD


def test_whatever_the_code_reads_its_scores_are_those_of_today(tmp_path, monkeypatch):
    (tmp_path / "reads.py").write_text(
        "import os\nfrom sklearn.neighbors import KNeighborsClassifier as K\n"
        "class M:\n"
        "    def fit(s, X, y): s.m = K(int(os.environ['NEIGHBOURS'])).fit(X, y)\n"
        "    def predict_proba(s, X): return s.m.predict_proba(X)\n"
    )
    found = []
    for neighbours, cache in (("31", True), ("1", True), ("1", False)):
        monkeypatch.setenv("NEIGHBOURS", neighbours)
        keys = {"design": DESIGN, "candidates": {"m": {"estimator": "reads.py:M"}}}
        found.append(fold_scores(report_of(tmp_path, table(), options={"cache": cache}, **keys)))
    assert found[0] != found[1] == found[2]


def _with_cell(column, value):
    frame = table()
    frame.loc[0, column] = value
    return frame


@pytest.mark.parametrize(
    "change",
    [
        {"frame": _with_cell("a", 0.123)},
        {"frame": _with_cell("y", "yes" if table().y[0] == "no" else "no")},
        {"frame": table().iloc[1:]},
        {"data": {"ignore": ["c"]}},
        {"data": {"categorical": ["kind"]}},
        {"data": {"weight": "w"}},
        {"data": {"positive": "no"}},
        {"design": DESIGN | {"seed": 1}},
        {"design": DESIGN | {"training_seeds": [5]}},
        {"design": DESIGN | {"class_weight": "balanced"}},
        {"design": DESIGN | {"threshold": 0.3}},
        {"candidates": {"ours": noted(C=0.5)}},
        {"candidates": {"ours": noted() | {"preprocess": "encoded"}}},
        {"options": {"cache": False}},
    ],
)
def test_a_change_that_matters_is_fitted_again(first, change):
    fits, ours = first.again(**change), first.report.candidates["ours"]
    assert len(fits) == ours.fits
    assert len(fits) in (EVERY_FIT, EVERY_FIT + CONFIRMING_SHUFFLES)
    assert ours.training.learning_tests.prior_knowledge is None


def test_other_folds_are_fitted_again(first):
    assert {fit["rows"] for fit in first.again(design=DESIGN | {"folds": 2})} == {120, 108, 240}


@pytest.mark.parametrize("file", ["models", "neighbour"])
def test_edited_code_is_fitted_again(first, file):
    path = getattr(first.journal, file)
    path.write_text(path.read_text() + "\nEDITED = True\n")
    assert len(first.again()) == EVERY_FIT


def test_another_library_version_is_fitted_again(first, monkeypatch):
    monkeypatch.setattr(keys, "engine", lambda: "scikit-learn 9")
    assert len(first.again()) == EVERY_FIT


def test_a_search_is_made_again_for_another_metric(first):
    tuned = {"ours": noted() | {"search": {"C": [0.1, 1]}, "budget": 2}}
    first.again(candidates=tuned)
    assert len(first.again(candidates=tuned, metrics={"primary": "brier"})) >= 4 * 2 * 3 + 3


def test_damaged_entries_are_computed_again(first):
    scores, entries = fold_scores(first.report), sorted(first.cache.glob("*.npz"))
    contents = [path.read_bytes() for path in entries]
    middle = len(contents[1]) // 3
    flipped = contents[1][:middle] + bytes([contents[1][middle] ^ 1]) + contents[1][middle + 1 :]
    damaged = [contents[0][:100], flipped, b"", contents[0], b"\x80\x04junk"]
    for path, content in zip(entries, cycle(damaged)):
        path.write_bytes(content)
    assert len(first.again()) == EVERY_FIT
    assert fold_scores(first.report) == scores


def test_it_holds_plain_arrays_and_no_pickle(first):
    for path in first.cache.glob("*.npz"):
        with np.load(path, allow_pickle=False) as stored:
            assert {stored[name].dtype.kind for name in stored} <= set("uif")
    assert {path.suffix for path in first.cache.iterdir()} == {".npz", ""}


def test_the_entries_used_longest_ago_go_first(tmp_path):
    outcome = Outcome(Facts(log=Log()), [Output("number", np.zeros(1000))])
    cache, names = Cache(tmp_path, most_bytes=20_000), [digit * 64 for digit in "123"]
    for age, name in enumerate(names):
        cache.put(name, outcome)
        os.utime(tmp_path / f"{name}.npz", (age, age))
    (tmp_path / "notes.txt").write_bytes(bytes(50_000))
    cache.get(names[0], Facts)
    cache.trim()
    assert {path.stem for path in tmp_path.iterdir()} == {names[0], names[2], "notes"}


def test_a_killed_run_resumes_where_it_stopped(tmp_path):
    journal = Journal(tmp_path)
    sections = {"design": DESIGN | {"folds": 5}, "candidates": {"ours": noted(waits_after=3)}}
    contract = write_contract(tmp_path, table(), **sections)
    command = [sys.executable, "-m", "faircmp_report", "run", contract, "--jobs", "1", "--quiet"]
    command += ["--format", "html"]
    with subprocess.Popen(command) as running:
        wait_until(lambda: len(journal.fits) == 4)
        running.kill()
    journal.take()
    journal.let_go()
    resumed = report_of(tmp_path, **sections)
    assert len(journal.take()) == (5 - 3) + 1 + ONE_FOLD + LEARNING_TEST_FITS + 2  # for importance
    afresh = report_of(tmp_path, options={"cache": False}, **sections)
    assert fold_scores(resumed) == fold_scores(afresh)
