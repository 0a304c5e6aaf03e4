"""Computes a stored run's figures again from `evidence/`. It runs none of the user's code."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from faircmp_report.contract import Contract
from faircmp_report.contract.goals import for_goal
from faircmp_report.decision.assessment import (
    Assessment,
    MetricsFor,
    assess,
    metric_finder,
    shown_metrics,
)
from faircmp_report.evidence.gathering import baseline_evaluation, scores_of
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.holdout.judging import Validation, judge
from faircmp_report.holdout.test_set_policy import with_readiness
from faircmp_report.insight.errors import on_test_rows
from faircmp_report.insight.gathering import NOT_FROM_PREDICTIONS, with_errors, with_fields
from faircmp_report.insight.monitoring import monitoring_plan
from faircmp_report.metrics.lookup import deciding_metrics, is_own
from faircmp_report.metrics.metric import Metric
from faircmp_report.predictions import Evaluation, Predictions
from faircmp_report.result import Report
from faircmp_report.result import report as result_format
from faircmp_report.result.candidate import CandidateFacts, CandidateResult, Score, Stratum
from faircmp_report.result.holdout import Holdout
from faircmp_report.result.report import BASELINE
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.storage.evidence_files import RowEvidence, read_evidence
from faircmp_report.utils.errors import FaircmpError, InputError


@dataclass(frozen=True)
class Recomputed:
    report: Report
    not_recomputed: list[str]  # the user's own metrics, left as stored
    changed_predictions: list[str]  # candidates whose predictions no longer give their scores
    scores_only: bool  # the rest was made by another version of the methods, and is left as stored


def recompute(folder: Path, report: Report) -> Recomputed:
    opened = report.test.status == "opened" and bool(report.test.metrics)
    scores_only = report.methods_version != result_format.METHODS_VERSION
    try:
        evidence = read_evidence(folder / "evidence", opened=opened)
        again = _report(report, evidence, folder, scores_only)
        changed = [name for name in evidence.predictions if not _scores_agree(report, again, name)]
    except (FaircmpError, MemoryError):
        raise
    except Exception as error:  # damaged evidence fails the arithmetic with errors of every type
        problem = f"evidence/ does not fit result.json: {type(error).__name__}: {error}."
        raise InputError(problem) from None
    own = [name for name in report.metrics if is_own(name)]
    return Recomputed(again, own, changed, scores_only)


def _report(report: Report, evidence: RowEvidence, folder: Path, scores_only: bool) -> Report:
    find = metric_finder(evidence.targets, folder)

    def built_ins(goal_contract: Contract, names: list[str]) -> Any:
        return find(goal_contract, [name for name in names if not is_own(name)])

    metrics = built_ins(report.contract, shown_metrics(report.contract))
    if scores_only:
        fields = _scores(report, evidence, metrics)
    else:
        assessment = _assessment(report, evidence, metrics, built_ins)
        test = _test(report, evidence, assessment, metrics)
        fields = vars(with_readiness(assessment, report.checks, test)) | {"test": test}
        fields["monitoring_plan"] = monitoring_plan(report.contract, assessment, test)
    digests = {"splits": evidence.plan.fingerprint, "predictions": evidence.predictions_digest}
    return report.model_copy(update=fields | {"digests": report.digests.model_copy(update=digests)})


def _scores(report: Report, evidence: RowEvidence, metrics: dict[str, Metric]) -> dict[str, Any]:
    """The fields of the report that hold scores, with only the point and fold scores made anew."""
    again = _rescored(report, evidence, metrics)  # the baseline is a method, so it stays as stored
    records = {name: _with_scores_of(old, again[name]) for name, old in report.candidates.items()}
    tested = report.test.metrics | {
        name: _point_scores(report.test.metrics[name], scores)
        for name, scores in _test_scores(report.contract, evidence, metrics).items()
    }
    test = report.test.model_copy(update={"metrics": tested})
    return {"candidates": records, "test": test}


def _with_scores_of(stored: CandidateResult, again: CandidateResult) -> CandidateResult:
    def stratum(column: str, level: str) -> Stratum:
        old, new = stored.strata[column][level], again.strata[column][level]
        return old.model_copy(update={"metrics": _point_scores(old.metrics, new.metrics)})

    strata = {
        column: {level: stratum(column, level) for level in levels}
        for column, levels in stored.strata.items()
    }
    metrics = _point_scores(stored.metrics, again.metrics)
    return stored.model_copy(update={"metrics": metrics, "strata": strata})


def _point_scores(stored: dict[str, Score], again: dict[str, Score]) -> dict[str, Score]:
    return stored | {
        name: stored[name].model_copy(update={"score": new.score, "folds": new.folds})
        for name, new in again.items()
        if name in stored
    }


def _test_scores(
    contract: Contract, evidence: RowEvidence, metrics: dict[str, Metric]
) -> dict[str, dict[str, Score]]:
    if (targets := evidence.test_targets) is None:
        return {}
    board = Scoreboard(contract, targets, SplitPlan.single(len(targets)))
    return {
        name: board.scores(list(metrics.values()), each, contract.equal_by)
        for name, each in evidence.test_predictions.items()
    }


def _evaluations(
    report: Report, evidence: RowEvidence, board: Scoreboard, primary: Metric | None
) -> dict[str, Evaluation]:
    """Without the `primary` metric, on which it is found, the baseline stays as stored."""

    def of(record: CandidateResult, predictions: Predictions | None) -> Evaluation:
        facts = CandidateFacts(**{key: getattr(record, key) for key in CandidateFacts.model_fields})
        covering = predictions and Predictions.covering(evidence.plan, predictions.seeds)
        return Evaluation(facts, covering, stored=record)

    naive = baseline_evaluation(report.contract, board, primary).predictions if primary else None
    return {BASELINE: of(report.baseline, naive)} | {
        name: of(record, evidence.predictions[name] if record.status == "ok" else None)
        for name, record in report.candidates.items()
    }


def _rescored(
    report: Report, evidence: RowEvidence, metrics: dict[str, Metric]
) -> dict[str, CandidateResult]:
    board = Scoreboard(report.contract, evidence.targets, evidence.plan)
    records = report.candidates | {BASELINE: report.baseline}
    primary = metrics.get(report.contract.primary)
    for name, evaluation in _evaluations(report, evidence, board, primary).items():
        scores, strata = scores_of(report.contract, board, metrics, evaluation)
        records[name] = records[name].model_copy(update={"metrics": scores, "strata": strata})
    return records


def _decides_on_own_metric(goal_contract: Contract) -> bool:
    return any(map(is_own, deciding_metrics(goal_contract)))


def _assessment(
    report: Report, evidence: RowEvidence, metrics: dict[str, Metric], metrics_for: MetricsFor
) -> Assessment:
    contract = report.contract
    stored = Assessment(**{key: getattr(report, key) for key in Assessment.__annotations__})
    if _decides_on_own_metric(contract):
        records = _rescored(report, evidence, metrics)
        return replace(stored, baseline=records.pop(BASELINE), candidates=records)
    board = Scoreboard(contract, evidence.targets, evidence.plan)
    evaluations = _evaluations(report, evidence, board, metrics[contract.primary])
    plain = {
        n: g for n, g in contract.goals.items() if not _decides_on_own_metric(for_goal(contract, n))
    }
    again = assess(contract.model_copy(update={"goals": plain}), board, evaluations, metrics_for)
    kept = {
        name: {key: getattr(record, key) for key in NOT_FROM_PREDICTIONS}
        for name, record in report.candidates.items()
    }
    again = with_fields(with_errors(again, board, evidence.predictions, report.finalists), kept)
    return replace(again, metrics=stored.metrics | again.metrics, goals=stored.goals | again.goals)


def _test(
    report: Report, evidence: RowEvidence, assessment: Assessment, metrics: dict[str, Metric]
) -> Holdout:
    contract, targets, selected = report.contract, evidence.test_targets, report.decision.selected
    if targets is None or selected is None:
        return report.test
    fields: dict[str, Any] = {}
    if not _decides_on_own_metric(contract):
        validation = Validation(
            report.decision, assessment.candidates[selected], evidence.targets, evidence.plan
        )
        fields = judge(contract, metrics, validation, targets, evidence.test_predictions)
    fields |= on_test_rows(targets, evidence.test_predictions, contract.metrics.confidence)
    scores = fields.get("metrics") or _test_scores(contract, evidence, metrics)
    merged = {name: report.test.metrics[name] | each for name, each in scores.items()}
    return report.test.model_copy(update=fields | {"metrics": merged})


def _scores_agree(stored: Report, again: Report, name: str) -> bool:
    def scores(report: Report) -> list[float]:
        record: CandidateResult = report.candidates[name]
        found = (*record.metrics.values(), *report.test.metrics.get(name, {}).values())
        return [each.score or 0.0 for each in found]

    pairs = zip(scores(stored), scores(again), strict=False)
    return all(abs(old - new) <= 1e-9 * max(1, abs(old)) for old, new in pairs)
