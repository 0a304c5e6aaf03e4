"""What is new tonight and needs a person."""

from collections.abc import Iterator

from faircmp_report.approval.diff import choice, findings
from faircmp_report.approval.diff.changes import differences
from faircmp_report.approval.diff.release import only_upgraded
from faircmp_report.approval.nightly.history import History, StoredNight
from faircmp_report.approval.stored import Stored
from faircmp_report.document.claims.health import concerns
from faircmp_report.document.words import one_line
from faircmp_report.result import Report, read_report


def alerts(history: History, signed: Stored | None, report: Report) -> tuple[list[str], bool]:
    """The alerts, and whether people now know of this run's decision.

    Findings are held against the night before, so that each wakes someone once. The decision is
    held against the last one that people know of, because a flip that timing noise caused was
    passed over in silence, and must be raised if it later gains a real cause.
    """
    previous = _later(history.entries[-1] if history.entries else None, signed)
    monitored = findings.monitored_limits(previous, report, _raised(history))
    others, sets_choice = _comparison_alerts(history, signed, previous, report)
    return [*(one_line(change.message) for change in monitored), *others], sets_choice


def open_concerns(history: History, report: Report) -> list[str]:
    """The keys of what has been raised about the model in use, and has not ended."""
    raised = _raised(history)
    return [each.key for each in concerns(report) if each.text or each.is_among(raised)]


def _raised(history: History) -> list[str]:
    return history.entries[-1].night.concerns if history.entries else []


def _comparison_alerts(
    history: History, signed: Stored | None, previous: Report | None, report: Report
) -> tuple[list[str], bool]:
    if not previous:
        failed = (change.message for change in choice.failed_test(None, report))
        return [*map(one_line, (*_blocks(report), *failed))], True
    monitored = list(findings.monitored_limits(previous, report))
    found = [change for change in differences(previous, report) if change not in monitored]
    if only_upgraded(previous, report):  # later nights are held against this release's decision
        return [one_line(change.message) for change in found if change.needs_person], True
    known = _later(known_choice(history), signed) or previous
    decided = list(choice.main_decision(known, report))
    overnight = list(choice.main_decision(previous, report))
    found = decided + [change for change in found if change not in overnight]
    messages = [one_line(change.message) for change in found if change.needs_person]
    return messages, all(change.needs_person for change in decided)


def known_choice(history: History) -> StoredNight | None:
    return next((entry for entry in reversed(history.entries) if entry.night.sets_choice), None)


def _later(entry: StoredNight | None, signed: Stored | None) -> Report | None:
    """Times have whole seconds. On a tie the signed run counts, since people have read it."""
    if signed and (not entry or signed.report.created >= entry.night.created):
        return signed.report
    return read_report(entry.folder) if entry else None


def _blocks(report: Report) -> Iterator[str]:
    if all(each.score(report.decision.primary) is None for each in report.candidates.values()):
        yield "No candidate could be scored."
    for check in report.checks:
        if check.status == "blocked":
            yield f"{check.code} blocks: {check.message}"
