"""Candidates that come as a trained model. They are scored, and never fitted."""

import contextlib
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from faircmp_report.candidates.fitting import stress
from faircmp_report.candidates.fitting.cost import measure
from faircmp_report.candidates.imported import evaluation_of, refuse_unscorable
from faircmp_report.candidates.importing.joining import EVERY_REPEAT
from faircmp_report.candidates.importing.predictions import ImportedPredictions
from faircmp_report.candidates.kind import CandidateKind, Drifts, Workers
from faircmp_report.candidates.serving.approved import ModelCard, TrainedFile, pickled
from faircmp_report.candidates.serving.binding import BoundModel, bind, refusing
from faircmp_report.candidates.serving.inputs import unseen_levels
from faircmp_report.candidates.serving.outputs import ModelOutput, output_of
from faircmp_report.candidates.serving.process import ModelError
from faircmp_report.candidates.serving.scorer import Refusal
from faircmp_report.contract.model import Cutoff, TopThreshold
from faircmp_report.insight.permutation import ModelInspector, PermutationResults, held_out_rows
from faircmp_report.insight.terms import linear_terms
from faircmp_report.predictions import (
    Delivery,
    Evaluation,
    Failure,
    Output,
    Predicted,
    Predictions,
    Stressed,
    output_from,
)
from faircmp_report.result.candidate import CandidateFacts, Cost, ModelFacts
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.table.groups import row_hashes
from faircmp_report.table.table import Dataset, RecentRows, RowInputs, Table
from faircmp_report.utils.digest import digest
from faircmp_report.utils.progress import Progress


@dataclass(frozen=True)
class _Inputs:
    """A model's columns for some rows."""

    model: BoundModel
    frame: pd.DataFrame
    recent: pd.DataFrame | None
    follows_folds = False
    reading = None

    @property
    def fingerprint(self) -> str:
        return digest(row_hashes(self.frame))

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, frame=self.frame.take(rows).reset_index(drop=True))


class TrainedCandidates(CandidateKind):
    _evaluations: dict[str, Evaluation]
    _outputs: dict[str, ModelOutput]

    @classmethod
    def read_inputs(cls, dataset: Dataset, names: list[str]) -> dict[str, RowInputs]:
        def inputs(model: BoundModel) -> _Inputs:
            frame = pd.concat(map(model.frame, dataset.files), ignore_index=True)
            recent = dataset.recent and dataset.recent.file
            has_all = recent and all(i.name in recent.reader.grid.columns for i in model.inputs)
            return _Inputs(model, frame, model.frame(recent) if recent and has_all else None)

        return {name: inputs(bind(dataset, name)) for name in names}

    def check(
        self, plan: SplitPlan, dataset: Dataset, development: np.ndarray, test: np.ndarray
    ) -> dict[str, Evaluation]:
        self._outputs, self._evaluations = {}, {}
        for name in self.names:
            with refusing(self.source, name):
                self._evaluations[name] = self._scored(name, plan)
            refuse_unscorable(self.source, name, self.development.targets, self._evaluations[name])
        return self._evaluations

    def evaluate(
        self, plan: SplitPlan, workers: Workers, progress: Progress
    ) -> dict[str, Evaluation]:
        found: dict[str, Evaluation] = {}
        costs: dict[str, Cost] = {}  # one for each file, so timing noise cannot rank copies apart
        for name, evaluation in self._evaluations.items():
            progress.say(f"Measuring {name}.")
            model, spec = self._inputs(name).model, self.source.contract.candidates[name]
            served = digest(model.file.sha256, spec.python, [each.name for each in model.inputs])
            if served not in costs:
                with refusing(self.source, name):
                    costs[served] = self._cost(name)
            cost = costs[served].model_copy(update={"fit_seconds": spec.declared.fit_seconds})
            facts = CandidateFacts.model_validate(dict(evaluation.facts) | {"cost": cost})
            found[name] = Evaluation(facts, evaluation.predictions, self._stressed(name, plan))
        return found

    def identity(self, name: str, evaluation: Evaluation) -> Any:
        return self._inputs(name).model.file.sha256

    def drifts(self, evaluations: dict[str, Evaluation], recent: RecentRows) -> Drifts:
        found = super().drifts(evaluations, recent)
        for name in self.names:
            frame, predictions = self._inputs(name).recent, evaluations[name].predictions
            if frame is not None and predictions:
                with contextlib.suppress(ModelError):  # it then has no drift to show
                    found[name] = predictions.seeds[0], self._output(name, frame)
        return found

    def probe(self, names: list[str], plan: SplitPlan) -> dict[str, PermutationResults | Failure]:
        return {name: self._probe(name, plan) for name in names}

    def predict(self, name: str, rows: Table) -> Predicted | Failure:
        try:
            output = self._output(name, self._inputs(name, rows).frame)
        except ModelError as error:
            return Failure(error.args[0], ": ".join(error.args))
        model = self._inputs(name).model
        file = TrainedFile(
            format=model.file.format,
            output=self._outputs[name],
            trust=list(model.file.trust),
            python=model.python,
        )
        own = {"inputs": model.inputs, "threshold": self._threshold(name), "file": file}
        card = ModelCard.of(name, self.source.contract.data, self.development, **own)
        delivery = Delivery(pickled(card, model.file.content), model.file.content)
        return Predicted(Predictions((output,)), delivery)

    def close(self) -> None:
        for name in self.names:
            self._inputs(name).model.process.close()

    def _inputs(self, name: str, rows: Table | None = None) -> _Inputs:
        return cast(_Inputs, (self.development if rows is None else rows).inputs[name])

    def _threshold(self, name: str) -> Cutoff:
        found, shared = (
            self._evaluations[name].facts.threshold,
            self.source.contract.design.threshold,
        )
        is_capacity = found and found.policy == "top"
        return (
            shared
            if is_capacity and isinstance(shared, TopThreshold)
            else getattr(found, "cutoff", None)
        )

    def _output(self, name: str, frame: pd.DataFrame) -> Output:
        targets, layout = self.development.targets, self._outputs[name]
        values = layout.values(self._inputs(name).model.process.predict(frame), targets.task)
        if not np.isfinite(values).all():
            raise ModelError("it predicted NaN or infinity")
        return output_from(layout.kind, values, targets, self._threshold(name))

    def _scored(self, name: str, plan: SplitPlan) -> Evaluation:
        spec, targets = self.source.contract.candidates[name], self.development.targets
        model, frame = self._inputs(name).model, self._inputs(name).frame
        raw, about = model.process.predict(frame), model.about
        layout = output_of(raw, about["gives"], about["classes"], spec.classes, targets.task)
        values, self._outputs[name] = layout.values(raw, targets.task), layout
        if len(values) != len(frame) or not np.isfinite(values).all():
            raise Refusal("it does not give one finite prediction for each row.", "")
        by_rank = isinstance(self.source.contract.design.threshold, TopThreshold)
        if spec.threshold is None and "threshold" in targets.task.settings and not by_rank:
            spec = spec.model_copy(update={"threshold": _own_threshold(about, layout)})
        given = ImportedPredictions(name, spec, layout.kind, {EVERY_REPEAT: values[None]}, {}, None)
        evaluation = evaluation_of(self.source, given, targets, plan)
        file = ModelFacts(
            source=model.file.source,
            format=model.file.format,
            sha256=model.file.sha256,
            columns=[each.name for each in model.inputs],
            columns_by_place=model.by_place,
            classes_by_order=layout.assumed,
            unseen_levels=unseen_levels(frame, model.inputs),
            versions=about["versions"],
        )
        self.versions[f"model {name}"] = file.sha256
        own = {
            "origin": "trained",
            "description": f"a trained {about['description']}",
            "model": file,
        }
        return replace(
            evaluation, facts=CandidateFacts.model_validate(dict(evaluation.facts) | own)
        )

    def _cost(self, name: str) -> Cost:
        model, frame = self._inputs(name).model, self._inputs(name).frame
        process, size = model.process, len(model.file.content)
        return measure(self.source.contract, frame, process.seconds, process.memory, size, None)

    def _probe(self, name: str, plan: SplitPlan) -> PermutationResults | Failure:
        """Every development row is held out, since those that it was trained on were left out."""
        frame, table = self._inputs(name).frame, self.development
        seed, classes = self.source.contract.design.seed, table.targets.classes
        levels = {each.name for each in self._inputs(name).model.inputs if each.levels}
        levels |= {*frame.select_dtypes(exclude=["number", "datetime"])} - {*table.named("text")}
        by_row = not isinstance(self._threshold(name), TopThreshold)
        prober = ModelInspector(partial(self._output, name), frame, classes, levels, seed, by_row)
        by_fold = held_out_rows(plan, table.targets, frame.shape[1], seed)
        try:
            shuffled = prober.shuffled(np.concatenate(list(by_fold.values())), plan)
        except ModelError:
            return Failure("it failed on shuffled rows")
        probe = PermutationResults([shuffled], frame.shape[1], {})
        with contextlib.suppress(ModelError):  # one that takes only whole numbers may refuse these
            probe = replace(probe, effects=prober.effects(shuffled))
            probe = replace(probe, terms=linear_terms(prober))
        return probe

    def _stressed(self, name: str, plan: SplitPlan) -> list[Stressed]:
        frame, seed = self._inputs(name).frame, self.source.contract.design.seed
        known = {each.name for each in self._inputs(name).model.inputs if each.levels}
        numeric = [c for c in frame.select_dtypes("number") if c not in known]
        found = []
        for outer, fold in enumerate(plan.folds[: plan.folds_per_repeat]):
            rows = fold.scored[stress.stressed_places(plan, seed, outer)]
            frames = {"clean": frame.take(rows)} | stress.perturbed(
                frame, numeric, plan, seed, outer
            )
            outputs = {}
            for kind, each in frames.items():
                with contextlib.suppress(
                    ModelError
                ):  # one that cannot take gaps has no such figure
                    outputs[kind] = self._output(name, each)
            found.append(Stressed(rows, outputs))
        return found


KIND = TrainedCandidates


def _own_threshold(about: dict[str, Any], layout: ModelOutput) -> float | None:
    """Where the model's own `predict` would cut, in terms of the table's positive class."""
    if about["gives"] == "score":
        return 0.0
    cut = about["threshold"] if layout.kind == "probability" else None
    return cut if cut is None or layout.places == [0, 1] else 1 - cut
