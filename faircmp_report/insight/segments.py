"""Finds where a model does worst. Half of the rows propose segments, and the rest test them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr

from faircmp_report import disclosure
from faircmp_report.evidence.rates import Decided, Mean, in_first_half, independent_units
from faircmp_report.result.insight import Condition, WeakSegment, WeakSegments
from faircmp_report.stats.contrast import combined
from faircmp_report.table import columns

_FEWEST_ROWS, _MOST_ROWS = 200, 20_000
_MOST_CELLS = 1_000_000  # rows × columns
_FEWEST_IN_A_HALF = 20
_SMALLEST_SHARE, _LARGEST_SHARE = 0.02, 0.6
_CUTS, _LEVELS = (0.1, 0.25, 0.5, 0.75, 0.9), 12
_EXTENDED, _PROPOSED = 5, 3
_WORSE_BY = 1.25
_LARGEST_OVERLAP = 0.5
_SECOND_CONDITION = 1.1  # how much it must add to the first one's z-score


@dataclass(frozen=True)
class _Segment:
    conditions: list[Condition]
    members: np.ndarray
    z: float


class SegmentSearch:
    """The conditions on a table's scored rows, which all candidates share."""

    def __init__(
        self,
        frame: pd.DataFrame,
        rows: np.ndarray,
        seed: int,
        confidence: float,
        group: np.ndarray | None = None,
    ) -> None:
        most = int(np.clip(_MOST_CELLS // max(1, frame.shape[1]), _FEWEST_ROWS, _MOST_ROWS))
        self._places = columns.some_rows(np.arange(len(rows)), most, seed)
        self._seed, self._alpha = seed, 1 - confidence
        sampled = frame.take(rows[self._places])
        group = disclosure.group_of(rows[self._places], group)
        found = [each for name in sampled for each in _conditions(name, sampled[name], group)]
        self._conditions = [condition for condition, _ in found]
        self._members = np.array([members for _, members in found])

    def weak_segments(self, decided: Decided) -> WeakSegments | None:
        if len(self._places) < _FEWEST_ROWS or not self._conditions:
            return None
        targets, error = decided.targets.take(self._places), decided.error[self._places]
        units = independent_units(targets)
        searching = in_first_half(units, self._seed)
        if searching.all():
            return None
        proposed, searched = self._proposed(error, searching)
        found = []
        for segment in proposed:
            sides = [~searching & side for side in (segment.members, ~segment.members)]
            is_shown = all(disclosure.is_enough(side, targets.group) for side in sides)
            if not is_shown or min(side.sum() for side in sides) < _FEWEST_IN_A_HALF:
                continue
            inside, outside = (Mean.of(error[s], targets.weights[s], units[s]) for s in sides)
            p = min(1.0, len(proposed) * _p_of_worse(inside, outside))
            if p < self._alpha and inside.value >= _WORSE_BY * outside.value:
                share = float(segment.members.mean())
                found.append(
                    WeakSegment(
                        conditions=segment.conditions,
                        rows=round(share * len(decided.rows)),
                        share=share,
                        error=inside.value,
                        error_elsewhere=outside.value,
                        p_adjusted=p,
                    )
                )
        return WeakSegments(
            measure="error_rate" if targets.classes else "mae",
            searched=searched,
            found=sorted(found, key=lambda each: -each.error),
        )

    def _proposed(self, error: np.ndarray, searching: np.ndarray) -> tuple[list[_Segment], int]:
        """Proposes single conditions, and the best of them with a second one."""
        members, errors = self._members[:, searching].astype(np.float32), error[searching]
        # Capped, so that one outlier does not propose a segment.
        errors = np.minimum(errors, np.quantile(errors, 0.99) or np.inf)
        centred = (errors - errors.mean()).astype(np.float32)
        singles = _z_scores(members @ centred, members.sum(axis=1), len(errors))
        best = np.argsort(-singles, kind="stable")[: 4 * _EXTENDED]
        pool = [_Segment([self._conditions[at]], self._members[at], singles[at]) for at in best]
        for at, first in zip(best[:_EXTENDED], pool, strict=False):
            totals, sizes = members @ (members[at] * centred), members @ members[at]
            pairs = _z_scores(totals, sizes, len(errors))
            if pairs[other := int(pairs.argmax())] > _SECOND_CONDITION * max(0, first.z):
                both = [*first.conditions, self._conditions[other]]
                pool.append(_Segment(both, first.members & self._members[other], pairs[other]))
        kept: list[_Segment] = []
        for segment in sorted(pool, key=lambda each: -each.z):
            if segment.z > 0 and not any(_overlap(segment, other) for other in kept):
                kept.append(segment)
        return kept[:_PROPOSED], len(singles) * (1 + len(best[:_EXTENDED]))


def _conditions(
    name: str, values: pd.Series, group: np.ndarray | None
) -> Iterator[tuple[Condition, np.ndarray]]:
    if values.isna().any():
        yield columns.is_missing(name), values.isna().to_numpy()
    if columns.is_numeric(values):
        numbers = columns.as_floats(values)
        cuts = columns.quantiles(numbers, _CUTS, group) if columns.is_quotable(values) else {}
        for cut in sorted(set(cuts.values())):
            yield columns.in_range(name, None, cut), numbers <= cut
            yield columns.in_range(name, cut, None), numbers > cut
    elif not columns.is_date(values):
        for level in columns.common_levels(values, _LEVELS, group):
            yield columns.among(name, [str(level)]), (values == level).to_numpy(bool)


def _z_scores(totals: np.ndarray, sizes: np.ndarray, rows: int) -> np.ndarray:
    """Gives the z-score of each segment's mean error against the rest, up to a common factor."""
    fewest = max(_FEWEST_IN_A_HALF, _SMALLEST_SHARE * rows)
    allowed = (sizes >= fewest) & (sizes <= _LARGEST_SHARE * rows)
    return np.where(allowed, totals / np.sqrt(np.maximum(1, sizes * (1 - sizes / rows))), -np.inf)


def _overlap(a: _Segment, b: _Segment) -> bool:
    shared = (a.members & b.members).sum()
    return bool(shared > _LARGEST_OVERLAP * min(a.members.sum(), b.members.sum()))


def _p_of_worse(inside: Mean, outside: Mean) -> float:
    """Gives the p-value of Welch's one-sided t-test."""
    if min(inside.df, outside.df) < 1 or inside.value <= outside.value * (1 + 1e-9):
        return 1.0
    se, df = combined((inside.se, inside.df), (outside.se, outside.df))
    return float(stdtr(df, (outside.value - inside.value) / se)) if se else 0.0
