"""Arithmetic on many time series at once: steps, and what was known at a cutoff."""

import numpy as np
import pandas as pd

_WEEK = 7 * 86_400
_SLACK = 0.15  # of a step: months differ in length, and so do days when the clocks change
_LONGEST_LAG, _MOST_VALUES = 400, 50_000  # of the search for a season
_CLEARLY_LESS = 0.95


class Series:
    """The known values of many series, each at its number of steps from the series' start.

    A time that is missing leaves a gap, so that a season always spans the same length of time.
    """

    def __init__(self, points: pd.DataFrame, *, are_dates: bool) -> None:
        """`points` has a `series` code, a `time` and a `value`, with no time twice in a series."""
        points = points.sort_values(["series", "time"], ignore_index=True)
        self._start, self._slots = float(points["time"].min()), np.zeros(0)
        self._step = _usual(points.groupby("series")["time"].diff())
        if are_dates and (in_a_week := _WEEK / self._step) > 1.5:
            # Weekends or nights on which no series ever has a value are no gaps.
            self._in_a_week = round(in_a_week)
            if abs(in_a_week - self._in_a_week) < 0.01:
                self._slots = np.unique(self._whole_steps(points["time"]) % self._in_a_week)
        points["place"] = self._places(points["time"])
        apart = points.groupby("series")["place"].diff()
        # A series may be coarser than the others, as a yearly one among monthly ones is.
        least = apart.groupby(points["series"]).transform("min")
        points["stride"] = least.where(least > 1.5, 1.0)
        steps = (apart / points["stride"]).round().clip(lower=1).fillna(0).astype(np.int64)
        self._points = points.assign(step=steps.groupby(points["series"]).cumsum())

    def _whole_steps(self, time: pd.Series) -> np.ndarray:
        return np.floor((time.to_numpy() - self._start) / self._step + _SLACK)

    def _places(self, time: pd.Series) -> np.ndarray:
        if not len(self._slots):
            return (time.to_numpy() - self._start) / self._step
        weeks, slot = np.divmod(self._whole_steps(time), self._in_a_week)
        return weeks * len(self._slots) + np.searchsorted(self._slots, slot, "right") - 1.0

    def forecasts(self, rows: pd.DataFrame, seasons: list[int]) -> pd.DataFrame:
        """Describes forecasts, given as the `series` and `time` of a point and an earlier `cutoff`.

        It gives the `horizon`, and the `age` of the last value known at the cutoff, in steps. For
        each season M, `naive M` is the naive forecast, and `absolute M` and `squared M` are its
        mean errors on the history. Any `seasons` are joined by the one that the history shows.
        Nothing after the cutoff is read.
        """
        points, keys = self._points, ["series", "time"]
        step = rows[keys].merge(points, how="left", on=keys)["step"]
        last = _nearest(rows, points, ["series"])
        first = _nearest(rows, points, ["series"], direction="forward", allow_exact_matches=False)
        to_first = (first["place"] - self._places(rows["cutoff"])) / first["stride"]
        horizon = step - first["step"] + np.ceil(to_first - _SLACK).clip(lower=1)
        found = {"horizon": horizon, "age": step - horizon - last["step"]}
        shown = [self._season(rows, horizon)] if seasons else []
        for season in sorted({*seasons, *shown}):
            in_phase = _nearest(
                rows.assign(phase=step % season),
                points.assign(phase=points["step"] % season),
                ["series", "phase"],
            )
            found[f"naive {season}"] = in_phase["value"].fillna(last["value"])
            errors = _nearest(rows, self._mean_errors(season), ["series"])
            found |= {f"{kind} {season}": errors[kind] for kind in ("absolute", "squared")}
        return pd.DataFrame(found)

    def _season(self, rows: pd.DataFrame, horizons: pd.Series) -> int:
        """Finds the season whose naive forecast did best at these horizons, before any cutoff.

        A season must clearly beat its divisors, of which 1 is the plain naive forecast.
        """
        first = rows.groupby("series")["cutoff"].min()
        change = _change_by_lag(
            self._points[self._points["time"] <= self._points["series"].map(first)]
        )
        steps = np.unique(horizons[horizons < len(change) / 2]).astype(np.int64)
        lags = {m: m * -(-steps // m) for m in range(1, len(change)) if len(steps)}
        errors = {m: change[each].mean() for m, each in lags.items() if each[-1] < len(change)}
        errors = {m: error for m, error in errors.items() if np.isfinite(error)}
        best = min(errors, key=errors.__getitem__, default=1)
        alike = (m for m in errors if best % m == 0 and _CLEARLY_LESS * errors[m] <= errors[best])
        return next(alike, 1)

    def _mean_errors(self, season: int) -> pd.DataFrame:
        """Gives each point the mean errors of the seasonal naive forecast up to it."""
        points, keys = self._points, ["series", "step"]
        moved = points.assign(step=points["step"] + season)
        error = (points["value"] - points[keys].merge(moved, how="left", on=keys)["value"]).abs()
        error = error.mask(error <= 1e-12 * points["value"].abs(), 0)  # mere rounding
        terms = pd.DataFrame({"absolute": error, "squared": error**2, "count": 1.0 * error.notna()})
        totals = terms.fillna(0).groupby(points["series"]).cumsum()
        return points[["series", "time"]].join(totals.div(totals["count"], axis=0))


def _change_by_lag(points: pd.DataFrame) -> np.ndarray:
    """Gives the mean absolute change over 0, 1, 2… steps, with each series on its own scale."""
    back = points.groupby("series")["step"].transform("max") - points["step"]
    points = points.assign(back=back)[back < 3 * _LONGEST_LAG]
    if points.empty:
        return np.zeros(0)
    place, width = pd.factorize(points["series"])[0], int(points["back"].max()) + 1
    row, rest = np.divmod(place, 1 + place[-1] * width // _MOST_VALUES)
    points, row = points[rest == 0], row[rest == 0]
    scale = points.groupby("series")["value"].transform("std")
    varies = scale > 1e-12 * points["value"].abs()
    values = np.full((row[-1] + 1, width), np.nan)
    values[row, points["back"]] = points["value"] / scale.where(varies)
    change = np.full(min(_LONGEST_LAG, 2 * width // 3) + 1, np.nan)
    for lag in range(1, len(change)):
        changes = np.abs(values[:, lag:] - values[:, :-lag])
        if (known := changes[np.isfinite(changes)]).size:
            change[lag] = known.mean()
    return change


def _usual(apart: pd.Series) -> float:
    """Finds the length of a step: the commonest distance, averaged with those near it."""
    if apart.isna().all():
        return 1.0
    commonest = apart.mode().iloc[0]
    usual = apart[(apart / commonest - 1).abs() < _SLACK]
    return float(commonest if (usual == commonest).mean() > 0.9 else usual.mean())


def _nearest(
    rows: pd.DataFrame, points: pd.DataFrame, by: list[str], **how: str | bool
) -> pd.DataFrame:
    """Gives each row the point that is nearest to its cutoff: by default, the last up to it."""
    asked = rows[[*by, "cutoff"]].sort_values("cutoff")
    found = pd.merge_asof(
        asked, points.sort_values("time"), left_on="cutoff", right_on="time", by=by, **how
    )
    return found.set_axis(asked.index).sort_index()
