"""A difference between two scores, and its confidence interval."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal, Self

import numpy as np
from scipy.special import stdtr, stdtrit

NO_VARIATION = 1e-12
POWER = 0.8

Method = Literal["bootstrap", "block_bootstrap", "cv_bootstrap"]
Withheld = Literal["few_units", "few_in_class", "undefined_draws", "no_variation"]


def t_quantile(probability: float, df: float) -> float:
    return float(stdtrit(df, probability))


@dataclass(frozen=True)
class Contrast:
    """Student's t around `difference`; infinite `df` makes it normal."""

    difference: float
    se: float
    df: float
    method: Method = "bootstrap"
    withheld: Withheld | None = None
    _: KW_ONLY
    possible: tuple[float, float] = (-np.inf, np.inf)  # what the metric's range allows
    comparisons: int = 1  # the intervals that hold together with this one (Bonferroni)

    @property
    def varies(self) -> bool:
        return self.se > NO_VARIATION * max(1.0, abs(self.difference))

    def negated(self) -> Self:
        low, high = self.possible
        return replace(self, difference=-self.difference, possible=(-high, -low))

    def interval(self, confidence: float) -> tuple[float, float]:
        reach, (low, high) = self._critical(confidence) * self.se, self.possible
        return max(low, self.difference - reach), min(high, self.difference + reach)

    def is_above(self, bound: float, confidence: float) -> bool:
        """The one test behind every verdict: the whole interval lies above `bound`."""
        return not self.withheld and self.interval(confidence)[0] > bound

    def is_within(self, margin: float, confidence: float) -> bool:
        return all(side.is_above(-margin, confidence) for side in (self, self.negated()))

    @property
    def p(self) -> float:
        """Two-sided, and not adjusted."""
        return float(2 * stdtr(self.df, -abs(self.difference) / self.se))

    @property
    def p_adjusted(self) -> float | None:
        """Below 1 − confidence exactly when the interval leaves out 0."""
        return None if self.withheld else min(1.0, self.p * self.comparisons)

    def detectable(self, confidence: float) -> float:
        """The true difference that the interval tells from 0 four times in five."""
        return (self._critical(confidence) + t_quantile(POWER, self.df)) * self.se

    def _critical(self, confidence: float) -> float:
        return t_quantile(1 - (1 - confidence) / (2 * self.comparisons), self.df)


def combined(*sources: tuple[float, float]) -> tuple[float, float]:
    """The standard error and Welch's degrees of freedom of independent (se, df) sources."""
    variance = sum(se**2 for se, _ in sources)
    spread = sum(se**4 / df for se, df in sources if se > 0)
    return float(np.sqrt(variance)), variance**2 / spread if spread else sources[0][1]


def holm(p_values: list[float]) -> list[float]:
    order = np.argsort(p_values, kind="stable")
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(1, np.maximum.accumulate(scaled))
    return adjusted.tolist()
