"""What may be said of each pair of candidates. It sets the wording, never the shortlist."""

import itertools
import math
from typing import NamedTuple

from faircmp_report.contract import Contract
from faircmp_report.evidence.comparison import Evidence, as_difference
from faircmp_report.result.decision import Pair
from faircmp_report.stats.contrast import Contrast, holm


def judge_pairs(
    contract: Contract, evidence: Evidence, ranked: list[str], margin: float
) -> list[Pair]:
    """Holm over all pairs, since the leader was picked from the same data."""
    confidence = contract.metrics.confidence
    alpha, names = 1 - confidence, list(itertools.combinations(ranked, 2))
    contrasts = [evidence.contrasts[pair] for pair in names]
    plain = _tested([c.for_few_cases for c in contrasts], margin, alpha)
    cautious = _tested([c.cautious for c in contrasts], margin, alpha)
    pairs = []
    for (a, b), contrast, usual, found in zip(names, contrasts, plain, cautious, strict=True):
        detectable = contrast.cautious.detectable(alpha / len(names)) if contrast.varies else None
        fields = as_difference(
            contrast, evidence.metrics[contract.primary], confidence
        ).model_dump()
        fields |= {
            "a": a,
            "b": b,
            "p_adjusted": None if contrast.withheld else usual.p,
            "verdict": found.verdict,
            "within_margin": found.is_within,
            "unstable": found.verdict != usual.verdict,
            "probabilities": None if contrast.withheld else contrast.probabilities(margin),
            "detectable": detectable,
            "rows_needed": rows_to_show(margin, contrast, alpha / len(names), evidence),
        }
        pairs.append(Pair.model_validate(fields))
    return pairs


class _Tested(NamedTuple):
    p: float
    is_within: bool
    verdict: str


def _tested(contrasts: list[Contrast], margin: float, alpha: float) -> list[_Tested]:
    different = holm([1.0 if c.withheld else c.p for c in contrasts])
    within = holm([1.0 if c.withheld else c.p_within(margin) for c in contrasts])
    return [
        _Tested(
            p, q < alpha, "better" if p < alpha else "equivalent" if q < alpha else "inconclusive"
        )
        for p, q in zip(different, within, strict=True)
    ]


def rows_to_show(gap: float, contrast: Contrast, alpha: float, evidence: Evidence) -> int | None:
    """Development rows at which a two-sided test would find a true `gap` four times in five."""
    if gap <= 0 or not contrast.varies:
        return None
    growth = (contrast.cautious.detectable(alpha) / gap) ** 2
    if contrast.withheld:  # a verdict also needs 30 units, and 10 in each class
        growth = max(growth, 30 / evidence.units, 10 / max(1, evidence.units_in_rarest_class))
    rows = min(1e12, max(1.0, evidence.rows * growth))
    step = 10 ** max(0, math.floor(math.log10(rows)) - 1)
    return math.ceil(rows / step) * step
