"""Adds to an assessment the evidence that explains it. None of it changes the decision."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from faircmp_report.contract import Contract
from faircmp_report.decision.assessment import Assessment
from faircmp_report.evidence.rates import Decided
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.insight import dictionary, errors
from faircmp_report.insight.curves import curves
from faircmp_report.insight.importance import drivers
from faircmp_report.insight.permutation import PermutationResults
from faircmp_report.insight.proxies import find_proxies
from faircmp_report.insight.segments import SegmentSearch
from faircmp_report.metrics.metric import Metric
from faircmp_report.predictions import Evaluation, Failure, Predictions
from faircmp_report.result.data import DataSummary
from faircmp_report.table.table import Table

# These need the models or the table's columns, which `evidence/` does not hold.
NOT_FROM_PREDICTIONS = (
    "importance", "effects", "explanation", "terms", "overfitting", "over_time", "weak_segments",
)  # fmt: skip


def finalists_of(contract: Contract, assessment: Assessment) -> list[str]:
    """The choice or else the top scorer, the incumbent, and the best of the others."""
    decision, primary = assessment.decision, contract.primary
    sign = 1 if assessment.metrics[primary].higher_is_better else -1
    scores = {n: s for n, c in assessment.candidates.items() if (s := c.score(primary)) is not None}
    ranked = sorted(scores, key=lambda name: -sign * scores[name])
    first = decision.selected or next(iter(ranked), None)
    others = [name for name in ranked if name not in (first, contract.incumbent)]
    return [n for n in dict.fromkeys([first, contract.incumbent, *others[:1]]) if n and n in scores]


def with_insight(
    assessment: Assessment,
    contract: Contract,
    table: Table,
    board: Scoreboard,
    evaluations: dict[str, Evaluation],
    inspect: Callable[[list[str]], dict[str, PermutationResults | Failure]],
    metrics: dict[str, Metric],
) -> Assessment:
    if not table.targets.task.has_target:
        return assessment
    primary = metrics[contract.primary]
    predictions = {name: each.predictions for name, each in evaluations.items() if each.predictions}
    finalists = finalists_of(contract, assessment)
    probes, fields = inspect(finalists), {}
    searched = table.frame[table.named("numeric", "categorical", "protected")]
    search = SegmentSearch(searched, board.sample.rows, contract.design.seed, board.confidence)
    for name in finalists:
        score = assessment.candidates[name].score(primary.name) or 0.0
        fields[name] = drivers(probes[name], contract, primary, table.targets, score)
        if decided := Decided.of(table.targets, board.plan, predictions[name]):
            fields[name] |= {
                "over_time": errors.over_time(decided, dictionary.time_writer(table)),
                "weak_segments": search.weak_segments(decided),
            }
    return with_fields(with_errors(assessment, board, predictions, finalists), fields)


def with_errors(
    assessment: Assessment,
    board: Scoreboard,
    predictions: dict[str, Predictions],
    finalists: list[str],
) -> Assessment:
    """All that the predictions alone determine."""
    if not board.targets.task.has_target:
        return assessment
    sample, fields = board.sample, {}
    for name, each in predictions.items():
        cells = errors.confusion(sample, each)
        fields[name] = {
            "confusion": cells,
            "class_errors": errors.class_errors(cells, board.targets),
            "residuals": errors.residuals(sample, each, board.confidence),
            "curves": curves(sample, each, assessment.candidates[name])
            if name in finalists
            else None,
        }
    return with_fields(assessment, fields)


def with_fields(assessment: Assessment, fields: dict[str, dict[str, Any]]) -> Assessment:
    records = assessment.candidates.items()
    return replace(
        assessment, candidates={n: each.model_copy(update=fields.get(n)) for n, each in records}
    )


def with_dictionary(summary: DataSummary, contract: Contract, table: Table) -> DataSummary:
    return summary.model_copy(
        update={
            "distributions": dictionary.distributions(table),
            "period": dictionary.period(table),
            "proxies": find_proxies(table, contract.data.protected, contract.design.seed),
        }
    )
