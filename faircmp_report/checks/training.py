"""Findings about the candidates and how they were trained."""

from collections import Counter

from faircmp_report.checks.prior_knowledge import check_prior_knowledge
from faircmp_report.checks.status import blocked, not_applicable, passed, warning
from faircmp_report.contract import Contract
from faircmp_report.result.candidate import ScoredCandidate
from faircmp_report.result.data import Check
from faircmp_report.utils.errors import listing

TRAINING_CODES = (
    "already_trained",
    "convergence",
    "search_edge",
    "unused_search",
    "near_copies",
    "incumbent_scored",
)
_LINEAR = {"logistic": "linear", "ridge": "linear"}


def check_training(contract: Contract, candidates: dict[str, ScoredCandidate]) -> list[Check]:
    trained = {name: record for name, record in candidates.items() if record.training}
    return [
        check_prior_knowledge(trained),
        _convergence(trained),
        _search_edge(trained),
        _unused_search(contract, trained),
        _near_copies(contract),
        _incumbent_scored(contract, candidates),
    ]


def check_lineup(too_slow: list[str], rows: int) -> Check:
    if not too_slow:
        return not_applicable("default_lineup", "No default candidate was left out.")
    message = (
        f"At {rows:,} development rows the default {listing(too_slow)} would not finish in "
        "reasonable time, and no model is trained on fewer rows than the others. List a family "
        "under `candidates` to include it anyway."
    )
    return warning("default_lineup", message, [], headline=True)


def _convergence(trained: dict[str, ScoredCandidate]) -> Check:
    stopped = [
        f"'{name}' ({record.training.unconverged_fits:,} of {record.fits:,} fits)"
        for name, record in trained.items()
        if record.training and record.training.unconverged_fits
    ]
    if stopped:
        message = (
            f"Training did not converge for {', '.join(stopped)}, so those scores may be too low. "
            "Raise design.max_steps, or the estimator's own limit."
        )
        return warning("convergence", message, [], headline=True)
    if not trained:
        return not_applicable("convergence")
    return passed("convergence", "Every fit converged.")


def _search_edge(trained: dict[str, ScoredCandidate]) -> Check:
    tuned = {n: r.training.tuning for n, r in trained.items() if r.training and r.training.tuning}
    edges = [f"{key} of '{name}'" for name, tuning in tuned.items() for key in tuning.on_edge]
    if edges:
        message = (
            f"The best value lies on the edge of the range tried for {', '.join(edges)}. "
            "A better one may lie beyond it: widen that `search`."
        )
        return warning("search_edge", message, [])
    if not tuned:
        return not_applicable("search_edge", "Nothing was tuned.")
    return passed("search_edge", "No best value lies on an edge.")


def _unused_search(contract: Contract, trained: dict[str, ScoredCandidate]) -> Check:
    tunings = {name: record.training and record.training.tuning for name, record in trained.items()}
    if idle := [name for name, tuning in tunings.items() if tuning and tuning.no_effect]:
        message = (
            f"Every hyperparameter setting of {listing(idle)} scored alike, so it was not really "
            "tuned. Check the names and ranges in its `search`."
        )
        return warning("unused_search", message, [], headline=True)
    searching = {name: spec for name, spec in contract.candidates.items() if spec.search}
    unused = [n for n, spec in searching.items() if (spec.budget or contract.design.budget) == 1]
    if not unused:
        return not_applicable("unused_search", "No search went unused.")
    message = (
        f"The `search` of {listing(unused)} was not used, because the budget is one "
        "configuration. Raise design.budget to tune."
    )
    return warning("unused_search", message, [], headline=True)


def _near_copies(contract: Contract) -> Check:
    fitted = [spec for spec in contract.candidates.values() if spec.module == "fitted"]
    kinds = Counter(_LINEAR.get(str(spec.family), spec.family or spec.estimator) for spec in fitted)
    if len(fitted) < 2:
        return not_applicable("near_copies", "Fewer than two models are fitted.")
    ((_, count),) = kinds.most_common(1)
    if count < 2 or 2 * count <= len(contract.candidates):
        message = "The candidates come from different families."
        return passed("near_copies", message)
    message = (
        f"{count} of the {len(contract.candidates)} candidates are near-copies of one family, so "
        "the comparison says little about other kinds of model. Tune one with `search`, and add "
        "another family."
    )
    return warning("near_copies", message, [])


def _incumbent_scored(contract: Contract, candidates: dict[str, ScoredCandidate]) -> Check:
    if not contract.incumbent:
        return not_applicable("incumbent_scored", "There is no incumbent.")
    if candidates[contract.incumbent].score(contract.primary) is not None:
        message = "The incumbent was scored on the same rows as its challengers."
        return passed("incumbent_scored", message)
    message = (
        f"The incumbent '{contract.incumbent}' has no score, so nothing could be compared with "
        "it. Mend it and run again."
    )
    return blocked("incumbent_scored", message, [])
