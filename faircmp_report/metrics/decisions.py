"""Metrics of decided classes. Multiclass ones are macro averages."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from faircmp_report.contract.rules import Value
from faircmp_report.metrics.metric import Scorer
from faircmp_report.table.cases import Cases


@dataclass(frozen=True)
class Confusion:
    """Weight by class, one line for each set of weights."""

    hits: np.ndarray
    actual: np.ndarray
    predicted: np.ndarray

    @property
    def total(self) -> np.ndarray:
        return self.actual.sum(axis=1)

    def averaged(self, by_class: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """The positive class's value, or the mean over the classes that count."""
        if by_class.shape[1] == 2:
            return by_class[:, 1]
        return np.where(counted, np.nan_to_num(by_class), 0).sum(axis=1) / counted.sum(axis=1)


def of_confusion(formula: Callable[[Confusion], np.ndarray]) -> Callable[..., Scorer]:
    def prepare(cases: Cases, decided: np.ndarray) -> Scorer:
        k = len(cases.classes)
        cell_totals = _totals_by(cases.truth * k + decided.astype(np.int64), k * k)

        def score(weights: np.ndarray) -> np.ndarray:
            cells = cell_totals(weights).reshape(-1, k, k)
            hits = np.diagonal(cells, axis1=1, axis2=2)
            return formula(Confusion(hits, cells.sum(axis=2), cells.sum(axis=1)))

        return score

    return prepare


def _totals_by(codes: np.ndarray, size: int) -> Scorer:
    def totals(weights: np.ndarray) -> np.ndarray:
        if len(weights) <= 8:
            return np.array([np.bincount(codes, line, size) for line in weights])
        rows = np.arange(len(codes) + 1)
        return weights @ csr_array((np.ones(len(codes)), codes, rows), shape=(len(codes), size))

    return totals


def accuracy(c: Confusion) -> np.ndarray:
    return c.hits.sum(axis=1) / c.total


def balanced_accuracy(c: Confusion) -> np.ndarray:
    present = (c.actual > 0).sum(axis=1)
    return np.where(present > 1, np.nan_to_num(c.hits / c.actual).sum(axis=1) / present, np.nan)


def precision(c: Confusion) -> np.ndarray:
    return c.averaged(c.hits / c.predicted, c.actual + c.predicted > 0)


def recall(c: Confusion) -> np.ndarray:
    return c.averaged(c.hits / c.actual, c.actual > 0)


def specificity(c: Confusion) -> np.ndarray:
    others = c.total[:, None] - c.actual
    return c.averaged((others - c.predicted + c.hits) / others, others > 0)


def f1(c: Confusion) -> np.ndarray:
    return c.averaged(2 * c.hits / (c.actual + c.predicted), c.actual + c.predicted > 0)


def mcc(c: Confusion) -> np.ndarray:
    covariance = c.hits.sum(axis=1) * c.total - (c.actual * c.predicted).sum(axis=1)
    spreads = [c.total**2 - (side**2).sum(axis=1) for side in (c.actual, c.predicted)]
    # A model that always says the same has no correlation with anything.
    correlation = np.where(
        (c.predicted > 0).sum(axis=1) > 1, covariance / np.sqrt(spreads[0] * spreads[1]), 0
    )
    return np.where((c.actual > 0).sum(axis=1) > 1, correlation, np.nan)


def payoffs(value: Value) -> np.ndarray:
    """What one case earns, by its true class and then the decided one."""
    return np.array(
        [
            [value.true_negative, value.false_positive + value.flagged],
            [value.false_negative, value.true_positive + value.flagged],
        ]
    )
