"""The summary that stands on a ticket beside the document."""

import re
import textwrap

from faircmp_report import document
from faircmp_report.approval.stored import Stored
from faircmp_report.document.words import as_markdown, named

_LONGEST = 28_000  # characters; Jira has the lowest limit, at 32,767 for a whole comment
_WIDTH = 100


def heading(stored: Stored) -> str:
    """The post's heading. It holds none of the user's words, so it needs no escaping."""
    verdicts = [field.verdict for field in (stored.pdf.signed if stored.pdf else [])]
    if any(verdict and verdict.word and not verdict.approves for verdict in verdicts):
        return "REJECTED: a signer has rejected this model comparison"
    if not stored.report.decision.ready:
        return "DRAFT: this model comparison is not ready for sign-off"
    if stored.signed_by:
        return "Model comparison: a copy with signatures"
    return "Model comparison: ready for sign-off, and not yet signed"


def markdown(stored: Stored) -> str:
    """The summary as Markdown.

    The user's words are in code spans, where they are no markup, mention or quick action.
    """
    return _bounded(_lines(stored))


def plain_text(stored: Stored) -> str:
    """The summary for a system that has no Markdown. The user's words are not escaped."""
    lines = []
    for line in _lines(stored):
        if line.startswith("|:"):
            lines += _aligned(document.comparison_rows(stored.report))
        elif not line.startswith("|"):
            bare = re.sub(r"`([^`]*)`|\*\*|^#+ ", r"\1", line)
            indent = "  " if bare.startswith("- ") else ""
            lines.append(
                textwrap.fill(bare, _WIDTH, subsequent_indent=indent, break_on_hyphens=False)
            )
    return _bounded(lines)


def _lines(stored: Stored) -> list[str]:
    return [*document.summary(stored.report).splitlines(), *_signatures(stored)]


def _signatures(stored: Stored) -> list[str]:
    if not (stored.pdf and stored.pdf.signed):
        return []
    lines = ["", "### Signatures, as claimed: check them with `faircmp verify`", ""]
    for field in stored.pdf.fields:
        standing = named(f"{field.signer}, {field.verdict}") if field.verdict else "open"
        lines.append("- " + as_markdown(f"{named(field.role)}: {standing}"))
    return lines


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _bounded(lines: list[str]) -> str:
    text = "\n".join(lines)
    if len(text) <= _LONGEST:
        return text
    # Cut between lines, since half a code span protects nothing.
    return text[:_LONGEST].rpartition("\n")[0] + "\n\nThe document has the rest."
