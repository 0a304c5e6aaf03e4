"""Step 3: each candidate must earn its place against the baseline and the incumbent."""

from faircmp_report.contract import Contract
from faircmp_report.decision.pairs import rows_to_show
from faircmp_report.evidence.comparison import Evidence, as_difference, over_constant
from faircmp_report.result.decision import Difference, Hurdle, Pair
from faircmp_report.result.report import BASELINE
from faircmp_report.stats.contrast import Contrast


def against_baseline(
    contract: Contract, evidence: Evidence, name: str, rivals: int, margin: float
) -> Hurdle | None:
    """One-sided, times the number of candidates that had a chance to pass by luck."""
    contrast = evidence.contrasts.get((name, BASELINE))
    if contrast is None:
        return None
    alpha = 1 - contract.metrics.confidence
    judged = contrast.against_chance
    p = None if contrast.withheld else judged.p_above(0)
    if contrast.withheld == "no_variation" and contrast.difference > 1e-12:
        # Ahead by the same amount everywhere, as a flawless model is: a sign test still holds.
        p = 0.5 ** min(evidence.units_in_rarest_class, 50)
    adjusted = None if p is None else min(1.0, p * rivals)
    passed = adjusted is not None and adjusted < alpha
    gap = max(contrast.difference, margin)
    own, naive = (
        c.metrics[contract.primary] for c in (evidence.candidates[name], evidence.baseline)
    )
    return Hurdle(
        **dict(over_constant(_difference(contract, evidence, contrast), own, naive)),
        passed=passed,
        p_adjusted=adjusted,
        by="better" if passed else None,
        rows_needed=None if passed else _more(gap, judged, 2 * alpha / rivals, evidence),
    )


def against_incumbent(
    contract: Contract, evidence: Evidence, name: str, pairs: list[Pair], rivals: int, margin: float
) -> Hurdle | None:
    """Passed if shown better. One shown no worse may still pass on the matrix."""
    contrast = evidence.contrasts.get((name, str(contract.incumbent)))
    if contrast is None:
        return None
    alpha = 1 - contract.metrics.confidence
    pair = next(pair for pair in pairs if {pair.a, pair.b} == {name, contract.incumbent})
    better = pair.a == name and pair.verdict == "better"
    no_worse = not contrast.withheld and contrast.cautious.p_no_worse(margin) * (rivals - 1) < alpha
    gap = max(abs(contrast.difference), margin)
    settled = pair.verdict != "inconclusive"
    return Hurdle(
        **dict(_difference(contract, evidence, contrast)),
        passed=better,
        p_adjusted=pair.p_adjusted,
        by="better" if better else None,
        no_worse=better or no_worse or pair.within_margin,
        rows_needed=None if settled else _more(gap, contrast, alpha / len(pairs), evidence),
    )


def _more(gap: float, contrast: Contrast, alpha: float, evidence: Evidence) -> int | None:
    """None where these rows were already enough to find such a gap."""
    rows = rows_to_show(gap, contrast, alpha, evidence)
    return rows if rows and rows > evidence.rows else None


def _difference(contract: Contract, evidence: Evidence, contrast: Contrast) -> Difference:
    return as_difference(contrast, evidence.metrics[contract.primary], contract.metrics.confidence)
