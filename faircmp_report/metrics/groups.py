"""Metrics that compare the decisions for the levels of protected columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from faircmp_report import disclosure
from faircmp_report.metrics.losses import mean_of
from faircmp_report.metrics.metric import BINARY, Metric, MetricFactory, Scorer
from faircmp_report.task.targets import Targets

SELECTION_RATE, SELECTION_RATIO, ODDS_GAP = NAMES = (
    "selection_rate",
    "selection_ratio",
    "equalized_odds_gap",
)


def selection_ratio(rates: np.ndarray) -> np.ndarray:
    """Divides the lowest rate by the highest, on the last axis. Rates that are all 0 are alike."""
    low, high = np.fmin.reduce(rates, axis=-1), np.fmax.reduce(rates, axis=-1)
    return np.divide(low, high, out=np.ones_like(high), where=high != 0)


def largest_gap(rates: np.ndarray) -> np.ndarray:
    return np.asarray(np.fmax.reduce(rates, axis=-1) - np.fmin.reduce(rates, axis=-1))


def _compared(
    formula: Callable[[np.ndarray], np.ndarray],
    levels: np.ndarray,
    decided: np.ndarray,
    among: np.ndarray,
    group: np.ndarray | None,
) -> Scorer:
    codes = pd.factorize(levels)[0]
    shown = disclosure.large_levels(np.where(among, codes, -1), group)
    if len(shown) < 2:
        return lambda weights: np.full(len(weights), np.nan)
    members = ((codes[:, None] == shown) & among[:, None]).astype(np.float64)
    return lambda weights: formula(weights @ (members * decided[:, None]) / (weights @ members))


def _ratio(columns: Sequence[str], targets: Targets, decided: np.ndarray) -> Scorer:
    everyone = np.ones(len(targets), dtype=bool)
    parts = [
        _compared(selection_ratio, targets.strata[c], decided, everyone, targets.group)
        for c in columns
    ]
    return lambda weights: np.min([part(weights) for part in parts], axis=0)


def _gap(columns: Sequence[str], targets: Targets, decided: np.ndarray) -> Scorer:
    parts = [
        _compared(
            largest_gap, targets.strata[column], decided, targets.truth == outcome, targets.group
        )
        for column in columns
        for outcome in (0, 1)
    ]
    return lambda weights: np.max([part(weights) for part in parts], axis=0)


def _no_columns(targets: Targets, decided: np.ndarray) -> Scorer:
    return lambda weights: np.full(len(weights), np.nan)


@dataclass(frozen=True)
class GroupMetric(Metric):
    """A metric that compares groups. Its score is that of the worst of `columns`."""

    columns: tuple[str, ...] = ()

    def over(self, columns: Sequence[str]) -> "GroupMetric":
        if not columns:
            raise ValueError("it compares the groups of `data.protected`, which names no column")
        prepare = partial(_ratio if self.name == SELECTION_RATIO else _gap, columns)
        return replace(self, columns=tuple(columns), prepare=prepare)


def _never_primary(targets: Targets) -> str:
    return "it does not say whether a model is right; use it in a constraint"


_TOO_FEW = "fewer than two groups have 10 cases for it"
METRICS: list[Metric | MetricFactory] = [
    Metric(
        SELECTION_RATE, "selection rate", "The share of cases that are flagged.",
        "decision", "share", lambda targets, decided: mean_of(decided.astype(np.float64)),
        tasks=BINARY, objection=_never_primary, worst=0.0, descriptive=True,
    ),
    GroupMetric(
        SELECTION_RATIO, "selection ratio",
        "The lowest share flagged in a protected group, over the highest; 1 is parity.",
        "decision", "share", _no_columns,
        tasks=BINARY, objection=_never_primary, worst=0.0, undefined_when=_TOO_FEW,
    ),
    GroupMetric(
        ODDS_GAP, "equalized-odds gap",
        "The largest gap between protected groups in true or false positive rate; 0 is parity.",
        "decision", "error", _no_columns, higher_is_better=False, at_most_one=True,
        tasks=BINARY, objection=_never_primary, worst=1.0, undefined_when=_TOO_FEW,
    ),
]  # fmt: skip
