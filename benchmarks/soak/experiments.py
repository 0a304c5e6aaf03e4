"""Contests whose right answer is known, from which the rule's error rates and power come."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy.special import expit, ndtri

from benchmarks.soak import formulas, product
from benchmarks.soak.case import Case
from benchmarks.soak.covering import complete, drawn
from benchmarks.soak.features import FEATURES, TARGET, build
from benchmarks.soak.recalculation import coded

# Whether it happened, or None where it could not; and the further lines in which it counts.
Finding = tuple[bool | None, list[str]]
_PLAIN = {
    **dict.fromkeys(("twin", "incumbent", "constraint", "groups", "blanks", "test"), "none"),
    "rival": "weak",
    "baseline": "default",
    "criteria": "default",
    "shortlist": "margin",
    "goals": "none",
    "seeds": "one",
    "draft": "no",
}


@dataclass(frozen=True)
class Claim:
    title: str
    error: str
    power: str
    most_error: float | None = 0.05
    least_power: float | None = None


@dataclass(frozen=True)
class Experiment:
    claim: Claim
    line: str
    trial: Callable[[int, bool, Path], Finding]
    """Given a seed, whether there is a real effect to find, and a folder."""
    trials: int
    trials_with_effect: int


def _conditions(case: Case) -> list[str]:
    named = {"units": "units", "weights": "weights", "calendar": "time"}
    return [f"any with {word}" for name, word in named.items() if case.chosen[name] != "none"]


def _is_adopted(case: Case, folder: Path) -> bool:
    result = product.result_of(case, folder)
    is_blocked = any(check["status"] == "blocked" for check in result["checks"])
    return result["decision"]["outcome"] == "adopt" and not is_blocked


def _noise(metric: str, aggregate: str, seed: int, effect: bool, folder: Path) -> Finding:
    fitted = seed % 8 == 0
    fixed = {"metric": metric, "aggregate": aggregate}
    fixed["kind"] = "family" if fitted else "column labels scores"
    case = build(seed, drawn(seed, _PLAIN | fixed))
    case.clear_imported()
    if fitted:
        origin = "any fitted"
        if not effect:
            case.table[["a", "b"]] = case.rng.normal(size=(len(case), 2)).round(4)
    elif effect:
        origin, to_quantile = "any imported", 0.5 * metric.startswith("pinball")
        case.add_imported("skilled", [case.view(0.95) + to_quantile], case.chosen["kind"])
    else:
        origin, centre = "any imported, well centred", 0.0
        if seed % 2:
            origin, centre = "any imported, badly centred", case.rng.uniform(-1.5, 1.5)
        view = centre + case.pick(0.1, 0.3, 1) * case.rng.normal(size=len(case))
        case.add_imported("noise", [view], case.chosen["kind"])
    lines = [origin, f"any {aggregate}", *_conditions(case)]
    if effect and not fitted:
        lines[:1] = ["any imported, well centred", "any imported, badly centred"]
    return _is_adopted(case, folder), lines


def _challenge(count: int, shared: float, seed: int, effect: bool, folder: Path) -> Finding:
    """`shared` is the correlation of a challenger's errors with the incumbent's."""
    # On the metrics that are left out, a model that sees more need not score better.
    unsuited = {"ece", "recall", "specificity", "pinball@0.8"}
    metrics = " ".join(FEATURES["metric"].values.keys() - unsuited)
    fixed = {"kind": "column graded", "metric": metrics, "aggregate": "pooled equal"}
    case = build(seed, drawn(seed, _PLAIN | fixed))
    case.clear_imported()
    own, *others = case.rng.normal(size=(1 + count, len(case)))
    errors = [own, *(shared * own + np.sqrt(1 - shared**2) * each for each in others)]
    for place, error in enumerate(errors):
        skill = 0.93 if effect and place == 1 else 0.75
        view = skill * (skill * case.signal + np.sqrt(1 - skill**2) * error)
        case.add_imported(f"model{place}", [view])
    case.contract["incumbent"] = "model0"
    return _is_adopted(case, folder), _conditions(case)


_SOUND_SKILL = 0.9


@cache
def _true_score(task: str, metric: str) -> float:
    """Of the sound choice, on so many rows that its sampling error does not matter."""
    case = build(0, complete({"task": task, "kind": "column"}), rows=100_000)
    form = "labels" if case.classes else "column"
    case.table["said"] = case.predictions(case.view(_SOUND_SKILL), form)[:, 0]
    truth, said = (coded(case, case.table[name]) for name in ("y", "said"))
    rows = formulas.Rows(truth, np.ones(len(case)), said, None, {}, len(case.classes))
    return formulas.score(metric, rows)


def _holdout(constraint: str, seed: int, effect: bool, folder: Path) -> Finding:
    """The effect is that the choice knows nothing of the test rows."""
    fixed = {"task": TARGET, "kind": "column", "test": "file"}
    fixed |= {"threshold": "default", "aggregate": "pooled"}
    case = build(seed, drawn(seed, _PLAIN | fixed), rows=480)
    case.clear_imported()
    sound, blind = case.view(_SOUND_SKILL), _SOUND_SKILL * case.rng.normal(size=len(case))
    case.add_imported("sound", [np.where(effect & case.in_test_file, blind, sound)])
    metric = "accuracy" if case.classes else "mae"
    true = _true_score(case.task, metric)
    room = true * case.pick(0.01, 0.03, 0.1)
    if constraint == "limit":
        limit = {"min": true - room} if case.classes else {"max": true + room}
        case.contract["constraints"].append({"metric": metric, **limit})
    elif constraint == "guardrail":
        case.add_imported("old", [case.view(0.6)])
        case.contract["incumbent"] = "old"
        case.contract["constraints"].append({"metric": metric, "max_loss": room})
    result = product.result_of(case, folder)
    is_tested = result["decision"]["selected"] == "sound" and result["test"]["status"] == "opened"
    return result["test"]["failed"] if is_tested else None, _conditions(case)


def _fall(kind: str, seed: int, effect: bool, folder: Path) -> Finding:
    """Scores that are normal in each class have a known ROC AUC."""
    case = build(seed, {"kind": kind, "calendar": "time"}, rows=1000)
    case.clear_imported()
    area = np.where(effect & (np.arange(len(case)) >= 800), 0.7, 0.8)
    centred = (case.table["y"] == "yes") - 0.43
    score = (np.sqrt(2) * ndtri(area) * centred + case.rng.normal(size=len(case))).round(4)
    case.table = case.table.drop(columns="b").assign(a=score)
    case.set("design", test=0.2, folds=5)
    if kind == "family":
        case.contract["candidates"] = {"model": {"family": "logistic"}}
    else:
        case.table["p"] = expit(1.2 * score - 0.3).round(6)
        case.contract["candidates"] = {"model": {"column": "p"}}
    run = product.run(case, folder)
    warnings = ("Worse on the test set", "Not confirmed by the test set")
    is_noticed = run.result["test"]["failed"] or any(each in run.summary for each in warnings)
    return is_noticed if run.result["test"]["status"] == "opened" else None, []


NOISE = Claim("Noise is not adopted", "Noise adopted", "A skilled model adopted")
EQUAL = Claim("An incumbent is replaced for a reason", "By an equal", "By a better model")
HOLDOUT = Claim("A sound choice passes the test", "A sound one fails", "A blind one fails")
FALL = Claim(
    "A fall in ROC AUC from 0.80 to 0.70, on 200 test rows in time order, is noticed",
    "Failed or warned with no fall",
    "Failed or warned",
    most_error=None,
    least_power=0.5,
)
EXPERIMENTS = [
    *(
        Experiment(NOISE, f"{metric}, {aggregate}", partial(_noise, metric, aggregate), 24, 5)
        for metric in FEATURES["metric"].values
        if complete({"metric": metric, "task": TARGET})
        for aggregate in ("pooled", "equal")
    ),
    Experiment(EQUAL, "one independent challenger", partial(_challenge, 1, 0), 100, 30),
    Experiment(EQUAL, "one near-copy", partial(_challenge, 1, 0.99), 100, 30),
    Experiment(EQUAL, "five independent challengers", partial(_challenge, 5, 0), 80, 30),
    Experiment(HOLDOUT, "no constraint", partial(_holdout, "none"), 80, 25),
    Experiment(HOLDOUT, "a limit met by 1% to 10%", partial(_holdout, "limit"), 120, 25),
    Experiment(HOLDOUT, "a guardrail of 1% to 10%", partial(_holdout, "guardrail"), 100, 25),
    Experiment(FALL, "imported, one set of rows", partial(_fall, "column"), 60, 100),
    Experiment(FALL, "fitted, five folds", partial(_fall, "family"), 30, 60),
]
