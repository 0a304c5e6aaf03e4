"""DataFrames and Parquet files, whose columns come with types."""

import numpy as np
import pandas as pd
import pyarrow as pa

from faircmp_report.table.cells import cell_text, from_objects, tidy
from faircmp_report.table.grid import Grid, ReadRequest, distinct_names


def read_parquet(content: bytes, request: ReadRequest) -> Grid:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        request.check_size(file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read(use_threads=False).to_pandas(
            types_mapper=pd.ArrowDtype, use_threads=False
        )
    except (pa.ArrowException, OSError) as error:
        raise request.error(f"is not a whole Parquet file: {error}", "Copy it again.") from None
    return read_frame(frame, request, "Parquet")


def read_frame(frame: pd.DataFrame, request: ReadRequest, format_name: str = "DataFrame") -> Grid:
    request.check_size(*frame.shape)
    if not len(frame):
        raise request.error("has no rows of data.", "Give a table with one row for each case.")
    index = [
        (name, frame.index.get_level_values(level).to_series())
        for level, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    given = [*index, *frame.items()]
    facts = {"Format": format_name}
    written = [_name(name) or f"column {at}" for at, (name, _) in enumerate(given, 1)]
    series = dict(zip(distinct_names(written, facts), (cells for _, cells in given), strict=True))
    columns = {name: _as_column(cells) for name, cells in series.items()}
    categories = frozenset(name for name, cells in series.items() if _is_category(cells))
    return Grid(
        request,
        columns,
        np.arange(1, len(frame) + 1),
        facts,
        categories=categories,
        original=series,
    )


def _name(label: object) -> str:
    return tidy(" ".join(map(cell_text, label if isinstance(label, tuple) else [label])))


def _is_category(cells: pd.Series) -> bool:
    stored = getattr(cells.dtype, "pyarrow_dtype", pa.null())
    return isinstance(cells.dtype, pd.CategoricalDtype) or pa.types.is_dictionary(stored)


def _as_column(cells: pd.Series) -> pa.ChunkedArray:
    """Text with no nulls, whole numbers, float64, or timestamps in UTC."""
    try:
        column = pa.table({"cells": pa.array(cells, from_pandas=True)})["cells"]
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
    except (pa.ArrowException, TypeError, OverflowError):
        return from_objects(cells)
    kind = column.type
    if pa.types.is_integer(kind):
        return column
    if pa.types.is_floating(kind):
        return column.cast(pa.float64())
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return column.cast(pa.timestamp("us"), safe=False)
    if kind in (pa.string(), pa.large_string(), pa.bool_()):
        return column.cast(pa.string()).fill_null("")
    return from_objects(cells)
