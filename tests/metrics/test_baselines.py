"""A model that knows nothing must not beat the baseline, whatever the primary metric."""

import numpy as np
import pandas as pd
import pytest
from support.runs import check_of, report_of, scored_table, status_of

ROWS = 3000
OWN = """
def cost(y_true, y_pred):
    return float((50 * ((y_true == 1) & (y_pred == 0)) + (y_pred == 1)).mean())
cost.needs = "label"

def shortage(y_true, y_pred):
    return float((9 * (y_true - y_pred).clip(0) + (y_pred - y_true).clip(0)).mean())
"""


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def judged(folder, frame, metrics, column=None, **sections):
    candidates = {"blind": {"column": "blind", **(column or {})}}
    return report_of(folder, frame, metrics=metrics, candidates=candidates, **sections)


@pytest.mark.parametrize("primary", ["f1", "precision", "f_beta@2"])
def test_with_several_classes_it_guesses(tmp_path, rng, primary):
    truth, blind = rng.choice(list("abc"), (2, ROWS), p=[0.5, 0.3, 0.2])
    report = judged(tmp_path, pd.DataFrame({"y": truth, "blind": blind}), {"primary": primary})
    assert report.baseline.score(primary) == pytest.approx(1 / 3, abs=0.03)
    assert report.decision.selected is None


@pytest.mark.parametrize("cost", [1, 9])
def test_for_net_value_it_is_the_better_of_everyone_and_nobody(tmp_path, rng, cost):
    frame = scored_table(ROWS).assign(blind=rng.random(ROWS))
    value = {"true_positive": 10, "flagged": -cost}
    report = judged(tmp_path, frame, {"primary": "net_value", "value": value})
    everyone = 10 * frame.y.sum() - cost * ROWS
    assert report.baseline.score("net_value") == pytest.approx(max(0, everyone))
    assert report.decision.selected is None


def test_it_counts_each_level_as_the_metric_does(tmp_path):
    is_rare = np.arange(ROWS) < ROWS / 10
    frame = pd.DataFrame({"site": np.where(is_rare, "a", "b"), "y": 1.0 * is_rare})
    frame["blind"] = np.resize([0.49, 0.51], ROWS)
    frame.loc[[0, ROWS - 1], "y"] = 0, 1
    metrics = {"primary": "brier", "aggregate": {"equal": "site"}}
    report = judged(tmp_path, frame.astype({"y": int}), metrics, data={"strata": "site"})
    share = frame.groupby("site").y.mean().mean()
    assert report.baseline.score("brier") == pytest.approx(share * (1 - share))
    assert report.decision.selected is None


def test_for_mape_no_constant_is_better(tmp_path, rng):
    truth = rng.lognormal(size=ROWS).round(4)
    frame = pd.DataFrame({"y": truth, "blind": 0.4 + rng.uniform(0, 0.01, ROWS)})
    report = judged(tmp_path, frame, {"primary": "mape"})
    best = np.abs(1 - truth[:, None] / truth).mean(axis=1).min()
    assert (report.baseline.score("mape"), report.decision.selected) == (pytest.approx(best), None)


def test_a_constant_class_that_wins_on_an_own_metric_blocks(tmp_path, rng):
    (tmp_path / "own.py").write_text(OWN)
    frame = scored_table(ROWS).assign(blind=rng.random(ROWS))
    check = check_of(judged(tmp_path, frame, {"primary": "own.py:cost"}), "beaten_by_constant")
    assert (check.status, "constant: '1'" in check.message) == ("blocked", True)
    advised = judged(tmp_path, frame, {"primary": "own.py:cost"}, baseline={"constant": "1"})
    assert advised.decision.selected is None


@pytest.mark.parametrize(("knows", "status"), [(0, "blocked"), (0.7, "passed")])
def test_a_constant_number_is_tried_on_an_own_metric(tmp_path, rng, knows, status):
    (tmp_path / "own.py").write_text(OWN)
    truth = rng.normal(size=ROWS)
    blind = knows * truth + (1 - knows) * 1.28 + rng.normal(0, 0.01, ROWS)
    frame = pd.DataFrame({"y": truth, "blind": blind})
    report = judged(tmp_path, frame, {"primary": "own.py:shortage"})
    assert status_of(report, "beaten_by_constant") == status


@pytest.mark.parametrize(("noise", "status"), [(1000, "blocked"), (1, "passed")])
def test_recall_from_random_flags_blocks(tmp_path, noise, status):
    signal = scored_table(ROWS, blind=0).assign(luck=np.random.default_rng(1).normal(size=ROWS))
    frame = signal.assign(blind=(signal.blind + 0.2 * noise * signal.luck).rank(pct=True))
    report = judged(tmp_path, frame[["y", "blind"]], {"primary": "recall"})
    assert status_of(report, "beaten_by_constant") == status


@pytest.mark.parametrize(("own", "status"), [({"threshold": 0.5}, "blocked"), ({}, "passed")])
def test_flagging_past_the_capacity_blocks(tmp_path, own, status):
    frame, design = scored_table(ROWS, blind=0.5), {"threshold": {"top": "10%"}}
    report = judged(tmp_path, frame, {"primary": "recall"}, own, design=design)
    assert status_of(report, "over_capacity") == status


def test_the_interval_of_a_pass_rate_stays_under_one(tmp_path):
    frame = pd.DataFrame({"a": [1] * 59 + [0], "b": [0, 1] * 30})
    graded = {"data": {"target": None}, "candidates": {name: {"score": name} for name in frame}}
    low, high = report_of(tmp_path, frame, **graded).candidates["a"].metrics["mean_score"].interval
    assert 0.85 < low < 59 / 60 < high < 1
