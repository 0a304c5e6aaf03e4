"""Checks for comparisons of graded cases: outages, and measures that no rule guards."""

from faircmp_report.checks.context import AfterReading, AfterScoring, Need
from faircmp_report.checks.registry import Finding, blocked, check, passed, quoted, warning
from faircmp_report.decision.ungraded import WorstCase
from faircmp_report.utils.wording import count, series, share

_MANY_UNGRADED = 0.05
_MATERIAL_LOSS = {"share": 0.02, "other": 0.25}  # of the other candidate's figure

_LOGS = Need(lambda run: run.contract.reads_logs, "No candidate comes from an evaluation log.")
_MEASURES = Need(lambda run: run.contract.measures, "The cases have no further measures.")
_CHOICE = Need(lambda run: run.selected, "No candidate was chosen.")


@check("assumed_direction", AfterReading, _LOGS)
def check_direction(run: AfterReading) -> Finding:
    """Blocks when neither a log nor the contract says whether a scorer is better high or low.

    State it under `metrics.measures`, or for the score as `metrics.primary`.
    """
    assumed, contract = run.dataset.source.assumed, run.contract
    if not assumed:
        return passed("The better direction of each scorer is known.")
    measures = [name for name in assumed if name in contract.measures]
    names, fixes = [f"'{name}'" for name in measures], []
    if len(measures) < len(assumed):
        names.insert(0, "the score")
        fixes.append("set `metrics.primary` to `mean_score`, or `mean_loss` if lower is better")
    if measures:
        fixes.append("list each measure under `metrics.measures` as `higher` or `lower`")
    return blocked(
        f"This document takes higher to be better for {series(names)}, and the logs do not show "
        f"that it is. If it is not, the decision may be reversed. In the contract, {series(fixes)}."
    )


@check("ungraded_cases", AfterScoring, _LOGS, _CHOICE)
def check_ungraded(run: AfterScoring) -> Finding:
    """Blocks or warns when a log lacks grades, as after an outage.

    Evaluate those cases again. It blocks if they could change the choice.
    """
    name, left_out = str(run.selected), len(run.targets.ungraded or ())
    worst = WorstCase(run.contract, run.targets, run.evaluations, run.metrics_for, name)
    affected, cases = worst.affected, len(run.targets) + left_out
    fix, survives = "Evaluate those cases again.", run.survives_ungraded
    if affected and survives is None:
        survives = worst.assessed().decision.selected == name
    if affected and not survives:
        return blocked(
            f"'{name}' lacks a grade, or a repeat's grade, in {affected:,} of "
            f"{count(cases, 'case')}. It may have failed on the hard ones: were those grades "
            f"the worst, it would not be chosen. {fix}"
        )
    if left_out > _MANY_UNGRADED * cases:
        return warning(
            f"{count(left_out, 'case')} ({share(left_out, cases)}) lack some candidate's "
            f"grade and are left out for all, so the scores may flatter everyone. {fix}",
            headline=True,
        )
    if affected:
        lacks = f"it lacks in {count(affected, 'case')}"
        return passed(f"'{name}' would still be chosen were the grades that {lacks} the worst.")
    return passed(f"'{name}' has a grade for every case.")


@check("unknown_measure", AfterScoring, _MEASURES)
def check_unknown(run: AfterScoring) -> Finding:
    """Warns when a measure is unknown for some candidate, as the cost of cached replies is.

    Evaluate without the cache, or remove the measure.
    """
    named = {rule.metric for rule in run.contract.constraints}
    unknown = {
        measure: names
        for measure in run.contract.measures
        if (names := [n for n, each in run.candidates.items() if each.score(measure) is None])
        and (measure in named or len(names) < len(run.candidates))
    }
    if not unknown:
        return passed("Each measure is known for every candidate, or for none.")
    found = series(f"{run.metrics[m].label} of {quoted(names)}" for m, names in unknown.items())
    return warning(
        f"Too few cases record the {found}. A cached reply does not count, and what is unknown "
        "meets no constraint. Evaluate again with it recorded, and without the cache.",
        list(unknown),
        headline=any(measure in named or measure != "latency" for measure in unknown),
    )


@check("unguarded_measure", AfterScoring, _MEASURES, _CHOICE)
def check_unguarded(run: AfterScoring) -> Finding:
    """Warns when the choice is clearly worse on a measure that no constraint names.

    Add a constraint, or accept the loss.
    """
    contract, name = run.contract, str(run.selected)
    guarded = {contract.primary, *(rule.metric for rule in contract.constraints if not rule.within)}
    rivals = [contract.incumbent] if contract.incumbent else list(run.evaluations)
    losses = {
        measure: found[0]
        for measure in contract.measures
        if measure not in guarded
        and (found := [text for other in rivals if (text := _loss(run, measure, other))])
    }
    if not losses:
        return passed(f"'{name}' is not shown to be much worse on a measure without a constraint.")
    return warning(
        f"'{name}' is worse on {series(losses.values())}. No constraint limits "
        f"{'this' if len(losses) == 1 else 'these'}: add one, or accept the loss.",
        list(losses),
        headline=True,
    )


def _loss(run: AfterScoring, measure: str, other: str) -> str | None:
    metric, ours, theirs = run.metrics[measure], run.chosen, run.evaluations[other].predictions
    lead = ours and theirs and run.board.contrast(metric, ours, theirs, run.contract.equal_by)
    if not (lead and lead.is_below(0, run.board.confidence)):
        return None
    new, old = (run.candidates[n].score(measure) or 0.0 for n in (str(run.selected), other))
    if abs(new - old) < _MATERIAL_LOSS.get(metric.scale, _MATERIAL_LOSS["other"]) * abs(old):
        return None
    figures = [f"{each:,.0f}" if abs(each) >= 100 else f"{each:.3g}" for each in (new, old)]
    return f"{metric.label} ({figures[0]} against {figures[1]} for {quoted([other])})"
