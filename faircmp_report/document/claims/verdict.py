"""The decision in one sentence, what stands between it and sign-off, and a signer's verdicts."""

from dataclasses import dataclass

from faircmp_report.document import labels
from faircmp_report.document.claims import comparisons, decision_reasons, doubts, holdout, tables
from faircmp_report.document.claims.alerts import alerts, topics
from faircmp_report.document.view import View
from faircmp_report.document.words import capital, named, plain
from faircmp_report.result.report import BASELINE
from faircmp_report.utils.wording import count, series

_NO_DRAFT = "Run again without `--draft` or `--no-record`"
_NEXT_STEP = {
    "draft": f"{_NO_DRAFT} to open them.",
    "nightly": "A person tests it with `faircmp run`.",
    "changed": "Bring fresh test rows, or put a reason on record with `--reopen`.",
}
# A signature stores one of these as its reason.
APPROVE, CONDITIONAL, REJECT = "Approved", "Approved with conditions", "Rejected"


@dataclass(frozen=True)
class Status:
    label: str
    tone: str
    why: str


def status(view: View) -> Status:
    if view.report.part_of:
        return Status("Not for sign-off", "warn", tables.part_status(view))
    if view.decision.ready:
        return _ready(view)
    if missing := view.tables_where(status="failed"):
        why = (
            f"{view.tables_named(missing)} could not be compared. `faircmp check` gives the cause."
        )
        return Status("Blocked", "bad", f"Not ready for sign-off: {why}")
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
    is_refuted = any(each.refutes(view.decision) for each in view.report.monitored.values())
    if is_refuted and not view.test.closed_because:
        why = "Not ready for sign-off: the model in use is past a limit on new rows. Find the cause"
        return Status("Under review", "bad", f"{why}, then use `faircmp run` for a new approval.")
    if view.test.status == "none":
        why = f"Not ready for sign-off: a draft was asked for. {_NO_DRAFT}."
        return Status("Draft", "warn", why)
    because = view.test.closed_because or ""
    step = _NEXT_STEP.get("changed" if because == "nightly" and view.test.openings else because, "")
    return Status(
        "Draft",
        "warn",
        f"Not ready for sign-off: {holdout.untested(view)}. {step}",
    )


def _ready(view: View) -> Status:
    """The status of a ready result, which is green only if there is no warning to miss."""
    tested = ", and the model passed the holdout test" if view.test.outcome == "confirmed" else ""
    why = f"No blocking issues{tested}."
    if found := alerts(view):
        return Status("Ready for sign-off", "warn", f"{why} {capital(topics(found))}.")
    return Status("Ready for sign-off", "good", why)


def remedy(view: View) -> str:
    """What would let a later run choose a model."""
    if not view.scored:
        return "Mend the candidates and run again."
    if not view.eligible:
        return "It takes a candidate that meets every constraint."
    if view.score(BASELINE).score is None:
        return "It takes a `baseline` that has a score."
    more = "more rows, or better features" if view.contract.data.target else "more cases"
    return comparisons.rows_to_settle(view) or f"It takes {more}."


def headline(view: View) -> str:
    if naming_a_table := tables.headline(view):
        return naming_a_table
    decision = view.decision
    if decision.selected is None:
        lead = "No model can be chosen" if view.blocked else "Adopt no model"
        return f"{lead}: {why_none(view)}."
    who = _introduced(view, decision.selected)
    keeping = decision.outcome == "keep_incumbent"
    if decision.selected not in view.scored:
        return f"Decide nothing yet: the incumbent {who} could not be scored."
    if view.blocked:
        checks = "a check is" if len(view.blocked) == 1 else f"{len(view.blocked)} checks are"
        leaning = "the plan would keep" if keeping else "the comparison favours"
        return f"Decide nothing yet: {leaning} {who}, but {checks} blocked."
    if view.test.failed and keeping:
        return f"No challenger replaces {who}, but it failed on the test set and needs review."
    if view.test.failed:
        return f"Do not adopt {who}: it was chosen in validation, but failed on the test set."
    if past := [name for name, each in view.report.monitored.items() if each.refutes(decision)]:
        where = f" in {view.tables_named(filter(None, past))}" if view.report.tables else ""
        return (
            f"Review {who}{where}: the version in use is past a limit on new rows, although "
            "validation still favours it."
        )
    pending = ", subject to the test set" if view.test.status == "closed" else ""
    if view.report.tables:
        who, pending = f"{who} for {tables.all_tables(view)}", f"{pending}: taken together,"
    else:
        pending += ":"
    if keeping:
        return f"Keep {who}{pending} {_why_kept(view)}."
    incumbent = view.contract.incumbent
    replacing = f" in place of {view.name(incumbent)}" if incumbent else ""
    return f"Adopt {who}{replacing}{pending} {_why_adopted(view, decision.selected)}."


def _introduced(view: View, name: str) -> str:
    candidate = view.candidate(name)
    tells_more = candidate.origin == "family" and candidate.description.lower() != name.lower()
    return named(plain(name)) + (f" ({candidate.description})" if tells_more else "")


def why_none(view: View) -> str:
    if not view.scored:
        return "no candidate could be scored"
    if not view.eligible:
        return "no candidate meets every constraint"
    if view.score(BASELINE).score is None:
        return f"the baseline has no {view.metric}, so nothing can be shown to beat it"
    standings = [view.decision.standings[name] for name in view.eligible]
    if all(each.baseline and each.baseline.withheld for each in standings):
        if view.baseline_is_floor:
            return "the cases are too few, or too alike, to judge any"
        return "the data are too thin to show that any beats the baseline"
    reference = _references(view)
    if len(view.scored) == 1:
        return f"the only one scored is not shown to beat {reference}"
    nobody = view.methods.nobody or f"no {view.eligible_prefix}candidate"
    return f"{nobody} is shown to beat {reference}"


def _references(view: View) -> str:
    """Names what a candidate had to beat, with chance where that stopped one."""
    if view.baseline_is_floor:
        return "the worst score"
    by_chance = any(each.stage == "not_above_chance" for each in view.decision.standings.values())
    return "both the baseline and chance" if by_chance else "the baseline"


def _why_kept(view: View) -> str:
    standings = view.decision.standings
    challengers = [name for name in view.scored if name != view.contract.incumbent]
    if not challengers:
        return "no challenger could be scored"
    if not any(standings[name].eligible for name in challengers):
        rows = view.decision.constraints
        failed = {n for row in rows for n, each in row.results.items() if each.status == "failed"}
        meets = "meets" if failed >= set(challengers) else "is shown to meet"
        return f"no challenger {meets} every constraint"
    if view.score(BASELINE).score is None:
        return why_none(view)
    stopped = {
        each.stage for each in standings.values() if each.incumbent and each.incumbent.passed
    }
    if "not_above_chance" in stopped:
        return "no challenger is shown to beat both it and chance"
    if "not_above_baseline" in stopped:
        return f"no challenger is shown to beat both it and {_references(view)}"
    if view.contract.decision.replace_if == "no_worse":
        return f"no {view.eligible_prefix}challenger is shown to be no worse"
    eligible = "" if all(standings[name].eligible for name in challengers) else "eligible "
    return f"no {eligible}challenger is shown to be an improvement"


def _why_adopted(view: View, name: str) -> str:
    decision, metric = view.decision, view.metric
    hurdle = decision.standings[name].incumbent
    if decision.worse_than_leader and decision.leader in decision.passed:
        return (
            f"it scored worse than {view.name(decision.leader)} on {metric}, but wins the trade-off"
        )
    beats = "" if view.baseline_is_floor else "beats the baseline and "
    if decision.incumbent_protected is False:
        first = "" if view.baseline_is_floor else "beats the baseline, and "
        return f"it {first}meets a constraint that the incumbent misses"
    if hurdle and hurdle.by == "better":
        return f"it is shown to be better on {metric}"
    if hurdle and hurdle.by == "no_worse":
        return (
            f"it loses at most {view.the_margin} of {metric}, which is all that the contract asks"
        )
    if hurdle and hurdle.passed:
        return f"it loses at most {view.the_margin} of {metric}, and wins the trade-off"
    if decision.matrix and decision_reasons.runner_up(view):
        basis = "wins a tie on the trade-off" if decision.tie else "wins the trade-off"
        if decision.without_ratings:
            basis = f"wins on {decision_reasons.deciding_ratings(view)}"
        if name == decision.leader:
            return f"it has the best {view.eligible_prefix}score on {metric} and {basis}"
        if view.contract.decision.shortlist == "margin" and decision.leader in decision.shortlist:
            return f"it comes close to the best {view.eligible_prefix}score on {metric} and {basis}"
        return f"it {beats}{basis}"
    if len(view.scored) == 1:
        return f"it is shown to beat {_references(view)} on {metric}"
    if len(decision.shortlist) > len(decision.passed) == 1:
        return "it is the only one of the shortlist that is shown to beat the baseline"
    if name != decision.leader:
        return f"it is the best on {metric} of those that are shown to beat {_references(view)}"
    if len(view.eligible) == 1:
        first = "" if view.baseline_is_floor else "it beats the baseline, and "
        return f"{first}it alone meets every constraint"
    if comparisons.unbeaten(view, name):
        return f"it {beats}has the {labels.best_score(view)}, though no model is clearly best"
    if doubts.untuned_rival(view):
        rivals = "rivals that were not all" if view.scored[2:] else "a rival that was not"
        return f"it scored best on {metric}, against {rivals} tuned"
    baseline = "" if view.baseline_is_floor else "the baseline and "
    return f"it scored better on {metric} than {baseline}every {view.eligible_prefix}rival"


def offered(ready: bool) -> list[str]:
    """Lists the verdicts that a PDF viewer offers to a signer."""
    return [APPROVE, CONDITIONAL, REJECT] if ready else [REJECT]
