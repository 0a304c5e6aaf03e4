"""Every built-in metric against scikit-learn."""

from functools import partial

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from support.boards import binary, calibration_of, metric, numbers

from faircmp_report.contract.rules import Value
from faircmp_report.metrics import losses
from faircmp_report.metrics.catalogue import CATALOGUE, built_in
from faircmp_report.predictions import Output
from faircmp_report.stats.calibration import ece_if_calibrated
from faircmp_report.task.targets import Targets

ROWS = 120


def averaged(function):
    def score(truth, decided, **weights):
        return function(truth, decided, average="macro" if truth.max() > 1 else "binary", **weights)

    return score


def specificity(truth, decided, **weights):
    classes = np.unique(truth) if truth.max() > 1 else [1]
    return np.mean([sk.recall_score(truth != k, decided != k, **weights) for k in classes])


OF_DECISIONS = {
    "accuracy": sk.accuracy_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "precision": averaged(sk.precision_score),
    "recall": averaged(sk.recall_score),
    "specificity": specificity,
    "f1": averaged(sk.f1_score),
    "f_beta@2": averaged(partial(sk.fbeta_score, beta=2)),
    "kappa": sk.cohen_kappa_score,
    "quadratic_kappa": partial(sk.cohen_kappa_score, weights="quadratic"),
    "mcc": sk.matthews_corrcoef,
}
OF_SCORES = {
    "roc_auc": partial(sk.roc_auc_score, multi_class="ovr"),
    "average_precision": sk.average_precision_score,
    "gini": lambda *given, **more: 2 * sk.roc_auc_score(*given, multi_class="ovr", **more) - 1,
    "log_loss": sk.log_loss,
    "brier": sk.brier_score_loss,
}
OF_NUMBERS = {
    "mae": sk.mean_absolute_error,
    "rmse": sk.root_mean_squared_error,
    "r2": sk.r2_score,
    "mape": sk.mean_absolute_percentage_error,
    "median_ae": sk.median_absolute_error,
    "wape": lambda y, guess, sample_weight: (
        (sample_weight @ abs(y - guess)) / (sample_weight @ abs(y))
    ),
    "pinball@0.9": partial(sk.mean_pinball_loss, alpha=0.9),
}
OF_AMOUNTS = {
    "rmsle": sk.root_mean_squared_log_error,
    "poisson_deviance": sk.mean_poisson_deviance,
    "gamma_deviance": sk.mean_gamma_deviance,
    "tweedie_deviance@1.5": partial(sk.mean_tweedie_deviance, power=1.5),
    "tweedie_deviance@3": partial(sk.mean_tweedie_deviance, power=3),
}


def weight_sets(rng):
    """Plain, a user's weights, and enough bootstrap counts to take the path for many sets."""
    return np.vstack([np.ones(ROWS), rng.uniform(0.1, 5, ROWS), rng.poisson(1, (8, ROWS))])


def assert_equal_under_weights(name, oracle, targets, values, weights):
    scorer = metric(name, targets).scorer(targets, values)
    expected = [oracle(targets.truth, values, sample_weight=line) for line in weights[:3]]
    assert scorer(weights)[:3] == approx(expected, abs=1e-12)
    assert scorer(weights[:3]) == approx(expected, abs=1e-12)
    rng = np.random.default_rng(0)
    unit, times = rng.integers(30, size=ROWS), rng.poisson(1, (3, 32)) * 1.0
    if by_unit := scorer.by_unit(unit, weights[1], 32):
        drawn = times[:, unit] * weights[1]
        expected = [oracle(targets.truth, values, sample_weight=line) for line in drawn]
        assert by_unit(times) == approx(expected, abs=1e-12)


def test_no_metric_is_left_out():
    elsewhere = {"ece", "net_value", "ks", "precision", "recall", "lift", "relative_mae"}
    elsewhere |= {"mase", "rmsse", "ndcg", "mrr"}
    elsewhere |= {
        "mean_score",
        "mean_loss",
        "selection_rate",
        "selection_ratio",
        "equalized_odds_gap",
    }
    tested = {*OF_DECISIONS, *OF_SCORES, *OF_NUMBERS, *OF_AMOUNTS, *elsewhere}
    assert {name.rstrip("@") for name in CATALOGUE} <= {name.split("@")[0] for name in tested}


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", [*OF_DECISIONS, *OF_SCORES])
def test_classification(name, classes, tied):
    rng = np.random.default_rng(classes)
    truth = rng.integers(0, classes, ROWS)
    votes = rng.integers(1, 4, (ROWS, classes)) if tied else rng.uniform(0, 3, (ROWS, classes))
    votes = votes + np.eye(classes)[truth]
    shares = votes / votes.sum(axis=1, keepdims=True)
    targets = Targets("binary" if classes == 2 else "multiclass", tuple("abcd"[:classes]), truth)
    scores = shares[:, 1] if classes == 2 else shares
    values = shares.argmax(axis=1) if name in OF_DECISIONS else scores
    oracle = (OF_DECISIONS | OF_SCORES)[name]
    assert_equal_under_weights(name, oracle, targets, values, weight_sets(rng))


@pytest.mark.parametrize("name", OF_NUMBERS)
def test_regression(name):
    rng = np.random.default_rng(0)
    truth = rng.normal(5, 10, ROWS)
    guess = truth + rng.normal(size=ROWS)
    assert_equal_under_weights(name, OF_NUMBERS[name], numbers(truth), guess, weight_sets(rng))


@pytest.mark.parametrize("name", OF_AMOUNTS)
def test_counts_and_amounts(name):
    rng = np.random.default_rng(0)
    guess = rng.gamma(4, 0.5, ROWS)
    truth = rng.poisson(guess) + (name in ("gamma_deviance", "tweedie_deviance@3"))
    assert_equal_under_weights(name, OF_AMOUNTS[name], numbers(truth), guess, weight_sets(rng))


@pytest.mark.parametrize("name", ["precision", "f1"])
def test_a_class_that_is_never_predicted_counts_as_zero(name):
    truth, decided = np.array([0, 0, 1, 1, 2, 2]), np.array([0, 0, 1, 0, 1, 1])
    targets = Targets("multiclass", tuple("abc"), truth)
    expected = getattr(sk, f"{name}_score")(truth, decided, average="macro", zero_division=0)
    assert metric(name, targets).score(targets, Output("label", decided)) == approx(expected)


@pytest.mark.parametrize(
    ("name", "targets", "values"),
    [
        ("roc_auc", binary([1, 1, 1]), [0.2, 0.4, 0.9]),
        ("average_precision", binary([0, 0, 0]), [0.2, 0.4, 0.9]),
        ("precision", binary([0, 1, 1]), [0, 0, 0]),
        ("recall", binary([0, 0, 0]), [0, 1, 0]),
        ("r2", numbers([0.1, 0.1, 0.1]), [1, 2, 3]),
        ("poisson_deviance", numbers([0, 1, 2]), [1.0, 0, 3]),
        ("poisson_deviance", numbers([0, 1, 2]), [-1.0, 1, 3]),
        ("ks", binary([1, 1, 1]), [0.2, 0.4, 0.9]),
        ("mape", numbers([0, 1, 2]), [1, 2, 3]),
    ],
)
def test_an_undefined_score_is_never_a_number(name, targets, values):
    assert np.isnan(metric(name, targets).scorer(targets, np.array(values))(np.ones((1, 3)))[0])


def test_net_value_is_the_counts_at_their_prices():
    targets = binary([1] * 100 + [0] * 900)
    flagged = np.repeat([1, 0, 1, 0], [80, 20, 180, 720])
    value = built_in("binary", Value(true_positive=500, flagged=-100))["net_value"]
    assert 1000 * value.score(targets, Output("label", flagged)) == approx(80 * 500 - 260 * 100)


@pytest.mark.parametrize(("bins", "expected"), [(2, 0), (4, 0.15), (8, 0.35)])
def test_calibration_error_by_hand(bins, expected):
    targets, forecast = binary([0, 0, 1, 0, 1, 0, 1, 1]), np.array([1, 2, 3, 4, 6, 7, 8, 9]) / 10
    assert losses.ece(targets, forecast, bins)(np.ones((1, 8)))[0] == approx(expected, abs=1e-12)
    assert losses.brier(targets, forecast)(np.ones((1, 8)))[0] == approx(0.175)


def test_reliability_bins_equal_scikit_learns():
    rng = np.random.default_rng(0)
    forecast = rng.random(500)
    happened = rng.random(500) < forecast**2
    observed, mean = calibration_curve(happened, forecast, n_bins=10, strategy="quantile")
    expected = np.column_stack([mean, observed, np.full(10, 50)])
    assert np.array(calibration_of(happened, forecast).bins) == approx(expected)
    targets = binary(happened)
    found = metric("ece", targets).score(targets, Output("probability", None, forecast))
    assert found == approx(np.abs(observed - mean).mean())


def test_tied_probabilities_share_a_bin():
    bins = calibration_of(np.arange(40) < 10, np.full(40, 0.25)).bins
    assert bins == [(0.25, 0.25, 40)]


@pytest.mark.parametrize(("rows", "expected"), [(100, 0.1037), (1000, 0.0315), (10_000, 0.0100)])
def test_the_calibration_error_of_chance_alone(rows, expected):
    forecast = np.repeat(np.arange(0.05, 1, 0.1), rows // 10)
    assert ece_if_calibrated(forecast, seed=0) == approx(expected, rel=0.04)
