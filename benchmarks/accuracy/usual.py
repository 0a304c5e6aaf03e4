"""What is commonly done instead, judged on the same scores."""

import numpy as np
from scipy.special import stdtr

from faircmp_report.result.candidate import Score


def naive_p(a: Score, b: Score) -> float | None:
    """The two-sided paired t-test over folds, or else over seeds, as if they were independent."""
    first, second = (s.folds or (s.seeds.scores if s.seeds else []) for s in (a, b))
    if not first:
        return None
    gaps = np.subtract(first, second or b.score)
    se = gaps.std(ddof=1) / np.sqrt(len(gaps))
    return float(2 * stdtr(len(gaps) - 1, -abs(gaps.mean()) / se)) if se else 1.0


def any_significant(p_values: list[float | None]) -> bool | None:
    return None if None in p_values else any(p is not None and p < 0.05 for p in p_values)
