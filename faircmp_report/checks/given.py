"""Checks on the candidates that are not fitted here: imported predictions and trained models."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from faircmp_report.checks.cases import Association, beyond_known
from faircmp_report.checks.context import (
    GIVEN_PREDICTIONS,
    QUANTITY,
    TRAINED_ELSEWHERE,
    TRAINED_MODEL,
    BeforeFitting,
)
from faircmp_report.checks.registry import (
    Finding,
    blocked,
    check,
    not_applicable,
    passed,
    warning,
)
from faircmp_report.contract import Contract
from faircmp_report.contract.goals import own_criteria
from faircmp_report.metrics.lookup import find_metric, is_metric
from faircmp_report.metrics.metric import Metric
from faircmp_report.predictions import Output, one_number
from faircmp_report.table.roles import IGNORED, columns_fitting
from faircmp_report.table.table import columns_noted
from faircmp_report.task.targets import Targets
from faircmp_report.utils.errors import InputError, listing
from faircmp_report.utils.wording import count, series

_OTHER_SCALE = 5
_FEWEST_CASES = 100
_FLAWLESS = 0.995
_STRONG, _SURE = 0.3, 4  # a correlation, and standard errors

_FLIPPED = (
    "The predictions of {} run against the target: they are high where it is low. They may be "
    "for another class, or reversed. Mend the column, give a model its `classes` in its own "
    "order, or set data.positive."
)
_OTHER_UNITS = (
    "The predictions of {} follow the target but are far from it in size, as if in other units "
    "or on a log scale. Convert them to the target's units. If the units are right and the "
    "model is that far off, say so under `accept`."
)
_NOTICEABLE = 0.01  # of the rows


@check("flipped_score", BeforeFitting, GIVEN_PREDICTIONS)
def check_flipped(run: BeforeFitting) -> list[Finding]:
    """Blocks when imported predictions run against the target.

    Correct the column, a model's `classes` or `data.positive`.
    """
    fine = "No imported predictions clearly run against the target."
    primary = _metrics(run, [run.contract.primary])[0]

    def is_flipped(targets: Targets, output: Output) -> bool:
        if (ranks := _ranks_within_units(primary, targets, output)) is None:
            return _is_flipped(targets, output)
        truth = pd.Series(targets.truth)
        within = truth - truth.groupby(targets.group).transform("mean")
        return _runs_against(within.to_numpy(), ranks, targets)

    return [_block_wrong(run.contract, *kind, is_flipped, _FLIPPED, fine) for kind in _kinds(run)]


@check("prediction_units", BeforeFitting, GIVEN_PREDICTIONS, QUANTITY)
def check_units(run: BeforeFitting) -> list[Finding]:
    """Blocks when imported numbers are on another scale than the target.

    Convert them.
    """
    fine = "Imported predictions are in the target's units."
    contract = run.contract
    weighed = [contract.primary, *own_criteria(contract), *(c.metric for c in contract.constraints)]
    metrics = _metrics(run, [name for name in weighed if name and is_metric(name)])

    def matter(targets: Targets, output: Output) -> bool:
        smaller = one_number(output) / 4
        return not all(_scores_alike(each, targets, output, smaller) for each in metrics)

    def is_wrong(targets: Targets, output: Output) -> bool:
        return _in_other_units(targets, output) and matter(targets, output)

    kinds = list(_kinds(run))
    if not any(
        matter(targets, seeds[0]) for outputs, targets in kinds for seeds in outputs.values()
    ):
        return [not_applicable("The metrics that decide do not depend on the units.")]
    return [_block_wrong(contract, *kind, is_wrong, _OTHER_UNITS, fine) for kind in kinds]


def _metrics(run: BeforeFitting, names: list[str]) -> list[Metric]:
    return [find_metric(name, run.contract, run.targets, run.folder) for name in names]


def _scores_alike(metric: Metric, targets: Targets, output: Output, other: np.ndarray) -> bool:
    """Whether other values give the same score. That is all we can know of the user's metric."""
    changed = Output("number", other) if output.kind == "number" else replace(output, scores=other)
    try:
        before, after = (metric.score(targets, each) for each in (output, changed))
    except InputError:  # the user's function cannot take them
        return False
    return bool(np.isclose(before, after, rtol=1e-9, atol=0))


def _ranks_within_units(metric: Metric, targets: Targets, output: Output) -> np.ndarray | None:
    """Ranks each unit's predictions from 0 to 1, if that is all the metric reads of them."""
    is_scored = output.kind == "number" or (targets.task.is_binary and metric.needs != "decision")
    if targets.group is None or not is_scored or not (metric.within_unit or metric.own):
        return None
    by_unit = pd.Series(one_number(output)).groupby(targets.group)
    ranks = (by_unit.rank() / (by_unit.transform("size") + 1)).to_numpy()
    return ranks if _scores_alike(metric, targets, output, ranks) else None


@check("imported_skill", BeforeFitting, GIVEN_PREDICTIONS)
def check_skill(run: BeforeFitting) -> list[Finding]:
    """Warns when imported predictions are almost flawless, or the incumbent's are at chance.

    Look for a leak or a wrong join.
    """
    primary = _metrics(run, [run.contract.primary])[0]

    def as_read(output: Output, targets: Targets) -> Output:
        ranks = _ranks_within_units(primary, targets, output)
        return output if ranks is None else Output("number", ranks)

    return [
        _judge_skill(run.contract, {n: as_read(s[0], targets) for n, s in outputs.items()}, targets)
        for outputs, targets in _kinds(run)
    ]


def _kinds(run: BeforeFitting) -> Iterator[tuple[dict[str, list[Output]], Targets]]:
    """Each kind's outputs in the first repeat. A finding for each kind is accepted on its own."""
    span = run.plan.repeat_spans[0]
    for evaluations in run.given:
        outputs = {
            name: [seed.take(span) for seed in evaluation.predictions.seeds]
            for name, evaluation in evaluations.items()
            if evaluation.predictions
        }
        if outputs:
            yield outputs, run.targets.take(run.plan.rows[span])


def _block_wrong(
    contract: Contract,
    outputs: dict[str, list[Output]],
    targets: Targets,
    is_wrong: Callable[[Targets, Output], bool],
    found: str,
    fine: str,
) -> Finding:
    wrong = [n for n, seeds in outputs.items() if any(is_wrong(targets, s) for s in seeds)]
    if not wrong:
        return passed(fine)
    columns = [c for name in wrong for c in contract.candidates[name].prediction_columns]
    return blocked(found.format(listing(wrong)), columns)


def _judge_skill(contract: Contract, outputs: dict[str, Output], targets: Targets) -> Finding:
    found = {name: _agreement(targets, output) for name, output in outputs.items()}
    found = {name: each for name, each in found.items() if round(each.cases) >= _FEWEST_CASES}
    if not found:
        return not_applicable("There are too few independent cases to test this.")
    findings = []
    if flawless := [
        name for name in found if _skill(*beyond_known(targets, outputs[name])) > _FLAWLESS
    ]:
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
        return warning(" ".join(findings), headline=True)
    if untested := [name for name in outputs if name not in found]:
        few = f"There are too few independent cases to test {listing(untested)}."
        return passed(f"{few} No other model is flawless, or an incumbent at chance.")
    return passed("No imported model is flawless, and no incumbent is at chance.")


def _agreement(targets: Targets, output: Output) -> Association:
    """Relates predictions to the target; for multiclass, the best of the 3 largest classes."""
    truth, values = targets.truth, one_number(output)
    if not targets.task.is_multiclass:
        return Association.of(truth, rankdata(values) if targets.classes else values, targets)
    largest = np.argsort(np.bincount(truth), kind="stable")[-3:]
    each = (Association.of(1.0 * (truth == k), 1.0 * (values == k), targets) for k in largest)
    return max(each, key=lambda found: (found.direction, found.cases))


def _skill(targets: Targets, output: Output) -> float:
    """The skill from 0 at chance to 1: a correlation, 2·AUC − 1, or Cohen's kappa.

    It is unweighted, since a sound model can be flawless on a few heavy rows.
    """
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
    if not is_negative or (found := Association.of(truth, values, targets)).direction >= 0:
        return False
    # Every candidate, class and seed is tested, so a weak correlation must be surer than one alone.
    return found.overall.value < -_STRONG or min(found.overall.z, found.within.z) < -_SURE


def _in_other_units(targets: Targets, output: Output) -> bool:
    """Whether the scale is wrong. That shows on every row, so with the weights and without."""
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
    """Whether a straight line through the predictions would do far better than they do."""
    mean = partial(np.average, weights=weights)
    explained = 1 - mean((predicted - truth) ** 2) / mean((truth - mean(truth)) ** 2)
    size = mean(np.abs(predicted)) / mean(np.abs(truth))
    far_off = explained < 0 and follows**2 - explained > 1 and not 2 / 3 < size < 1.5
    return bool(
        far_off or (explained < follows**2 / 2 and not 1 / _OTHER_SCALE < size < _OTHER_SCALE)
    )


@check("training_rows", BeforeFitting, TRAINED_ELSEWHERE, acceptable=False)
def check_training_rows(run: BeforeFitting) -> Finding:
    """Blocks when a trained model may have seen the scored rows.

    Give `trained_on` or `declared.held_out`.
    """
    specs = {name: run.contract.candidates[name] for name in run.trained}
    if silent := [
        n for n, spec in specs.items() if not (spec.trained_on or spec.declared.held_out)
    ]:
        message = (
            f"Nothing says which rows {listing(silent)} was trained on, and its scores on those "
            "would be too good. Give `trained_on`, or `declared: {held_out: true}` if it saw none."
        )
        return blocked(message)
    if unlike := [name for name, ids in run.training_ids.items() if not ids.look_alike]:
        message = (
            f"No training id of {listing(unlike)} is in the table, or even looks like its ids, so "
            "no row was left out. Check that both files name rows in the same way."
        )
        return warning(message, headline=True)
    counts = [
        f" The table has {ids.matched:,} of the {count(ids.listed, 'training id')} of '{name}'."
        for name, ids in run.training_ids.items()
    ]
    return passed("The contract says which rows each trained model saw." + "".join(counts))


@check("model_inputs", BeforeFitting, TRAINED_MODEL)
def check_model_inputs(run: BeforeFitting) -> Finding:
    """Warns when a trained model reads an ignored column, or was matched by order, not name.

    Set its `features` and `classes`.
    """
    findings, columns, data = [], [], run.contract.data
    ignored = {*columns_fitting(data.ignore, run.table.columns), *columns_noted(run.table, IGNORED)}
    order = "the order of `data.features`" if data.features else "the file's order"
    for name, model in run.trained.items():
        if barred := [column for column in model.columns if column in ignored]:
            findings.append(f"'{name}' reads {listing(barred)}, which the contract ignores.")
            columns += barred
        if model.columns_by_place:
            findings.append(f"'{name}' names no column, and got the features in {order}.")
        if model.classes_by_order and run.targets.task.is_multiclass:
            findings.append(f"'{name}' numbers its classes, which were matched in sorted order.")
    if not findings:
        return passed("Each trained model got the columns that it names.")
    fix = "Confirm this, or set its `features` and `classes`."
    return warning(" ".join([*findings, fix]), columns, headline=True)


@check("unseen_levels", BeforeFitting, TRAINED_MODEL)
def check_unseen_levels(run: BeforeFitting) -> Finding:
    """Warns when rows hold levels that a trained model does not know.

    Check the spelling, or retrain.
    """
    models, table = run.trained, run.table
    found = [(n, c, rows) for n, model in models.items() for c, rows in model.unseen_levels.items()]
    if not found:
        return passed("No level is new to a trained model that records its levels.")
    places = series([f"{count(rows, 'row')} of '{c}' for '{n}'" for n, c, rows in found], 6)
    message = f"Some levels were not in a model's training data: {places}."
    many = max(rows for *_, rows in found) > _NOTICEABLE * len(table)
    return warning(message, [*{c: 1 for _, c, _ in found}], headline=many)


@check("row_dependence", BeforeFitting, TRAINED_MODEL)
def check_row_dependence(run: BeforeFitting) -> Finding:
    """Blocks when `prepare` makes a row's inputs depend on the other rows.

    Store its means and categories at training time.
    """
    found = {name: model.row_dependence for name, model in run.trained.items()}
    if all(inputs is None for inputs in found.values()):
        return not_applicable("No trained model has a `prepare`.")
    findings = [
        f"The `prepare` of '{name}' does not give the same {listing(inputs, 4)} for a row that "
        "comes alone or in another batch."
        for name, inputs in found.items()
        if inputs
    ]
    if not findings:
        return passed("`prepare` gave the same inputs for the rows that were also tried alone.")
    fix = "Use the means, medians and categories of the training rows, not those of the batch."
    return blocked(" ".join([*findings, "In use, a prediction would depend on other rows.", fix]))


@check("varying_answers", BeforeFitting, TRAINED_MODEL)
def check_varying_answers(run: BeforeFitting) -> Finding:
    """Warns when a trained model answers differently on the same rows.

    Remove its randomness, and any step that learns from the batch.
    """
    when = {"call": "when it was asked twice", "batch": "when they came in another batch"}
    findings = [
        f"'{name}' answered differently for {found.rows:,} of {count(found.of, 'row')} "
        f"{when[found.cause]}."
        for name, model in run.trained.items()
        if (found := model.variation)
    ]
    if not findings:
        return passed("Each trained model gave the same answers in another order and batch.")
    result = "In use, a case may not get the prediction that was scored here."
    return warning(" ".join([*findings, result]), headline=True)


@check("blank_inputs", BeforeFitting, TRAINED_MODEL)
def check_blank_inputs(run: BeforeFitting) -> Finding:
    """Warns when one blank input makes a trained model fail.

    Add an imputer, or accept it if those columns are never blank.
    """
    failing = {n: m.fails_on_blanks for n, m in run.trained.items() if m.fails_on_blanks}
    if not failing:
        return passed("Each trained model predicts for a row with a blank in any input.")
    findings = [f"'{n}' fails on a blank in {listing(found, 4)}." for n, found in failing.items()]
    return warning(" ".join([*findings, "In use, one such row stops its whole batch."]))
