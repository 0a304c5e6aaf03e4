"""Intervals for one score, shaped to the score's range."""

import numpy as np

from faircmp_report.stats.contrast import t_quantile

Interval = tuple[float, float]
_SKEW_REACH = 0.74  # the Cornish-Fisher term (2z² + 1) / 6z, at 95%


def symmetric(score: float, se: float, df: float, confidence: float) -> Interval:
    reach = t_quantile(0.5 + confidence / 2, df) * se
    return score - reach, score + reach


def of_share(score: float, cases: float, df: float, confidence: float) -> Interval:
    """Wilson's interval."""
    t, n = t_quantile(0.5 + confidence / 2, df), cases
    centre = (score + t**2 / (2 * n)) / (1 + t**2 / n)
    reach = t * np.sqrt(max(0.0, score * (1 - score)) / n + t**2 / (4 * n**2)) / (1 + t**2 / n)
    return float(np.clip(centre - reach, 0, score)), float(np.clip(centre + reach, score, 1))


def of_error(score: float, se: float, df: float, confidence: float, skew: float = 0) -> Interval:
    """Gives the interval of a mean error, on the logarithm so that it stays above 0.

    `skew` lifts the top: a sample that missed the rare large errors looks both lower and surer than
    it is.
    """
    reach = symmetric(0, se, df, confidence)[1]
    if score <= 0:
        return 0.0, reach
    down, up = np.exp(np.minimum(20, reach / score * np.array([1, 1 + _SKEW_REACH * skew])))
    return float(score / down), float(score * up)


def skew_beyond_chance(draws: np.ndarray) -> float:
    """Gives the draws' skew to the right, less its own standard error."""
    defined = draws[np.isfinite(draws)]
    if len(defined) < 3 or not defined.std() > 0:
        return 0.0
    skew = np.mean(((defined - defined.mean()) / defined.std()) ** 3)
    return max(0.0, float(skew - np.sqrt(6 / len(defined))))
