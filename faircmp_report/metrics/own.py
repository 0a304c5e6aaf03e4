"""A user's `function(y_true, y_pred)` as a metric."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from faircmp_report.metrics.metric import Metric, Needs, Scorer, perfect_output
from faircmp_report.predictions import Output
from faircmp_report.table.targets import Targets

_NEEDS: dict[str, Needs] = {"label": "decision", "score": "ranking", "probability": "probability"}


def own_metric(name: str, function: Callable[..., Any], targets: Targets) -> Metric:
    """Raises ValueError, or what the function raises, when it cannot serve as a metric."""
    parameters = list(inspect.signature(function).parameters)
    if len(parameters) < 2:
        raise ValueError("it must take (y_true, y_pred)")
    if targets.weight is not None and "sample_weight" not in parameters:
        raise ValueError("with data.weight it must also take sample_weight")
    summary = (inspect.getdoc(function) or "A metric of the user's own.").splitlines()[0]
    metric = Metric(
        name,
        name.rpartition(":")[2],
        summary,
        _needs(function, parameters[1], targets),
        "free",
        partial(_prepare, function),
        undefined_when="its function gives no finite number",
        own=True,
    )
    right = perfect_output(targets)
    wrong = right.take(np.argsort(targets.truth)[::-1][np.argsort(np.argsort(targets.truth))])
    scores = [_call(function, targets, _hedged(metric, output)) for output in (right, wrong)]
    metric = replace(metric, higher_is_better=_direction(function, scores))
    return _with_range(metric, metric.score(targets, right), scores[1])


def _needs(function: Callable[..., Any], second_parameter: str, targets: Targets) -> Needs:
    if not targets.task.has_classes:
        return "decision"
    if hasattr(function, "needs"):
        if function.needs not in _NEEDS:
            raise ValueError("its `needs` must be label, score or probability")
        return _NEEDS[function.needs]
    if "prob" in second_parameter or second_parameter == "p":
        return "probability"
    return "ranking" if "score" in second_parameter else "decision"


def _direction(function: Callable[..., Any], scores: list[float]) -> bool:
    """Found by trial unless stated, since a loss taken for a score would select the worst model."""
    for attribute in ("higher_is_better", "greater_is_better"):
        if hasattr(function, attribute):
            return bool(getattr(function, attribute))
    if not abs(scores[0] - scores[1]) > 0:
        raise ValueError("it scores right and wrong predictions alike; set its `higher_is_better`")
    return scores[0] > scores[1]


def _with_range(metric: Metric, perfect: float, wrong: float) -> Metric:
    """A loss that ends at 0, or a score that ends at 1, gets intervals that end there too."""
    if not abs(perfect - metric.higher_is_better) < 1e-9:
        return metric
    if not metric.higher_is_better:
        return replace(metric, scale="error")
    return replace(metric, scale="share" if wrong >= 0 else "explained")


def _hedged(metric: Metric, output: Output) -> np.ndarray:
    """Keeps trial probabilities off 0 and 1, where a logarithm would be infinite."""
    values = metric.values_in(output)
    assert values is not None
    classes = values.shape[1] if values.ndim == 2 else 2
    return values if metric.needs == "decision" else 0.9 * values + 0.1 / classes


def _call(function: Callable[..., Any], targets: Targets, values: np.ndarray) -> float:
    truth = targets.truth
    if targets.task.is_multiclass:
        labels = np.array(targets.classes)
        truth, values = labels[truth], labels[values.astype(int)] if values.ndim == 1 else values
    weighted = "sample_weight" in inspect.signature(function).parameters
    weights = {"sample_weight": targets.weights.copy()} if weighted else {}
    with warnings.catch_warnings(action="ignore"):
        return float(function(truth.copy(), values.copy(), **weights))


def _prepare(function: Callable[..., Any], targets: Targets, values: np.ndarray) -> Scorer:
    bare = Targets(targets.task_name, targets.classes, targets.truth, targets.weight)
    weighted = "sample_weight" in inspect.signature(function).parameters

    def one(weights: np.ndarray) -> float:
        # A row that is drawn twice is given twice: a function may count rows, as "top 10%" does.
        times = (weights / bare.weights).round(6)
        are_counts = (times == times.round()).all()
        if not weighted and (not are_counts or np.ptp(bare.weights) > 0):
            return np.nan
        rows = np.repeat(np.arange(len(bare)), (times if are_counts else weights > 0).astype(int))
        given = bare if are_counts else replace(bare, weight=weights)
        try:
            return _call(function, given.take(rows), values[rows])
        except Exception:  # it worked on all rows, so these rows are what it cannot score
            return np.nan

    return lambda weights: np.array([one(line) for line in weights])
