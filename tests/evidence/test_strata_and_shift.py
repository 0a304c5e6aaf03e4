import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support.runs import QUICK, binary_table, report_of, scored_table, status_of

A_AND_B = {name: {"column": name} for name in "AB"}


def test_strata_have_counts_and_intervals_and_small_ones_show_no_score(tmp_path):
    frame = scored_table(605, A=1).assign(band=["new"] * 200 + ["old"] * 400 + ["vip"] * 5)
    frame.loc[:199, "A"] = scored_table(605, A=4).A
    record = report_of(
        tmp_path, frame, data={"strata": ["band"]}, candidates={"A": {"column": "A"}}
    ).candidates["A"]
    expected = {level: roc_auc_score(rows.y, rows.A) for level, rows in frame[:600].groupby("band")}
    for level, auc in expected.items():
        score = record.strata["band"][level].metrics["roc_auc"]
        assert score.interval[0] < score.score == pytest.approx(auc)
    assert record.strata["band"]["(too small to name)"].model_dump() == {"rows": 5, "metrics": {}}
    gap = record.strata_gaps["band"]
    assert (gap.worst, gap.gap) == ("new", pytest.approx(expected["old"] - expected["new"]))


def test_thin_and_thick_strata_are_scored_under_folds(tmp_path):
    frame = binary_table(400).assign(band=np.where(np.arange(400) % 12, "most", "few"))
    data = {"strata": ["band"], "ignore": ["band"]}
    report = report_of(tmp_path, frame, data=data, design={"test": 0}, candidates=["logistic"])
    levels = report.candidates["logistic"].strata["band"]
    assert [levels[name].rows for name in ("few", "most")] == [34, 366]
    few, most = (np.diff(levels[name].metrics["roc_auc"].interval)[0] for name in ("few", "most"))
    assert few > most > 0


@pytest.mark.parametrize(
    ("aggregate", "leader", "expected"),
    [("pooled", "A", [1.8, 2.9]), ({"equal": "shop"}, "B", [5, 2.5])],
)
def test_the_aggregation_that_would_reverse_the_order_is_noted(
    tmp_path, aggregate, leader, expected
):
    large = np.arange(100) < 90
    y = np.random.default_rng(0).normal(50, 20, 100)
    frame = pd.DataFrame({"y": y, "A": y + np.where(large, 1, 9), "B": y - np.where(large, 3, 2)})
    frame["shop"] = np.where(large, "large", "small")
    metrics = {"primary": "mae", "aggregate": aggregate}
    report = report_of(
        tmp_path, frame, data={"strata": ["shop"]}, metrics=metrics, candidates=A_AND_B
    )
    assert [record.score("mae") for record in report.candidates.values()] == pytest.approx(expected)
    assert (report.decision.leader, report.aggregation[0].reverses) == (leader, True)


def test_the_value_curve_and_calibration_follow_the_probabilities(tmp_path):
    frame = scored_table(2000, A=0, B=3)
    metrics = {"value": {"true_positive": 500, "flagged": -100}}
    a, b = report_of(tmp_path, frame, metrics=metrics, candidates=A_AND_B).candidates.values()
    flagged = frame[frame.A >= 0.2]
    assert dict(a.value_curve)[0.2] == pytest.approx(500 * flagged.y.sum() - 100 * len(flagged))
    assert a.calibration.ece < 2 * a.calibration.ece_if_calibrated < b.calibration.ece
    assert [rows for _, _, rows in a.calibration.bins] == [200] * 10


def with_recent(tmp_path, recent, **sections):
    recent.to_csv(tmp_path / "recent.csv", index=False)
    keys = {"design": QUICK, "candidates": ["logistic"]} | sections
    return report_of(tmp_path, binary_table(1500), data={"recent": "recent.csv"}, **keys)


@pytest.mark.parametrize("rows", [60, 800])
def test_more_of_the_same_population_raises_no_alarm(tmp_path, rows):
    report = with_recent(tmp_path, binary_table(rows, seed=5))
    assert status_of(report, "shift") == "passed"
    assert set(report.shift) == {"a", "b", "c"}
    assert set(report.recent.scores) == {"logistic"}


@pytest.mark.parametrize(
    ("column", "by", "status", "same_decision"),
    [("c", 6, "warning", None), ("a", 0.7, "warning", True), ("a", 6, "blocked", False)],
)
def test_a_large_shift_blocks_only_if_it_matters_and_is_not_answered(
    tmp_path, column, by, status, same_decision
):
    recent = binary_table(800, seed=5).drop(columns="y")
    report = with_recent(tmp_path, recent.assign(**{column: recent[column] + by}))
    assert [name for name, shift in report.shift.items() if shift.flagged] == [column]
    assert status_of(report, "shift") == status
    assert getattr(report.recent.reweighting, "same_decision", None) is same_decision
    assert report.test.status == ("closed" if status == "blocked" else "opened")


def test_a_shift_that_reverses_the_decision_blocks_until_it_is_accepted(tmp_path):
    frame = scored_table(4000, sharp=0.2, blunt=3).assign(
        channel=np.resize(["shop"] * 4 + ["web"], 4000)
    )
    shop = frame.channel == "shop"
    frame = frame.assign(
        A=frame.sharp.where(shop, frame.blunt), B=frame.blunt.where(shop, frame.sharp)
    )
    frame[["channel"]].replace({"shop": "web", "web": "shop"}).to_csv(
        tmp_path / "recent.csv", index=False
    )
    keys = {"data": {"recent": "recent.csv"}, "metrics": {"secondary": []}, "candidates": A_AND_B}
    report = report_of(tmp_path, frame[["y", "channel", "A", "B"]], **keys)
    reweighting = report.recent.reweighting
    assert (report.decision.selected, reweighting.selected) == ("A", "B")
    assert reweighting.effective_rows == pytest.approx(4000**2 / (3200 / 16 + 800 * 16), rel=0.01)
    assert status_of(report, "shift") == "blocked"
    accept = [{"check": "shift", "columns": ["channel"], "because": "The web campaign has ended."}]
    assert report_of(tmp_path, accept=accept, **keys).decision.ready


def test_a_changed_base_rate_is_reported(tmp_path):
    recent = binary_table(800, seed=5).assign(y=np.resize(["yes"] * 3 + ["no"], 800))
    rate = with_recent(tmp_path, recent).recent.base_rate
    assert (rate.recent, rate.changed) == (pytest.approx(0.75), True)


def test_a_backtest_reports_its_latest_window_without_blocking(tmp_path):
    frame = binary_table(900).assign(week=np.arange(900) // 10)
    frame["b"] += frame.week / 15
    report = report_of(
        tmp_path, frame, data={"time": "week"}, design=QUICK, candidates=["logistic"]
    )
    assert (report.recent.source, report.shift["b"].flagged) == ("latest_window", True)
    assert status_of(report, "shift") == "warning"


def test_robustness_can_be_a_constraint(tmp_path):
    frame = binary_table(900, strength=4)
    frame["echo"] = (frame.a + 0.5 * frame.b + 0.01 * frame.c).round(4)
    limit = [{"metric": "missing_loss", "max": 0}]
    candidates = {
        "logistic": {},
        "raw": {"estimator": "sklearn.naive_bayes.GaussianNB", "preprocess": "none"},
    }
    report = report_of(tmp_path, frame, design=QUICK, constraints=limit, candidates=candidates)
    results = report.decision.constraints[0].results
    assert (results["logistic"].status, results["raw"].status) == ("failed", "unknown")
    assert 0 < report.candidates["logistic"].robustness.missing_loss < 0.1
