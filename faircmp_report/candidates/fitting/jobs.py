"""The units of work that a worker does, and what comes back."""

import contextlib
import pickle
import time
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar, Generic, TypeVar

import numpy as np
import pandas as pd
from pydantic import BaseModel

from faircmp_report.candidates.fitting import stress
from faircmp_report.candidates.fitting.complexity import complexity_of
from faircmp_report.candidates.fitting.context import FitContext, Log, Prepared, private
from faircmp_report.candidates.fitting.cost import PeakMemory, measure, traced
from faircmp_report.candidates.fitting.fitted_model import FittedModel, steps_taken
from faircmp_report.candidates.fitting.learning_tests import run_learning_tests
from faircmp_report.candidates.fitting.model_steps import as_pipeline, serialized
from faircmp_report.candidates.fitting.recipe import Recipe
from faircmp_report.candidates.fitting.redaction import in_full, public_error
from faircmp_report.candidates.fitting.traits import Traits, plain_settings, traits_of
from faircmp_report.candidates.fitting.tuning import Choice, choose
from faircmp_report.predictions import Failure, Output
from faircmp_report.result.candidate import Complexity, Cost, LearningTests
from faircmp_report.splits.plan import Fold


class Facts(BaseModel):
    """What a job found, besides predictions."""

    log: Log


class FoldFacts(Facts):
    choice: Choice
    steps: list[int | None]
    settings: str | None  # of a user's model


class LearningTestFacts(Facts):
    tests: LearningTests


class CostFacts(Facts):
    cost: Cost
    complexity: Complexity | None
    traits: Traits


F = TypeVar("F", bound=Facts, covariant=True)


@dataclass(frozen=True)
class Outcome(Generic[F]):
    facts: F
    outputs: list[Output] = field(default_factory=list)  # one for each seed
    stressed: dict[str, Output] = field(default_factory=dict)  # by perturbation
    model: bytes | None = None  # a pickle, which the cache never stores


@dataclass(frozen=True, eq=False)
class Job(Generic[F]):
    candidate: str
    outer: int | None  # a fold of the plan; None is all development rows
    reports: ClassVar[type[Facts]] = Facts

    def run(self, context: FitContext) -> Outcome[F]:
        raise NotImplementedError

    def attempt(self, context: FitContext) -> Outcome | Failure:
        try:
            return self.run(context)
        except (Exception, SystemExit) as error:  # whatever a candidate does fails it alone
            return Failure(public_error(error), in_full(error))


@dataclass(frozen=True, eq=False)
class FoldJob(Job[FoldFacts]):
    """Tunes inside one fold, then fits each seed and predicts the fold's scored rows."""

    reports = FoldFacts

    def run(self, context: FitContext) -> Outcome[FoldFacts]:
        recipe, log, fold = context.recipes[self.candidate], Log(), context.enter(self.outer)
        for each in [*fold.inner * recipe.is_nested, *[fold] * (self.outer is not None)]:
            context.prepared(each, recipe.preprocessing)  # shared, so charged to nobody
        started = time.perf_counter()
        choice = choose(context, recipe, fold, log)
        outputs, steps, stressed = [], [], {}
        for place, seed in enumerate(context.seeds if self.outer is not None else []):
            data = context.prepared(fold, recipe.preprocessing)
            fitted_model = context.fit(recipe, choice.configuration, seed, data, log)
            scored = private(recipe, data.scored)
            outputs.append(fitted_model.output(scored, context.targets, choice.threshold))
            steps.append(steps_taken(fitted_model.estimator))
            if place == 0:
                stressed = self._under_stress(context, recipe, fitted_model, data, choice)
        log.seconds = time.perf_counter() - started
        own = None if recipe.family else recipe.build(choice.configuration, context.seeds[0])
        settings = None if own is None else plain_settings(own)
        facts = FoldFacts(log=log, choice=choice, steps=steps, settings=settings)
        return Outcome(facts, outputs, stressed)

    def _under_stress(
        self,
        context: FitContext,
        recipe: Recipe,
        fitted_model: FittedModel,
        data: Prepared,
        choice: Choice,
    ) -> dict[str, Output]:
        assert self.outer is not None
        where = (context.plan, context.contract.design.seed, self.outer)
        if not len(stress.stressed_places(*where)):
            return {}
        if not data.stressed:
            frames = stress.perturbed(context.features, context.layout.numeric, *where)
            data.stressed.update({name: data.preparer.transform(f) for name, f in frames.items()})
        outputs = {}
        for name, features in data.stressed.items():
            with contextlib.suppress(Exception):  # a model that cannot take gaps has no such figure
                outputs[name] = fitted_model.output(
                    private(recipe, features), context.targets, choice.threshold
                )
        return outputs


@dataclass(frozen=True, eq=False)
class LearningTestJob(Job[LearningTestFacts]):
    """Tests whether a user's model learns from its training rows, and from nothing else."""

    choice: Choice
    reports = LearningTestFacts

    def run(self, context: FitContext) -> Outcome[LearningTestFacts]:
        recipe, log = context.recipes[self.candidate], Log()
        data = context.prepared(context.enter(self.outer), recipe.preprocessing)
        learning_tests = run_learning_tests(context, recipe, self.choice.configuration, data, log)
        return Outcome(LearningTestFacts(log=log, tests=learning_tests))


@dataclass(frozen=True, eq=False)
class CostJob(Job[CostFacts]):
    """Fits the final model from the raw rows, and measures what it costs to serve."""

    choice: Choice
    reports = CostFacts

    def run(self, context: FitContext) -> Outcome[CostFacts]:
        recipe, log = context.recipes[self.candidate], Log()
        fold = context.enter(None)
        recipe.build(self.choice.configuration, context.seeds[0])  # imports are not fit time
        with PeakMemory() as memory:
            started = time.perf_counter()
            data = context.prepare(fold, recipe.preprocessing)
            fitted_model = context.fit(
                recipe, self.choice.configuration, context.seeds[0], data, log
            )
            seconds = time.perf_counter() - started
        pipeline = as_pipeline(data.preparer, fitted_model.estimator)
        model = serialized(pipeline)
        final = FittedModel(pipeline, fitted_model.seen)

        def timed(frame: pd.DataFrame) -> float:
            context.on_fit()
            started = time.perf_counter()
            final.output(frame, context.targets, None)
            return time.perf_counter() - started

        memory_of, size = partial(traced, timed), len(model) if model else None
        cost = measure(
            context.contract, context.features, timed, memory_of, size, seconds, memory.bytes
        )
        traits = traits_of(recipe, self.choice.configuration, context.seeds)
        weights = context.weights(recipe, context.targets.take(fold.train))
        complexity, weights = None, weights if traits.takes_weights else None
        with contextlib.suppress(Exception):  # it reads a model's insides, which may be any shape
            complexity = complexity_of(fitted_model.estimator, data.train, weights)
        facts = CostFacts(log=log, cost=cost, complexity=complexity, traits=traits)
        return Outcome(facts, model=model)


@dataclass(frozen=True, eq=False)
class PredictJob(Job[Facts]):
    """Predicts rows from outside the plan, with a saved model or else with a new fit."""

    choice: Choice
    frame: pd.DataFrame
    model: bytes | None = None
    train: np.ndarray | None = None  # in place of the fold's own rows

    def run(self, context: FitContext) -> Outcome[Facts]:
        recipe, fold = context.recipes.get(self.candidate), context.enter(self.outer)
        fold = fold if self.train is None else Fold(self.train, np.arange(0))
        seen = (
            np.unique(context.targets.truth[fold.train])
            if context.targets.task.has_classes
            else np.arange(0)
        )
        model = self.model
        if model is not None:
            if recipe:
                recipe.build(self.choice.configuration, 0)  # loads the code that the pickle names
            pipeline = pickle.loads(model)
        else:
            assert recipe is not None
            data = context.prepared(fold, recipe.preprocessing)
            fitted_model = context.fit(
                recipe, self.choice.configuration, context.seeds[0], data, Log()
            )
            pipeline = as_pipeline(data.preparer, fitted_model.estimator)
            model = serialized(pipeline) if self.outer is None else None
        output = FittedModel(pipeline, seen).output(
            self.frame, context.targets, self.choice.threshold
        )
        return Outcome(Facts(log=Log()), [output], model=model)
