"""Years of nights with a model in use, judged by the product's own limits and drift tests.

A bootstrap on every night of every year would take hours. So running sums find the nights on which
an estimate is well past its limit, as a broken one must be, and the product judges those.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy.report import table
from benchmarks.accuracy.stages import generator
from benchmarks.accuracy.tally import Rate
from faircmp_report.contract import Contract
from faircmp_report.decision.assessment import metric_finder
from faircmp_report.decision.measures import default_margin, in_units
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.insight.monitoring import limit_from
from faircmp_report.metrics.lookup import describe
from faircmp_report.monitoring.drift import bins_of, distributions, judge_drift
from faircmp_report.monitoring.limits import Budget, PredictedRows, judge
from faircmp_report.monitoring.new_rows import DAY, Window
from faircmp_report.predictions import Output, Predictions
from faircmp_report.result.candidate import Score
from faircmp_report.result.insight import MonitoringLimit
from faircmp_report.shift.measurement import LARGE
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.task.targets import Targets

ACCURACY, FALLEN = 0.85, 0.78
_DEVELOPMENT, _APPROVED_ON, _A_NIGHT, _WINDOW, _YEAR = 800, 1000, 50, 30, 365
_FALLS_AFTER, _MOST_NIGHTS = 60, 120
_SCREEN = 1.5  # standard errors; the product asks for more than 2
_SEGMENT = ("region", "north")
_CONTRACT = Contract.model_validate(
    {"data": {"path": "t.csv", "target": "y", "strata": "region", "protected": "sex"}}
)
_CONSTRAINTS = [
    MonitoringLimit(metric="recall", limit=0.82, expected=None, side="min", source="constraint"),
    MonitoringLimit(
        metric="selection_ratio",
        by="sex",
        limit=0.8,
        expected=None,
        side="min",
        source="constraint",
    ),
]


@dataclass(frozen=True)
class Stream:
    name: str
    has_time: bool
    day_sd: float = 0  # of each day's own accuracy


STREAMS = [
    Stream("no time column", has_time=False),
    Stream("time order", has_time=True),
    Stream("time order, days differ", has_time=True, day_sd=0.03),
]


class Year:
    """An approval on 1,000 rows, and the nights after it. `fall` is the night before the fall."""

    def __init__(self, stream: Stream, number: int, nights: int, fall: int | None = None) -> None:
        rng = generator("monitoring", stream.name, number, str(fall))
        size = _APPROVED_ON + nights * _A_NIGHT
        day = np.arange(size) // _A_NIGHT
        self._night = day - _APPROVED_ON // _A_NIGHT + 1
        chance = np.where(self._night > (nights if fall is None else fall), FALLEN, ACCURACY)
        truth = rng.integers(2, size=size)
        is_right = rng.random(size) < chance + stream.day_sd * rng.normal(size=day[-1] + 1)[day]
        self._decided = np.where(is_right, truth, 1 - truth)
        self._output = Output("probability", self._decided, (self._decided + rng.random(size)) / 2)
        levels = {"sex": ["f", "m"], "region": ["north", "south"]}
        strata = {k: np.array(v, object)[rng.integers(2, size=size)] for k, v in levels.items()}
        time = 1.0 * day * DAY if stream.has_time else None
        self._targets = Targets("binary", ("0", "1"), truth, time=time, strata=strata)
        self._columns: dict[str | None, pd.Series] = {
            name: pd.Series(rng.normal(size=size)) for name in "abc"
        }
        self._columns[None] = pd.Series(self._output.scores)
        # With no time column a fifth of the new rows are test rows, which stay sealed.
        is_open = stream.has_time | (rng.random(size) < _DEVELOPMENT / _APPROVED_ON)
        self._new, self._nights = np.flatnonzero((self._night > 0) & is_open), nights
        self._approve()

    def _approve(self) -> None:
        names = ["accuracy", *(limit.metric for limit in _CONSTRAINTS)]
        self._metrics = metric_finder(self._targets, Path())(_CONTRACT, names)
        accuracy, sides = (
            self._metrics["accuracy"],
            np.split(np.arange(_APPROVED_ON), [_DEVELOPMENT]),
        )

        def score(rows: np.ndarray, where: tuple[str, str] | None = None) -> Score:
            board = Scoreboard(_CONTRACT, self._targets.take(rows), SplitPlan.single(len(rows)))
            return board.scores([accuracy], self._predicted(rows), None, where)["accuracy"]

        validation = score(sides[0])
        margin = in_units(default_margin(describe(accuracy, self._targets)), validation.score)
        guardrail = limit_from("accuracy", True, score(sides[0], _SEGMENT), 0.01)[0]
        self.limits = [
            *limit_from("accuracy", True, validation, margin, score(sides[1])),
            guardrail.model_copy(update={"source": "guardrail", "stratum": _SEGMENT}),
            *_CONSTRAINTS,
        ]
        self._references = [
            distributions({name: column[rows]}, self._targets.take(rows))[0]
            for name, column in self._columns.items()
            for rows in [sides[name is None]]
        ]
        self._budget = Budget(len(self.limits) - 1 + len(self._references))

    def _predicted(self, rows: np.ndarray) -> Predictions:
        return Predictions((self._output.take(rows),))

    def alarms(self) -> Iterator[int]:
        """Yields the nights on which a limit is broken."""
        past, drifts = self._past_limits(), self._drifts()
        for night in np.flatnonzero(past.any(axis=0) | drifts) + 1:
            limits = [each for each, at in zip(self.limits, past, strict=True) if at[night - 1]]
            if self.is_broken(night, limits):
                yield int(night)

    def is_broken(self, night: int, limits: list[MonitoringLimit]) -> bool:
        rows = self._new[self._night[self._new] <= night]
        recent = Window(None, in_days=True).holds(1.0 * self._night[rows] * DAY)
        scored = PredictedRows(_CONTRACT, self._targets.take(rows), self._predicted(rows))
        judged = judge(limits, self._metrics, scored, recent, self._budget, 0.5)
        columns = {name: column[rows[recent]] for name, column in self._columns.items()}
        drift = judge_drift(self._references, columns, columns, self._budget.level())
        spans = [span for each in judged for span in (each.recent, each.overall)]
        return any(each.status == "broken" for each in (*spans, *drift))

    def _sums(self, values: np.ndarray) -> np.ndarray:
        """Gives each night's sum over the window, and over all new rows."""
        overall = np.bincount(self._night[self._new], values[self._new], self._nights + 1).cumsum()
        earlier = np.concatenate([np.zeros(_WINDOW), overall[:-_WINDOW]])
        return np.array([overall - earlier, overall])[:, 1:]

    def _past_limits(self) -> np.ndarray:
        """By limit and night, whether an estimate is past it; a share by `_SCREEN`."""
        truth, strata = self._targets.truth, self._targets.strata
        is_right = self._decided == truth

        def share(values: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            rows = self._sums(among).clip(1)
            found = self._sums(values * among) / rows
            return found, _SCREEN * np.sqrt(found * (1 - found) / rows)

        masks = truth >= 0, strata[_SEGMENT[0]] == _SEGMENT[1], truth == 1
        upper = [np.add(*share(is_right, among)) for among in masks]
        rates = np.array([share(self._decided, strata["sex"] == sex)[0] for sex in "fm"])
        upper.append(rates.min(axis=0) / rates.max(axis=0))
        bounds = np.array([limit.limit for limit in self.limits])
        return (np.array(upper) < bounds[:, None, None]).any(axis=1)

    def _drifts(self) -> np.ndarray:
        """By night, whether some column's PSI is anywhere near its limit."""
        near = np.zeros(self._nights, dtype=bool)
        for reference in self._references:
            bins = bins_of(reference, self._columns[reference.column])
            now = np.array([self._sums(bins == n)[0] for n in range(reference.bins - 1)]) + 0.5
            then = np.array(reference.counts[:-1])[:, None] + 0.5
            now, then = now / now.sum(axis=0), then / then.sum()
            near |= ((now - then) * np.log(now / then)).sum(axis=0) > LARGE / 2
        return near


def study(stream: Stream, years: int) -> dict[str, str]:
    false = Rate(sum(any(Year(stream, n, _YEAR).alarms()) for n in range(years)), years)
    waits = [wait(stream, number) for number in range(years // 4)]
    median, late = np.quantile(waits, [0.5, 0.9], method="higher")
    return {
        "calm years with a false alarm": str(false),
        "nights until a fall shows, median": f"{median:.0f}",
        "90th percentile": f"{late:.0f}" if np.isfinite(late) else f"over {_MOST_NIGHTS}",
    }


def wait(stream: Stream, number: int) -> float:
    """The nights from a fall, two calm months after approval, to its alarm."""
    year = Year(stream, number, _FALLS_AFTER + _MOST_NIGHTS, _FALLS_AFTER)
    return next((night for night in year.alarms() if night > _FALLS_AFTER), np.inf) - _FALLS_AFTER


def report(found: list[dict[str, str]]) -> str:
    lines = {stream.name: cells for stream, cells in zip(STREAMS, found, strict=True)}
    return table("Monitoring", "New rows", lines)
