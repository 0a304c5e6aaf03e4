"""Results that are too good, or too weak, to sign."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import runs
from support.tables import check_reading, checked, finding, load, noisy_table, status_of_test_size

from faircmp_report.checks.leak import check_target_leak
from faircmp_report.checks.near_duplicates import check_near_duplicates
from faircmp_report.checks.values import check_sentinels
from faircmp_report.contract import load_contract
from faircmp_report.pipeline import stages
from faircmp_report.task.targets import Targets


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def outcome(check, frame, **data):
    found = checked(check, frame, **data)
    return found.status, found.columns


def table_of(features, target):
    return pd.DataFrame(features.round(5)).add_prefix("x").assign(y=target)


def test_a_leak_in_two_columns_blocks_until_it_is_accepted(tmp_path, rng):
    a, b = rng.integers(2, size=(2, 200))
    frame = noisy_table().assign(left=a, right=b, y=a ^ b)
    tree = {"tree": {"family": "tree", "params": {"min_samples_leaf": 1, "max_depth": 30}}}
    sections = {"design": runs.QUICK, "candidates": tree, "data": {"ignore": ["a", "b"]}}
    report = runs.report_of(tmp_path, frame, **sections)
    assert runs.status_of(report, "target_leak") == "passed"
    assert (runs.status_of(report, "near_perfect"), report.test.status) == ("blocked", "closed")
    accept = [{"check": "near_perfect", "because": "It is a rule."}]
    assert runs.report_of(tmp_path, accept=accept, **sections).decision.ready


@pytest.mark.parametrize(("noise", "status"), [(0.05, "blocked"), (0.2, "passed")])
def test_imported_predictions_can_be_too_good(tmp_path, rng, noise, status):
    truth = rng.normal(size=300)  # R² is 1 − noise²
    frame = pd.DataFrame({"y": truth, "model": truth + noise * rng.normal(size=300)})
    report = runs.report_of(tmp_path, frame, candidates={"model": {"column": "model"}})
    assert runs.status_of(report, "near_perfect") == status


def test_an_accepted_leak_needs_no_second_acceptance(tmp_path):
    frame = noisy_table().assign(flag=lambda f: f.y == "yes")
    accept = [{"check": "target_leak", "columns": ["flag"], "because": "It is known."}]
    report = runs.report_of(tmp_path, frame, design=runs.QUICK, candidates=["tree"], accept=accept)
    assert report.candidates["tree"].score("roc_auc") == 1
    assert report.decision.ready


@pytest.mark.parametrize(("cutoff", "status"), [(0.5, "warning"), (0.2, "passed")])
def test_a_class_that_is_never_predicted_is_a_warning_for_page_one(tmp_path, cutoff, status):
    frame = runs.scored_table(400, model=0.3).assign(model=lambda f: 0.4 * f.model)
    candidates = {"model": {"column": "model", "threshold": cutoff}}
    report = runs.report_of(tmp_path, frame, candidates=candidates)
    check = runs.check_of(report, "unpredicted_class")
    assert check.status == status
    assert (check.headline and "'1'" in check.message) == (status == "warning")


@pytest.mark.parametrize(("copies", "noise"), [(1, 0.01), (4, 0.01), (4, 0.1), (80, 0.01)])
def test_jittered_oversampling_blocks(rng, copies, noise):
    features, target = rng.normal(size=(400, 6)), np.arange(400) < 60
    origin = np.r_[np.arange(400), np.tile(np.arange(60), copies)]
    frame = table_of(features[origin] + noise * rng.normal(size=(len(origin), 6)), target[origin])
    assert outcome(check_near_duplicates, frame)[0] == "blocked"
    assert outcome(check_near_duplicates, frame[:400])[0] == "passed"
    assert outcome(check_near_duplicates, frame.assign(case=origin), unit="case")[0] == "passed"


def test_interpolated_rows_block(rng):
    features, start = rng.normal(size=(400, 6)), rng.integers(60, size=240)
    nearest = np.linalg.norm(features[:60, None] - features[:60], axis=2).argsort(axis=1)
    end = nearest[start, rng.integers(1, 6, size=240)]
    made = features[start] + rng.random((240, 1)) * (features[end] - features[start])
    frame = table_of(np.vstack([made, features]), np.arange(640) < 300)
    assert outcome(check_near_duplicates, frame)[0] == "blocked"


def test_jittered_rows_of_a_regression_block(rng):
    features = np.tile(rng.normal(size=(200, 4)), (2, 1)) + 0.01 * rng.normal(size=(400, 4))
    frame = table_of(features, np.tile(rng.normal(size=200), 2))
    assert outcome(check_near_duplicates, frame)[0] == "blocked"


def test_natural_clusters_are_not_near_duplicates(rng):
    cluster = rng.integers(8, size=400)
    features = rng.normal(size=(400, 6)) + 8 * rng.normal(size=(8, 6))[cluster]
    assert outcome(check_near_duplicates, table_of(features, cluster % 2))[0] == "passed"


@pytest.mark.parametrize(
    ("rows", "groups", "positives", "status"),
    [
        (0, None, 50, "not_applicable"),
        (19, None, 50, "blocked"),
        (20, None, 50, "passed"),
        (100, 4, 50, "blocked"),
        (100, 5, 50, "passed"),
        (100, None, 4, "blocked"),
        (100, None, 5, "passed"),
    ],
)
def test_the_smallest_test_set(rows, groups, positives, status):
    targets = Targets("binary", ("no", "yes"), (np.arange(100) < positives).astype(np.int64))
    test = replace(targets.take(np.arange(rows)), group=groups and np.arange(rows) % groups)
    if groups:  # as many development units, each with both classes
        targets = replace(targets, group=np.arange(100) % groups)
    assert status_of_test_size(targets, test) == status


def test_a_tiny_test_set_blocks_before_any_fit(tmp_path):
    contract = runs.write_contract(tmp_path, runs.binary_table(), design={"test": 0.02})
    ran = runs.faircmp("check", contract)
    assert ran.exit_code == 3
    assert "small_test_set" in ran.stdout


@pytest.mark.parametrize(("usual", "marked"), [(0.0, 12.5), ("none", "moved")])
@pytest.mark.parametrize(("part", "status"), [(0.6, "warning"), (0.95, "blocked")])
def test_a_column_that_marks_one_class(rng, usual, marked, part, status):
    frame = noisy_table(600)
    frame["after"] = np.where((frame.y == "yes") & (rng.random(600) < part), marked, usual)
    assert outcome(check_target_leak, frame) == (status, ["after"])


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_a_cost_gives_away_a_count(rng, task):
    claims = rng.poisson(0.4, 400)
    frame = noisy_table(400).assign(y=claims, cost=(claims > 0) * rng.uniform(50, 900, 400))
    assert outcome(check_target_leak, frame, task=task) == ("blocked", ["cost"])


def test_a_product_gives_the_target_away(rng):
    area, rate = rng.uniform(50, 300, size=(2, 200))
    frame = noisy_table().assign(area=area, rate=rate, y=(area * rate).round())
    assert outcome(check_target_leak, frame) == ("blocked", ["area", "rate"])


def test_a_serial_number_leaks_only_where_the_order_follows_the_target(rng):
    frame, serial = noisy_table(), 1000 + rng.integers(1, 70, 200).cumsum()
    assert outcome(check_target_leak, frame.assign(ref=serial)) == ("passed", [])
    in_order = frame.sort_values("a").assign(ref=serial)
    assert outcome(check_target_leak, in_order) == ("blocked", ["ref"])


def test_zeros_mean_missing_in_a_measurement_and_not_in_an_amount(rng):
    known = np.arange(200) >= 10
    pulse, spent = known * rng.normal(72, 11, 200).round(1), known * rng.lognormal(4, 1, 200)
    frame = noisy_table().assign(pulse=pulse, spent=spent)
    assert outcome(check_sentinels, frame) == ("warning", ["pulse"])


def test_zeros_are_emptied_in_one_column_however_they_are_written(tmp_path):
    (tmp_path / "t.csv").write_text("pulse,spent,y\n0,0,0\n0.0,0,1\n70.5,3.5,0\n81.5,4.5,1\n")
    columns = load(tmp_path / "t.csv", read={"replace": {"pulse": {"0": ""}}}).table.columns
    assert [columns[name].missing for name in ("pulse", "spent", "y")] == [2, 0, 0]


@pytest.mark.parametrize(("twins", "status"), [(1, "passed"), (15, "blocked")])
def test_a_chance_twin_in_a_test_file_does_not_block(tmp_path, twins, status):
    frame = noisy_table(5000)
    test = pd.concat([frame[:twins], frame[3000 + twins :]])
    pd.concat([frame[:3000], frame[100:102]]).to_csv(tmp_path / "rows.csv", index=False)
    test.to_csv(tmp_path / "test.csv", index=False)
    design = {"design": {"test": str(tmp_path / "test.csv")}}
    assert (
        finding(check_reading(load(tmp_path / "rows.csv", sections=design)), "test_overlap").status
        == status
    )


def test_init_leaves_a_doubtful_task_to_the_user(tmp_path):
    noisy_table().assign(y=np.arange(200) % 3).to_csv(tmp_path / "t.csv", index=False)
    runs.faircmp("init", tmp_path / "t.csv", "--target", "y", "-o", tmp_path / "c.yaml")
    checks = stages.preview(load_contract(tmp_path / "c.yaml")).checks
    assert finding(checks, "task").status == "warning"


def test_a_draft_in_which_nothing_was_scored_exits_3(tmp_path):
    (tmp_path / "models.py").write_text(
        "from sklearn.dummy import DummyClassifier\n"
        "class Broken(DummyClassifier):\n"
        "    def fit(self, X, y, sample_weight=None):\n"
        "        raise ValueError('no')\n"
    )
    sections = {"design": runs.QUICK, "candidates": {"broken": {"estimator": "models.py:Broken"}}}
    contract = runs.write_contract(tmp_path, runs.binary_table(), **sections)
    assert runs.run_command(contract, "--draft", "--jobs", 1).status == 3
