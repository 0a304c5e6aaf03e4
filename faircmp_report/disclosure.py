"""What a file that is safe to attach may say of rows, so that it describes no one person.

A figure needs 10 rows of 10 units, and no value of an id or a personal column is named.
`group` is `Targets.group` throughout: each row's unit, or None where every row is its own.
"""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from faircmp_report.contract.secrets import words_of
from faircmp_report.reading.labels import MISSING_LEVEL, is_named_like_id
from faircmp_report.utils.limits import SMALLEST_STRATUM

# The last word of a column's name, where even a frequent value is somebody.
_PERSONAL = re.compile(
    r"(first|last|full|sur|user|nick)?name|e?mail|(tele)?phone|mobile|address|ip|iban|account|ssn"
    "|dob|birth(da(y|te))?|passport|client|customer|patient|doctor|physician|surgeon|nurse|user"
    "|employee|manager|person|agent|owner|member|student|teacher|author|applicant|borrower"
)
_SUFFIXES = {"number", "num", "no", "nr", "code", "ref", "date"}  # as in phone_number
_OF_A_THING = re.compile(
    r"(product|item|brand|category|class|model|plan|segment|task|dataset|department|branch|store"
    r"|shop|site|city|state|region|country)( of)? ?(name|birth)$|(checking|savings?) account$"
)
_MEASURE = re.compile(r"^(n|num|number|count|total) |\b(per|at|as|with|since|from|to) ")
_ANSWERS = {"yes", "no", "y", "n", "true", "false", "0", "1", "0.0", "1.0", MISSING_LEVEL}
_EMAIL = re.compile(r"\S@\S")
_FIRST_ROWS = 1000


def is_personal(column: object) -> bool:
    """Whether a column's name says that its values identify a person or a case."""
    words = words_of(str(column))
    while len(words) > 1 and words[-1] in _SUFFIXES:
        words.pop()
    name = " ".join(words)
    is_somebody = _PERSONAL.fullmatch(words[-1]) and not (
        _OF_A_THING.search(name) or _MEASURE.search(name)
    )
    return bool(is_somebody) or is_named_like_id(str(column))


def may_name(column: object, level: object) -> bool:
    """Whether a level that enough units share may be written out. A yes or no names nobody."""
    text = str(level)
    return text.casefold() in _ANSWERS or not (is_personal(column) or _EMAIL.search(text))


def is_enough(rows: np.ndarray, group: np.ndarray | None) -> bool:
    """Whether these rows, as a mask or as positions, may have a figure of their own.

    Of fewer than 10 units it takes all, since such a figure singles out none of them.
    """
    if (np.count_nonzero(rows) if rows.dtype == bool else len(rows)) < SMALLEST_STRATUM:
        return False
    if group is None:
        return True
    units = group[rows]
    if len(pd.unique(units[:_FIRST_ROWS])) >= SMALLEST_STRATUM:
        return True
    found = len(pd.unique(units))
    return found >= SMALLEST_STRATUM or bool(np.isin(group, units).all())


def large_levels(codes: np.ndarray, group: np.ndarray | None) -> list[int]:
    """Lists the codes whose rows are enough. A negative code is no level."""
    known = codes >= 0
    is_large = np.bincount(codes[known]) >= SMALLEST_STRATUM
    if group is not None and is_large.any():
        units, distinct = pd.factorize(group)
        pairs = pd.unique(codes[known].astype(np.int64) * len(distinct) + units[known])
        is_large &= np.bincount(pairs // len(distinct)) >= min(SMALLEST_STRATUM, len(distinct))
    return np.flatnonzero(is_large).tolist()


def spaced_cuts(order: np.ndarray, cuts: Iterable[int], group: np.ndarray | None) -> list[int]:
    """Keeps those rising places in an order of rows that leave enough rows in every part."""
    kept = [0]
    for cut in cuts:
        if is_enough(order[kept[-1] : cut], group) and is_enough(order[cut:], group):
            kept.append(int(cut))
    return kept[1:]


def group_of(rows: np.ndarray, group: np.ndarray | None) -> np.ndarray | None:
    return None if group is None else group[rows]
