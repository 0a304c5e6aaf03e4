"""What a metric is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from faircmp_report.predictions import Output
from faircmp_report.table.cases import Cases

# From sets of row weights (sets × rows) to one score for each set, NaN where it is undefined.
# Totals, strata, reweighting and bootstrap draws differ only in those weights.
Scorer = Callable[[np.ndarray], np.ndarray]
Needs = Literal["decision", "ranking", "probability"]


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    meaning: str
    needs: Needs
    scale: Literal["share", "correlation", "error", "explained", "free"]
    prepare: Callable[[Cases, np.ndarray], Scorer]  # does once what all weights have in common
    higher_is_better: bool = True
    undefined_when: str = "it cannot be computed"
    total: bool = False  # the scorer gives the mean of a row, to be scaled up to all rows
    own: bool = False

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    def values_in(self, output: Output) -> np.ndarray | None:
        """The part of an output that this metric reads, if the model gives it."""
        if self.needs == "decision":
            return output.decided
        return output.scores if self.needs == "ranking" or output.kind == "probability" else None

    @property
    def lacking(self) -> str:
        """Why there is no score when `values_in` finds nothing."""
        return {
            "decision": "it gives scores with no threshold, so it decides nothing",
            "ranking": "it gives labels, not scores",
            "probability": "it gives no probabilities",
        }[self.needs]

    def scorer(self, cases: Cases, values: np.ndarray, equal_by: str | None = None) -> Scorer:
        """Pooled, or the mean over the levels of a stratum column."""
        if equal_by is None:
            return _quiet(self.prepare(cases, values))
        column = cases.strata[equal_by]
        levels = [np.flatnonzero(column == level) for level in sorted(set(column))]
        parts = [(rows, self.prepare(cases.take(rows), values[rows])) for rows in levels]

        def mean_of_levels(weights: np.ndarray) -> np.ndarray:
            scores = np.array([score(weights[:, rows]) for rows, score in parts])
            present = np.array([weights[:, rows].any(axis=1) for rows in levels])
            return np.where(present, scores, 0).sum(axis=0) / present.sum(axis=0)

        return _quiet(mean_of_levels)

    def score(self, cases: Cases, output: Output, equal_by: str | None = None) -> float:
        """One plain score; NaN where it is undefined."""
        values = self.values_in(output)
        if values is None:
            return np.nan
        return float(self.scorer(cases, values, equal_by)(cases.weights[None])[0])


def _quiet(scorer: Scorer) -> Scorer:
    def score(weights: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            scores = scorer(weights)
        return np.where(np.isfinite(scores), scores, np.nan)

    return score


def perfect_output(cases: Cases) -> Output:
    if not cases.classes:
        return Output("number", cases.truth)
    if cases.task == "binary":
        return Output("probability", cases.truth, cases.truth.astype(np.float64))
    return Output("probability", cases.truth, np.eye(len(cases.classes))[cases.truth])
