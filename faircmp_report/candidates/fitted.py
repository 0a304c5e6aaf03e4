"""Candidates that are cross-validated here: the built-in families and users' estimators."""

from dataclasses import replace
from typing import Any

import numpy as np

from faircmp_report.candidates.fitting.jobs import PredictJob, SavedModel
from faircmp_report.candidates.fitting.learning_tests import LEARNING_TEST_FITS
from faircmp_report.candidates.fitting.pool import Workers
from faircmp_report.candidates.fitting.provenance import own_files
from faircmp_report.candidates.fitting.recipe import recipes_for
from faircmp_report.candidates.fitting.runner import FitRunner
from faircmp_report.candidates.fitting.tuning import Choice
from faircmp_report.candidates.kind import CandidateKind, Drifts
from faircmp_report.candidates.serving.approved import ApprovedModel, ModelCard, pickled
from faircmp_report.candidates.serving.inputs import typed_input, with_usual_values
from faircmp_report.contract import ResolvedContract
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
        self, source: ResolvedContract, names: list[str], development: Table, reads: Reads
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
        found = self._runner.predict(name, rows.features)
        if isinstance(found, Failure) or found.model is None:
            return found
        threshold = self._runner.final_choice(name).threshold
        card = self.card(name, list(self.development.features), threshold)
        return replace(found, model=Delivery(pickled(card, found.model.pickle)))

    def refit(self, name: str, train: np.ndarray, rows: Table) -> Predicted | Failure:
        choice = self._runner.final_choice(name)
        return self._runner.run_here(PredictJob(name, None, choice, rows.features, train=train))

    def predict_frozen(self, model: ApprovedModel, rows: Table) -> Predicted | Failure:
        """Predicts in a worker, so that a crash or a hang cannot end the run."""
        card, features = model.card, rows.frame[list(model.feature_names_in_)]
        choice, saved = Choice({}, card.threshold), SavedModel(model.content, card.seen)
        return self._runner.run_here(PredictJob(card.name, None, choice, features, saved))

    def card(self, name: str, features: list[str], threshold: Cutoff) -> ModelCard:
        """Describes a pipeline that was fitted on these columns of the development rows."""
        table, categorical = self.development, self.development.named("categorical")
        inputs = [
            typed_input(
                column,
                table.readings[column],
                levels=sorted(values.dropna().unique()) if column in categorical else None,
                had_gaps=table.columns[column].missing > 0,
            )
            for column, values in table.frame[features].items()
        ]
        inputs = with_usual_values(inputs, table.frame, table.targets.group)
        own = {"inputs": inputs, "threshold": threshold, "seen": self._runner.seen}
        return ModelCard.of(name, self.source.contract.data, table, **own)

    def close(self) -> None:
        if hasattr(self, "_runner"):
            self._runner.close()


KIND = FittedCandidates
