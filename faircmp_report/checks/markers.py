"""Columns that give the target away by being filled in, by being non-zero, or by their order."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from faircmp_report.checks.cases import rows_for_one
from faircmp_report.task.targets import Targets

_FEWEST_MARKED, _BANDS = 15, 10


@dataclass(frozen=True)
class Marker:
    question: str  # "whether 'x' is filled in"
    coverage: float  # the share of one class that the answer singles out


def find_marker(name: str, values: pd.Series, targets: Targets) -> Marker | None:
    """A yes or no about a column that holds for much of one class, and hardly ever for another."""
    answers = {"is filled in": values.isna()}
    if pd.api.types.is_float_dtype(values):
        answers["is zero"] = values.fillna(0) == 0
    if len(commonest := values.mode()):
        answers["has its commonest value"] = values == commonest.iloc[0]
    # A regression has one such class: the rows in which nothing was claimed, sold or lost.
    classes = targets.truth if targets.task.has_classes else (targets.truth != 0).astype(np.int64)
    fewest = _FEWEST_MARKED * rows_for_one(replace(targets, truth=classes))
    markers = [
        Marker(f"whether '{name}' {question}", coverage)
        for question, answer in answers.items()
        if (coverage := max(_coverage(s.to_numpy(), classes, fewest) for s in (answer, ~answer)))
    ]
    return max(markers, key=lambda marker: marker.coverage, default=None)


def _coverage(marked: np.ndarray, classes: np.ndarray, fewest: float) -> float:
    sizes = np.bincount(classes)
    counts = np.bincount(classes[marked], minlength=len(sizes))
    top = np.argmax(counts / np.maximum(sizes, 1))
    inside, others = counts[top] / max(sizes[top], 1), len(classes) - sizes[top]
    if inside < 0.5 or min(counts[top], others * inside) < fewest:
        return 0.0
    return float(inside) if (counts.sum() - counts[top]) / others <= 0.01 * inside else 0.0


def is_telling_serial(values: pd.Series, targets: Targets) -> bool:
    """Whole numbers that rise or fall with every row of a file whose order follows the target."""
    numbers = values.to_numpy()
    steps = np.diff(numbers)
    if (numbers != numbers.round()).any() or not ((steps > 0).all() or (steps < 0).all()):
        return False
    truth = pd.Series(targets.truth)
    target = (
        pd.get_dummies(truth, dtype=float) if targets.task.has_classes else truth.rank().to_frame()
    )
    by_band = target.groupby(np.arange(len(targets)) * _BANDS // len(targets)).transform("mean")
    by_chance = (_BANDS - 1) * rows_for_one(targets) / len(targets)
    return bool(by_band.var().sum() / target.var().sum() >= 0.1 + 3 * by_chance)
