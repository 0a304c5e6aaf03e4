"""Row weights that make the development rows look like the recent ones."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from faircmp_report.reading.ids import is_among
from faircmp_report.shift.measurement import as_numbers, binned

_MOST_OUTSIDE = 0.05


def recent_weights(
    reference: pd.DataFrame, recent: pd.DataFrame, own: tuple[np.ndarray, np.ndarray] | None = None
) -> np.ndarray:
    """Estimates the odds that a row is recent, from its bin in each column. They average 1.

    `own` are the weights that the rows of each side come with.
    """
    bins = [np.concatenate(binned(column, recent[name])) for name, column in reference.items()]
    rows = np.arange(len(reference) + len(recent))
    design = sparse.hstack(
        [sparse.csr_array((np.ones(len(rows)), (rows, b))) for b in bins]
    ).tocsr()
    # A few dozen coefficients cannot learn single rows, so the odds need no cross-fitting.
    # Counting each row ten times leaves a tenth of the default penalty.
    weights = np.full(len(rows), 10.0)
    weights *= np.concatenate([side / side.mean() for side in own]) if own else 1
    model = LogisticRegression(max_iter=1000).fit(design, rows >= len(reference), weights)
    odds = np.exp(model.decision_function(design[: len(reference)]))
    return odds / odds.mean()


def is_outside_support(reference: pd.DataFrame, recent: pd.DataFrame) -> bool:
    """Whether too many recent rows lie where no development row does, so no weight can help."""
    outside = np.zeros(len(recent), dtype=bool)
    for name, column in reference.items():
        known, new = as_numbers(column), as_numbers(recent[name])
        if known is None or new is None or np.isnan(known).all():
            outside |= ~is_among(recent[name], column)
        else:
            low, high = np.nanquantile(known, [0.001, 0.999])
            outside |= (new < low) | (new > high) | (np.isnan(new) & ~np.isnan(known).any())
    return bool(outside.mean() > _MOST_OUTSIDE)
