"""How many rows tell as much as one independent row, where rows share a unit or a time."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Dependence:
    """Design effects, as measured on a reference sample."""

    within_units: float = 0  # the correlation of two rows of one unit
    over_time: float = 1

    def rows_for_one(self, unit_size: float) -> float:
        return self.over_time + self.within_units * (unit_size - 1)

    @classmethod
    def mean(cls, found: list["Dependence"]) -> "Dependence":
        return cls(*np.mean([(d.within_units, d.over_time) for d in found], axis=0).tolist())

    @classmethod
    def strongest(cls, found: list["Dependence"]) -> "Dependence":
        return cls(
            max((each.within_units for each in found), default=0),
            max((each.over_time for each in found), default=1),
        )


class Clusters:
    """The units and the blocks of time of a reference sample's rows."""

    def __init__(self, unit: np.ndarray | None, block: np.ndarray | None) -> None:
        self._unit, self._block = (
            None if labels is None else np.unique(labels, return_inverse=True)[1]
            for labels in (unit, block)
        )
        self.unit_size = typical_size(unit)

    @property
    def count(self) -> float:
        """How many independent parts a design effect rests on."""
        counts = (labels.max() + 1 for labels in (self._unit, self._block) if labels is not None)
        return float(min(counts, default=np.inf))

    def of_numbers(self, values: np.ndarray) -> Dependence:
        centred = values - values.mean()
        squares = float(centred @ centred)
        within_units, over_time = 0.0, 1.0
        if squares > 0 and self._unit is not None and self.unit_size > 1:
            # A large unit drags the mean toward itself, and so looks nearer to it than it is.
            others = np.maximum(1 - np.bincount(self._unit) / len(values), 1 / len(values))
            effect = (np.bincount(self._unit, centred) ** 2 / others).sum() / squares
            within_units = float(np.clip((effect - 1) / (self.unit_size - 1), 0, 1))
        if squares > 0 and self._block is not None and self._block.max() > 0:
            # Steps between neighbouring blocks, since a steady trend is a shift and not noise.
            totals = np.bincount(self._block, centred)
            over_time = max(1.0, len(totals) * float((np.diff(totals) ** 2).mean()) / 2 / squares)
        return Dependence(within_units, over_time)

    def of_bins(self, bins: np.ndarray) -> Dependence:
        """Estimates the design effect of a binned column.

        It lies midway between that of a mean bin and that of the bins' order, the strongest of all.
        """
        if self._unit is None and self._block is None:
            return Dependence()
        each = [self.of_numbers(bins == number) for number in np.flatnonzero(np.bincount(bins))]
        mean = Dependence.mean(each)
        return Dependence.mean([mean, Dependence.strongest([mean, self.of_numbers(bins)])])


def typical_size(unit: np.ndarray | None) -> float:
    """The rows of the unit that a random row belongs to."""
    if unit is None:
        return 1.0
    sizes = np.unique(unit, return_counts=True)[1]
    return float(sizes @ sizes / len(unit))
