"""Whether recent rows differ from the rows that the comparison was made on."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from faircmp_report.evidence.sample import time_blocks
from faircmp_report.predictions import Output, one_number
from faircmp_report.result.shift import BaseRate, Shift
from faircmp_report.stats.contrast import Contrast, combined, holm
from faircmp_report.stats.dependence import Clusters, Dependence, typical_size
from faircmp_report.stats.psi import Stability, decile_bins, stability

MODERATE, LARGE = 0.1, 0.25
_RARE_SHARE = 0.01
_MOST_LEVELS = 30


@dataclass(frozen=True)
class Rows:
    """One side of the comparison."""

    frame: pd.DataFrame
    outcome: np.ndarray | None  # the target as a number, where there is one
    group: np.ndarray | None
    time: np.ndarray | None = None


@dataclass(frozen=True)
class Shifts:
    features: dict[str, Shift]
    scores: dict[str, Shift]
    base_rate: BaseRate | None


def as_numbers(column: pd.Series) -> np.ndarray | None:
    """Converts a column to numbers, or to None if it is categorical."""
    if pd.api.types.is_datetime64_any_dtype(column):
        column = (column - pd.Timestamp(0)) / pd.Timedelta(days=1)
    return column.to_numpy(np.float64) if pd.api.types.is_numeric_dtype(column) else None


def common_levels(column: pd.Series) -> pd.Index:
    shares = column.value_counts(normalize=True).sort_index().nlargest(_MOST_LEVELS)
    return shares.index[shares >= _RARE_SHARE]


def binned(reference: pd.Series, recent: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    numbers, recent_numbers = as_numbers(reference), as_numbers(recent)
    if numbers is not None and recent_numbers is not None:
        return decile_bins(numbers, recent_numbers)
    common = common_levels(reference)

    def bins(column: pd.Series) -> np.ndarray:  # 0 is missing, and 1 is rare or unseen
        return np.where(column.isna(), 0, common.get_indexer(column) + 2)

    return bins(reference), bins(recent)


def measure_shifts(
    reference: Rows,
    recent: Rows,
    drifts: dict[str, tuple[Output, Output]],
    confidence: float,
) -> Shifts:
    """Tests features, scores and the base rate as one Holm family, to limit false alarms."""
    comparer = _Comparer(reference, recent)
    features = {
        name: comparer.feature(column, recent.frame[name])
        for name, column in reference.frame.items()
    }
    rate = comparer.rate(reference.outcome, recent.outcome)
    scores = {name: comparer.scores(*pair) for name, pair in drifts.items()}
    p_values = [each.p for each in (*features.values(), *scores.values())]
    adjusted = iter(holm([*p_values, rate.p] if rate else p_values))
    alpha = 1 - confidence
    found = [
        {name: _shift(each, next(adjusted), alpha) for name, each in group.items()}
        for group in (features, scores)
    ]
    base_rate = None
    if rate and reference.outcome is not None:
        before = float(reference.outcome.mean())
        base_rate = BaseRate(
            reference=before,
            recent=before + rate.difference,
            interval=rate.interval(confidence),
            changed=next(adjusted) < alpha,
        )
    return Shifts(found[0], found[1], base_rate)


def _shift(found: Stability, p_adjusted: float, alpha: float) -> Shift:
    band: Literal["small", "moderate", "large"] = (
        "large" if found.psi > LARGE else "moderate" if found.psi > MODERATE else "small"
    )
    flagged = band != "small" and p_adjusted < alpha
    return Shift(
        psi=found.psi, flagged=flagged, band=band, p_adjusted=p_adjusted, smoothed=found.smoothed
    )


class _Comparer:
    """Tests that allow for rows of one unit, or close in time, being alike."""

    def __init__(self, reference: Rows, recent: Rows) -> None:
        self._clusters = Clusters(reference.group, time_blocks(reference.time))
        size = self._clusters.unit_size
        # Recent rows that name no unit are taken to be grouped as the reference is.
        self._unit_sizes = size, size if recent.group is None else typical_size(recent.group)
        self._seen: list[Dependence] = []

    def _rows_for_one(self, dependence: Dependence) -> tuple[float, float]:
        self._seen.append(dependence)
        reference, recent = map(dependence.rows_for_one, self._unit_sizes)
        return reference, recent

    def feature(self, reference: pd.Series, recent: pd.Series) -> Stability:
        bins = binned(reference, recent)
        return stability(*bins, self._rows_for_one(self._clusters.of_bins(bins[0])))

    def scores(self, reference: Output, recent: Output) -> Stability:
        """Tests the models' scores, taken to be as dependent as any feature seen so far."""
        bins = decile_bins(one_number(reference), one_number(recent))
        return stability(*bins, self._rows_for_one(Dependence.strongest(self._seen)))

    def rate(self, reference: np.ndarray | None, recent: np.ndarray | None) -> Contrast | None:
        if reference is None or recent is None or min(len(reference), len(recent)) < 10:
            return None
        effects = self._rows_for_one(self._clusters.of_numbers(reference))
        # Recent rows that happen to lack the rare values would otherwise look too sure.
        spreads = (
            (np.sqrt(max(side.var(ddof=1), reference.var()) * effect / len(side)), len(side) - 1)
            for side, effect in zip((reference, recent), effects, strict=True)
        )
        se, df = combined(*spreads)
        df = max(1, min(df, self._clusters.count / 2))
        rate = Contrast(float(recent.mean() - reference.mean()), se, df, "bootstrap")
        return rate if rate.varies else None
