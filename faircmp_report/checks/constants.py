"""Whether a constant does as well as the choice, where beating the baseline does not say."""

import numpy as np

from faircmp_report.checks.status import blocked, not_applicable, passed
from faircmp_report.contract import Contract
from faircmp_report.contract.model import TopThreshold
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.metrics.catalogue import built_in_metric
from faircmp_report.metrics.metric import Metric
from faircmp_report.predictions import Evaluation, Output, Predictions
from faircmp_report.result.data import Check
from faircmp_report.result.decision import Decision

_CODE = "beaten_by_constant"
_QUANTILES = np.linspace(0, 1, 21)


def check_constants(
    contract: Contract,
    evaluations: dict[str, Evaluation],
    decision: Decision,
    primary: Metric,
    board: Scoreboard,
) -> Check:
    chosen, task = decision.selected or "", board.targets.task
    predictions = evaluations[chosen].predictions if chosen in evaluations else None
    is_set = contract.baseline or isinstance(contract.design.threshold, TopThreshold)
    if predictions and primary.needs == "decision" and task.has_target and not is_set:
        if primary.own:
            return _on_own_metric(contract, chosen, predictions, primary, decision.margin, board)
        if task.is_binary and primary.among in ("positives", "negatives"):
            return _on_both_classes(chosen, predictions, primary, board)
    return not_applicable(_CODE, "The baseline settles whether the choice knows anything.")


def _on_both_classes(
    chosen: str, predictions: Predictions, primary: Metric, board: Scoreboard
) -> Check:
    """Random flags raise a share of one class, so the other class must count too."""
    nobody = Predictions((Output("label", np.zeros(len(board.plan.rows), dtype=np.int64)),))
    gain = board.contrast(built_in_metric("balanced_accuracy", None), predictions, nobody, None)
    if gain and gain.is_above(0, board.confidence):
        return passed(_CODE, "The choice tells the classes apart better than chance.")
    message = (
        f"'{chosen}' is not shown to tell the classes apart: flagging as many cases at random may "
        f"reach its {primary.label}. Compare on a metric of both classes, or add rows."
    )
    return blocked(_CODE, message, [])


def _on_own_metric(
    contract: Contract,
    chosen: str,
    predictions: Predictions,
    primary: Metric,
    margin: float,
    board: Scoreboard,
) -> Check:
    """Its best constant is unknown, so the default baseline may be a weak one."""
    span = board.plan.repeat_spans[0]
    rows = board.targets.take(board.plan.rows[span])
    values = range(len(rows.classes)) or np.unique(np.quantile(rows.truth, _QUANTILES))

    def merit(output: Output) -> float:
        return primary.sign * primary.score(rows, output, contract.equal_by)

    needed = merit(predictions.seeds[0].take(span)) - margin
    merits = {value: merit(Output("label", np.full(len(rows), value))) for value in values}
    if not (rivals := [value for value in merits if merits[value] >= needed]):
        return passed(_CODE, f"No constant prediction matches the choice on {primary.label}.")
    best = max(rivals, key=merits.__getitem__)
    constant = f"'{rows.classes[best]}'" if rows.classes else f"{best:.4g}"
    message = (
        f"Always predicting {constant} does as well as '{chosen}' on {primary.label}, or better. "
        f"Set `baseline: {{constant: {constant}}}`, or name another if that one is no option."
    )
    return blocked(_CODE, message, [])
