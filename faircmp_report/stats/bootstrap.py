"""Seeded draws of whole units, as row weights that every candidate shares."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faircmp_report.stats.jackknife import JackknifeInfluence

MOST_DRAWS = 2000
FEWEST_DRAWS = 200
_CELLS = 40_000_000  # draws × rows; intervals use the draws' SD, which needs far fewer than tails
_CELLS_AT_ONCE = 250_000  # stays in the processor's cache
_DRAWS_PER_LOT = 10
_FEWEST_BLOCK_DF = 4


@dataclass(frozen=True)
class _Units:
    count: int
    of_row: np.ndarray | None = None  # None: each row is its own

    @classmethod
    def named(cls, labels: np.ndarray) -> "_Units":
        distinct, of_row = np.unique(labels, return_inverse=True)
        return cls(len(distinct), of_row)

    def columns(self, rows: np.ndarray | None) -> np.ndarray | None:
        if self.of_row is None:
            return rows
        return self.of_row if rows is None else self.of_row[rows]


class Resampling:
    """Bootstrap draws of blocks of time, or else of units, then sets that each leave some out."""

    def __init__(
        self, rows: int, unit: np.ndarray | None, block: np.ndarray | None, seed: int
    ) -> None:
        given = [_Units.named(labels) for labels in (block, unit) if labels is not None]
        # Units that recur across blocks add a variance of their own, less that of single rows.
        self._kinds = given if len(given) == 1 else [*given, _Units(rows)]
        self._in_time = block is not None
        self.draws = int(np.clip(_CELLS // max(rows, 1), FEWEST_DRAWS, MOST_DRAWS))
        self._rows = rows
        self._seed = seed

    @cached_property
    def _sets(self) -> list[tuple[_Units, np.ndarray]]:
        """How often each unit counts in each set of weights."""
        rng, drawn = np.random.default_rng(self._seed), self._kinds[0]
        return [
            (drawn, _times_drawn(drawn.count, self.draws, rng)),
            *((k, _times_kept(k.count, self.draws // _DRAWS_PER_LOT, rng)) for k in self._kinds),
        ]

    def weights(self, rows: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """How often each of `rows` (or of all rows) counts, a few sets at a time."""
        step = max(1, _CELLS_AT_ONCE // self._rows)
        for units, sets in self._sets:
            columns = units.columns(rows)
            for start in range(0, len(sets), step):
                times = sets[start : start + step]
                yield times if columns is None else times.take(columns, axis=1)

    def undefined_share(self, scores: np.ndarray) -> float:
        return float(np.isnan(scores[: self.draws]).mean())

    def skew(self, scores: np.ndarray, se: float) -> float:
        """Of a score whose whole standard error is `se`; other sources of noise dilute it."""
        influence = self._influences(scores)[0]
        return influence.skew * min(1, influence.variance / se**2) ** 1.5 if se > 0 else 0.0

    def _influences(self, scores: np.ndarray) -> list[JackknifeInfluence]:
        """`scores` has one for each set of weights. The first pulls are of what is drawn."""
        ends = np.cumsum([len(sets) for _, sets in self._sets])
        return [JackknifeInfluence.of(left_out) for left_out in np.split(scores, ends[:-1])[1:]]

    def spread(self, scores: np.ndarray) -> tuple[float, float]:
        """The standard error and its degrees of freedom; undefined draws are skipped."""
        draws, units = scores[: self.draws], self._kinds[0].count
        defined = draws[np.isfinite(draws)]
        if len(defined) < 2 or units < 2:
            return 0.0, 1.0
        influence, *crossing = self._influences(scores)
        variance = defined.var(ddof=1) * units / (units - 1)
        df = influence.df(min(units, len(defined)) - 1)
        if len(influence.values) == units:  # the draws alone run narrow on few or unequal units
            variance = max(variance, influence.variance)
        if self._in_time:
            variance *= influence.persistence
            df = max(df / influence.persistence, min(df, _FEWEST_BLOCK_DF))
        if crossing:
            variance += max(0, crossing[0].variance - crossing[1].variance)
            df = min(df, crossing[0].df(max(1, self._kinds[1].count - 1)))
        return float(np.sqrt(variance)), df


def _times_drawn(units: int, draws: int, rng: np.random.Generator) -> np.ndarray:
    times = np.empty((draws, units), dtype=np.uint8)
    step = max(1, _CELLS_AT_ONCE // units)
    for start in range(0, draws, step):
        some = times[start : start + step]
        cells = rng.integers(0, units, some.shape) + units * np.arange(len(some))[:, None]
        some[:] = np.bincount(cells.ravel(), minlength=some.size).reshape(some.shape)
    return times


def _times_kept(units: int, most: int, rng: np.random.Generator) -> np.ndarray:
    """Leaves out each unit in turn, or of more than `most` a random lot."""
    lot = np.arange(units) if units <= most else rng.permutation(units) % most
    return lot != np.arange(min(units, most))[:, None]
