"""What changed between two runs, and whether it needs a person."""

from pathlib import Path

from faircmp_report.approval.diff import choice, findings, setting
from faircmp_report.approval.stored import Stored, open_stored
from faircmp_report.approval.text import moment, one_line
from faircmp_report.result import Report
from faircmp_report.result.changes import Change, Changes
from faircmp_report.utils.progress import Progress

_TOPICS = (
    choice.decision,
    findings.constraints,
    findings.monitored_limits,
    findings.checks,
    findings.scores,
    findings.shift,
    setting.data,
    setting.contract,
    setting.templates_and_logo,
    setting.versions,
)


def diff(old_path: Path, new_path: Path, progress: Progress) -> Changes:
    old, new = open_stored(old_path), open_stored(new_path)
    changes = changes_since(old, new.report)
    for path, run in ((old_path, old), (new_path, new)):
        if problems := run.problems():
            progress.warn(f"{path} is not as it was written. {problems[0]} Run `faircmp verify`.")
            changes = changes.model_copy(update={"stale": bool(changes.signed_by)})
    return changes


def changes_since(old: Stored, new: Report) -> Changes:
    return Changes(
        since=old.report.created,
        since_fingerprint=old.report.fingerprint,
        signed_by=old.signed_by,
        stale=bool(old.signed_by) and old.report.fingerprint != new.fingerprint,
        items=differences(old.report, new),
    )


def differences(old: Report, new: Report) -> list[Change]:
    """Those that need a person come first."""
    items = [change for topic in _TOPICS for change in topic(old, new)]
    return sorted(items, key=lambda change: not change.needs_person)


def signature_standing(signed_by: list[str], stale: bool) -> str:
    """It never says "signed off": a role may have rejected it."""
    standing = "That is stale: its evidence has changed" if stale else "The evidence is the same"
    return f"signed by {', '.join(signed_by)}. {standing}."


def describe(changes: Changes) -> list[str]:
    run = f"the run of {moment(changes.since)} (fingerprint {changes.since_fingerprint[:16]})"
    lines = [f"What changed since {run}:" if changes.items else f"Nothing changed since {run}."]
    for change in changes.items:
        mark = "Needs a person: " if change.needs_person else ""
        lines.append(f"- [{change.topic}] {mark}{change.message}")
    if changes.signed_by:
        lines.append(f"That run was {signature_standing(changes.signed_by, changes.stale)}")
    return [one_line(line) for line in lines]
