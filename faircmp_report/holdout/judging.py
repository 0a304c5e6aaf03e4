"""Scores the test predictions. They can fail the choice, and never pick another."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from faircmp_report.contract import Contract
from faircmp_report.decision.constraints import judge_limit
from faircmp_report.evidence.comparison import as_difference
from faircmp_report.evidence.sample import Sample
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.metrics.lookup import describe
from faircmp_report.metrics.metric import Metric
from faircmp_report.predictions import Predictions
from faircmp_report.result.candidate import Score, ScoredCandidate
from faircmp_report.result.decision import ConstraintRow, Decision
from faircmp_report.result.holdout import Expectation
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.stats.contrast import t_quantile
from faircmp_report.table.targets import Targets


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
    board = Scoreboard(contract, targets, SplitPlan.single(len(targets)))
    primary, selected = metrics[contract.primary], str(validation.decision.selected)
    scores = {
        name: board.scores(list(metrics.values()), each, contract.equal_by)
        for name, each in predictions.items()
    }
    contrasts = {
        name: board.contrast(primary, predictions[selected], each, contract.equal_by)
        for name, each in predictions.items()
        if name != selected
    }
    info, confidence = describe(primary, targets), contract.metrics.confidence
    tested = scores[selected][primary.name]
    expectation = _expectation(primary, validation, board.sample, tested, confidence)
    limits = _limits(contract, metrics, validation, board, predictions[selected])
    missed = any(row.results[selected].status == "failed" for row in limits)
    versus = {name: as_difference(c, info, confidence) for name, c in contrasts.items() if c}
    return {
        "metrics": scores,
        "versus": versus,
        "expectation": expectation,
        "limits": limits,
        "failed": missed or tested.score is None or bool(expectation and expectation.contradicted),
        "error": tested.undefined and f"{primary.label} is undefined: {tested.undefined}",
    }


def _expectation(
    primary: Metric, validation: Validation, test: Sample, tested: Score, confidence: float
) -> Expectation | None:
    expected = validation.choice.metrics.get(primary.name)
    plan, targets = validation.plan, test.targets
    if expected is None or expected.score is None or tested.score is None:
        return None
    scale = targets.weights.sum() / validation.targets.weights.sum() if primary.total else 1.0
    # A small test set can look surer than it is, so the folds' own spread is a floor.
    fold_rows = len(plan.rows) / len(plan.folds)
    fold_spread = expected.se if expected.sd is None else expected.sd
    test_se = max(tested.se or 0, scale * (fold_spread or 0) * np.sqrt(fold_rows / len(targets)))
    df = len(plan.folds) - 1 or max(1, test.units_in_rarest_class - 1)
    # Two-sided, because the choice's validation score is the best of several and so too high.
    noise = t_quantile(0.5 + confidence / 2, df) * np.hypot(scale * (expected.se or 0), test_se)
    bound = scale * expected.score - primary.sign * (scale * validation.decision.margin + noise)
    return Expectation(
        validation=scale * expected.score,
        bound=bound,
        contradicted=bool(primary.sign * (tested.score - bound) < -1e-12),
    )


def _limits(
    contract: Contract,
    metrics: dict[str, Metric],
    validation: Validation,
    board: Scoreboard,
    predictions: Predictions,
) -> list[ConstraintRow]:
    rows = []
    for rule in contract.constraints:
        is_limit = rule.max_loss is None
        if rule.metric not in metrics or not is_limit or not board.is_shown(rule.stratum):
            continue
        metric, equal_by = metrics[rule.metric], None if rule.stratum else contract.equal_by
        score = board.scores([metric], predictions, equal_by, rule.stratum)[metric.name]
        if metric.total and score.score is not None:  # the limit is on a total of development rows
            growth = validation.targets.weights.sum() / board.sample.total_weight
            score = Score(score=score.score * growth)
        found = {"metrics": {metric.name: score}, "groups": board.groups(predictions)}
        on_test = validation.choice.model_copy(update=found)
        result = judge_limit(rule.model_copy(update={"within": {}}), on_test, contract.primary)
        rows.append(
            ConstraintRow(constraint=rule, results={str(validation.decision.selected): result})
        )
    return rows
