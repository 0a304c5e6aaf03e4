"""Checks for validation predictions that are too good to believe, or of no use."""

from dataclasses import replace

import numpy as np

from faircmp_report.checks.cases import beyond_known, weighted_rows
from faircmp_report.checks.context import (
    AfterScoring,
)
from faircmp_report.checks.registry import (
    Finding,
    blocked,
    check,
    not_applicable,
    passed,
    warning,
)
from faircmp_report.contract.model import TopThreshold
from faircmp_report.metrics.baseline import baseline_for_plan
from faircmp_report.metrics.metric import Metric
from faircmp_report.predictions import Output
from faircmp_report.task.targets import Targets
from faircmp_report.utils.errors import listing
from faircmp_report.utils.wording import count, series, share

_EXPLANATIONS = ("target_leak", "near_duplicates", "undeclared_unit")
_FEW_ROWS = 100
_HARDLY_EVER = 0.05  # predictions of a class for each row that has it
_OVER_CAPACITY = 1.1  # an own cut-off that comes this close is as good


@check("near_perfect", AfterScoring)
def check_near_perfect(run: AfterScoring) -> Finding:
    """Blocks when a candidate scores almost perfectly.

    Look for columns that leak together. Accept it if the task is that easy.
    """
    evaluations, targets, plan = run.evaluations, run.targets, run.board.plan
    outputs = {name: e.predictions.seeds[0] for name, e in evaluations.items() if e.predictions}
    if not outputs:
        return not_applicable("No candidate was scored.")
    if weighted_rows(targets) < _FEW_ROWS:  # a sound model can be flawless on a few heavy rows
        targets = replace(targets, weight=None)
    metrics = run.metrics_for(run.contract, list(targets.task.near_perfect))
    folds = [(span, targets.take(plan.rows[span])) for span in plan.spans]
    found: dict[str, str] = {}
    for key, limit in targets.task.near_perfect.items():
        for name, output in outputs.items():
            if (score := _mean_score(metrics[key], output, folds)) >= limit:
                found.setdefault(name, f"'{name}' ({metrics[key].label} {score:.3f})")
    if not found:
        return passed("No candidate is near perfect.")
    if causes := [c.code for c in run.earlier if c.code in _EXPLANATIONS and c.status == "blocked"]:
        return not_applicable(f"The finding of {listing(causes)} explains the scores.")
    message = (
        f"The scores of {series(list(found.values()), 3)} are near perfect, and no check explains "
        "why. Look for columns that together give the target away, and for predictions made with "
        "the outcomes at hand. If the task really is this easy, say so: "
        "`accept: [{check: near_perfect, because: …}]`."
    )
    return blocked(message)


def _mean_score(metric: Metric, output: Output, folds: list[tuple[slice, Targets]]) -> float:
    scores = np.array(
        [metric.score(*beyond_known(targets, output.take(span))) for span, targets in folds]
    )
    defined = scores[~np.isnan(scores)]
    return float(defined.mean()) if len(defined) else np.nan


@check("unpredicted_class", AfterScoring)
def check_unpredicted_class(run: AfterScoring) -> Finding:
    """Warns when the chosen model almost never predicts a class.

    Set `design.threshold`, or merge or weight rare classes.
    """
    predictions, targets, plan = run.chosen, run.targets, run.board.plan
    if not targets.task.has_classes or predictions is None or predictions.seeds[0].decided is None:
        return not_applicable("No chosen model predicts classes.")
    decided = np.concatenate([np.asarray(seed.decided) for seed in predictions.seeds])
    actual = np.bincount(targets.truth[plan.rows], minlength=len(targets.classes)) / plan.repeats
    passes = plan.repeats * len(predictions.seeds)
    predicted = np.bincount(decided.astype(np.int64), minlength=len(actual)) / passes
    missed = np.flatnonzero(predicted < _HARDLY_EVER * actual)
    if not len(missed):
        return passed("The chosen model predicts every class.")
    how_often = "hardly ever" if predicted[missed].any() else "never"
    classes = [f"'{targets.classes[k]}' ({count(round(actual[k]), 'row')})" for k in missed]
    fix = "set another threshold" if targets.task.is_binary else "merge or weight the rare classes"
    message = (
        f"In validation '{run.selected}' {how_often} predicts {series(classes, 4)}, so it misses "
        f"such cases. If its decisions will be used, {fix}."
    )
    return warning(message, headline=True)


@check("over_capacity", AfterScoring)
def check_capacity(run: AfterScoring) -> Finding:
    """Blocks when the choice flags more cases than the capacity allows.

    Give it scores, and no cut-off of its own.
    """
    # An own cut-off, or a model that gives only labels, is not held to the capacity.
    predictions, capacity, plan = run.chosen, run.contract.design.threshold, run.board.plan
    if not isinstance(capacity, TopThreshold) or predictions is None:
        return not_applicable("No chosen model works under a capacity.")
    flags = float(np.mean([np.asarray(seed.decided).sum() for seed in predictions.seeds]))
    if flags <= _OVER_CAPACITY * capacity.share * len(plan.rows) + len(plan.folds):
        return passed("The chosen model keeps to the capacity.")
    message = (
        f"'{run.selected}' flags {share(flags, len(plan.rows))} of the cases, where the capacity "
        f"and its rivals allow {share(capacity.share, 1)}. Give it scores, and no threshold of "
        "its own."
    )
    return blocked(message)


@check("beaten_by_constant", AfterScoring)
def check_beaten_by_constant(run: AfterScoring) -> Finding:
    """Blocks or warns when a constant or the naive forecast does as well as the choice.

    Consider using no model. Only the naive forecast blocks.
    """
    contract, predictions, primary, board = run.contract, run.chosen, run.primary, run.board
    if not (predictions and contract.baseline and board.targets.task.has_target):
        return not_applicable("No model is chosen, or the baseline is the best constant.")
    by_default = contract.model_copy(update={"baseline": None})
    best = baseline_for_plan(by_default, primary, board.targets, board.plan)
    lead = board.contrast(primary, predictions, best.predictions, contract.equal_by)
    if lead is None or lead.difference > 0:
        return passed(f"The choice scores better than {best.description} on {primary.label}.")
    message = (
        f"With no model at all, {best.description} does as well as '{run.selected}' on "
        f"{primary.label}, or better. Confirm that this is no option, or leave `baseline` out of "
        "the contract."
    )
    # Acting on everyone may be no option, but repeating the last value always is.
    return (
        blocked(message)
        if primary.scaled_by_naive or contract.data.history
        else warning(message, headline=True)
    )
