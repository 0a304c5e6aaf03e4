"""Claims about the differences in a line-up of unequal candidates.

A difference's truth is its mean over the other replications, so these wait for the last one.
"""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy.stats import studentized_range

from benchmarks.accuracy.stages import Judges
from benchmarks.accuracy.tally import Tally
from faircmp_report.contract import Contract
from faircmp_report.contract.rules import Constraint
from faircmp_report.decision.constraints import judge_constraints
from faircmp_report.decision.rule import decide
from faircmp_report.evidence.comparison import Evidence
from faircmp_report.result.decision import Decision, Pair

_CLEAR_GAP = 2.5  # in true SDs of the estimate


class Differences:
    def __init__(self, line: str, contract: Contract, names: list[str], guarded: dict) -> None:
        """`guarded` is a guardrail without its limit. The first name is its incumbent."""
        self._line, self._contract, self._names, self._guarded = line, contract, names, guarded
        self._pairs = list(itertools.combinations(names, 2))
        self.decisions: list[Decision] = []
        self._found: list[list[Pair]] = []
        self._guardrails: list[Evidence] = []

    def collect(self, judges: Judges) -> None:
        decision, pairs = decide(self._contract, judges.evidence(self._contract, self._names))
        self.decisions.append(decision)
        self._found.append(sorted(pairs, key=lambda pair: sorted([pair.a, pair.b])))
        self._guardrails.append(judges.evidence(self._guarding(1.0), self._names))

    def count(self, tally: Tally) -> None:
        # Each pair is turned by its names, so that it keeps one direction in every replication.
        turns = np.array([[1 if p.a < p.b else -1 for p in pairs] for pairs in self._found])
        gaps = turns * np.array([[pair.difference for pair in pairs] for pairs in self._found])
        sd = gaps.std(axis=0, ddof=1)
        clear = np.abs(gaps.mean(axis=0)) > _CLEAR_GAP * sd
        critical = studentized_range.ppf(0.95, len(self._names), np.inf) / np.sqrt(2)
        for pairs, truths in zip(self._found, turns * _of_the_others(gaps), strict=True):
            tally.add("interval", self._line, _errors(pairs, truths))
            for place in np.flatnonzero(clear):
                pair, rightly = pairs[place], pairs[place].difference * truths[place] > 0
                outcomes = {
                    "found": rightly and pair.verdict == "better",
                    "oracle": rightly and abs(pair.difference) > critical * sd[place],
                }
                tally.add("interval", self._line, outcomes)
        for passed in self._passed_at_limit():
            tally.add("interval", self._line, {"guardrail": passed})

    def _guarding(self, loss: float) -> Contract:
        rule = Constraint.model_validate(self._guarded | {"max_loss": 1.0})
        constraints = [rule.model_copy(update={"max_loss": loss})]
        update = {"incumbent": self._names[0], "constraints": constraints}
        return self._contract.model_copy(update=update)

    def _passed_at_limit(self) -> Iterator[bool]:
        for name in self._names[1:]:
            known = [each for each in self._guardrails if (0, name) in each.guardrails]
            gains = np.array([each.guardrails[0, name].difference for each in known])
            for evidence, truth in zip(known, _of_the_others(gains), strict=True):
                (row,) = judge_constraints(self._guarding(-truth), evidence)
                yield row.results[name].status == "passed"


def _of_the_others(values: np.ndarray) -> np.ndarray:
    return (values.sum(axis=0) - values) / (len(values) - 1)


def _errors(pairs: list[Pair], truths: np.ndarray) -> dict[str, bool | None]:
    judged = [
        (pair, *pair.interval, truth)
        for pair, truth in zip(pairs, truths, strict=True)
        if pair.interval and not pair.withheld
    ]
    if not judged:
        return {}
    return {
        "missed": any(not low <= truth <= high for _, low, high, truth in judged),
        "disagree": any(
            (p.verdict == "better") == (low <= 0 <= high) for p, low, high, _ in judged
        ),
    }
