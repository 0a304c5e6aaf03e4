import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import RepeatedStratifiedKFold, TimeSeriesSplit, train_test_split
from support.runs import QUICK, binary_table, run
from support.tables import real_table

from faircmp_report.splits.rule import SplitRule
from faircmp_report.task.targets import Targets
from faircmp_report.utils.errors import InputError


def every_fold(plan):
    return [*plan.folds, *plan.final_inner, *(inner for f in plan.folds for inner in f.inner)]


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_a_user_can_reproduce_the_splits(tmp_path, positive):
    frame = binary_table()
    design = {"seed": 7, "test": 0.25, "folds": 4, "repeats": 2}
    ran = run(tmp_path, frame, data={"positive": positive}, design=design, candidates=["tree"])
    _, test = train_test_split(frame.index, test_size=0.25, stratify=frame.y, random_state=7)
    rows = ran.evidence.rows
    assert set(rows.row[rows.set == "test"] - 1) == set(test)
    labels = frame.y.drop(test)
    theirs = RepeatedStratifiedKFold(n_splits=4, n_repeats=2, random_state=7).split(labels, labels)
    for fold, (train, scored) in zip(ran.evidence.plan.folds, theirs, strict=True):
        assert fold.train.tolist() == train.tolist()
        assert fold.scored.tolist() == scored.tolist()


def test_distinct_times_are_split_as_scikit_learn_splits_them():
    targets = Targets("regression", (), np.zeros(103), time=np.arange(103.0))
    ours = SplitRule(targets).folds(np.arange(103), 5, 0)
    for fold, (train, scored) in zip(ours, TimeSeriesSplit(5).split(targets.time), strict=True):
        assert (fold.train.tolist(), fold.scored.tolist()) == (train.tolist(), scored.tolist())


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(12, 80), st.booleans(), st.booleans())
def test_no_unit_or_timestamp_straddles_a_split(seed, units, grouped, timed):
    rng = np.random.default_rng(seed)
    group = rng.permutation(np.repeat(np.arange(units), rng.integers(1, 9, units)))
    time = rng.integers(0, 15, len(group)).astype(float) if timed else None
    targets = Targets(
        "binary", ("0", "1"), np.arange(len(group)) % 2, None, group if grouped else None, time
    )
    rule, rows = SplitRule(targets), np.arange(len(group))
    for fold in [rule.hold_out(0.2, seed), *rule.folds(rows, 4, seed, repeats=2)]:
        assert len(fold.scored)
        assert not set(fold.train) & set(fold.scored)
        assert not (grouped and set(group[fold.train]) & set(group[fold.scored]))
        assert not timed or time[fold.train].max(initial=-1) < time[fold.scored].min()
    scored_once = np.concatenate([fold.scored for fold in rule.partition(rows, 3, seed)])
    assert sorted(scored_once) == rows.tolist()


def test_a_unit_stays_on_one_side_of_the_test_the_folds_and_the_inner_folds(tmp_path):
    frame = binary_table().assign(customer=np.arange(240) % 60)
    ran = run(
        tmp_path, frame, data={"unit": "customer"}, design=QUICK | {"budget": 2}, candidates=["svm"]
    )
    rows = ran.evidence.rows
    customer = frame.customer.to_numpy()[rows.row - 1]
    assert not set(customer[rows.set == "test"]) & set(customer[rows.set == "development"])
    assert (rows.set == "test").sum() == 48
    assert len(every_fold(ran.evidence.plan)) == 3 + 3 + 9
    for fold in every_fold(ran.evidence.plan):
        assert not set(customer[fold.train]) & set(customer[fold.scored])


def test_a_panel_split_by_unit_and_time_counts_the_rows_that_it_leaves_out(tmp_path):
    frame = binary_table(600).assign(customer=np.arange(600) % 30, month=np.arange(600) // 30)
    data = {"unit": "customer", "time": "month"}
    ran = run(tmp_path, frame, data=data, design=QUICK, candidates=["logistic"])
    rows = ran.evidence.rows
    development, test = (frame.iloc[rows.row[rows.set == s] - 1] for s in ("development", "test"))
    assert development.month.max() < test.month.min()
    assert not set(development.customer) & set(test.customer)
    assert sum(each.rows for each in ran.report.data.excluded) == 600 - len(rows) > 0


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("y" * 4 + "n" * 96, "3 folds"),
        ("ynyn", "design.(test|folds): "),
        ("n" * 50, "'y'"),
    ],
)
def test_too_few_rows_are_refused_before_any_fit(tmp_path, labels, expected):
    frame = binary_table(len(labels)).assign(y=list(labels))
    with pytest.raises(InputError, match=expected):
        run(tmp_path, frame, data={"positive": labels[0]})
    assert not (tmp_path / "faircmp-ledger").exists()


def test_a_backtest_never_trains_on_a_later_day_than_it_scores(tmp_path):
    path = real_table("day.csv")
    data = {"path": path, "target": "cnt", "time": "dteday", "ignore": ["casual", "registered"]}
    ran = run(tmp_path, data=data, design={"budget": 2}, candidates=["ridge"])
    rows = ran.evidence.rows
    day = pd.to_datetime(pd.read_csv(path).dteday).to_numpy()[rows.row - 1]
    assert day[rows.set == "development"].max() < day[rows.set == "test"].min()
    for fold in every_fold(ran.evidence.plan):
        assert day[fold.train].max() < day[fold.scored].min()
    assert ran.report.decision.standings["ridge"].baseline.method == "block_bootstrap"


def test_a_forest_that_recognises_patients_is_worthless_on_new_ones(tmp_path):
    data = {"path": real_table("parkinsons_updrs.data"), "target": "total_UPDRS"}
    data["ignore"] = ["motor_UPDRS"]
    forest = {"forest": {"family": "forest", "params": {"n_estimators": 8}}}

    def r2(**keys):
        report = run(tmp_path, data=data | keys, design=QUICK, candidates=forest).report
        return report.candidates["forest"].score("r2")

    assert r2(unit="subject#") < 0
    assert r2() > 0.9
