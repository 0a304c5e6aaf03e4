"""Opening the files that a contract names."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from faircmp_report.contract import LoadedContract
from faircmp_report.contract.data import ReadOptions
from faircmp_report.errors import InputError, suggest
from faircmp_report.table.frames import read_frame
from faircmp_report.table.grid import Grid, ReadRequest
from faircmp_report.table.labels import find_name
from faircmp_report.table.opening import read_grid


def find_file(source: LoadedContract, key: str, as_typed: str | Path) -> Path:
    path = source.path(as_typed) if isinstance(as_typed, str) else as_typed
    try:
        if path.is_file():
            return path
        if path.is_dir():
            raise source.error(key, f"'{as_typed}' is a folder.", "Name one file in it.")
        beside = [file.name for file in path.parent.glob("*.*")]
    except (OSError, ValueError):
        beside = []
    near = suggest(path.name, beside)
    hint = near if near.startswith("Did") else "Paths are relative to the contract's folder."
    raise source.error(key, f"there is no file '{as_typed}'.", hint)


def open_data(source: LoadedContract, frame: pd.DataFrame | None) -> Grid:
    data = source.contract.data
    if frame is not None:
        return open_frame(frame, data.read)
    path = find_file(source, "data.path", data.path)
    return read_grid(path, ReadRequest(path.name, data.read, "data.read", (data.target,)))


def open_frame(frame: pd.DataFrame, read: ReadOptions) -> Grid:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"data: must be a pandas DataFrame; found {type(frame).__name__}.",
            "Pass one table that holds the features and the target.",
        )
    return read_frame(frame, ReadRequest("the DataFrame", read, "data.read"))


def open_with_same_columns(
    source: LoadedContract, key: str, as_typed: str, main: Grid, needed: Sequence[str]
) -> Grid:
    """Another file with the data file's columns, under the data file's names."""
    path = find_file(source, key, as_typed)
    read = source.contract.data.read
    if not main.has_header:
        read = read.model_copy(update={"header": False})
    expected = tuple(needed) if main.has_header else ()
    grid = read_grid(path, ReadRequest(path.name, read, "data.read", expected))
    names = {name: find_name(name, grid.columns) for name in main.columns}
    if not main.has_header:
        names = _by_position(list(main.columns), list(grid.columns), source.contract.data.target)
    for name in needed:
        if names.get(name) is None:
            hint = suggest(name, set(grid.columns) - set(names.values()))
            hint = (
                hint if hint.startswith("Did") else f"It needs the columns of {main.request.file}."
            )
            raise source.error(key, f"{path.name} has no column '{name}'.", hint)
    return grid.renamed({name: own for name, own in names.items() if own})


def _by_position(main: list[str], own: list[str], target: str) -> dict[str, str | None]:
    """Without a header, a file that is one column short lacks the target."""
    if len(own) == len(main) - 1:
        main = [name for name in main if name != target]
    return dict(zip(main, own, strict=True)) if len(own) == len(main) else {}
