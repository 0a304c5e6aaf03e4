"""Seeded draws of whole units, as row weights that every candidate shares."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faircmp_report.stats.weighting import effective_rows

_CELLS_AT_ONCE = 250_000  # stays in the processor's cache


@dataclass(frozen=True, eq=False)
class _Draws:
    """Bootstrap draws of one kind of unit."""

    of_row: np.ndarray | None  # None: each row is its own
    rows: int
    count: int
    seed: int
    weight: np.ndarray | None

    @cached_property
    def times(self) -> np.ndarray:
        """How often each unit is in each draw."""
        units = self.rows if self.of_row is None else int(self.of_row.max()) + 1
        times, rng = np.empty((self.count, units), np.uint8), np.random.default_rng(self.seed)
        step = max(1, _CELLS_AT_ONCE // units)
        for start in range(0, self.count, step):
            some = times[start : start + step]
            cells = rng.integers(0, units, some.shape) + units * np.arange(len(some))[:, None]
            some[:] = np.bincount(cells.ravel(), minlength=some.size).reshape(some.shape)
        return times

    @cached_property
    def effective_units(self) -> float:
        """Kish's effective number of units, for their sizes and weights."""
        sizes = self.weight if self.of_row is None else np.bincount(self.of_row, self.weight)
        return max(2.0, self.rows if sizes is None else effective_rows(sizes))

    def columns(self, rows: np.ndarray | None) -> np.ndarray | None:
        if self.of_row is None:
            return rows
        return self.of_row if rows is None else self.of_row[rows]

    def variance(self, scores: np.ndarray) -> float:
        """Gives the variance of `scores`, whose lines are repeats and whose columns are draws."""
        if scores.shape[1] < 2:
            return 0.0
        units = self.effective_units
        return float(scores.mean(axis=0).var(ddof=1) * units / (units - 1))


@dataclass(frozen=True)
class Drawn:
    """How often some rows count in each draw. Both views of it come a few draws at a time."""

    times: np.ndarray  # by draw and unit
    unit: np.ndarray | None  # of each row; None if the rows are the units, in order

    @property
    def units(self) -> int:
        return int(self.times.shape[1])

    def by_unit(self) -> Iterator[np.ndarray]:
        return self._some(self.units)

    def by_row(self) -> Iterator[np.ndarray]:
        if self.unit is None:
            return self.by_unit()
        return (some.take(self.unit, axis=1) for some in self._some(len(self.unit)))

    def _some(self, width: int) -> Iterator[np.ndarray]:
        step = max(1, _CELLS_AT_ONCE // max(1, width))
        return (self.times[start : start + step] for start in range(0, len(self.times), step))


class Resampling:
    """Bootstrap draws of blocks of time, or else of units, or else of rows."""

    def __init__(
        self,
        rows: int,
        unit: np.ndarray | None,
        block: np.ndarray | None,
        draws: int,
        seed: int,
        weight: np.ndarray | None = None,
        cell: np.ndarray | None = None,
    ) -> None:
        """`cell` codes from 0 the rows that share both a unit and a time, where any do."""
        given = [np.unique(k, return_inverse=True)[1] for k in (block, unit) if k is not None]
        # Units that recur across blocks add a variance of their own, less that of single cells.
        kinds = given if len(given) == 1 else [*given, cell if given else None]
        self._kinds = [_Draws(of_row, rows, draws, seed, weight) for of_row in kinds]
        self.draws, self.kinds = draws, len(kinds)

    def drawn(self, rows: np.ndarray | None, draws: int) -> list[Drawn]:
        """The draws of `rows` (or of all rows), for each kind of unit."""
        return [Drawn(kind.times[:draws], kind.columns(rows)) for kind in self._kinds]

    def variance(self, scores: np.ndarray) -> tuple[float, float]:
        """Gives the variance over the draws, and its degrees of freedom.

        `scores` is by kind of unit, repeat and draw. Undefined draws are skipped.
        """
        defined = [each[:, np.isfinite(each).all(axis=0)] for each in scores]
        variance, *crossed = (k.variance(s) for k, s in zip(self._kinds, defined, strict=True))
        if crossed:
            variance += max(0, crossed[0] - crossed[1])
        units = min(kind.effective_units for kind in self._kinds)
        df = 1 / (1 / (units - 1) + 1 / max(1, defined[0].shape[1] - 1))
        return variance, max(1.0, df)

    def most_influential(self, scores: np.ndarray, count: int) -> list[np.ndarray]:
        """The rows of each of the units that raise a score most, given that of each draw."""
        kind = self._kinds[0]
        centred = np.nan_to_num(scores - np.nanmean(scores)).astype(np.float32)
        units = np.argsort(-(centred @ kind.times[: len(scores)]), kind="stable")[:count]
        of_row = np.arange(kind.rows) if kind.of_row is None else kind.of_row
        return [np.flatnonzero(of_row == unit) for unit in units]


def variance_over_repeats(scores: np.ndarray) -> float:
    """How much the draws' effects differ from one repeat, a line of `scores`, to another."""
    defined = scores[:, np.isfinite(scores).all(axis=0)]
    if not defined.size:
        return 0.0
    return float((defined - defined.mean(axis=1, keepdims=True)).var(axis=0, ddof=1).mean())
