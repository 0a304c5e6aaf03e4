"""Catches imported predictions that are upside down, or in other units than the target."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.stats import rankdata

from faircmp_report.checks.cases import Association
from faircmp_report.checks.status import blocked, not_applicable, passed, warning
from faircmp_report.contract import Contract
from faircmp_report.predictions import Evaluation, Output, one_number
from faircmp_report.result.data import Check
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.task.targets import Targets
from faircmp_report.utils.errors import listing

_OTHER_SCALE = 5
_FEWEST_CASES = 100
_FLAWLESS = 0.995
_CODES = ("flipped_score", "prediction_units", "imported_skill")

_FLIPPED = (
    "The predictions of {} run against the target: they are high where it is low. They may be "
    "for another class, or reversed. Mend the column, or set data.positive."
)
_OTHER_UNITS = (
    "The predictions of {} follow the target but are far from it in size, as if in other units "
    "or on a log scale. Convert them to the target's units. If the units are right and the "
    "model is that far off, say so under `accept`."
)


def check_imported(
    contract: Contract, evaluations: dict[str, Evaluation], targets: Targets, plan: SplitPlan
) -> list[Check]:
    span = plan.repeat_spans[0]
    targets = targets.take(plan.rows[span])
    outputs = {
        name: [seed.take(span) for seed in evaluation.predictions.seeds]
        for name, evaluation in evaluations.items()
        if evaluation.predictions
    }

    def check(
        code: str, is_wrong: Callable[[Targets, Output], bool], found: str, fine: str
    ) -> Check:
        wrong = [n for n, seeds in outputs.items() if any(is_wrong(targets, s) for s in seeds)]
        if not wrong:
            return passed(code, fine)
        columns = [c for name in wrong for c in contract.candidates[name].prediction_columns]
        return blocked(code, found.format(listing(wrong)), columns)

    if not outputs:
        return [not_applicable(code, "No predictions are imported.") for code in _CODES]
    return [
        check(
            "flipped_score",
            _is_flipped,
            _FLIPPED,
            "No imported predictions clearly run against the target.",
        ),
        not_applicable("prediction_units", "Classes have no units.")
        if targets.task.has_classes
        else check(
            "prediction_units",
            _in_other_units,
            _OTHER_UNITS,
            "Imported predictions are in the target's units.",
        ),
        _check_skill(contract, {name: seeds[0] for name, seeds in outputs.items()}, targets),
    ]


def _check_skill(contract: Contract, outputs: dict[str, Output], targets: Targets) -> Check:
    code = "imported_skill"
    found = {name: _agreement(targets, output) for name, output in outputs.items()}
    found = {name: each for name, each in found.items() if round(each.cases) >= _FEWEST_CASES}
    if not found:
        return not_applicable(code, "There are too few independent cases to test this.")
    findings = []
    if flawless := [name for name in found if _skill(targets, outputs[name]) > _FLAWLESS]:
        findings.append(
            f"The predictions of {listing(flawless)} are almost flawless. Confirm that they were "
            "made without these rows' outcomes."
        )
    if contract.incumbent in found and found[contract.incumbent].direction <= 0:
        findings.append(
            f"The incumbent '{contract.incumbent}' is not clearly better than chance. Confirm "
            "that its predictions belong to these rows."
        )
    if findings:
        return warning(code, " ".join(findings), [], headline=True)
    if untested := [name for name in outputs if name not in found]:
        few = f"There are too few independent cases to test {listing(untested)}."
        return passed(code, f"{few} No other model is flawless, or an incumbent at chance.")
    return passed(code, "No imported model is flawless, and no incumbent is at chance.")


def _agreement(targets: Targets, output: Output) -> Association:
    """With several classes, on the one of the largest three that is predicted best."""
    truth, values = targets.truth, one_number(output)
    if not targets.task.is_multiclass:
        return Association.of(truth, rankdata(values) if targets.classes else values, targets)
    largest = np.argsort(np.bincount(truth), kind="stable")[-3:]
    each = (Association.of(1.0 * (truth == k), 1.0 * (values == k), targets) for k in largest)
    return max(each, key=lambda found: (found.direction, found.cases))


def _skill(targets: Targets, output: Output) -> float:
    """From 0 at chance to 1: a correlation, 2·AUC − 1, or Cohen's kappa. It is unweighted, since
    a sound model can be flawless on a few heavy rows."""
    truth, values = targets.truth, one_number(output)
    if not targets.task.has_classes or not np.ptp(truth):
        return _correlation(truth, values)
    if targets.task.is_binary:
        ranks = rankdata(values)
        return float(2 * (ranks[truth == 1].mean() - ranks[truth == 0].mean()) / len(truth))
    ours, theirs = (
        np.bincount(v.astype(int), minlength=len(targets.classes)) for v in (truth, values)
    )
    by_chance = ours @ theirs / len(truth) ** 2
    return float(((values == truth).mean() - by_chance) / (1 - by_chance))


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.corrcoef(a, b)[0, 1]) if np.ptp(a) and np.ptp(b) else 0.0


def _is_flipped(targets: Targets, output: Output) -> bool:
    truth = targets.truth
    values = np.asarray(output.decided if output.scores is None else output.scores)
    if values.ndim == 2:  # two classes' columns may have been swapped
        pairs = ((1.0 * (truth == k), values[:, k]) for k in range(values.shape[1]))
        return any(_runs_against(*pair, targets) for pair in pairs)
    unordered = output.kind == "label" and truth.max() > 1
    return not unordered and _runs_against(truth, values, targets)


def _runs_against(truth: np.ndarray, values: np.ndarray, targets: Targets) -> bool:
    weights = targets.weights  # the sign alone settles most columns, and costs no sort
    is_negative = (weights * (truth - np.average(truth, weights=weights))) @ values < 0
    return bool(is_negative) and Association.of(truth, values, targets).direction < 0


def _in_other_units(targets: Targets, output: Output) -> bool:
    """Other units show on every row, so they must show with the weights and without."""
    truth, predicted = targets.truth, np.asarray(output.decided)
    follows = _correlation(truth, predicted)
    if follows < 0.3 or not all(
        _is_far_off(truth, predicted, follows, weights) for weights in (None, targets.weight)
    ):
        return False
    return follows >= 0.9 or Association.of(truth, predicted, targets).direction > 0


def _is_far_off(
    truth: np.ndarray, predicted: np.ndarray, follows: float, weights: np.ndarray | None
) -> bool:
    """A straight line through the predictions would do far better than they do."""
    mean = partial(np.average, weights=weights)
    explained = 1 - mean((predicted - truth) ** 2) / mean((truth - mean(truth)) ** 2)
    size = mean(np.abs(predicted)) / mean(np.abs(truth))
    far_off = explained < 0 and follows**2 - explained > 1 and not 2 / 3 < size < 1.5
    return bool(
        far_off or (explained < follows**2 / 2 and not 1 / _OTHER_SCALE < size < _OTHER_SCALE)
    )
