"""How far each unit pulls a score, found by leaving it out."""

from dataclasses import dataclass

import numpy as np

_MOST_MEMORY = 0.8


@dataclass(frozen=True)
class JackknifeInfluence:
    """Their squares add up to the score's variance."""

    values: np.ndarray

    @classmethod
    def of(cls, left_out: np.ndarray) -> "JackknifeInfluence":
        defined = left_out[np.isfinite(left_out)]
        if len(defined) < 2:
            return cls(np.zeros(1))
        return cls((defined.mean() - defined) * np.sqrt(1 - 1 / len(defined)))

    @property
    def variance(self) -> float:
        return float(self.values @ self.values)

    @property
    def _shares(self) -> np.ndarray:
        return self.values / (np.sqrt(self.variance) or 1)

    @property
    def skew(self) -> float:
        """Of the score, not of one unit."""
        return float((self._shares**3).sum())

    def df(self, nominal: float) -> float:
        """Satterthwaite's: a variance that rests on a few units is itself unsure."""
        excess = (self._shares**4).sum() - 3 / len(self.values)
        return float(1 / (1 / nominal + max(0, excess) / 2))

    @property
    def persistence(self) -> float:
        """The factor by which the variance grows when each unit resembles the one before it."""
        lagged = self._shares[1:] @ self._shares[:-1]
        # A short series understates its own correlation by about this much.
        memory = np.clip(lagged + (1 + 4 * lagged) / len(self.values), 0, _MOST_MEMORY)
        return float((1 + memory) / (1 - memory))
