"""Numbers as people write them: either decimal mark, thousands marks, signs and units."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from faircmp_report.reading.cells import (
    among,
    extract,
    is_text,
    matches,
    normalise,
    text_array,
    trimmed,
)

_CURRENCY = r"(?:US|[ACR])?\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD"
_DECORATED = (
    rf"^(?P<open>\(?)(?P<sign>[-+]?) ?(?P<prefix>{_CURRENCY})? ?(?P<inner>[-(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?[.,]??|(?i:inf(?:inity)?))(?P<exponent>[eE][-+]?\d+)?"
    rf"(?P<gap> ?)(?P<suffix>%|{_CURRENCY}|[\pL°][\pL°/]{{0,7}}[23]?)?(?P<minus>-?)(?P<close>\)?)$"
)
# Digits in groups of three, or in India's twos and a three; then the fraction.
_GROUPED = r"[1-9]\d{{0,2}}(?:[{0}' ]\d{{3}})+|[1-9]\d?(?:{0}\d\d)+{0}\d{{3}}"
_DIGITS = rf"^(?:\d*|{_GROUPED})(?:{{1}}\d*)?$|^(?i)inf"
_THOUSANDS = {".": ",", ",": "."}
_NO_TEXT = pa.scalar(None, pa.string())
EITHER_WAY = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"
WITHOUT_UNIT = "Read as numbers, without their unit."
CLOCK = "h:mm"  # the unit of a time of day
_SAME_CURRENCY = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "INR": "₹", "JPY": "¥"}
FEW_VALUES = 12  # no more than this may be codes


@dataclass(frozen=True)
class ParsedValues:
    """Values under each convention that reads the most cells. An unread cell is NaN or NaT."""

    ways: dict[str, np.ndarray]  # the only key is "" where the convention makes no difference
    note: str | None = None
    unit: str = ""

    @classmethod
    def best_of(cls, ways: dict[str, np.ndarray], unit: str = "") -> "ParsedValues":
        first, *others = ways.values()
        if all(np.array_equal(first, other, equal_nan=True) for other in others):
            return cls({"": first}, _note_on(unit), unit)
        unread = {way: np.isnan(values).sum() for way, values in ways.items()}
        best = {way: ways[way] for way in ways if unread[way] == min(unread.values())}
        return cls(best, _note_on(unit), unit)

    @property
    def unread(self) -> np.ndarray:
        return np.isnan(next(iter(self.ways.values())))


def plain_numbers(column: pa.ChunkedArray, missing: Iterable[str]) -> np.ndarray | None:
    """Parses quickly a column in which every cell is a number as a program writes it."""
    if pa.types.is_timestamp(column.type):
        return None
    if not is_text(column):
        return column.cast(pa.float64(), safe=False).to_numpy()
    tokens, cells = text_array(frozenset(missing)), trimmed(column)
    try:
        # A cast that fails is slow, so the first cells are tried alone.
        for part in (cells[:100], cells):
            numbers = pc.if_else(pc.is_in(part, tokens), _NO_TEXT, part).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    return numbers.to_numpy()


def read_numbers(values: pa.Array, unit: str | None = None) -> ParsedValues:
    """Reads distinct texts with a decimal point and with a decimal comma.

    Given a `unit`, a cell in another one is unread. Without it, the cells settle the unit.
    """
    text = normalise(values, "NFKC")
    for written, plain in (("[−–]", "-"), ("’", "'"), ("∞", "inf"), (" +", " ")):
        text = pc.replace_substring_regex(text, written, plain)
    found, parts = extract(text, _DECORATED)
    opened = matches(parts["open"], r"\(") | matches(parts["inner"], r"\(")
    signs = _join(parts["sign"], parts["inner"], parts["minus"])
    found = found & (opened == matches(parts["close"], r"\)")) & ~matches(signs, "..")
    unit, has_unit = _unit(parts, found) if unit is None else (unit, _in_unit(parts, unit))
    percent = matches(parts["suffix"], "%")
    # An exponent moves the point exactly, where dividing by 100 would round twice.
    exponent = pc.if_else(percent, "e-2", parts["exponent"])
    found &= has_unit & ~(percent & matches(parts["exponent"], "."))
    sign = np.where(opened | matches(signs, "-"), -1.0, 1.0)
    ways = {mark: sign * _magnitudes(parts["digits"], exponent, found, mark) for mark in ".,"}
    return ParsedValues.best_of(ways, unit)


def _note_on(unit: str) -> str | None:
    if unit == "%":
        return "Percentages are read as shares of 1."
    if is_currency(unit):
        return "Read as numbers, without their currency."
    return WITHOUT_UNIT if unit else None


def is_currency(unit: str) -> bool:
    return bool(matches(pa.array([unit]), f"^(?:{_CURRENCY})$")[0])


def _unit(parts: dict[str, pa.Array], found: np.ndarray) -> tuple[str, np.ndarray]:
    """The column's one unit, and the cells that agree with it."""
    units = _join(parts["prefix"], parts["suffix"])
    bare = ~matches(units, ".")
    if bare.all():
        return "", bare
    uses = pc.value_counts(units.filter(~bare))
    unit = uses.field("values")[int(np.argmax(uses.field("counts")))].as_py()
    agreeing = pc.equal(units, unit).to_numpy(zero_copy_only=False)
    if unit == "%" or is_currency(unit):
        return unit, _in_unit(parts, unit)
    # "12k" beside "500" is another scale, and "4G" beside "5G" is a name.
    spaced = matches(parts["gap"], " ")[agreeing].all()
    is_unit = agreeing[found].all() and (spaced or agreeing.sum() > FEW_VALUES)
    return (unit, agreeing) if is_unit else ("", bare)


def _in_unit(parts: dict[str, pa.Array], unit: str) -> np.ndarray:
    """Marks the cells that can be in this unit. A spreadsheet stores a number without its unit."""
    units = _join(parts["prefix"], parts["suffix"])
    bare = ~matches(units, ".")
    if unit == "%":  # a bare 0.05 is 5%, but a bare 5 could be either
        bare &= matches(parts["digits"], r"^0*(?:[.,]\d*)?$") | matches(parts["exponent"], "-")
    written = [str(each) for each in units.unique().to_pylist()]
    same = [each for each in written if is_same_unit(each, unit)]
    if not unit and len(currencies := list(filter(is_currency, written))) == 1:
        same += currencies  # a format that the spreadsheet added to plain amounts
    return bare | among(units, same)


def is_same_unit(one: str, other: str) -> bool:
    return _SAME_CURRENCY.get(one, one) == _SAME_CURRENCY.get(other, other)


def _magnitudes(digits: pa.Array, exponent: pa.Array, found: np.ndarray, mark: str) -> np.ndarray:
    thousands = _THOUSANDS[mark]
    fits = found & matches(digits, _DIGITS.format("\\" + thousands, "\\" + mark))
    fits &= ~(matches(digits, "^[iI]") & matches(exponent, "."))
    plain = pc.replace_substring(
        pc.replace_substring_regex(digits, f"[{thousands}' ]", ""), mark, "."
    )
    text = pc.if_else(fits, _join(plain, exponent), None)
    return text.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _join(*parts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")
