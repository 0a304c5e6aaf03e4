"""One table drawn from a scenario's world, and what the product says of it."""

import itertools
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.accuracy.contenders import Fitted, Imported, draw, source_of
from benchmarks.accuracy.scenarios import Scenario
from benchmarks.accuracy.stages import Judges, generator
from benchmarks.accuracy.tally import Tally
from benchmarks.accuracy.usual import any_significant, naive_p
from benchmarks.accuracy.worlds import Drawn
from faircmp_report.decision.assessment import MetricsFor, metric_finder
from faircmp_report.decision.rule import decide
from faircmp_report.evidence.comparison import Evidence
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.holdout.judging import Validation, judge
from faircmp_report.result.candidate import Score
from faircmp_report.result.decision import Decision
from faircmp_report.shift.measurement import Rows, Shifts, measure_shifts
from faircmp_report.splits.rule import SplitRule

_WATCHED_FEATURES = 6
_RECENT_ROWS = 120
_RECENT_DEPENDENT_ROWS = 300


@cache
def _metrics_for(scenario: Scenario) -> MetricsFor:
    return metric_finder(draw(scenario, generator(), scenario.world.rows).targets, Path())


class Replication:
    def __init__(self, scenario: Scenario, number: int) -> None:
        self.scenario, self.contract = scenario, source_of(scenario).contract
        self._rng = generator(scenario.name, number)
        table = draw(scenario, self._rng, scenario.world.rows)
        sides = SplitRule(table.targets).hold_out(scenario.test, number)
        self._development, self._test = table.take(sides.train), table.take(sides.scored)
        kind = Fitted if scenario.learner else Imported
        self._models = kind(scenario, self._development, self._rng)
        board = Scoreboard(self.contract, self._development.targets, self._models.plan)
        self.judges = Judges(board, self._models.evaluations, _metrics_for(scenario))

    def count(self, tally: Tally) -> None:
        scenario = self.scenario
        evidence, decision = self._among_equals(tally, scenario.name, scenario.strong)
        self._on_noise(tally, scenario.name, scenario.blind)
        if decision.selected:
            self._on_test_set(tally, evidence, decision)
        self._on_recent_rows(tally)

    def _scores(self, evidence: Evidence) -> list[Score]:
        return [each.metrics[self.contract.primary] for each in evidence.candidates.values()]

    def _among_equals(self, tally: Tally, line: str, names: list[str]) -> tuple[Evidence, Decision]:
        evidence = self.judges.evidence(self.contract, names)
        decision, pairs = decide(self.contract, evidence)
        scores = itertools.combinations(self._scores(evidence), 2)
        outcomes = {
            "faircmp": any(pair.verdict == "better" for pair in pairs),
            "naive t": any_significant([naive_p(a, b) for a, b in scores]),
        }
        tally.add("equals", line, outcomes)
        return evidence, decision

    def _on_noise(self, tally: Tally, line: str, names: list[str]) -> None:
        evidence = self.judges.evidence(self.contract, names)
        decision, pairs = decide(self.contract, evidence)
        outcomes: dict[str, bool | None] = {
            "faircmp": decision.outcome == "adopt",
            "better": any(pair.verdict == "better" for pair in pairs),
            "top mean": (evidence.candidates[str(decision.leader)].gain or 0) > 0,
        }
        tally.add("noise", line, outcomes)

    def _on_test_set(self, tally: Tally, evidence: Evidence, decision: Decision) -> None:
        name, line = str(decision.selected), self.scenario.name
        metrics = self.judges.metrics_for(self.contract, list(self.scenario.metrics))
        choice = evidence.candidates[name]
        validation = Validation(decision, choice, self._development.targets, self._models.plan)
        predictions = {name: self._models.predict(name, self._test)}
        found = judge(self.contract, metrics, validation, self._test.targets, predictions)
        tally.add("test", line, {"failed": found["failed"]})
        truths = self._models.true_scores(name, list(metrics.values()))
        for score, truth in zip(found["metrics"][name].values(), truths, strict=True):
            covers = score.interval and score.interval[0] <= truth <= score.interval[1]
            tally.add("test", line, {"covers": covers})

    def _on_recent_rows(self, tally: Tally) -> None:
        world = self.scenario.world
        rows = _RECENT_DEPENDENT_ROWS if world.unit_rows or world.memory else _RECENT_ROWS
        recent = draw(self.scenario, self._rng, rows)
        name = self.scenario.strong[0]
        known = self._models.evaluations[name].predictions
        assert known is not None
        drift = (
            known.seeds[0].take(self._models.plan.spans[0]),
            self._models.predict(name, recent, outer=0).seeds[0],
        )
        calm = self._shifts(recent, {name: drift})
        shifts = [*calm.features.values(), *calm.scores.values()]
        changed = bool(calm.base_rate and calm.base_rate.changed)
        recent.frame[0] += recent.frame[0].std()
        outcomes = {
            "flagged": changed or any(shift.flagged for shift in shifts),
            "found": self._shifts(recent, {name: drift}).features[0].flagged,
        }
        tally.add("shift", self.scenario.name, outcomes)

    def _shifts(self, recent: Drawn, drifts: dict) -> Shifts:
        sides = (
            Rows(
                rows.frame.iloc[:, :_WATCHED_FEATURES],
                rows.targets.truth.astype(np.float64),
                rows.targets.group,
                rows.targets.time,
            )
            for rows in (self._development, recent)
        )
        return measure_shifts(*sides, drifts, self.contract.metrics.confidence)
