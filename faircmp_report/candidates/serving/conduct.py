"""Tests of how a trained model behaves, beyond what it predicts for the table."""

from typing import Literal

import numpy as np
import pandas as pd

from faircmp_report.candidates.predictor import Predictor
from faircmp_report.candidates.serving.process import ModelError
from faircmp_report.candidates.serving.scorer import Refusal
from faircmp_report.predictions import Output
from faircmp_report.result.candidate import Variation

_ROWS = 1000
_ROUNDING = 1e-5  # sums in 32 bits differ this much with the size of a batch


def variation(predictor: Predictor, frame: pd.DataFrame, first: Output) -> Variation | None:
    """Asks again for some of the rows whose output is `first`, in another order and batch."""
    places = np.random.default_rng(0).permutation(len(frame))[: min(_ROWS, len(frame) // 2 + 1)]
    rows = frame.take(places).reset_index(drop=True)
    second = predictor.predict(rows)
    if not (changed := _differing(first.take(places), second)):
        return None
    cause: Literal["call", "batch"] = "batch"
    if again := _differing(second, predictor.predict(rows)):
        cause, changed = "call", again
    return Variation(cause=cause, rows=changed, of=len(rows))


def _differing(one: Output, other: Output) -> int:
    differs = np.zeros(1, dtype=bool)
    for a, b in zip(one.parts, other.parts, strict=True):
        if a is not None and b is not None:
            apart = np.abs(a - b) > _ROUNDING * (np.abs(a) + np.abs(a).mean())
            differs = differs | apart.reshape(len(a), -1).any(axis=1)
    return int(differs.sum())


def failing_on_blanks(predictor: Predictor, frame: pd.DataFrame) -> list[str]:
    """Finds the inputs in which one blank makes the model fail, or predict nothing."""

    def failing(columns: list[int]) -> list[int]:
        # Each column is blank in one row. The last row is whole, so no column changes its type.
        rows = frame.take([0] * (len(columns) + 1)).reset_index(drop=True)
        blanks = np.zeros(rows.shape, dtype=bool)
        blanks[range(len(columns)), columns] = True
        try:
            predictor.predict(rows.mask(blanks))
        except (ModelError, Refusal):
            return columns if len(columns) == 1 else [k for k in columns if failing([k])]
        return []

    return [str(frame.columns[k]) for k in failing(list(range(frame.shape[1])))]
