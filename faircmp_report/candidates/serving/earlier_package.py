"""A package that an earlier run delivered, which comes back as a candidate just as it is served."""

from dataclasses import replace
from typing import Any

import numpy as np

from faircmp_report.candidates.serving.approved import CHANGED, ModelCard
from faircmp_report.candidates.serving.binding import BoundModel
from faircmp_report.candidates.serving.outputs import ModelOutput, TrainedPredictor, own_threshold
from faircmp_report.candidates.serving.scorer import Refusal
from faircmp_report.contract.model import TopThreshold
from faircmp_report.predictions import Output
from faircmp_report.result.candidate import Threshold
from faircmp_report.task.targets import Targets
from faircmp_report.utils.errors import listing


def as_served(card: ModelCard, model: BoundModel, targets: Targets) -> TrainedPredictor:
    """Gives the model its signed decision rule, and replays its probe rows."""
    layout = card.file.output if card.file else _fitted_layout(card, model.about["gives"])
    signed = Targets(card.task, tuple(card.classes), np.zeros(0))
    predictor = TrainedPredictor(
        model.process, layout, card.inputs, targets=signed, threshold=card.threshold
    )
    if difference := card.replay(predictor.with_threshold(card.probe_threshold).predict):
        raise Refusal(f"{difference}.", CHANGED)
    predictor = replace(predictor, inputs=model.inputs)  # under this table's names
    if signed.classes == targets.classes:
        return replace(predictor, targets=targets)
    if not (signed.task.is_multiclass and set(signed.classes) <= set(targets.classes)):
        theirs, ours = (listing(each.classes) or "a number" for each in (signed, targets))
        problem = f"it was approved to predict {theirs}, and this table has {ours}."
        raise Refusal(problem, "Give the data the task and the positive class that it had then.")
    moved = {
        key: [targets.classes.index(signed.classes[place]) for place in places]
        for key in ("places", "value_places")
        if (places := getattr(layout, key))
    }
    return replace(predictor, layout=layout.model_copy(update=moved), targets=targets)


def signed_rule(predictor: TrainedPredictor, output: Output) -> Threshold | None:
    """Describes the rule by which the predictor of `as_served` gave this output."""
    cut = predictor.threshold
    if isinstance(cut, TopThreshold):
        return Threshold(policy="top", value=cut.share)
    if isinstance(cut, float):
        return Threshold(policy="own_cutoff", value=cut)
    return own_threshold(output, None, predictor.targets)


def _fitted_layout(card: ModelCard, gives: Any) -> ModelOutput:
    """Says how a `FittedPredictor` reads the pipeline, which was taught 0, 1, … as its classes."""
    if not card.classes:
        return ModelOutput(kind="number")
    kind: Any = gives if gives in ("probability", "score") else "label"
    by_rank = isinstance(card.threshold, TopThreshold)
    decides = card.threshold == "own" if kind == "probability" else kind == "score" and not by_rank
    labels = [str(place) for place in range(len(card.seen))]
    return ModelOutput(kind=kind, labels=labels, places=card.seen, decides=decides)
