"""How the choice depends on the rows: the whole rule again, on bootstrap draws of them and
without a few of them. No model is refitted."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from faircmp_report.contract import Contract
from faircmp_report.decision.rule import choose
from faircmp_report.evidence.comparison import Evidence
from faircmp_report.evidence.estimate import Estimate
from faircmp_report.evidence.scoreboard import Scoreboard, Where
from faircmp_report.metrics.lookup import deciding_metrics
from faircmp_report.metrics.metric import Metric
from faircmp_report.predictions import Evaluation
from faircmp_report.result.candidate import Score, ScoredCandidate, Stratum
from faircmp_report.result.decision import DecidingRows, Decision
from faircmp_report.result.report import BASELINE
from faircmp_report.stats.contrast import NO_VARIATION, Contrast

_RESAMPLES = 100
_FEW_UNITS, _FEW_SHARE = 3, 0.01
_DRAWS_TO_FIND_A_UNIT = 100

_Key = tuple[str, str, Where]  # a candidate, a metric and a stratum


@dataclass(frozen=True)
class Resampled:
    contract: Contract
    board: Scoreboard
    metrics: dict[str, Metric]
    evaluations: dict[str, Evaluation]  # with the baseline
    evidence: Evidence

    def added_to(self, decision: Decision) -> Decision:
        if decision.leader is None or self.board.sample.too_small:
            return decision
        found = {"chosen_shares": self._shares(), "deciding_rows": self._deciding_rows(decision)}
        return decision.model_copy(update=found)

    def _shares(self) -> dict[str, float]:
        count = min(_RESAMPLES, self.board.sample.resampling.draws)
        widening = self._widening()

        def drawn(estimate: Estimate) -> np.ndarray:
            # Centred, since a draw's repeated rows bias a metric such as the calibration error.
            scores = np.ma.masked_invalid(estimate.draws[0].mean(axis=0))
            moves = widening * (scores - scores.mean()).filled(0)
            return estimate.by_part + np.resize(moves, (count, 1))

        chosen = Counter(self._choices(drawn))
        return {name: chosen[name] / count for name in self.evidence.candidates}

    def _widening(self) -> float:
        """Gives the factor that stretches the draws to the pairs' standard errors."""
        ratios = [
            contrast.se / sd
            for (a, b), contrast in self.evidence.contrasts.items()
            if a < b
            and not contrast.withheld
            and (sd := np.nanstd(self._lead(a, b))) > NO_VARIATION * contrast.size
        ]
        return float(np.median(ratios or [1]))

    def _lead(self, first: str, second: str) -> np.ndarray:
        """Gives the lead of `first` on the primary metric, in each draw."""
        a, b = (self._estimates[name, self.contract.primary, None] for name in (first, second))
        return a.metric.sign * (a.draws - b.draws)[0].mean(axis=0)

    def _deciding_rows(self, decision: Decision) -> DecidingRows | None:
        """Finds a few rows without which the choice changes.

        The draws suggest which rows to leave out; the scores without them are exact.
        """
        trials = sorted(self._influential_rows(decision), key=len)
        if not trials:
            return None
        choices = self._choices(lambda estimate: estimate.by_part_without(trials))
        for rows, choice in zip(trials, choices, strict=True):
            if choice != decision.selected:
                return DecidingRows(rows=len(rows), selected=choice)
        return None

    def _influential_rows(self, decision: Decision) -> Iterator[np.ndarray]:
        """Yields the rows of the one, two and three units that most favour the choice."""
        sample = self.board.sample
        most = min(_FEW_UNITS, int(_FEW_SHARE * sample.units))
        if not decision.selected or sample.in_time_blocks:
            return
        if sample.resampling.draws < _DRAWS_TO_FIND_A_UNIT:
            return
        for first, second in self.evidence.contrasts:
            if first in (decision.selected, decision.leader):
                units = sample.resampling.most_influential(self._lead(first, second), most)
                yield from (sample.rows[np.concatenate(units[: n + 1])] for n in range(len(units)))

    @cached_property
    def _estimates(self) -> dict[_Key, Estimate]:
        """Every score that the rule reads."""
        contract = self.contract
        read: list[tuple[str, Where]] = [(name, None) for name in deciding_metrics(contract)]
        read += [(str(rule.metric), rule.stratum) for rule in contract.constraints if rule.stratum]
        found = {
            (name, metric, where): self.board.estimate(
                self.metrics[metric], each.predictions, None if where else contract.equal_by, where
            )
            for name, each in self.evaluations.items()
            for metric, where in read
            if each.predictions and metric in self.metrics and self.board.is_shown(where)
        }
        return {key: estimate for key, estimate in found.items() if not estimate.undefined}

    def _choices(self, rescore: Callable[[Estimate], np.ndarray]) -> Iterator[str | None]:
        """Applies the rule in each trial, for which `rescore` gives a line of fold scores."""
        scores = {key: _as_scores(rescore(each), each) for key, each in self._estimates.items()}
        for trial in zip(*scores.values(), strict=True):
            yield choose(self.contract, self._evidence_with(dict(zip(scores, trial, strict=True))))

    def _evidence_with(self, scores: dict[_Key, Score]) -> Evidence:
        """Gives the evidence with other scores. Intervals move, and keep their widths."""
        contract, evidence = self.contract, self.evidence

        def moved(contrast: Contrast, a: str, b: str, metric: str, where: Where) -> Contrast:
            first, second = (scores[name, metric, where].score or 0.0 for name in (a, b))
            return replace(contrast, difference=self.metrics[metric].sign * (first - second))

        def guarding(place: int, name: str, contrast: Contrast) -> Contrast:
            rule = contract.constraints[place]
            return moved(contrast, name, str(contract.incumbent), str(rule.metric), rule.stratum)

        def over_shuffles(name: str, contrast: Contrast) -> Contrast:
            key = name, contract.primary, None
            change = (scores[key].score or 0.0) - self._estimates[key].score
            sign = self.metrics[contract.primary].sign
            return replace(contrast, difference=contrast.difference + sign * change)

        return replace(
            evidence,
            candidates={
                n: _with_scores(n, each, scores) for n, each in evidence.candidates.items()
            },
            baseline=_with_scores(BASELINE, evidence.baseline, scores),
            contrasts={
                (a, b): moved(contrast, a, b, contract.primary, None)
                for (a, b), contrast in evidence.contrasts.items()
                if b in (BASELINE, contract.incumbent)
            },
            shuffled={name: over_shuffles(name, each) for name, each in evidence.shuffled.items()},
            weighed={
                (metric, name): moved(each, name, str(contract.incumbent), metric, None)
                for (metric, name), each in evidence.weighed.items()
            },
            guardrails={key: guarding(*key, each) for key, each in evidence.guardrails.items()},
        )


def _as_scores(by_part: np.ndarray, estimate: Estimate) -> list[Score]:
    known = np.where(np.isnan(by_part), estimate.by_part, by_part)
    sds = known.std(axis=1, ddof=1) if estimate.sample.by_fold else [None] * len(known)
    return [Score(score=mean, sd=sd) for mean, sd in zip(known.mean(axis=1), sds, strict=True)]


def _with_scores(name: str, record: ScoredCandidate, scores: dict[_Key, Score]) -> ScoredCandidate:
    by_place: dict[Where, dict[str, Score]] = {}
    for (owner, metric, where), score in scores.items():
        if owner == name:
            by_place.setdefault(where, {})[metric] = score
    strata: dict[str, dict[str, Stratum]] = {}
    for where, metrics in by_place.items():
        if where:
            strata.setdefault(where[0], {})[where[1]] = Stratum(rows=0, metrics=metrics)
    metrics = record.metrics | by_place.get(None, {})
    return record.model_copy(update={"metrics": metrics, "strata": strata})
