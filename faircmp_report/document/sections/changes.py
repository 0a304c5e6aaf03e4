"""What changed since the last signed run, or else the last run."""

from faircmp_report.document import numbers
from faircmp_report.document.blocks import Block, Cell, Section, TableBlock, TextBlock, row
from faircmp_report.document.view import View
from faircmp_report.document.words import capital, count, sentences, series
from faircmp_report.result.changes import Changes


def section(view: View) -> Section:
    changes = view.report.changes
    return Section("changes", "What changed", _blocks(changes) if changes else [])


def _blocks(changes: Changes) -> list[Block]:
    signed = f", signed by {series(changes.signed_by)}" if changes.signed_by else ""
    since = sentences(
        f"Compared with the run of {numbers.day(changes.since)} "
        f"(fingerprint {changes.since_fingerprint[:16]}){signed}.",
        "That sign-off is stale: its evidence has changed." if changes.stale else "",
    )
    if not changes.items:
        return [TextBlock("Nothing that matters has changed", [since])]
    urgent = sum(change.needs_person for change in changes.items)
    title = f"{count(urgent, 'change needs', 'changes need')} a person"
    rows = [
        row(
            capital(change.topic),
            change.message,
            Cell("Review", tone="bad") if change.needs_person else Cell("None", tone="quiet"),
        )
        for change in sorted(changes.items, key=lambda change: not change.needs_person)
    ]
    head = ["Topic", "Change", "Action"]
    return [TableBlock(title if urgent else "No change needs a person", head, rows, since, "lll")]
