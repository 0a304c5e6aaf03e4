"""Features from which a protected column can be told."""

import numpy as np
import pandas as pd

from faircmp_report.evidence.rates import in_first_half, independent_units
from faircmp_report.result.data import FEATURE_ROLES
from faircmp_report.result.insight import Proxy
from faircmp_report.table import columns
from faircmp_report.table.table import Table

_MOST_ROWS, _FEWEST_ON_A_SIDE = 20_000, 15
_LEVELS, _SHOWN = 6, 5
_WEAKEST = 0.3
_STANDARD_ERRORS = 3.5  # many features are tried


def find_proxies(table: Table, protected: list[str], seed: int) -> dict[str, list[Proxy]]:
    if not protected:
        return {}
    rows = columns.some_rows(np.arange(len(table)), _MOST_ROWS, seed)
    targets = table.targets.take(rows)
    units = independent_units(targets)
    learning = in_first_half(units, seed)
    # The rows of one unit are no more evidence of a person's group than one row is.
    per_row = 1.0 if targets.group is None else (units.max() + 1) / len(rows)
    bins = {name: _bins(table.frame[name].take(rows)) for name in table.named(*FEATURE_ROLES)}
    found = {}
    for column in protected:
        levels = targets.strata[column]
        common = columns.common_levels(pd.Series(levels), _LEVELS, targets.group)
        groups = [levels == level for level in common]
        strengths = {
            name: max((_strength(codes, each, learning, per_row) for each in groups), default=0)
            for name, codes in bins.items()
        }
        ranked = sorted(strengths.items(), key=lambda each: -each[1])[:_SHOWN]
        found[column] = [Proxy(column=name, strength=s) for name, s in ranked if s >= _WEAKEST]
    return found


def _bins(values: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(values)
    if len(distinct) > 20 and (columns.is_numeric(values) or columns.is_date(values)):
        return (values.rank(pct=True) * 10).fillna(11).to_numpy().astype(np.int64)
    return codes + 1


def _strength(
    codes: np.ndarray, members: np.ndarray, learning: np.ndarray, per_row: float
) -> float:
    """2 × ROC AUC − 1 of each bin's share of members, learned on other rows; 0 if within chance."""
    size = codes.max() + 1
    learned_in, learned_out, inside, outside = (
        np.bincount(codes[half & side], minlength=size)
        for half in (learning, ~learning)
        for side in (members, ~members)
    )
    if min(inside.sum(), outside.sum()) < _FEWEST_ON_A_SIDE:
        return 0.0
    shares = (learned_in + members.mean()) / (learned_in + learned_out + 1)
    ranks = np.unique(shares, return_inverse=True)[1]
    ins, outs = (np.bincount(ranks, side) / side.sum() for side in (inside, outside))
    strength = float(2 * ins @ (outs.cumsum() - outs / 2) - 1)
    chance = np.sqrt((1 / inside.sum() + 1 / outside.sum()) / 3 / per_row)
    return min(1.0, strength) if strength > _STANDARD_ERRORS * chance else 0.0
