"""Step 4: the weighted matrix, on anchors that do not depend on the candidates."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from faircmp_report.contract import Contract
from faircmp_report.contract.fields import parse_number
from faircmp_report.decision.measures import LEVEL_VALUES, LOSSES, default_margin, measure_of
from faircmp_report.evidence.comparison import Evidence
from faircmp_report.result.decision import Flip, MatrixCell, MatrixRow
from faircmp_report.stats.weighting import anchored, first_rank_shares, smallest_flip

# Worst and best, on a log scale. They are wide, so that timing noise cannot reorder candidates.
_LOG_ANCHORS = {
    "latency_p50_ms": (10_000, 100),
    "latency_p95_ms": (10_000, 100),
    "latency_p99_ms": (10_000, 100),
    "size_bytes": (1e9, 1e5),
    "fit_seconds": (86_400, 10),
    "peak_memory_mb": (100_000, 100),
    "rows_per_second": (10, 10_000),
    "complexity": (1e7, 10),
}
TIE = 1e-12
_UNSTABLE = 0.25  # of the primary's range
# So many margins earn the primary's weight. By default, four then equal all the ratings.
_MARGINS = 7


@dataclass(frozen=True)
class Matrix:
    rows: list[MatrixRow]
    scores: dict[str, float]
    left_out: dict[str, list[str]]

    def prefers(self, name: str, other: str) -> bool:
        return self.scores[name] > self.scores[other] + TIE

    def sensitivity(
        self, passed: list[str], selected: str, seed: int
    ) -> tuple[Flip | None, dict[str, float]]:
        """The smallest change of a weight that flips the choice, and first places near it."""
        if len(passed) < 2 or not self.rows:
            return None, {}
        order = [selected, *sorted(set(passed) - {selected})]
        values = np.array([[row.cells[name].value for row in self.rows] for name in order])
        weights = np.array([row.weight for row in self.rows])
        rated = np.array([_is_rating(row) for row in self.rows])
        firsts = first_rank_shares(values, weights, rated, seed)
        shares = dict(zip(order, firsts.tolist(), strict=True))
        found = smallest_flip(values, weights, 0)
        if found is None:
            return None, shares
        row, tie_weight, rival = self.rows[found[0]], found[1], order[found[2]]
        flip = Flip(criterion=row.criterion, weight=row.weight, tie_weight=tie_weight, rival=rival)
        return flip, shares

    def without_ratings(self, passed: list[str], selected: str) -> str | None:
        """The rival that the measured criteria alone would prefer or rank level, if any."""

        def measured(name: str) -> float:
            return sum(row.cells[name].contribution for row in self.rows if not _is_rating(row))

        rival = max((name for name in passed if name != selected), key=measured, default=None)
        if rival is None or not self.prefers(selected, rival):
            return None
        return rival if measured(rival) >= measured(selected) else None


def _is_rating(row: MatrixRow) -> bool:
    return isinstance(row.worst, str)


def build_matrix(contract: Contract, evidence: Evidence, compared: list[str]) -> Matrix:
    """Builds the matrix, without any criterion that is unknown for one of `compared`."""
    weights = {key: c.weight for key, c in (contract.decision.criteria or {}).items() if c.weight}
    raw = {
        name: {key: measure_of(record, key, contract.primary) for key in weights}
        for name, record in evidence.candidates.items()
        if record.score(contract.primary) is not None
    }
    anchors = {key: _anchors(contract, evidence, key) for key in weights}
    unknown = {
        key: [n for n in compared if raw[n][key] is None or not anchors[key]] for key in weights
    }
    kept = {key: ends for key, ends in anchors.items() if ends and not unknown[key]}
    shown = [name for name in raw if all(raw[name][key] is not None for key in kept)]
    total = sum(weights[key] for key in kept)
    rows = [
        _row(
            _scale(contract, evidence, key, weights[key] / total, ends),
            {n: raw[n][key] for n in shown},
        )
        for key, ends in kept.items()
    ]
    scores = {name: sum(row.cells[name].contribution for row in rows) for name in shown}
    return Matrix(rows, scores, {key: names for key, names in unknown.items() if names})


def _row(scale: MatrixRow, raw: dict[str, Any]) -> MatrixRow:
    def cell(found: float | str) -> MatrixCell:
        if isinstance(found, str):
            value = LEVEL_VALUES[found]
        else:
            value = anchored(found, float(scale.worst), float(scale.best), log=scale.log)
            value = value if scale.unbounded else min(1.0, max(0.0, value))
        return MatrixCell(raw=found, value=value, contribution=scale.weight * value)

    return scale.model_copy(update={"cells": {name: cell(found) for name, found in raw.items()}})


def _scale(
    contract: Contract, evidence: Evidence, key: str, weight: float, ends: tuple[Any, Any]
) -> MatrixRow:
    """A row without its cells. The primary's default scale counts margins, and has no end."""
    given, (worst, best) = (contract.decision.criteria or {})[key], ends
    log = key in _LOG_ANCHORS and min(ends) > 0
    in_margins = key == contract.primary and given.worst is None and given.best is None
    if in_margins:
        margin = contract.metrics.margin or default_margin(evidence.metrics[key])
        best, log = _margins_from(worst, best, margin)
    return MatrixRow(
        criterion=key,
        weight=weight,
        worst=worst,
        best=best,
        log=log,
        unbounded=in_margins,
        cells={},
    )


def _margins_from(worst: float, perfect: float, margin: float | str) -> tuple[float, bool]:
    """The score `_MARGINS` better than `worst`, and whether they are steps of its logarithm."""
    if isinstance(margin, str):
        share = parse_number(margin)
        if perfect == 0 and worst > 0 and 0 < share < 1:
            return worst * (1 - share) ** _MARGINS, True
        margin = share * max(abs(worst), abs(perfect))
    reach = _MARGINS * margin / abs(perfect - worst)
    return (worst + reach * (perfect - worst) if 0 < reach < 1 else perfect), False


def _anchors(contract: Contract, evidence: Evidence, key: str) -> tuple[Any, Any] | None:
    worst, best = _default_anchors(contract, evidence, key)
    given = (contract.decision.criteria or {}).get(key)
    if given and not isinstance(worst, str):
        worst = worst if given.worst is None else given.worst
        best = best if given.best is None else given.best
    if worst is None or best is None or worst == best:
        return None
    # An anchor that is given can lie past the default of the other, and so turn the scale round.
    return (
        (worst, best) if isinstance(worst, str) or (best > worst) == _rises(evidence, key) else None
    )


def _rises(evidence: Evidence, key: str) -> bool:
    info = evidence.metrics.get(key)
    return info.higher_is_better if info else key == "rows_per_second"


def _default_anchors(contract: Contract, evidence: Evidence, key: str) -> tuple[Any, Any]:
    if key in evidence.metrics:
        best, naive = evidence.metrics[key].best, evidence.baseline.score(key)
        worst = naive if evidence.metrics[key].worst is None else evidence.metrics[key].worst
        if best is None and worst is not None and key == contract.primary:
            # Its scale counts margins, so it must not be left out for want of a perfect score.
            best = worst + (abs(worst) or 1) * (1 if _rises(evidence, key) else -1)
        return (0.0 if best == 1 and worst in (None, 1) else worst), best
    if key == "stability" or key in LOSSES:
        primary = _anchors(contract, evidence, contract.primary)
        return (_UNSTABLE * abs(primary[1] - primary[0]) if primary else None), 0.0
    if key.startswith("latency") and (limit := latency_limit(contract)):
        return limit, limit / 100
    return _LOG_ANCHORS.get(key, ("low", "high"))


def latency_limit(contract: Contract) -> float | None:
    limits = (rule.max for rule in contract.constraints if str(rule.metric).startswith("latency"))
    return min((limit for limit in limits if limit and limit > 0), default=None)
