"""The default families on samples of real tables. The table is the population."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.accuracy.differences import Differences
from benchmarks.accuracy.stages import Fitting, Judges, generator
from benchmarks.accuracy.tally import Tally
from faircmp_report.candidates.fitting.preparation import FeatureLayout
from faircmp_report.contract import load_contract
from faircmp_report.decision.assessment import metric_finder
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.result.decision import Decision
from faircmp_report.table.loading import load_dataset
from faircmp_report.table.table import Table
from faircmp_report.validation.resolution import resolve

# Small ensembles, so that hundreds of samples are affordable.
_PARAMS = {"forest": {"n_estimators": 10}, "boosting": {"max_iter": 12, "learning_rate": 0.25}}


@dataclass(frozen=True)
class RealTable:
    file: str
    rows: int
    primary: str
    guarded: str
    families: str
    data: dict[str, Any] = field(default_factory=dict)
    held_out: bool = True  # it played no part in choosing the method

    @property
    def name(self) -> str:
        return f"{self.file}, `{self.primary}`"


TABLES = {
    table.file: table
    for table in [
        RealTable(
            "adult.data", 600, "roc_auc", "recall", "logistic knn tree forest",
            {"target": "15", "read": {"header": False}}, held_out=False,
        ),
        RealTable(
            "Telco-Customer-Churn.csv", 600, "roc_auc", "f1", "logistic knn tree boosting",
            {"target": "Churn"},
        ),
        RealTable(
            "bank-additional.csv", 800, "average_precision", "recall", "logistic knn tree forest",
            {"target": "y"},
        ),
        RealTable(
            "winequality-white.csv", 600, "f1", "accuracy", "logistic knn tree forest",
            {"target": "quality", "task": "multiclass"},
        ),
        RealTable(
            "AmesHousing.tsv", 400, "rmse", "mae", "ridge knn tree",
            {"target": "SalePrice", "ignore": ["Order", "PID"]},
        ),
        RealTable(
            "ENB2012_data.xlsx", 200, "mae", "rmse", "ridge knn tree boosting",
            {"target": "Y1", "ignore": ["Y2"]},
        ),
    ]
}  # fmt: skip


def study(real: RealTable, folder: Path, samples: int) -> tuple[Tally, dict[str, str]]:
    """The counts, and what the choice loses against the truly best candidate."""
    names = real.families.split()
    written = {
        "data": {"path": str(folder / real.file), **real.data},
        "metrics": {"primary": real.primary, "secondary": [real.guarded]},
        "candidates": {name: {"family": name, "params": _PARAMS.get(name, {})} for name in names},
    }
    dataset, tally = load_dataset(load_contract(written)), Tally()
    source = resolve(dataset.source, _sample(dataset.table, real, 0).targets, folded=True)
    differences = Differences(real.name, source.contract, names, {"metric": real.guarded})
    metrics_for = metric_finder(dataset.table.targets, source.folder)
    for number in range(samples):
        sample = _sample(dataset.table, real, number)
        fitting = Fitting(source, sample.features, sample.targets, FeatureLayout.of(sample))
        board = Scoreboard(source.contract, sample.targets, fitting.plan)
        differences.collect(Judges(board, fitting.evaluations, metrics_for))
    differences.count(tally)
    sign = metrics_for(source.contract, [real.primary])[real.primary].sign
    return tally, _losses(differences.decisions, names, sign)


def _sample(table: Table, real: RealTable, number: int) -> Table:
    """With replacement, which makes the rows independent, copies included."""
    sample = table.take(generator(real.file, number).integers(0, len(table), real.rows))
    return replace(sample, targets=replace(sample.targets, group=None))


def _rough(value: float | np.floating) -> str:
    return np.format_float_positional(abs(round(float(value), 9)), 2, fractional=False, trim="-")


def _losses(decisions: list[Decision], names: list[str], sign: int) -> dict[str, str]:
    merit = {n: sign * np.mean([d.standings[n].score or 0 for d in decisions]) for n in names}
    adopted = [decision for decision in decisions if decision.selected]

    def loss(choices: list[str | None]) -> str:
        return _rough(max(merit.values()) - np.mean([merit[str(name)] for name in choices]))

    return {
        "adopted": f"{len(adopted)} of {len(decisions)}",
        "loss of faircmp": loss([decision.selected for decision in adopted]),
        "loss of top mean": loss([decision.leader for decision in adopted]),
        "margin": _rough(np.mean([decision.margin for decision in decisions])),
    }
