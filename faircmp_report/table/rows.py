"""One file's rows: typed, with those that cannot be used left out and counted."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from faircmp_report.contract import Contract, Source
from faircmp_report.contract.data import Where
from faircmp_report.errors import listing
from faircmp_report.result.data import Exclusion
from faircmp_report.table.reader import ColumnReader, Typed, Unclear
from faircmp_report.table.roles import Assigned, is_named_like_id
from faircmp_report.table.where import describe_values, rows_kept
from faircmp_report.table.wording import count

NO_TARGET = "have no target"
OTHER_MODELS = "repeat a case for another model or seed"


@dataclass
class FileRows:
    reader: ColumnReader
    columns: dict[str, Typed]
    time: Typed | None = None
    weight: Typed | None = None
    kept: np.ndarray = field(init=False)  # positions
    left_out: Counter[str] = field(default_factory=Counter)
    varying: set[str] = field(default_factory=set)  # in long form, what differs within one id

    def __post_init__(self) -> None:
        self.kept = np.arange(len(self.reader.grid))

    @property
    def file(self) -> str:
        return self.reader.grid.request.file

    @property
    def excluded(self) -> list[Exclusion]:
        own = [
            Exclusion(reason=reason, rows=rows) for reason, rows in self.left_out.items() if rows
        ]
        return [*self.reader.grid.excluded, *own]

    def used(self, typed: Typed) -> pd.Series:
        if len(self.kept) == len(typed.values):
            return typed.values
        return typed.values.take(self.kept).reset_index(drop=True)

    def values(self, name: str) -> pd.Series:
        return self.used(self.columns[name])

    def leave_out(self, reason: str, unwanted: np.ndarray) -> None:
        """`unwanted` marks some of the rows that are still kept."""
        self.left_out[reason] += int(unwanted.sum())
        self.kept = self.kept[~unwanted]


def type_rows(
    source: Source, reader: ColumnReader, roles: dict[str, Assigned], like: FileRows | None = None
) -> FileRows:
    """Types every column by its role, or as the data file's column `like` it was."""
    contract, data = source.contract, source.contract.data
    names = [name for name in reader.grid.columns if like is None or name in like.columns]
    columns = {
        name: _type_column(contract, reader, name, roles.get(name), like and like.columns[name])
        for name in names
    }
    rows = FileRows(reader, columns)
    if data.time in columns:
        rows.time = _type_time(reader, data.time, like and like.time)
    if data.weight in columns:
        rows.weight = reader.typed(data.weight, "number", like and like.weight)
    return rows


def _type_column(
    contract: Contract,
    reader: ColumnReader,
    name: str,
    assigned: Assigned | None,
    like: Typed | None,
) -> Typed:
    data, role = contract.data, assigned and assigned.role
    if role in ("id", "unit"):
        return reader.ids(name)
    if role == "target":
        return _type_target(contract, reader, like)
    if role == "prediction":
        return type_predictions(reader, name)
    if name in data.categorical:
        return reader.labels(name, like)
    try:
        return reader.typed(name, "number" if name in data.read.numeric else None, like)
    except Unclear:
        text = reader.text(name)
        distinct = text.values.nunique()
        is_identifier = is_named_like_id(name) and like is None
        is_unused = role is not None or (
            like is None and (distinct < 2 or not contract.fits_models)
        )
        if is_unused or is_identifier:
            return text
        raise


def type_predictions(reader: ColumnReader, name: str) -> Typed:
    typed = reader.typed(name)
    return typed if typed.kind == "number" else reader.text(name, is_target=True)


def _type_target(contract: Contract, reader: ColumnReader, like: Typed | None) -> Typed:
    data = contract.data
    if data.task == "regression" or data.target in data.read.numeric:
        return reader.typed(data.target, "number", like)
    if like and like.kind == "number":
        return reader.typed(data.target, like=like)
    try:
        typed = reader.typed(data.target)
    except Unclear:
        if data.task is None:
            raise
        return reader.text(data.target, is_target=True)
    if typed.kind == "number" and not (typed.note and typed.values.nunique() <= 12):
        return typed
    return reader.text(data.target, is_target=True)


def _type_time(reader: ColumnReader, name: str, like: Typed | None) -> Typed:
    typed = reader.typed(name, like=like)
    if typed.kind != "text":
        return typed
    is_padded = typed.values.dropna().str.isdigit().all()
    return reader.typed(name, "number" if is_padded else "date")


def apply_where(source: Source, key: str, where: Where, rows: FileRows) -> None:
    for name, rule in where.items():
        error = partial(source.error, f"{key}.{name}")
        kept = rows_kept(rows.reader, name, rule, error)
        rows.leave_out(f"are outside the population, by {name}", ~kept[rows.kept])
        if not len(rows.kept):
            raise error(f"keeps no row of {rows.file}.", describe_values(rows.reader, name))


def select_rows(source: Source, rows: FileRows) -> None:
    """Leaves out, once and for everyone, the rows that cannot be compared on."""
    data = source.contract.data
    apply_where(source, "data.where", data.where, rows)
    _require(source, "target", rows, NO_TARGET, rows.values(data.target).isna())
    if is_long_form(source.contract):
        _keep_one_row_for_each_id(source, rows)
    if rows.time:
        _require(source, "time", rows, "have no time", rows.used(rows.time).isna())
    if rows.weight and data.weight:
        _check_weights(rows, data.weight, rows.used(rows.weight))
        _require(source, "weight", rows, "have a weight of 0", rows.used(rows.weight) == 0)
    if data.id:
        _check_ids(source, rows, data.id)


def is_long_form(contract: Contract) -> bool:
    specs = contract.candidates.values()
    return any((spec.where or spec.seed_column) and not spec.file for spec in specs)


def _require(source: Source, key: str, rows: FileRows, reason: str, unwanted: pd.Series) -> None:
    rows.leave_out(reason, unwanted.to_numpy())
    if not len(rows.kept):
        name = getattr(source.contract.data, key)
        problem = f"all the rows of {rows.file} {reason} in '{name}'."
        raise source.error(f"data.{key}", problem, "Name another column, or fill this one in.")


def _check_weights(rows: FileRows, name: str, weights: pd.Series) -> None:
    wrong = np.flatnonzero(~(weights >= 0))
    if len(wrong):
        raise rows.reader.cell_error(
            name, rows.kept[wrong[0]],
            f"the weight is negative, infinite or missing in {count(len(wrong), 'row')}.",
            "Give every row a weight of 0 or more, or leave these out with `data.where`.",
        )  # fmt: skip


def _check_ids(source: Source, rows: FileRows, name: str) -> None:
    ids = rows.values(name)
    if ids.isna().any():
        places = rows.reader.grid.rows[rows.kept[ids.isna()]]
        raise source.error(
            "data.id",
            f"'{name}' is missing in {count(len(places), 'row')} of {rows.file}, "
            f"such as row {', '.join(map(str, places[:3]))}.",
            "Give every row an id, or remove `data.id`.",
        )
    repeated = ids[ids.duplicated(keep=False)]
    if len(repeated):
        raise source.error(
            "data.id",
            f"'{name}' must name one row, but {rows.file} repeats {count(repeated.nunique(), 'id')} "
            f"over {len(repeated):,} rows: {listing(repeated.unique(), most=3)}.",
            "If it names a customer with several rows, make it `data.unit` instead. If the file "
            "has a row for each model or version, choose among them with `where`.",
        )


def _keep_one_row_for_each_id(source: Source, rows: FileRows) -> None:
    data = source.contract.data
    if data.id is None:
        raise source.error(
            "data.id",
            "is needed when a candidate has `where` or `seed_column` and no `file`.",
            "Name the column that says which case a row predicts.",
        )
    ids = rows.values(data.id)
    for name in filter(None, (data.target, data.unit, data.weight)):
        if len(differing := _ids_that_differ(ids, rows.values(name))):
            raise source.error(
                "data.id",
                f"the rows of one id must agree on '{name}', but {rows.file} has "
                f"{count(len(differing), 'id')} where they differ: {listing(differing, most=3)}.",
                "Correct the file, or use an id that names one case.",
            )
    for name, typed in rows.columns.items():
        if len(_ids_that_differ(ids, rows.used(typed))):
            rows.varying.add(name)
    rows.leave_out(OTHER_MODELS, (ids.duplicated() & ids.notna()).to_numpy())


def _ids_that_differ(ids: pd.Series, values: pd.Series) -> pd.Index:
    distinct = values.groupby(ids).nunique(dropna=False)
    return distinct.index[distinct > 1]
