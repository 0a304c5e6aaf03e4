"""Leaves out, for every candidate, the rows that any one of them has seen.

As in a split, a model has seen a row if it was trained on it, on its unit, or on a copy of it.
"""

from functools import cached_property, partial

import numpy as np
import pandas as pd

from faircmp_report.contract import LoadedContract
from faircmp_report.contract.data import ReadOptions, RowRule
from faircmp_report.reading.files import locate_table
from faircmp_report.reading.ids import is_among, joined_ids
from faircmp_report.reading.reads import Reads
from faircmp_report.reading.where import rows_kept
from faircmp_report.result.data import FEATURE_ROLES, TrainingIds
from faircmp_report.table import id_spelling
from faircmp_report.table.groups import Copies, row_hashes
from faircmp_report.table.prediction_files import read_predictions
from faircmp_report.table.roles import declared_roles, infer_roles
from faircmp_report.table.rows import FileRows
from faircmp_report.task.kinds import Task
from faircmp_report.task.targets import Targets
from faircmp_report.utils.wording import series

_BY_CHANCE = 0.01  # the most likely that a row's twin may be, if it is to count as a copy


class TrainingRows:
    """What the candidates were trained on, as learnt from the table and then the test file."""

    def __init__(self, source: LoadedContract, reads: Reads, main: FileRows) -> None:
        self._source, self._reads, self._main = source, reads, main
        self.matches: dict[str, TrainingIds] = {}
        self._unmatched: dict[str, tuple[pd.Series, str]] = {}  # ids, and their file's name
        self._units: set[str] = set()
        self._hashes = np.zeros(0, dtype=np.uint64)
        self._names: dict[str, None] = {}  # of those that saw any row or unit, in order

    def leave_out(self, rows: FileRows) -> np.ndarray:
        """Leaves out all that was seen, and returns the positions of the training rows."""
        # Over the whole file: a training row that `where` left out has a unit and copies too.
        seen = np.zeros(len(rows.reader.grid), dtype=bool)
        key = ""
        for name, spec in self._source.contract.candidates.items():
            if spec.trained_on is None:
                continue
            key, ids, until = (
                f"candidates.{name}.trained_on",
                spec.trained_on.ids,
                spec.trained_on.until,
            )
            own = (
                self._listed(name, key, ids, rows)
                if ids
                else _until(self._source, key, until, rows)
            )
            seen |= own
            self._names |= {name: None} if own.any() else {}
            if seen[rows.kept].all():
                problem = f"it covers every row of {rows.file}."
                raise self._source.error(key, problem, "Add rows that it never saw.")
        positions = rows.kept[seen[rows.kept]]
        if not self._names:
            return positions
        who = series(self._names, 3, last="or")
        related = {
            f"were used to train {who}": seen,
            f"belong to a unit that {who} was trained on": self._of_seen_units(rows, seen),
            f"repeat a row that {who} was trained on": self._copies(rows, seen),
        }
        for reason, unwanted in related.items():
            rows.leave_out(reason, unwanted[rows.kept])
            if not len(rows.kept):
                raise self._source.error(
                    key,
                    f"all the other rows of {rows.file} {reason}.",
                    "Add cases that it never saw. If it is meant to predict the same units "
                    "again, remove `data.unit`.",
                )
        return positions

    def _listed(self, name: str, key: str, file: str, rows: FileRows) -> np.ndarray:
        if not self._source.contract.data.id:
            hint = "Name the column that both files share."
            raise self._source.error(key, "`ids` needs data.id.", hint)
        own = joined_ids(rows.ids)
        listed, file = self._unmatched.get(name) or self._read_ids(name, key, file)
        seen, unmatched = is_among(own, listed), listed[~is_among(listed, own)]
        if cause := id_spelling.difference(unmatched, own[~seen].dropna()):
            raise self._source.error(
                key,
                f"some ids of {file} differ from those of {rows.file} only in spelling: {cause}.",
                "Save the ids as text, alike in both files. If they do name other cases, and the "
                "model saw none of these rows, write `declared: {held_out: true}` instead.",
            )
        before = self.matches.get(
            name, TrainingIds(listed=len(listed), matched=0, look_alike=False)
        )
        self._unmatched[name] = unmatched, file
        self.matches[name] = TrainingIds(
            listed=before.listed,
            matched=before.listed - len(unmatched),
            look_alike=before.look_alike or bool(seen.any()) or id_spelling.look_alike(listed, own),
        )
        return seen

    def _read_ids(self, name: str, key: str, file: str) -> tuple[pd.Series, str]:
        columns = self._source.contract.data.id_columns
        source, unit = self._source, self._source.contract.data.unit
        locate_table(source, self._reads, f"{key}.ids", file)  # so that an error names this key
        lines, reading = read_predictions(
            source, self._reads, key, file, ReadOptions(),
            ids=columns, text=[], required=[], optional_text=[unit] if unit else [],
            of_any_table=True,  # a row that was trained on may since have moved to another table
        )  # fmt: skip
        if unit in lines:  # of training rows that the table may lack
            self._units.update(lines[unit].dropna())
            self._names[name] = None
        return joined_ids(lines[columns]).dropna().drop_duplicates(), reading.file

    def _of_seen_units(self, rows: FileRows, seen: np.ndarray) -> np.ndarray:
        data = self._source.contract.data
        if not (unit := data.unit) or data.cutoff:  # a series is forecast from its own past
            return np.zeros_like(seen)
        units = rows.columns[unit].values
        self._units.update(units[seen].dropna().unique())
        return is_among(units, pd.Index([*self._units], dtype=units.dtype))

    def _copies(self, rows: FileRows, seen: np.ndarray) -> np.ndarray:
        if not self._telling_columns:
            return np.zeros_like(seen)
        hashes = row_hashes(_frame(rows, self._telling_columns))
        self._hashes = np.union1d(self._hashes, hashes[seen])
        return np.isin(hashes, self._hashes)

    @cached_property
    def _telling_columns(self) -> list[str]:
        """The features and the time, unless they are so coarse that rows agree by chance."""
        main, contract = self._main, self._source.contract
        declared = declared_roles(self._source, main.columns)
        others = {n: c for n, c in main.columns.items() if n not in {*declared, *main.varying}}
        roles = infer_roles(others, np.arange(len(main.reader.grid)), contract)
        names = [name for name, each in roles.items() if each.role in FEATURE_ROLES]
        names += [contract.data.time] if names and contract.data.time else []
        return names if names and Copies.among(_frame(main, names)).chance < _BY_CHANCE else []


def _frame(rows: FileRows, names: list[str]) -> pd.DataFrame:
    return pd.DataFrame({name: rows.columns[name].values for name in names}, copy=False)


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


def _until(source: LoadedContract, key: str, last: str | None, rows: FileRows) -> np.ndarray:
    time = source.contract.data.time
    if not time:
        raise source.error(key, "`until` needs data.time.", "Name the column of dates.")

    def kept(column: str, end: str) -> np.ndarray:
        rule = RowRule.model_validate({end: last})
        return rows_kept(rows.reader, column, rule, partial(source.error, f"{key}.until"))[0]

    cutoff = source.contract.data.cutoff  # the model saw past any earlier one
    return kept(time, "to") | ~kept(cutoff, "from") if cutoff else kept(time, "to")
