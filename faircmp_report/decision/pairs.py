"""What may be said of each pair of candidates. It sets the wording, never the choice."""

import itertools
import math

from faircmp_report.contract import Contract
from faircmp_report.evidence.comparison import Evidence, as_difference
from faircmp_report.result.decision import Pair
from faircmp_report.stats.contrast import Contrast


def judge_pairs(
    contract: Contract, evidence: Evidence, ranked: list[str], margin: float
) -> list[Pair]:
    confidence = contract.metrics.confidence

    def judged(a: str, b: str) -> Pair:
        contrast = evidence.contrasts[a, b]
        better, within = contrast.is_above(0, confidence), contrast.is_within(margin, confidence)
        return Pair(
            **dict(as_difference(contrast, evidence.metrics[contract.primary], confidence)),
            a=a,
            b=b,
            p_adjusted=contrast.p_adjusted,
            verdict="better" if better else "equivalent" if within else "inconclusive",
            within_margin=within,
            detectable=contrast.detectable(confidence) if contrast.varies else None,
            rows_needed=rows_to_show(margin, contrast, confidence, evidence),
        )

    return [judged(a, b) for a, b in itertools.combinations(ranked, 2)]


def rows_to_show(
    gap: float, contrast: Contrast, confidence: float, evidence: Evidence
) -> int | None:
    """Development rows at which a true `gap` would be found four times in five."""
    if gap <= 0 or not contrast.varies:
        return None
    growth = (contrast.detectable(confidence) / gap) ** 2
    if contrast.withheld:  # a verdict also needs 30 units, and 10 in each class
        growth = max(growth, 30 / evidence.units, 10 / max(1, evidence.units_in_rarest_class))
    rows = min(1e12, max(1.0, evidence.rows * growth))
    step = 10 ** max(0, math.floor(math.log10(rows)) - 1)
    return math.ceil(rows / step) * step
