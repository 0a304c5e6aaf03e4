"""Step 3: each candidate must earn its place against the baseline and the incumbent."""

from faircmp_report.contract import Contract
from faircmp_report.decision.pairs import rows_to_show
from faircmp_report.evidence.comparison import Evidence, as_difference
from faircmp_report.result.decision import Hurdle
from faircmp_report.result.report import BASELINE


def against(
    reference: str | None, contract: Contract, evidence: Evidence, name: str, margin: float
) -> Hurdle | None:
    """Passed if shown better. One shown no worse than the incumbent may pass on the matrix."""
    contrast = evidence.contrasts.get((name, reference or ""))
    if contrast is None:
        return None
    confidence, gap = contract.metrics.confidence, contrast.difference
    better = settled = contrast.is_above(0, confidence)
    no_worse = False
    if reference != BASELINE:
        no_worse, gap = contrast.is_above(-margin, confidence), abs(gap)
        worse = contrast.negated().is_above(0, confidence)
        settled = better or worse or contrast.is_within(margin, confidence)
    rows = None if settled else rows_to_show(max(gap, margin), contrast, confidence, evidence)
    return Hurdle(
        **dict(as_difference(contrast, evidence.metrics[contract.primary], confidence)),
        passed=better,
        p_adjusted=contrast.p_adjusted,
        by="better" if better else None,
        no_worse=no_worse,
        rows_needed=rows if rows and rows > evidence.rows else None,
    )
