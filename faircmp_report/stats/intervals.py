"""Intervals for one score, shaped to the score's range."""

import numpy as np

from faircmp_report.stats.contrast import t_quantile

Interval = tuple[float, float]


def symmetric(score: float, se: float, df: float, confidence: float) -> Interval:
    reach = t_quantile(0.5 + confidence / 2, df) * se
    return score - reach, score + reach


def of_share(score: float, cases: float, df: float, confidence: float) -> Interval:
    """Wilson's interval."""
    t, n = t_quantile(0.5 + confidence / 2, df), cases
    centre = (score + t**2 / (2 * n)) / (1 + t**2 / n)
    reach = t * np.sqrt(max(0.0, score * (1 - score)) / n + t**2 / (4 * n**2)) / (1 + t**2 / n)
    return float(np.clip(centre - reach, 0, score)), float(np.clip(centre + reach, score, 1))


def of_error(score: float, se: float, df: float, confidence: float) -> Interval:
    """On the logarithm, since a mean of errors cannot fall below 0."""
    reach = symmetric(0, se, df, confidence)[1]
    if score <= 0:
        return 0.0, reach
    factor = float(np.exp(min(20, reach / score)))
    return score / factor, score * factor
