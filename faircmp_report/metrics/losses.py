"""Metrics that are a mean over rows, or built from such means."""

from functools import partial

import numpy as np
from scipy.special import xlogy

from faircmp_report.metrics.metric import (
    REGRESSION,
    Metric,
    MetricFactory,
    OfMeans,
    Scorer,
    as_parameter,
    loss,
)
from faircmp_report.stats.calibration import BINS, equal_count_bins
from faircmp_report.task.targets import NAIVE, Targets

_ABOVE_ZERO = 0.01  # of the mean: a deviance is infinite at a prediction of 0


def mean_of(by_row: np.ndarray) -> Scorer:
    return OfMeans((by_row,))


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
    """Gives what calibration compares, for the positive class or else the most probable one."""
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


def _squares(targets: Targets, predicted: np.ndarray) -> np.ndarray:
    return (predicted - targets.truth) ** 2


def rmse(targets: Targets, predicted: np.ndarray) -> Scorer:
    return OfMeans((_squares(targets, predicted),), np.sqrt)


def mape(targets: Targets, predicted: np.ndarray) -> Scorer:
    size = np.where(targets.truth == 0, np.nan, np.abs(targets.truth))
    return mean_of(np.abs(predicted - targets.truth) / size)


def r2(targets: Targets, predicted: np.ndarray) -> Scorer:
    centred = targets.truth - targets.truth.mean()

    def explained(error: np.ndarray, second_moment: np.ndarray, mean: np.ndarray) -> np.ndarray:
        variance = second_moment - mean**2
        return np.where(variance > 1e-12 * second_moment, 1 - error / variance, np.nan)

    return OfMeans((_squares(targets, predicted), centred**2, centred), explained)


def median_ae(targets: Targets, predicted: np.ndarray) -> Scorer:
    sizes = np.abs(predicted - targets.truth)
    order = np.argsort(sizes)
    ascending = np.append(sizes[order], np.nan)

    def score(weights: np.ndarray) -> np.ndarray:
        running = weights.take(order, axis=1).cumsum(axis=1)
        half = running[:, -1:] / 2
        below = [(running <= half * (1 + rounding)).sum(axis=1) for rounding in (-1e-12, 1e-12)]
        return (ascending[below[0]] + ascending[below[1]]) / 2

    return score


def wape(targets: Targets, predicted: np.ndarray) -> Scorer:
    return OfMeans((np.abs(predicted - targets.truth), np.abs(targets.truth)), np.divide)


def relative_mae(targets: Targets, predicted: np.ndarray) -> Scorer:
    """Scales MAE by the naive forecast's on the same rows, less the first of each series."""
    naive = np.abs(targets.forecasts[NAIVE] - targets.truth)
    terms = np.abs(predicted - targets.truth), 1.0 * np.isfinite(naive), np.nan_to_num(naive)
    return OfMeans(terms, lambda error, known, naive: error * known / naive)


def _log_squares(targets: Targets, predicted: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return (np.log1p(predicted) - np.log1p(targets.truth)) ** 2


def rmsle(targets: Targets, predicted: np.ndarray) -> Scorer:
    return OfMeans((_log_squares(targets, predicted),), np.sqrt)


def pinball(parameter: str) -> Metric:
    level = as_parameter(parameter, lambda level: 0 < level < 1, "a quantile between 0 and 1")

    def prepare(targets: Targets, predicted: np.ndarray) -> Scorer:
        error = targets.truth - predicted
        return mean_of(np.maximum(level * error, (level - 1) * error))

    return _error(
        "pinball", f"pinball loss at {level:g}",
        f"The error of a forecast of the {level:g} quantile; lower is better.",
        prepare=prepare,
    )  # fmt: skip


def deviance(power: float, targets: Targets, predicted: np.ndarray) -> Scorer:
    return mean_of(_deviances(power, targets, predicted))


def _deviances(power: float, targets: Targets, predicted: np.ndarray) -> np.ndarray:
    """Computes Tweedie deviances, in which a power of 1 is Poisson and 2 is gamma."""
    y, mean, a, b = targets.truth, np.where(predicted < 0, np.nan, predicted), 1 - power, 2 - power
    with np.errstate(all="ignore"):
        if power == 1:
            half = xlogy(y, y / mean) - y + mean
        elif power == 2:
            half = np.log(mean / y) + y / mean - 1
        else:
            half = y**b / (a * b) - y * mean**a / a + mean**b / b
    return 2 * np.where((y == 0) & (mean == 0) & (power < 2), 0, half)


def _deviance(name: str, label: str, of: str, power: float) -> Metric:
    return _error(
        name, label, f"The error of a predicted {of}, relative to its size; lower is better.",
        prepare=partial(deviance, power), undefined_when="a prediction is not above 0",
        floor=_ABOVE_ZERO, refusal=_has_negatives if power < 2 else _is_not_positive,
        row_errors=partial(_deviances, power),
    )  # fmt: skip


def tweedie_deviance(parameter: str) -> Metric:
    power = as_parameter(parameter, lambda power: 1 <= power <= 3, "a power from 1 to 3")
    return _deviance("tweedie_deviance", f"Tweedie deviance (power {power:g})", "amount", power)


def _has_negatives(targets: Targets) -> str | None:
    return "the target holds values below 0" if (targets.truth < 0).any() else None


def _is_not_positive(targets: Targets) -> str | None:
    zeros = "the target holds zeros, which tweedie_deviance@1.5 takes"
    return _has_negatives(targets) or (zeros if (targets.truth == 0).any() else None)


def _has_no_scale(targets: Targets) -> str | None:
    if NAIVE in targets.forecasts:
        return None
    return (
        "nothing gives its scale; name a naive forecast, as in `baseline: {column: last_week}`, "
        "or give `data.time` with one row for each time"
    )


def _has_zeros(targets: Targets) -> str | None:
    return "the target holds zeros; use mae" if (targets.truth == 0).any() else None


_error = partial(loss, needs="decision", tasks=REGRESSION)
METRICS: list[Metric | MetricFactory] = [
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
        "probability", prepare=ece, worst=0.25, at_most_one=True, rewards_constant=True,
    ),
    _error(
        "mae", "MAE", "The mean size of an error, in the target's units; lower is better.",
        prepare=mae,
    ),
    _error(
        "rmse", "RMSE",
        "The typical error in the target's units, with large ones counting more; lower is better.",
        prepare=rmse, row_errors=_squares,
    ),
    Metric(
        "r2", "R²", "The share of the target's variance that is explained; 0 is the mean's.",
        "decision", "explained", r2, tasks=REGRESSION, undefined_when="the target does not vary",
        row_errors=_squares,
    ),
    _error(
        "mape", "MAPE", "The mean error as a share of the true value; lower is better.",
        prepare=mape, undefined_when="a true value is 0", objection=_has_zeros,
    ),
    _error(
        "median_ae", "median error",
        "The size of error that half of the cases stay under; lower is better.",
        prepare=median_ae,
    ),
    _error(
        "wape", "WAPE", "The sum of the errors as a share of the true total; lower is better.",
        prepare=wape, undefined_when="every true value is 0",
    ),
    _error(
        "relative_mae", "relative MAE",
        "The mean error over that of the naive forecast; below 1 beats it.",
        prepare=relative_mae, undefined_when="the naive forecast makes no error",
        scaled_by_naive=True, refusal=_has_no_scale,
    ),
    _error(
        "rmsle", "RMSLE", "The typical error on a log scale, so as a ratio; lower is better.",
        prepare=rmsle, undefined_when="a prediction is -1 or less", floor=0.0,
        refusal=_has_negatives, row_errors=_log_squares,
    ),
    MetricFactory("pinball", REGRESSION, pinball, example="0.9"),
    _deviance("poisson_deviance", "Poisson deviance", "count", 1),
    _deviance("gamma_deviance", "gamma deviance", "amount", 2),
    MetricFactory("tweedie_deviance", REGRESSION, tweedie_deviance, example="1.5"),
]  # fmt: skip
