"""A difference between two scores, with what is known of its uncertainty."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from scipy.special import stdtr, stdtrit

NO_VARIATION = 1e-12
POWER = 0.8

Method = Literal["corrected_t", "delong", "mcnemar", "bootstrap", "block_bootstrap"]
Withheld = Literal["few_units", "few_in_class", "undefined_draws", "no_variation"]


def t_quantile(probability: float, df: float) -> float:
    return float(stdtrit(df, probability))


@dataclass(frozen=True)
class Contrast:
    """Student's t around `difference`; infinite `df` makes it normal."""

    difference: float
    se: float
    df: float
    method: Method
    withheld: Withheld | None = None

    @property
    def varies(self) -> bool:
        return self.se > NO_VARIATION * max(1.0, abs(self.difference))

    def negated(self) -> Self:
        return replace(self, difference=-self.difference)

    def p_above(self, bound: float) -> float:
        """One-sided: small when the true difference is shown to be above `bound`."""
        return float(stdtr(self.df, (bound - self.difference) / self.se))

    def p_below(self, bound: float) -> float:
        return self.negated().p_above(-bound)

    @property
    def p(self) -> float:
        return min(1.0, 2 * min(self.p_above(0), self.p_below(0)))

    def p_within(self, margin: float) -> float:
        """Two one-sided tests: small when the difference is shown to lie inside ±margin."""
        return max(self.p_above(-margin), self.p_below(margin))

    def interval(self, confidence: float) -> tuple[float, float]:
        reach = t_quantile(0.5 + confidence / 2, self.df) * self.se
        return self.difference - reach, self.difference + reach

    def probabilities(self, margin: float) -> tuple[float, float, float]:
        """The posterior chances of below −margin, within it, and above it."""
        below = float(stdtr(self.df, (-margin - self.difference) / self.se))
        above = float(stdtr(self.df, (self.difference - margin) / self.se))
        return below, max(0.0, 1 - below - above), above

    def detectable(self, alpha: float) -> float:
        """The true difference that a two-sided test at `alpha` finds four times in five."""
        return (t_quantile(1 - alpha / 2, self.df) + t_quantile(POWER, self.df)) * self.se


def corrected_se(fold_values: np.ndarray, scored_over_training: float) -> float:
    """Nadeau and Bengio: folds share training rows, so their mean is less sure than it looks."""
    return float(fold_values.std(ddof=1) * np.sqrt(1 / len(fold_values) + scored_over_training))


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


def regret_bound(rivals_ahead: list[Contrast], alpha: float) -> float:
    """The most by which a candidate trails the true best, given each rival minus it."""
    confidence = 1 - 2 * alpha / max(1, len(rivals_ahead))
    return max([0.0, *(contrast.interval(confidence)[1] for contrast in rivals_ahead)])
