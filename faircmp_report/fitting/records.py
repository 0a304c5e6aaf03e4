"""Turns a candidate's finished jobs into its entry."""

from collections.abc import Callable

import numpy as np

from faircmp_report.fitting import stress
from faircmp_report.fitting.bench import Bench
from faircmp_report.fitting.jobs import Outcome
from faircmp_report.fitting.recipe import Recipe
from faircmp_report.fitting.search import on_edge
from faircmp_report.fitting.tuning import Choice
from faircmp_report.predictions import Entry, Output, Predictions, Stressed
from faircmp_report.result.candidate import Candidate, Rating, Threshold, Training, Tuning

_MOST_WARNINGS = 3


def unscored(recipe: Recipe, reason: str | None = None) -> Candidate:
    family = recipe.family
    defaults = family.ratings if family else {}
    ratings = {name: Rating(level=level, default=True) for name, level in defaults.items()}
    ratings |= {
        name: Rating(level=level, default=False) for name, level in recipe.spec.ratings.items()
    }
    return Candidate(
        status="failed" if reason else "ok",
        reason=reason,
        origin="family" if family else "estimator",
        description=family.description if family else _without_folders(str(recipe.spec.estimator)),
        bets_on=family.bets_on if family else None,
        trials=len(recipe.configurations),
        ratings=ratings,
    )


def _without_folders(reference: str) -> str:
    return reference.replace("\\", "/").rpartition("/")[2]


def predictions_of(bench: Bench, folds: list[Outcome]) -> Predictions:
    seeds = [f"seed{place}" for place in range(len(bench.seeds))]
    outputs = [Output.joined([fold.outputs[seed] for fold in folds]) for seed in seeds]
    return Predictions.covering(bench.plan, outputs)


def entry_of(
    bench: Bench,
    recipe: Recipe,
    folds: list[Outcome],
    tuned: Outcome,
    measured: Outcome,
    tested: Outcome | None,
    say: Callable[[str], None],
) -> Entry:
    """`tuned` is the choice made on all development rows, and `measured` its final fit."""
    predictions = predictions_of(bench, folds)
    logs = [outcome.facts["log"] for outcome in (*folds, tuned, measured, tested) if outcome]
    warned = list({k: v for log in logs for k, v in log["warnings"].items()}.items())
    for _, in_full in warned[:_MOST_WARNINGS]:
        say(f"{recipe.name} warned: {in_full}")
    steps = [n for fold in folds for n in fold.facts["steps"] if n is not None]
    final = Choice(**tuned.facts["choice"])
    training = Training(
        preprocess=recipe.preparation,
        params=recipe.params | final.configuration,
        steps=(min(steps), max(steps)) if steps else None,
        unconverged_fits=sum(log["unconverged"] for log in logs),
        warnings=[public for public, _ in warned[:_MOST_WARNINGS]],
        tuning=_tuning(recipe, final, [Choice(**fold.facts["choice"]) for fold in folds]),
        conduct=tested.facts["conduct"] if tested else None,
        **measured.facts["traits"],
    )
    record = unscored(recipe).model_dump() | {
        "output": predictions.kind,
        "fits": sum(log["fits"] for log in logs),
        "seconds": sum(log["seconds"] for log in logs) + measured.facts["cost"]["fit_seconds"],
        "seeds": len(bench.seeds),
        "cost": measured.facts["cost"],
        "complexity": measured.facts["complexity"],
        "training": training,
        "threshold": _threshold(bench, recipe, predictions, final),
    }
    return Entry(Candidate.model_validate(record), predictions, _stressed(bench, folds))


def _tuning(recipe: Recipe, final: Choice, by_fold: list[Choice]) -> Tuning | None:
    if len(recipe.configurations) == 1:
        return None
    scores = [choice.inner_score for choice in by_fold if choice.inner_score is not None]
    return Tuning(
        space=recipe.space,
        chosen=final.configuration,
        chosen_by_fold=[choice.configuration for choice in by_fold],
        selection_score=float(np.mean(scores)) if len(scores) == len(by_fold) else None,
        on_edge=on_edge(final.configuration, recipe.configurations),
    )


def _threshold(
    bench: Bench, recipe: Recipe, predictions: Predictions, final: Choice
) -> Threshold | None:
    if not bench.cases.classes:
        return None
    if predictions.kind != "probability":
        return Threshold(policy="own_labels")
    if recipe.spec.threshold is not None:
        return Threshold(policy="own_cutoff", value=recipe.spec.threshold)
    if recipe.tunes_threshold:
        return Threshold(policy="tuned", value=final.threshold)
    fixed = recipe.fixed_threshold
    return Threshold(policy="most_probable" if fixed is None else "fixed", value=fixed)


def _stressed(bench: Bench, folds: list[Outcome]) -> list[Stressed]:
    found = []
    for outer, fold in enumerate(folds[: bench.plan.folds_per_repeat]):
        places = stress.stressed_places(bench, outer)
        outputs = {
            name: output for name, output in fold.outputs.items() if not name.startswith("seed")
        }
        clean = fold.outputs["seed0"].take(places)
        found.append(Stressed(bench.plan.folds[outer].scored[places], {"clean": clean, **outputs}))
    return found
