"""Files of predictions that were made elsewhere."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from faircmp_report.contract import LoadedContract
from faircmp_report.contract.data import ReadOptions, Where
from faircmp_report.result.data import FileReading
from faircmp_report.table.column_names import ColumnResolver
from faircmp_report.table.files import find_file, open_frame
from faircmp_report.table.grid import ReadRequest
from faircmp_report.table.labels import find_name
from faircmp_report.table.opening import read_grid
from faircmp_report.table.reader import ColumnReader
from faircmp_report.table.rows import FileRows, type_outcome
from faircmp_report.table.selection import apply_where

_open_files: dict[tuple[object, ...], ColumnReader] = {}


def read_predictions(
    source: LoadedContract,
    key: str,
    path: str | Path | pd.DataFrame,
    read: ReadOptions,
    *,
    text: Sequence[str],
    required: Sequence[str],
    optional: Sequence[str] = (),
    where: Where | None = None,
) -> tuple[pd.DataFrame, FileReading]:
    """The columns asked for, under those names. `text` columns are read as `data.id` is."""
    reader = _open(source, key, path, read, (*text, *required))
    resolver = ColumnResolver(source, reader.grid)
    names = {name: resolver.name(key, name) for name in (*text, *required)}
    names |= {name: own for name in optional if (own := find_name(name, reader.grid.columns))}
    columns = {
        name: reader.ids(own) if name in text else type_outcome(reader, own)
        for name, own in names.items()
    }
    rows = FileRows(reader, columns)
    apply_where(source, f"{key}.where", resolver.keys(f"{key}.where", where or {}), rows)
    reading = reader.reading()
    for exclusion in reader.grid.excluded:
        reading.facts[f"Rows that {exclusion.reason}"] = f"{exclusion.rows:,} left out"
    return pd.DataFrame({name: rows.values(name) for name in columns}), reading


def forget_prediction_files() -> None:
    """Frees the files that were kept because several candidates may share one."""
    _open_files.clear()


def _open(
    source: LoadedContract,
    key: str,
    given: str | Path | pd.DataFrame,
    read: ReadOptions,
    names: tuple[str, ...],
) -> ColumnReader:
    if isinstance(given, pd.DataFrame):
        return ColumnReader(open_frame(given, read))
    path = find_file(source, f"{key}.file", given)
    status = path.stat()
    identity = (path.resolve(), status.st_mtime_ns, status.st_size, read.model_dump_json())
    known = _open_files.get(identity)
    # Another candidate's columns may have led to another sheet.
    if known is None or not all(find_name(name, known.grid.columns) for name in names):
        request = ReadRequest(path.name, read, f"{key}.read", names)
        _open_files[identity] = ColumnReader(read_grid(path, request))
    return _open_files[identity]
