"""Metrics that are a mean over rows, or built from such means."""

from functools import partial

import numpy as np

from faircmp_report.metrics.metric import MEDIAN, REGRESSION, Metric, Scorer, loss
from faircmp_report.stats.calibration import BINS, equal_count_bins
from faircmp_report.table.targets import Targets


def mean_of(by_row: np.ndarray) -> Scorer:
    return lambda weights: weights @ by_row / weights.sum(axis=1)


def log_loss(targets: Targets, probabilities: np.ndarray) -> Scorer:
    if probabilities.ndim == 1:
        of_truth = np.where(targets.truth == 1, probabilities, 1 - probabilities)
    else:
        of_truth = probabilities[np.arange(len(targets)), targets.truth]
    tiny = np.finfo(np.float64).eps
    return mean_of(-np.log(np.clip(of_truth, tiny, 1 - tiny)))


def brier(targets: Targets, probabilities: np.ndarray) -> Scorer:
    if probabilities.ndim == 1:
        return mean_of((probabilities - targets.truth) ** 2)
    of_truth = probabilities[np.arange(len(targets)), targets.truth]
    return mean_of((probabilities**2).sum(axis=1) - 2 * of_truth + 1)


def forecast_and_outcome(
    targets: Targets, probabilities: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What calibration compares: of the positive class, or else of the most probable one."""
    if probabilities.ndim == 1:
        return probabilities, targets.truth == 1
    return probabilities.max(axis=1), probabilities.argmax(axis=1) == targets.truth


def ece(targets: Targets, probabilities: np.ndarray, bins: int = BINS) -> Scorer:
    forecast, happened = forecast_and_outcome(targets, probabilities)
    gaps = np.zeros((len(targets), bins))
    gaps[np.arange(len(targets)), equal_count_bins(forecast, bins)] = happened - forecast
    return lambda weights: np.abs(weights @ gaps).sum(axis=1) / weights.sum(axis=1)


def mae(targets: Targets, predicted: np.ndarray) -> Scorer:
    return mean_of(np.abs(predicted - targets.truth))


def rmse(targets: Targets, predicted: np.ndarray) -> Scorer:
    mean_square = mean_of((predicted - targets.truth) ** 2)
    return lambda weights: np.sqrt(mean_square(weights))


def mape(targets: Targets, predicted: np.ndarray) -> Scorer:
    size = np.where(targets.truth == 0, np.nan, np.abs(targets.truth))
    return mean_of(np.abs(predicted - targets.truth) / size)


def r2(targets: Targets, predicted: np.ndarray) -> Scorer:
    centred = targets.truth - targets.truth.mean()
    error, square, mean = map(mean_of, ((predicted - targets.truth) ** 2, centred**2, centred))

    def score(weights: np.ndarray) -> np.ndarray:
        second_moment = square(weights)
        variance = second_moment - mean(weights) ** 2
        return np.where(variance > 1e-12 * second_moment, 1 - error(weights) / variance, np.nan)

    return score


def _has_zeros(targets: Targets) -> str | None:
    return "the target holds zeros; use mae" if (targets.truth == 0).any() else None


_error = partial(loss, needs="decision", tasks=REGRESSION)
METRICS = [
    loss(
        "log_loss", "log loss",
        "How surprised the predicted probabilities are by the outcomes; lower is better.",
        "probability", prepare=log_loss,
    ),
    loss(
        "brier", "Brier score", "The mean squared error of the probabilities; lower is better.",
        "probability", prepare=brier,
    ),
    loss(
        "ece", "calibration error",
        "The mean gap between predicted and observed rates, in ten bins; lower is better.",
        "probability", prepare=ece, worst=0.25, at_most_one=True,
    ),
    _error(
        "mae", "MAE", "The mean size of an error, in the target's units; lower is better.",
        prepare=mae, constant=MEDIAN,
    ),
    _error(
        "rmse", "RMSE",
        "The typical error in the target's units, with large ones counting more; lower is better.",
        prepare=rmse,
    ),
    Metric(
        "r2", "R²", "The share of the target's variance that is explained; 0 is the mean's.",
        "decision", "explained", r2, tasks=REGRESSION, undefined_when="the target does not vary",
    ),
    _error(
        "mape", "MAPE", "The mean error as a share of the true value; lower is better.",
        prepare=mape, undefined_when="a true value is 0", constant=MEDIAN, objection=_has_zeros,
    ),
]  # fmt: skip
