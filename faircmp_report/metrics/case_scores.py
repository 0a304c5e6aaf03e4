"""Metrics of cases that already have a score, such as the graded answers to a prompt."""

import numpy as np

from faircmp_report.metrics.losses import mean_of
from faircmp_report.metrics.metric import Metric, Scorer
from faircmp_report.task.targets import Targets


def worst_and_best(metric: Metric, targets: Targets) -> tuple[float, float]:
    """Gives the ends of the scale, as far as any candidate's scores show them."""
    scores = np.concatenate(list(targets.columns.values()))
    low, high = float(scores.min()), float(scores.max())
    return (low, high) if metric.higher_is_better else (high, low)


def _mean(targets: Targets, scores: np.ndarray) -> Scorer:
    return mean_of(scores)


METRICS = [
    Metric(
        f"mean_{word}", f"mean {word}", f"The mean {word} of a case; {better} is better.",
        "decision", "free", _mean, tasks=frozenset({"scored"}), higher_is_better=better == "higher",
    )
    for word, better in (("score", "higher"), ("loss", "lower"))
]  # fmt: skip
