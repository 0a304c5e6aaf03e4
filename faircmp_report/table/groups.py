"""Rows that must stay on one side of every split: a unit's rows, and copies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

LARGEST_GROUP = 0.1  # of the rows; a larger one would unbalance the folds
FEW_COPIES = 0.01


def row_hashes(frame: pd.DataFrame) -> np.ndarray:
    """Hashes each row's content to a uint64. Ledgers store these, so they must never change."""
    if frame.shape[1] == 0:
        return np.zeros(len(frame), dtype=np.uint64)
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()


@dataclass(frozen=True)
class Copies:
    """Rows whose features are identical."""

    codes: np.ndarray  # the same for identical rows, whatever the order of the rows
    features: pd.DataFrame
    kept_together: bool = False  # they stay on one side of every split

    @classmethod
    def among(cls, features: pd.DataFrame) -> "Copies":
        return cls(np.unique(row_hashes(features), return_inverse=True)[1], features)

    @property
    def repeats(self) -> int:
        return len(self.codes) - int(np.count_nonzero(np.bincount(self.codes)))

    @property
    def are_few(self) -> bool:
        return self.repeats <= FEW_COPIES * len(self.codes)

    @cached_property
    def chance(self) -> float:
        """How likely a row is to have a duplicate if its columns were drawn independently."""
        originals = np.flatnonzero(~pd.Series(self.codes).duplicated())
        duplicates = float(len(originals))
        for _, values in self.features.items():
            duplicates *= (
                values.take(originals).value_counts(normalize=True, dropna=False) ** 2
            ).sum()
            if duplicates < 1e-9:
                break
        return float(-np.expm1(-duplicates))

    @property
    def look_copied(self) -> bool:
        """Whether the duplicates are the same case twice, and not coarse columns repeating."""
        rows = len(self.codes)
        if self.are_few:
            return False
        mostly_distinct = self.repeats < rows / 2
        return mostly_distinct or (rows - self.repeats >= 30 and self.chance < 0.01)


def unit_codes(units: pd.Series) -> np.ndarray:
    """Codes the units. Rows without one might all belong together, so they share a code."""
    return pd.factorize(units, sort=True, use_na_sentinel=False)[0].astype(np.int64)


def can_be_split(groups: np.ndarray) -> bool:
    sizes = np.bincount(groups)
    return bool(
        sizes.max() <= max(2, LARGEST_GROUP * len(groups)) and np.count_nonzero(sizes) >= 10
    )


def join_units(units: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Gives one code to the units that share a copied row, however long the chain."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first_copy = units.max() + 1
    size = first_copy + copies.max() + 1
    links = coo_array((np.ones(len(units)), (units, first_copy + copies)), shape=(size, size))
    return connected_components(links, directed=False)[1][units].astype(np.int64)
