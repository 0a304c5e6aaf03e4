"""Hands row weights and class weights to an estimator in the way that it takes them."""

import contextlib
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.utils.validation import has_fit_parameter

from faircmp_report.reading.labels import find_label
from faircmp_report.task.targets import Targets

_WEIGHTS = "sample_weight"
_WEIGHT_BITS = 32
# These forward weights only under scikit-learn's metadata routing.
_ROUTERS = ("FixedThresholdClassifier", "OneVsRestClassifier", "OneVsOneClassifier", "RFE")


def weight_argument(estimator: Any) -> str | None:
    """The argument of `fit` that takes row weights, if there is one."""
    if (steps := getattr(estimator, "steps", None)) is not None:
        if any(hasattr(step, "fit_resample") for _, step in steps):
            return None  # resampling would part the weights from their rows
        inner = weight_argument(steps[-1][1])
        return inner and f"{steps[-1][0]}__{inner}"
    if type(estimator).__name__ in _ROUTERS:
        return _WEIGHTS if has_fit_parameter(estimator.estimator, _WEIGHTS) else None
    if type(estimator).__name__ == "CalibratedClassifierCV" and estimator.estimator is not None:
        # Around a model that takes none, it accepts weights but uses them only to calibrate.
        return _WEIGHTS if has_fit_parameter(estimator.estimator, _WEIGHTS) else None
    if has_fit_parameter(estimator, _WEIGHTS):
        return _WEIGHTS
    if hasattr(estimator, "refit") and hasattr(estimator, "estimator"):  # a search
        is_sklearn_search = type(estimator).__name__.endswith("SearchCV")
        return weight_argument(estimator.estimator) if is_sklearn_search else None
    members = [member for _, member in getattr(estimator, "estimators", ()) if member != "drop"]
    if (final := getattr(estimator, "final_estimator", None)) is not None:
        members.append(final)
    return _WEIGHTS if members and all(weight_argument(m) == _WEIGHTS for m in members) else None


def routing_weights(estimator: Any) -> contextlib.AbstractContextManager[Any]:
    """Routes the row weights to the model, for a fit with the `weight_argument` inside it."""
    if type(estimator).__name__ not in _ROUTERS:
        return contextlib.nullcontext()
    with config_context(enable_metadata_routing=True):
        estimator.estimator.set_fit_request(sample_weight=True)
    return config_context(enable_metadata_routing=True)


def training_weights(targets: Targets, balanced: bool) -> np.ndarray | None:
    """Returns the row weights, with the classes balanced if that is asked for.

    Balancing is done with row weights, so that it means the same for every model.
    """
    if not balanced:
        return targets.weight
    totals = np.bincount(targets.truth, targets.weights)
    return targets.weights * totals.sum() / (np.count_nonzero(totals) * totals[targets.truth])


def with_mean_one(weights: np.ndarray) -> np.ndarray:
    """Scales weights to a mean of one.

    A penalty is weighed against the sum of the weights, so their unit must not set its strength.
    They are rounded, since the last bits of the quotient would break a tree's ties.
    """
    fraction, exponent = np.frexp(weights / (weights.mean() or 1))
    return np.ldexp(np.round(fraction * 2**_WEIGHT_BITS), exponent - _WEIGHT_BITS)


def recoded_labels(
    settings: dict[str, Any], classes: tuple[str, ...], seen: np.ndarray
) -> dict[str, Any]:
    """The settings that name the table's labels, in the numbers that the model is taught."""
    codes = {classes[place]: code for code, place in enumerate(seen.tolist())}
    recoded: dict[str, Any] = {}
    for key, value in settings.items():
        name = key.rpartition("__")[2]
        if name in ("class_weight", "class_weights") and isinstance(value, dict):
            labels = [find_label(str(label), classes) for label in value]
            if None not in labels:
                weights = dict(zip(labels, value.values(), strict=True))
                recoded[key] = {code: weights.get(label, 1.0) for label, code in codes.items()}
        elif name == "pos_label" and (label := find_label(str(value), classes)) in codes:
            recoded[key] = codes[str(label)]
    return recoded
