"""The metrics and the trained model of the generated contracts, as a user would write them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


def forecast(task: str, signal: np.ndarray) -> np.ndarray:
    """The true probabilities, or the true mean, of rows with that signal."""
    if task == "regression":
        return 50 * np.exp(0.3 * signal)
    if task == "binary":
        return 1 / (1 + np.exp(0.4 - 1.6 * signal))
    odds = np.exp(np.outer(signal, [-1.3, 0, 1.3]) + np.array([0.2, 0.4, -0.2]))
    return odds / odds.sum(axis=1, keepdims=True)


@dataclass
class Regressor:
    task: str
    scale: float = 1.0
    feature_names_in_ = ("a", "b")

    def _forecast(self, rows: Any) -> np.ndarray:
        a, b = (np.nan_to_num(np.asarray(rows[name], float)) for name in self.feature_names_in_)
        return forecast(self.task, 0.8 * a + 0.6 * b)

    def predict(self, rows: Any) -> np.ndarray:
        return self.scale * self._forecast(rows)


@dataclass
class Classifier(Regressor):
    classes_: tuple[str, ...] = ()

    def predict_proba(self, rows: Any) -> np.ndarray:
        found = self._forecast(rows)
        return found if found.ndim == 2 else np.column_stack([1 - found, found])

    def predict(self, rows: Any) -> np.ndarray:
        return np.take(self.classes_, self.predict_proba(rows).argmax(axis=1))


def _having(**attributes: Any) -> Callable:
    def mark(function: Callable) -> Callable:
        vars(function).update(attributes)
        return function

    return mark


@_having(needs="label")
def own_cost(y_true: Any, y_pred: Any, sample_weight: Any = None) -> float:
    """The mean cost of a case, where a miss costs two false alarms."""
    return np.average(2 * (y_true > y_pred) + (y_true < y_pred), weights=sample_weight)


def own_spherical(y_true: Any, y_prob: Any, sample_weight: Any = None) -> float:
    """The spherical score of the probabilities."""
    of_truth = np.where(y_true == 1, y_prob, 1 - y_prob)
    return np.average(of_truth / np.hypot(y_prob, 1 - y_prob), weights=sample_weight)


@_having(columns=["amount"])
def own_shortfall(y_true: Any, y_pred: Any, columns: Any, sample_weight: Any = None) -> float:
    """The mean error by amount, where too low a forecast counts twice."""
    error = np.asarray(y_true - y_pred)
    cost = columns["amount"].to_numpy() * np.maximum(2 * error, -error)
    return np.average(cost, weights=sample_weight)


def in_reverse(rows: Any) -> Any:
    """A `prepare` that changes only the order of the rows."""
    return rows.iloc[::-1]
