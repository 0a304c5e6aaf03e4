"""A model's finished predictions, looked up by row and repeat."""

from dataclasses import dataclass, replace

import numpy as np

from faircmp_report.candidates.importing.joining import (
    EVERY_REPEAT,
    join,
    mismatch,
    row_names,
)
from faircmp_report.candidates.importing.values import read_values
from faircmp_report.contract.candidates import CandidateSpec, PredictionKind
from faircmp_report.result.data import FileReading
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.table.table import Dataset
from faircmp_report.utils.digest import digest


@dataclass(frozen=True)
class ImportedPredictions:
    name: str
    spec: CandidateSpec
    kind: PredictionKind
    by_repeat: dict[int, np.ndarray]  # seeds × rows (× classes), NaN where none was given
    folds: dict[int, np.ndarray]  # by repeat, the fold in which each row is said to be scored
    reading: FileReading | None

    @property
    def follows_folds(self) -> bool:
        return any(repeat != EVERY_REPEAT for repeat in self.by_repeat)

    @property
    def fingerprint(self) -> str:
        return digest(self.values(np.arange(next(iter(self.by_repeat.values())).shape[1])))

    def take(self, rows: np.ndarray) -> "ImportedPredictions":
        by_repeat = {repeat: values[:, rows] for repeat, values in self.by_repeat.items()}
        return replace(self, by_repeat=by_repeat, folds={r: f[rows] for r, f in self.folds.items()})

    def values(self, rows: np.ndarray, repeat: int = 1) -> np.ndarray:
        """Returns that repeat's predictions, or else those given for every repeat."""
        found = np.full_like(next(iter(self.by_repeat.values()))[:, rows], np.nan)
        for key in (EVERY_REPEAT, repeat):
            if key in self.by_repeat:
                given = self.by_repeat[key][:, rows]
                found = np.where(np.isnan(given), found, given)
        return found

    def lacking(self, rows: np.ndarray, repeat: int = 1) -> np.ndarray:
        absent = ~np.isfinite(self.values(rows, repeat)).all(axis=0)
        return rows[absent if absent.ndim == 1 else absent.any(axis=1)]


def read_imported(dataset: Dataset, name: str) -> ImportedPredictions:
    joined = join(dataset, name, dataset.source.contract.candidates[name])
    source, rows = dataset.source, len(dataset.table)
    kind, columns = read_values(source, joined.name, joined.lines, dataset.table.targets)
    long_seeds = int(joined.seeds.max()) + 1
    by_repeat, folds = {}, {}
    for repeat in np.unique(joined.repeats).tolist():
        lines = joined.repeats == repeat
        values = np.full((len(columns), long_seeds, rows, *columns[0].shape[1:]), np.nan)
        values[:, joined.seeds[lines], joined.rows[lines]] = [column[lines] for column in columns]
        by_repeat[repeat] = values.reshape(-1, *values.shape[2:])
        if joined.folds is not None:
            folds[repeat] = np.zeros(rows, dtype=np.int32)
            folds[repeat][joined.rows[lines]] = joined.folds[lines]
    spec = source.contract.candidates[joined.name]
    return ImportedPredictions(joined.name, spec, kind, by_repeat, folds, joined.reading)


def require_cover(
    dataset: Dataset,
    model: ImportedPredictions,
    plan: SplitPlan,
    development: np.ndarray,
    test: np.ndarray,
) -> None:
    """Refuses predictions that miss a row, or that were made on other folds than the plan's."""
    lacking = [model.lacking(test)]
    for place, fold in enumerate(plan.folds):
        repeat, number = (n + 1 for n in divmod(place, plan.folds_per_repeat))
        rows = development[fold.scored]
        lacking.append(model.lacking(rows, repeat))
        said = model.folds[repeat][rows] if repeat in model.folds else np.zeros(0)
        if ((said != 0) & (said != number)).any():
            raise dataset.source.error(
                f"candidates.{model.name}",
                f"its file has other folds than this plan (repeat {repeat}, fold {number}).",
                "Export the plan again with `faircmp splits`, and train on that.",
            )
    absent = np.unique(np.concatenate(lacking))
    if len(absent):
        ids = row_names(dataset)[absent]
        raise mismatch(dataset, model.name, ids, "missing or empty")
