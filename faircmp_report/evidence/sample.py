"""The rows on which scores are taken, in the parts over which they are averaged."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from faircmp_report.splits.plan import SplitPlan
from faircmp_report.splits.rule import time_windows
from faircmp_report.stats.bootstrap import Resampling
from faircmp_report.table.targets import Targets

FEWEST_UNITS = 30
_FEWEST_IN_CLASS = 10
_TIME_BLOCKS = 20
_FEWEST_BLOCKS = 5
# Below these, a stratum's part of a fold is too thin to score, and the folds are pooled.
_ROWS_FOR_A_FOLD = 20
_CLASS_ROWS_FOR_A_FOLD = 5


@dataclass(frozen=True)
class ScoredPart:
    places: np.ndarray | slice  # in the plan's layout of predictions
    rows: np.ndarray
    targets: Targets


@dataclass(frozen=True, eq=False)
class Sample:
    targets: Targets
    plan: SplitPlan
    parts: list[ScoredPart]
    by_fold: bool  # the parts are the plan's folds, not whole repeats or one evaluation set
    total_weight: float  # what a total such as net value is scaled up to
    seed: int

    @classmethod
    def of(cls, targets: Targets, plan: SplitPlan, seed: int) -> "Sample":
        parts = [
            ScoredPart(span, plan.rows[span], targets.take(plan.rows[span])) for span in plan.spans
        ]
        return cls(targets, plan, parts, plan.kind != "single", float(targets.weights.sum()), seed)

    def within(self, members: np.ndarray) -> "Sample":
        """The rows of one stratum, given as a mask over the cases."""
        parts = self._parts(self.plan.spans, members)
        by_fold = self.by_fold and all(_can_stand_alone(part.targets) for part in parts)
        if self.by_fold and not by_fold:
            parts = self._parts(self.plan.repeat_spans, members)
        total = float(self.targets.weights[members].sum())
        return Sample(self.targets, self.plan, parts, by_fold, total, self.seed)

    def _parts(self, spans: list[slice], members: np.ndarray) -> list[ScoredPart]:
        places = (np.flatnonzero(members[self.plan.rows[span]]) + span.start for span in spans)
        return [
            ScoredPart(p, self.plan.rows[p], self.targets.take(self.plan.rows[p])) for p in places
        ]

    @cached_property
    def rows(self) -> np.ndarray:
        scored = np.zeros(len(self.targets), dtype=bool)
        for part in self.parts:
            scored[part.rows] = True
        return np.flatnonzero(scored)

    @property
    def uses_corrected_t(self) -> bool:
        return self.by_fold and self.plan.kind == "shuffled"

    @property
    def is_independent_rows(self) -> bool:
        targets = self.targets
        plain = targets.weight is None and targets.group is None and not self.in_time_blocks
        return plain and len(self.parts) == 1

    @property
    def is_mostly_single_rows(self) -> bool:
        """As a table is whose only groups are a few copied rows."""
        plain = self.targets.weight is None and not self.in_time_blocks and len(self.parts) == 1
        return plain and self.units > 0.75 * len(self.rows)

    @cached_property
    def scored_over_training(self) -> float:
        folds = self.plan.folds
        return sum(len(fold.scored) for fold in folds) / sum(len(fold.train) for fold in folds)

    @cached_property
    def _blocks(self) -> np.ndarray | None:
        return None if self.targets.time is None else time_blocks(self.targets.time[self.rows])

    @property
    def in_time_blocks(self) -> bool:
        return self._blocks is not None

    @cached_property
    def resampling(self) -> Resampling:
        unit = None if self.targets.group is None else self.targets.group[self.rows]
        return Resampling(len(self.rows), unit, self._blocks, self.seed)

    @cached_property
    def class_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """For each class, the weight of all its rows, and of those in a typical unit."""
        targets, classes = self.targets.take(self.rows), len(self.targets.classes)
        class_of, weights = targets.truth, targets.weights
        if targets.group is not None:
            cells, cell_of = np.unique(targets.group * classes + targets.truth, return_inverse=True)
            class_of, weights = cells % classes, np.bincount(cell_of, weights)
        totals, squares = (np.bincount(class_of, w, classes) for w in (weights, weights**2))
        return totals, squares / np.where(totals > 0, totals, 1)

    def units_among(self, rows: np.ndarray) -> int:
        return len(rows) if self.targets.group is None else len(np.unique(self.targets.group[rows]))

    @cached_property
    def units(self) -> int:
        return self.units_among(self.rows)

    @cached_property
    def units_in_rarest_class(self) -> int:
        """Of many classes, the second largest: one rare class does not void every comparison."""
        truth = self.targets.truth[self.rows]
        counts = [self.units_among(self.rows[truth == k]) for k in range(len(self.targets.classes))]
        return sorted(counts)[-2] if counts else self.units

    @cached_property
    def rows_in_rarest_class(self) -> int:
        return int(np.sort(np.bincount(self.targets.truth[self.rows], minlength=2))[-2])

    @property
    def too_small(self) -> Literal["few_units", "few_in_class"] | None:
        if self.units < FEWEST_UNITS:
            return "few_units"
        return "few_in_class" if self.units_in_rarest_class < _FEWEST_IN_CLASS else None


def time_blocks(time: np.ndarray | None) -> np.ndarray | None:
    """Each row's block of time, where there are timestamps enough."""
    if time is None or len(np.unique(time)) < _FEWEST_BLOCKS:
        return None
    return time_windows(time, _TIME_BLOCKS)


def _can_stand_alone(targets: Targets) -> bool:
    if len(targets) < _ROWS_FOR_A_FOLD or not targets.task.has_classes:
        return len(targets) >= _ROWS_FOR_A_FOLD
    return bool(np.sort(np.bincount(targets.truth, minlength=2))[-2] >= _CLASS_ROWS_FOR_A_FOLD)
