"""Reads a trained model: its classes and outputs are matched to the table's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from faircmp_report.candidates.predictor import Predictor, class_scores
from faircmp_report.candidates.serving.process import ModelError, ScorerProcess
from faircmp_report.candidates.serving.scorer import Refusal, Scorer
from faircmp_report.contract.candidates import PredictionKind
from faircmp_report.contract.fields import Record
from faircmp_report.reading.labels import encode_labels, find_label
from faircmp_report.task.kinds import Task
from faircmp_report.utils.errors import listing


class ModelOutput(Record):
    """How to read what a model gives."""

    kind: PredictionKind
    labels: list[str] = []
    """Its own classes, in the order of its columns."""
    places: list[int] = []
    """For each of those, the class's position in the table's classes."""
    assumed: bool = False
    """Its classes are only numbered, and were matched by order."""

    def values(self, raw: np.ndarray, task: Task) -> np.ndarray:
        """Lays the model's raw output out as finished predictions are."""
        raw = raw.reshape(len(raw), -1)
        if self.kind == "label":
            found = encode_labels(pd.Series(raw[:, 0]), self.labels)
            return np.where(found < 0, np.nan, np.array(self.places)[found])
        if self.kind == "number":
            return raw[:, 0].astype(np.float64)
        return class_scores(raw, self.kind, self.places, task)


@dataclass(frozen=True)
class TrainedPredictor(Predictor):
    """A model that was trained elsewhere. Its scorer times it, without the cost of the pipe."""

    scorer: Scorer | ScorerProcess
    layout: ModelOutput
    error = ModelError

    def _values(self, rows: pd.DataFrame) -> tuple[PredictionKind, np.ndarray]:
        return self.layout.kind, self.layout.values(self.scorer.predict(rows), self.targets.task)

    def seconds(self, rows: pd.DataFrame) -> float:
        return self.scorer.seconds(rows)

    def memory(self, rows: pd.DataFrame) -> int:
        return self.scorer.memory(rows)


def output_of(
    raw: np.ndarray, gives: str, own: list[str] | None, stated: list[str], task: Task
) -> ModelOutput:
    """Works out how to read a model's output.

    `own` are the classes that the model names, and `stated` the contract's names for them.
    """
    raw = raw.reshape(len(raw), -1)
    if not task.has_classes:
        if own or raw.shape[1] > 1:
            raise Refusal("it predicts classes, but the task is a regression.", "Set data.task.")
        return ModelOutput(kind="number")
    kind = _kind(raw, gives, task)
    count = len(task.classes) if kind == "label" else max(2, raw.shape[1])
    is_text = kind == "label" and not np.issubdtype(raw.dtype, np.number)
    labels = own or (list(task.classes) if is_text else [str(k) for k in range(count)])
    places, assumed = _matched(stated or labels, task)
    if len(places) != len(labels):
        raise Refusal(f"it has {len(labels)} classes, and `classes` lists {len(places)}.", "")
    return ModelOutput(kind=kind, labels=labels, places=places, assumed=assumed)


def _kind(raw: np.ndarray, gives: str, task: Task) -> PredictionKind:
    if gives in ("probability", "score", "label"):
        return gives  # type: ignore[return-value]
    if not np.issubdtype(raw.dtype, np.floating):
        return "label"
    if gives == "unknown" and raw.min() >= 0 and raw.max() <= 1:
        return "probability"
    if not task.is_binary:
        raise Refusal("it predicts numbers, but the target has several classes.", "Set data.task.")
    return "score"


def _matched(labels: list[str], task: Task) -> tuple[list[int], bool]:
    found = [find_label(label.strip(), task.classes) for label in labels]
    counted = [str(k) for k in range(len(task.classes))]
    plain = [label.removesuffix(".0") for label in labels]
    if None not in found:
        return [task.classes.index(str(label)) for label in found], False
    if plain in (counted, ["False", "True"]) and len(plain) == len(counted):
        return list(range(len(counted))), True
    problem = f"its classes are {listing(labels)}, and the table's are {listing(task.classes)}."
    raise Refusal(problem, "List the table's labels under `classes`, in the model's order.")
