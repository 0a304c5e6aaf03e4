"""Checks on the candidates and how they were trained."""

from collections import Counter, defaultdict

from faircmp_report.checks.context import (
    FITTED_MODEL,
    AfterScoring,
    BeforeFitting,
)
from faircmp_report.checks.registry import (
    Finding,
    blocked,
    check,
    not_applicable,
    passed,
    quoted,
    warning,
)
from faircmp_report.utils.errors import listing

_LINEAR = {"logistic": "linear", "ridge": "linear"}
_SIGNS = {
    "fitted_state": "arrives with a part that is already fitted",
    "ignores_outcomes": "predicts the same whatever outcomes it is trained on",
    "survives_shuffle": "keeps its ranking of cases when trained on shuffled outcomes",
}


@check("default_lineup", BeforeFitting)
def check_lineup(run: BeforeFitting) -> Finding:
    """Warns when a default family was left out as too slow.

    List it under `candidates`.
    """
    too_slow, rows = run.too_slow, len(run.table)
    if not too_slow:
        return not_applicable("No default candidate was left out.")
    message = (
        f"At {rows:,} development rows the default {listing(too_slow)} would not finish in "
        "reasonable time, and no model is trained on fewer rows than the others. List a family "
        "under `candidates` to include it anyway."
    )
    return warning(message, headline=True)


@check("convergence", AfterScoring, FITTED_MODEL)
def check_convergence(run: AfterScoring) -> Finding:
    """Warns when fits stopped before converging.

    Raise `design.max_steps`, or the estimator's own limit.
    """
    stopped = [
        f"'{name}' ({training.unconverged_fits:,} of {run.candidates[name].fits:,} fits)"
        for name, training in run.fitted.items()
        if training.unconverged_fits
    ]
    if stopped:
        message = (
            f"Training did not converge for {', '.join(stopped)}, so those scores may be too low. "
            "Raise design.max_steps, or the estimator's own limit."
        )
        return warning(message, headline=True)
    return passed("Every fit converged.")


@check("search_edge", AfterScoring)
def check_search_edge(run: AfterScoring) -> Finding:
    """Warns when a chosen value lies at the edge of its search.

    Widen the `search`.
    """
    tuned = {name: training.tuning for name, training in run.fitted.items() if training.tuning}
    edges = [f"{key} of '{name}'" for name, tuning in tuned.items() for key in tuning.on_edge]
    if edges:
        message = (
            f"The best value lies on the edge of the range tried for {', '.join(edges)}. "
            "A better one may lie beyond it: widen that `search`."
        )
        return warning(message)
    if not tuned:
        return not_applicable("Nothing was tuned.")
    return passed("No best value lies on an edge.")


@check("unused_search", AfterScoring)
def check_unused_search(run: AfterScoring) -> Finding:
    """Warns when a candidate has a `search`, but a budget of 1.

    Raise `design.budget`.
    """
    contract, tunings = run.contract, {name: each.tuning for name, each in run.fitted.items()}
    if idle := [name for name, tuning in tunings.items() if tuning and tuning.no_effect]:
        message = (
            f"Every hyperparameter setting of {listing(idle)} scored alike, so it was not really "
            "tuned. Check the names and ranges in its `search`."
        )
        return warning(message, headline=True)
    searching = {name: spec for name, spec in contract.candidates.items() if spec.search}
    unused = [n for n, spec in searching.items() if (spec.budget or contract.design.budget) == 1]
    if not unused:
        return not_applicable("No search went unused.")
    message = (
        f"The `search` of {listing(unused)} was not used, because the budget is one "
        "configuration. Raise design.budget to tune."
    )
    return warning(message, headline=True)


@check("near_copies", AfterScoring)
def check_near_copies(run: AfterScoring) -> Finding:
    """Warns when two candidates are one file, or most come from one family.

    Name another file, or tune one with `search` and add another family.
    """
    contract, names = run.contract, defaultdict(list)
    for name, candidate in run.candidates.items():
        if candidate.model:
            names[candidate.model.sha256].append(name)
    if twins := next((each for each in names.values() if each[1:]), None):
        message = (
            f"{quoted(twins)} are one file, so only their settings in the contract can set them "
            "apart. That is expected once an alias has moved to the challenger."
        )
        return warning(message, headline=True)
    fitted = [spec for spec in contract.candidates.values() if spec.module == "fitted"]
    kinds = Counter(_LINEAR.get(str(spec.family), spec.family or spec.estimator) for spec in fitted)
    if len(fitted) < 2:
        return not_applicable("Fewer than two models are fitted.")
    ((_, count),) = kinds.most_common(1)
    if count < 2 or 2 * count <= len(contract.candidates):
        message = "The candidates come from different families."
        return passed(message)
    message = (
        f"{count} of the {len(contract.candidates)} candidates are near-copies of one family, so "
        "the comparison says little about other kinds of model. Tune one with `search`, and add "
        "another family."
    )
    return warning(message)


@check("incumbent_scored", AfterScoring, acceptable=False)
def check_incumbent_scored(run: AfterScoring) -> Finding:
    """Blocks when the incumbent has no primary score.

    Fix the incumbent.
    """
    contract, candidates = run.contract, run.candidates
    if not contract.incumbent:
        return not_applicable("There is no incumbent.")
    if candidates[contract.incumbent].score(contract.primary) is not None:
        message = "The incumbent was scored on the same rows as its challengers."
        return passed(message)
    message = (
        f"The incumbent '{contract.incumbent}' has no score, so nothing could be compared with "
        "it. Mend it and run again."
    )
    return blocked(message)


@check("already_trained", AfterScoring)
def check_prior_knowledge(run: AfterScoring) -> Finding:
    """Blocks when an `estimator` arrives fitted, or does not learn from its rows.

    Give it unfitted, or as a `model`. For a fixed rule, accept it with the candidate under
    `columns`.
    """
    tested = {name: training.learning_tests for name, training in run.fitted.items()}
    signs = {name: tests.prior_knowledge for name, tests in tested.items() if tests}
    if not signs:
        return not_applicable("No model of the user's own was fitted.")
    if not (found := {name: sign for name, sign in signs.items() if sign}):
        return passed("No model showed knowledge from outside its training rows.")
    message = (
        "; ".join(f"'{name}' {_SIGNS[sign]}" for name, sign in found.items())
        + ". Cross-validation either refits it, and so judges another model, or scores it on rows "
        "that it may have seen. To compare the method, give an unfitted estimator. To judge the "
        "trained model, give it as `model`, with `trained_on`."
    )
    return blocked(message, list(found))
