"""The product's stages, called in its order but without files, costs or documents."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from faircmp_report.comparison import Evidence
from faircmp_report.contract import Contract, Source
from faircmp_report.evidence.gathering import baseline_entry, gather
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.fitting import records
from faircmp_report.fitting.bench import Bench
from faircmp_report.fitting.jobs import FoldJob, Outcome, PredictJob
from faircmp_report.fitting.preparation import Layout
from faircmp_report.fitting.recipe import recipes_for
from faircmp_report.fitting.tuning import Choice
from faircmp_report.metrics.lookup import deciding_metrics
from faircmp_report.predictions import Entry, Output
from faircmp_report.result.report import BASELINE
from faircmp_report.splits.building import build_plan
from faircmp_report.table.cases import Cases
from faircmp_report.workflow.assessment import MetricsFor


class _UnstressedFoldJob(FoldJob):
    def _under_stress(self, *_: Any) -> dict[str, Output]:
        return {}


class Fitting:
    """Every candidate through the folds, with nested tuning where it has a search."""

    def __init__(self, source: Source, features: pd.DataFrame, cases: Cases, layout: Layout):
        recipes = {recipe.name: recipe for recipe in recipes_for(source, len(cases))}
        nested = any(recipe.is_nested for recipe in recipes.values())
        self.plan = build_plan(source, cases, folded=True, nested=nested)
        bench = Bench(features, cases, layout, self.plan, source.contract, source.folder, recipes)
        self._bench = bench
        folds = [
            {name: _UnstressedFoldJob(name, outer).run(bench) for name in recipes}
            for outer in range(len(self.plan.folds))
        ]
        self.entries = {
            name: Entry(
                records.unscored(recipe), records.predictions_of(bench, [f[name] for f in folds])
            )
            for name, recipe in recipes.items()
        }

    def predict(self, name: str, frame: pd.DataFrame, outer: int | None = None) -> Outcome:
        """With the model of one fold, or else the one fitted on all development rows."""
        choice = Choice(**_UnstressedFoldJob(name, outer).run(self._bench).facts["choice"])
        return PredictJob(name, outer, choice, frame).run(self._bench)


@dataclass(frozen=True)
class Judges:
    """Gathers the evidence on any line-up, so that one set of fits serves several claims."""

    board: Scoreboard
    entries: dict[str, Entry]
    metrics_for: MetricsFor

    def evidence(self, contract: Contract, names: list[str]) -> Evidence:
        entries = {name: self.entries[name] for name in names}
        entries[BASELINE] = baseline_entry(contract, self.board)
        metrics = self.metrics_for(contract, deciding_metrics(contract))
        return gather(contract, self.board, metrics, entries)


def generator(*keys: int | str) -> np.random.Generator:
    """Each replication has its own stream, so a short study is the start of a long one."""
    return np.random.default_rng(list("/".join(map(str, keys)).encode()))
