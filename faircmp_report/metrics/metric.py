"""What a metric is."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cache, partial
from typing import Any, Literal

import numpy as np

from faircmp_report.contract.fields import parse_number
from faircmp_report.predictions import Output
from faircmp_report.task.targets import Targets

# From sets of row weights (sets × rows) to one score for each set, NaN where it is undefined.
# Totals, strata, reweighting and bootstrap draws differ only in those weights.
Scorer = Callable[[np.ndarray], np.ndarray]
Needs = Literal["decision", "ranking", "probability"]


BINARY, REGRESSION = frozenset({"binary"}), frozenset({"regression"})
CLASSIFICATION = BINARY | {"multiclass"}
ONE_CLASS, NO_POSITIVE = "the rows hold only one class", "no row is positive"


class ByUnit(ABC):
    """A scorer that can add up the rows of each unit once, and then score draws of whole units."""

    @abstractmethod
    def __call__(self, weights: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def by_unit(self, unit: np.ndarray, weight: np.ndarray, units: int) -> Scorer | None:
        """Gives the scorer of how often each unit counts, or None if these units do not serve."""


@dataclass(frozen=True)
class OfMeans(ByUnit):
    """A scorer that is a function of weighted means over the rows."""

    terms: tuple[np.ndarray, ...]
    formula: Callable[..., np.ndarray] = np.asarray

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        total = weights.sum(axis=1)
        return self.formula(*(weights @ term / total for term in self.terms))

    def by_unit(self, unit: np.ndarray, weight: np.ndarray, units: int) -> Scorer:
        sums = np.array([np.bincount(unit, weight * term, units) for term in (1.0, *self.terms)])

        def score(times: np.ndarray) -> np.ndarray:
            total, *others = (times @ each for each in sums)
            return self.formula(*(each / total for each in others))

        return score


@dataclass(frozen=True)
class Listing:
    """How a metric of a ranked list's head scores a part of the rows that the list was made of."""

    listed: Callable[[Targets, np.ndarray], np.ndarray]  # how much of each row is in the head
    prepare: Callable[[Targets, np.ndarray], Scorer]  # takes those shares in place of scores


@dataclass(frozen=True)
class Metric:
    """A score as a function of row weights, with all that other code may ask about it."""

    name: str
    label: str
    meaning: str
    needs: Needs
    scale: Literal["share", "correlation", "error", "explained", "free"]
    prepare: Callable[[Targets, np.ndarray], Scorer]  # does once what all weights have in common
    _: KW_ONLY
    tasks: frozenset[str] = CLASSIFICATION
    higher_is_better: bool = True
    undefined_when: str = "it cannot be computed"
    total: bool = False  # the scorer gives the mean of a row, to be scaled up to all rows
    own: bool = False
    macro: bool = False  # with several classes, it is the mean over them
    scaled_by_naive: bool = False  # it is relative to a naive forecast, which a model must beat
    within_unit: bool = False  # it reads only the order of each unit's rows
    companions: tuple[str, ...] = ()  # the default secondary metrics, in place of the task's
    rewards_constant: bool = False  # a constant that knows nothing is as good as perfect
    worst: float | None = None  # the matrix's anchor, where the baseline is no fair worst case
    at_most_one: bool = False  # an error that runs from 0 to 1
    among: Literal["all", "positives", "negatives", "flagged"] = "all"  # the rows of a share
    ignores_class_shares: bool = False
    inflated_by: Literal["large_class", "few_positives", "many_positives"] | None = None
    objection: Callable[[Targets], str | None] | None = None  # why it cannot be the primary
    refusal: Callable[[Targets], str | None] | None = None  # why it cannot be used at all
    floor: float | None = None  # the least that a family may predict, as a share of the mean
    margin: float | None = None  # the default, where the usual one does not suit
    descriptive: bool = False  # neither direction is better, so it cannot rank models
    input_is_assumed: bool = False  # an own metric that would take probabilities as well
    listing: Listing | None = None
    measure: str | None = None  # which of a graded case's measures it reads
    # Each row's error, where a few large ones can make the metric's intervals unreliable.
    row_errors: Callable[[Targets, np.ndarray], np.ndarray] | None = None

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    def values_in(self, output: Output) -> np.ndarray | None:
        """Picks the part of an output that this metric reads, if the model gives it."""
        if self.measure:
            return (output.measures or {}).get(self.measure)
        if self.needs == "decision":
            return output.decided
        return output.scores if self.needs == "ranking" or output.kind == "probability" else None

    @property
    def lacking(self) -> str:
        """Says why there is no score when `values_in` finds nothing."""
        return {
            "decision": "it gives scores with no threshold, so it decides nothing",
            "ranking": "it gives labels, not scores",
            "probability": "it gives no probabilities",
        }[self.needs]

    def scorer(self, targets: Targets, values: np.ndarray, equal_by: str | None = None) -> ByUnit:
        """Makes a scorer: pooled, or the mean over a stratum column's levels that have a score.

        A level may be too thin for one, as with a single class. Predictions that void the pooled
        score, as a negative count does, void the mean too.
        """
        if equal_by is None:
            return _FiniteOrNan(self.prepare(targets, values))
        levels = targets.rows_by_level(equal_by)
        parts = [(rows, self.prepare(targets.take(rows), values[rows])) for rows in levels]

        @cache
        def is_void() -> bool:
            return bool(np.isnan(self.scorer(targets, values)(targets.weights[None])[0]))

        def mean_of_levels(weights: np.ndarray) -> np.ndarray:
            scores = np.array([score(weights[:, rows]) for rows, score in parts])
            present = np.array([weights[:, rows].any(axis=1) for rows in levels])
            counted = present & np.isfinite(scores)
            if (counted != present).any() and is_void():
                counted = present
            return np.where(counted, scores, 0).sum(axis=0) / counted.sum(axis=0)

        return _FiniteOrNan(mean_of_levels)

    def score(self, targets: Targets, output: Output, equal_by: str | None = None) -> float:
        """Computes one plain score; NaN where it is undefined."""
        values = self.values_in(output)
        if values is None:
            return np.nan
        return float(self.scorer(targets, values, equal_by)(targets.weights[None])[0])


@dataclass(frozen=True)
class MetricFactory:
    """A metric that takes a parameter, as `NAME@PARAMETER`, or else the contract's prices."""

    name: str
    tasks: frozenset[str]
    build: Callable[[Any], Metric]  # raises ValueError for a parameter that it cannot take
    example: str | None = None  # of a parameter; None for one that takes `metrics.value`


loss = partial(Metric, scale="error", higher_is_better=False)


def as_parameter(text: str, is_valid: Callable[[float], bool], wanted: str) -> float:
    """Reads the number after a metric's `@`, in which 90% is 0.9."""
    try:
        number = parse_number(text)
    except ValueError:
        number = np.nan
    if not (np.isfinite(number) and is_valid(number)):
        raise ValueError(f"what follows @ must be {wanted}")
    return number


@dataclass(frozen=True)
class _FiniteOrNan(ByUnit):
    """Gives NaN, and no warning, where a scorer has no finite score."""

    scorer: Scorer

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            scores = self.scorer(weights)
        return np.where(np.isfinite(scores), scores, np.nan)

    def by_unit(self, unit: np.ndarray, weight: np.ndarray, units: int) -> Scorer | None:
        if not isinstance(self.scorer, ByUnit):
            return None
        with np.errstate(all="ignore"):
            found = self.scorer.by_unit(unit, weight, units)
        return found and _FiniteOrNan(found)


def perfect_output(targets: Targets) -> Output:
    task, truth = targets.task, targets.truth
    return Output(task.output_kind, truth, task.certain_scores(truth))
