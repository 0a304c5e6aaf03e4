"""Changes in what a comparison found."""

import math
from collections.abc import Iterator

from faircmp_report.approval.fields import figure
from faircmp_report.contract.rules import Constraint
from faircmp_report.document import labels
from faircmp_report.document.numbers import rough
from faircmp_report.document.view import View
from faircmp_report.document.words import plain
from faircmp_report.result import Report
from faircmp_report.result.candidate import Score
from faircmp_report.result.changes import Change
from faircmp_report.result.data import Check
from faircmp_report.utils import limits
from faircmp_report.utils.errors import listing

_MEETS = {
    "passed": "now meets",
    "failed": "now fails",
    "not_shown": "is no longer shown to meet",
    "unknown": "now has no value for",
}


def scores(old: Report, new: Report) -> Iterator[Change]:
    messages = [*_fits(old, new), *_movements(old, new), *_monitoring(old, new)]
    if not messages and old.digests.predictions != new.digests.predictions:
        messages.append("The predictions changed.")
    for message in messages:
        yield Change(topic="scores", message=message)


def _fits(old: Report, new: Report) -> Iterator[str]:
    for name, candidate in new.candidates.items():
        if name in old.candidates and old.candidates[name].status != candidate.status:
            yield f"{name} {'fits again' if candidate.status == 'ok' else 'now fails to fit'}."


def _movements(old: Report, new: Report) -> Iterator[str]:
    metric = new.decision.primary
    for name in (name for name in new.candidates if name in old.candidates):
        before, after = (run.candidates[name].metrics.get(metric) for run in (old, new))
        if not before or not after or before.score is None or after.score is None:
            continue
        if figure(before.score) != figure(after.score):
            yield (
                f"The {new.metrics[metric].label} of {name} went from {figure(before.score)} to "
                f"{figure(after.score)}{_against_uncertainty(before, after)}."
            )


def _against_uncertainty(before: Score, after: Score) -> str:
    """Says whether a score moved by more than its uncertainty.

    It treats the runs as independent, which errs toward chance where they share rows.
    """
    if not (before.interval and after.interval) or before.score is None or after.score is None:
        return ""
    chance = math.hypot(*((high - low) / 2 for low, high in (before.interval, after.interval)))
    side = "beyond" if abs(after.score - before.score) > chance else "within"
    return f", {side} its uncertainty of ±{rough(chance)}"


def _monitoring(old: Report, new: Report) -> Iterator[str]:
    watched, metric = new.test.monitoring, new.decision.primary
    if watched and watched != old.test.monitoring and metric in watched.metrics:
        yield (
            f"Monitoring: the frozen {watched.selected} has {new.metrics[metric].label} "
            f"{figure(watched.metrics[metric].score)} on {watched.rows:,} new rows."
        )


def constraints(old: Report, new: Report) -> Iterator[Change]:
    """Yields each constraint whose status changed.

    Only a model that is chosen, was chosen or is in use needs a person when it fails.
    """
    at_stake = {old.decision.selected, new.decision.selected, new.contract.incumbent}
    for row in new.decision.constraints:
        same = (
            before for before in old.decision.constraints if before.constraint == row.constraint
        )
        earlier = next((before.results for before in same), {})
        for name, result in row.results.items():
            if result.status != (earlier[name].status if name in earlier else "passed"):
                value = "" if result.value is None else f" ({figure(result.value)})"
                rule = _rule(new, row.constraint)
                yield Change(
                    topic="constraints",
                    message=f"{name} {_MEETS[result.status]} the constraint {rule}{value}.",
                    needs_person=result.status == "failed" and name in at_stake,
                )


def monitored_limits(old: Report | None, new: Report) -> Iterator[Change]:
    known = dict(_missed_in_monitoring(old)) if old else {}
    for rule, finding in _missed_in_monitoring(new):
        if rule not in known:
            yield Change(topic="constraints", message=finding, needs_person=True)


def _missed_in_monitoring(report: Report) -> Iterator[tuple[str, str]]:
    if not (watched := report.test.monitoring):
        return
    if watched.unavailable and watched.rows >= limits.SMALLEST_STRATUM:
        yield "", f"The frozen {watched.selected} cannot be monitored: {watched.unavailable}."
    for planned in watched.limits:
        found = watched.metrics.get(planned.metric, Score(score=None))
        low, high = found.comparable_interval or (-math.inf, math.inf)
        if high < planned.limit if planned.side == "min" else low > planned.limit:
            label = report.metrics[planned.metric].label + " per 1,000 cases" * planned.per_1000
            value = found.per_1000 if planned.per_1000 else found.score
            yield (
                f"{planned.metric} {watched.frozen_on}",
                f"The frozen {watched.selected} is past its monitoring limit: {label} is "
                f"{figure(value)} on {watched.rows:,} new rows, against {figure(planned.expected)} "
                f"expected and a limit of {figure(planned.limit)}.",
            )
    for limit in report.contract.constraints:
        score = watched.metrics.get(limit.metric or "")
        # A limit on a total or a stratum is not about these rows as a whole.
        if not score or limit.stratum or limit.by or report.metrics[limit.metric or ""].total:
            continue
        if _clearly_misses(score, limit):
            rule, rows = _rule(report, limit), f"{watched.rows:,} new rows ({figure(score.score)})"
            yield rule, f"The frozen {watched.selected} fails the constraint {rule} on {rows}."


def _clearly_misses(score: Score, limit: Constraint) -> bool:
    """Whether the whole interval misses a limit. New rows can be few, and are seen every night."""
    low, high = score.interval or (-math.inf, math.inf)
    too_low = isinstance(limit.min, float) and high < limit.min
    return too_low or (limit.max is not None and low > limit.max)


def _rule(report: Report, constraint: Constraint) -> str:
    return plain(labels.constraint(View(report), constraint))


def checks(old: Report, new: Report) -> Iterator[Change]:
    for check in new.checks:
        same = [c for c in old.checks if (c.code, c.status) == (check.code, check.status)]
        if check.status in ("blocked", "warning") and _is_new(check, same):
            blocks = check.status == "blocked"
            does = "blocks" if blocks else "warns"
            news = f"{does} on further columns" if same else f"now {does}"
            message = f"{check.code} {news}: {check.message}"
            yield Change(topic="checks", message=message, needs_person=blocks)
    blocking = [{c.code for c in run.checks if c.status == "blocked"} for run in (old, new)]
    for code in sorted(blocking[0] - blocking[1]):
        yield Change(topic="checks", message=f"{code} no longer blocks.")


def _is_new(check: Check, same: list[Check]) -> bool:
    known = {column for found in same for column in found.columns}
    return not same or not known.issuperset(check.columns)


def shift(old: Report, new: Report) -> Iterator[Change]:
    before, after = ({name for name, s in run.shift.items() if s.flagged} for run in (old, new))
    if shifted := sorted(after - before, key=lambda name: (-new.shift[name].psi, name)):
        largest = figure(new.shift[shifted[0]].psi)
        message = f"Recent rows have shifted in {listing(shifted)} (PSI up to {largest})."
        yield Change(topic="shift", message=message)
    if drifted := sorted(_past_drift_limit(new) - _past_drift_limit(old)):
        message = f"The chosen model relies on {listing(drifted)}, now past the limit for drift."
        yield Change(topic="shift", message=message, needs_person=True)
    if settled := sorted(before - after):
        yield Change(topic="shift", message=f"No shift is flagged any more in {listing(settled)}.")
    for message in _drift_findings(new):
        if message not in _drift_findings(old):
            yield Change(topic="shift", message=message)


def _past_drift_limit(report: Report) -> set[str]:
    if (plan := report.monitoring_plan) is None:
        return set()
    past = {name for name, s in report.shift.items() if s.flagged and s.psi > plan.drift_limit}
    return past.intersection(plan.drift_columns)


def _drift_findings(report: Report) -> Iterator[str]:
    recent = report.recent
    if recent and recent.base_rate and recent.base_rate.changed:
        yield "The target's mean is different in the recent rows."
    reweighted = recent.reweighting if recent else None
    if reweighted and not reweighted.withheld and not reweighted.same_decision:
        yield "Weighted to look like the recent rows, the comparison gives another decision."
