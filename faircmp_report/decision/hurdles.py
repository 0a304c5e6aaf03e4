"""Step 2: a candidate must beat knowing nothing, and have a reason to replace the incumbent."""

from dataclasses import dataclass
from typing import Any

from faircmp_report.contract import Contract
from faircmp_report.contract.goals import own_criteria
from faircmp_report.decision.matrix import build_matrix, latency_limit
from faircmp_report.decision.measures import COSTS, default_margin, in_units
from faircmp_report.decision.pairs import rows_to_show
from faircmp_report.evidence.comparison import Evidence, as_difference
from faircmp_report.result.decision import Hurdle, MatrixRow
from faircmp_report.result.report import BASELINE
from faircmp_report.stats.contrast import Contrast

_MATERIAL_FACTOR = 2  # timings of one model differ by less
_MATERIAL_LATENCY = 0.05  # of the contract's limit


@dataclass(frozen=True)
class Hurdles:
    baseline: Hurdle | None = None
    shuffled: Hurdle | None = None
    incumbent: Hurdle | None = None

    def missed(self, *, protected: bool) -> str | None:
        """Names the first that is not passed, as a stage. Only a `protected` incumbent is one."""
        if not (self.baseline and self.baseline.passed):
            return "not_above_baseline"
        if self.shuffled and not self.shuffled.passed:
            return "not_above_chance"
        if protected and not (self.incumbent and self.incumbent.passed):
            return "not_above_incumbent"
        return None


def judge_hurdles(
    contract: Contract, evidence: Evidence, name: str, margin: float, protected: str | None
) -> Hurdles:
    """Judges one candidate. No rival plays a part, but for the width of the intervals."""
    judge = _Judge(contract, evidence, name, margin)
    over_incumbent = evidence.contrasts.get((name, contract.incumbent or ""))
    return Hurdles(
        judge.over_reference(evidence.contrasts.get((name, BASELINE))),
        judge.over_reference(evidence.shuffled.get(name)),
        judge.over_incumbent(over_incumbent, protected) if over_incumbent else None,
    )


@dataclass(frozen=True)
class _Judge:
    contract: Contract
    evidence: Evidence
    name: str
    margin: float

    @property
    def confidence(self) -> float:
        return self.contract.metrics.confidence

    def over_reference(self, lead: Contrast | None) -> Hurdle | None:
        if lead is None:
            return None
        by = "better" if lead.is_above(0, self.confidence) else None
        settled = by or lead.is_below(0, self.confidence)
        return self._hurdle(lead, by, open_gap=None if settled else lead.difference)

    def over_incumbent(self, lead: Contrast, protected: str | None) -> Hurdle:
        by: str | None = "better" if lead.is_above(0, self.confidence) else None
        no_worse, advantages = lead.loses_at_most(self.margin, self.confidence), None
        if no_worse and protected and not by:
            if self.contract.decision.replace_if == "no_worse":
                by = "no_worse"
            else:
                # Of these two alone, so that what is unknown of a rival drops no criterion.
                matrix = build_matrix(self.contract, self.evidence, [self.name, protected])
                advantages = [r.criterion for r in matrix.rows if self._is_material(r, protected)]
                if advantages and matrix.prefers(self.name, protected):
                    by = "no_worse_and_higher_matrix"
        settled = (
            by or lead.is_below(0, self.confidence) or lead.is_within(self.margin, self.confidence)
        )
        gap = None if settled else abs(lead.difference)
        return self._hurdle(lead, by, gap, no_worse=no_worse, advantages=advantages)

    def _is_material(self, row: MatrixRow, incumbent: str) -> bool:
        """Whether the lead on one criterion is more than noise, and large enough to act on."""
        key, new, old = row.criterion, row.cells[self.name], row.cells[incumbent]
        if new.value <= old.value or key == self.contract.primary:
            return False
        if isinstance(new.raw, str) or isinstance(old.raw, str):
            return True  # a higher rating
        low, high = sorted((new.raw, old.raw))
        if key in (*COSTS, "complexity"):
            limit = latency_limit(self.contract) if key.startswith("latency") else None
            return high >= _MATERIAL_FACTOR * low and high - low >= _MATERIAL_LATENCY * (limit or 0)
        if key not in own_criteria(self.contract):
            return False
        if key not in self.evidence.metrics:  # stability and robustness, in the primary's units
            return high - low > self.margin
        lead = self.evidence.weighed.get((key, self.name))
        least = in_units(default_margin(self.evidence.metrics[key]), old.raw)
        return bool(lead and lead.is_above(0, self.confidence) and lead.difference > least)

    def _hurdle(self, lead: Contrast, by: Any, open_gap: float | None, **more: Any) -> Hurdle:
        """Builds the record. `open_gap` is what more rows would have to show, if unsettled."""
        evidence, rows = self.evidence, None
        if open_gap is not None:
            rows = rows_to_show(max(open_gap, self.margin), lead, self.confidence, evidence)
        return Hurdle(
            **dict(as_difference(lead, evidence.metrics[self.contract.primary], self.confidence)),
            **more,
            passed=by is not None,
            p_adjusted=lead.p_adjusted,
            by=by,
            rows_needed=rows if rows and rows > evidence.rows else None,
        )
