"""Computes a stored run's figures again from `evidence/`. It runs none of the user's code."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from faircmp_report.contract import Contract
from faircmp_report.contract.goals import for_goal
from faircmp_report.contract.rules import is_own
from faircmp_report.decision.assessment import Assessment, assess, metric_finder, shown_metrics
from faircmp_report.decision.measures import LOSSES
from faircmp_report.decision.several import with_common_choice
from faircmp_report.evidence.gathering import baseline_evaluation, scores_of
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.holdout.judging import Validation, judge
from faircmp_report.insight.errors import on_test_rows
from faircmp_report.insight.gathering import candidate_results
from faircmp_report.metrics.lookup import deciding_metrics
from faircmp_report.metrics.metric import Metric
from faircmp_report.pipeline import pooled
from faircmp_report.pipeline.conclusions import conclusions
from faircmp_report.predictions import Evaluation, Predictions
from faircmp_report.result import Report
from faircmp_report.result import report as result_format
from faircmp_report.result.candidate import CandidateFacts, Inspection
from faircmp_report.result.holdout import Holdout
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.storage.evidence_files import RowEvidence, read_evidence
from faircmp_report.task.targets import Targets
from faircmp_report.utils.errors import FaircmpError, InputError


@dataclass(frozen=True)
class Recomputed:
    report: Report
    not_recomputed: list[str]  # the user's own metrics, left as stored
    stored_goals: list[str]  # those that the evidence cannot decide again
    changed_predictions: list[str]  # candidates whose predictions no longer give their scores
    scores_only: bool  # the rest was made by another version of the methods, and is left as stored
    is_decided: bool  # whether the rule was applied again
    assessment: Assessment | None = None


def recompute(folder: Path, report: Report) -> Recomputed:
    opened = report.test.status == "opened" and bool(report.test.metrics)
    scores_only = report.methods_version != result_format.METHODS_VERSION
    with _of_damaged_evidence():
        evidence = read_evidence(folder / "evidence", opened=opened)
        work = _Recomputation(report, evidence, folder)
        again = work.report(scores_only=scores_only)
        changed = [name for name in evidence.predictions if not _scores_agree(report, again, name)]
    own, goals = [name for name in report.metrics if is_own(name)], _stored_goals(report.contract)
    made = work.assessment
    return Recomputed(again, own, goals, changed, scores_only, made is not None, made)


def recompute_whole(report: Report, tables: Mapping[str, tuple[Report, Recomputed]]) -> Recomputed:
    """Pools the tables again, each of which is given as it was stored and as it was recomputed."""
    fields, reports = report.model_dump(mode="json"), {n: r for n, (r, _) in tables.items()}
    parts = {n: pooled.PooledTable(r, a.assessment) for n, (r, a) in tables.items() if a.assessment}
    own, goals = [name for name in report.metrics if is_own(name)], _stored_goals(report.contract)
    scores_only = report.methods_version != result_format.METHODS_VERSION
    with _of_damaged_evidence():
        if is_decided := len(parts) == len(tables):
            failed = [name for name in report.tables if name not in tables]
            whole = pooled.conclusions(report.contract, parts, failed, report.table_correlation)
            whole = to_jsonable_python(whole, by_alias=True)
            whole["metrics"] = fields["metrics"] | whole["metrics"]
            whole["goals"] |= {
                name: fields["goals"][name] for name in goals if name in report.goals
            }
            if set(whole["ratios"]) == set(report.ratios) - set(own):
                whole["ratios"] = report.ratios
            fields |= _with_own_metrics(whole, fields)
        digests = pooled.digests_of(report.contract, reports, dict(report))
        fields["digests"] |= digests.model_dump(include={"data", "splits", "predictions"})
        return Recomputed(Report.model_validate(fields), own, goals, [], scores_only, is_decided)


@contextmanager
def _of_damaged_evidence() -> Iterator[None]:
    try:
        yield
    except (FaircmpError, MemoryError):
        raise
    except Exception as error:  # damaged evidence fails the arithmetic with errors of every type
        problem = f"evidence/ does not fit result.json: {type(error).__name__}: {error}."
        raise InputError(problem) from None


class _Recomputation:
    def __init__(self, stored: Report, evidence: RowEvidence, folder: Path) -> None:
        self.stored, self.evidence, self.contract = stored, evidence, stored.contract
        self.board = Scoreboard(self.contract, evidence.targets, evidence.plan)
        self.assessment: Assessment | None = None  # once the rule has been applied
        self._find = metric_finder(evidence.targets, folder)
        self.metrics = self._built_in(self.contract, shown_metrics(self.contract))
        self.predictions = {
            name: Predictions.covering(evidence.plan, evidence.predictions[name].seeds)
            for name, record in stored.candidates.items()
            if record.status == "ok"
        }

    def report(self, *, scores_only: bool) -> Report:
        """Gives the stored report, with all that can be computed again put in its place."""
        fields = self.stored.model_dump(mode="json")
        if scores_only or _decides_on_own_metric(self.contract):
            scores = to_jsonable_python(self._scores(same_methods=not scores_only))
            fields = _with_scores(fields, scores, estimates_only=scores_only)
        else:
            whole = to_jsonable_python(self._conclusions(), by_alias=True)
            whole["metrics"] = fields["metrics"] | whole["metrics"]
            fields |= _with_own_metrics(whole, fields)
        fields["digests"] |= {
            "splits": self.evidence.plan.fingerprint,
            "predictions": self.evidence.predictions_digest,
        }
        return Report.model_validate(fields)

    def _built_in(self, goal_contract: Contract, names: list[str]) -> dict[str, Metric]:
        return self._find(goal_contract, [name for name in names if not is_own(name)])

    def _conclusions(self) -> dict[str, Any]:
        """Repeats the run from its predictions. What took a model is read from the result."""
        stored, contract, board = self.stored, self.contract, self.board
        decided = {name: stored.goals[name] for name in _stored_goals(contract)}
        evaluations = {
            name: Evaluation(
                _part(record, CandidateFacts),
                self.predictions.get(name),
                robustness=record.robustness,
            )
            for name, record in stored.candidates.items()
        }
        assessment = assess(contract, board, evaluations, self._built_in, decided)
        self.assessment = assessment
        if common := stored.decision.common:
            selected = stored.decision.selected
            assessment = with_common_choice(contract, assessment, selected, common.tables)
        inspections = {name: _part(each, Inspection) for name, each in stored.candidates.items()}
        records = candidate_results(contract, board, self.metrics, assessment, inspections)
        test, targets = stored.test, self.evidence.test_targets
        if targets is not None and stored.decision.selected:
            choice = assessment.candidates[stored.decision.selected]
            validation = Validation(stored.decision, choice, board.targets, board.plan)
            found = judge(
                contract, self.metrics, validation, targets, self.evidence.test_predictions
            )
            test = Holdout(**dict(test) | found)
        return conclusions(contract, assessment, records, stored.checks, test, stored.shift)

    def _scores(self, *, same_methods: bool) -> dict[str, Any]:
        """Gives the scores, laid out as in the result. The baseline is part of the methods."""
        contract, board, metrics = self.contract, self.board, self.metrics

        def as_counted(targets: Targets) -> Targets:
            """Earlier methods scored any 10 rows, of however few units."""
            return targets if same_methods else replace(targets, group=None)

        if not same_methods:
            board = Scoreboard(contract, as_counted(board.targets), board.plan)
            # They also ranked each segment by itself.
            metrics = {name: replace(metric, listing=None) for name, metric in metrics.items()}

        def scored(predictions: Predictions | None) -> dict[str, Any]:
            overall, strata = scores_of(
                contract, board, metrics, predictions, published=same_methods
            )
            return {"metrics": overall, "strata": strata}

        found = {"candidates": {name: scored(each) for name, each in self.predictions.items()}}
        if same_methods and contract.primary in metrics:
            baseline = baseline_evaluation(contract, board, metrics[contract.primary])
            found["baseline"] = scored(baseline.predictions)
        if (targets := self.evidence.test_targets) is not None:
            board = Scoreboard(contract, as_counted(targets), SplitPlan.single(len(targets)))
            tested = {
                name: board.scores(list(metrics.values()), each, contract.equal_by)
                for name, each in self.evidence.test_predictions.items()
            }
            errors = on_test_rows(targets, self.evidence.test_predictions, board.confidence)
            found["test"] = {"metrics": tested} | (errors if same_methods else {})
        return found


def _decides_on_own_metric(goal_contract: Contract) -> bool:
    return any(map(is_own, deciding_metrics(goal_contract)))


def _stored_goals(contract: Contract) -> list[str]:
    return [
        n for n in contract.goals if not _follows_from_evidence(contract, for_goal(contract, n))
    ]


def _follows_from_evidence(contract: Contract, goal_contract: Contract) -> bool:
    """Whether a goal can be decided again. Robustness is stored on the main metric alone."""
    named = {rule.metric for rule in goal_contract.constraints}
    named |= set(goal_contract.decision.criteria or ())
    main, own = ((each.primary, each.metrics.value) for each in (contract, goal_contract))
    needs_the_models = main != own and not named.isdisjoint(LOSSES)
    return not (needs_the_models or _decides_on_own_metric(goal_contract))


def _part(record: Any, kind: Any) -> Any:
    return kind(**{key: getattr(record, key) for key in kind.model_fields})


def _with_scores(stored: Any, again: Any, *, estimates_only: bool) -> Any:
    """Lays recomputed scores over stored JSON."""
    if not (isinstance(again, dict) and isinstance(stored, dict)):
        return again
    if "undefined" in again and not isinstance(again["undefined"], dict):  # one `Score`
        if not estimates_only:
            return again
        # Other methods had other intervals, and may have had no score where ours give one.
        new = {} if stored["score"] is None else {key: again[key] for key in ("score", "folds")}
        return stored | new
    return {
        key: _with_scores(old, again[key], estimates_only=estimates_only) if key in again else old
        for key, old in stored.items()
    }


def _with_own_metrics(again: Any, stored: Any) -> Any:
    """Copies the scores of the user's own metrics from stored JSON, at any depth."""
    if not (isinstance(again, dict) and isinstance(stored, dict)):
        return again
    own = {key: value for key, value in stored.items() if is_own(key)}
    return own | {key: _with_own_metrics(value, stored.get(key)) for key, value in again.items()}


def _scores_agree(stored: Report, again: Report, name: str) -> bool:
    def scores(report: Report) -> dict[tuple[int, str], float]:
        sets = report.candidates[name].metrics, report.test.metrics.get(name, {})
        return {(n, key): each.score or 0.0 for n in (0, 1) for key, each in sets[n].items()}

    old, new = scores(stored), scores(again)
    return all(math.isclose(old[k], new[k], rel_tol=1e-9, abs_tol=1e-9) for k in old.keys() & new)
