"""Parses dates and times of day. One order of day, month and year must fit a whole column."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from faircmp_report.reading.cells import extract, matches, normalise
from faircmp_report.reading.numbers import CLOCK, ParsedValues

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "day first", "month first", "year first"
SERIAL = "spreadsheet serial numbers"
_DAY_ZERO, _DAY = np.datetime64("1899-12-30", "us"), np.timedelta64(1, "D")
_SERIALS = (29_221, 62_094)  # 1980 to 2069
_FORMATS = {
    DAY_FIRST: [f"%d{mark}%m{mark}{year}" for mark in "/.-" for year in ("%Y", "%y")],
    MONTH_FIRST: [f"%m{mark}%d{mark}{year}" for mark in "/.-" for year in ("%Y", "%y")],
    YEAR_FIRST: ["%y-%m-%d"],
}
_UNAMBIGUOUS_FORMATS = [
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y-%m", "%Y/%m", "%m/%Y", "%Y年%m月%d日",
    "%d %b %Y", "%b %d %Y", "%Y %b %d", "%b %Y", "%d %b %y", "%b %d %y",
]  # fmt: skip
# pandas would take these for dates: words such as "today", whole numbers, versions such as
# 1.2.10, codes such as 1-2-34 or 1234-5, and the year 0000.
_NOT_DATES = (
    r"^(?:\D*|\d{1,7}|(?:\d[-.]\d\d?|\d\d[-.]\d)[-.]\d\d|\d{4}[-/]\d)$|\b0000\b"
    r"|^(?:\d\d?/)?(?:[03-9]\d|1[0-8]|2[1-9])\d\d(?:\d{4}|[-/]\d\d)?$"
)
_RESPELLINGS = (
    (r"(\d)(?:st|nd|rd|th)\b", r"\1"),
    (r"([-/.]) ", r"\1"),
    (r"[-/., ]*([a-z]{3})(?:r?uary|t?ember|ober|ust|ch|il|[ety])?[-/., ]*", r" \1 "),
    (r"( \d\d?)[-/, ]+(\d+)$", r"\1 \2"),
    (r"^ ", ""),
    *((rf"^(\d{{4}})[- ]?q{quarter}$", rf"\1-{3 * quarter - 2}-1") for quarter in (1, 2, 3, 4)),
)
_CENTURY = np.datetime64("2069-01-01") - np.datetime64("1969-01-01")
_TO_9999 = np.datetime64("9999-01-01") - np.datetime64("1999-01-01")
# Times of day have a pattern of their own, since pandas refuses 24:00.
_CLOCK = r"(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
_ZONE = r" ?(?:z|utc|gmt)?(?:(?P<east>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
_DATE_AND_TIME = rf"^{_WEEKDAY}(?P<date>.{{6,}}?)(?:(?:t|,? +){_CLOCK}{_ZONE})?$"


def read_dates(values: pa.Array) -> ParsedValues:
    """Reads distinct texts in each order of day, month and year. Zones are brought to UTC."""
    _, parts = extract(pc.utf8_lower(normalise(values, "NFKC")), _DATE_AND_TIME)
    time = np.round((_seconds(parts) - _zone_seconds(parts)) * 1e6).astype("timedelta64[us]")
    days = parts["date"].dictionary_encode()  # a million timestamps hold few distinct days
    texts = days.dictionary
    for pattern, replacement in _RESPELLINGS:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    texts = pc.if_else(matches(texts, _NOT_DATES), "", texts)
    dates = np.full(len(texts), "NaT", "datetime64[us]")
    unambiguous = _fill_dates(dates, texts, _UNAMBIGUOUS_FORMATS)
    orders = list(_FORMATS) if matches(texts, r"^\d\d-\d\d-\d\d$").any() else list(_FORMATS)[:2]
    ways = {order: _fill_dates(unambiguous, texts, _FORMATS[order]) for order in orders}
    return ParsedValues.best_of(
        {order: ways[order][days.indices.to_numpy()] + time for order in ways}
    )


def read_dates_as(values: pa.Array, date_format: str) -> ParsedValues:
    return ParsedValues({"": _to_datetime(values, date_format)})


def read_clock_times(values: pa.Array) -> ParsedValues:
    found, parts = extract(pc.utf8_lower(values), f"^{_CLOCK}$")
    hours = np.where(found & matches(values, ":"), _seconds(parts) / 3600, np.nan)
    return ParsedValues({"": hours}, "Times of day are read as hours since midnight.", CLOCK)


def are_serials(numbers: np.ndarray) -> bool:
    known = numbers[~np.isnan(numbers)]
    return bool(len(known) and _SERIALS[0] <= known.min() and known.max() < _SERIALS[1])


def from_serials(days: np.ndarray) -> np.ndarray:
    whole = np.floor(days)
    time = np.round((days - whole) * 86_400e6).astype("timedelta64[us]")
    return _DAY_ZERO + whole.astype("timedelta64[D]") + time


def to_serials(dates: np.ndarray) -> np.ndarray:
    """Converts dates to a spreadsheet's day numbers, to the 15 digits that it writes."""
    return np.round((dates - _DAY_ZERO) / _DAY, 10)


def order_of(date_format: str) -> str | None:
    places = {DAY_FIRST: "%d", MONTH_FIRST: "%m", YEAR_FIRST: "%y"}
    found = {order: date_format.lower().find(code) for order, code in places.items()}
    return min(found, key=found.__getitem__) if min(found.values()) >= 0 else None


def _to_datetime(texts: pa.Array, date_format: str) -> np.ndarray:
    # Databases write "no end" as a day of 9999, which pandas 2 cannot hold; 1999 has its calendar.
    near = pc.replace_substring_regex(texts, r"^9999\b|\b9999$", "1999")
    dates = pd.to_datetime(near.to_pandas(), format=date_format, errors="coerce", utc=True)
    moved = pc.not_equal(near, texts).fill_null(False).to_numpy(zero_copy_only=False)
    return dates.dt.tz_localize(None).to_numpy("datetime64[us]") + moved * _TO_9999


def _fill_dates(dates: np.ndarray, texts: pa.Array, formats: list[str]) -> np.ndarray:
    """Fills each gap in `dates` by the first format that fits its text."""
    dates = dates.copy()
    for date_format in formats:
        gaps = np.isnat(dates)
        found = _to_datetime(texts.filter(gaps), date_format)
        if "%y" in date_format:  # two-digit years run from 1970, and pandas starts at 1969
            found = np.where(found < np.datetime64("1970"), found + _CENTURY, found)
        dates[gaps] = found
    return dates


def _numbers(digits: pa.Array) -> np.ndarray:
    return pc.if_else(pc.equal(digits, ""), "0", digits).cast(pa.float64()).to_numpy()


def _seconds(parts: dict[str, pa.Array]) -> np.ndarray:
    hour, minute, second = (_numbers(parts[name]) for name in ("hour", "minute", "second"))
    real = (hour <= 24) & (minute < 60) & (second < 61)
    hour = np.where(matches(parts["half"], "m"), hour % 12, hour) + 12 * matches(parts["half"], "p")
    return np.where(real, hour * 3600 + minute * 60 + second, np.nan)


def _zone_seconds(parts: dict[str, pa.Array]) -> np.ndarray:
    seconds = _numbers(parts["zone_hour"]) * 3600 + _numbers(parts["zone_minute"]) * 60
    return np.where(matches(parts["east"], "-"), -seconds, seconds)
