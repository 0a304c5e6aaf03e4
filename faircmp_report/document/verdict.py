"""The decision in one sentence, and what stands between it and sign-off."""

from dataclasses import dataclass

from faircmp_report.document import claims, decision_reasons, holdout, labels
from faircmp_report.document.alerts import alerts, topics
from faircmp_report.document.view import View
from faircmp_report.document.words import capital, count, named, plain, series

_NEXT_STEP = {
    "draft": "Run again without `--draft` to open them.",
    "nightly": "A person opens them with `faircmp run`.",
    "changed": "Bring fresh test rows, or put a reason on record with `--reopen`.",
}


@dataclass(frozen=True)
class Status:
    label: str
    tone: str
    why: str


def status(view: View) -> Status:
    if view.decision.ready:
        return _ready(view)
    if blocked := view.blocked:
        names = series(dict.fromkeys(labels.check(check.code) for check in blocked), 3)
        return Status(
            "Blocked",
            "bad",
            f"Not ready for sign-off: {count(len(blocked), 'check')} found a fault that could "
            f"make these results wrong ({names}). Remove the cause, or accept it in the "
            "contract with a reason.",
        )
    if view.decision.outcome == "none":
        return Status(
            "Nothing to approve",
            "warn",
            f"Not ready for sign-off: no model was chosen. {remedy(view)}",
        )
    if view.test.failed:
        return Status(
            "Test failed",
            "bad",
            f"Not ready for sign-off: {holdout.failure(view)}. Find the cause, then test "
            "on fresh rows; the test set never picks another model.",
        )
    because = view.test.closed_because or ""
    step = _NEXT_STEP.get("changed" if because == "nightly" and view.test.openings else because, "")
    return Status(
        "Draft",
        "warn",
        "Not ready for sign-off: the test rows are closed, because "
        f"{holdout.closed_because(view)}. {step}",
    )


def _ready(view: View) -> Status:
    """A reader who stops at a green line must have missed no warning."""
    tested = "" if view.test.status == "none" else ", and the model passed the holdout test"
    why = f"No blocking issues{tested}."
    if found := alerts(view):
        return Status("Ready for sign-off", "warn", f"{why} {capital(topics(found))}.")
    return Status("Ready for sign-off", "good", why)


def remedy(view: View) -> str:
    """What would let a later run choose a model."""
    if not view.scored:
        return "Mend the candidates and run again."
    if not view.decision.shortlist:
        return "It takes a candidate that meets every constraint."
    return claims.rows_to_settle(view) or "It takes more rows, or better features."


def headline(view: View) -> str:
    decision = view.decision
    if decision.selected is None:
        lead = "No model can be chosen" if view.blocked else "Adopt no model"
        return f"{lead}: {_why_none(view)}."
    who = _introduced(view, decision.selected)
    keeping = decision.outcome == "keep_incumbent"
    if decision.selected not in view.scored:
        return f"Decide nothing yet: the incumbent {who} could not be scored."
    if view.blocked:
        checks = "a check is" if len(view.blocked) == 1 else f"{len(view.blocked)} checks are"
        leaning = "the rules would keep" if keeping else "the comparison favours"
        return f"Decide nothing yet: {leaning} {who}, but {checks} blocked."
    if view.test.failed and keeping:
        return f"No challenger replaces {who}, but it failed on the test set and needs review."
    if view.test.failed:
        return f"Do not adopt {who}: it was chosen in validation, but failed on the test set."
    pending = "" if decision.ready else ", subject to the test set"
    if keeping:
        return f"Keep {who}{pending}: {_why_kept(view)}."
    incumbent = view.contract.incumbent
    replacing = f" in place of {view.name(incumbent)}" if incumbent else ""
    return f"Adopt {who}{replacing}{pending}: {_why_adopted(view, decision.selected)}."


def _introduced(view: View, name: str) -> str:
    candidate = view.candidate(name)
    tells_more = candidate.origin == "family" and candidate.description.lower() != name.lower()
    return named(plain(name)) + (f" ({candidate.description})" if tells_more else "")


def _why_none(view: View) -> str:
    if not view.scored:
        return "no candidate could be scored"
    if not view.decision.shortlist:
        return "no candidate meets every constraint"
    hurdles = [view.decision.standings[name].baseline for name in view.decision.shortlist]
    if all(hurdle and hurdle.withheld for hurdle in hurdles):
        return "the data are too thin to show that any beats the baseline"
    if len(view.scored) == 1:
        return "the only one scored is not shown to beat the baseline"
    return "none of the best is shown to beat the baseline"


def _why_kept(view: View) -> str:
    standings = view.decision.standings
    challengers = [name for name in view.scored if name != view.contract.incumbent]
    if not challengers:
        return "no challenger could be scored"
    if not any(standings[name].eligible for name in challengers):
        return "no challenger meets every constraint"
    hurdles = [standings[name].incumbent for name in view.decision.shortlist]
    if any(hurdle and hurdle.passed for hurdle in hurdles):
        return "no challenger is shown to beat both it and the baseline"
    eligible = "" if all(standings[name].eligible for name in challengers) else "eligible "
    return f"no {eligible}challenger is shown to be an improvement"


def _why_adopted(view: View, name: str) -> str:
    decision, metric = view.decision, view.metric
    hurdle = decision.standings[name].incumbent
    if decision.worse_than_leader:
        return (
            f"it scored worse than {view.name(decision.leader)} on {metric}, but wins the trade-off"
        )
    if decision.incumbent_protected is False:
        return "it beats the baseline, and meets a constraint that the incumbent misses"
    if hurdle and hurdle.by == "better":
        return f"it is shown to be better on {metric}"
    if hurdle and hurdle.passed:
        return f"it loses at most the agreed margin of {metric}, and wins the trade-off"
    if decision_reasons.runner_up(view):
        basis = "wins a tie on the trade-off" if decision.tie else "wins the trade-off"
        if decision.without_ratings:
            basis = f"wins on {decision_reasons.deciding_ratings(view)}"
        if name == decision.leader:
            return f"it has the best {view.among}score on {metric} and {basis}"
        if view.contract.decision.shortlist == "margin":
            return f"it comes close to the best {view.among}score on {metric} and {basis}"
        return f"it beats the baseline and {basis}"
    if len(view.scored) == 1:
        return f"it is shown to beat the baseline on {metric}"
    if len(decision.shortlist) > 1:
        return "it is the only one of the shortlist that is shown to beat the baseline"
    if len(decision_reasons.eligible(view)) == 1:
        return "it beats the baseline, and it alone meets every constraint"
    if unbeaten := claims.unbeaten(view, name):
        rivals = series(map(view.name, unbeaten), last="or")
        rivals = f"{len(unbeaten)} of its rivals" if unbeaten[2:] else rivals
        return f"it beats the baseline and leads on {metric}, but is not shown to beat {rivals}"
    baseline = "" if view.baseline_is_floor else "the baseline and "
    return f"it scored better on {metric} than {baseline}every {view.among}rival"
