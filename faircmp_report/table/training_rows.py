"""Leaves out, for every candidate, the rows that any one of them was trained on."""

from functools import partial

import numpy as np
import pandas as pd

from faircmp_report.contract import LoadedContract
from faircmp_report.contract.data import ReadOptions, RowRule
from faircmp_report.reading.files import locate_table
from faircmp_report.reading.reads import Reads
from faircmp_report.reading.where import rows_kept
from faircmp_report.table.prediction_files import read_predictions
from faircmp_report.table.rows import FileRows
from faircmp_report.task.kinds import Task
from faircmp_report.task.targets import Targets
from faircmp_report.utils.wording import series


def leave_out_training_rows(source: LoadedContract, reads: Reads, rows: FileRows) -> np.ndarray:
    """Leaves out the rows that any candidate was trained on, and returns their positions."""
    seen = np.zeros(len(rows.kept), dtype=bool)
    names: list[str] = []
    for name, spec in source.contract.candidates.items():
        if spec.trained_on is None:
            continue
        key, ids = f"candidates.{name}.trained_on", spec.trained_on.ids
        own = (
            _listed(source, reads, key, ids, rows)
            if ids
            else _until(source, key, spec.trained_on.until, rows)
        )
        seen |= own
        names += [name] if own.any() else []
        if seen.all():
            raise source.error(
                key, f"it covers every row of {rows.file}.", "Add rows that it never saw."
            )
    positions = rows.kept[seen]
    rows.leave_out(f"were used to train {series(names, 3, last='or')}", seen)
    return positions


def earlier_outcomes(
    source: LoadedContract, rows: FileRows, positions: np.ndarray, task: Task
) -> Targets | None:
    """Gives the earlier rows that a baseline may learn from, as the scored ones are hindsight."""
    contract = source.contract
    if contract.fits_models or not (rows.time and len(positions) and contract.data.target):
        return None
    if rows.time.values.take(positions).max() >= rows.used(rows.time).min():
        return None
    truth = task.encode(rows.columns[contract.data.target].values.take(positions))
    weight = rows.weight.values.take(positions).to_numpy(np.float64) if rows.weight else None
    known = np.flatnonzero(task.is_known(truth))
    return Targets(task.name, task.classes, truth, weight).take(known) or None


def _listed(
    source: LoadedContract, reads: Reads, key: str, file: str, rows: FileRows
) -> np.ndarray:
    data = source.contract.data
    if not data.id:
        raise source.error(key, "`ids` needs data.id.", "Name the column that both files share.")
    locate_table(source, reads, f"{key}.ids", file)  # so that an error names this key
    lines, reading = read_predictions(
        source, reads, key, file, ReadOptions(), text=[data.id], required=[]
    )
    listed = lines[data.id].dropna()
    own = rows.values(data.id)
    seen = own.isin(listed)
    if _plain(own[~seen]).isin(_plain(listed[~listed.isin(own)])).any():
        problem = (
            f"some ids of {reading.file} differ from the table's in leading zeros or letter case."
        )
        raise source.error(key, problem, "Save the ids as text, alike in both files.")
    return seen.to_numpy()


def _plain(ids: pd.Series) -> pd.Series:
    return ids.str.lstrip("0").str.casefold()


def _until(source: LoadedContract, key: str, last: str | None, rows: FileRows) -> np.ndarray:
    time = source.contract.data.time
    if not time:
        raise source.error(key, "`until` needs data.time.", "Name the column of dates.")
    rule = RowRule.model_validate({"to": last})
    return rows_kept(rows.reader, time, rule, partial(source.error, f"{key}.until"))[0][rows.kept]
