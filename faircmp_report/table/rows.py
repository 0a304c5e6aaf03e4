"""One file's rows, with each column typed for its role."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from faircmp_report.contract import Contract, LoadedContract
from faircmp_report.reading.ids import joined_ids, read_ids
from faircmp_report.reading.labels import is_named_like_id
from faircmp_report.reading.numbers import FEW_VALUES, WITHOUT_UNIT
from faircmp_report.reading.reader import AmbiguousColumn, ColumnReader, TypedColumn, read_each
from faircmp_report.result.data import FEATURE_ROLES, Exclusion, Role
from faircmp_report.table.roles import AssignedRole


@dataclass
class FileRows:
    reader: ColumnReader
    columns: dict[str, TypedColumn]
    time: TypedColumn | None = None
    weight: TypedColumn | None = None
    ids: pd.DataFrame = field(default_factory=pd.DataFrame)  # of every row, as `read_ids` gives
    kept: np.ndarray = field(init=False)  # positions
    unlabelled: np.ndarray = field(init=False)  # of rows with no target, or too young for one
    young: np.ndarray = field(init=False)
    left_out: Counter[str] = field(default_factory=Counter)
    varying: set[str] = field(default_factory=set)  # in long form, what differs within one id
    unmatched: list[str] = field(default_factory=list)  # columns that lack a value of `where`

    def __post_init__(self) -> None:
        self.kept = np.arange(len(self.reader.grid))
        self.unlabelled = self.young = self.kept[:0]

    @property
    def file(self) -> str:
        return self.reader.grid.request.file

    @property
    def excluded(self) -> list[Exclusion]:
        own = [
            Exclusion(reason=reason, rows=rows) for reason, rows in self.left_out.items() if rows
        ]
        return [*self.reader.grid.excluded, *own]

    def used(self, typed: TypedColumn) -> pd.Series:
        if len(self.kept) == len(typed.values):
            return typed.values
        return typed.values.take(self.kept).reset_index(drop=True)

    def afresh(self) -> "FileRows":
        """Shares the typed columns, with no row left out yet."""
        return replace(self, left_out=Counter(), varying=set(), unmatched=[])

    def values(self, name: str) -> pd.Series:
        return self.used(self.columns[name])

    @property
    def kept_ids(self) -> pd.Series:
        return joined_ids(self.ids.take(self.kept)).reset_index(drop=True)

    def weights_of(self, places: np.ndarray) -> np.ndarray | None:
        """The weights of rows that need have none, if all of them do."""
        weights = self.weight.values.to_numpy(np.float64)[places] if self.weight else np.zeros(0)
        return weights if (weights >= 0).all() and weights.any() else None

    def leave_out(self, reason: str, unwanted: np.ndarray) -> None:
        """Leaves out and counts the rows that `unwanted` marks among those that are still kept."""
        self.left_out[reason] += int(unwanted.sum())
        self.kept = self.kept[~unwanted]


def type_rows(
    source: LoadedContract,
    reader: ColumnReader,
    settled: dict[str, AssignedRole],
    like: FileRows | None = None,
) -> FileRows:
    """Types every column by its role, or as the data file's column `like` it was."""
    contract, data = source.contract, source.contract.data
    roles = {name: each.role for name, each in settled.items() if each.role not in FEATURE_ROLES}
    known = like.columns if like else {}
    settled_types = {*roles, *known, *data.text, *data.read.numeric, *reader.grid.categories}
    reader.parse_together((n, None, None) for n in reader.grid.columns if n not in settled_types)
    columns = read_each(
        reader.grid.columns,
        lambda name: _type_column(contract, reader, name, roles.get(name), known.get(name)),
    )
    rows = FileRows(reader, columns)
    if columns.keys() >= set(data.id_columns):
        rows.ids = read_ids(reader, data.id_columns)
    if data.time in columns:
        rows.time = type_time(reader, data.time, like.time if like else None)
    if data.weight in columns:
        rows.weight = reader.typed(data.weight, "number", like.weight if like else None)
    return rows


def _type_column(
    contract: Contract, reader: ColumnReader, name: str, role: Role | None, like: TypedColumn | None
) -> TypedColumn:
    """Types one column. `role` is None for what may be a feature."""
    data = contract.data
    if role in ("id", "unit"):
        return reader.ids(name)
    if role == "target":
        return _type_target(contract, reader, like)
    if role == "prediction":
        return type_outcome(reader, name)
    if name in data.text:
        return reader.text(name, like)
    if name in data.categorical:
        return reader.labels(name, like)
    try:
        if name in (data.time, data.cutoff) and like is None and name not in data.read.numeric:
            return reader.time(name)
        return reader.typed(name, "number" if name in data.read.numeric else None, like)
    except AmbiguousColumn:
        text = reader.text(name)
        if role or (like is None and _can_stay_text(contract, name, text)):
            return text
        raise


def _can_stay_text(contract: Contract, name: str, text: TypedColumn) -> bool:
    """Whether a column that is no clear number or date does no harm as text."""
    return not contract.fits_models or is_named_like_id(name) or text.values.nunique() < 2


def type_outcome(reader: ColumnReader, name: str) -> TypedColumn:
    """Types a target or a prediction as numbers or as labels, such as "36 months"."""
    typed = reader.typed(name)
    are_labels = typed.note == WITHOUT_UNIT and typed.values.nunique() <= FEW_VALUES
    return typed if typed.kind == "number" and not are_labels else reader.text(name, is_target=True)


def _type_target(contract: Contract, reader: ColumnReader, like: TypedColumn | None) -> TypedColumn:
    data = contract.data
    is_number = data.task == "regression" or data.history or data.target in data.read.numeric
    if is_number or (like and like.kind == "number"):
        return reader.typed(data.target, "number", like)
    try:
        return type_outcome(reader, data.target)
    except AmbiguousColumn:
        if data.task is None:
            raise
        return reader.text(data.target, is_target=True)


def type_time(reader: ColumnReader, name: str, like: TypedColumn | None) -> TypedColumn:
    typed = reader.typed(name, like=like) if like else reader.time(name)
    if typed.kind != "text":
        return typed
    is_padded = typed.values.dropna().str.isdigit().all()
    return reader.typed(name, "number" if is_padded else "date")
