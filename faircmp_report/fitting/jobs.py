"""The units of work that a worker does, and what comes back."""

import contextlib
import pickle
import time
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from faircmp_report.fitting import stress
from faircmp_report.fitting.bench import Bench, Log, Prepared, private
from faircmp_report.fitting.complexity import complexity_of
from faircmp_report.fitting.conduct import conduct_of
from faircmp_report.fitting.cost import PeakMemory, as_pipeline, measure, serialized
from faircmp_report.fitting.learner import Learned, steps_taken
from faircmp_report.fitting.recipe import Recipe
from faircmp_report.fitting.redaction import in_full, public_error
from faircmp_report.fitting.traits import plain_settings, traits_of
from faircmp_report.fitting.tuning import Choice, choose
from faircmp_report.predictions import Output


@dataclass(frozen=True)
class Outcome:
    facts: dict[str, Any]  # JSON values
    outputs: dict[str, Output] = field(default_factory=dict)
    model: bytes | None = None  # a pickle, which the cache never stores

    def without_messages(self) -> "Outcome":
        """For the cache: a warning in full may hold a piece of a secret."""
        if not (log := self.facts.get("log")):
            return self
        warnings = {public: public for public in log["warnings"]}
        return replace(self, facts=self.facts | {"log": log | {"warnings": warnings}})


@dataclass(frozen=True)
class Failure:
    reason: str  # for the document, so it quotes no cell and no secret
    detail: str = ""  # for the terminal alone


@dataclass(frozen=True, eq=False)
class Job:
    candidate: str
    outer: int | None  # a fold of the plan; None is all development rows

    def run(self, bench: Bench) -> Outcome:
        raise NotImplementedError

    def attempt(self, bench: Bench) -> Outcome | Failure:
        try:
            return self.run(bench)
        except (Exception, SystemExit) as error:  # whatever a candidate does fails it alone
            return Failure(public_error(error), in_full(error))


@dataclass(frozen=True, eq=False)
class FoldJob(Job):
    """Tunes inside one fold, then fits each seed and predicts the fold's scored rows."""

    def run(self, bench: Bench) -> Outcome:
        recipe, log, fold = bench.recipes[self.candidate], Log(), bench.enter(self.outer)
        for each in [*fold.inner * recipe.is_nested, *[fold] * (self.outer is not None)]:
            bench.prepared(each, recipe.preparation)  # shared, so charged to nobody
        started = time.perf_counter()
        choice = choose(bench, recipe, fold, log)
        outputs: dict[str, Output] = {}
        steps = []
        for place, seed in enumerate(bench.seeds if self.outer is not None else []):
            data = bench.prepared(fold, recipe.preparation)
            learned = bench.fit(recipe, choice.configuration, seed, data, log)
            scored = private(recipe, data.scored)
            outputs[f"seed{place}"] = learned.output(scored, bench.cases, choice.threshold)
            steps.append(steps_taken(learned.estimator))
            if place == 0:
                outputs |= self._under_stress(bench, recipe, learned, data, choice)
        log.seconds = time.perf_counter() - started
        facts = {"choice": asdict(choice), "log": asdict(log), "steps": steps}
        if not recipe.family:
            facts["settings"] = plain_settings(recipe.build(choice.configuration, bench.seeds[0]))
        return Outcome(facts, outputs)

    def _under_stress(
        self, bench: Bench, recipe: Recipe, learned: Learned, data: Prepared, choice: Choice
    ) -> dict[str, Output]:
        assert self.outer is not None
        if not len(stress.stressed_places(bench, self.outer)):
            return {}
        if not data.stressed:
            frames = stress.perturbed(bench, self.outer)
            data.stressed.update({name: data.preparer.transform(f) for name, f in frames.items()})
        outputs = {}
        for name, features in data.stressed.items():
            with contextlib.suppress(Exception):  # a model that cannot take gaps has no such figure
                outputs[name] = learned.output(
                    private(recipe, features), bench.cases, choice.threshold
                )
        return outputs


@dataclass(frozen=True, eq=False)
class ConductJob(Job):
    """Tests whether a user's model learns from its training rows, and from nothing else."""

    choice: Choice

    def run(self, bench: Bench) -> Outcome:
        recipe, log = bench.recipes[self.candidate], Log()
        data = bench.prepared(bench.enter(self.outer), recipe.preparation)
        conduct = conduct_of(bench, recipe, self.choice.configuration, data, log)
        return Outcome({"conduct": conduct.model_dump(), "log": asdict(log)})


@dataclass(frozen=True, eq=False)
class CostJob(Job):
    """Fits the final model from the raw rows, and measures what it costs to serve."""

    choice: Choice

    def run(self, bench: Bench) -> Outcome:
        recipe, log = bench.recipes[self.candidate], Log()
        fold = bench.enter(None)
        recipe.build(self.choice.configuration, bench.seeds[0])  # imports are not fit time
        with PeakMemory() as memory:
            started = time.perf_counter()
            data = bench.prepare(fold, recipe.preparation)
            learned = bench.fit(recipe, self.choice.configuration, bench.seeds[0], data, log)
            seconds = time.perf_counter() - started
        pipeline = as_pipeline(data.preparer, learned.estimator)
        model = serialized(pipeline)
        cost = measure(bench, Learned(pipeline, learned.seen), model, seconds, memory.bytes)
        complexity = complexity_of(learned.estimator, data.train)
        facts = {
            "cost": cost.model_dump(),
            "complexity": complexity and complexity.model_dump(),
            "traits": traits_of(recipe, self.choice.configuration, bench.seeds),
            "log": asdict(log),
        }
        return Outcome(facts, model=model)


@dataclass(frozen=True, eq=False)
class PredictJob(Job):
    """Predicts rows from outside the plan, with a saved model or else with a new fit."""

    choice: Choice
    frame: pd.DataFrame
    model: bytes | None = None

    def run(self, bench: Bench) -> Outcome:
        recipe, fold = bench.recipes.get(self.candidate), bench.enter(self.outer)
        seen = np.unique(bench.cases.truth[fold.train]) if bench.cases.classes else np.arange(0)
        model = self.model
        if model is not None:
            if recipe:
                recipe.build(self.choice.configuration, 0)  # loads the code that the pickle names
            pipeline = pickle.loads(model)
        else:
            assert recipe is not None
            data = bench.prepared(fold, recipe.preparation)
            learned = bench.fit(recipe, self.choice.configuration, bench.seeds[0], data, Log())
            pipeline = as_pipeline(data.preparer, learned.estimator)
            model = serialized(pipeline) if self.outer is None else None
        output = Learned(pipeline, seen).output(self.frame, bench.cases, self.choice.threshold)
        return Outcome({"seen": seen.tolist()}, {"rows": output}, model)
