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
    contract, design, time = source.contract, source.contract.design, source.contract.data.time
    durations = {
        "data.label_delay": contract.data.label_delay,
        "design.test.last": design.test.last if isinstance(design.test, RollingTest) else None,
        "design.gap": design.gap,
        "design.window": design.window,
        "monitoring.window": contract.monitoring.window,
    }
    for key, duration in durations.items():
        if duration is None:
            continue
        if not time and key != "monitoring.window":
            raise source.error(key, "it needs data.time.", "Name the column of dates.")
        in_days = time_is_date or not time
        if (" " in duration) != in_days:
            found = f"'{time}' holds {'dates' if in_days else 'numbers'}."
            hint = "Give a unit, as in 90 days." if in_days else "Give a number, with no unit."
            raise source.error(key, found if time else "rows are dated by their arrival.", hint)
        if key == "monitoring.window" and not float(duration.split()[0]):
            raise source.error(key, "it holds no row.", "Give a length above 0.")
