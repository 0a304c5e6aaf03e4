"""Which earlier rows a model may train on, given when it starts to predict."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from faircmp_report.contract import LoadedContract
from faircmp_report.contract.model import RollingTest


def before(time: float, duration: str | None) -> float:
    """Subtracts a duration from a time, which for a date is its seconds since 1970.

    Months and years are those of the calendar.
    """
    amount, _, unit = (duration or "0").partition(" ")
    if not unit:
        return time - float(amount)
    # To pandas, `year=1` is the year 1, and `years=1` a length.
    length = pd.DateOffset(**{f"{unit.removesuffix('s')}s": int(amount)})
    try:
        return float((pd.Timestamp(time, unit="s") - length).timestamp())
    except (ValueError, OverflowError):  # longer than any table
        return -np.inf


@dataclass(frozen=True)
class Calendar:
    gap: str | None = None
    window: str | None = None

    def trainable(self, time: np.ndarray, start: float | None) -> np.ndarray:
        """Selects the rows that a fit may see, given the gap and the window.

        `start` is the time of the first scored row; None is after the last of `time`.
        """
        if start is None:
            return time > before(time.max(), self.window) if self.window else np.isfinite(time)
        end = before(start, self.gap)
        return (time < end) & (time >= (before(end, self.window) if self.window else -np.inf))


def check_calendar(source: LoadedContract, time_is_date: bool) -> None:
    design = source.contract.design
    last = design.test.last if isinstance(design.test, RollingTest) else None
    for key, duration in {"test.last": last, "gap": design.gap, "window": design.window}.items():
        if duration is None:
            continue
        if not (time := source.contract.data.time):
            raise source.error(f"design.{key}", "it needs data.time.", "Name the column of dates.")
        if (" " in duration) != time_is_date:
            found = f"'{time}' holds {'dates' if time_is_date else 'numbers'}."
            hint = "Give a unit, as in 90 days." if time_is_date else "Give a number, with no unit."
            raise source.error(f"design.{key}", found, hint)
