"""Generated tables in which each candidate sees its own block of features.

Blocks of one strength are interchangeable, so their candidates are equal by symmetry.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit, logit, ndtri

from faircmp_report.task.targets import Targets

STRATUM = {"segment": "new"}
_STRATUM_SHARE = 0.3
_UNIT_SHARE = 0.4  # of each variable's variance


@dataclass(frozen=True)
class Drawn:
    frame: pd.DataFrame
    targets: Targets

    def take(self, rows: np.ndarray) -> "Drawn":
        return Drawn(self.frame.take(rows).reset_index(drop=True), self.targets.take(rows))


@dataclass(frozen=True)
class World:
    rows: int
    positives: float | None = 0.3  # None makes it a regression
    skew: float = 0  # a regression's target is log-normal with this sigma
    width: int = 3  # features in a block
    strong: float = 0.8  # how far the outcome moves each feature, in SDs of its noise
    weak: float = 0.4
    shared: float = 0  # the share of noise that all blocks have in common
    unit_rows: int = 0  # the mean size of a unit; sizes are log-normal
    memory: float | None = None  # the correlation of neighbouring rows, which are in time order

    def draw(self, rng: np.random.Generator, strengths: list[float], rows: int) -> Drawn:
        group = self._units(rng, rows)
        noise = self._noise(rng, group, (rows, 1 + self.width * (1 + len(strengths))))
        latent, common, own = np.split(noise, [1, 1 + self.width], axis=1)
        truth = self._outcome(latent[:, 0])
        signal = latent if self.positives is None else truth[:, None]
        features = (
            signal * np.repeat(strengths, self.width)
            + np.sqrt(self.shared) * np.tile(common, len(strengths))
            + np.sqrt(1 - self.shared) * own
        )
        levels = np.where(rng.random(rows) < _STRATUM_SHARE, "new", "old").astype(object)
        targets = Targets(
            task_name="regression" if self.positives is None else "binary",
            classes=() if self.positives is None else ("0", "1"),
            truth=truth,
            group=group,
            time=None if self.memory is None else np.arange(rows, dtype=np.float64),
            strata={"segment": levels},
        )
        return Drawn(pd.DataFrame(features), targets)

    def forecast(self, feature: np.ndarray) -> np.ndarray:
        """What a model that knows this world makes of one strong feature."""
        if self.positives is not None:
            return expit(logit(self.positives) + self.strong * (feature - self.strong / 2))
        unexplained = 1 / (1 + self.strong**2)
        latent = feature * self.strong * unexplained
        return np.exp(self.skew * latent + self.skew**2 * unexplained / 2) if self.skew else latent

    def _outcome(self, latent: np.ndarray) -> np.ndarray:
        if self.positives is not None:
            return (latent < ndtri(self.positives)).astype(np.int64)
        return np.exp(self.skew * latent) if self.skew else latent

    def _units(self, rng: np.random.Generator, rows: int) -> np.ndarray | None:
        if not self.unit_rows:
            return None
        sizes = rng.lognormal(0, 0.6, rows // self.unit_rows)
        return rng.choice(len(sizes), rows, p=sizes / sizes.sum())

    def _noise(
        self, rng: np.random.Generator, group: np.ndarray | None, shape: tuple[int, int]
    ) -> np.ndarray:
        """Standard normal, and dependent between rows as the world says."""
        noise = rng.standard_normal(shape)
        if self.memory:
            noise[1:] *= np.sqrt(1 - self.memory**2)
            noise = lfilter([1], [1, -self.memory], noise, axis=0)
        if group is None:
            return noise
        of_units = rng.standard_normal((group.max() + 1, shape[1]))
        return np.sqrt(_UNIT_SHARE) * of_units[group] + np.sqrt(1 - _UNIT_SHARE) * noise
