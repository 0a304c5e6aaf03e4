"""Dates and times of day in their common spellings."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from faircmp_report.table.cells import extract, matches, normalise
from faircmp_report.table.numbers import Readings

_MONTHS = (
    "jan(?:uary)?", "feb(?:ruary)?", "mar(?:ch)?", "apr(?:il)?", "may", "june?", "july?",
    "aug(?:ust)?", "sep(?:t|tember)?", "oct(?:ober)?", "nov(?:ember)?", "dec(?:ember)?",
)  # fmt: skip
_CLOCK = r"(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
_ZONE = r" ?(?:z|utc|gmt)?(?:(?P<east>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?"
_DATE = r"(?P<a>\d{1,4})(?P<mark>[-/.]) ?(?P<b>\d\d?)[-/.] ?(?P<c>\d{4}|\d\d?)"
_DATE_AND_TIME = rf"^{_DATE}(?:(?:t|,? +){_CLOCK}{_ZONE})?$"
# Each brings a spelling whose order is certain to year-month-day. A month's name is by now "m3".
_REWRITES = (
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +", ""),
    (r"(\d)(?:st|nd|rd|th)\b", r"\1"),
    (r"^(\d\d?)[-/. ]*m(\d\d?)_[-/, ]*(\d{4}|\d\d)\b", r"y\3-\2-\1"),
    (r"^m(\d\d?)_[-/ ]*(\d\d?)[-/, ]+(\d{4}|\d\d)\b", r"y\3-\1-\2"),
    (r"^(\d{4})[-/ ]*m(\d\d?)_[-/ ]*(\d)", r"\1-\2-\3"),
    (r"^m(\d\d?)_[-/, ]*(\d{4})$", r"\2-\1-1"),
    (r"^y([0-6]\d-)", r"20\1"),
    (r"^y(\d\d-)", r"19\1"),
    (r"^y", ""),
    (r"^((?:19|20)\d\d)[-/](\d\d)$", r"\1-\2-1"),
    (r"^(\d\d?)/((?:19|20)\d\d)$", r"\2-\1-1"),
    (r"^((?:19|20)\d\d)(\d\d)(\d\d)$", r"\1-\2-\3"),
    (r"^(\d{4})年(\d\d?)月(\d\d?)日", r"\1-\2-\3"),
    *((rf"^(\d{{4}})[- ]?q{quarter}$", rf"\1-{3 * quarter - 2}-1") for quarter in (1, 2, 3, 4)),
)
DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "day first", "month first", "year first"
_NOT_A_TIME = np.datetime64("NaT", "us")


def read_dates(values: pa.Array) -> Readings:
    """Reads distinct texts in each order of day, month and year. Zones are brought to UTC."""
    found, parts = extract(_with_plain_dates(values), _DATE_AND_TIME)
    a, b, c = (_numbers(parts[name]) for name in "abc")
    opens_with_year, ends_with_year = matches(parts["a"], "...."), matches(parts["c"], "....")
    short = ~opens_with_year & ~ends_with_year
    # 1.2.10 is a version and 1-2-3 a code.
    padded = matches(parts["a"], "^..$") & matches(parts["b"], "..")
    found = found & (~short | (matches(parts["c"], "..") & (padded | matches(parts["mark"], "/"))))
    year = np.where(short, _full_year(c), c)
    orders = {DAY_FIRST: (year, b, a), MONTH_FIRST: (year, a, b)}
    if (found & short & matches(parts["mark"], "-")).any():
        orders[YEAR_FIRST] = (_full_year(a), b, c)
    time = np.round((_seconds(parts) - _zone_seconds(parts)) * 1e6).astype("timedelta64[us]")
    certain = _days(a, b, c)
    ways = {
        order: np.where(
            found, np.where(opens_with_year, certain, _days(*fields)) + time, _NOT_A_TIME
        )
        for order, fields in orders.items()
    }
    return Readings.best_of(ways)


def read_dates_as(values: pa.Array, date_format: str) -> Readings:
    dates = pd.to_datetime(values.to_pandas(), format=date_format, errors="coerce", utc=True)
    return Readings({"": dates.dt.tz_localize(None).to_numpy("datetime64[us]")})


def read_clock_times(values: pa.Array) -> Readings:
    found, parts = extract(pc.utf8_lower(values), f"^{_CLOCK}$")
    hours = np.where(found & matches(values, ":"), _seconds(parts) / 3600, np.nan)
    return Readings({"": hours}, "Times of day are read as hours since midnight.")


def order_of(date_format: str) -> str | None:
    places = {DAY_FIRST: "%d", MONTH_FIRST: "%m", YEAR_FIRST: "%y"}
    found = {order: date_format.lower().find(code) for order, code in places.items()}
    return min(found, key=found.__getitem__) if min(found.values()) >= 0 else None


def _with_plain_dates(values: pa.Array) -> pa.Array:
    text = pc.utf8_lower(normalise(values, "NFKC"))
    if matches(text, r"^\d{4}-\d\d-\d\d").all():
        return text
    if matches(text, "[a-z]{3}").any():
        for number, name in enumerate(_MONTHS, 1):
            text = pc.replace_substring_regex(text, rf"{name}\.?([^a-z]|$)", rf"m{number}_\1")
    for pattern, replacement in _REWRITES:
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _numbers(digits: pa.Array) -> np.ndarray:
    return pc.if_else(pc.equal(digits, ""), "0", digits).cast(pa.float64()).to_numpy()


def _full_year(year: np.ndarray) -> np.ndarray:
    return year + np.where(year < 70, 2000, 1900)


def _days(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    months = ((year - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype(np.int64).astype("timedelta64[D]")
    real = (year >= 1) & (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    return np.where(real, days, _NOT_A_TIME)


def _seconds(parts: dict[str, pa.Array]) -> np.ndarray:
    hour, minute, second = (_numbers(parts[name]) for name in ("hour", "minute", "second"))
    real = (hour <= 24) & (minute < 60) & (second < 61)
    hour = np.where(matches(parts["half"], "m"), hour % 12, hour) + 12 * matches(parts["half"], "p")
    return np.where(real, hour * 3600 + minute * 60 + second, np.nan)


def _zone_seconds(parts: dict[str, pa.Array]) -> np.ndarray:
    seconds = _numbers(parts["zone_hour"]) * 3600 + _numbers(parts["zone_minute"]) * 60
    return np.where(matches(parts["east"], "-"), -seconds, seconds)
