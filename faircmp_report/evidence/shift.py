"""Whether recent rows differ from the rows that the comparison was made on."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from faircmp_report.predictions import Output
from faircmp_report.result.outlook import BaseRate, Shift
from faircmp_report.stats.contrast import Contrast, combined, holm
from faircmp_report.stats.psi import Stability, decile_bins, stability

MODERATE, LARGE = 0.1, 0.25
_RARE_SHARE = 0.01
_MOST_LEVELS = 30
_MATTERS_FROM = 0.02  # the share of the variance of a model's output that a feature explains


@dataclass(frozen=True)
class Rows:
    """One side of the comparison."""

    frame: pd.DataFrame
    outcome: np.ndarray | None  # the target as a number, where there is one
    group: np.ndarray | None


@dataclass(frozen=True)
class Shifts:
    features: dict[str, Shift]
    scores: dict[str, Shift]
    base_rate: BaseRate | None


def as_numbers(column: pd.Series) -> np.ndarray | None:
    """None for a categorical column."""
    if pd.api.types.is_datetime64_any_dtype(column):
        column = (column - pd.Timestamp(0)) / pd.Timedelta(days=1)
    return column.to_numpy(np.float64) if pd.api.types.is_numeric_dtype(column) else None


def binned(reference: pd.Series, recent: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    numbers, recent_numbers = as_numbers(reference), as_numbers(recent)
    if numbers is not None and recent_numbers is not None:
        return decile_bins(numbers, recent_numbers)
    shares = reference.value_counts(normalize=True).sort_index().nlargest(_MOST_LEVELS)
    common = shares.index[shares >= _RARE_SHARE]

    def bins(column: pd.Series) -> np.ndarray:  # 0 is missing, and 1 is rare or unseen
        return np.where(column.isna(), 0, common.get_indexer(column) + 2)

    return bins(reference), bins(recent)


def one_number(output: Output) -> np.ndarray:
    """A model's output as one number for each row."""
    if output.scores is not None and output.scores.ndim == 1:
        return output.scores
    decided = np.asarray(output.scores).argmax(axis=1) if output.decided is None else output.decided
    return decided.astype(np.float64)


def measure_shifts(
    reference: Rows,
    recent: Rows,
    drifts: dict[str, tuple[Output, Output]],
    confidence: float,
    seed: int,
) -> Shifts:
    """Features, scores and the base rate are one Holm family, so that together they stay quiet."""
    units = _units(reference, recent)
    features = {
        name: stability(*binned(column, recent.frame[name]), units, seed)
        for name, column in reference.frame.items()
    }
    scores = {
        name: stability(*decile_bins(*map(one_number, pair)), None, seed)
        for name, pair in drifts.items()
    }
    rate = _rate_contrast(reference, recent)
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


def _units(reference: Rows, recent: Rows) -> np.ndarray | None:
    if reference.group is None:
        return None
    theirs = np.arange(len(recent.frame)) if recent.group is None else recent.group
    return np.concatenate([reference.group, theirs])


def _rate_contrast(reference: Rows, recent: Rows) -> Contrast | None:
    if reference.outcome is None or recent.outcome is None or len(recent.outcome) < 10:
        return None
    spreads = (_se_of_mean(side.outcome, side.group) for side in (reference, recent))  # type: ignore[arg-type]
    difference = float(recent.outcome.mean() - reference.outcome.mean())
    rate = Contrast(difference, *combined(*spreads), "bootstrap")
    return rate if rate.varies else None


def _se_of_mean(values: np.ndarray, group: np.ndarray | None) -> tuple[float, float]:
    totals = values - values.mean()
    if group is not None and len(group) == len(values):
        totals = np.bincount(np.unique(group, return_inverse=True)[1], totals)
    df = max(1, len(totals) - 1)
    return float(np.sqrt((totals**2).sum() * len(totals) / df) / len(values)), df


def matters(column: pd.Series, output: Output) -> bool:
    """Whether a feature, or anything that goes with it, moves a model's output on these rows."""
    bins = np.unique(binned(column, column)[0], return_inverse=True)[1]
    values = output.scores if output.scores is not None else one_number(output)
    centred = (values - values.mean(axis=0)).reshape(len(bins), -1)
    between = sum((np.bincount(bins, part) ** 2 / np.bincount(bins)).sum() for part in centred.T)
    by_chance = bins.max() / max(1, len(bins) - 1)
    return bool(between > (_MATTERS_FROM + by_chance) * (centred**2).sum())
