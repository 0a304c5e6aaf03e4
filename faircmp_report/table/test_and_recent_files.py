"""The files that go with the data file: a supplied test set, and recent rows."""

import copy

import pandas as pd

from faircmp_report.contract import LoadedContract
from faircmp_report.reading.cells import cell_text
from faircmp_report.reading.files import open_with_same_columns
from faircmp_report.reading.ids import is_among
from faircmp_report.reading.labels import two_spellings
from faircmp_report.reading.reader import ColumnReader, TypedColumn
from faircmp_report.reading.reads import Reads
from faircmp_report.result.data import FEATURE_ROLES, FileReading
from faircmp_report.table.groups import unit_codes
from faircmp_report.table.roles import AssignedRole
from faircmp_report.table.rows import FileRows, type_rows
from faircmp_report.table.selection import apply_where, select_rows
from faircmp_report.table.table import RecentRows
from faircmp_report.table.task_inference import respelling_hint, with_labels_of
from faircmp_report.task.kinds import Task
from faircmp_report.utils.limits import SMALLEST_STRATUM
from faircmp_report.utils.wording import count, listing


def read_test_rows(
    source: LoadedContract,
    reads: Reads,
    path: str,
    main: FileRows,
    roles: dict[str, AssignedRole],
    target: Task,
) -> FileRows:
    data = source.contract.data
    unused = {"ignored"} if source.contract.fits_models else {"ignored", *FEATURE_ROLES}
    needed = [name for name, assigned in roles.items() if assigned.role not in unused]
    needed += [*data.id_columns, *data.strata, *data.where, *filter(None, [data.cutoff])]
    rows = _read(source, reads, "design.test", path, main, roles, needed)
    for name, typed in main.columns.items():
        if name not in rows.columns:
            blank = typed.values[:0].reindex(range(len(rows.reader.grid)))
            rows.columns[name] = TypedColumn(blank, typed.kind)
    select_rows(source, reads, rows)
    if data.target:
        target = with_labels_of(source, "design.test", rows, target)
        _check_labels(source, "design.test", rows, rows.values(data.target), target)
    if data.id:
        _check_ids_differ(source, main.kept_ids, rows.kept_ids, rows.file)
    return rows


def read_recent_rows(
    source: LoadedContract,
    reads: Reads,
    path: str,
    main: FileRows,
    roles: dict[str, AssignedRole],
    target: Task,
) -> tuple[RecentRows, FileReading]:
    data = source.contract.data
    features = [name for name, assigned in roles.items() if assigned.role in FEATURE_ROLES]
    rows = _read(
        source, reads, "data.recent", path, main, roles, features * source.contract.fits_models
    )
    # A rule on time marks off the past, which recent rows are meant to lie beyond.
    where = {
        name: rule
        for name, rule in data.where.items()
        if name in rows.columns
        and name not in (data.time, data.target)
        and rows.columns[name].kind != "date"
    }
    apply_where(source, reads, "data.where", where, rows)
    shown = [
        name
        for name in roles
        if name in rows.columns and roles[name].role in (*FEATURE_ROLES, "prediction")
    ]
    if not shown:
        problem = f"{rows.file} has no feature or prediction column of {main.file}."
        raise source.error("data.recent", problem, "Give it the same columns.")
    frame = pd.DataFrame({name: rows.values(name) for name in shown})
    labels = rows.values(data.target).dropna() if data.target in rows.columns else pd.Series()
    target = with_labels_of(source, "data.recent", rows, target)
    _check_labels(source, "data.recent", rows, labels, target)
    group = unit_codes(rows.values(data.unit)) if data.unit in rows.columns else None
    reading = rows.reader.reading()
    if left_out := sum(exclusion.rows for exclusion in rows.excluded):
        reading.facts["Rows left out"] = f"{left_out:,}, as outside the population or not data"
    truth, labelled = target.encode(labels) if len(labels) else None, labels.index.to_numpy()
    file, weight = rows if source.contract.loads_models else None, rows.weights_of(rows.kept)
    return RecentRows(frame, truth, group, None, file, weight, labelled), reading


def young_rows(
    source: LoadedContract, main: FileRows, roles: dict[str, AssignedRole]
) -> RecentRows | None:
    """Gives the rows that `data.label_delay` left out, which stand in for `data.recent`."""
    shown = [name for name, each in roles.items() if each.role in (*FEATURE_ROLES, "prediction")]
    if len(main.young) < SMALLEST_STRATUM or not shown:
        return None
    rows, unit = copy.copy(main), source.contract.data.unit
    rows.kept = main.young
    frame = pd.DataFrame({name: rows.values(name) for name in shown})
    group = unit_codes(rows.values(unit)) if unit else None
    file = rows if source.contract.loads_models else None
    return RecentRows(frame, None, group, None, file, rows.weights_of(rows.kept))


def _read(
    source: LoadedContract,
    reads: Reads,
    key: str,
    path: str,
    main: FileRows,
    roles: dict[str, AssignedRole],
    needed: list[str],
) -> FileRows:
    reader = ColumnReader(
        open_with_same_columns(source, reads, key, path, main.reader.grid, needed)
    )
    return type_rows(source, reader, roles, main)


def _check_labels(
    source: LoadedContract, key: str, rows: FileRows, labels: pd.Series, target: Task
) -> None:
    if not target.has_classes:
        return
    unknown = [cell_text(label) for label in labels[target.encode(labels) < 0].unique()]
    if not unknown:
        return
    hint = (
        "If it is a class under another name, respell it with `data.read.replace`. No model can "
        "learn a class that it never sees: leave such rows out with `data.where`."
    )
    if groups := two_spellings([*target.classes, unknown[0]]):
        spellings = sorted(groups[0], key=lambda label: label not in target.classes)
        merging = respelling_hint(source.contract.data.target, spellings)
        hint = f"If it is another spelling, merge them with {merging}."
    raise source.error(
        key,
        f"{rows.file} has the label {listing(unknown)}; the data has {listing(target.classes)}.",
        hint,
    )


def _check_ids_differ(source: LoadedContract, main: pd.Series, test: pd.Series, file: str) -> None:
    shared = test[is_among(test, main)]
    if len(shared):
        raise source.error(
            "design.test",
            f"{file} overlaps the development data in {count(len(shared), 'id')}: "
            f"{listing(shared, most=3)}.",
            "Remove those rows from one file. If each file numbers its own rows, move the column "
            "from `data.id` to `data.ignore`.",
        )
