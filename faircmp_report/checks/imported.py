"""Catches imported predictions that are upside down, or in other units than the target."""

from collections.abc import Callable

import numpy as np
from scipy.stats import rankdata

from faircmp_report.checks.status import blocked, not_applicable, passed, warning
from faircmp_report.contract import Contract
from faircmp_report.errors import listing
from faircmp_report.predictions import Evaluation, Output, one_number
from faircmp_report.result.data import Check
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.table.targets import Targets

_BEYOND_CHANCE = 3  # standard errors of a correlation
_OTHER_SCALE = 5
_FEWEST_ROWS = 100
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
    truth = targets.truth[plan.rows[span]]
    outputs = {
        name: [seed.take(span) for seed in evaluation.predictions.seeds]
        for name, evaluation in evaluations.items()
        if evaluation.predictions
    }

    def check(
        code: str, is_wrong: Callable[[np.ndarray, Output], bool], found: str, fine: str
    ) -> Check:
        wrong = [name for name, seeds in outputs.items() if any(is_wrong(truth, s) for s in seeds)]
        if not wrong:
            return passed(code, fine)
        columns = [c for name in wrong for c in contract.candidates[name].prediction_columns]
        return blocked(code, found.format(listing(wrong)), columns)

    if not outputs:
        return [not_applicable(code, "No predictions are imported.") for code in _CODES]
    return [
        check("flipped_score", _is_flipped, _FLIPPED, "Imported predictions point the right way."),
        not_applicable("prediction_units", "Classes have no units.")
        if targets.task.has_classes
        else check(
            "prediction_units",
            _in_other_units,
            _OTHER_UNITS,
            "Imported predictions are in the target's units.",
        ),
        _check_skill(contract, truth, {name: seeds[0] for name, seeds in outputs.items()}, targets),
    ]


def _check_skill(
    contract: Contract, truth: np.ndarray, outputs: dict[str, Output], targets: Targets
) -> Check:
    code = "imported_skill"
    if len(truth) < _FEWEST_ROWS:
        return not_applicable(code, "There are too few rows to test this.")
    skills = {name: _skill(truth, output, targets) for name, output in outputs.items()}
    findings = []
    if flawless := [name for name, skill in skills.items() if skill > _FLAWLESS]:
        findings.append(
            f"The predictions of {listing(flawless)} are almost flawless. Confirm that they were "
            "made without these rows' outcomes."
        )
    # By chance, 2·AUC − 1 has a variance of 1 / (3 n p q), and a correlation of 1 / n.
    precision = len(truth) * (3 * truth.var() if targets.task.is_binary else 1)
    incumbent = skills.get(contract.incumbent or "")
    if incumbent is not None and incumbent * precision**0.5 < _BEYOND_CHANCE:
        findings.append(
            f"The incumbent '{contract.incumbent}' is not clearly better than chance. Confirm "
            "that its predictions belong to these rows."
        )
    if findings:
        return warning(code, " ".join(findings), [], headline=True)
    return passed(code, "No imported model is flawless, and no incumbent is at chance.")


def _skill(truth: np.ndarray, output: Output, targets: Targets) -> float:
    """From 0 at chance to 1: a correlation, 2·AUC − 1, or Cohen's kappa."""
    values = one_number(output)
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


def _is_flipped(truth: np.ndarray, output: Output) -> bool:
    chance = _BEYOND_CHANCE / np.sqrt(len(truth))
    values = np.asarray(output.decided if output.scores is None else output.scores)
    if values.ndim == 2:  # two classes' columns may have been swapped
        each = (_correlation(1.0 * (truth == k), values[:, k]) for k in range(values.shape[1]))
        return any(found < -chance for found in each)
    unordered = output.kind == "label" and truth.max() > 1
    return not unordered and _correlation(truth, values) < -chance


def _in_other_units(truth: np.ndarray, output: Output) -> bool:
    """A straight line through the predictions would do far better than they do."""
    predicted = np.asarray(output.decided)
    follows = _correlation(truth, predicted)
    if follows < min(0.9, max(0.3, _BEYOND_CHANCE / np.sqrt(len(truth)))):
        return False
    explained = 1 - np.mean((predicted - truth) ** 2) / truth.var()
    size = np.abs(predicted).mean() / np.abs(truth).mean()
    far_off = explained < 0 and follows**2 - explained > 1 and not 2 / 3 < size < 1.5
    return bool(
        far_off or (explained < follows**2 / 2 and not 1 / _OTHER_SCALE < size < _OTHER_SCALE)
    )
