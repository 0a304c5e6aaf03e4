"""Finds by trial what a user's metric must be given, where it does not say."""

from dataclasses import dataclass, replace

import numpy as np

from faircmp_report.metrics.metric import Needs
from faircmp_report.metrics.own_calls import OwnFunction
from faircmp_report.reading.labels import as_number
from faircmp_report.task.targets import Targets

_NEEDS: dict[str, Needs] = {"label": "decision", "score": "ranking", "probability": "probability"}
_ROWS_OF_A_CLASS = 60


@dataclass(frozen=True)
class Input:
    call: OwnFunction
    needs: Needs
    is_assumed: bool = False  # probabilities would also have made sense


def input_of(call: OwnFunction, targets: Targets) -> Input:
    if not targets.task.has_classes:
        return Input(call, "decision")
    stated, trial = _stated(call), _Trial.on(targets)
    if targets.task.is_binary:
        return Input(call, stated) if stated else _for_two_classes(call, trial)
    possible: list[Needs] = [stated] if stated else ["decision", "probability"]
    options = [Input(_with_classes(call, trial, needs), needs) for needs in possible]
    return next((each for each in options if trial.works(each.call, each.needs)), options[0])


def _stated(call: OwnFunction) -> Needs | None:
    if hasattr(call.function, "needs"):
        if call.function.needs not in _NEEDS:
            raise ValueError("its `needs` must be label, score or probability")
        return _NEEDS[call.function.needs]
    name = call.parameters[1]
    if "prob" in name or name == "p":
        return "probability"
    return "ranking" if "score" in name else None


@dataclass(frozen=True)
class _Trial:
    """Some rows of each class, with the probabilities of a fair model and of a poor one."""

    targets: Targets
    fair: np.ndarray
    poor: np.ndarray

    @classmethod
    def on(cls, targets: Targets) -> "_Trial":
        classes, rng = range(len(targets.classes)), np.random.default_rng(0)
        by_class = [np.flatnonzero(targets.truth == k)[:_ROWS_OF_A_CLASS] for k in classes]
        rows = targets.take(
            np.concatenate([np.resize(r, _ROWS_OF_A_CLASS) for r in by_class if len(r)])
        )

        def model(skill: float) -> np.ndarray:
            noise = rng.normal(size=(len(rows), len(classes)))
            odds = np.exp(noise + skill * np.eye(len(classes))[rows.truth])
            return targets.task.as_scores(odds / odds.sum(axis=1, keepdims=True))

        return cls(rows, model(1.5), model(-0.5))

    def scores(self, call: OwnFunction, needs: Needs) -> np.ndarray:
        given = (_decided(p) if needs == "decision" else p for p in (self.fair, self.poor))
        return np.array([call.tried(self.targets, values) for values in given])

    def works(self, call: OwnFunction, needs: Needs) -> bool:
        """Whether it tells the two models apart."""
        scores = self.scores(call, needs)
        return bool(np.isfinite(scores).all()) and not _alike(*scores)


def _decided(probabilities: np.ndarray) -> np.ndarray:
    return probabilities.argmax(axis=1) if probabilities.ndim == 2 else 1 * (probabilities > 0.5)


def _alike(a: float | np.ndarray, b: float | np.ndarray) -> bool:
    return bool(np.allclose(a, b, rtol=1e-9, atol=0))


def _for_two_classes(call: OwnFunction, trial: _Trial) -> Input:
    """Chooses decided classes, unless the function plainly reads an order or a probability."""
    on_decisions, on_probabilities = (trial.scores(call, n) for n in ("decision", "probability"))
    if not trial.works(call, "probability") or _alike(on_decisions, on_probabilities):
        return Input(call, "decision")

    def score(values: np.ndarray) -> float:
        return call.tried(trial.targets, values)

    fair = trial.fair
    if all(_alike(score(same_order), score(fair)) for same_order in (fair**3, 0.5 + fair / 2)):
        return Input(call, "ranking")
    # A logarithm keeps growing as a wrong probability nears 0 or 1; arithmetic on classes settles.
    first, second = np.abs(np.diff([score(abs(_decided(fair) - e)) for e in (1e-3, 1e-4, 1e-5)]))
    if second > first / 2 > 0 or not np.isfinite(on_decisions).all():
        return Input(call, "probability")
    return Input(call, "decision", is_assumed=True)


def _with_classes(call: OwnFunction, trial: _Trial, needs: Needs) -> OwnFunction:
    """Passes numeric classes as numbers, as "10" sorts before "2", unless their text is read."""
    labels = np.array(trial.targets.classes)
    as_text, numbers = replace(call, classes=labels), np.array([as_number(each) for each in labels])
    if np.isnan(numbers).any():
        return as_text
    is_whole = (numbers % 1 == 0).all()
    as_numbers = replace(call, classes=numbers.astype(np.int64) if is_whole else numbers)
    if not trial.works(as_numbers, needs):
        return as_text
    if not trial.works(as_text, needs):
        return as_numbers
    on_text = trial.scores(as_text, needs)
    if _alike(on_text, trial.scores(as_numbers, needs)):
        return as_text
    renamed = np.array([f"class {place:04}" for place in np.argsort(np.argsort(labels))])
    ignores_the_text = _alike(on_text, trial.scores(replace(call, classes=renamed), needs))
    return as_numbers if ignores_the_text else as_text
