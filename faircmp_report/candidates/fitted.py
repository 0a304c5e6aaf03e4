"""Candidates that are cross-validated here: the built-in families and users' estimators."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from faircmp_report.candidates.fitting.jobs import PredictJob
from faircmp_report.candidates.fitting.learning_tests import LEARNING_TEST_FITS
from faircmp_report.candidates.fitting.provenance import own_files
from faircmp_report.candidates.fitting.recipe import recipes_for
from faircmp_report.candidates.fitting.runner import FitRunner
from faircmp_report.candidates.fitting.tuning import Choice
from faircmp_report.candidates.kind import CandidateKind, Drifts, Workers
from faircmp_report.candidates.serving.approved import ModelCard, pickled
from faircmp_report.candidates.serving.inputs import typed_input
from faircmp_report.contract import LoadedContract
from faircmp_report.contract.model import Cutoff
from faircmp_report.insight.permutation import PermutationResults
from faircmp_report.predictions import Delivery, Evaluation, Failure, Predicted
from faircmp_report.reading.reads import Reads
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.table.table import RecentRows, Table
from faircmp_report.utils.progress import Progress

_MOST_RECENT_ROWS = 20_000


class FittedCandidates(CandidateKind):
    _runner: FitRunner

    def __init__(
        self, source: LoadedContract, names: list[str], development: Table, reads: Reads
    ) -> None:
        super().__init__(source, names, development, reads)
        self._recipes = {recipe.name: recipe for recipe in recipes_for(source, len(development))}
        design = source.contract.design
        folds, seeds = design.folds * design.repeats, len(design.training_seeds or [0])
        for recipe in self._recipes.values():
            inner = len(recipe.configurations) * design.inner_folds * recipe.is_nested
            tests = 0 if recipe.family else LEARNING_TEST_FITS
            self.fits += (folds + 1) * inner + folds * seeds + 1 + tests
            self.needs_inner_folds |= recipe.is_nested
            self.versions |= {n: v for n, v in recipe.code.items() if not n.endswith(".py")}
        self.versions.pop("sklearn", None)

    def evaluate(
        self, plan: SplitPlan, workers: Workers, progress: Progress
    ) -> dict[str, Evaluation]:
        recipes = list(self._recipes.values())
        self._runner = FitRunner(self.source, self.development, plan, recipes, workers, progress)
        self._final_rows = plan.final_rows(len(self.development))
        return self._runner.evaluations()

    def identity(self, name: str, evaluation: Evaluation) -> Any:
        recipe = self._recipes[name]
        if recipe.instance is not None:
            return super().identity(name, evaluation)
        return own_files(recipe.code)

    def drifts(self, evaluations: dict[str, Evaluation], recent: RecentRows) -> Drifts:
        frame = recent.frame[[name for name in self.development.features if name in recent.frame]]
        sample = frame.iloc[:: 1 + len(frame) // _MOST_RECENT_ROWS].reset_index(drop=True)
        return self._runner.drifts(evaluations, sample)

    def probe(self, names: list[str], plan: SplitPlan) -> dict[str, PermutationResults | Failure]:
        return self._runner.probes(names)

    def predict(self, name: str, rows: Table) -> Predicted | Failure:
        threshold = self._runner.final_choice(name).threshold
        return self._delivered(name, threshold, self._runner.predict(name, rows.features))

    def refit(self, name: str, train: np.ndarray, rows: Table) -> Predicted | Failure:
        """With the final hyperparameters, on some of the development rows."""
        choice = self._runner.final_choice(name)
        return self._runner.run_here(PredictJob(name, None, choice, rows.features, train=train))

    def predict_with(
        self, model: bytes, name: str, features: pd.DataFrame, threshold: Cutoff
    ) -> Predicted | Failure:
        """With a model that an earlier run kept."""
        job = PredictJob(name, None, Choice({}, threshold), features, model)
        return self._delivered(name, threshold, self._runner.run_here(job))

    def _delivered(
        self, name: str, threshold: Cutoff, found: Predicted | Failure
    ) -> Predicted | Failure:
        """Wraps the bare pipeline, so that it takes raw rows and gives the user's labels."""
        if isinstance(found, Failure) or found.model is None:
            return found
        table, categorical = self.development, self.development.named("categorical")
        inputs = [
            typed_input(
                column,
                table.readings[column],
                levels=sorted(values.dropna().unique()) if column in categorical else None,
                had_gaps=table.columns[column].missing > 0,
            )
            for column, values in table.features.items()
        ]
        seen = (
            np.unique(table.targets.truth[self._final_rows]).tolist()
            if table.targets.classes
            else []
        )
        own = {"inputs": inputs, "threshold": threshold, "seen": seen}
        card = ModelCard.of(name, self.source.contract.data, table, **own)
        return replace(found, model=Delivery(pickled(card, found.model.pickle)))

    def close(self) -> None:
        if hasattr(self, "_runner"):
            self._runner.close()


KIND = FittedCandidates
