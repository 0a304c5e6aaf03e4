"""Chooses the threshold at which a metric of decisions is best."""

import numpy as np

from faircmp_report.metrics.metric import Metric
from faircmp_report.predictions import Output
from faircmp_report.task.targets import Targets

_MOST_THRESHOLDS = 100


def scores_by_threshold(
    metric: Metric, targets: Targets, scores: np.ndarray, thresholds: np.ndarray
) -> np.ndarray:
    flagged = (Output("label", (scores >= cut).astype(np.int64)) for cut in thresholds)
    return np.array([metric.score(targets, output) for output in flagged])


def best_threshold(metric: Metric, targets: Targets, probabilities: np.ndarray) -> float:
    """Tries cuts between the observed values; of equally good ones, takes the middle one."""
    evenly = np.linspace(0, 1, _MOST_THRESHOLDS // 2 + 1)
    # The positives' own quantiles keep the search fine where a rare class lives.
    samples = (probabilities, probabilities[targets.truth == 1])
    values = np.unique(probabilities)
    tried = np.concatenate([np.quantile(s, evenly, method="lower") for s in samples if len(s)])
    places = np.unique(np.searchsorted(values, tried))
    cuts = (values[places] + values[np.maximum(places - 1, 0)]) / 2
    merit = np.nan_to_num(
        metric.sign * scores_by_threshold(metric, targets, probabilities, cuts), nan=-np.inf
    )
    best = np.flatnonzero(merit == merit.max())
    return float(cuts[best[len(best) // 2]])
