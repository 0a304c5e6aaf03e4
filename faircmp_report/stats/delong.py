"""DeLong's variance of a ROC AUC, or of a difference of two, on independent rows."""

from dataclasses import dataclass

import numpy as np

from faircmp_report.stats.contrast import combined

_ENOUGH_IN_CLASS = 50


@dataclass(frozen=True)
class Placements:
    """For each row, the share of the other class that it is ranked rightly against."""

    positives: np.ndarray
    negatives: np.ndarray

    @classmethod
    def of(cls, is_positive: np.ndarray, scores_by_seed: list[np.ndarray]) -> "Placements":
        sides = [(scores[is_positive], scores[~is_positive]) for scores in scores_by_seed]
        return cls(
            np.mean([_share_below(high, low) for high, low in sides], axis=0),
            np.mean([1 - _share_below(low, high) for high, low in sides], axis=0),
        )

    def __sub__(self, other: "Placements") -> "Placements":
        return Placements(self.positives - other.positives, self.negatives - other.negatives)

    @property
    def se(self) -> float:
        return self._spread[0]

    @property
    def cautious_df(self) -> float:
        """Brunner and Munzel's, for a class so small that DeLong's normal test errs too often."""
        few = min(len(self.positives), len(self.negatives)) < _ENOUGH_IN_CLASS
        return self._spread[1] if few else np.inf

    @property
    def _spread(self) -> tuple[float, float]:
        sides = (self.positives, self.negatives)
        return combined(*((side.std(ddof=1) / len(side) ** 0.5, len(side) - 1) for side in sides))


def _share_below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    others, order = np.sort(others), np.argsort(values)
    ordered = values[order]  # searching in order is several times faster on large arrays
    shares = np.empty(len(values))
    shares[order] = np.searchsorted(others, ordered) + np.searchsorted(others, ordered, "right")
    return shares / (2 * len(others))
