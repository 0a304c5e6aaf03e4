"""Gathers the evidence that explains a decision. None of it changes the decision."""

from collections.abc import Callable, Mapping

from faircmp_report.contract import Contract
from faircmp_report.decision.assessment import Assessment
from faircmp_report.evidence import diagnostics
from faircmp_report.evidence.overview import fold_leads
from faircmp_report.evidence.rates import Decided
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.insight import dictionary, errors
from faircmp_report.insight.curves import curves
from faircmp_report.insight.importance import drivers
from faircmp_report.insight.permutation import PermutationResults
from faircmp_report.insight.segments import SegmentSearch
from faircmp_report.metrics.metric import Metric
from faircmp_report.predictions import Failure
from faircmp_report.result.candidate import CandidateResult, Diagnostics, Inspection
from faircmp_report.result.report import BASELINE
from faircmp_report.table.table import Table

Permute = Callable[[list[str]], dict[str, PermutationResults | Failure]]


def finalists_of(contract: Contract, assessment: Assessment) -> list[str]:
    """Names the choice or else the top scorer, the incumbent, and the best of the others."""
    decision, primary = assessment.decision, contract.primary
    sign = 1 if assessment.metrics[primary].higher_is_better else -1
    scores = {n: s for n, c in assessment.candidates.items() if (s := c.score(primary)) is not None}
    ranked = sorted(scores, key=lambda name: -sign * scores[name])
    first = decision.selected or next(iter(ranked), None)
    others = [name for name in ranked if name not in (first, contract.incumbent)]
    return [n for n in dict.fromkeys([first, contract.incumbent, *others[:1]]) if n and n in scores]


def inspect_finalists(
    contract: Contract,
    table: Table,
    board: Scoreboard,
    primary: Metric,
    assessment: Assessment,
    permute: Permute,
) -> dict[str, Inspection]:
    """Finds what each finalist relies on, and where it errs."""
    if "drivers" not in table.targets.task.insights:
        return {}
    finalists = finalists_of(contract, assessment)
    permuted = permute(finalists)
    searched = table.frame[table.named("numeric", "categorical", "protected")]
    search = SegmentSearch(
        searched, board.sample.rows, contract.design.seed, board.confidence, table.targets.group
    )

    def inspection(name: str) -> Inspection:
        score = assessment.candidates[name].score(primary.name) or 0.0
        decided = Decided.of(table.targets, board.plan, assessment.predictions[name])
        return Inspection(
            **drivers(permuted[name], contract, primary, table.targets, score),
            over_time=errors.over_time(decided, dictionary.time_writer(table)) if decided else [],
            weak_segments=search.weak_segments(decided) if decided else None,
        )

    return {name: inspection(name) for name in finalists}


def candidate_results(
    contract: Contract,
    board: Scoreboard,
    metrics: dict[str, Metric],
    assessment: Assessment,
    inspections: Mapping[str, Inspection],
) -> dict[str, CandidateResult]:
    """Builds the whole record of each candidate, and of the baseline, from its three parts."""
    leads = fold_leads(assessment.candidates, metrics[contract.primary], board.plan.repeats)
    standings = assessment.decision.standings
    return {
        name: CandidateResult(
            **dict(scored),
            **dict(_diagnose(name, contract, board, metrics, assessment)),
            **dict(inspections.get(name, Inspection())),
            **leads.get(name, {}),
            eligible=name in standings and standings[name].eligible,
        )
        for name, scored in (assessment.candidates | {BASELINE: assessment.baseline}).items()
    }


def _diagnose(
    name: str,
    contract: Contract,
    board: Scoreboard,
    metrics: dict[str, Metric],
    assessment: Assessment,
) -> Diagnostics:
    sample, own = board.sample, assessment.predictions.get(name)
    if own is None or "errors" not in board.targets.task.insights:
        return Diagnostics()
    counts = diagnostics.counts(sample, own)
    if name == BASELINE:
        return Diagnostics(counts=counts)
    incumbent = assessment.predictions.get(contract.incumbent or "")
    is_challenger, is_finalist = (
        name != contract.incumbent,
        name in finalists_of(contract, assessment),
    )
    value = next((metric for metric in metrics.values() if metric.total), None)
    cells = errors.confusion(sample, own)
    return Diagnostics(
        counts=counts,
        value_curve=diagnostics.value_curve(sample, value, own) if value else [],
        calibration=diagnostics.calibration(sample, own),
        disagreement=diagnostics.disagreement(sample, own, incumbent)
        if incumbent and is_challenger
        else None,
        confusion=cells,
        class_errors=errors.class_errors(cells, sample, own),
        residuals=errors.residuals(sample, own, board.confidence),
        curves=curves(sample, own, assessment.candidates[name].threshold, counts)
        if is_finalist
        else None,
    )
