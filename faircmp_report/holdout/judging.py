"""Scores the test predictions. They can fail the choice, and never pick another."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from faircmp_report.contract import Contract
from faircmp_report.contract.marks import changed
from faircmp_report.contract.rules import Constraint
from faircmp_report.decision.constraints import judge_groups, judge_guardrail, judge_score, misses
from faircmp_report.evidence.chance import against_chance
from faircmp_report.evidence.comparison import as_difference
from faircmp_report.evidence.groups import scores_of
from faircmp_report.evidence.guardrails import guarded_lead
from faircmp_report.evidence.sample import Sample
from faircmp_report.evidence.scoreboard import Scoreboard, Where
from faircmp_report.insight.errors import on_test_rows
from faircmp_report.metrics.lookup import describe
from faircmp_report.metrics.metric import Metric
from faircmp_report.predictions import Predictions
from faircmp_report.result.candidate import Score, ScoredCandidate
from faircmp_report.result.data import Check
from faircmp_report.result.decision import ConstraintResult, ConstraintRow, Decision
from faircmp_report.result.holdout import Expectation, Holdout
from faircmp_report.result.report import BASELINE
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.stats.contrast import Contrast, t_quantile
from faircmp_report.task.targets import Targets


@dataclass(frozen=True)
class Validation:
    """The selected model's validation results, which its test score is held against."""

    decision: Decision
    choice: ScoredCandidate
    targets: Targets
    plan: SplitPlan


def judge(
    contract: Contract,
    metrics: dict[str, Metric],
    validation: Validation,
    targets: Targets,
    predictions: dict[str, Predictions],
) -> dict[str, Any]:
    """The fields of `Holdout` that the test predictions determine."""
    found = _judged(contract, metrics, validation, targets, predictions)
    common = validation.decision.common
    if not (common and found["failed"]):
        return found
    # Of many tables one would fail by chance, and the incumbent is judged on all of them together.
    confidence = 1 - (1 - contract.metrics.confidence) / common.tables
    surer = changed(contract, metrics=changed(contract.metrics, confidence=confidence))
    alone = replace(validation, decision=changed(validation.decision, incumbent_protected=False))
    again = _judged(surer, metrics, alone, targets, predictions)
    verdicts = ("behind", "expectation", "limits", "outcome", "failed")
    return found | {key: again[key] for key in verdicts}


def _judged(
    contract: Contract,
    metrics: dict[str, Metric],
    validation: Validation,
    targets: Targets,
    predictions: dict[str, Predictions],
) -> dict[str, Any]:
    board = Scoreboard(contract, targets, SplitPlan.single(len(targets)))
    primary, selected = metrics[contract.primary], str(validation.decision.selected)
    scores = {
        name: board.scores(list(metrics.values()), each, contract.equal_by)
        for name, each in predictions.items()
    }
    estimates = {n: board.estimate(primary, p, contract.equal_by) for n, p in predictions.items()}
    leads = {
        name: lead
        for name, each in predictions.items()
        if name != selected
        and (lead := board.contrast(primary, predictions[selected], each, contract.equal_by))
    }
    info, confidence = describe(primary, targets), contract.metrics.confidence
    tested = scores[selected][primary.name]
    expectation = _expectation(primary, validation, board.sample, tested, confidence)
    limits = _limits(contract, metrics, validation, board, predictions)
    margin = validation.decision.margin * _scale(primary, validation, board.sample)
    behind = [
        n for n, lead in leads.items() if is_behind(contract, n, lead, validation.decision, margin)
    ]
    failed = (
        tested.score is None
        or bool(behind)
        or any(row.results[selected].status == "failed" for row in limits)
        or bool(expectation and expectation.contradicted)
    )
    confirmed = not failed and BASELINE in leads and leads[BASELINE].is_above(0, confidence)
    if confirmed and (chance := against_chance(estimates[selected], estimates[BASELINE])):
        confirmed = chance.is_above(0, confidence)
    return {
        "metrics": scores,
        "versus": {name: as_difference(lead, info, confidence) for name, lead in leads.items()},
        "behind": behind,
        "expectation": expectation,
        "limits": limits,
        "outcome": "failed" if failed else "confirmed" if confirmed else "unconfirmed",
        "failed": failed,
        "error": tested.undefined and f"{primary.label} is undefined: {tested.undefined}",
        **on_test_rows(targets, predictions, confidence),
    }


def is_behind(
    contract: Contract, reference: str, lead: Contrast, decision: Decision, margin: float
) -> bool:
    """Whether the test rows overturn the hurdle that the choice passed against `reference`."""
    if not lead.is_below(0, contract.metrics.confidence):
        return False
    if reference == BASELINE:
        return True
    hurdle = decision.standings[str(decision.selected)].incumbent
    # The contract accepted a loss within the margin, or any loss to an ineligible incumbent.
    was_better = hurdle is None or hurdle.by == "better"
    had_to_win = was_better and contract.decision.replace_if != "no_worse"
    return bool(decision.incumbent_protected) and (had_to_win or lead.difference < -margin)


def _scale(metric: Metric, validation: Validation, test: Sample, where: Where = None) -> float:
    """Turns a total over the development rows, or a segment's, into one over `test`."""
    if not metric.total:
        return 1.0
    targets = validation.targets
    weights = targets.weights[targets.strata[where[0]] == where[1]] if where else targets.weights
    return test.total_weight / float(weights.sum() or test.total_weight)


def _expectation(
    primary: Metric, validation: Validation, test: Sample, tested: Score, confidence: float
) -> Expectation | None:
    expected = validation.choice.metrics.get(primary.name)
    plan, targets = validation.plan, test.targets
    if expected is None or expected.score is None or tested.score is None:
        return None
    scale = _scale(primary, validation, test)
    # A small test set can look surer than it is, so the folds' own spread is a floor.
    fold_rows = len(plan.rows) / len(plan.folds)
    fold_spread = expected.se if expected.sd is None else expected.sd
    test_se = max(tested.se or 0, scale * (fold_spread or 0) * np.sqrt(fold_rows / len(targets)))
    df = len(plan.folds) - 1 or max(1, test.units_in_rarest_class - 1)
    # Two-sided, because the choice's validation score is the best of several and so too high.
    noise = t_quantile(0.5 + confidence / 2, df) * np.hypot(scale * (expected.se or 0), test_se)
    bound = scale * expected.score - primary.sign * (scale * validation.decision.margin + noise)
    fall = primary.sign * (scale * expected.score - tested.score)
    plain_noise = t_quantile(confidence, max(1, test.effective_cases(None) - 1)) * np.hypot(
        scale * (expected.se or 0), tested.se or 0
    )
    return Expectation(
        declined=bool(fall > max(plain_noise, scale * validation.decision.margin)),
        validation=scale * expected.score,
        bound=bound,
        contradicted=bool(primary.sign * (tested.score - bound) < -1e-12 * abs(bound)),
    )


def _limits(
    contract: Contract,
    metrics: dict[str, Metric],
    validation: Validation,
    board: Scoreboard,
    predictions: dict[str, Predictions],
) -> list[ConstraintRow]:
    """Judges the limits and guardrails on the test rows.

    Only a whole interval can miss, since the choice has already met each of them once.
    """
    selected = str(validation.decision.selected)
    choice, incumbent = predictions[selected], predictions.get(contract.incumbent or "")

    def judged(rule: Constraint, metric: Metric) -> ConstraintResult | None:
        equal_by = None if rule.stratum else contract.equal_by
        # Limits are on development totals.
        growth = 1 / _scale(metric, validation, board.sample_of(rule.stratum), rule.stratum)
        if rule.max_loss is not None:
            if incumbent is None or incumbent is choice:
                return None
            lead = guarded_lead(board, rule, metric, (choice, incumbent), equal_by)
            info = describe(metric, board.targets)
            return judge_guardrail(rule, lead and lead.times(growth), info, board.confidence)
        if rule.by:
            groups = board.groups(choice).get(rule.by)
            # The level that is furthest out may be too small to show what a larger one does.
            levels = scores_of(groups, metric.name)
            clear = next((s for s in levels if s.interval and misses(rule, *s.interval)), None)
            found = judge_score(rule, clear) if clear else judge_groups(rule, groups)
        else:
            score = board.scores([metric], choice, equal_by, rule.stratum)[metric.name]
            found = judge_score(rule, score.times(growth))
        if found.status == "failed" and found.interval and not misses(rule, *found.interval):
            return found.model_copy(update={"status": "not_shown"})
        return found

    return [
        ConstraintRow(constraint=rule, results={selected: result})
        for rule in contract.constraints
        if rule.metric in metrics
        and board.is_shown(rule.stratum)
        and (result := judged(rule, metrics[rule.metric]))
    ]


def is_blocked(checks: list[Check]) -> bool:
    return any(check.status == "blocked" for check in checks)


def is_ready(decision: Decision, checks: list[Check], test: Holdout) -> bool:
    is_refuted = test.monitoring and test.monitoring.refutes(decision)
    return bool(decision.selected) and not (
        decision.common or is_refuted or is_blocked(checks) or test.closed_because or test.failed
    )
