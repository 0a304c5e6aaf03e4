"""Fits one estimator and reads its output, the same way for every candidate."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from faircmp_report.contract.model import Cutoff, TopThreshold
from faircmp_report.predictions import Output, decide
from faircmp_report.task.targets import Targets


def innermost(estimator: Any) -> Any:
    """The fitted model inside pipelines, searches, calibration and target scaling."""
    if hasattr(estimator, "steps"):
        return innermost(estimator.steps[-1][1])
    if hasattr(estimator, "calibrated_classifiers_"):
        return innermost(estimator.calibrated_classifiers_[0].estimator)
    for wrapped in ("regressor_", "best_estimator_"):
        if hasattr(estimator, wrapped):
            return innermost(getattr(estimator, wrapped))
    return estimator


def steps_taken(estimator: Any) -> int | None:
    model = innermost(estimator)
    if hasattr(model, "support_"):  # a solver's iterations are not training steps
        return None
    steps = getattr(model, "best_iteration_", None) or getattr(model, "n_iter_", None)
    return None if steps is None else int(np.max(steps))


@dataclass(frozen=True)
class FittedModel:
    """A fitted estimator. It was taught 0, 1, … for the classes in `seen`."""

    estimator: Any
    seen: np.ndarray

    def output(self, features: Any, targets: Targets, threshold: Cutoff) -> Output:
        """`targets` gives only the task and the classes."""
        output = self._read(features, targets, threshold)
        for part in output.parts:
            if part is not None and len(part) != features.shape[0]:
                raise ValueError("it did not give one prediction for each row")
            if part is not None and not np.isfinite(part).all():
                raise ValueError("it predicted NaN or infinity")
        return output

    def _read(self, features: Any, targets: Targets, threshold: Cutoff) -> Output:
        model = self.estimator
        if not targets.task.has_classes:
            return Output("number", np.asarray(model.predict(features), dtype=np.float64).ravel())
        if hasattr(model, "predict_proba"):
            probabilities = self._aligned(model.predict_proba(features), targets, absent=0)
            if probabilities.min() < 0 or probabilities.max() > 1 + 1e-6:
                raise ValueError("its probabilities lie outside 0 to 1")
            if threshold == "own" and hasattr(model, "predict"):
                own = self._labels(np.asarray(model.predict(features)).ravel())
                return Output("probability", own, probabilities)
            return Output("probability", decide(probabilities, targets, threshold), probabilities)
        decided = self._labels(np.asarray(model.predict(features)).ravel())
        if not hasattr(model, "decision_function"):
            return Output("label", decided)
        scores = np.asarray(model.decision_function(features))
        scores = self._aligned(scores, targets, absent=scores.min() - 1)
        by_rank = isinstance(threshold, TopThreshold)
        return Output("score", decide(scores, targets, threshold) if by_rank else decided, scores)

    def _labels(self, predicted: np.ndarray) -> np.ndarray:
        if not np.isin(predicted, np.arange(len(self.seen))).all():
            raise ValueError("it predicted something other than the classes it was trained on")
        return self.seen[predicted.astype(np.int64)]

    def _aligned(self, values: Any, targets: Targets, absent: float) -> np.ndarray:
        values = np.asarray(values, dtype=np.float64)
        if targets.task.is_binary:
            return values if values.ndim == 1 else np.ascontiguousarray(values[:, 1])
        aligned = np.full((len(values), len(targets.classes)), absent, dtype=np.float64)
        aligned[:, self.seen] = values if values.ndim == 2 else np.column_stack([-values, values])
        return aligned
