"""What may be shown of a column: quantiles and common levels, never one person's value."""

from typing import Any

import numpy as np
import pandas as pd

from faircmp_report import disclosure
from faircmp_report.result.insight import Condition
from faircmp_report.utils.limits import SMALLEST_STRATUM

_LONGEST_LEVEL = 60  # characters; a longer one is free text


def is_numeric(values: pd.Series) -> bool:
    return pd.api.types.is_any_real_numeric_dtype(values)


def is_date(values: pd.Series) -> bool:
    return pd.api.types.is_datetime64_any_dtype(values)


def as_floats(values: pd.Series) -> np.ndarray:
    return values.to_numpy(np.float64, na_value=np.nan)


def rounded(value: float) -> float:
    return float(f"{value:.6g}")


def quantiles(values: np.ndarray, shares: Any, group: np.ndarray | None) -> dict[float, float]:
    """Computes the quantiles that have enough rows and units on each side."""
    known = values[~np.isnan(values)]
    shown = [s for s in shares if min(s, 1 - s) * len(known) >= SMALLEST_STRATUM - 1e-9]
    found = np.quantile(known, shown).tolist() if shown else []
    return {
        share: rounded(value)
        for share, value in zip(shown, found, strict=True)
        if all(disclosure.is_enough(side, group) for side in (values <= value, values >= value))
    }


def common_levels(values: pd.Series, most: int, group: np.ndarray | None) -> dict[Any, int]:
    """Counts the rows of each level that may be named, the most common first."""
    codes, levels = pd.factorize(values)
    rows = np.bincount(codes[codes >= 0])
    named = [
        (levels[at], int(rows[at]))
        for at in disclosure.large_levels(codes, group)
        if len(str(levels[at])) <= _LONGEST_LEVEL and disclosure.may_name(values.name, levels[at])
    ]
    return dict(sorted(named, key=lambda each: (-each[1], str(each[0])))[:most])


def is_quotable(values: pd.Series) -> bool:
    """Whether numbers or dates may be given of a column. A flag of 0 and 1 identifies nobody."""
    return not disclosure.is_personal(values.name) or bool(values.dropna().isin([0, 1]).all())


def some_rows(rows: np.ndarray, most: int, seed: Any) -> np.ndarray:
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def number_text(value: float) -> str:
    return np.format_float_positional(value, trim="-")


def in_range(column: str, above: float | None, up_to: float | None) -> Condition:
    if up_to is None:
        text = f"{column} > {number_text(above or 0.0)}"
    else:
        text = f"{column} ≤ {number_text(up_to)}"
        text = text if above is None else f"{number_text(above)} < {text}"
    return Condition(column=column, above=above, up_to=up_to, text=text)


def among(column: str, levels: list[str]) -> Condition:
    return Condition(column=column, levels=levels, text=f"{column} is {' or '.join(levels)}")


def not_among(column: str, levels: list[str]) -> Condition:
    text = f"{column} is not {' or '.join(levels)}"
    return Condition(column=column, not_levels=levels, text=text)


def is_missing(column: str) -> Condition:
    return Condition(column=column, missing=True, text=f"{column} is missing")
