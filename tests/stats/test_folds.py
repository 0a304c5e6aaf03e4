"""The corrected t, Holm, equivalence and regret, from fold scores to the decision."""

from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn.datasets import make_moons
from sklearn.svm import SVC
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import DescrStatsW
from support.boards import binary, numbers

from faircmp_report.contract import load_contract
from faircmp_report.decision.assessment import metric_finder
from faircmp_report.decision.rule import decide
from faircmp_report.evidence.gathering import baseline_evaluation, gather
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.predictions import Evaluation, Output, Predictions
from faircmp_report.result.candidate import CandidateFacts
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.splits.rule import SplitRule
from faircmp_report.stats.contrast import Contrast, combined, holm, regret_bound

BY_HAND = {
    "A": [0.86, 0.84, 0.88, 0.83, 0.87],
    "B": [0.84, 0.83, 0.85, 0.83, 0.85],
    "C": [0.80, 0.79, 0.81, 0.79, 0.80],
}


def near(expected, digits=6):
    return approx(expected, abs=0.51 * 10**-digits)


def plan_of(targets, folds, repeats):
    rows = np.arange(len(targets))
    return SplitPlan("shuffled", tuple(SplitRule(targets).folds(rows, folds, 0, repeats)), repeats)


def judged(targets, plan, outputs, primary):
    written = {
        "data": {"path": "table.csv", "target": "y", "task": targets.task.name},
        "metrics": {"primary": primary, "margin": 0.01},
    }
    contract = load_contract(written).contract
    board, record = (
        Scoreboard(contract, targets, plan),
        CandidateFacts(status="ok", origin="imported", description="given"),
    )
    evaluations = {
        name: Evaluation(record, Predictions((output,))) for name, output in outputs.items()
    }
    evaluations["baseline"] = baseline_evaluation(contract, board)
    evidence = gather(
        contract, board, metric_finder(targets, Path())(contract, [primary]), evaluations
    )
    decision, pairs = decide(contract, evidence)
    return evidence, decision, {(pair.a, pair.b): pair for pair in pairs}


def with_fold_scores(scores):
    """Each score is one less the fold's mean absolute error."""
    targets = numbers(np.linspace(0, 9, 200))
    plan = plan_of(targets, 5, 1)
    outputs = {
        name: Output("number", targets.truth[plan.rows] + 1 - np.repeat(folds, 40))
        for name, folds in scores.items()
    }
    return judged(targets, plan, outputs, "mae")


def regrets(evidence):
    names = list(evidence.candidates)
    return [regret_bound([evidence.contrasts[r, n] for r in names if r != n], 0.05) for n in names]


@pytest.mark.parametrize(
    ("pair", "difference", "se", "p", "adjusted", "interval", "verdict"),
    [
        ("AB", 0.016, 0.007649, 0.104605, 0.104605, (-0.005236, 0.037236), "inconclusive"),
        ("AC", 0.058, 0.008746, 0.002683, 0.005366, (0.033716, 0.082284), "better"),
        ("BC", 0.042, 0.003000, 0.000151, 0.000453, (0.033671, 0.050329), "better"),
    ],
)
def test_pairs_worked_by_hand(pair, difference, se, p, adjusted, interval, verdict):
    evidence, _, pairs = with_fold_scores(BY_HAND)
    found = pairs[tuple(pair)]
    assert evidence.contrasts[tuple(pair)].se == near(se)
    assert (found.p, found.p_adjusted) == near((p, adjusted))
    # The metric is an error, and a pair keeps the metric's sign.
    assert (found.difference, *found.interval) == near((-difference, -interval[1], -interval[0]))
    assert (found.verdict, found.method) == (verdict, "corrected_t")


def test_chances_and_regret_worked_by_hand():
    evidence, decision, pairs = with_fold_scores(BY_HAND)
    assert pairs["A", "B"].probabilities == near((0.013647, 0.224663, 0.761690))
    assert evidence.contrasts["A", "B"].p_within(0.01) == near(0.761690)
    assert regrets(evidence) == near([0.005236, 0.037236, 0.082284])
    assert (decision.selected, decision.regret) == ("A", near(0.005236))


def test_equivalence_agrees_with_statsmodels():
    gaps = np.array([0.002, -0.001, 0.003, 0, 0.001])
    evidence, _, pairs = with_fold_scores({"A": BY_HAND["B"] + gaps, "B": BY_HAND["B"]})
    contrast = evidence.contrasts["A", "B"]
    inflated = gaps.mean() + (gaps - gaps.mean()) * np.sqrt(1 + 5 / 4)
    assert contrast.p_within(0.01) == near(0.000529)
    assert contrast.p_within(0.01) == approx(DescrStatsW(inflated).ttost_mean(-0.01, 0.01)[0])
    assert contrast.interval(0.9) == near((-0.001261, 0.003261))
    assert pairs["A", "B"].verdict == "equivalent"


def test_a_gap_that_never_varies_gets_no_verdict():
    _, _, pairs = with_fold_scores({"A": np.add(BY_HAND["B"], 0.05), "B": BY_HAND["B"]})
    found = pairs["A", "B"]
    assert (found.withheld, found.verdict) == ("no_variation", "inconclusive")
    assert (found.p, found.interval) == (None, None)


def test_the_baseline_hurdle_is_one_sided_times_the_candidates():
    evidence, decision, _ = with_fold_scores(BY_HAND)
    for name, record in evidence.candidates.items():
        gains = np.subtract(evidence.baseline.metrics["mae"].folds, record.metrics["mae"].folds)
        p = 3 * stats.t.sf(gains.mean() / (gains.std(ddof=1) * np.sqrt(1 / 5 + 1 / 4)), 4)
        hurdle = decision.standings[name].baseline
        assert (hurdle.p_adjusted, hurdle.passed) == (approx(p, rel=1e-6, abs=0), p < 0.05)


def test_the_published_comparison_of_four_kernels():
    features, truth = make_moons(n_samples=100, noise=0.352, random_state=1)
    targets = binary(truth)
    plan = plan_of(targets, 10, 10)
    kernels = {
        "rbf": SVC(),
        "linear": SVC(kernel="linear"),
        "cubic": SVC(kernel="poly", degree=3),
        "quadratic": SVC(kernel="poly", degree=2),
    }

    def output(model):
        scores = [
            model.fit(features[f.train], truth[f.train]).decision_function(features[f.scored])
            for f in plan.folds
        ]
        return Output("score", None, np.concatenate(scores))

    outputs = {name: output(model) for name, model in kernels.items()}
    evidence, _, pairs = judged(targets, plan, outputs, "roc_auc")
    means = [record.score("roc_auc") for record in evidence.candidates.values()]
    assert means == near([0.9400, 0.9300, 0.9044, 0.6852], 4)
    t = [evidence.contrasts[pair].difference / evidence.contrasts[pair].se for pair in pairs]
    assert t == near([0.750, 1.657, 4.565, 1.111, 4.276, 3.851], 3)
    adjusted = [pair.p_adjusted for pair in pairs.values()]
    assert adjusted == near([0.538136, 0.301986, 0.000086, 0.538136, 0.000220, 0.000834])
    first = pairs["rbf", "linear"]
    assert (first.p, *first.interval) == near((0.454846, -0.016445, 0.036445))
    assert first.probabilities == near((0.068, 0.432, 0.500), 3)
    assert regrets(evidence) == near([0.018763, 0.038763, 0.081964, 0.375247])


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005]) == approx([0.03, 0.06, 0.06, 0.02])
    tied = np.random.default_rng(0).choice([0.001, 0.004, 0.02, 0.3, 1], 15).tolist()
    assert holm(tied) == approx(multipletests(tied, method="holm")[1])
    assert holm([]) == []


def test_the_detectable_size_is_the_usual_multiple_of_the_standard_error():
    assert Contrast(0.3, 0.1, np.inf, "delong").detectable(0.05) == near(0.2801585, 7)


def test_independent_sources_combine_as_in_welchs_test():
    a, b = [1.0, 2.5, 2.0, 4.0], [0.5, 0.7, 0.6, 0.9, 0.4, 0.3]
    welch = stats.ttest_ind(a, b, equal_var=False)
    se, df = combined((stats.sem(a), 3), (stats.sem(b), 5))
    assert (se, df) == approx(((np.mean(a) - np.mean(b)) / welch.statistic, welch.df))
