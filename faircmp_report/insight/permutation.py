"""Asks a model about held-out rows with one column shuffled, or set to one value."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from faircmp_report import disclosure
from faircmp_report.predictions import Output
from faircmp_report.result.insight import Effect, ModelTerms
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.table.columns import (
    as_floats,
    common_levels,
    is_date,
    is_numeric,
    is_quotable,
    quantiles,
    some_rows,
)
from faircmp_report.task.targets import Targets

MOST_COLUMNS = 80
_PREDICTIONS = 30_000  # rows × columns, where that leaves enough rows
_FEWEST_ROWS, _USUAL_ROWS, _MOST_ROWS = 500, 2000, 20_000
_RARE_SHARE = 0.075  # a rarer class gets more rows
_MOST_FOLDS, _MOST_SHUFFLES = 5, 4
_SCREENING_ROWS, _EFFECT_ROWS = 30, 120
_EFFECTS, _LEVELS = 6, 8
_GRID = (0.05, 0.15, 0.25, 0.375, 0.5, 0.625, 0.75, 0.85, 0.95)
_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Shuffled:
    """One model's outputs for held-out rows. A row recurs once for each shuffle."""

    rows: np.ndarray
    clean: Output
    by_column: dict[str, Output]


@dataclass(frozen=True)
class PermutationResults:
    """All that was asked of one candidate's models."""

    shuffled: list[Shuffled]
    columns: int
    effects: dict[str, Effect]
    terms: ModelTerms | None = None
    training: list[tuple[np.ndarray, Output]] = field(default_factory=list)


def held_out_rows(
    plan: SplitPlan, targets: Targets, columns: int, seed: int
) -> dict[int, np.ndarray]:
    """Picks the rows to shuffle, from as few folds as give enough; in time order, the latest."""
    wanted = float(np.clip(_PREDICTIONS // max(1, columns), _FEWEST_ROWS, _USUAL_ROWS))
    if targets.classes:
        rare = np.sort(np.bincount(targets.truth, minlength=2))[-2] / len(targets)
        wanted = min(_MOST_ROWS, wanted * max(1, _RARE_SHARE / max(rare, 1e-9)))
    order = list(range(plan.folds_per_repeat))[:: -1 if plan.kind == "time" else 1][:_MOST_FOLDS]
    sizes = np.cumsum([len(plan.folds[outer].scored) for outer in order])
    used = order[: int(np.searchsorted(sizes, wanted / 2)) + 1]
    shuffles = int(np.clip(wanted // sizes[len(used) - 1], 1, _MOST_SHUFFLES))
    most = int(wanted) // len(used)
    return {
        outer: np.tile(some_rows(plan.folds[outer].scored, most, [seed, outer]), shuffles)
        for outer in used
    }


@dataclass(frozen=True)
class ModelInspector:
    """A model, and the development rows in the columns that it reads."""

    predict: Callable[[pd.DataFrame], Output]
    frame: pd.DataFrame
    classes: tuple[str, ...]
    categorical: Collection[str]
    seed: int
    row_by_row: bool = True  # a row's decision does not depend on the others, as a top share's does
    group: np.ndarray | None = None  # the unit of each row of `frame`

    def rows(self, rows: np.ndarray) -> pd.DataFrame:
        return self.frame.take(rows).reset_index(drop=True)

    def shuffled(self, rows: np.ndarray, plan: SplitPlan | None = None) -> Shuffled:
        """Predicts these rows with each column shuffled in turn.

        In time order, values also come from earlier rows: a slow column is flat in one fold.
        """
        columns, donors, rng = list(self.frame), rows, np.random.default_rng(self.seed)
        if plan and plan.kind == "time":
            fold = next(fold for fold in plan.folds if rows[0] in fold.scored)
            donors = rng.choice(np.union1d(fold.train, rows), len(rows))
        donors = rng.permutation(donors)
        if len(columns) > MOST_COLUMNS:
            few = some_rows(np.arange(len(rows)), _SCREENING_ROWS, self.seed)
            columns = by_change(self._shuffled(rows[few], donors[few], columns))[:MOST_COLUMNS]
        return self._shuffled(rows, donors, columns)

    def _shuffled(self, rows: np.ndarray, donors: np.ndarray, columns: list[str]) -> Shuffled:
        clean, size, both = self.rows(rows), len(rows), self.rows(np.append(rows, donors))
        outputs: dict[str, Output] = {}
        step = max(1, _CELLS_AT_ONCE // clean.size) if self.row_by_row else 1
        for start in range(0, len(columns), step):
            batch = columns[start : start + step]
            same = np.tile(np.arange(size), len(batch))
            stacked = clean.take(same).reset_index(drop=True)
            for at, column in enumerate(batch):
                places = same.copy()
                places[at * size : (at + 1) * size] += size
                stacked[column] = both[column].take(places).reset_index(drop=True)
            output = self.predict(stacked)
            outputs |= {
                c: output.take(slice(at * size, (at + 1) * size)) for at, c in enumerate(batch)
            }
        return Shuffled(rows, self.predict(clean), outputs)

    def effects(self, shuffled: Shuffled) -> dict[str, Effect]:
        """Partial dependence on the columns that move the predictions most."""
        grids = {column: self._grid(column) for column in by_change(shuffled)[:_EFFECTS]}
        grids = {c: grid + [None] * self._has_blanks(c, shuffled) for c, grid in grids.items()}
        changes = [(c, value) for c, grid in grids.items() if len(grid) > 1 for value in grid]
        if not changes or shuffled.clean.decided is None:
            return {}
        rows = self.rows(some_rows(np.unique(shuffled.rows), _EFFECT_ROWS, self.seed))
        values = self._expected(self.predict(with_values(rows, changes)))
        means = values.reshape(len(changes), len(rows), -1).mean(axis=1)
        owners = np.array([column for column, _ in changes], dtype=object)
        return {c: self._effect(c, grids[c], means[owners == c]) for c in dict.fromkeys(owners)}

    def has_levels(self, column: str) -> bool:
        return column in self.categorical

    def has_numbers(self, column: str) -> bool:
        """Whether it is read as numbers, which may be shown."""
        values = self.frame[column]
        return column not in self.categorical and is_numeric(values) and is_quotable(values)

    def _has_blanks(self, column: str, shuffled: Shuffled) -> bool:
        """Whether enough rows lack a value, and the model has shown that it takes such rows."""
        blank = self.frame[column].isna().to_numpy()
        return bool(blank[shuffled.rows].any()) and disclosure.is_enough(blank, self.group)

    def _grid(self, column: str) -> list[Any]:
        values = self.frame[column]
        if self.has_levels(column) and not is_date(values):
            return list(common_levels(values, _LEVELS, self.group))
        if not self.has_numbers(column):
            return []
        if values.nunique() <= len(_GRID):
            return sorted(common_levels(values, len(_GRID), self.group))
        grid = quantiles(as_floats(values), _GRID, self.group).values()
        whole = (values.dropna() % 1 == 0).all()
        return sorted({round(value) if whole else value for value in grid})

    def _expected(self, output: Output) -> np.ndarray:
        if output.kind == "probability" or not self.classes:
            return np.asarray(output.scores if self.classes else output.decided)
        shares = np.eye(len(self.classes))[np.asarray(output.decided)]
        return shares[:, 1] if len(self.classes) == 2 else shares

    def _effect(self, column: str, grid: list[Any], means: np.ndarray) -> Effect:
        moved = int(np.ptp(means, axis=0).argmax())
        of = self.classes[moved if means.shape[1] > 1 else 1] if self.classes else None
        predictions, blank, part = means[:, moved].tolist(), None, None
        if grid[-1] is None:
            grid, blank = grid[:-1], predictions.pop()
            part = _blank_part(self.frame[column], grid, predictions, blank)
        found = Effect(predictions=predictions, of=of, blank=blank, blank_part=part)
        if self.has_levels(column):
            return found.model_copy(update={"levels": list(map(str, grid))})
        return found.model_copy(update={"values": list(map(float, grid))})


def _blank_part(
    values: pd.Series, grid: list[Any], predictions: list[float], blank: float
) -> float:
    rows = np.array([(values == each).sum() for each in grid])
    weights = rows if 2 * rows.sum() > values.count() else None  # quantiles stand for equal parts
    mean, share = np.average(predictions, weights=weights), values.isna().mean()
    within = np.average(np.subtract(predictions, mean) ** 2, weights=weights)
    between = share * (blank - mean) ** 2
    return float(between / (between + within)) if between > 0 else 0.0


def with_values(rows: pd.DataFrame, changes: list[tuple[str, Any]]) -> pd.DataFrame:
    """A copy of the rows for each change, in which one column has one value. None is a gap."""
    size, same = len(rows), np.tile(np.arange(len(rows)), len(changes))
    values: dict[str, dict[int, Any]] = defaultdict(dict)
    for at, (column, value) in enumerate(changes):
        values[column][at] = value
    changed = {}
    for column, own in values.items():  # each is built once, as a write may copy all of its cells
        given = {at: value for at, value in own.items() if value is not None}
        kind = rows[column].dtype
        cells = rows[column].array.take(np.arange(size + len(given)) % size)
        cells[size:] = pd.array([*given.values()], dtype=kind)
        places = same.reshape(len(changes), size).copy()
        places[[*given]] = size + np.arange(len(given))[:, None]
        changed[column] = pd.Series(cells.take(places.ravel()), dtype=kind)
        if gaps := [*own.keys() - given.keys()]:
            blank = np.isin(np.arange(len(changes)), gaps).repeat(size)
            changed[column] = changed[column].mask(blank)
    others = rows.drop(columns=[*changed]).take(same).reset_index(drop=True)
    return pd.concat([others, pd.DataFrame(changed, others.index)], axis=1)[rows.columns]


def by_change(shuffled: Shuffled) -> list[str]:
    """The columns, from the one whose shuffle moves the predictions most."""
    clean = shuffled.clean.as_floats()
    change = {
        c: np.square(each.as_floats() - clean).mean() for c, each in shuffled.by_column.items()
    }
    return sorted(change, key=lambda column: -change[column])
