"""A user's `function(y_true, y_pred)` as a metric."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from faircmp_report.metrics.metric import Metric, perfect_output
from faircmp_report.metrics.own_calls import OwnFunction
from faircmp_report.metrics.own_inputs import input_of
from faircmp_report.predictions import Output
from faircmp_report.task.targets import Targets

_GIVEN = {"decision": "decided classes", "ranking": "scores", "probability": "probabilities"}


def own_metric(
    name: str, function: Callable[..., Any], targets: Targets, unit: str | None = None
) -> Metric:
    """Makes a metric of the user's function. Raises ValueError, or what the function raises."""
    call = OwnFunction(name.rpartition(":")[2], function, unit)
    if len(call.parameters) < 2:
        raise ValueError("it must take (y_true, y_pred)")
    if targets.weight is not None and "sample_weight" not in call.parameters:
        raise ValueError("with data.weight it must also take sample_weight")
    found = input_of(call, targets)
    documented = inspect.getdoc(getattr(function, "func", function))
    summary = (documented or "A metric of the user's own.").splitlines()[0]
    given = f" It is given {_GIVEN[found.needs]}." if targets.task.has_classes else ""
    metric = Metric(
        name,
        call.label,
        summary + given,
        found.needs,
        "free",
        found.call.prepare,
        undefined_when="its function gives no finite number",
        own=True,
        input_is_assumed=found.is_assumed,
    )
    right = perfect_output(targets)
    wrong = right.take(np.argsort(targets.truth)[::-1][np.argsort(np.argsort(targets.truth))])
    scores = [_trial_score(found.call, metric, targets, output) for output in (right, wrong)]
    direction = _direction(function, scores)
    if direction is None:
        return replace(metric, descriptive=True)
    metric = replace(metric, higher_is_better=direction)
    return _with_range(metric, metric.score(targets, right), scores[1])


def _direction(function: Callable[..., Any], scores: list[float]) -> bool | None:
    """Finds which way is better, by trial unless it is stated.

    A loss that is taken for a score would select the worst model.
    """
    if getattr(function, "descriptive", False):
        return None
    for attribute in ("higher_is_better", "greater_is_better"):
        if hasattr(function, attribute):
            return bool(getattr(function, attribute))
    if np.isnan(scores).any():
        raise ValueError("it gives no number for trial predictions; set its `higher_is_better`")
    return (
        None if np.isclose(scores[0], scores[1], rtol=1e-9, atol=1e-12) else scores[0] > scores[1]
    )


def _with_range(metric: Metric, perfect: float, wrong: float) -> Metric:
    """Bounds the intervals of a loss that ends at 0, or of a score that ends at 1."""
    if not abs(perfect - metric.higher_is_better) < 1e-9:
        return metric
    if not metric.higher_is_better:
        return replace(metric, scale="error")
    return replace(metric, scale="share" if wrong >= 0 else "explained")


def _trial_score(call: OwnFunction, metric: Metric, targets: Targets, output: Output) -> float:
    """Keeps probabilities off 0 and 1, and numbers off 0, where a logarithm would be infinite."""
    values = metric.values_in(output)
    assert values is not None
    if metric.needs != "decision":
        return call(targets, 0.9 * values + 0.1 / len(targets.classes))
    if not targets.task.has_classes and not np.isfinite(call.tried(targets, values)):
        return call(targets, 0.999 * values + 0.001 * values.mean())
    return call(targets, values)
