"""Validation predictions that are too good to believe, or whose decisions cannot be used."""

from dataclasses import replace

import numpy as np

from faircmp_report.checks.cases import weighted_rows
from faircmp_report.checks.status import blocked, not_applicable, passed, warning
from faircmp_report.contract import Contract
from faircmp_report.contract.model import TopThreshold
from faircmp_report.metrics.metric import Metric
from faircmp_report.predictions import Evaluation, Output
from faircmp_report.result.data import Check
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.task.targets import Targets
from faircmp_report.utils.errors import listing
from faircmp_report.utils.wording import count, series, share

PERFORMANCE_CODES = (
    "near_perfect",
    "unpredicted_class",
    "over_capacity",
    "beaten_by_constant",
    "dominant_errors",
)
_EXPLANATIONS = ("target_leak", "near_duplicates", "undeclared_unit")
_FEW_ROWS = 100
_HARDLY_EVER = 0.05  # predictions of a class for each row that has it
_OVER_CAPACITY = 1.1  # an own cut-off that comes this close is as good


def check_near_perfect(
    evaluations: dict[str, Evaluation],
    metrics: dict[str, Metric],
    targets: Targets,
    plan: SplitPlan,
    earlier: list[Check],
) -> Check:
    """`metrics` are those of `Task.near_perfect`; `earlier` are data checks, not yet accepted."""
    code = "near_perfect"
    outputs = {name: e.predictions.seeds[0] for name, e in evaluations.items() if e.predictions}
    if not outputs:
        return not_applicable(code, "No candidate was scored.")
    if weighted_rows(targets) < _FEW_ROWS:  # a sound model can be flawless on a few heavy rows
        targets = replace(targets, weight=None)
    folds = [(span, targets.take(plan.rows[span])) for span in plan.spans]
    found: dict[str, str] = {}
    for key, limit in targets.task.near_perfect.items():
        for name, output in outputs.items():
            if (score := _mean_score(metrics[key], output, folds)) >= limit:
                found.setdefault(name, f"'{name}' ({metrics[key].label} {score:.3f})")
    if not found:
        return passed(code, "No candidate is near perfect.")
    if causes := [c.code for c in earlier if c.code in _EXPLANATIONS and c.status == "blocked"]:
        return not_applicable(code, f"The finding of {listing(causes)} explains the scores.")
    message = (
        f"The scores of {series(list(found.values()), 3)} are near perfect, and no check explains "
        "why. Look for columns that together give the target away, and for predictions made with "
        "the outcomes at hand. If the task really is this easy, say so: "
        "`accept: [{check: near_perfect, because: …}]`."
    )
    return blocked(code, message, [])


def _mean_score(metric: Metric, output: Output, folds: list[tuple[slice, Targets]]) -> float:
    scores = np.array([metric.score(targets, output.take(span)) for span, targets in folds])
    defined = scores[~np.isnan(scores)]
    return float(defined.mean()) if len(defined) else np.nan


def check_unpredicted_class(
    evaluations: dict[str, Evaluation], selected: str | None, targets: Targets, plan: SplitPlan
) -> Check:
    code = "unpredicted_class"
    predictions = evaluations[selected].predictions if selected in evaluations else None
    if not targets.task.has_classes or predictions is None or predictions.seeds[0].decided is None:
        return not_applicable(code, "No chosen model predicts classes.")
    decided = np.concatenate([np.asarray(seed.decided) for seed in predictions.seeds])
    actual = np.bincount(targets.truth[plan.rows], minlength=len(targets.classes)) / plan.repeats
    passes = plan.repeats * len(predictions.seeds)
    predicted = np.bincount(decided.astype(np.int64), minlength=len(actual)) / passes
    missed = np.flatnonzero(predicted < _HARDLY_EVER * actual)
    if not len(missed):
        return passed(code, "The chosen model predicts every class.")
    how_often = "hardly ever" if predicted[missed].any() else "never"
    classes = [f"'{targets.classes[k]}' ({count(round(actual[k]), 'row')})" for k in missed]
    fix = "set another threshold" if targets.task.is_binary else "merge or weight the rare classes"
    message = (
        f"In validation '{selected}' {how_often} predicts {series(classes, 4)}, so it misses "
        f"such cases. If its decisions will be used, {fix}."
    )
    return warning(code, message, [], headline=True)


def check_capacity(
    contract: Contract, evaluations: dict[str, Evaluation], selected: str | None, plan: SplitPlan
) -> Check:
    """An own cut-off, or a model that gives only labels, is not held to the capacity."""
    code, capacity = "over_capacity", contract.design.threshold
    predictions = evaluations[selected].predictions if selected in evaluations else None
    if not isinstance(capacity, TopThreshold) or predictions is None:
        return not_applicable(code, "No chosen model works under a capacity.")
    flags = float(np.mean([np.asarray(seed.decided).sum() for seed in predictions.seeds]))
    if flags <= _OVER_CAPACITY * capacity.share * len(plan.rows) + len(plan.folds):
        return passed(code, "The chosen model keeps to the capacity.")
    message = (
        f"'{selected}' flags {share(flags, len(plan.rows))} of the cases, where the capacity and "
        f"its rivals allow {share(capacity.share, 1)}. Give it scores, and no threshold of its own."
    )
    return blocked(code, message, [])
