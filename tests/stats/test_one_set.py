"""Comparisons of fitted models on one set of rows."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import proportion_confint
from support.boards import CONTRACT, binary, contrast_of, metric, numbers, score_of

from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.predictions import Output, Predictions
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.table.targets import Targets

SEEDS_A = np.array([0.912, 0.905, 0.918, 0.909, 0.915])
SEEDS_B = np.array([0.908, 0.906, 0.910, 0.903, 0.913])


def disagreeing(only_a, only_b, rows):
    """Cases, and two models that are both right on all the other rows."""
    truth = np.arange(rows) % 2
    a, b = truth.copy(), truth.copy()
    b[:only_a] ^= 1
    a[only_a : only_a + only_b] ^= 1
    return binary(truth), a, b


def test_delong_equals_proc():
    targets = binary([1] * 5 + [0] * 7)
    a = [0.9, 0.8, 0.7, 0.6, 0.4, 0.6, 0.5, 0.3, 0.3, 0.2, 0.2, 0.1]
    b = [0.8, 0.5, 0.9, 0.3, 0.4, 0.7, 0.5, 0.6, 0.2, 0.4, 0.1, 0.3]
    found = contrast_of("roc_auc", targets, a, b)
    assert (found.method, found.withheld) == ("delong", "few_units")
    assert (found.difference, found.se, found.p, *found.interval(0.95)) == approx(
        (0.228571, 0.135902, 0.092592, -0.037792, 0.494935), abs=1e-6
    )


def test_delong_equals_the_table_of_all_pairs_with_ties():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 150)
    a, b = (truth + rng.normal(size=(2, 150))).round(1)
    wins = [(np.sign(s[truth == 1, None] - s[truth == 0]) + 1) / 2 for s in (a, b)]
    variance = sum(stats.sem((wins[0] - wins[1]).mean(axis=side)) ** 2 for side in (0, 1))
    found = contrast_of("roc_auc", binary(truth), a, b)
    assert (found.se, found.withheld) == (approx(np.sqrt(variance)), None)


@pytest.mark.parametrize(
    ("counts", "p", "interval"),
    [((15, 5, 200), 0.041389, (0.006785, 0.098789)), ((0, 0, 50), 1, (-0.071348, 0.071348))],
)
def test_mcnemar_and_tango(counts, p, interval):
    found = contrast_of("accuracy", *disagreeing(*counts))
    assert (found.method, found.withheld) == ("mcnemar", None)
    assert (found.p, *found.interval(0.95)) == approx((p, *interval), abs=1e-6)


@pytest.mark.parametrize(("only_a", "only_b"), [(0, 7), (9, 9), (30, 12), (1, 0), (60, 0)])
def test_mcnemar_equals_statsmodels(only_a, only_b):
    found = contrast_of("accuracy", *disagreeing(only_a, only_b, 60))
    low, high = found.interval(0.95)
    assert found.p == approx(mcnemar([[0, only_a], [only_b, 0]]).pvalue)
    assert -1 <= low <= (only_a - only_b) / 60 <= high <= 1


def test_recall_is_compared_on_the_positive_rows():
    found = contrast_of("recall", *disagreeing(30, 10, 400))
    assert (found.p, *found.interval(0.95)) == approx((0.041389, 0.006785, 0.098789), abs=1e-6)


def test_whole_customers_are_resampled():
    targets, a, b = disagreeing(10, 4, 40)
    truth, a, b = (np.repeat(values, 5) for values in (targets.truth, a, b))
    found = contrast_of("accuracy", binary(truth, group=np.arange(200) // 5), a, b)
    assert (found.method, found.difference) == ("bootstrap", approx(0.15))
    assert found.se == approx(0.090485, rel=0.05)
    assert found.interval(0.95) == approx((-0.025, 0.325), abs=0.025)
    by_row = contrast_of("accuracy", binary(truth, group=np.arange(200)), a, b)
    assert by_row.se == approx(0.040466, rel=0.05)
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
    assert score_of("accuracy", targets, decided).interval == approx(expected)


@pytest.mark.parametrize("group", [None, np.minimum(np.arange(301), 280)], ids=["rows", "copies"])
def test_a_class_of_one_row_widens_a_macro_score_by_about_its_own_share(group):
    truth = np.array([2, *[0, 1] * 150])
    targets = Targets("multiclass", ("a", "b", "c"), truth, group=group)
    decided = Predictions((Output("label", np.where(truth == 2, 0, truth)),))
    board = Scoreboard(CONTRACT, targets, SplitPlan.single(301))
    (found,) = board.scores([metric("balanced_accuracy", targets)], decided, None).values()
    assert found.score == pytest.approx(2 / 3)
    assert 2 / 3 - 0.4 < found.interval[0] < 2 / 3 - 0.2  # one row is worth a third
