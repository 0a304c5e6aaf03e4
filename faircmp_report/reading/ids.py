"""The ids of rows, of one column or of several, read alike from every file."""

import contextlib
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from faircmp_report.reading.labels import as_labels
from faircmp_report.reading.reader import AmbiguousColumn, ColumnReader

_BETWEEN = " | "


def read_ids(reader: ColumnReader, names: Sequence[str]) -> pd.DataFrame:
    """Reads the columns of an id as text. Without any, the frame has only its length."""
    parts = {name: _part(reader, name) if names[1:] else reader.ids(name).values for name in names}
    return pd.DataFrame(parts, index=pd.RangeIndex(len(reader.grid)), copy=False)


def _part(reader: ColumnReader, name: str) -> pd.Series:
    """Reads one of several columns. Programs spell a date in many ways, so it gets one."""
    with contextlib.suppress(AmbiguousColumn):
        if reader.parsed(name, None).kind == "date":
            return as_labels(reader.typed(name).values)
    return reader.ids(name).values


def is_among(values: pd.Series | pd.Index, others: pd.Series | pd.Index) -> np.ndarray:
    """As `values.isin(others)`, which spends 10 µs on each of `others` if they are text."""
    if not all(isinstance(each.dtype, pd.StringDtype) for each in (values, others)):
        return np.asarray(values.isin(others))
    ours, theirs = (pa.array(pd.array(each)).cast(pa.large_string()) for each in (values, others))
    return np.asarray(compute.is_in(ours, theirs))


def joined_ids(parts: pd.DataFrame) -> pd.Series:
    """Gives each row one text, which no other parts give. It is missing where any part is."""
    if parts.shape[1] == 1:
        return parts.iloc[:, 0]
    first, *others = (part.str.replace("|", "||", regex=False) for _, part in parts.items())
    for part in others:
        first = first + _BETWEEN + part
    return first
