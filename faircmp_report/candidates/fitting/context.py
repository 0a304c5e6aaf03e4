"""The development rows and the rules of training, as every worker holds them."""

import contextlib
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from faircmp_report.candidates.fitting import boosters
from faircmp_report.candidates.fitting.families import Preprocessing
from faircmp_report.candidates.fitting.fitted_model import FittedPredictor
from faircmp_report.candidates.fitting.model_steps import as_pipeline
from faircmp_report.candidates.fitting.preparation import FeatureLayout
from faircmp_report.candidates.fitting.recipe import Recipe, settings_of
from faircmp_report.candidates.fitting.redaction import in_full, public_warning
from faircmp_report.candidates.fitting.search import Configuration
from faircmp_report.candidates.fitting.support_vectors import quicken
from faircmp_report.candidates.fitting.weights import (
    recoded_labels,
    routing_weights,
    training_weights,
    weight_argument,
    with_mean_one,
)
from faircmp_report.contract import Contract
from faircmp_report.contract.model import Cutoff, TunedThreshold
from faircmp_report.metrics.lookup import find_metric, prediction_floor
from faircmp_report.metrics.metric import Metric
from faircmp_report.splits.plan import Fold, SplitPlan
from faircmp_report.splits.rule import SplitRule
from faircmp_report.task.targets import Targets
from faircmp_report.utils.digest import digest

_MOST_CELLS_TO_KEEP = 10_000_000  # of a larger table, a worker holds one kind of matrix at a time


@dataclass(frozen=True)
class Prepared:
    """One fold after preprocessing, which every candidate and configuration shares."""

    fold: Fold
    preparer: Any
    train: Any
    scored: Any
    stressed: dict[str, Any] = field(default_factory=dict)


@dataclass
class Log:
    """What happened in one job's fits."""

    fits: int = 0
    seconds: float = 0
    unconverged: int = 0
    warnings: dict[str, str] = field(default_factory=dict)  # as published, and in full
    trial_scores: list[float | None] = field(default_factory=list)

    def note(self, public: str, full: str) -> None:
        self.warnings.setdefault(public, full)


def _nothing() -> None:
    return None


@dataclass
class FitContext:
    features: pd.DataFrame
    targets: Targets
    layout: FeatureLayout
    plan: SplitPlan
    contract: Contract
    folder: Path
    recipes: dict[str, Recipe]
    on_fit: Callable[[], None] = _nothing  # restarts the clock of the time limit
    _prepared: dict[tuple[str, Preprocessing], Prepared] = field(default_factory=dict)
    _outer: int | None = None

    def __post_init__(self) -> None:
        if not self.is_large:  # a copy has one block for each type, where pandas works by blocks
            self.features = self.features.copy()

    @cached_property
    def primary(self) -> Metric:
        return self._metric(self.contract.primary)

    @cached_property
    def threshold_metric(self) -> Metric | None:
        policy = self.contract.design.threshold
        return self._metric(policy.tune) if isinstance(policy, TunedThreshold) else None

    @cached_property
    def floor(self) -> float | None:
        return prediction_floor(self.contract)

    def _metric(self, name: str) -> Metric:
        return find_metric(name, self.contract, self.targets, self.folder)

    @property
    def is_large(self) -> bool:
        return bool(self.features.size > _MOST_CELLS_TO_KEEP)

    @property
    def seeds(self) -> list[int]:
        return self.contract.design.training_seeds or [self.contract.design.seed]

    def enter(self, outer: int | None) -> Fold:
        """Moves to an outer fold, or to all rows for None, and forgets the last one's matrices."""
        if outer != self._outer:
            self._prepared.clear()
            self._outer = outer
        if outer is None:
            return Fold(
                self.plan.final_rows(len(self.targets)), np.arange(0), self.plan.final_inner
            )
        return self.plan.folds[outer]

    def prepared(self, fold: Fold, kind: Preprocessing) -> Prepared:
        kind = kind if self.layout.gaps else Preprocessing(kind.kind)  # one matrix then serves both
        key = (digest(fold.train, fold.scored), kind)
        if key not in self._prepared:
            if self.is_large:
                self._prepared = {k: kept for k, kept in self._prepared.items() if k[1] == kind}
            self._prepared[key] = self.prepare(fold, kind)
        return self._prepared[key]

    def prepare(self, fold: Fold, kind: Preprocessing) -> Prepared:
        preparer = self.layout.preparer(*kind, kept=not len(fold.scored))
        train = preparer.fit_transform(self.rows(fold.train))
        scored = preparer.transform(self.rows(fold.scored)) if len(fold.scored) else None
        return Prepared(fold, preparer, train, scored)

    def rows(self, rows: np.ndarray) -> pd.DataFrame:
        return self.features.take(rows).reset_index(drop=True)

    def fit(
        self,
        recipe: Recipe,
        configuration: Configuration,
        seed: int,
        data: Prepared,
        log: Log,
        truth: np.ndarray | None = None,
    ) -> FittedPredictor:
        """Fits one estimator, which takes prepared rows. `truth` replaces the rows' outcomes."""
        self.on_fit()
        targets = self.targets.take(data.fold.train)
        targets = targets if truth is None else replace(targets, truth=truth)
        seen, target = np.arange(0), targets.truth
        if targets.task.has_classes:
            seen, target = np.unique(targets.truth, return_inverse=True)
        core = recipe.build(configuration, seed)
        settings = settings_of(core)
        if recoded := targets.classes and recoded_labels(settings, targets.classes, seen):
            core.set_params(**recoded)
        if recipe.family:  # the final fit's time and memory must be those of scikit-learn
            quicken(core, fit=len(data.fold.scored) > 0)
        else:
            boosters.refuse_ignored_parameters([core, *settings.values()])
        if recipe.preparation == "categories":
            boosters.use_categories(core, data.train)
        weights = self.weights(recipe, targets)
        argument = weight_argument(core) if weights is not None else None
        estimator = self._floored(recipe, self._completed(recipe, core, targets), targets)
        features = private(recipe, data.train)
        arguments: dict[str, Any] = {}
        if share := recipe.spec.early_stopping:
            fold = SplitRule(targets).hold_out(share, seed)
            held = _rows(fold.scored, features, target, weights)
            features, target, weights = _rows(fold.train, features, target, weights)
            arguments = boosters.stopping_arguments(core, *held)
        else:
            boosters.require_no_stopping(core)
        arguments |= {argument: weights} if argument else {}
        routing = routing_weights(core) if argument else contextlib.nullcontext()
        np.random.seed(seed)  # for a user's estimator that draws from the global generator
        with routing, warnings.catch_warnings(record=True, action="always") as caught:
            estimator.fit(features, target, **arguments)
        _record(log, caught or [])
        if estimator is not core and hasattr(estimator, "cv"):
            estimator.cv = None  # row numbers are no part of the model
        return FittedPredictor(estimator, seen, targets=self.targets)

    def whole(self, model: FittedPredictor, data: Prepared) -> FittedPredictor:
        """Puts the preparation before a fitted estimator, so that it takes the table's columns."""
        pipeline = as_pipeline(data.preparer, model.estimator)
        return self.predictor(pipeline, model.seen, model.threshold)

    def predictor(self, pipeline: Any, seen: Any, threshold: Cutoff) -> FittedPredictor:
        rule = {"targets": self.targets, "threshold": threshold, "on_call": self.on_fit}
        return FittedPredictor.of_pipeline(pipeline, seen, **rule)

    def weights(self, recipe: Recipe, targets: Targets) -> np.ndarray | None:
        """Returns the row weights to fit with.

        A user's estimator gets the table's own scale, which its settings may be meant for.
        """
        weights = training_weights(targets, self.contract.design.class_weight is not None)
        if weights is None or targets.weight is None or not recipe.family:
            return weights
        return with_mean_one(weights)

    def _completed(self, recipe: Recipe, core: Any, targets: Targets) -> Any:
        """Adds what a family needs around its estimator."""
        if recipe.preparation == "native" and self.layout.categorical:
            core.set_params(categorical_features=list(range(len(self.layout.categorical))))
        if recipe.family and recipe.family.scales_target and not targets.task.has_classes:
            from sklearn.compose import TransformedTargetRegressor
            from sklearn.preprocessing import StandardScaler

            return TransformedTargetRegressor(core, transformer=StandardScaler())
        if recipe.spec.family == "svm":
            from sklearn.calibration import CalibratedClassifierCV

            return CalibratedClassifierCV(core, cv=self._calibration_folds(targets), ensemble=False)
        return core

    def _floored(self, recipe: Recipe, estimator: Any, targets: Targets) -> Any:
        """Keeps a family's predictions where a deviance or a logarithm is defined."""
        if self.floor is None or not recipe.family:
            return estimator
        from sklearn.compose import TransformedTargetRegressor

        mean = np.average(targets.truth, weights=targets.weight)
        at_least = partial(np.maximum, self.floor * mean)
        return TransformedTargetRegressor(
            estimator, func=np.asarray, inverse_func=at_least, check_inverse=False
        )

    def _calibration_folds(self, targets: Targets) -> list[tuple[np.ndarray, np.ndarray]]:
        design = self.contract.design
        folds = SplitRule(targets).partition(
            np.arange(len(targets)), design.inner_folds, design.seed
        )
        return [(fold.train, fold.scored) for fold in folds if len(fold.scored)]


def rows_of(features: Any, rows: np.ndarray) -> Any:
    if isinstance(features, pd.DataFrame):
        return features.take(rows).reset_index(drop=True)
    return features[rows]


def private(recipe: Recipe, features: Any) -> Any:
    """Copies the shared features for a user's estimator, which may write into its input."""
    return features if recipe.family else features.copy()


def _record(log: Log, caught: list[warnings.WarningMessage]) -> None:
    log.fits += 1
    log.unconverged += any(issubclass(each.category, ConvergenceWarning) for each in caught)
    for each in caught:
        if "are not used" in str(each.message) and "Parameters: {" in str(each.message):
            raise ValueError(
                f"XGBoost would ignore a parameter that it does not know: {each.message}"
            )
        if not issubclass(each.category, ConvergenceWarning | ResourceWarning):
            log.note(public_warning(each), in_full(each.message, each.category))


def _rows(rows: np.ndarray, *parts: Any) -> list[Any]:
    return [None if part is None else rows_of(part, rows) for part in parts]
