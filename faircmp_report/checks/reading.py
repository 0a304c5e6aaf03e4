"""Checks that need the files as they were read. None uses a test row's target."""

import numpy as np
import pandas as pd

from faircmp_report.checks.context import (
    FITTING,
    TARGET,
    TEST_FILE,
    AfterReading,
)
from faircmp_report.checks.registry import (
    Finding,
    blocked,
    check,
    not_applicable,
    passed,
    quoted,
    warning,
)
from faircmp_report.reading.ids import is_among
from faircmp_report.reading.labels import two_spellings
from faircmp_report.table import roles
from faircmp_report.table.groups import FEW_COPIES, Copies
from faircmp_report.table.selection import NO_TARGET
from faircmp_report.table.table import columns_noted
from faircmp_report.utils.wording import count, series, share

_MOST_LEVELS_TO_COMPARE = 5_000


@check("missing_target", AfterReading, TARGET)
def check_missing_target(run: AfterReading) -> Finding:
    """Warns when rows without a target were left out.

    Find out why it is missing.
    """
    files, target = run.dataset.files, run.contract.data.target
    missing = sum(rows.left_out[NO_TARGET] for rows in files)
    if not missing:
        return passed("Every row has a target.")
    whole = missing + sum(len(rows.kept) for rows in files)
    message = (
        f"The target is missing in {count(missing, 'row')} ({share(missing, whole)}), left out for "
        "every model. If outcomes are missing for a reason, the scores do not speak for such cases."
    )
    return warning(message, [target], headline=missing > 0.1 * whole)


@check("task", AfterReading, TARGET)
def check_task(run: AfterReading) -> Finding:
    """Warns when the target's whole numbers could be classes or a quantity.

    Set `data.task`.
    """
    target, task = run.contract.data.target, run.targets.task.name
    if run.targets.merged:
        note = run.table.columns[target].note
        return passed(f"The list in `data.positive` makes this a binary task. {note}")
    if run.dataset.task_is_stated:
        return passed(f"The contract says that the task is {task}, and the target fits.")
    values = run.dataset.files[0].values(target)
    is_whole = pd.api.types.is_float_dtype(values) and (values == values.round()).all()
    distinct = values.nunique()
    is_doubtful = is_whole and 2 < distinct <= min(30, len(values) / 2)
    if not is_doubtful or run.contract.metrics.primary:
        return passed(f"The target's values make this a {task} task.")
    taken, other = (
        ("classes", "regression") if task != "regression" else ("a quantity", "multiclass")
    )
    message = (
        f"'{target}' holds {distinct} different whole numbers, which were taken as {taken}. "
        f"If that is wrong, set `data.task: {other}`."
    )
    return warning(message, [target])


@check("two_spellings", AfterReading)
def check_spellings(run: AfterReading) -> Finding:
    """Warns when levels differ only in case, spacing or a full stop.

    Merge them with `data.read.replace`.
    """
    table, contract = run.table, run.contract
    names = [*table.named("categorical", "unit"), *table.targets.strata]
    levels = {name: table.frame[name].dropna().unique() for name in names if name in table.frame}
    found = [
        name
        for name, values in levels.items()
        if pd.api.types.is_string_dtype(values.dtype)
        and len(values) <= _MOST_LEVELS_TO_COMPARE
        and two_spellings(values)
    ]
    found += [contract.data.target] if two_spellings(table.targets.classes) else []
    if not found:
        return passed("No label is spelt in two ways.")
    message = (
        f"Some levels of {quoted(found)} differ only in letter case, spacing or a full stop, and "
        "were kept apart. If they mean the same, correct the file or use `data.read.replace`."
    )
    return warning(message, found, headline=contract.data.unit in found)


@check("infinite_values", AfterReading)
def check_infinities(run: AfterReading) -> Finding:
    """Warns when infinite or huge values count as missing.

    Cap them if their size matters.
    """
    files, table = run.dataset.files, run.table
    counts = {
        name: sum(int(np.isin(rows.columns[name].infinite, rows.kept).sum()) for rows in files)
        for name in table.named("numeric", "prediction")
        if any(len(rows.columns[name].infinite) for rows in files)
    }
    found = {name: cells for name, cells in counts.items() if cells}
    if not found:
        return passed("No value is infinite.")
    places = series([f"{cells:,} in '{name}'" for name, cells in found.items()], 6)
    message = (
        f"Values that are infinite or beyond ±3.4e38 count as missing for every model: {places}. "
        "Cap them in the file if their size matters."
    )
    return warning(message, list(found))


@check("identifiers", AfterReading, FITTING)
def check_identifiers(run: AfterReading) -> Finding:
    """Informs or warns when row counters, ids and free text were kept out of the features.

    To use one, list it in `data.categorical`, `data.text` or `data.read.numeric`.
    """
    found = columns_noted(run.table, roles.COUNTER, roles.IDENTIFIER, roles.SUBJECT)
    if not found:
        return passed("No feature looks like an identifier or a row counter.")
    message = (
        f"Kept out of the features as identifiers, row counters or free text: {quoted(found)}. "
        "To use one, list it in `data.text`, `data.categorical` or `data.read.numeric`."
    )
    if (subjects := columns_noted(run.table, roles.SUBJECT)) and not run.contract.data.unit:
        message += f" If {quoted(subjects)} names a subject with several rows, make it `data.unit`."
    is_asked_for = set(found) & set(run.contract.data.features or ())
    return Finding("warning" if is_asked_for else "passed", message, found)


@check("constant_columns", AfterReading, FITTING)
def check_constants(run: AfterReading) -> Finding:
    """Warns when empty or constant columns were left out.

    Check the export.
    """
    found = [
        name
        for name in columns_noted(run.table, roles.EMPTY, roles.CONSTANT)
        if name not in run.contract.data.where
    ]
    if not found:
        return passed("No feature is empty or constant.")
    message = (
        f"Kept out of the features as empty or the same in every row: {quoted(found)}. "
        "If that is a surprise, check the export; if not, list them in `data.ignore`."
    )
    return warning(message, found)


@check("copied_rows", AfterReading)
def check_copies(run: AfterReading) -> Finding:
    """Warns when rows repeat the features of other rows.

    Remove accidental copies.
    """
    copies = run.dataset.copies
    if copies is None:
        return not_applicable(FITTING.otherwise)
    if not copies.repeats:
        return passed("No row repeats another's features.")
    found = (
        f"Another row's features are repeated in {count(copies.repeats, 'row')} "
        f"({share(copies.repeats, len(copies.codes))})"
    )
    if copies.are_few:
        return passed(f"{found}, too few to move a score.")
    if copies.kept_together:
        message = (
            f"{found}. Identical rows count as one case and stay on one side of every split, so "
            "that no model is scored on a row that it has memorised. None was deleted."
        )
        return warning(message)
    if not copies.look_copied or copies.chance > 0.1:
        return passed(f"{found}, as is natural where the features have few values.")
    message = (
        f"{found}, and they can fall on both sides of a split, which favours models that "
        "memorise. If they are copies of one case, remove them from the file."
    )
    return warning(message, headline=True)


@check("unmatched_where", AfterReading)
def check_where(run: AfterReading) -> Finding:
    """Warns when a value in `data.where` is in no row.

    Correct it.
    """
    rows = run.dataset.files[0]
    if not rows.unmatched:
        return passed("Every value that `where` lists is in the table.")
    message = (
        f"A value listed in `where` for {quoted(rows.unmatched)} is in no row, so other rows "
        "than were meant may be in or out. Check its spelling."
    )
    return warning(message, rows.unmatched, headline=True)


@check("missing_unit", AfterReading)
def check_missing_units(run: AfterReading) -> Finding:
    """Warns when rows without a unit were split as one unit.

    Fill the column in.
    """
    table, unit = run.table, run.contract.data.unit
    if unit is None:
        return not_applicable("The contract names no unit.")
    missing = table.columns[unit].missing
    if not missing:
        return passed("Every row has a unit.")
    message = (
        f"'{unit}' is missing in {count(missing, 'row')}. They might belong together, so they were "
        "kept on one side of every split, as one unit. Fill the column in to do better."
    )
    return warning(message, [unit])


@check("test_overlap", AfterReading, TEST_FILE)
def check_test_overlap(run: AfterReading) -> Finding:
    """Blocks when a test file shares units, rows or times with the data file.

    Remove the overlap.
    """
    table, data, test_rows = run.table, run.contract.data, run.dataset.supplied_test_rows
    split = len(table) - test_rows
    overlaps: dict[str | None, int] = {}
    if run.contract.fits_models:
        overlaps[None] = _copied_into_test(table.features, split)
    if data.unit and not data.cutoff:
        units = table.frame[data.unit]
        overlaps[data.unit] = int(is_among(units[split:].dropna(), units[:split]).sum())
    if table.targets.time is not None:
        time = table.targets.time
        overlaps[data.time] = int((time[split:] <= time[:split].max()).sum())
    faults = {
        data.time: "no later than the last development row",
        data.unit: "from a unit that is also in the development data",
        None: "identical in every feature to a development row",
    }
    found = {name: rows for name, rows in overlaps.items() if rows}
    if not found:
        return passed("The test file overlaps the development data no more than by chance.")
    parts = series([f"{count(rows, 'row')} {faults[name]}" for name, rows in found.items()], 6)
    message = (
        f"Of its {test_rows:,} rows, the test file has {parts}. The test score would not be that "
        "of new cases. Remove the overlap from one of the files."
    )
    return blocked(message, [name for name in found if name])


def _copied_into_test(features: pd.DataFrame, split: int) -> int:
    copies = Copies.among(features)
    shared = np.isin(copies.codes[split:], copies.codes[:split])
    # Where the development rows repeat each other as often, that is the nature of the data.
    own = pd.Series(copies.codes[:split]).duplicated(keep=False).mean()
    is_natural = copies.chance > 0.01 and shared.mean() <= 2 * max(own, copies.chance)
    twins = int(shared.sum())
    return 0 if is_natural or _are_chance_twins(twins, len(shared), own, split) else twins


def _are_chance_twins(twins: int, test_rows: int, own_share: float, development_rows: int) -> bool:
    """Whether twins are too few to move a score, and about as common as in development."""
    from scipy.special import bdtrc

    rate = min(1.0, own_share + 2 / development_rows)  # one more pair, since none seen is not never
    return twins <= FEW_COPIES * test_rows and bool(bdtrc(twins - 1, test_rows, rate) > 0.001)
