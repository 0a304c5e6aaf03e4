"""Whether there are enough cases, and enough of each class, for the metric to mean much."""

import numpy as np
import pandas as pd

from faircmp_report.checks.cases import (
    count_units,
    effective_units,
    weighted_rows,
    with_equal_levels,
)
from faircmp_report.checks.status import blocked, not_applicable, passed, warning
from faircmp_report.contract import Contract
from faircmp_report.metrics.catalogue import built_in_metric, tasks_of
from faircmp_report.result.data import FEATURE_ROLES, Check
from faircmp_report.table.table import Table
from faircmp_report.task.targets import Targets
from faircmp_report.utils.wording import count, series, share

_FEW_IN_CLASS, _FEW_ROWS, _FEW_UNITS = 20, 100, 30
_FEWEST_TEST_ROWS, _FEWEST_TEST_CASES = 20, 5
_NO_CLASSES = "A regression has no classes."
_ONE_SIDED = {"positives": "Flagging everyone", "negatives": "Flagging nobody"}


def check_rare_classes(table: Table, contract: Contract) -> Check:
    code, targets = "rare_class", table.targets
    if not targets.task.has_classes:
        return not_applicable(code, _NO_CLASSES)
    classes = [
        targets.take(np.flatnonzero(targets.truth == k)) for k in range(len(targets.classes))
    ]
    sizes, cases = (np.array([size(c) for c in classes]) for size in (count_units, effective_units))
    noun = {None: "row", "unit": "unit", "copies": "distinct row"}[table.grouped_by]
    folds = contract.design.folds if contract.fits_models else 1
    order, smallest = np.argsort(cases, kind="stable"), int(sizes.min())
    rare = [
        f"'{targets.classes[at]}' has {_counted(sizes[at], cases[at], noun)}"
        for at in order
        if cases[at] < _FEW_IN_CLASS or sizes[at] < folds
    ]
    if not rare:
        return passed(
            code, f"The smallest class has {_counted(sizes[order[0]], cases.min(), noun)}."
        )
    message = f"Class {series(rare, 4)}, so scores for each class rest on very few cases. "
    if smallest < folds:
        enough = f"; {smallest} folds would work" if smallest > 1 else ", however many there are"
        message += f"Some of the {folds} folds lack a class{enough}. "
    message += "Collect more such cases, merge classes, or leave one out with `data.where`."
    is_grave = smallest < folds or int(cases.min()) < 5
    return warning(code, message, [contract.data.target], headline=is_grave)


def _counted(number: int, effective: int, noun: str) -> str:
    unequal = f" (of unequal weight, so worth about {effective:,})" if effective < number else ""
    return count(number, noun) + unequal


def check_test_size(development: Targets, test: Targets) -> Check:
    """The test labels are closed, so the development rows say how many of a class to expect."""
    code = "small_test_set"
    if not len(test):
        return not_applicable(code, "There is no test set.")
    rows, groups = weighted_rows(test), effective_units(test)
    found, lacking = f"The test set has {_counted(len(test), rows, 'row')}", None
    if rows < _FEWEST_TEST_ROWS:
        lacking = f"{_FEWEST_TEST_ROWS} rows"
    elif groups < _FEWEST_TEST_CASES:
        found += f" from {_counted(count_units(test), groups, 'independent group')}"
        lacking = f"{_FEWEST_TEST_CASES} groups"
    elif development.classes:
        truth = development.truth
        others = development.take(np.flatnonzero(truth != np.bincount(truth).argmax()))
        in_rows = weighted_rows(others) * len(test) / len(development)
        in_units = effective_units(others) * count_units(test) / count_units(development)
        if (expected := round(min(in_rows, in_units))) < _FEWEST_TEST_CASES:
            found += f", with about {count(expected, 'independent case')} outside the largest class"
            lacking = f"{_FEWEST_TEST_CASES} such cases"
    if not lacking:
        return passed(code, f"{found}.")
    message = (
        f"{found}, so even a useless model could pass the test. It needs at least {lacking}. "
        "Raise `design.test`, or collect more cases."
    )
    return blocked(code, message, [])


def check_imbalance(table: Table, contract: Contract) -> Check:
    code, targets, primary = "metric_imbalance", table.targets, contract.primary
    if not targets.task.has_classes:
        return not_applicable(code, _NO_CLASSES)
    sizes = np.bincount(targets.truth, targets.weights, len(targets.classes))
    shares, is_binary = sizes / targets.weights.sum(), targets.task.is_binary
    named = filter(None, [primary, *(rule.metric for rule in contract.constraints)])
    others = {n: built_in_metric(n, contract.metrics.value) for n in named if tasks_of(n)}
    metric = others.pop(primary, None)  # None for the user's own, which has no traits
    inflated_by, label = (metric.inflated_by, metric.label) if metric else (None, "")
    largest, columns = shares.max(), [contract.data.target]
    if inflated_by == "large_class" and largest >= (0.8 if is_binary else 0.6):
        message = (
            f"Always answering '{targets.classes[shares.argmax()]}' is right for "
            f"{share(largest, 1)} of cases, so {primary} hardly shows how well the others "
            "are found. Consider "
            "balanced_accuracy, or a metric that follows the cost of each error."
        )
        return warning(code, message, columns, headline=True)
    if is_binary and inflated_by == "few_positives" and shares[1] < 0.02:
        message = (
            f"Only {share(shares[1], 1)} of cases are positive, so {label} can be high while most "
            "flags are false. Consider average_precision or net_value."
        )
        return warning(code, message, columns)
    if is_binary and inflated_by == "many_positives" and shares[1] >= 0.8:
        message = (
            f"{share(shares[1], 1)} of cases are positive, so flagging everyone scores well on "
            f"{primary}. Check `data.positive`, or consider balanced_accuracy."
        )
        return warning(code, message, columns, headline=True)
    is_balanced = any(other.needs == "decision" for other in others.values())
    if is_binary and metric and metric.among in _ONE_SIDED and not is_balanced:
        message = (
            f"{_ONE_SIDED[metric.among]} scores a perfect {primary}, so a model can win without "
            "being any good. Add a constraint on precision or the other class, or use net_value."
        )
        return warning(code, message, columns, headline=True)
    return passed(code, f"The primary metric suits a largest class of {share(largest, 1)}.")


def check_amount(table: Table, contract: Contract) -> Check:
    code, targets = "little_data", table.targets
    features = len(table.named(*FEATURE_ROLES)) if contract.fits_models else 0
    if contract.equal_by:
        levels, weights = pd.factorize(targets.strata[contract.equal_by])[0], targets.weights
        totals = np.bincount(levels, weights)
        cases = (totals**2 / np.bincount(levels, weights**2)).round().astype(int)
        if cases.min() < _FEW_UNITS:
            smallest = _counted(np.bincount(levels)[cases.argmin()], cases.min(), "row")
            message = (
                f"Each level of '{contract.equal_by}' counts the same, though one has only "
                f"{smallest}, which can settle the result. Merge the small levels."
            )
            return warning(code, message, [contract.equal_by], headline=True)
        targets = with_equal_levels(targets, contract.equal_by)
    rows, units = weighted_rows(targets), effective_units(targets)
    found = f"The comparison rests on {_counted(len(table), rows, 'row')}"
    if rows >= _FEW_ROWS:
        if units < _FEW_UNITS:
            groups = _counted(count_units(targets), units, "independent group")
            found = f"The {len(table):,} rows come from only {groups}"
        elif rows < 2 * features:
            found = f"There are only {_counted(len(table), rows, 'row')} for {features:,} features"
        else:
            return passed(code, f"{found}.")
    message = f"{found}, so only large differences can be shown. Collect more cases if you can."
    return warning(code, message, [], headline=rows < _FEW_ROWS or units < _FEW_UNITS)
