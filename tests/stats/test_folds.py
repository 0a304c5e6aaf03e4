"""Differences over folds, from predictions to verdicts, against row-level arithmetic."""

from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.multitest import multipletests
from support.boards import binary, contrast_of, numbers, score_of

from faircmp_report.contract import load_contract
from faircmp_report.decision.assessment import assess, metric_finder
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.predictions import Evaluation, Output, Predictions
from faircmp_report.result.candidate import CandidateFacts, Rating
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.splits.rule import SplitRule
from faircmp_report.stats.contrast import Contrast, combined, effective_comparisons, holm

ROWS = 300
TARGETS = numbers(np.linspace(-20, 20, ROWS))
DRAWN = 0.1  # three times the Monte Carlo error of a standard error from 400 draws


def plan_of(targets, repeats=3):
    folds = SplitRule(targets).folds(np.arange(len(targets)), 5, 0, repeats)
    return SplitPlan("shuffled" if targets.time is None else "time", tuple(folds), repeats)


def predicted(errors, plan):
    """`errors` has a line for each repeat, or one for all."""
    lines = np.broadcast_to(errors, (plan.repeats, ROWS))
    repeat = np.arange(len(plan.rows)) // ROWS
    return TARGETS.truth[plan.rows] + lines[repeat, plan.rows]


def assessed(errors, ratings=None, **sections):
    written = {
        "data": {"path": "table.csv", "target": "y", "task": "regression"},
        "metrics": {"primary": "mae", "margin": 0.05},
        "decision": {"criteria": {"mae": 35, "interpretability": 20}},
    }
    contract, plan = load_contract(written | sections).contract, plan_of(TARGETS)

    def evaluation(name):
        rated = {"interpretability": Rating(level=(ratings or {}).get(name, "low"), default=True)}
        facts = CandidateFacts(status="ok", origin="imported", description="given", ratings=rated)
        return Evaluation(facts, Predictions((Output("number", predicted(errors[name], plan)),)))

    evaluations = {name: evaluation(name) for name in errors}
    board = Scoreboard(contract, TARGETS, plan)
    return assess(contract, board, evaluations, metric_finder(TARGETS, Path()))


@pytest.mark.parametrize(("repeats", "refit_noise"), [(3, 0), (3, 0.1), (3, 1), (1, 0.1)])
def test_the_standard_error_is_that_of_the_rows_losses(repeats, refit_noise):
    rng, plan = np.random.default_rng(0), plan_of(TARGETS, repeats)
    errors = rng.uniform(1, 2, ROWS) + refit_noise * rng.uniform(0, 3, (repeats, ROWS))
    scored = stats.sem(errors.mean(axis=0)) ** 2
    training = scored
    if repeats > 1:
        learned = 2 / 3 * 4 * errors.var(axis=0, ddof=1).mean() / ROWS
        training = min(scored, learned) + stats.sem(errors.mean(axis=1)) ** 2
    found = contrast_of("mae", TARGETS, predicted(0, plan), predicted(errors, plan), plan)
    assert (found.method, found.difference) == ("cv_bootstrap", approx(errors.mean()))
    assert found.se == approx(np.sqrt(scored + training), rel=DRAWN)


def test_a_backtest_shows_a_plain_gain_whose_size_varies_by_season():
    day = np.arange(600.0)
    targets = numbers(np.zeros(600), time=day)
    plan, rng = plan_of(targets, 1), np.random.default_rng(0)
    model = rng.normal(0, 1100, 600)
    naive = rng.normal(0, 1, 600) * (2100 + 900 * np.sin(day / 58))
    found = contrast_of("rmse", targets, model[plan.rows], naive[plan.rows], plan)
    assert (found.method, found.df) == ("block_bootstrap", approx(14, abs=1))
    assert found.p * 6 < 0.05


def test_one_interval_sets_every_verdict_and_holds_for_all_pairs():
    rng = np.random.default_rng(0)
    errors = {f"m{n}": rng.uniform(1, 2, ROWS) + 0.04 * n for n in range(5)}
    errors["twin"] = errors["m0"] + rng.uniform(-0.01, 0.01, ROWS)
    guardrail = {"metric": "mae", "max_loss": 0.08}
    found = assessed(errors, incumbent="m2", constraints=[guardrail])
    assert {pair.verdict for pair in found.pairs} == {"better", "equivalent", "inconclusive"}
    for pair in found.pairs:
        low, high = pair.interval
        assert (pair.verdict == "better") == (high < 0) == (pair.p_adjusted < 0.05)
        assert pair.within_margin == (max(-low, high) < 0.05)
        se = stats.sem(errors[pair.a] - errors[pair.b])
        # Dunnett's critical value for five comparisons with one control is about 2.54.
        critical = 2.54 if "m2" in (pair.a, pair.b) else stats.t.isf(0.025 / 15, 170)
        assert (high - low) / 2 == approx(critical * se, rel=DRAWN)
        if pair.b == "m2":
            hurdle = found.decision.standings[pair.a].incumbent
            guarded = found.decision.constraints[0].results[pair.a]
            assert hurdle.interval == guarded.interval == pair.interval
            assert (hurdle.no_worse, guarded.status == "passed") == (high < 0.05, high < 0.08)


def test_the_regret_is_the_furthest_end_of_those_intervals():
    rng = np.random.default_rng(1)
    found = assessed({name: rng.uniform(1, 2, ROWS) for name in "abc"})
    chosen = found.decision.selected
    behind = [p.interval[1] if p.a == chosen else -p.interval[0] for p in found.pairs[:2]]
    assert found.decision.regret == approx(max(behind))


def test_the_same_predictions_get_no_verdict():
    errors = np.linspace(1, 2, ROWS)
    (pair,) = assessed({"a": errors, "b": errors}).pairs
    assert (pair.withheld, pair.verdict, pair.interval) == ("no_variation", "inconclusive", None)


def test_a_flawless_model_beats_a_constant_by_no_more_than_is_possible():
    targets = binary(np.arange(100) % 2)
    plan = plan_of(targets)
    flawless, constant = targets.truth[plan.rows], np.full(300, 0.5)
    low, high = contrast_of("roc_auc", targets, flawless, constant, plan).interval(0.95)
    assert 0 < low < high == 0.5


def test_a_loss_that_one_row_dominates_keeps_its_interval_above_zero():
    plan, errors = plan_of(TARGETS), np.append(np.ones(ROWS - 1), 1e5)
    found = score_of("mae", TARGETS, predicted(errors, plan), plan)
    assert 0 < found.interval[0] < found.score < 2 * found.se


@pytest.mark.parametrize(("margins", "selected"), [(3.9, "simple"), (4.1, "best")])
def test_a_gap_of_four_margins_outweighs_the_ratings(margins, selected):
    errors = np.random.default_rng(0).uniform(1, 2, ROWS)
    rule = {"shortlist": "all", "criteria": {"mae": 35, "interpretability": 20}}
    both = {"best": errors, "simple": errors + 0.05 * margins}
    decision = assessed(both, {"simple": "high"}, decision=rule).decision
    assert decision.selected == selected
    assert decision.without_ratings == ("best" if selected == "simple" else None)


def test_the_share_of_resamples_is_that_in_which_the_simpler_model_stays_within_the_margin():
    rng = np.random.default_rng(0)
    errors, gaps = rng.uniform(2, 3, ROWS), stats.zscore(rng.normal(size=ROWS)) * 0.3 + 0.04
    decision = assessed({"best": errors, "simple": errors + gaps}, {"simple": "high"}).decision
    expected = stats.norm.cdf(0.05, 0.04, stats.sem(gaps))
    assert decision.chosen_shares == approx({"simple": expected, "best": 1 - expected}, abs=0.1)


@pytest.mark.parametrize(("outlier", "lead", "rows"), [(20, 0, 1), (20, 0.2, None)])
def test_a_row_that_decides_alone_is_found(outlier, lead, rows):
    rng = np.random.default_rng(0)
    errors = rng.uniform(1, 2, ROWS)
    simple = errors + lead + rng.uniform(0, 0.02, ROWS) + outlier * (np.arange(ROWS) == 123)
    decision = assessed({"best": errors, "simple": simple}, {"simple": "high"}).decision
    found = decision.deciding_rows
    assert decision.selected == "best"
    assert (found and (found.rows, found.selected)) == (rows and (rows, "simple"))


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005]) == approx([0.03, 0.06, 0.06, 0.02])
    tied = np.random.default_rng(0).choice([0.001, 0.004, 0.02, 0.3, 1], 15).tolist()
    assert holm(tied) == approx(multipletests(tied, method="holm")[1])
    assert holm([]) == []


def test_the_detectable_size_is_the_usual_multiple_of_the_standard_error():
    assert Contrast(0.3, 0.1, np.inf).detectable(0.95) == approx(0.2801585)


def test_independent_sources_combine_as_in_welchs_test():
    a, b = [1.0, 2.5, 2.0, 4.0], [0.5, 0.7, 0.6, 0.9, 0.4, 0.3]
    welch = stats.ttest_ind(a, b, equal_var=False)
    se, df = combined((stats.sem(a), 3), (stats.sem(b), 5))
    assert (se, df) == approx(((np.mean(a) - np.mean(b)) / welch.statistic, welch.df))


@pytest.mark.parametrize(("correlation", "count"), [(0, 5), (0.5, 2), (0.5, 5), (0.9, 5), (1, 3)])
def test_max_t_has_the_critical_value_of_the_multivariate_normal(correlation, count):
    rng = np.random.default_rng(0)
    common, own = rng.normal(size=20_000), rng.normal(size=(count, 20_000))
    draws = np.sqrt(correlation) * common + np.sqrt(1 - correlation) * own
    comparisons = effective_comparisons(list(draws), [1.0] * count)
    critical = Contrast(0, 1, np.inf, comparisons=comparisons).interval(0.95)[1]
    inside = np.abs(draws).max(axis=0) < critical
    assert inside.mean() == approx(0.95, abs=0.005)


def test_rows_that_carry_nearly_all_the_weight_set_the_degrees_of_freedom():
    rng = np.random.default_rng(0)
    targets = numbers(np.zeros(ROWS), weight=np.where(np.arange(ROWS) < 8, 1e6, 1.0))
    found = contrast_of("mae", targets, *rng.uniform(1, 2, (2, ROWS)))
    assert found.df == approx(7, abs=0.1)
