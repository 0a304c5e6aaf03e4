"""Applies a capacity to one batch: by rank, or by the signed cut-off if it is too small to rank."""

from collections.abc import Callable

import numpy as np

from faircmp_report.contract.model import Cutoff, TopThreshold
from faircmp_report.predictions import Predictions
from faircmp_report.utils.errors import InputError
from faircmp_report.utils.wording import count

_FEWEST = 5  # rows on each side of the cut, below which a rank says little


def signed_cutoff(threshold: Cutoff, *predictions: Predictions | None) -> float | None:
    """The score that flags the capacity's share of the first predictions with enough rows."""
    if not isinstance(threshold, TopThreshold):
        return None
    given = (each.seeds[0].scores for each in predictions if each)
    scores = [each for each in given if each is not None and each.ndim == 1]
    enough = [each for each in scores if _can_rank(threshold.share, len(each))] or scores[-1:]
    if not enough:
        return None
    values, rows = np.unique(enough[0], return_counts=True)
    flagged = rows[::-1].cumsum()[::-1][1:]  # by a cut just below each value but the lowest
    if not len(flagged):
        return None
    at = np.argmin(np.abs(flagged - round(threshold.share * rows.sum())))
    return float(max((values[at] + values[at + 1]) / 2, np.nextafter(values[at], np.inf)))


def rule_for_batch(
    capacity: TopThreshold, cutoff: float | None, rows: int, warn: Callable[[str], None]
) -> TopThreshold | float:
    here = TopThreshold(top=capacity.top, of=rows)  # a count is of these rows
    is_count = capacity.top >= 1
    if is_count and capacity.of and rows >= min(capacity.of, 2 * capacity.top):
        if not capacity.share / 2 <= here.share <= 2 * capacity.share:
            warn(
                f"The capacity flags {capacity.top:,.0f} of these {rows:,} rows. It was approved "
                f"for batches of {capacity.of:,}."
            )
        return here
    if not is_count and _can_rank(here.share, rows):
        return here
    problem = f"A batch of {count(rows, 'row')} is too small to rank for the capacity"
    if cutoff is None:
        hint = "Score a whole batch at once, or take the probabilities."
        raise InputError(f"{problem}, and the model has no signed cut-off.", hint)
    warn(f"{problem}, so the signed cut-off of {cutoff:.4g} decides.")
    return cutoff


def _can_rank(share: float, rows: int) -> bool:
    return round(min(share, 1 - share) * rows, 6) >= _FEWEST
