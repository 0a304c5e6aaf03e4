"""A scenario's candidates, fitted here or brought as finished predictions."""

from functools import cache
from typing import Any

import numpy as np

from benchmarks.accuracy.scenarios import Scenario
from benchmarks.accuracy.stages import Fitting, generator
from benchmarks.accuracy.worlds import Drawn
from faircmp_report.candidates.fitting.preparation import FeatureLayout
from faircmp_report.candidates.imported import evaluation_of
from faircmp_report.candidates.importing.joining import EVERY_REPEAT
from faircmp_report.candidates.importing.predictions import ImportedPredictions
from faircmp_report.contract import LoadedContract, load_contract
from faircmp_report.metrics.metric import Metric
from faircmp_report.predictions import Output, Predictions
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.validation.resolution import resolve

_POPULATION_ROWS = 12_000
_POPULATIONS = 150


def draw(scenario: Scenario, rng: np.random.Generator, rows: int) -> Drawn:
    return scenario.world.draw(rng, list(scenario.strengths.values()), rows)


@cache
def source_of(scenario: Scenario) -> LoadedContract:
    """The contract: the product's defaults, but for a threshold at the share of positives."""
    world, names = scenario.world, list(scenario.strengths)
    targets = draw(scenario, generator(scenario.name), world.rows).targets
    design = {"threshold": world.positives, "budget": world.width if scenario.tuned else 1}
    contract = {
        "data": {"target": "y", "task": targets.task.name},
        "design": design | ({"repeats": scenario.repeats} if scenario.repeats else {}),
        "metrics": {"primary": scenario.primary, "secondary": []},
        "candidates": {name: _spec(scenario, name) for name in names},
    }
    objects = scenario.learner and {
        name: scenario.learner(place * world.width, world.width) for place, name in enumerate(names)
    }
    source = load_contract(contract, has_frame=True, objects=objects)
    return resolve(source, targets, folded=scenario.learner is not None)


def _spec(scenario: Scenario, name: str) -> dict[str, Any]:
    if scenario.learner is None:
        return {"columns": [f"{name}_{seed}" for seed in range(scenario.seeds)]}
    searches = scenario.tuned and name not in scenario.weak
    widths = {"width": list(range(1, scenario.world.width + 1))}
    return {"preprocess": "none", "search": widths if searches else {}}


class Fitted:
    def __init__(self, scenario: Scenario, development: Drawn, rng: np.random.Generator) -> None:
        self._scenario = scenario
        layout = FeatureLayout(list(development.frame), [], [], sparse=False)
        self._fitting = Fitting(source_of(scenario), development.frame, development.targets, layout)
        self.plan, self.evaluations = self._fitting.plan, self._fitting.evaluations

    def predict(self, name: str, rows: Drawn, outer: int | None = None) -> Predictions:
        return Predictions((self._fitting.predict(name, rows.frame, outer).outputs[0],))

    def true_scores(self, name: str, metrics: list[Metric]) -> list[float]:
        """Of this very model, on a population of fresh rows."""
        population = _population(self._scenario)
        output = self.predict(name, population).seeds[0]
        return [metric.score(population.targets, output) for metric in metrics]


@cache
def _population(scenario: Scenario) -> Drawn:
    return draw(scenario, generator(scenario.name, "population"), _POPULATION_ROWS)


class Imported:
    """With several seeds, each has its own luck: a skill, and noise on every row."""

    def __init__(self, scenario: Scenario, development: Drawn, rng: np.random.Generator) -> None:
        self._scenario, self._source, self._rng = scenario, source_of(scenario), rng
        self._luck = {name: self._seed_luck(rng) for name in scenario.strengths}
        self.plan = SplitPlan.single(len(development.targets))
        self.evaluations = {
            name: evaluation_of(
                self._source, self._finished(name, development), development.targets, self.plan
            )
            for name in scenario.strengths
        }

    def _seed_luck(self, rng: np.random.Generator) -> np.ndarray:
        seeds = self._scenario.seeds
        return rng.uniform(0.1, 0.8, (seeds, 1)) if seeds > 1 else np.zeros((1, 1))

    def _finished(self, name: str, rows: Drawn) -> ImportedPredictions:
        scenario, luck = self._scenario, self._luck[name]
        feature = rows.frame[list(scenario.strengths).index(name)].to_numpy()
        blurred = feature + luck * self._rng.standard_normal((len(luck), len(feature)))
        values = {EVERY_REPEAT: scenario.world.forecast(blurred)}
        kind = "probability" if rows.targets.classes else "number"
        return ImportedPredictions(
            name, self._source.contract.candidates[name], kind, values, {}, None
        )

    def predict(self, name: str, rows: Drawn, outer: int | None = None) -> Predictions:
        model, plan = self._finished(name, rows), SplitPlan.single(len(rows.targets))
        predictions = evaluation_of(self._source, model, rows.targets, plan).predictions
        assert predictions is not None
        return predictions

    def true_scores(self, name: str, metrics: list[Metric]) -> list[float]:
        """Of any strong model, over all seeds and rows."""
        return [_expected_score(self._scenario, metric) for metric in metrics]


@cache
def _expected_score(scenario: Scenario, metric: Metric) -> float:
    scores = [
        metric.score(rows.targets, output)
        for rows, outputs in _populations(scenario)
        for output in outputs
    ]
    return float(np.mean(scores))


@cache
def _populations(scenario: Scenario) -> list[tuple[Drawn, tuple[Output, ...]]]:
    rng = generator(scenario.name, "population")
    drawn = [draw(scenario, rng, _POPULATION_ROWS // 6) for _ in range(_POPULATIONS)]
    name = scenario.strong[0]
    return [(rows, Imported(scenario, rows, rng).predict(name, rows).seeds) for rows in drawn]
