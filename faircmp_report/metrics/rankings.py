"""Metrics of the order of scores. One sort serves every set of weights."""

from collections.abc import Callable

import numpy as np

from faircmp_report.metrics.metric import NO_POSITIVE, ONE_CLASS, Metric, Scorer
from faircmp_report.table.targets import Targets

_Binary = Callable[[np.ndarray, np.ndarray], Scorer]


def one_against_rest(binary: _Binary) -> Callable[[Targets, np.ndarray], Scorer]:
    def prepare(targets: Targets, scores: np.ndarray) -> Scorer:
        if scores.ndim == 1:
            return binary(targets.truth == 1, scores)
        parts = [binary(targets.truth == k, scores[:, k]) for k in np.unique(targets.truth)]

        def macro(weights: np.ndarray) -> np.ndarray:
            by_class = np.array([part(weights) for part in parts])
            return np.nansum(by_class, axis=0) / np.isfinite(by_class).sum(axis=0)

        return macro

    return prepare


def _ascending(rows: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    ordered = np.flatnonzero(rows)[np.argsort(scores[rows])]
    return ordered, scores[ordered]


def _running_total(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Weights may be small counts, which are far quicker to gather and add up than floats."""
    totals = np.zeros((len(weights), len(rows) + 1), np.result_type(weights, np.int32))
    totals[:, 1:] = weights.take(rows, axis=1)
    return np.cumsum(totals, axis=1, dtype=totals.dtype, out=totals)


def roc_auc(is_positive: np.ndarray, scores: np.ndarray) -> Scorer:
    positives, high = _ascending(is_positive, scores)
    negatives, low = _ascending(~is_positive, scores)
    below, not_above = np.searchsorted(low, high), np.searchsorted(low, high, "right")
    tied = bool((below != not_above).any())

    def score(weights: np.ndarray) -> np.ndarray:
        running, positive = _running_total(weights, negatives), weights.take(positives, axis=1)
        positive, beaten = (
            positive.astype(np.float64),
            running.take(below, axis=1).astype(np.float64),
        )
        if tied:
            beaten = (beaten + running.take(not_above, axis=1)) / 2
        return np.einsum("ij,ij->i", positive, beaten) / (positive.sum(axis=1) * running[:, -1])

    return score


def average_precision(is_positive: np.ndarray, scores: np.ndarray) -> Scorer:
    positives, high = _ascending(is_positive, scores)
    negatives, low = _ascending(~is_positive, scores)
    positives_below, negatives_below = np.searchsorted(high, high), np.searchsorted(low, high)

    def score(weights: np.ndarray) -> np.ndarray:
        positive, negative = _running_total(weights, positives), _running_total(weights, negatives)
        hits = positive[:, -1:] - positive.take(positives_below, axis=1)
        flagged = hits + negative[:, -1:] - negative.take(negatives_below, axis=1)
        precision = hits / np.maximum(flagged, 1e-300)
        return np.einsum("ij,ij->i", weights.take(positives, axis=1), precision) / positive[:, -1]

    return score


METRICS = [
    Metric(
        "roc_auc", "ROC AUC",
        "The chance that a positive case is ranked above a negative one; 0.5 is guessing.",
        "ranking", "share", one_against_rest(roc_auc),
        undefined_when=ONE_CLASS, macro=True, worst=0.5, paired_test="delong",
        inflated_by="few_positives",
    ),
    Metric(
        "average_precision", "average precision",
        "The precision of the ranked list, averaged over the positive cases.",
        "ranking", "share", one_against_rest(average_precision),
        undefined_when=NO_POSITIVE, macro=True, inflated_by="many_positives",
    ),
]  # fmt: skip
