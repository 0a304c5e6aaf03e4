"""Finds ids that two files spell in different ways, as spreadsheets and exports leave them."""

import re
from collections.abc import Callable

import pandas as pd

from faircmp_report.reading.ids import is_among

_EXPONENT = r"\d([.,]\d+)?[eE]\+\d+"
_EXACT_DIGITS = 15  # of a spreadsheet's number
_SHAPES_FROM = 10_000  # ids

_Respelling = Callable[[pd.Series], pd.Series]

# What either file may have in any form, applied one after the other.
_NEVER_TELLING: dict[str, _Respelling] = {
    "letter case": lambda ids: ids.str.casefold(),
    "leading zeros": lambda ids: ids.str.replace(r"(^|\D)0+(\d)", r"\1\2", regex=True),
    "spaces or punctuation": lambda ids: ids.str.replace(r"[ _./:-]+", "-", regex=True),
}
# What one file has lost altogether. "train7" and "test7" differ, and so do "1-11" and "11-1".
_LOST: dict[str, _Respelling] = {
    "spaces or punctuation": lambda ids: ids.str.replace(r"[-,'\"{}]", "", regex=True),
    "a prefix or a suffix": lambda ids: ids.str.replace(r"^\D+|\D+$", "", regex=True),
}


def difference(listed: pd.Series, own: pd.Series) -> str | None:
    """Says how some ids of two lists, which share none, are the same ids; or gives None."""
    if listed.empty or own.empty:
        return None
    for ids, others in ((listed, own), (own, listed)):
        if (rounded := ids[ids.str.fullmatch(_EXPONENT)]).size:
            return f"they were rounded to exponent form, as in '{rounded.iloc[0]}'"
        if found := _rounded(ids, others):
            return f"their last digits were rounded, as in {found}"
    sides = [pd.Series(ids.to_numpy(), ids.to_numpy(), dtype="str") for ids in (listed, own)]
    for cause, respelt in _NEVER_TELLING.items():
        sides = [respelt(ids) for ids in sides]
        if found := _pair(sides[0], sides[1]):
            return f"in {cause}, as with {found}"
    for cause, respelt in _LOST.items():
        if found := _pair(sides[0], respelt(sides[1])) or _pair(respelt(sides[0]), sides[1]):
            return f"in {cause}, as with {found}"
    return None


def look_alike(listed: pd.Series, own: pd.Series) -> bool:
    """Whether the lists have ids of one make, such as letters and then digits."""

    def shapes(ids: pd.Series) -> set[str]:
        some = ids.dropna().iloc[:: max(1, len(ids) // _SHAPES_FROM)]
        return {re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+", "a", each)) for each in some}

    return bool(shapes(listed) & shapes(own))


def _pair(first: pd.Series, second: pd.Series) -> str | None:
    """Quotes two ids whose respellings agree. Each series is indexed by the ids as they were."""
    shared = first[is_among(first, second) & (first != "")]
    if shared.empty:
        return None
    return f"'{shared.index[0]}' and '{second.index[second == shared.iloc[0]][0]}'"


def _rounded(ids: pd.Series, others: pd.Series) -> str | None:
    """Finds long numbers that all went through a float, or through a spreadsheet."""
    long, exact = (each[each.str.fullmatch(r"[0-9]{16,40}")] for each in (ids, others))
    roundings: list[Callable[[str], str]] = [
        lambda text: f"{float(text):.0f}",
        lambda text: text[:_EXACT_DIGITS].ljust(len(text), "0"),
    ]
    for rounding in roundings:
        if len(long) and all(rounding(each) == each for each in long):
            after = pd.Series([*map(rounding, exact)], exact.to_numpy(), dtype="str")
            if found := _pair(long.set_axis(long.to_numpy()), after):
                return found
    return None
