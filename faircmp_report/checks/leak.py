"""Features that give the target away: alone, as a marker of one class, or in a formula."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from faircmp_report.checks.cases import count_units, unit_codes
from faircmp_report.checks.formula import EXACT, find_formulas, find_products, line_score
from faircmp_report.checks.markers import find_marker, is_telling_serial
from faircmp_report.checks.probes import SEED, as_ranks, explained, sample_rows
from faircmp_report.checks.status import blocked, not_applicable, passed, quoted, warning
from faircmp_report.contract import Contract
from faircmp_report.result.data import Check
from faircmp_report.splits.rule import SplitRule
from faircmp_report.table.table import Table
from faircmp_report.task.targets import Targets
from faircmp_report.utils.wording import series

_CODE = "target_leak"
_GIVES_AWAY, _STRONG = 0.99, 0.95
_WORTH_A_TREE = 0.85
_MARKS_NEARLY_ALL = 0.9
_SAMPLE, _FEWEST_ROWS, _FEWEST_IN_CLASS = 5_000, 20, 5
_FEWEST_UNITS = 10  # fewer do not fill the folds
_FIX = (
    "Put what is not known when the decision is made in `data.ignore`. "
    "If it is known by then, say so under `accept`."
)


def check_target_leak(table: Table, contract: Contract) -> Check:
    sample = _testable(table)
    if len(sample) < _FEWEST_ROWS or np.ptp(sample.targets.truth) == 0:
        return not_applicable(_CODE, "There are too few rows to tell a leak from chance.")
    features, targets = sample.features, sample.targets
    scores = {name: _score_alone(values, targets) for name, values in features.items()}
    markers = {n: m for n in features if (m := find_marker(n, features[n], targets))}
    suspects = {name: f"{m.question} all but settles the outcome" for name, m in markers.items()}
    suspects |= {n: _describe(n, score, sample) for n, score in scores.items() if score >= _STRONG}
    leaks = {
        name: finding
        for name, finding in suspects.items()
        if scores[name] >= _GIVES_AWAY
        or (name in markers and markers[name].coverage >= _MARKS_NEARLY_ALL)
    }
    leaks = _serials(sample) | leaks
    formulas = _formulas(sample, [name for name in sample.named("numeric") if name not in leaks])
    if leaks or formulas:
        found = series([*leaks.values(), *formulas], 4)
        columns = [*leaks, *(name for names in formulas.values() for name in names)]
        return blocked(_CODE, f"The target is given away: {found}. {_FIX}", columns)
    if suspects:
        message = f"The target may be given away: {series(list(suspects.values()), 4)}. {_FIX}"
        return warning(_CODE, message, list(suspects), headline=True)
    screened = (
        "No column or pattern of gaps" if targets.task.has_classes else "No column, sum or product"
    )
    return passed(_CODE, f"{screened} gives the target away. Subtler leaks are not ruled out.")


def _testable(table: Table) -> Table:
    sample = table.take(sample_rows(table.targets, _SAMPLE))
    # A unit's rows stay together, or any trait of it would be memorised. Copies do not, since a
    # leaking column is what makes many rows identical.
    if table.grouped_by == "copies" or count_units(sample.targets) < _FEWEST_UNITS:
        sample = replace(sample, targets=replace(sample.targets, group=None))
    truth = sample.targets.truth
    if not table.targets.task.has_classes:
        return sample
    return sample.take(np.flatnonzero(np.bincount(truth)[truth] >= _FEWEST_IN_CLASS))


def _serials(sample: Table) -> dict[str, str]:
    if sample.targets.time is not None:  # a backtest shows what a serial number is worth
        return {}
    return {
        name: f"'{name}' runs like a serial number, and the order of the rows follows the target"
        for name in sample.named("numeric")
        if is_telling_serial(sample.frame[name], sample.targets)
    }


def _formulas(sample: Table, names: list[str]) -> dict[str, list[str]]:
    """Each finding, and its columns."""
    if sample.targets.task.has_classes:
        return {}
    _, first, unit = np.unique(unit_codes(sample.targets), return_index=True, return_inverse=True)
    if (sample.targets.truth == sample.targets.truth[first][unit]).all():
        sample = sample.take(np.sort(first))  # a unit with one outcome is one case to fit
    numbers, truth = sample.frame[names], sample.targets.truth
    sums = find_formulas(numbers, truth)
    products = find_products(numbers.drop(columns=[n for terms in sums for n in terms]), truth)
    return {
        f"{fit} {quoted(terms)} reaches R² {EXACT} or more": terms
        for fit, formulas in (("a linear fit on", sums), ("a product or ratio of", products))
        for terms in formulas
    }


def _describe(name: str, score: float, sample: Table) -> str:
    measure = "a balanced accuracy" if sample.targets.task.has_classes else "an R²"
    gaps = sample.frame[name].isna()
    by_gaps = gaps.any() and _score_alone(gaps.astype(float), sample.targets) >= _STRONG
    subject = f"whether '{name}' is filled in" if by_gaps else f"'{name}'"
    return f"{subject} alone reaches {measure} of {score:.3f}"


def _score_alone(values: pd.Series, targets: Targets) -> float:
    """The cross-validated balanced accuracy or R² of one column."""
    ranks, is_text = as_ranks(values), pd.api.types.is_string_dtype(values)
    # Ranks of the target keep a few huge values from hiding a column that mirrors it.
    versions = [targets.truth]
    if not targets.task.has_classes:
        versions.append(pd.Series(targets.truth).rank(pct=True).to_numpy())
    scales = [ranks]
    if targets.group is not None and pd.api.types.is_float_dtype(values) and values.notna().all():
        scales.append(values.to_numpy())  # ranks hide a gap, and so misplace the unit next to it
    scores = [
        _tree_score(scale, replace(targets, truth=truth, time=None), is_text)
        for truth in versions
        if _neighbour_score(ranks, truth, targets.task.has_classes) >= _WORTH_A_TREE
        for scale in scales
    ]
    if not targets.task.has_classes and pd.api.types.is_float_dtype(values):
        scores.append(line_score(values.to_numpy(), targets.truth))
    return max(scores, default=0.0)


def _neighbour_score(ranks: np.ndarray, truth: np.ndarray, has_classes: bool) -> float:
    """A screen that costs one sort: how well the next smaller value's row predicts a row."""
    shuffled = np.random.default_rng(SEED).permutation(len(ranks))
    ordered = truth[shuffled[np.argsort(ranks[shuffled], kind="stable")]]
    return _score(ordered[1:], ordered[:-1], has_classes)


def _tree_score(values: np.ndarray, targets: Targets, is_text: bool) -> float:
    # Levels have no order, so each may need a leaf of its own.
    size = {"max_leaf_nodes": None if is_text else max(32, 2 * len(targets.classes))}
    tree = (
        DecisionTreeClassifier(class_weight="balanced", random_state=SEED, **size)
        if targets.task.has_classes
        else DecisionTreeRegressor(random_state=SEED, **size)
    )
    column, predicted = values[:, None], np.empty_like(targets.truth)
    for fold in SplitRule(targets).folds(np.arange(len(targets)), 5, SEED):
        tree.fit(column[fold.train], targets.truth[fold.train])
        predicted[fold.scored] = tree.predict(column[fold.scored])
    return _score(targets.truth, predicted, targets.task.has_classes)


def _score(truth: np.ndarray, predicted: np.ndarray, has_classes: bool) -> float:
    if not has_classes:
        return explained(truth, predicted)
    sizes = np.bincount(truth)
    return float(np.mean(np.bincount(truth, truth == predicted)[sizes > 0] / sizes[sizes > 0]))
