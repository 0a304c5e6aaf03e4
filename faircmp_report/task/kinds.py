"""The kind of prediction problem. Ask it, rather than testing its name."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from faircmp_report.contract.candidates import PredictionKind
from faircmp_report.contract.fields import TaskName
from faircmp_report.reading.labels import encode_labels


@dataclass(frozen=True)
class Task:
    """Its methods are those of classification, in which a target is a position in `classes`."""

    classes: tuple[str, ...] = ()

    name: ClassVar[TaskName]
    has_classes: ClassVar[bool] = True
    has_target: ClassVar[bool] = True
    is_binary: ClassVar[bool] = False
    is_multiclass: ClassVar[bool] = False
    usual_metrics: ClassVar[tuple[str, ...]]  # the primary, then the one that the matrix weighs
    near_perfect: ClassVar[dict[str, float]]  # scores at which a leak is the likelier cause
    imported_kinds: ClassVar[tuple[PredictionKind, ...]]  # what one column of predictions may hold
    linear_family: ClassVar[str] = "logistic"

    def __str__(self) -> str:
        return self.name

    @property
    def positive(self) -> str | None:
        return None

    def encode(self, values: pd.Series) -> np.ndarray:
        return encode_labels(values, self.classes)

    def as_columns(self, truth: np.ndarray) -> np.ndarray:
        """Outcomes laid out as a model's scores are: those of a perfect model."""
        return truth.astype(np.float64)

    def as_scores(self, by_class: np.ndarray) -> np.ndarray:
        """From a column for each class to the layout of `Output.scores`."""
        return by_class


class Binary(Task):
    """`classes` are the negative class, then the positive."""

    name, is_binary = "binary", True
    usual_metrics = ("roc_auc", "f1", "balanced_accuracy", "brier")
    near_perfect = {"roc_auc": 0.998, "balanced_accuracy": 0.99}
    imported_kinds = ("probability", "score", "label")

    @property
    def positive(self) -> str:
        return self.classes[1]

    def as_scores(self, by_class: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(by_class[:, -1])


class Multiclass(Task):
    name, is_multiclass = "multiclass", True
    usual_metrics = ("balanced_accuracy", "f1", "accuracy", "log_loss")
    near_perfect = {"balanced_accuracy": 0.99, "mcc": 0.99}
    imported_kinds = ("label",)

    def as_columns(self, truth: np.ndarray) -> np.ndarray:
        return np.eye(len(self.classes))[truth]


class Regression(Task):
    name, has_classes, linear_family = "regression", False, "ridge"
    usual_metrics = ("rmse", "mae", "r2")
    near_perfect = {"r2": 0.99}
    imported_kinds = ("number",)

    def encode(self, values: pd.Series) -> np.ndarray:
        return values.to_numpy(dtype=np.float64, copy=True)


class Scored(Task):
    """Each case comes with a score for each candidate. Their mean stands in for the target."""

    name, has_classes, has_target, linear_family = "scored", False, False, "ridge"
    usual_metrics = ("mean_score",)
    near_perfect = {}
    imported_kinds = ()


def task_of(name: TaskName, classes: tuple[str, ...] = ()) -> Task:
    return {kind.name: kind for kind in Task.__subclasses__()}[name](classes)
