"""The rule and its wording under a contract's own criteria, metrics, goals and units."""

import numpy as np
import pandas as pd
import pytest
from support.runs import (
    faircmp,
    regression_table,
    report_of,
    run_command,
    scored_table,
    write_contract,
)

from faircmp_report import document
from faircmp_report.document.claims.recommendation import recommendation
from faircmp_report.document.view import View

TABLE = scored_table(300, good=0.3, poor=1)
CLEAR, OPAQUE = ({"ratings": {"interpretability": level}} for level in ("medium", "low"))
OWN = """
import numpy as np

def rising(y_true, y_pred):
    return np.corrcoef(y_true, y_pred)[0, 1] if np.ptp(y_pred) else np.nan

def likelihood(y_true, y_prob):
    return np.mean(y_true * np.log(y_prob) + (1 - y_true) * np.log(1 - y_prob))
"""


@pytest.fixture
def decide(tmp_path):
    def decision(candidates, table=TABLE, metrics=None, **sections):
        (tmp_path / "own.py").write_text(OWN)
        specs = {name: {"column": name} | keys for name, keys in candidates.items()}
        metrics = {"secondary": []} | (metrics or {})
        return report_of(tmp_path, table, candidates=specs, metrics=metrics, **sections)

    return decision


def said(report):
    """Page 1 and the recommendation, which leaves out what page 1 has said."""
    return " ".join([document.summary(report), *recommendation(View(report))])


def forecasts():
    rng = np.random.default_rng(0)
    y, small, large = rng.normal([100, 0, 0], [30, 10, 20], (200, 3)).T
    return pd.DataFrame({"y": y, "z": y + small, "b": y + large, "a": y + 1.2 * large})


@pytest.mark.parametrize("unit", [1e-15, 1e15])
def test_the_unit_of_the_target_changes_no_stage(decide, unit):
    table = forecasts()
    limit = [{"metric": "mae", "max": 1.1 * unit * (table.b - table.y).abs().mean()}]
    report = decide({n: {} for n in "abz"}, table * unit, {"primary": "mae"}, constraints=limit)
    stages = {name: each.stage for name, each in report.decision.standings.items()}
    assert stages == {"a": "ineligible", "b": "outside_margin", "z": "selected"}


def test_a_metric_that_no_constant_has_is_judged_against_random_outcomes(decide):
    table = forecasts().assign(noise=np.random.default_rng(1).normal(100, 30, 200))
    report = decide({"z": {}, "noise": {}}, table, {"primary": "own.py:rising"})
    assert report.decision.selected == "z"
    assert report.decision.standings["noise"].stage == "not_above_baseline"
    assert abs(report.decision.baseline_score) < 3 / np.sqrt(200)


@pytest.mark.parametrize("in_use", [{}, {"incumbent": "poor"}])
def test_a_stated_baseline_without_a_score_is_named_as_the_cause(decide, in_use):
    terms = {"metrics": {"primary": "precision"}, "baseline": {"constant": 0}, **in_use}
    text = said(decide({name: {} for name in ("good", *in_use.values())}, **terms))
    assert "the baseline has no precision" in text
    assert "more rows" not in text


def test_a_primary_metric_without_a_perfect_score_stays_in_the_matrix(decide):
    metrics, rule = {"primary": "own.py:likelihood"}, {"shortlist": "all"}
    report = decide({"good": OPAQUE, "poor": CLEAR}, metrics=metrics, decision=rule)
    assert report.metrics["own.py:likelihood"].best is None
    assert report.decision.selected == "good"


@pytest.mark.parametrize(
    ("good", "criterion", "true", "false"),
    [
        (CLEAR, "interpretability", "would draw level", "would win"),
        (OPAQUE, "interpretability", "a tie goes to the better ROC AUC", "simpler"),
        (OPAQUE, "latency_p50_ms", "cannot choose", "trade-off"),
    ],
)
def test_the_matrix_is_credited_only_with_what_it_did(decide, good, criterion, true, false):
    rule = {"shortlist": "all", "criteria": {criterion: 1}}
    text = said(decide({"good": good, "poor": OPAQUE}, decision=rule))
    assert true in text
    assert false not in text


def test_a_copy_that_is_adopted_as_no_worse_is_said_to_be_so(decide):
    candidates = {"good": OPAQUE, "copy": {"column": "good"} | CLEAR}
    report = decide(candidates, metrics={"margin": 0.05}, incumbent="good")
    assert report.decision.selected == "copy"
    assert "shown to be no worse" in said(report)


def test_the_headline_names_chance_where_that_stopped_the_top_scorer(decide):
    table = TABLE.assign(noise=np.random.default_rng(0).random(300) ** 0.1)
    text = said(decide({"noise": {}, "good": {}}, table, {"primary": "recall"}))
    assert "of those that are shown to beat both the baseline and chance" in text


def test_page_1_warns_of_a_kept_incumbent_with_an_unknown_value(decide):
    candidates = {"good": {}, "poor": {"declared": {"latency_p99_ms": 5}}}
    limit = [{"metric": "latency_p99_ms", "max": 20}]
    report = decide(candidates, incumbent="good", constraints=limit)
    assert "`good` is kept, but has no value for" in document.summary(report)


def test_a_goal_on_robustness_in_another_metric_verifies(tmp_path):
    goal = {"primary": "r2", "constraints": [{"metric": "noise_loss", "max": 0.1}]}
    keys = {"candidates": ["ridge"], "design": {"folds": 2, "repeats": 1, "test": 0}}
    ran = run_command(write_contract(tmp_path, regression_table(120), goals={"fit": goal}, **keys))
    assert ran.result["goals"]["fit"]["selected"] == "ridge"
    output = faircmp("verify", ran.folder).output
    assert "MISMATCH" not in output
    assert "Goals not decided again" in output
