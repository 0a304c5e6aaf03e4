"""Intervals for one score on one evaluation set, shaped to the score's range."""

import numpy as np

from faircmp_report.stats.contrast import NO_VARIATION, t_quantile, toward_tail

Interval = tuple[float, float]


def symmetric(score: float, se: float, df: float, confidence: float) -> Interval:
    reach = t_quantile(0.5 + confidence / 2, df) * se
    return score - reach, score + reach


def of_share(score: float, se: float, df: float, confidence: float, cases: int) -> Interval:
    """Wilson's interval at the number of cases that `se` implies, or at `cases` for 0 and 1."""
    n = score * (1 - score) / se**2 if se > NO_VARIATION and 0 < score < 1 else cases
    t = t_quantile(0.5 + confidence / 2, df)
    centre = (score + t**2 / (2 * n)) / (1 + t**2 / n)
    reach = t * np.sqrt(max(0.0, score * (1 - score)) / n + t**2 / (4 * n**2)) / (1 + t**2 / n)
    return float(np.clip(centre - reach, 0, score)), float(np.clip(centre + reach, score, 1))


def of_error(score: float, se: float, df: float, confidence: float, skew: float) -> Interval:
    """On the logarithm, since a mean of errors cannot fall below 0; `skew` lifts the top."""
    if score <= 0:
        return 0.0, symmetric(0, se, df, confidence)[1]
    t = t_quantile(0.5 + confidence / 2, df)
    down, up = np.minimum(20, t * np.array([se, toward_tail(se, skew)]) / score)
    return float(score / np.exp(down)), float(score * np.exp(up))
