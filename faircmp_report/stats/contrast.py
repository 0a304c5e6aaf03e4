"""A difference between two scores, with what is known of its uncertainty."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal, Self

import numpy as np
from scipy.special import stdtr, stdtrit

NO_VARIATION = 1e-12
POWER = 0.8
_SKEW_REACH = 0.74  # the Cornish-Fisher term (2z² + 1) / 6z, at 95%

Method = Literal["corrected_t", "delong", "mcnemar", "bootstrap", "block_bootstrap"]
Withheld = Literal["few_units", "few_in_class", "undefined_draws", "no_variation"]


def t_quantile(probability: float, df: float) -> float:
    return float(stdtrit(df, probability))


def toward_tail(se: float, skew: float) -> float:
    """A sample that missed the rare large values looks both lower and surer than it is."""
    return se * (1 + _SKEW_REACH * max(0, skew))


@dataclass(frozen=True)
class Contrast:
    """Student's t around `difference`; infinite `df` makes it normal."""

    difference: float
    se: float
    df: float
    method: Method
    withheld: Withheld | None = None
    _: KW_ONLY
    one_error_effect: float = 0  # what one unit, decided differently, adds to the difference
    skew: float = 0
    guards: bool = False  # a guardrail, which is judged on the interval
    cautious_df: float = np.inf  # for verdicts, where the method's own `df` presumes many cases
    refit_se: float = 0  # for verdicts: what training on other rows would add
    chance_se: float = 0  # the standard error if one side learned from pure noise

    @property
    def varies(self) -> bool:
        return self.se > NO_VARIATION * max(1.0, abs(self.difference))

    def negated(self) -> Self:
        return replace(self, difference=-self.difference, skew=-self.skew)

    @property
    def cautious(self) -> Self:
        se = float(np.hypot(self.se, self.refit_se))
        return replace(self.for_few_cases, se=se, refit_se=0)

    @property
    def for_few_cases(self) -> Self:
        return replace(self, df=min(self.df, self.cautious_df))

    @property
    def against_chance(self) -> Self:
        return replace(self.for_few_cases, se=max(self.se, self.chance_se), refit_se=0)

    def p_above(self, bound: float) -> float:
        """One-sided: small when the true difference is shown to be above `bound`."""
        se = self.se
        if bound < 0:
            # A true loss must come from units decided differently, whose count has this much
            # noise however few of them the sample happens to hold.
            se = max(toward_tail(self.se, -self.skew), np.sqrt(-bound * self.one_error_effect))
        return float(stdtr(self.df, (bound - self.difference) / se))

    def p_below(self, bound: float) -> float:
        return self.negated().p_above(-bound)

    @property
    def p(self) -> float:
        return min(1.0, 2 * min(self.p_above(0), self.p_below(0)))

    def p_no_worse(self, margin: float) -> float:
        """Small when the difference is shown to be above −margin.

        Off the folds it must clear the two-sided interval, as a guardrail must: those methods
        have no slack, and one-sided they err too often on skewed or sparse differences.
        """
        sides = 1 if self.method == "corrected_t" else 2
        return min(1.0, sides * self.p_above(-margin))

    def p_within(self, margin: float) -> float:
        """Two one-sided tests: small when the difference is shown to lie inside ±margin."""
        return max(self.p_no_worse(margin), self.negated().p_no_worse(margin))

    def interval(self, confidence: float) -> tuple[float, float]:
        t = t_quantile(0.5 + confidence / 2, self.df)
        return self._lower_end(t), -self.negated()._lower_end(t)

    def _lower_end(self, t: float) -> float:
        """For a guardrail, it takes in every loss that `p_above` cannot rule out."""
        if not self.guards:
            return self.difference - t * self.se
        low, reach = (
            self.difference - t * toward_tail(self.se, -self.skew),
            t * np.sqrt(self.one_error_effect),
        )
        if reach**2 <= max(0, 4 * self.difference):
            return low
        return min(low, -(float(reach + np.sqrt(reach**2 - 4 * self.difference)) ** 2) / 4)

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


def chance_se(fold_values: np.ndarray, scored_over_training: float) -> float:
    """With nothing to learn, a chance pattern counts twice: it is learned, then scored."""
    return float(fold_values.std(ddof=1) * np.sqrt(2 * scored_over_training))


def refit_se(fold_values: np.ndarray, again: np.ndarray, scored_over_training: float) -> float:
    """`again` is on each fold's rows too, but from other fits. What the two do not share comes
    from training, whose luck the folds have in common and so understate."""
    known = np.isfinite(again)
    if known.sum() < 3:
        return 0.0
    (variance, shared), _ = np.cov(fold_values[known], again[known])
    return float(np.sqrt(2 * scored_over_training * np.clip(variance - shared, 0, variance)))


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
