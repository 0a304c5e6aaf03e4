"""Comparisons of fitted models on one set of rows."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import f1_score
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import proportion_confint
from support.boards import CONTRACT, binary, contrast_of, metric, numbers, score_of

from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.metrics.own import own_metric
from faircmp_report.predictions import Output, Predictions
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.task.targets import Targets

SEEDS_A = np.array([0.912, 0.905, 0.918, 0.909, 0.915])
SEEDS_B = np.array([0.908, 0.906, 0.910, 0.903, 0.913])


def disagreeing(only_a, only_b, rows):
    """Cases, and two models that are both right on all the other rows."""
    truth = np.arange(rows) % 2
    a, b = truth.copy(), truth.copy()
    b[:only_a] ^= 1
    a[only_a : only_a + only_b] ^= 1
    return binary(truth), a, b


def test_a_difference_of_aucs_has_delongs_standard_error():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 150)
    a, b = (truth + rng.normal(size=(2, 150))).round(1)
    wins = [(np.sign(s[truth == 1, None] - s[truth == 0]) + 1) / 2 for s in (a, b)]
    variance = sum(stats.sem((wins[0] - wins[1]).mean(axis=side)) ** 2 for side in (0, 1))
    found = contrast_of("roc_auc", binary(truth), a, b)
    assert (found.se, found.withheld) == (approx(np.sqrt(variance), rel=0.06), None)


@pytest.mark.parametrize(
    ("name", "counts", "tangos"),
    [
        ("accuracy", (15, 5, 200), (0.006785, 0.098789)),
        ("accuracy", (0, 0, 50), (-0.071348, 0.071348)),
        ("recall", (30, 10, 400), (0.006785, 0.098789)),
    ],
)
def test_a_difference_of_shares_is_near_tangos_interval(name, counts, tangos):
    found = contrast_of(name, *disagreeing(*counts))
    assert (found.withheld, found.interval(0.95)) == (None, approx(tangos, abs=0.006))


@pytest.mark.parametrize(("only_a", "only_b"), [(4, 0), (7, 0), (9, 9), (30, 12), (10, 4), (60, 0)])
def test_verdicts_agree_with_mcnemars_exact_test(only_a, only_b):
    found = contrast_of("accuracy", *disagreeing(only_a, only_b, 120))
    assert found.is_above(0, 0.95) == (mcnemar([[0, only_a], [only_b, 0]]).pvalue < 0.05)


def test_a_lead_over_guessing_is_no_surer_than_the_score_itself():
    truth = np.arange(100) % 2
    targets, scores = binary(truth), truth + 0.3 * np.random.default_rng(0).normal(size=100)
    low, high = contrast_of("roc_auc", targets, scores, np.full(100, 0.5)).interval(0.95)
    assert (low, high) == approx((score_of("roc_auc", targets, scores).interval[0] - 0.5, 0.5))


def test_units_that_recur_across_blocks_of_time_add_their_own_variance():
    rng, unit = np.random.default_rng(0), np.arange(1200) % 40
    errors = rng.uniform(1, 3, 40)
    targets = numbers(np.zeros(1200), group=unit, time=np.arange(1200.0))
    found = contrast_of("mae", targets, np.zeros(1200), errors[unit])
    assert found.se == approx(stats.sem(errors) * np.sqrt(4 / 3), rel=0.1)


def test_whole_customers_are_resampled():
    targets, a, b = disagreeing(10, 4, 40)
    truth, a, b = (np.repeat(values, 5) for values in (targets.truth, a, b))
    found = contrast_of("accuracy", binary(truth, group=np.arange(200) // 5), a, b)
    assert (found.method, found.difference) == ("bootstrap", approx(0.15))
    assert found.se == approx(0.090485, rel=0.1)
    assert found.interval(0.95) == approx((-0.025, 0.325), abs=0.03)
    by_row = contrast_of("accuracy", binary(truth, group=np.arange(200)), a, b)
    assert by_row.se == approx(0.040466, rel=0.1)
    assert by_row.p < 0.05 < found.p


@pytest.mark.parametrize(
    ("truth", "group", "reason"),
    [
        (np.arange(290) % 2, np.arange(290) // 10, "few_units"),
        (np.arange(300) % 2, np.arange(300) // 10, None),
        (np.arange(300) < 9, None, "few_in_class"),
        (np.arange(300) < 10, None, None),
    ],
)
def test_a_verdict_needs_30_units_and_10_in_each_class(truth, group, reason):
    a, b = np.random.default_rng(0).random((2, len(truth)))
    assert contrast_of("brier", binary(truth, group=group), a, b).withheld == reason


def test_seeds_get_a_t_interval():
    found = score_of("mae", numbers(np.zeros(50)), np.outer(SEEDS_A, np.ones(50))).seeds
    assert found.scores == approx(SEEDS_A)
    assert found.interval == approx(stats.t.interval(0.95, 4, SEEDS_A.mean(), stats.sem(SEEDS_A)))


def test_seed_noise_enters_a_difference():
    """The rows add no noise here, and a seed's number pairs nothing across models."""
    a, b = (np.outer(seeds, np.ones(50)) for seeds in (SEEDS_A, SEEDS_B))
    found = contrast_of("mae", numbers(np.zeros(50)), b, a)
    assert found.difference == approx(0.0038)
    assert found.p == approx(stats.ttest_ind(SEEDS_A, SEEDS_B, equal_var=False).pvalue)


@pytest.mark.parametrize("wrong", [0, 1, 12])
def test_a_share_of_independent_rows_gets_wilsons_interval(wrong):
    targets, _, decided = disagreeing(wrong, 0, 80)
    alpha = 2 * stats.norm.sf(stats.t.isf(0.025, 79))  # so that its z is our t
    expected = proportion_confint(80 - wrong, 80, alpha, method="wilson")
    assert score_of("accuracy", targets, decided).interval == approx(expected, abs=0.01)


def test_a_class_of_one_row_neither_blows_up_a_macro_score_nor_lifts_a_constant_out_of_range():
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(7), [4, 30, 290, 440, 175, 35, 1])
    decided = np.where(rng.random(975) < 0.4, truth.clip(2, 4), rng.integers(2, 5, 975))
    targets = Targets("multiclass", tuple("abcdefg"), truth)
    board = Scoreboard(CONTRACT, targets, SplitPlan.single(975))
    model, constant = (
        board.scores([metric("f1", targets)], Predictions((Output("label", each),)), None)["f1"]
        for each in (decided, np.full(975, 3))
    )
    draws = rng.integers(0, 975, (100, 975))
    sd = np.std([f1_score(truth[rows], decided[rows], average="macro") for rows in draws])
    assert np.ptp(model.interval) == approx(2 * 1.96 * sd, rel=0.2)
    assert constant.interval[1] < 1 / 7


def test_an_own_metric_gets_a_draw_as_repeated_rows_with_their_own_weights():
    def top_tenth(y_true, y_score, sample_weight):
        top = np.argsort(-y_score)[: len(y_true) // 10]
        return np.average(y_true[top], weights=sample_weight[top])

    rng = np.random.default_rng(0)
    truth, weight, times = rng.integers(0, 2, 200), rng.uniform(1, 2, 200), rng.poisson(1, 200)
    targets, scores = binary(truth, weight=weight), truth + 2 * rng.normal(size=200)
    own, rows = own_metric("top", top_tenth, targets), np.repeat(np.arange(200), times)
    expected = top_tenth(truth[rows], scores[rows], weight[rows])
    assert own.scorer(targets, scores)((times * weight)[None]) == approx([expected])
    assert own.scale == "share"


def test_an_own_loss_keeps_its_interval_above_zero():
    targets = numbers(np.arange(50.0))
    loss = own_metric("cubed", lambda y, said: np.mean(np.abs(y - said) ** 3), targets)
    errors = Predictions((Output("number", targets.truth + np.append(np.ones(49), 30)),))
    board = Scoreboard(CONTRACT, targets, SplitPlan.single(50))
    found = board.scores([loss], errors, None)["cubed"]
    assert 0 < found.interval[0] < found.score < 2 * found.se
