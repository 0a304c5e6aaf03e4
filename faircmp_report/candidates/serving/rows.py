"""Opens the rows that an approved model is to score, under the column names that it knows."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from faircmp_report.candidates.serving.inputs import ModelInput
from faircmp_report.contract.data import ReadOptions
from faircmp_report.contract.tables import files_of
from faircmp_report.reading.cells import NO_VALUE, from_objects
from faircmp_report.reading.files import Located, read_table
from faircmp_report.reading.grid import Grid
from faircmp_report.reading.labels import find_name
from faircmp_report.reading.reader import ColumnReader
from faircmp_report.utils.errors import InputError, listing

# Real levels that pandas.read_csv turns into gaps.
_LOST_BY_PANDAS = {"NA", "N/A", "n/a", "None"} - NO_VALUE


def open_rows(
    rows: str | Path | pd.DataFrame | Located,
    read: ReadOptions,
    inputs: Sequence[ModelInput],
    key: str | None,
    target: str,
    unnamed: list[str] | None,
) -> ColumnReader:
    needed = [each.name for each in inputs]
    read = read.model_copy(update={"header": False}) if unnamed else read
    grid = read_table(_located(rows), read, "data.read", () if unnamed else tuple(needed))
    names = _own_names(grid, [*needed, *filter(None, [key])], target, unnamed)
    if absent := [name for name in needed if name not in names]:
        problem = f"{grid.request.file} lacks {listing(absent)}, which the model reads."
        raise InputError(problem, "Give it every column that the model was scored with.")
    grid = grid.renamed(names)
    if isinstance(rows, pd.DataFrame):
        grid = replace(grid, columns=grid.columns | _restored(grid, inputs))
    return ColumnReader(grid)


def _located(rows: Any) -> Any:
    paths = rows if isinstance(rows, list) and rows else [rows]
    if not all(isinstance(path, str | Path) for path in paths):
        return tuple(rows) if isinstance(rows, list) else rows  # a frame, or refused as none
    for path in paths:
        if not files_of(Path(path)):
            raise InputError(f"There is no file {path}.", "Name the table to score.")
    return [Path(path) for path in paths]


def _own_names(
    grid: Grid, wanted: list[str], target: str, unnamed: list[str] | None
) -> dict[str, str]:
    own = list(grid.columns)
    if unnamed and not (grid.has_header and set(own) <= set(unnamed)):
        known = [name for name in unnamed if name != target or len(own) == len(unnamed)]
        return dict(zip(known, own, strict=True)) if len(known) == len(own) else {}
    return {name: found for name in wanted if (found := find_name(name, own))}


def _restored(grid: Grid, inputs: Sequence[ModelInput]) -> dict:
    """Puts back a level such as None, where a gap in a DataFrame can be nothing else."""
    assert grid.original is not None
    restored = {}
    for each in inputs:
        column = grid.original[each.name]
        lost = [level for level in each.levels or () if level in _LOST_BY_PANDAS]
        if each.form != "text" or not lost or not column.hasnans or column.isin(lost).any():
            continue
        if len(lost) > 1 or each.had_gaps:
            raise InputError(
                f"A gap in '{each.name}' could be missing, or the level {listing(lost)}, which "
                "pandas reads as missing.",
                "Pass the file's path, or read it with keep_default_na=False.",
            )
        restored[each.name] = from_objects(column.astype(object).fillna(lost[0]))
    return restored
