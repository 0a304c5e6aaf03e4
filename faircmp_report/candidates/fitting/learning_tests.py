"""Tests a user's model by fitting it twice to the same rows, and then to shuffled outcomes.

Cross-validation is valid only for a model that knows nothing but its training rows. The shuffle
is a y-randomisation test: whatever skill survives it came from somewhere else.
"""

import contextlib
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from faircmp_report.candidates.fitting.context import FitContext, Log, Prepared, rows_of
from faircmp_report.candidates.fitting.fitted_model import FittedPredictor
from faircmp_report.candidates.fitting.recipe import Recipe, is_model
from faircmp_report.candidates.fitting.search import Configuration
from faircmp_report.candidates.fitting.state import (
    is_fitted,
    is_own_code,
    may_bring_knowledge,
    parts_of,
    predictor_states,
)
from faircmp_report.predictions import Output, decide, one_number
from faircmp_report.result.candidate import LearningTests
from faircmp_report.splits.plan import Fold
from faircmp_report.task.targets import Targets

LEARNING_TEST_FITS = 3
CONFIRMING_SHUFFLES = 8
_MOST_ROWS = 5000
_CLEAR_Z = 4
_KEPT_AFTER_SHUFFLE, _KEPT_WITHOUT_FIT = 0.4, 0.8  # shares of the skill of a real fit
_FEWEST_LEVELS = 10


def run_learning_tests(
    context: FitContext, recipe: Recipe, configuration: Configuration, data: Prepared, log: Log
) -> LearningTests:
    seed, rng = context.seeds[0], np.random.default_rng(context.contract.design.seed)
    unfitted = recipe.build(configuration, seed)
    # Cloning forgets a fit, so a model is also looked at as the user gave it.
    given = parts_of([unfitted, recipe.maker if is_model(recipe.maker) else None])
    found = LearningTests(own_code=any(map(is_own_code, given)))
    if any(map(is_fitted, given)):
        return found.model_copy(update={"prior_knowledge": "fitted_state"})
    places = np.sort(rng.permutation(len(data.fold.train))[:_MOST_ROWS])
    # Other rows as well as other outcomes, so that no part that really learns stays the same.
    fewer = np.delete(places, np.s_[::10])
    outcomes = context.targets.truth[data.fold.train[fewer]]
    scored = np.arange(len(data.fold.scored))[:: 1 + len(data.fold.scored) // _MOST_ROWS]
    features, targets = rows_of(data.scored, scored), context.targets.take(data.fold.scored[scored])

    def fitted(rows: np.ndarray, truth: np.ndarray | None = None) -> tuple[Any, Output]:
        fold = Fold(data.fold.train[rows], data.fold.scored)
        part = replace(data, fold=fold, train=rows_of(data.train, rows))
        model = context.fit(recipe, configuration, seed, part, log, truth)
        model = model.with_threshold("own" if "threshold" in targets.task.settings else None)
        return model.estimator, model.predict(features.copy())

    before = _before_any_fit(unfitted, features, targets)
    with contextlib.suppress(Exception):  # it may refuse such rows; the rest is then unknown
        model, real = fitted(places)
        states, searches = predictor_states(model), _searches(model)
        repeatable = _are_same(real, fitted(places)[1])
        model, noise = fitted(fewer, rng.permutation(outcomes))
        # One shuffle can follow the outcomes by chance, which averages out over fresh ones.
        more = (fitted(fewer, rng.permutation(outcomes))[1] for _ in range(CONFIRMING_SHUFFLES))
        has_scale = real.kind in ("probability", "number")  # which a shuffle shrinks
        # A formula, or a projection to one feature, also fixes the ranking, and knows no outcome.
        has_source = any(map(may_bring_knowledge, given))
        sign = None
        if states & predictor_states(model) or (
            before is not None and _keeps_skill([before], real, targets, _KEPT_WITHOUT_FIT)
        ):
            sign = "fitted_state"
        elif _are_same(real, noise) and np.ptp(one_number(real)) > 0:
            sign = "ignores_outcomes"
        elif (has_source and _keeps_order(real, noise, features)) or (
            has_scale
            and _keeps_skill([noise], real, targets, _KEPT_AFTER_SHUFFLE)
            and _keeps_skill(more, real, targets, _KEPT_AFTER_SHUFFLE)
        ):
            sign = "survives_shuffle"
        update = {"prior_knowledge": sign, "repeatable": repeatable, "searches_inside": searches}
        if real.kind == "probability":
            update["own_rule"] = bool(
                np.any(real.decided != decide(real.as_floats(), targets, None))
            )
        return found.model_copy(update=update)
    return found


def _before_any_fit(model: Any, features: Any, targets: Targets) -> Output | None:
    with contextlib.suppress(Exception):  # an unfitted model should raise
        every_class = np.arange(len(targets.classes))
        return FittedPredictor(model, every_class, targets=targets).predict(features.copy())
    return None


def _searches(model: Any) -> bool:
    return any("cv_results_" in getattr(part, "__dict__", ()) for part in parts_of(model))


def _are_same(one: Output, other: Output) -> bool:
    return np.allclose(one.as_floats(), other.as_floats(), rtol=1e-6, atol=0)


def _covariances(output: Output, targets: Targets) -> np.ndarray:
    """Each row's part in the covariance between predictions and outcomes."""
    predicted, truth = output.as_floats(), targets.task.as_columns(targets.truth)
    if predicted.ndim < truth.ndim:
        predicted = targets.task.as_columns(predicted.astype(int))
    products = (predicted - predicted.mean(axis=0)) * (truth - truth.mean(axis=0))
    return products.reshape(len(targets), -1).sum(axis=1)


def _keeps_skill(untaught: Iterable[Output], real: Output, targets: Targets, share: float) -> bool:
    """Whether models not taught the outcomes clearly average that share of the real skill."""
    kept = np.mean([_covariances(each, targets) for each in untaught], axis=0)
    full = _covariances(real, targets)
    is_clear = kept.mean() > _CLEAR_Z * kept.std() / np.sqrt(len(kept)) + 1e-12
    return bool(is_clear and kept.mean() >= share * full.mean())


def _keeps_order(real: Output, noise: Output, features: Any) -> bool:
    """Whether a fit only recalibrates a ranking that is fixed, and that no one feature gives."""
    ours, theirs = (
        output.as_floats().reshape(len(real.as_floats()), -1) for output in (real, noise)
    )
    if ours.shape[1] > 1 or len(np.unique(ours)) < _FEWEST_LEVELS:
        return False
    if not _is_monotonic(ours[:, 0], theirs[:, 0], _FEWEST_LEVELS):
        return False
    columns = pd.DataFrame(features.toarray() if hasattr(features, "toarray") else features)
    return not any(
        _is_monotonic(column.dropna().to_numpy(float), ours[column.notna(), 0], 2)
        for _, column in columns.select_dtypes("number").items()
    )


def _is_monotonic(x: np.ndarray, y: np.ndarray, fewest_levels: int) -> bool:
    if len(np.unique(x)) < fewest_levels or len(np.unique(y)) < fewest_levels:
        return False
    slack = 1e-9 * np.ptp(y)
    return any((np.diff(v[np.lexsort((v, x))]) >= -slack).all() for v in (y, -y))
