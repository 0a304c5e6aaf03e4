"""Calls a user's metric: what it is handed, and word of a slow one."""

import inspect
import os
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from faircmp_report.metrics.metric import Scorer
from faircmp_report.metrics.unit_copies import UnitCopies
from faircmp_report.task.targets import Targets
from faircmp_report.utils.progress import Progress

SECONDS_BETWEEN_NOTICES = 5.0
_listener: ContextVar[tuple[int, Progress] | None] = ContextVar("listener", default=None)


@contextmanager
def reporting_slow_metrics(progress: Progress) -> Iterator[None]:
    token = _listener.set((os.getpid(), progress))  # a forked worker stays silent
    try:
        yield
    finally:
        _listener.reset(token)


def columns_asked(function: Callable[..., Any]) -> list[str]:
    """Lists what a function's attribute `columns` names, if it has an argument to take them."""
    names = getattr(function, "columns", [])
    takes_them = "columns" in inspect.signature(function).parameters
    return ([names] if isinstance(names, str) else list(names)) if takes_them else []


@dataclass
class _Clock:
    calls: int = 0
    seconds: float = 0
    notices: int = 0

    def add(self, label: str, seconds: float) -> None:
        self.calls, self.seconds = self.calls + 1, self.seconds + seconds
        process, progress = _listener.get() or (0, Progress())
        if process == os.getpid() and self.seconds > (self.notices + 1) * SECONDS_BETWEEN_NOTICES:
            self.notices += 1
            progress.say(
                f"Scoring {label} on folds and bootstrap draws: "
                f"{self.calls:,} calls in {self.seconds:.0f} s."
            )


@dataclass(frozen=True, eq=False)
class OwnFunction:
    label: str
    function: Callable[..., Any]
    unit: str | None = None  # the column of `data.unit`
    classes: np.ndarray | None = None  # what stands for each of several classes
    clock: _Clock = field(default_factory=_Clock)

    @cached_property
    def parameters(self) -> list[str]:
        return list(inspect.signature(self.function).parameters)

    @cached_property
    def columns(self) -> list[str]:
        return columns_asked(self.function)

    def __call__(self, targets: Targets, values: np.ndarray) -> float:
        """Scores the rows, and raises what the function raises."""
        truth, classes = targets.truth, self.classes
        if classes is not None:
            truth = classes[truth]
            values = classes[values.astype(int)] if values.ndim == 1 else values
        more: dict[str, Any] = {}
        if "sample_weight" in self.parameters:
            more["sample_weight"] = targets.weights.copy()
        if self.columns:
            more["columns"] = pd.DataFrame({name: targets.columns[name] for name in self.columns})
        with warnings.catch_warnings(action="ignore"):
            return float(self.function(truth.copy(), values.copy(), **more))

    def tried(self, targets: Targets, values: np.ndarray) -> float:
        """Scores the rows, or gives NaN where the function cannot."""
        start = time.perf_counter()
        try:
            return self(targets, values)
        except Exception:  # the user's code, on rows or values that it cannot take
            return np.nan
        finally:
            self.clock.add(self.label, time.perf_counter() - start)

    def prepare(self, targets: Targets, values: np.ndarray) -> Scorer:
        columns = {name: targets.columns[name] for name in self.columns if name in targets.columns}
        bare = Targets(
            targets.task_name, targets.classes, targets.truth, targets.weight, columns=columns
        )
        on_draw = self._on_units(bare, values) if self.unit in columns else None

        def one(weights: np.ndarray) -> float:
            times = (weights / targets.weights).round(6)
            are_counts = (times == times.round()).all()
            is_plain = are_counts and np.ptp(targets.weights) == 0
            if not is_plain and "sample_weight" not in self.parameters:
                return np.nan
            if not are_counts:
                rows = np.flatnonzero(weights > 0)
                return self.tried(replace(bare, weight=weights).take(rows), values[rows])
            if on_draw and times.max(initial=0) > 1:
                return on_draw(times.astype(np.int64))
            # A row that is drawn twice is given twice: a function may count rows.
            rows = np.repeat(np.arange(len(targets)), times.astype(int))
            return self.tried(bare.take(rows), values[rows])

        return lambda weights: np.array([one(line) for line in weights])

    def _on_units(self, targets: Targets, values: np.ndarray) -> Callable[[np.ndarray], float]:
        """Scores a draw so that a function that groups by unit counts each copy of one."""
        unit = self.unit or ""
        copies = UnitCopies.of(targets.columns[unit])

        def score(layers: list[np.ndarray]) -> float:
            rows = np.concatenate(layers)
            drawn = targets.take(rows)
            columns = drawn.columns | {unit: copies.relabelled(layers)}
            return self.tried(replace(drawn, columns=columns), values[rows])

        @cache
        def takes_new_labels() -> bool:
            # A look-up of an unknown label need not raise: pandas gives NaN, and then skips it.
            rows = np.arange(len(targets))
            return bool(np.isclose(score([rows]), score([rows[:0], rows]), rtol=1e-9, atol=0))

        def on_draw(times: np.ndarray) -> float:
            layers = copies.layers(times)
            if len(layers) == 1 or takes_new_labels():
                return score(layers)
            # No layer holds a unit twice, so each can be scored under the true labels.
            scores = np.array([score([rows]) for rows in layers])
            sizes = np.array([len(rows) for rows in layers]) * np.isfinite(scores)
            return float(np.nansum(scores * sizes) / sizes.sum()) if sizes[0] else np.nan

        return on_draw
