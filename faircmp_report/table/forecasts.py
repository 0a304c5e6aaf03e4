"""Forecasts in the long frame: a row for each series, cutoff and date, beside a history."""

import copy
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from faircmp_report.contract import LoadedContract
from faircmp_report.contract.goals import metric_names
from faircmp_report.metrics.forecasts import is_scaled, seasons_of
from faircmp_report.reading.files import open_with_same_columns
from faircmp_report.reading.ids import is_among
from faircmp_report.reading.reader import ColumnReader, TypedColumn
from faircmp_report.reading.reads import Reads
from faircmp_report.result.data import FileReading
from faircmp_report.table.column_names import horizon_name
from faircmp_report.table.id_spelling import difference
from faircmp_report.table.rows import FileRows, type_time
from faircmp_report.table.selection import apply_where, times_of
from faircmp_report.table.series import Series
from faircmp_report.task.targets import DATE, FORECAST
from faircmp_report.utils.wording import count, listing

_MOST_HORIZONS = 14  # further ones are put into bands
_POINT = ["series", "time"]
NO_HISTORY = "have no history at their cutoff"


@dataclass(frozen=True)
class Forecasts:
    """What the history and the cutoffs say of each row that is used."""

    derived: dict[str, np.ndarray] = field(default_factory=dict)
    strata: dict[str, np.ndarray] = field(default_factory=dict)
    reading: list[FileReading] = field(default_factory=list)


def check_forecast_keys(source: LoadedContract) -> None:
    contract, data = source.contract, source.contract.data
    scaled = sorted(filter(is_scaled, metric_names(contract))) if data.target else []
    if scaled and not data.history:
        hint = "Name the file of earlier values in `data.history`, and the column `data.cutoff`."
        if "mase" in scaled:
            hint += " For the `mase` of release 0.2, on the scored rows, write `relative_mae`."
        problem = f"{scaled[0]} is scaled on each series' history, and there is none."
        raise source.error(
            "metrics.primary" if contract.metrics.primary in scaled else "metrics", problem, hint
        )
    if data.history and not data.cutoff:
        hint = "Name the column that holds the last time known when each forecast was made."
        raise source.error("data.history", "it needs data.cutoff.", hint)
    if not data.cutoff:
        return
    if not (data.time and data.target) or data.time == data.cutoff:
        hint = (
            "Name the time that each row forecasts in `data.time`, and its series in `data.unit`."
        )
        raise source.error(
            "data.cutoff", "it needs a target and another column as data.time.", hint
        )
    if data.history and data.task not in (None, "regression"):
        raise source.error(
            "data.history", f"a {data.task} task has no naive forecast.", "Remove it."
        )
    if not (data.history or contract.baseline) and data.task in (None, "regression"):
        hint = "Name the file of earlier values, or a naive forecast as `baseline: {column: NAME}`."
        raise source.error("data.cutoff", "the naive forecast needs data.history.", hint)


def read_forecasts(
    source: LoadedContract, reads: Reads, files: list[FileRows], trained_on: np.ndarray
) -> Forecasts:
    """Leaves out the rows that have no history, and dates each row by its cutoff from then on.

    The rows at `trained_on` are not scored, but their outcomes are history.
    """
    data, main = source.contract.data, files[0]
    cutoffs = [_cutoffs(source, rows, main) for rows in files]
    rows = pd.concat(
        [
            _points(source, each).assign(cutoff=times_of(each.used(cutoff)), file=place)
            for place, (each, cutoff) in enumerate(zip(files, cutoffs, strict=True))
        ],
        ignore_index=True,
    )
    _check_rows(source, rows)
    points, reading = rows[[*_POINT, "value"]], []
    if data.history:
        history = _read_history(source, reads, data.history, main)
        seen = copy.copy(main)
        seen.kept = trained_on
        earlier = _points(source, seen).loc[lambda each: is_among(each["series"], rows["series"])]
        points = pd.concat([_earlier_points(source, history, rows), earlier, points])
        reading = [history.reader.reading()]
    names = pd.Index(rows["series"].unique()).sort_values()
    points, rows = (
        each.assign(series=names.get_indexer(each["series"])) for each in (points, rows)
    )
    are_dates = bool(main.time and main.time.kind == "date")
    found = Series(points.drop_duplicates(_POINT), are_dates=are_dates).forecasts(
        rows, seasons_of(metric_names(source.contract)) if data.history else []
    )
    is_new = found["age"].isna() & bool(data.history)
    if is_new.mean() > 0.5:
        problem = (
            f"it has no value up to the cutoff for {is_new.sum():,} of the {len(rows):,} rows."
        )
        raise source.error("data.history", problem, "Give the earlier values of the same series.")
    for place, (each, cutoff) in enumerate(zip(files, cutoffs, strict=True)):
        each.leave_out(NO_HISTORY, is_new[rows["file"] == place].to_numpy())
        each.time = cutoff
    rows, found = rows[~is_new], found[~is_new]
    if source.contract.design.test and rows["cutoff"].nunique() == 1:
        problem = "all the forecasts have one cutoff, so there are no later ones to hold out."
        raise source.error("design.test", problem, "Remove it, or add later cutoffs.")
    levels = _bands(found.pop("horizon").to_numpy(np.int64))
    derived = {name: found[name].to_numpy(np.float64) for name in found if data.history}
    derived[DATE] = rows["time"].to_numpy()
    derived[FORECAST] = rows.groupby(["cutoff", "series"]).ngroup().to_numpy(np.int64)
    return Forecasts(derived, {horizon_name(main.reader.grid): levels}, reading)


def _as_times(reader: ColumnReader, name: str, main: FileRows) -> TypedColumn:
    """Reads a column in the way of the table's times, since one date may not show its order."""
    assert main.time is not None
    may_be_serials = main.time.kind == "date" and reader.parsed(name, None).kind == "number"
    if may_be_serials and (own := reader.time(name)).kind == "date":
        return own
    return type_time(reader, name, main.time)


def _cutoffs(source: LoadedContract, rows: FileRows, main: FileRows) -> TypedColumn:
    name = str(source.contract.data.cutoff)
    cutoffs = _as_times(rows.reader, name, main)
    if missing := int(rows.used(cutoffs).isna().sum()):
        problem = f"'{name}' is missing in {count(missing, 'row')} of {rows.file}."
        raise source.error("data.cutoff", problem, "Give every forecast its cutoff.")
    return cutoffs


def _points(source: LoadedContract, rows: FileRows) -> pd.DataFrame:
    data = source.contract.data
    assert rows.time is not None
    return pd.DataFrame(
        {
            "series": rows.values(data.unit).fillna("") if data.unit else "",
            "time": times_of(rows.used(rows.time)),
            "value": rows.values(data.target) if data.history else np.nan,
        }
    )


def _check_rows(source: LoadedContract, rows: pd.DataFrame) -> None:
    data = source.contract.data
    if known := int((rows["time"] <= rows["cutoff"]).sum()):
        raise source.error(
            "data.cutoff",
            f"in {count(known, 'row')}, '{data.time}' is not after '{data.cutoff}'.",
            "A cutoff is the last time whose value was known. Leave out fitted values.",
        )
    if (repeated := rows.duplicated([*_POINT, "cutoff"])).any():
        where = f", of {listing(rows['series'][repeated].unique(), 3)}" if data.unit else ""
        raise source.error(
            "data.cutoff",
            f"the same series, cutoff and time recur in {count(repeated.sum(), 'row')}{where}.",
            "Name the column of series in `data.unit`, and give each model a column.",
        )


def _read_history(source: LoadedContract, reads: Reads, path: str, main: FileRows) -> FileRows:
    data = source.contract.data
    needed = [name for name in (data.unit, data.time, data.target) if name]
    grid = open_with_same_columns(source, reads, "data.history", path, main.reader.grid, needed)
    reader = ColumnReader(grid)
    columns = {data.target: reader.typed(data.target, "number", main.columns[data.target])}
    columns |= {data.unit: reader.ids(data.unit)} if data.unit else {}
    rows = FileRows(reader, columns, time=_as_times(reader, str(data.time), main))
    # A rule on time or on the outcome chooses forecasts, and says nothing of their past.
    of_series = data.where.keys() & grid.columns.keys() - {data.time, data.cutoff, data.target}
    apply_where(source, reads, "data.where", {n: data.where[n] for n in sorted(of_series)}, rows)
    return rows


def _earlier_points(source: LoadedContract, history: FileRows, rows: pd.DataFrame) -> pd.DataFrame:
    """Gives the history of the table's series, once it is shown to be of the same series."""
    points = _points(source, history).dropna().drop_duplicates()
    ours, theirs = (each["series"].drop_duplicates() for each in (rows, points))
    if how := difference(theirs[~is_among(theirs, ours)], ours[~is_among(ours, theirs)]):
        problem = f"{history.file} spells some series in another way: {how}."
        raise source.error("data.history", problem, "Write them alike in both files.")
    if (points := points[is_among(points["series"], ours)]).empty:
        problem = f"{history.file} has no value of any series in the table."
        raise source.error("data.history", problem, "Give the earlier values of the same series.")
    if (repeated := points.duplicated(_POINT)).any():
        where = f" of {listing(points['series'][repeated].unique(), 3)}" * (len(ours) > 1)
        problem = f"{history.file} has two values for {count(repeated.sum(), 'time')}{where}."
        hint = "Keep one row for each series and time, and name the series in `data.unit`."
        raise source.error("data.history", problem, hint)
    both = points.merge(rows.drop_duplicates(_POINT), on=_POINT).query(
        "value_x != 0 or value_y != 0"
    )
    # Some values may have been revised since, but not most of them and by much.
    if (differ := ~np.isclose(both["value_x"], both["value_y"], rtol=0.1)).sum() > len(both) / 2:
        raise source.error(
            "data.history",
            f"{history.file} disagrees with the table on {differ.sum():,} of the "
            f"{count(len(both), 'value')} that both have.",
            "Give both in the same units, for the same series.",
        )
    return points


def _bands(horizon: np.ndarray) -> np.ndarray:
    """Names each row's horizon, or its band of horizons where there are many."""
    distinct, places = np.unique(horizon, return_inverse=True)
    width = 1 if len(distinct) <= _MOST_HORIZONS else -(-distinct[-1] // _MOST_HORIZONS)
    first = (distinct - 1) // width * width + 1
    last = np.minimum(first + width - 1, distinct[-1])
    names = [f"{a} to {b}" if b > a else str(a) for a, b in zip(first, last, strict=True)]
    return np.array(names, dtype=object)[places]
