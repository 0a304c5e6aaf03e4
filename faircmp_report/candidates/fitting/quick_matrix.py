"""The matrix that scikit-learn's steps would make, bit for bit, in less time and memory."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import StandardScaler

from faircmp_report.candidates.fitting.model_steps import MissingFlags
from faircmp_report.utils import limits

_CELLS_AT_ONCE = 2_000_000


class QuickMatrix(TransformerMixin, BaseEstimator):
    """Fills one matrix column by column, and turns no cell into a Python string."""

    def __init__(
        self, numeric: list[str], categorical: list[str], kind: str, flagged: list[str]
    ) -> None:
        self.numeric, self.categorical, self.kind = numeric, categorical, kind
        self.flagged = flagged

    def fit(self, frame: pd.DataFrame, target: Any = None) -> "QuickMatrix":
        self.levels_ = [pa.array(frame[name]).unique().sort() for name in self.categorical]
        self.flags_ = MissingFlags().fit(frame[self.flagged])
        self.fillers_ = [self._filler(frame[name].to_numpy(np.float64)) for name in self.numeric]
        self.centres_, self.scales_ = np.zeros(len(self.numeric)), np.ones(len(self.numeric))
        if self.kind == "scaled" and self.numeric:
            # Some columns at a time, since the scaler makes several copies of what it is given.
            filled, step = self._filled(frame), max(1, _CELLS_AT_ONCE // len(frame))
            for start in range(0, len(self.numeric), step):
                scaler = StandardScaler().fit(np.array(list(islice(filled, step))).T)
                self.centres_[start : start + step] = scaler.mean_
                self.scales_[start : start + step] = scaler.scale_
        return self

    def transform(self, frame: pd.DataFrame) -> np.ndarray:
        is_native, count = self.kind == "native", len(self.numeric)
        width = len(self.levels_) if is_native else sum(map(len, self.levels_))
        matrix = np.zeros((len(frame), count + width + len(self.flags_.columns_)))
        matrix[:, count + width :] = self.flags_.transform(frame)
        for at, values in enumerate(self._filled(frame)):
            matrix[:, at + width * is_native] = (values - self.centres_[at]) / self.scales_[at]
        start = count
        for at, (name, levels) in enumerate(zip(self.categorical, self.levels_, strict=True)):
            places = np.asarray(compute.index_in(pa.array(frame[name]), levels).fill_null(-1))
            if is_native:
                is_gap = (places == len(levels) - 1) & bool(levels.null_count)
                matrix[:, at] = np.where(is_gap, limits.ENCODED_LEVELS, places)
            else:
                known = np.flatnonzero(places >= 0)
                matrix[known, start + places[known]] = 1
                start += len(levels)
        return matrix

    def _filler(self, values: np.ndarray) -> float | None:
        """What stands for a gap. None is for boosting's empty column, which is 0 throughout."""
        known = values[~np.isnan(values)]
        if self.kind == "native":
            return np.nan if len(known) else None
        return float(np.median(known)) if len(known) else 0.0

    def _filled(self, frame: pd.DataFrame) -> Iterator[np.ndarray]:
        for name, filler in zip(self.numeric, self.fillers_, strict=True):
            values = frame[name].to_numpy(np.float64)
            yield (
                np.zeros(len(values))
                if filler is None
                else np.where(np.isnan(values), filler, values)
            )
