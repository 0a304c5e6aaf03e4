"""Loads the dataset that a contract describes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from faircmp_report.contract import LoadedContract
from faircmp_report.contract.marks import changed
from faircmp_report.reading.ids import is_among, joined_ids
from faircmp_report.reading.labels import MISSING_LEVEL, as_labels
from faircmp_report.reading.reader import ColumnReader
from faircmp_report.reading.reads import Reads
from faircmp_report.result.data import Column, Exclusion
from faircmp_report.table.column_names import spell_columns
from faircmp_report.table.forecasts import Forecasts, check_forecast_keys, read_forecasts
from faircmp_report.table.groups import LARGEST_GROUP, Copies, can_be_split, join_units, unit_codes
from faircmp_report.table.joined_scores import join_scores, without_ungraded
from faircmp_report.table.logged_cases import open_rows, with_log_defaults
from faircmp_report.table.metric_columns import with_metric_columns
from faircmp_report.table.roles import COUNTER, AssignedRole, declared_roles, infer_roles
from faircmp_report.table.rows import FileRows, type_rows
from faircmp_report.table.selection import note_query_values, select_rows, times_of
from faircmp_report.table.table import Dataset, Table
from faircmp_report.table.task_inference import (
    merging_note,
    require_target_or_scores,
    resolve_task,
    with_labels_of,
)
from faircmp_report.table.test_and_recent_files import read_recent_rows, read_test_rows, young_rows
from faircmp_report.table.training_rows import TrainingRows, earlier_outcomes
from faircmp_report.task.kinds import Task, task_of
from faircmp_report.task.merged import MergedBinary
from faircmp_report.task.targets import Targets
from faircmp_report.utils import limits
from faircmp_report.utils.wording import count, listing, share


def load_dataset(
    source: LoadedContract, frame: pd.DataFrame | None = None, reads: Reads | None = None
) -> Dataset:
    """Reads `data.path`, or `frame` in its place, and the test and recent files beside it."""
    reads = reads or Reads()
    source = with_log_defaults(source, reads)
    require_target_or_scores(source)
    check_forecast_keys(source)
    grid = open_rows(source, reads, frame)
    source = replace(source, contract=spell_columns(source, grid))
    data, test = source.contract.data, source.contract.design.test
    declared = declared_roles(source, grid.columns)
    main = reads.once("rows", lambda: type_rows(source, ColumnReader(grid), declared)).afresh()
    select_rows(source, reads, main)
    note_query_values(source, reads, main.reader)
    training = TrainingRows(source, reads, main)
    trained_on = training.leave_out(main)
    target = resolve_task(source, main) if data.target else task_of("scored")
    roles = _all_roles(source, main, declared)
    files = [main]
    if isinstance(test, str):
        files.append(read_test_rows(source, reads, test, main, roles, target))
        training.leave_out(files[-1])
        target = with_labels_of(source, "design.test", files[-1], target)
    if isinstance(target, MergedBinary):
        roles[data.target] = AssignedRole("target", merging_note(files, data.target, target))
    forecasts = read_forecasts(source, reads, files, trained_on) if data.cutoff else Forecasts()
    joined = join_scores(source, reads, files, frame)
    table = _table(source, files, roles, target, forecasts, joined.columns)
    table, copies = _group(source, table, len(main.kept))
    table = without_ungraded(source, table, main) if source.contract.reads_logs else table
    strata = changed(source.contract.data, strata=list(table.targets.strata))
    source = replace(source, contract=changed(source.contract, data=strata))
    earlier = earlier_outcomes(source, main, trained_on, target)
    table = replace(table, targets=replace(table.targets, earlier=earlier))
    reading = [*(rows.reader.reading() for rows in files), *joined.reading, *forecasts.reading]
    recent = young_rows(source, main, roles)
    if data.recent:
        recent, recent_reading = read_recent_rows(source, reads, data.recent, main, roles, target)
        reading.append(recent_reading)
    return Dataset(
        source=source,
        reads=reads,
        table=table,
        files=files,
        given=frame,
        supplied_test_rows=len(table) - len(main.kept),
        task_is_stated=data.task is not None,
        recent=recent,
        unlabelled=_unlabelled(main, table),
        excluded=_exclusions(files),
        excluded_ids=_excluded_ids(files, table),
        reading=reading,
        copies=copies,
        training_ids=training.matches,
    )


def _all_roles(
    source: LoadedContract, main: FileRows, declared: dict[str, AssignedRole]
) -> dict[str, AssignedRole]:
    varying = AssignedRole("ignored", "Differs between the rows of one case.")
    roles = dict.fromkeys(main.varying, varying) | declared
    others = {name: typed for name, typed in main.columns.items() if name not in roles}
    inferred = infer_roles(others, main.kept, source.contract)
    if source.contract.fits_models and all(role.role == "ignored" for role in inferred.values()):
        why = f" Empty, constant or identifiers: {listing(inferred)}." if inferred else ""
        raise source.error(
            "data.path",
            f"{main.file} has no column left for a model to learn from.{why}",
            "Add features, shorten `data.ignore`, or list a column in `data.categorical`."
            + " Only those of `data.features` count." * bool(source.contract.data.features),
        )
    roles |= inferred
    return {name: roles[name] for name in main.columns}


def _stacked(parts: list[pd.Series]) -> pd.Series:
    if len(parts) == 1:
        return parts[0]
    if len({part.dtype for part in parts}) > 1:
        parts = [as_labels(part) for part in parts]
    return pd.concat(parts, ignore_index=True)


def _table(
    source: LoadedContract,
    files: list[FileRows],
    roles: dict[str, AssignedRole],
    target: Task,
    forecasts: Forecasts,
    joined: dict[str, np.ndarray],
) -> Table:
    data = source.contract.data
    values = {name: _stacked([rows.values(name) for rows in files]) for name in roles}
    columns = {name: _describe(values[name], assigned) for name, assigned in roles.items()}
    times = [times_of(rows.used(rows.time)) for rows in files if rows.time]
    weights = [rows.used(rows.weight).to_numpy(np.float64) for rows in files if rows.weight]
    numbers = np.concatenate([rows.kept + 1 for rows in files])
    targets = Targets(
        task_name=target.name,
        classes=target.classes,
        truth=target.encode(values.pop(data.target)) if data.target else np.zeros(len(numbers)),
        weight=np.concatenate(weights) if weights else None,
        time=np.concatenate(times) if times else None,
        strata=forecasts.strata
        | {name: _stratum(source, name, values[name]) for name in data.strata},
        derived=forecasts.derived,
        table_rows=len(numbers),
        merged=target if isinstance(target, MergedBinary) else None,
    )
    targets = with_metric_columns(source, files, targets, joined)
    frame = pd.DataFrame(values, index=pd.RangeIndex(len(targets)), copy=False)
    counters = tuple(name for name, assigned in roles.items() if assigned.note == COUNTER)
    readings = {name: replace(each, values=pd.Series()) for name, each in files[0].columns.items()}
    has_header = files[0].reader.grid.has_header
    return Table(
        frame,
        columns,
        targets,
        numbers,
        counters=counters,
        has_header=has_header,
        time_is_date=bool(files[0].time and files[0].time.kind == "date"),
        readings=readings,
        ids=pd.concat([r.ids.take(r.kept) for r in files], ignore_index=True) if data.id else None,
    )


def _unlabelled(rows: FileRows, like: Table) -> Table | None:
    """Gives the rows that await a label, for monitoring. Their `truth` means nothing."""
    if not len(places := rows.unlabelled):
        return None
    values = {name: rows.columns[name].values.take(places) for name in like.frame}
    time = times_of(rows.time.values.take(places)) if rows.time else None
    truth, weight = np.zeros(len(places), dtype=like.targets.truth.dtype), rows.weights_of(places)
    targets = Targets(like.targets.task_name, like.targets.classes, truth, weight, time=time)
    frame = pd.DataFrame(values, index=places).reset_index(drop=True)
    ids = None if like.ids is None else rows.ids.take(places).reset_index(drop=True)
    return replace(like, frame=frame, targets=targets, numbers=places + 1, ids=ids)


def _describe(values: pd.Series, assigned: AssignedRole) -> Column:
    levels = values.nunique() if assigned.role == "categorical" else None
    missing = int(values.isna().sum())
    return Column(role=assigned.role, missing=missing, levels=levels, note=assigned.note)


def _stratum(source: LoadedContract, name: str, values: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(values)
    if len(distinct) > limits.STRATUM_LEVELS:
        raise source.error(
            "data.strata",
            f"'{name}' has {len(distinct):,} levels; the limit is {limits.STRATUM_LEVELS}.",
            "Add a column that puts its values into bands, and name that.",
        )
    return np.array([*as_labels(pd.Series(distinct)), MISSING_LEVEL], dtype=object)[codes]


def _group(source: LoadedContract, table: Table, main_rows: int) -> tuple[Table, Copies | None]:
    data = source.contract.data
    group = _units(source, table, data.unit) if data.unit else None
    copies, together = None, False
    fits = source.contract.fits_models
    if fits or (table.features.shape[1] and not data.id and not data.unit):
        everywhere = Copies.among(table.features)
        copies = Copies(everywhere.codes[:main_rows], table.features[:main_rows])
        # Chance duplicates matter only to a model that memorises, and would chain units together.
        chance_counts = fits and group is None
        if not data.time and copies.look_copied and (chance_counts or copies.chance < 0.01):
            joined = everywhere.codes if group is None else join_units(group, everywhere.codes)
            adds_nothing = group is not None and joined.max() == group.max()
            together = adds_nothing or can_be_split(joined[:main_rows])
            group = joined if together and not adds_nothing else group
    found = replace(copies, kept_together=together) if copies and (fits or together) else None
    if group is None:
        return table, found
    targets = replace(table.targets, group=group.astype(np.int64))
    return replace(table, targets=targets, grouped_by="unit" if data.unit else "copies"), found


def _units(source: LoadedContract, table: Table, name: str) -> np.ndarray:
    missing = table.columns[name].missing
    if missing > LARGEST_GROUP * len(table):
        raise source.error(
            "data.unit",
            f"'{name}' is missing in {count(missing, 'row')} ({share(missing, len(table))}), "
            "so the splits cannot keep units apart.",
            f'Fill it in, or leave those rows out with `data.where: {{{name}: {{not: [""]}}}}`.',
        )
    return unit_codes(table.frame[name])


def _exclusions(files: list[FileRows]) -> list[Exclusion]:
    main, *others = files
    return main.excluded + [
        Exclusion(reason=f"of the test file {exclusion.reason}", rows=exclusion.rows)
        for rows in others
        for exclusion in rows.excluded
    ]


def _excluded_ids(files: list[FileRows], table: Table) -> frozenset[str]:
    if table.ids is None:
        return frozenset()
    gone = pd.concat([joined_ids(rows.ids.drop(rows.kept)) for rows in files]).dropna()
    return frozenset(gone[~is_among(gone, joined_ids(table.ids))]) if len(gone) else frozenset()
