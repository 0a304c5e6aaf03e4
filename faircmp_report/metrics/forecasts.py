"""Errors of forecasts, scaled by those of the naive forecast on each series' own history."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array

from faircmp_report.metrics.metric import (
    REGRESSION,
    ByUnit,
    Metric,
    MetricFactory,
    OfMeans,
    Scorer,
    loss,
)
from faircmp_report.task.targets import FORECAST, Targets

_POWERS = {"mase": 1, "rmsse": 2}
_LONGEST_SEASON = 1_000_000


def is_scaled(name: str) -> bool:
    return name.partition("@")[0] in _POWERS


def seasons_of(names: Iterable[str]) -> list[int]:
    """Lists 1, and the seasons that these metrics name."""
    written = (name.partition("@")[2] for name in names if is_scaled(name))
    return sorted({1, *(int(text) for text in written if _is_season(text))})


def _is_season(text: str) -> bool:
    return text.isdecimal() and 0 < int(text) <= _LONGEST_SEASON


def naive_forecasts(targets: Targets) -> dict[int, np.ndarray]:
    """Gives the naive forecast made at each row's cutoff, by season; none without a history."""
    named = ((name.partition(" "), values) for name, values in targets.derived.items())
    return {int(season): values for (kind, _, season), values in named if kind == "naive"}


def scales(targets: Targets, name: str) -> np.ndarray:
    """Gives each row what its error is divided by; NaN for a constant or too short history."""
    stem, _, season = name.partition("@")
    found = targets.derived[f"{'absolute' if stem == 'mase' else 'squared'} {int(season or 1)}"]
    return np.where(found > 0, found, np.nan)


def _scaled_errors(name: str, targets: Targets, predicted: np.ndarray) -> np.ndarray:
    errors = np.abs(predicted - targets.truth) ** _POWERS[name.partition("@")[0]]
    scale = scales(targets, name)
    return np.where(np.isnan(scale), 0, errors / scale)


def _mean_of_forecasts(name: str, targets: Targets, predicted: np.ndarray) -> Scorer:
    """Averages over series and cutoffs, each of which counts by the mean weight of its rows."""
    rows = np.flatnonzero(np.isfinite(scales(targets, name)))
    _, forecast, sizes = np.unique(
        targets.derived[FORECAST][rows], return_inverse=True, return_counts=True
    )
    share = np.zeros(len(targets))
    share[rows] = 1 / sizes[forecast]
    error = share * _scaled_errors(name, targets, predicted)
    if _POWERS[name.partition("@")[0]] == 1:  # a mean of means needs no sum for each forecast
        return OfMeans((error, share), np.divide)
    return _MeanOfRoots(rows, forecast, share[rows], error[rows], len(targets))


@dataclass(frozen=True)
class _MeanOfRoots(ByUnit):
    """The mean of each forecast's root mean square. The arrays describe the `rows` that count."""

    rows: np.ndarray
    forecast: np.ndarray
    share: np.ndarray
    squares: np.ndarray
    all_rows: int

    @cached_property
    def _sums(self) -> csr_array:
        """One product gives both sums, since most of its cost is in transposing the weights."""
        count = self.forecast.max(initial=-1) + 1
        places = np.concatenate([self.forecast, self.forecast + count]), np.tile(self.rows, 2)
        values = np.concatenate([self.share, self.squares])
        return csr_array((values, places), (2 * count, self.all_rows))

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        counts, weighted = self._roots(weights)
        return weighted.sum(axis=0) / counts.sum(axis=0)

    def by_unit(self, unit: np.ndarray, weight: np.ndarray, units: int) -> Scorer | None:
        owner = np.zeros(self._sums.shape[0] // 2, dtype=np.intp)
        owner[self.forecast] = unit[self.rows]
        if (owner[self.forecast] != unit[self.rows]).any():  # a draw could hold half a forecast
            return None
        counts, weighted = (each.ravel() for each in self._roots(weight[None]))
        return OfMeans((weighted, counts), np.divide).by_unit(owner, np.ones(len(owner)), units)

    def _roots(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each forecast's weight, and its root mean square times that weight."""
        counts, squares = np.split(self._sums @ weights.T, 2)
        return counts, counts * np.sqrt(squares / np.where(counts > 0, counts, 1))


def _has_no_scale(name: str, targets: Targets) -> str | None:
    if np.isfinite(scales(targets, name)).any():
        return None
    return "every history is constant, or no longer than the season"


def _sizes(name: str, targets: Targets, predicted: np.ndarray) -> np.ndarray:
    return _scaled_errors(name, targets, predicted) ** (1 / _POWERS[name.partition("@")[0]])


def _scaled(stem: str, season: str = "1") -> Metric:
    if not _is_season(season):
        raise ValueError("what follows @ must be the steps in a season, such as 12")
    mark = "" if int(season) == 1 else f"@{season}"
    name, other = stem + mark, ("rmsse" if stem == "mase" else "mase") + mark
    size = "mean" if stem == "mase" else "root mean square"
    return loss(
        name, f"lag-{season} " * bool(mark) + stem.upper(),
        f"The {size} error, as a multiple of each series' usual change over "
        f"{f'{season} steps' if mark else 'one step'} in its history; lower is better.",
        "decision", prepare=partial(_mean_of_forecasts, name), tasks=REGRESSION,
        undefined_when="no series has a history that varies", companions=(other, "wape"),
        refusal=partial(_has_no_scale, name), row_errors=partial(_sizes, name),
    )  # fmt: skip


METRICS: list[Metric | MetricFactory] = [
    *map(_scaled, _POWERS),
    *(MetricFactory(f"{stem}@", REGRESSION, partial(_scaled, stem), "12") for stem in _POWERS),
]
