"""Cells as text: trimmed, in one Unicode form, and one spelling for a stored number or date."""

import datetime
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from numbers import Integral, Real

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

BLANKS = " \t\r\n\x0b\x0c\x1a\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"
_QUOTED = r"""^(?:"\s*([^"]*?)\s*"|'\s*([^']*?)\s*'|="([^"]*)")$"""

# No column uses these as a level.
NO_VALUE = frozenset({
    "", "?", "nan", "NaN", "NAN", "NaT", "<NA>", "null", "NULL", "Null", "(null)", "\\N",
    "#N/A", "#NA", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!",
})  # fmt: skip
NOT_AVAILABLE = frozenset({"NA", "N/A", "n/a", "N/a", "na", "n.a.", "N.A."})
# Among numbers or dates, these can only mean that there is none.
NO_QUANTITY = NO_VALUE | NOT_AVAILABLE | {
    "None", "none", "NONE", "missing", "Missing", "MISSING", "unknown", "Unknown", "UNKNOWN",
    "-", "--", "---", "–", "—", ".", "..", "-nan", "-NaN", "0000-00-00", "0000-00-00 00:00:00",
}  # fmt: skip


def tidy(cell: str) -> str:
    """Normalises a column name to the form in which it is shown and typed."""
    unquoted = cell.strip(BLANKS)
    if unquoted.endswith(('"', "'")):
        unquoted = re.sub(_QUOTED, r"\1\2\3", unquoted)
    return unicodedata.normalize("NFC", " ".join(unquoted.split()))


def fold(text: str) -> str:
    """Reduces a name or label to a key that its different spellings share."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


def cell_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, bool | np.bool_):
        return str(value)
    if isinstance(value, Integral):
        return str(int(value))
    if isinstance(value, Decimal) and value.is_finite() and value == value.to_integral_value():
        return f"{value.to_integral_value() or 0:.0f}"  # an id may have more digits than a float
    if isinstance(value, Decimal) and value.is_finite() and Decimal(repr(float(value))) != value:
        return f"{value:f}".rstrip("0")
    if isinstance(value, Real | Decimal):
        number = float(value)
        return str(int(number)) if number.is_integer() and abs(number) < 1e21 else repr(number)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):
        return cell_text(value.total_seconds())
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def from_objects(values: Iterable[object]) -> pa.ChunkedArray:
    return pa.chunked_array([[cell_text(value) for value in values]], pa.string())


def is_text(column: pa.ChunkedArray) -> bool:
    return pa.types.is_string(column.type)


def trimmed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Strips blanks. Most columns have none, which their least signed byte shows at once."""
    contents = (np.frombuffer(each.buffers()[2] or b"", np.int8) for each in column.chunks)
    is_bare = all(each.min(initial=127) > ord(" ") for each in contents)
    return column if is_bare else pc.utf8_trim(column, BLANKS)


def is_blank(column: pa.ChunkedArray) -> np.ndarray:
    if not is_text(column):
        return column.is_null(nan_is_null=True).to_numpy()
    return pc.equal(trimmed(column), "").to_numpy()


def matches(values: pa.Array | pa.ChunkedArray, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(values, pattern).to_numpy(zero_copy_only=False)


def among(values: pa.Array, tokens: Iterable[str]) -> np.ndarray:
    return pc.is_in(values, text_array(frozenset(tokens))).to_numpy(zero_copy_only=False)


@lru_cache(maxsize=64)
def text_array(tokens: frozenset[str]) -> pa.Array:
    """Converts a set once, since every column of a wide table is held against the same few."""
    return pa.array(list(tokens), pa.string())


def normalise(values: pa.Array, form: str = "NFC") -> pa.Array:
    foreign = pc.invert(pc.string_is_ascii(values))
    texts = [unicodedata.normalize(form, text) for text in values.filter(foreign).to_pylist()]  # type: ignore[arg-type]
    return pc.replace_with_mask(values, foreign, pa.array(texts, pa.string())) if texts else values


def extract(values: pa.Array, pattern: str) -> tuple[np.ndarray, dict[str, pa.Array]]:
    """Which values match, and each named group; a group is empty where there is no match."""
    found = pc.extract_regex(values, pattern)
    parts = zip(found.type, found.flatten(), strict=True)
    groups = {field.name: part.fill_null("") for field, part in parts}
    return found.is_valid().to_numpy(zero_copy_only=False), groups


@dataclass(frozen=True)
class Levels:
    """A column as its distinct texts, so that work on text is done once for each."""

    values: pa.Array
    codes: np.ndarray  # each row's position in `values`

    @classmethod
    def of(cls, column: pa.ChunkedArray, respelt: Mapping[str, str] | None = None) -> "Levels":
        raw = column.combine_chunks().dictionary_encode(null_encoding="encode")
        levels = cls(raw.dictionary, raw.indices.to_numpy())
        if pa.types.is_integer(column.type):
            texts = levels.values.cast(pa.string()).fill_null("")
        elif not is_text(column):
            texts = from_objects(levels.values.to_pylist()).chunk(0)
        else:
            bare = pc.utf8_trim(levels.values, BLANKS)
            texts = normalise(pc.replace_substring_regex(bare, _QUOTED, r"\1\2\3"))
        if respelt:
            texts = pa.array([respelt.get(text, text) for text in texts.to_pylist()], pa.string())
        return levels.rewritten(texts)

    def rewritten(self, values: pa.Array) -> "Levels":
        if values.equals(self.values):
            return self
        merged = values.dictionary_encode()
        return Levels(merged.dictionary, merged.indices.to_numpy()[self.codes])

    def without_point_zero(self) -> "Levels":
        """Drops a closing .0, since a spreadsheet or a DataFrame may save the code 12 as 12.0."""
        return self.rewritten(pc.replace_substring_regex(self.values, r"^(-?\d+)\.0+$", r"\1"))

    def present(self, tokens: Iterable[str]) -> frozenset[str]:
        return frozenset(self.values.filter(among(self.values, tokens)).to_pylist())

    def series(self, missing: Iterable[str]) -> pd.Series:
        values = pc.if_else(among(self.values, missing), None, self.values)
        return pd.Series(values.take(self.codes), dtype="str")
