"""Metrics that are a mean over rows, or built from such means."""

import numpy as np

from faircmp_report.metrics.metric import Scorer
from faircmp_report.stats.calibration import BINS, equal_count_bins
from faircmp_report.table.cases import Cases


def mean_of(by_row: np.ndarray) -> Scorer:
    return lambda weights: weights @ by_row / weights.sum(axis=1)


def log_loss(cases: Cases, probabilities: np.ndarray) -> Scorer:
    if probabilities.ndim == 1:
        of_truth = np.where(cases.truth == 1, probabilities, 1 - probabilities)
    else:
        of_truth = probabilities[np.arange(len(cases)), cases.truth]
    tiny = np.finfo(np.float64).eps
    return mean_of(-np.log(np.clip(of_truth, tiny, 1 - tiny)))


def brier(cases: Cases, probabilities: np.ndarray) -> Scorer:
    if probabilities.ndim == 1:
        return mean_of((probabilities - cases.truth) ** 2)
    of_truth = probabilities[np.arange(len(cases)), cases.truth]
    return mean_of((probabilities**2).sum(axis=1) - 2 * of_truth + 1)


def forecast_and_outcome(cases: Cases, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What calibration compares: of the positive class, or else of the most probable one."""
    if probabilities.ndim == 1:
        return probabilities, cases.truth == 1
    return probabilities.max(axis=1), probabilities.argmax(axis=1) == cases.truth


def ece(cases: Cases, probabilities: np.ndarray, bins: int = BINS) -> Scorer:
    forecast, happened = forecast_and_outcome(cases, probabilities)
    gaps = np.zeros((len(cases), bins))
    gaps[np.arange(len(cases)), equal_count_bins(forecast, bins)] = happened - forecast
    return lambda weights: np.abs(weights @ gaps).sum(axis=1) / weights.sum(axis=1)


def mae(cases: Cases, predicted: np.ndarray) -> Scorer:
    return mean_of(np.abs(predicted - cases.truth))


def rmse(cases: Cases, predicted: np.ndarray) -> Scorer:
    mean_square = mean_of((predicted - cases.truth) ** 2)
    return lambda weights: np.sqrt(mean_square(weights))


def mape(cases: Cases, predicted: np.ndarray) -> Scorer:
    size = np.where(cases.truth == 0, np.nan, np.abs(cases.truth))
    return mean_of(np.abs(predicted - cases.truth) / size)


def r2(cases: Cases, predicted: np.ndarray) -> Scorer:
    centred = cases.truth - cases.truth.mean()
    error, square, mean = map(mean_of, ((predicted - cases.truth) ** 2, centred**2, centred))

    def score(weights: np.ndarray) -> np.ndarray:
        second_moment = square(weights)
        variance = second_moment - mean(weights) ** 2
        return np.where(variance > 1e-12 * second_moment, 1 - error(weights) / variance, np.nan)

    return score
