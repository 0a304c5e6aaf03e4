"""Reads a model's columns as they were read at approval, whatever the file and its other rows."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from faircmp_report.candidates.serving.conventions import convention
from faircmp_report.candidates.serving.model_input import ModelInput
from faircmp_report.reading.cells import NO_QUANTITY, Levels, cell_text, fold, is_text
from faircmp_report.reading.dates import SERIAL
from faircmp_report.reading.labels import as_number
from faircmp_report.reading.parsing import ParsedColumn
from faircmp_report.reading.reader import ColumnReader, TypedColumn, read_each

_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}


def read_inputs(reader: ColumnReader, inputs: Sequence[ModelInput]) -> pd.DataFrame:
    """Reads a model's columns, in the order of `inputs`. The reader must have them all."""
    return pd.DataFrame(read_columns(reader, inputs, inputs), copy=False)


def read_columns(
    reader: ColumnReader, wanted: Sequence[ModelInput], inputs: Sequence[ModelInput]
) -> dict[str, pd.Series]:
    """Reads some of a model's `inputs`. The others help to settle a decimal mark or a date."""
    as_pandas = read_as_pandas(reader, [i for i in wanted if i.form.startswith("pandas")])
    others = {each.name: each for each in wanted if each.name not in as_pandas}
    numbers = (each for each in others.values() if each.form == "number")
    reader.parse_together((each.name, "number", each.unit) for each in numbers)
    own, columns = read_each(others, lambda name: _read(reader, others[name], inputs)), {}
    for each in wanted:
        values = own[each.name] if each.name in own else as_pandas[each.name]
        values = _with_known_spellings(values, each) if each.levels else values
        columns[each.name] = _as_dtype(values, each)
    return columns


def with_dtypes(frame: pd.DataFrame, inputs: Sequence[ModelInput]) -> pd.DataFrame:
    """Gives each column its stored type, if that can hold all of its values."""
    cast = {each.name: _as_dtype(frame[each.name], each) for each in _mistyped(frame, inputs)}
    return pd.DataFrame(dict(frame.items()) | cast, copy=False) if cast else frame


def _mistyped(frame: pd.DataFrame, inputs: Sequence[ModelInput]) -> list[ModelInput]:
    if not any(each.dtype for each in inputs):
        return []
    types = dict(zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True))
    return [each for each in inputs if each.dtype and types[each.name] != each.dtype]


def batches(
    frame: pd.DataFrame, inputs: Sequence[ModelInput]
) -> Iterator[tuple[np.ndarray, pd.DataFrame]]:
    """Divides rows so that one's gap does not turn the others' whole numbers into floats."""
    inputs = _mistyped(frame, inputs)
    misfits = (_misfits(frame[each.name], each) for each in inputs)
    mixed = [rows for rows in misfits if rows.any() and not rows.all()]
    if not mixed:
        yield np.arange(len(frame)), with_dtypes(frame, inputs)
        return
    for rows in frame.groupby(mixed).indices.values():
        yield rows, with_dtypes(frame.take(rows).reset_index(drop=True), inputs)


def _misfits(values: pd.Series, each: ModelInput) -> np.ndarray:
    if each.dtype == "bool":
        return values.isna().to_numpy()
    if not pd.api.types.is_integer_dtype(each.dtype):
        return np.zeros(len(values), dtype=bool)
    held = np.iinfo(str(each.dtype))
    return ~((values % 1 == 0) & values.between(held.min, held.max)).to_numpy()


def _as_dtype(values: pd.Series, each: ModelInput) -> pd.Series:
    if not each.dtype or _misfits(values, each).any():
        return values
    dtype = pd.api.types.pandas_dtype(each.dtype)
    if isinstance(dtype, pd.DatetimeTZDtype) and values.dt.tz is None:
        values = values.dt.tz_localize("UTC")
    return values.astype(dtype)


def _read(reader: ColumnReader, each: ModelInput, inputs: Sequence[ModelInput]) -> pd.Series:
    if each.form == "boolean":
        return _booleans(reader, each.name)
    if each.form == "written":
        _refuse_other_spelling(reader, each)
        return _written(reader, each)
    kind: Any = each.form
    like = TypedColumn(pd.Series(), kind, tokens=frozenset(each.missing or ()), way=each.way)
    if kind == "text" or each.way == SERIAL:
        return reader.typed(each.name, kind, None if each.missing is None else like).values
    if each.keeps_codes:
        request = reader.grid.request
        words = [code for code in request.read.missing if np.isnan(as_number(code))]
        read = request.read.model_copy(update={"missing": words, "replace": {}})
        reader = ColumnReader(replace(reader.grid, request=replace(request, read=read)))
    parse = reader.parsed(each.name, kind, each.unit)
    values = reader.quantities(each.name, parse, convention(reader, each, parse, inputs)).values
    return values.dt.strftime(each.date_format).astype("str") if each.date_format else values


def _booleans(reader: ColumnReader, name: str) -> pd.Series:
    texts = Levels.of(reader.grid.columns[name]).without_point_zero().series(NO_QUANTITY)
    values = texts.str.lower().map(_BOOLEANS).astype(object)
    if (odd := np.flatnonzero(texts.notna() & values.isna())).size:
        problem = f"'{reader.cell(name, odd[0])}' is neither true nor false."
        raise reader.cell_error(name, odd[0], problem, "Write it as True or False.")
    return values


def written_cells(reader: ColumnReader, name: str) -> tuple[pd.Series, pd.Series]:
    """A column's cells as they are written, and then trimmed."""
    grid, column = reader.grid, reader.grid.columns[name]
    labels = grid.value_labels.get(name) if name in grid.categories else None
    trimmed = Levels.of(column, labels).series(())
    return pd.Series(column, dtype="str") if is_text(column) and not labels else trimmed, trimmed


def _written(reader: ColumnReader, each: ModelInput) -> pd.Series:
    cells, trimmed = written_cells(reader, each.name)
    cells = cells if each.indent is None else trimmed
    gaps = cells.isin(each.missing or ()).to_numpy()
    if reader.grid.original is not None:
        gaps = gaps | reader.grid.original[each.name].isna().to_numpy()
    if each.digits:
        codes = cells.str.replace(r"\.0+$", "", regex=True)
        cells = cells.mask(codes.str.isdigit(), codes.str.zfill(each.digits))
    return (each.indent + cells if each.indent else cells).mask(gaps)


def _refuse_other_spelling(reader: ColumnReader, each: ModelInput) -> None:
    """Holds numbers and dates that a model parses by itself to their approved spelling."""
    if each.unit is None and not each.way:
        return
    parse = reader.parsed(each.name, "date" if each.unit is None else "number", each.unit)
    known = np.flatnonzero(~np.isnan(next(iter(parse.ways.values()))))
    lost_unit = each.unit and not is_text(reader.grid.columns[each.name])
    if known.size and (lost_unit or not {"", each.way or "."} & _ways(reader, each, parse)):
        problem = "the model takes this column as text, and it is spelt in another way here."
        hint = "Write it as in the table that was compared."
        raise reader.cell_error(each.name, known[0], problem, hint)


def _ways(reader: ColumnReader, each: ModelInput, parse: ParsedColumn) -> set[str]:
    """The conventions that fit. A stored fraction would be written with a decimal point."""
    is_stored = pa.types.is_floating(reader.grid.columns[each.name].type)
    return {"."} if is_stored and np.nansum(parse.ways[""] % 1) else set(parse.ways)


def read_as_pandas(reader: ColumnReader, inputs: Sequence[ModelInput]) -> dict[str, pd.Series]:
    grid, text = reader.grid, [each.name for each in inputs if each.form == "pandas_text"]
    if grid.original is not None:
        found = {each.name: _as_numpy_backed(grid.original[each.name]) for each in inputs}
        return found | {name: _as_text(found[name]) for name in text}
    cells = {each.name: grid.columns[each.name] for each in inputs}
    found = {name: column.to_pandas() for name, column in cells.items() if not is_text(column)}
    if names := [name for name in cells if name not in found]:
        # pandas itself parses the cells, since its floats differ from others' in the last digit.
        stream, options = io.BytesIO(), pyarrow.csv.WriteOptions(include_header=False)
        pyarrow.csv.write_csv(pa.table([cells[name] for name in names], names), stream, options)
        stream.seek(0)
        kinds = dict.fromkeys(text, "str")
        frame = pd.read_csv(
            stream, names=names, dtype=kinds, skip_blank_lines=False, low_memory=False
        )
        found |= dict(frame.items())
    return found


def _as_numpy_backed(column: pd.Series) -> pd.Series:
    column = column.reset_index(drop=True)
    if isinstance(column.dtype, pd.ArrowDtype):
        column = pa.array(column).to_pandas()
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    return pd.Series(np.asarray(column)) if is_category else column


def _as_text(column: pd.Series) -> pd.Series:
    if pd.api.types.is_string_dtype(column):
        return column
    return column.map(cell_text, na_action="ignore").astype("str")


def tells_case_apart(values: pd.Series, levels: Sequence[object] | None) -> bool:
    """Whether a column holds a known level, and also one that only its letter case hides."""
    known = {level.strip() for level in levels or () if isinstance(level, str)}
    found = {v.strip() for v in values.dropna().unique() if isinstance(v, str)} if known else set()
    return bool(found & known and {*map(fold, found - known)} & {*map(fold, known)})


def _with_known_spellings(values: pd.Series, each: ModelInput) -> pd.Series:
    """Respells each level that lost its spaces, case or leading zeros as the model knows it."""
    known = [level for level in each.levels or () if isinstance(level, str)]
    if not known or not pd.api.types.is_string_dtype(values):
        return values
    if not (unknown := _unknown(values, known)):
        return values
    exact = tells_case_apart(values, known) if each.exact_case is None else each.exact_case
    respelt: dict[str, str] = {}
    for plain in (str.strip,) if exact else (fold, str.strip):  # the stricter match wins
        keys = pd.Series(known, [_key(plain(level)) for level in known])
        alike = keys[~keys.index.duplicated(keep=False)].to_dict()
        respelt |= {v: alike[key] for v in unknown if (key := _key(plain(v))) in alike}
    return values.mask(values.isin(respelt), values.map(respelt)) if respelt else values


def _key(text: str) -> object:
    number = as_number(text)
    return text if np.isnan(number) else number


def _unknown(values: Any, levels: Sequence[object]) -> set[Any]:
    found = pd.unique(values) if isinstance(values, np.ndarray) else values.unique()
    return {level for level in set(found.tolist()) - set(levels) if not pd.isna(level)}


def unseen_levels(columns: Any, inputs: Sequence[ModelInput]) -> dict[str, int]:
    """By column, the rows that hold a level which the model does not know."""
    counts = {}
    for each in (each for each in inputs if each.levels is not None):
        if _unknown(columns[each.name], each.levels or ()):
            column = pd.Series(columns[each.name])
            counts[each.name] = int((column.notna() & ~column.isin(each.levels)).sum())
    return {name: rows for name, rows in counts.items() if rows}
