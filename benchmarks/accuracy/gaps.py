"""Claims about a weak candidate that trails a strong one by a known gap.

The true gap is the mean of the observed ones, so these claims wait for the last replication.
"""

from dataclasses import replace

import numpy as np

from benchmarks.accuracy.contenders import source_of
from benchmarks.accuracy.scenarios import Scenario
from benchmarks.accuracy.stages import Judges
from benchmarks.accuracy.tally import Tally
from benchmarks.accuracy.usual import naive_p
from benchmarks.accuracy.worlds import STRATUM
from faircmp_report.contract import Contract
from faircmp_report.contract.rules import Constraint
from faircmp_report.decision.constraints import judge_constraints
from faircmp_report.decision.pairs import judge_pairs
from faircmp_report.evidence.comparison import Evidence
from faircmp_report.result.decision import Pair


class Gaps:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario, self._contract = scenario, source_of(scenario).contract
        self._duels: list[tuple[str, str, Evidence]] = []

    def collect(self, judges: Judges) -> None:
        for strong, weak in zip(self._scenario.strong, self._scenario.weak, strict=False):
            evidence = judges.evidence(self._guarding(strong, [1.0, 1.0]), [strong, weak])
            self._duels.append((strong, weak, evidence))

    def count(self, tally: Tally) -> float:
        """Returns the true gap as a multiple of the mean stated detectable size."""
        gap = float(np.mean([e.contrasts[a, b].difference for a, b, e in self._duels]))
        losses = [self._true_loss(place) for place in range(2)]
        pairs = [self._pair(*duel, gap) for duel in self._duels]
        stated = float(np.mean([p.detectable for p in pairs if p.detectable and not p.withheld]))
        for duel, pair in zip(self._duels, pairs, strict=True):
            tally.add("limit", self._scenario.name, self._at_limit(*duel, pair, gap, losses))
            if not pair.withheld:
                tally.add("power", self._scenario.name, {"found": self._found(*duel, stated - gap)})
        return gap / stated

    def _guarding(self, incumbent: str, losses: list[float]) -> Contract:
        rules = [
            {"metric": self._scenario.primary, "max_loss": losses[0]},
            {"metric": self._scenario.guarded, "max_loss": losses[1], "in": STRATUM},
        ]
        constraints = [Constraint.model_validate(rule) for rule in rules]
        return self._contract.model_copy(
            update={"incumbent": incumbent, "constraints": constraints}
        )

    def _true_loss(self, place: int) -> float:
        found = (evidence.guardrails.get((place, weak)) for _, weak, evidence in self._duels)
        return -float(np.mean([contrast.difference for contrast in found if contrast]))

    def _pair(self, strong: str, weak: str, evidence: Evidence, margin: float) -> Pair:
        return judge_pairs(self._contract, evidence, [strong, weak], margin)[0]

    def _at_limit(
        self,
        strong: str,
        weak: str,
        evidence: Evidence,
        pair: Pair,
        gap: float,
        losses: list[float],
    ) -> dict[str, bool | None]:
        overall, in_stratum = judge_constraints(self._guarding(strong, losses), evidence)
        p = naive_p(
            *(each.metrics[self._scenario.primary] for each in evidence.candidates.values())
        )
        return {
            "equivalent": pair.within_margin,
            "guardrail": overall.results[weak].status == "passed",
            "guardrail in a stratum": in_stratum.results[weak].status == "passed",
            "means within the limit": abs(pair.difference) <= gap,
            "naive t finds no loss": None if p is None else p >= 0.05,
        }

    def _found(self, strong: str, weak: str, evidence: Evidence, shortfall: float) -> bool:
        """The world's gap is near the stated size; `shortfall` makes it exactly that."""
        observed = evidence.contrasts[strong, weak]
        moved = replace(observed, difference=observed.difference + shortfall)
        pair = self._pair(strong, weak, replace(evidence, contrasts={(strong, weak): moved}), 0)
        return pair.verdict == "better" and moved.difference > 0
