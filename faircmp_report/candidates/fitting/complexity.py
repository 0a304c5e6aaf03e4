"""Complexity on one scale: effective parameters, or a count that stands in for them."""

from typing import Any

import numpy as np
from scipy import sparse

from faircmp_report.candidates.fitting.fitted_model import innermost
from faircmp_report.result.candidate import Complexity

_WIDEST_EXACT = 2000


def complexity_of(
    estimator: Any, features: Any, weights: np.ndarray | None = None
) -> Complexity | None:
    """Measures a fitted model's complexity. `weights` are those that it was fitted with."""
    model = innermost(estimator)
    if hasattr(model, "n_neighbors") and hasattr(model, "n_samples_fit_"):
        return _exact(model.n_samples_fit_ / model.n_neighbors)
    if hasattr(model, "support_"):
        return _count(len(model.support_), "support vectors")
    if hasattr(model, "coefs_"):
        return _count(sum(layer.size for layer in (*model.coefs_, *model.intercepts_)), "weights")
    if hasattr(model, "coef_"):
        return _linear(model, features if model is estimator else None, weights)
    leaves = _leaves(model)
    return _count(leaves, "leaves") if leaves else None


def _exact(value: float) -> Complexity:
    return Complexity(value=round(float(value), 6), measure="effective parameters", exact=True)


def _count(value: int, measure: str) -> Complexity:
    return Complexity(value=value, measure=measure, exact=False)


def _linear(model: Any, features: Any, weights: np.ndarray | None) -> Complexity:
    """The trace of the hat matrix where it is known; for logistic regression, of its last step."""
    coefficients = np.atleast_2d(model.coef_)
    intercept = int(getattr(model, "fit_intercept", True))
    penalty = _ridge_penalty(model)
    is_plain = isinstance(features, np.ndarray) or sparse.issparse(features)
    if penalty is None or not is_plain or len(coefficients) > 1 or model.coef_.size > _WIDEST_EXACT:
        return _count(
            int(np.count_nonzero(coefficients)) + intercept * len(coefficients), "coefficients"
        )
    weights = np.ones(features.shape[0]) if weights is None else weights
    if hasattr(model, "predict_proba"):
        weights = weights * model.predict_proba(features).prod(axis=1)
    spreads = np.linalg.eigvalsh(_scatter(features, weights, centred=bool(intercept)))
    spreads = spreads[spreads > spreads.max() * 1e-10]
    return _exact((spreads / (spreads + penalty)).sum() + intercept)


def _ridge_penalty(model: Any) -> float | None:
    kind = type(model).__name__
    if kind == "LogisticRegression":
        if model.l1_ratio or getattr(model, "penalty", "l2") in ("l1", None):
            return None
        inverse = getattr(model, "C", None)
        return float(1 / inverse if isinstance(inverse, int | float) else model.alpha)
    if kind in ("Ridge", "RidgeClassifier"):
        return float(model.alpha)
    return 0.0 if kind == "LinearRegression" else None


def _scatter(features: Any, weights: np.ndarray, *, centred: bool) -> np.ndarray:
    product = features.T @ (sparse.diags_array(weights) @ features)
    totals = np.asarray(features.T @ weights).ravel()
    product = product.toarray() if sparse.issparse(product) else product
    return product - np.outer(totals, totals) / weights.sum() if centred else product


def _leaves(model: Any) -> int:
    if hasattr(model, "tree_"):
        return int(model.tree_.n_leaves)
    if hasattr(model, "_predictors"):
        return sum(tree.get_n_leaf_nodes() for step in model._predictors for tree in step)
    if hasattr(model, "booster_"):  # LightGBM
        return sum(tree["num_leaves"] for tree in model.booster_.dump_model()["tree_info"])
    if hasattr(model, "get_booster"):  # XGBoost
        booster = model.get_booster()
        if (best := booster.attr("best_iteration")) is not None:  # later rounds never predict
            booster = booster[: int(best) + 1]
        return sum(tree.count("leaf=") for tree in booster.get_dump())
    members = getattr(model, "estimators_", [])
    counts = [_leaves(tree) for tree in (members.flat if hasattr(members, "flat") else members)]
    return sum(counts) if all(counts) else 0
