"""Learners that fit in microseconds, so that a study can afford a million fits."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit


@dataclass
class Learner:
    """Reads `width` columns, from `first` on."""

    first: int
    width: int

    def set_params(self, width: int) -> Self:
        self.width = width
        return self

    def block(self, frame: pd.DataFrame) -> np.ndarray:
        return frame.to_numpy()[:, self.first : self.first + self.width]


class LeastSquares(Learner):
    def fit(self, frame: pd.DataFrame, target: np.ndarray) -> None:
        block = self.block(frame)
        self.centre, self.mean = block.mean(axis=0), target.mean()
        centred = block - self.centre
        self.slopes = np.linalg.solve(centred.T @ centred, centred.T @ target)

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        return self.mean + (self.block(frame) - self.centre) @ self.slopes


class Discriminant(Learner):
    """Stable: a few rows more or less hardly move it."""

    def fit(self, frame: pd.DataFrame, target: np.ndarray) -> None:
        block, positives = self.block(frame), target.sum()
        high, low = target @ block / positives, (1 - target) @ block / (len(target) - positives)
        self.slopes = high - low
        self.offset = logit(positives / len(target)) - self.slopes @ (high + low) / 2

    def predict_proba(self, frame: pd.DataFrame) -> np.ndarray:
        return expit(self.offset + self.block(frame) @ self.slopes)


class Stump(Learner):
    """Unstable: a few rows decide which feature it cuts, and where."""

    def fit(self, frame: pd.DataFrame, target: np.ndarray) -> None:
        block, rows = self.block(frame), len(target)
        order = block.argsort(axis=0)
        left, hits = np.arange(1, rows)[:, None], target[order].cumsum(axis=0)[:-1]
        gain = (hits - left * target.mean()) ** 2 / (left * (rows - left))
        place, self.feature = divmod(int(gain.argmax()), self.width)
        self.cut = block[order[place, self.feature], self.feature]
        below = hits[place, self.feature]
        self.shares = (below + 1) / (place + 3), (target.sum() - below + 1) / (rows - place + 1)

    def predict_proba(self, frame: pd.DataFrame) -> np.ndarray:
        return np.where(self.block(frame)[:, self.feature] <= self.cut, *self.shares)
