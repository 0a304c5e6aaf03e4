"""Writes the split plan for models that are trained elsewhere."""

import contextlib
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from faircmp_report.candidates.importing.joining import FOLD, REPEAT, ROW
from faircmp_report.contract import LoadedContract
from faircmp_report.errors import InputError
from faircmp_report.utils.files import write_whole
from faircmp_report.validation.setup import set_up
from faircmp_report.validation.summaries import SET, exported_plan

_FORMULA = r"\s*(?:[=@]|[+-](?![\d.]*$))"


def export_plan(source: LoadedContract, path: Path) -> int:
    """Returns the number of lines. The ledger records the split, so that `run` keeps to it."""
    data = source.contract.data
    if path.resolve() in (source.path(data.path).resolve(), source.path(source.name).resolve()):
        raise InputError(f"{path} is an input of this comparison.", "Choose another name with -o.")
    if path.exists() and not _is_a_plan(path, data.id):
        problem = f"{path} exists, and holds something other than a split plan."
        raise InputError(problem, "Choose another name with -o.")
    setup = set_up(source, plan_only=True)
    lines, key = exported_plan(setup.row_list, setup.plan), setup.source.contract.data.id
    as_parquet = path.suffix.lower() == ".parquet"
    if key and not as_parquet and lines[key].str.match(_FORMULA).any():
        # Escaping them would break the join when the predictions come back.
        problem = "some ids start with =, +, - or @, which a spreadsheet would run as a formula."
        raise source.error("data.id", problem, "Export to a .parquet file instead.")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(
        path, lines.to_parquet(index=False) if as_parquet else lines.to_csv(index=False).encode()
    )
    return len(lines)


def _is_a_plan(path: Path, key: str | None) -> bool:
    """Whether it is empty or has just the columns that we write. Predictions would be another."""
    with contextlib.suppress(OSError, ValueError):
        if not path.stat().st_size:
            return True
        as_parquet = path.suffix.lower() == ".parquet"
        names = pq.read_schema(path).names if as_parquet else pd.read_csv(path, nrows=0).columns
        # The contract may spell the id's column in another case.
        found, always = {name.casefold() for name in names}, {ROW, SET, REPEAT, FOLD}
        return always <= found <= always | {"trains", (key or ROW).casefold()}
    return False
