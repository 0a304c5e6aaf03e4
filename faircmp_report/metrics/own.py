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
    weighted = "sample_weight" in parameters
    if targets.weight is not None and not weighted:
        raise ValueError("with data.weight it must also take sample_weight")
    summary = (inspect.getdoc(function) or "A metric of the user's own.").splitlines()[0]
    metric = Metric(
        name,
        name.rpartition(":")[2],
        summary,
        _needs(function, parameters[1], targets),
        "free",
        partial(_prepare, function, weighted),
        undefined_when="its function gives no finite number",
        own=True,
    )
    return replace(metric, higher_is_better=_direction(function, metric, targets))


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


def _direction(function: Callable[..., Any], metric: Metric, targets: Targets) -> bool:
    """Found by trial unless stated, since a loss taken for a score would select the worst model."""
    right = perfect_output(targets)
    wrong = right.take(np.argsort(targets.truth)[::-1][np.argsort(np.argsort(targets.truth))])
    scores = [_call(function, targets, _hedged(metric, output)) for output in (right, wrong)]
    for attribute in ("higher_is_better", "greater_is_better"):
        if hasattr(function, attribute):
            return bool(getattr(function, attribute))
    if not abs(scores[0] - scores[1]) > 0:
        raise ValueError("it scores right and wrong predictions alike; set its `higher_is_better`")
    return scores[0] > scores[1]


def _hedged(metric: Metric, output: Output) -> np.ndarray:
    """Keeps trial probabilities off 0 and 1, where a logarithm would be infinite."""
    values = metric.values_in(output)
    assert values is not None
    classes = values.shape[1] if values.ndim == 2 else 2
    return values if metric.needs == "decision" else 0.9 * values + 0.1 / classes


def _call(
    function: Callable[..., Any], targets: Targets, values: np.ndarray, **weights: Any
) -> float:
    truth = targets.truth
    if targets.task.is_multiclass:
        labels = np.array(targets.classes)
        truth, values = labels[truth], labels[values.astype(int)] if values.ndim == 1 else values
    if "sample_weight" in inspect.signature(function).parameters and not weights:
        weights = {"sample_weight": targets.weights}
    with warnings.catch_warnings(action="ignore"):
        return float(function(truth.copy(), values.copy(), **weights))


def _prepare(
    function: Callable[..., Any], weighted: bool, targets: Targets, values: np.ndarray
) -> Scorer:
    def one(weights: np.ndarray) -> float:
        try:
            if weighted:
                rows = np.flatnonzero(weights)
                return _call(
                    function, targets.take(rows), values[rows], sample_weight=weights[rows]
                )
            if (weights != weights.round()).any():
                return np.nan
            rows = np.repeat(np.arange(len(targets)), weights.astype(int))
            return _call(function, targets.take(rows), values[rows])
        except Exception:  # it worked on all rows, so these rows are what it cannot score
            return np.nan

    return lambda weights: np.array([one(line) for line in weights])
