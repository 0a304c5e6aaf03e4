"""Checks that there are enough cases, in all, of each class and in the test set."""

from dataclasses import replace

import numpy as np
import pandas as pd

from faircmp_report.checks.cases import (
    count_units,
    effective_units,
    weighted_rows,
    with_equal_levels,
)
from faircmp_report.checks.context import (
    CLASSES,
    TEST_SET,
    BeforeFitting,
)
from faircmp_report.checks.registry import (
    Finding,
    blocked,
    check,
    passed,
    warning,
)
from faircmp_report.result.data import FEATURE_ROLES
from faircmp_report.utils.wording import count, series

_FEW_IN_CLASS, _FEW_ROWS, _FEW_UNITS = 20, 100, 30
_FEWEST_TEST_ROWS, _FEWEST_TEST_CASES = 20, 5


@check("rare_class", BeforeFitting, CLASSES)
def check_rare_classes(run: BeforeFitting) -> Finding:
    """Warns when a class has very few cases.

    Merge classes, or use fewer folds.
    """
    table, contract, targets = run.table, run.contract, run.targets
    classes = [
        targets.take(np.flatnonzero(targets.truth == k)) for k in range(len(targets.classes))
    ]
    sizes, cases = (np.array([size(c) for c in classes]) for size in (count_units, effective_units))
    noun = {None: "row", "unit": "unit", "copies": "distinct row"}[table.grouped_by]
    asked = contract.design.folds if contract.fits_models else 1
    folds = asked if isinstance(asked, int) else run.plan.folds_per_repeat
    order, smallest = np.argsort(cases, kind="stable"), int(sizes.min())
    rare = [
        f"'{targets.classes[at]}' has {_counted(sizes[at], cases[at], noun)}"
        for at in order
        if cases[at] < _FEW_IN_CLASS or sizes[at] < folds
    ]
    if not rare:
        return passed(f"The smallest class has {_counted(sizes[order[0]], cases.min(), noun)}.")
    message = f"Class {series(rare, 4)}, so scores for each class rest on very few cases. "
    if smallest < folds:
        enough = f"; {smallest} folds would work" if smallest > 1 else ", however many there are"
        message += f"Some of the {folds} folds lack a class{enough}. "
    message += "Collect more such cases, merge classes, or leave one out with `data.where`."
    is_grave = smallest < folds or int(cases.min()) < 5
    return warning(message, [contract.data.target], headline=is_grave)


def _counted(number: int, effective: int, noun: str) -> str:
    unequal = f" (of unequal weight, so worth about {effective:,})" if effective < number else ""
    return count(number, noun) + unequal


@check("small_test_set", BeforeFitting, TEST_SET)
def check_test_size(run: BeforeFitting) -> Finding:
    """Blocks when the test set has too few rows, units or cases of a class.

    Raise `design.test`, or add rows.
    """
    # The test labels are closed, so the development rows say how many of a class to expect.
    development, test = run.targets, replace(run.test, group=run.test.kept_together)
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
        return passed(f"{found}.")
    message = (
        f"{found}, so even a useless model could pass the test. It needs at least {lacking}. "
        "Raise `design.test`, or collect more cases."
    )
    return blocked(message)


@check("little_data", BeforeFitting)
def check_amount(run: BeforeFitting) -> Finding:
    """Warns when there are few rows or units: overall, per feature or in a segment.

    Add rows, or expect wide intervals.
    """
    table, contract, targets = (
        run.table,
        run.contract,
        replace(run.targets, group=run.targets.sampled_group),
    )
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
            return warning(message, [contract.equal_by], headline=True)
        targets = with_equal_levels(targets, contract.equal_by)
    rows, units = weighted_rows(targets), effective_units(targets)
    found = f"The comparison rests on {_counted(len(table), rows, 'row')}"
    if rows >= _FEW_ROWS:
        if units < _FEW_UNITS:
            groups = _counted(count_units(targets), units, "independent group")
            groups = (
                count(count_units(targets), "series", "series") if targets.are_forecasts else groups
            )
            found = f"The {len(table):,} rows come from only {groups}"
        elif rows < 2 * features:
            found = f"There are only {_counted(len(table), rows, 'row')} for {features:,} features"
        else:
            return passed(f"{found}.")
    more = "series or cutoffs" if targets.are_forecasts else "cases"
    message = f"{found}, so only large differences can be shown. Collect more {more} if you can."
    return warning(message, headline=rows < _FEW_ROWS or units < _FEW_UNITS)
