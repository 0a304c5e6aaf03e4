"""Candidates whose cases already have a score, as when prompts or language models are graded."""

import numpy as np

from faircmp_report.candidates.fitting.pool import Workers
from faircmp_report.candidates.imported import declared_facts
from faircmp_report.candidates.kind import CandidateKind
from faircmp_report.predictions import Evaluation, Output, Predicted, Predictions
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.table.table import Table
from faircmp_report.utils.progress import Progress


class ScoredCandidates(CandidateKind):
    def evaluate(
        self, plan: SplitPlan, workers: Workers, progress: Progress
    ) -> dict[str, Evaluation]:
        return {name: self._evaluation(name, plan) for name in self.names}

    def predict(self, name: str, rows: Table) -> Predicted:
        return Predicted(self._scores(name, rows, np.arange(len(rows))))

    def _evaluation(self, name: str, plan: SplitPlan) -> Evaluation:
        spec = self.source.contract.candidates[name]
        facts = declared_facts(self.source, spec, "number", len(spec.score), None)
        facts = facts.model_copy(update={"description": "scored elsewhere, case by case"})
        return Evaluation(facts, self._scores(name, self.development, plan.rows))

    def _scores(self, name: str, table: Table, rows: np.ndarray) -> Predictions:
        columns = self.source.contract.candidates[name].score
        return Predictions(tuple(Output("number", table.targets.columns[c][rows]) for c in columns))


KIND = ScoredCandidates
