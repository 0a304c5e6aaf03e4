"""Whether a constant does as well as the choice, where the contract sets another baseline."""

from faircmp_report.checks.status import not_applicable, passed, warning
from faircmp_report.contract import Contract
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.metrics.baseline import baseline_for_plan
from faircmp_report.metrics.metric import Metric
from faircmp_report.predictions import Evaluation
from faircmp_report.result.data import Check
from faircmp_report.result.decision import Decision

_CODE = "beaten_by_constant"


def check_constants(
    contract: Contract,
    evaluations: dict[str, Evaluation],
    decision: Decision,
    primary: Metric,
    board: Scoreboard,
) -> Check:
    chosen = decision.selected or ""
    predictions = evaluations[chosen].predictions if chosen in evaluations else None
    if not (predictions and contract.baseline and board.targets.task.has_target):
        return not_applicable(_CODE, "No model is chosen, or the baseline is the best constant.")
    by_default = contract.model_copy(update={"baseline": None})
    best = baseline_for_plan(by_default, primary, board.targets, board.plan)
    lead = board.contrast(primary, predictions, best.predictions, contract.equal_by)
    if lead is None or lead.difference > 0:
        return passed(_CODE, f"No constant prediction matches the choice on {primary.label}.")
    message = (
        f"With no model at all, {best.description} does as well as '{chosen}' on {primary.label}, "
        "or better. Confirm that this is no option, or leave `baseline` out of the contract."
    )
    return warning(_CODE, message, [], headline=True)
