"""Numbers as they are typeset: real minus signs, and only the digits that mean something."""

import datetime
import math
from collections.abc import Iterable
from decimal import Decimal

MOST_DECIMALS = 8
UNKNOWN = "–"
_MONTHS = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip


def decimals_for(size: float, digits: int = 1) -> int:
    """The decimals at which `size` shows this many significant digits."""
    return max(0, places_for(size, digits))


def places_for(size: float, digits: int = 1) -> int:
    """As `decimals_for`, but negative where the last of those digits is left of the units."""
    return digits - 1 - math.floor(math.log10(abs(size)) + 1e-9) if size else 0


def fixed(value: float | None, decimals: int = 0, *, signed: bool = False) -> str:
    """Formats a number with fixed decimals. Negative ones round to tens, hundreds and so on."""
    if value is None:
        return UNKNOWN
    if decimals < 0:
        value, decimals = round(value, decimals), 0
    if abs(value) >= 1e13 or (decimals > MOST_DECIMALS and 0 < abs(value) < 1e-4):
        text = f"{value:.2e}"
    else:
        text = f"{value:z,.{min(decimals, MOST_DECIMALS)}f}"
    if signed and value > 0 and text.strip("0.,"):
        text = "+" + text
    return text.replace("-", "−")


def decimals_apart(values: Iterable[float], limit: float, decimals: int) -> int:
    """Adds decimals where rounding would put a value on, or across, the limit that it misses."""
    others = [value for value in values if abs(value - limit) > 1e-12]
    for enough in range(decimals, decimals + 6):
        if all((round(value, enough) - limit) * (value - limit) > 0 for value in others):
            return enough
    return decimals + 6


def span(interval: tuple[float, float] | None, decimals: int) -> str:
    if interval is None:
        return UNKNOWN
    return f"{fixed(interval[0], decimals)} to {fixed(interval[1], decimals)}"


def rough(value: float | None, digits: int = 2) -> str:
    """Formats a lone figure, such as a timing, to a few significant digits."""
    if value is None:
        return UNKNOWN
    return fixed(value, decimals_for(float(f"{value:.{digits}g}"), digits))


def as_written(value: float) -> str:
    """Formats a figure from the contract, with no digit lost and none added."""
    written = Decimal(f"{value:.12g}")
    return (f"{written:,f}" if abs(written.adjusted()) < 13 else f"{value:g}").replace("-", "−")


def about(count: float) -> str:
    """Formats an estimated count, rounded up to two significant digits."""
    step = 10 ** max(0, len(str(int(count))) - 2)
    return fixed(math.ceil(count / step) * step)


def column(values: Iterable[float | None], most: int = 3) -> list[str]:
    """Formats figures with one number of decimals, so that they align on the point."""
    values = list(values)
    decimals = min(most, max((decimals_for(value, 2) for value in values if value), default=0))
    least = 10**-decimals
    return [
        f"< {fixed(least, decimals)}" if value and 0 < value < least / 2 else fixed(value, decimals)
        for value in values
    ]


def percent(share: float | None, decimals: int = 0, *, signed: bool = False) -> str:
    """Formats a share as a percentage, and never rounds a part to 0% or 100%."""
    if share is None:
        return UNKNOWN
    step = 10**-decimals
    if not signed and 0 < share * 100 < step / 2:
        return f"< {fixed(step, decimals)}%"
    if not signed and 100 - step / 2 <= share * 100 < 100 - 1e-9:
        return f"> {fixed(100 - step, decimals)}%"
    return fixed(share * 100, decimals, signed=signed) + "%"


def p_value(p: float | None) -> str:
    return "< 0.001" if p is not None and p < 0.001 else fixed(p, 3)


def byte_size(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{rough(size / scale)} {unit}"
    return f"{fixed(size)} bytes"


def day(date: datetime.date) -> str:
    # strftime would follow the machine's locale.
    return f"{date.day} {_MONTHS[date.month - 1]} {date.year}"


def moment(time: datetime.datetime) -> str:
    return f"{time.astimezone(datetime.UTC):%Y-%m-%d %H:%M} UTC"
