"""McNemar's exact test and Tango's score interval, for two shares on the same rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import bdtr, ndtr

from faircmp_report.stats.contrast import Contrast


@dataclass(frozen=True)
class McNemar(Contrast):
    """The exact test decides `better`; the score test decides margins and guardrails."""

    only_a: int = 0
    only_b: int = 0
    rows: int = 0

    @classmethod
    def of(cls, a_right: np.ndarray, b_right: np.ndarray) -> "McNemar":
        only_a, only_b = int((a_right & ~b_right).sum()), int((b_right & ~a_right).sum())
        rows = len(a_right)
        difference = (only_a - only_b) / rows
        # Half a disagreement each way keeps the figures that use `se` honest when there is none.
        se = np.sqrt(((only_a + only_b + 1) / rows - difference**2) / rows)
        return cls(difference, float(se), np.inf, "mcnemar", None, only_a, only_b, rows)

    def negated(self) -> Self:
        return replace(self, difference=-self.difference, only_a=self.only_b, only_b=self.only_a)

    def p_above(self, bound: float) -> float:
        if bound == 0:
            return float(bdtr(self.only_b, self.only_a + self.only_b, 0.5))
        return float(ndtr(-self._z(bound))) if abs(bound) < 1 else float(bound > 0)

    def _lower_end(self, t: float) -> float:
        edge = -1 + 1e-12
        if self._z(edge) <= t:
            return -1.0
        return float(brentq(lambda bound: self._z(bound) - t, edge, self.difference, xtol=1e-12))

    def _z(self, bound: float) -> float:
        b, c, n = self.only_a, self.only_b, self.rows
        h = (2 * n - b + c) * bound - b - c
        q = (np.sqrt(max(0.0, h**2 + 8 * n * c * bound * (1 - bound))) - h) / (4 * n)
        variance = n * (2 * q + bound * (1 - bound))
        return float((b - c - n * bound) / np.sqrt(max(variance, 1e-18)))
