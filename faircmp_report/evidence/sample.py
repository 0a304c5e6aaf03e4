"""The rows on which scores are taken, in the parts over which they are averaged."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from faircmp_report.splits.plan import SplitPlan
from faircmp_report.splits.rule import time_windows
from faircmp_report.stats.bootstrap import Drawn, Resampling
from faircmp_report.stats.weighting import effective_rows
from faircmp_report.task.targets import FEWEST_PERIODS, FEWEST_UNITS, Targets

_FEWEST_IN_CLASS = 10
_TIME_BLOCKS = 20
_RESAMPLED_BLOCKS = 15  # longer ones would be more independent, but too few
# Draws × predictions. A standard error needs few draws, and its degrees of freedom count them.
_CELLS = 20_000_000
_FEWEST_DRAWS, _MOST_DRAWS, _MOST_DRAWS_ON_FOLDS = 50, 1000, 400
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
    most_draws: int = _MOST_DRAWS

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
    def is_cross_validated(self) -> bool:
        """Whether rows are scored by models that the other scored rows trained."""
        return self.plan.kind == "shuffled"

    @cached_property
    def _blocks(self) -> np.ndarray | None:
        time, count = self.targets.time, _RESAMPLED_BLOCKS
        if self.targets.are_forecasts:  # those that overlap share their surprises
            count = min(count, self.targets.periods)
        return (
            None if time is None or count < FEWEST_PERIODS else time_blocks(time[self.rows], count)
        )

    @cached_property
    def _cells(self) -> np.ndarray | None:
        """Codes the rows that share a unit and a time, as those of one forecast or query do."""
        unit, time = self.targets.sampled_group, self.targets.time
        if unit is None or time is None:
            return None
        stamps, when = np.unique(time[self.rows], return_inverse=True)
        cells, codes = np.unique(unit[self.rows] * len(stamps) + when, return_inverse=True)
        return codes if len(cells) < len(codes) else None

    @property
    def in_time_blocks(self) -> bool:
        return self._blocks is not None

    @cached_property
    def resampling(self) -> Resampling:
        unit = None if self.targets.sampled_group is None else self.targets.sampled_group[self.rows]
        own = sum(len(part.rows) for part in self.parts)
        # A column's strata share one budget, of which each gets at least a tenth.
        affordable = _CELLS // max(1, min(len(self.plan.rows), 10 * own))
        most = self.most_draws if len(self.parts) == 1 else _MOST_DRAWS_ON_FOLDS
        draws = int(np.clip(affordable, _FEWEST_DRAWS, most))
        weight = None if self.targets.weight is None else self.targets.weight[self.rows]
        return Resampling(len(self.rows), unit, self._blocks, draws, self.seed, weight, self._cells)

    def drawn(self, part: ScoredPart, draws: int) -> list[Drawn]:
        """How often each row of a part is in each draw, for each kind of unit."""
        in_order = np.array_equal(self.rows, part.rows)
        places = None if in_order else np.searchsorted(self.rows, part.rows)
        return self.resampling.drawn(places, draws)

    @cached_property
    def drawn_shares(self) -> np.ndarray:
        """How much of each part is drawn, by part, kind of unit and draw."""
        draws = self.resampling.draws
        shares = [
            [t.mean(axis=1) for kind in self.drawn(part, draws) for t in kind.by_row()]
            for part in self.parts
        ]
        return np.array([np.concatenate(each).reshape(-1, draws) for each in shares])

    @cached_property
    def mean_weight_by_class(self) -> np.ndarray:
        truth, classes = self.targets.truth[self.rows], len(self.targets.classes)
        totals = np.bincount(truth, self.targets.weights[self.rows], classes)
        return np.where(totals > 0, totals / np.bincount(truth, None, classes).clip(1), 1)

    def units_among(self, rows: np.ndarray) -> int:
        return (
            len(rows)
            if self.targets.sampled_group is None
            else len(np.unique(self.targets.sampled_group[rows]))
        )

    @cached_property
    def units(self) -> int:
        return self.units_among(self.rows)

    @cached_property
    def units_in_rarest_class(self) -> int:
        """Counts the units of the rarer class; of many classes, the second largest.

        One rare class must not void every comparison.
        """
        truth = self.targets.truth[self.rows]
        counts = [self.units_among(self.rows[truth == k]) for k in range(len(self.targets.classes))]
        return sorted(counts)[-2] if counts else self.units

    def effective_cases(self, equal_by: str | None) -> float:
        """The units in the rarest class, or fewer where weights or levels make them unequal."""
        if equal_by not in self._effective_cases:
            share = 1.0
            if equal_by or self.targets.weight is not None:
                scored = self.targets.take(self.rows)
                group = self.targets.sampled_group
                unit = np.arange(len(scored)) if group is None else group[self.rows]
                weighted = effective_rows(np.bincount(unit, scored.weights_as_scored(equal_by)))
                share = min(1.0, weighted / effective_rows(np.bincount(unit)))
            self._effective_cases[equal_by] = share * self.units_in_rarest_class
        return self._effective_cases[equal_by]

    @cached_property
    def _effective_cases(self) -> dict[str | None, float]:
        return {}

    @cached_property
    def rows_in_rarest_class(self) -> int:
        return int(np.sort(np.bincount(self.targets.truth[self.rows], minlength=2))[-2])

    @property
    def too_small(self) -> Literal["few_units", "few_in_class"] | None:
        if self.units < FEWEST_UNITS:
            return "few_units"
        return "few_in_class" if self.units_in_rarest_class < _FEWEST_IN_CLASS else None


def time_blocks(time: np.ndarray | None, count: int = _TIME_BLOCKS) -> np.ndarray | None:
    """Each row's block of time, where there are timestamps enough."""
    if time is None or len(np.unique(time)) < FEWEST_PERIODS:
        return None
    return time_windows(time, count)


def _can_stand_alone(targets: Targets) -> bool:
    if len(targets) < _ROWS_FOR_A_FOLD or not targets.task.has_classes:
        return len(targets) >= _ROWS_FOR_A_FOLD
    return bool(np.sort(np.bincount(targets.truth, minlength=2))[-2] >= _CLASS_ROWS_FOR_A_FOLD)
