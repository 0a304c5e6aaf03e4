"""Reads a table's columns in the form that a model was trained on."""

import io
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from pydantic import JsonValue

from faircmp_report.candidates.serving.usual_values import UsualValues, usual_values
from faircmp_report.contract.fields import Record
from faircmp_report.reading.cells import cell_text, fold, is_text
from faircmp_report.reading.labels import as_number
from faircmp_report.reading.reader import ColumnReader, TypedColumn


class ModelInput(Record):
    """One column that a model takes, and how it was read when the model was scored."""

    name: str
    form: Literal["number", "date", "text", "pandas", "pandas_text"]
    """As we type it, or as `pandas.read_csv` does, which keeps spaces and has its own gaps."""
    way: str = ""
    """The decimal mark, or the order of a date."""
    missing: list[str] | None = None
    """The cells that mean "no value" in text. None, in format 1, leaves it to each file."""
    levels: list[JsonValue] | None = None
    """Those that the model knows."""
    had_gaps: bool = False
    unit: str | None = None
    """Of a number, as it was written: "kg", "%", or "" for none. Earlier releases stored none."""
    semicolons: bool = False
    """Whether they separated the fields of the table that was compared."""
    dtype: str | None = None
    """The NumPy or pandas type in which a trained model gets a number or a date."""
    usual: UsualValues = UsualValues()
    """It describes the development rows, and so changes as the table grows."""


def typed_input(name: str, typed: TypedColumn, **known: object) -> ModelInput:
    how = {"name": name, "form": typed.kind, "way": typed.way, "missing": sorted(typed.tokens)}
    written = {"unit": typed.unit, "semicolons": typed.semicolons}
    return ModelInput.model_validate(how | written | known)


def with_usual_values(
    inputs: Sequence[ModelInput], frame: pd.DataFrame, group: np.ndarray | None
) -> list[ModelInput]:
    """Adds what is usual in `frame`. `group` gives each row's unit."""
    return [
        each.model_copy(update={"usual": usual_values(frame[each.name], group)}) for each in inputs
    ]


def read_inputs(reader: ColumnReader, inputs: Sequence[ModelInput]) -> pd.DataFrame:
    """Reads a model's columns, in the order of `inputs`. The reader must have them all."""
    as_pandas = read_as_pandas(reader, [i for i in inputs if i.form.startswith("pandas")])
    columns = {}
    for each in inputs:
        values = as_pandas[each.name] if each.name in as_pandas else _as_typed(reader, each)
        columns[each.name] = _with_known_spellings(values, each) if each.levels else values
    return pd.DataFrame(columns, copy=False)


def _as_typed(reader: ColumnReader, each: ModelInput) -> pd.Series:
    assert each.form in ("number", "date", "text")
    like = TypedColumn(pd.Series(), each.form, tokens=frozenset(each.missing or ()), way=each.way)
    return reader.typed(each.name, each.form, None if each.missing is None else like).values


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


def _with_known_spellings(values: pd.Series, each: ModelInput) -> pd.Series:
    """Respells each level that lost its spaces or leading zeros as the model knows it."""
    known = [level for level in each.levels or () if isinstance(level, str)]
    if not known or not pd.api.types.is_string_dtype(values):
        return values
    found = list(values.dropna().unique())
    # Letter case may tell levels apart, so it gives way only where a whole column is respelt.
    plain = str.strip if {v.strip() for v in found} & {k.strip() for k in known} else fold

    def key(text: str) -> object:
        number = as_number(text)
        return plain(text) if np.isnan(number) else number

    keys = pd.Series(known, [key(level) for level in known])
    alike, exact = keys[~keys.index.duplicated(keep=False)].to_dict(), set(known)
    respelt = {v: alike[key(v)] for v in found if v not in exact and key(v) in alike}
    return values.mask(values.isin(respelt), values.map(respelt)) if respelt else values


def unseen_levels(frame: pd.DataFrame, inputs: Sequence[ModelInput]) -> dict[str, int]:
    """By column, the rows that hold a level which the model does not know."""
    counts = {
        each.name: int((frame[each.name].notna() & ~frame[each.name].isin(each.levels)).sum())
        for each in inputs
        if each.levels is not None
    }
    return {name: rows for name, rows in counts.items() if rows}
