"""Seeded draws of whole units, as row weights that every candidate shares."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

MOST_DRAWS = 2000
FEWEST_DRAWS = 200
_CELLS = 40_000_000  # draws × rows; intervals use the draws' SD, which needs far fewer than tails
_CELLS_AT_ONCE = 250_000  # stays in the processor's cache


class Resampling:
    def __init__(self, rows: int, unit: np.ndarray | None, seed: int) -> None:
        self.unit = None if unit is None else np.unique(unit, return_inverse=True)[1]
        self.units = rows if self.unit is None else int(self.unit.max()) + 1
        self.draws = int(np.clip(_CELLS // max(rows, 1), FEWEST_DRAWS, MOST_DRAWS))
        self._rows = rows
        self._seed = seed

    @cached_property
    def _times_drawn(self) -> np.ndarray:
        rng = np.random.default_rng(self._seed)
        times = np.empty((self.draws, self.units), dtype=np.uint8)
        for draw in times:
            draw[:] = np.bincount(rng.integers(0, self.units, self.units), minlength=self.units)
        return times

    def weights(self, rows: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """How often each of `rows` (or of all rows) is drawn, a few draws at a time."""
        columns = rows if self.unit is None else self.unit if rows is None else self.unit[rows]
        step = max(1, _CELLS_AT_ONCE // self._rows)
        for start in range(0, self.draws, step):
            times = self._times_drawn[start : start + step]
            yield (times if columns is None else times.take(columns, axis=1)).astype(np.float64)

    def spread(self, draws: np.ndarray) -> tuple[float, float]:
        """The standard error and its degrees of freedom; undefined draws are skipped."""
        defined = draws[np.isfinite(draws)]
        if len(defined) < 2 or self.units < 2:
            return 0.0, 1.0
        se = defined.std(ddof=1) * np.sqrt(self.units / (self.units - 1))
        return float(se), float(min(self.units, len(defined)) - 1)
