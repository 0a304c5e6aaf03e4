"""The result in brief, for a ticket and for the terminal."""

from pathlib import Path

from faircmp_report.document import decision_reasons, numbers, verdict
from faircmp_report.document.alerts import alerts, foremost
from faircmp_report.document.brief import brief
from faircmp_report.document.environment import environment, fill
from faircmp_report.document.section_context import SectionWriter
from faircmp_report.document.view import View
from faircmp_report.document.words import clipped
from faircmp_report.result.report import BASELINE

MOST_ITEMS, MOST_LETTERS = 20, 500  # keeps a ticket comment well under 32,000 characters


def summary(view: View, templates: Path | None = None) -> str:
    found, changes = alerts(view), view.report.changes
    changed = sorted(changes.items, key=lambda item: not item.needs_person) if changes else []
    context = {
        "result": view.report.model_dump(mode="json"),
        "date": numbers.day(view.report.created),
        "headline": verdict.headline(view),
        "status": verdict.status(view),
        "lines": brief(view, SectionWriter(view, templates)),
        "table": comparison_rows(view),
        "alerts": [
            (item.topic, clipped(item.text, MOST_LETTERS)) for item in foremost(found, MOST_ITEMS)
        ],
        "more_alerts": len(found[MOST_ITEMS:]),
        "changes": [clipped(item.message, MOST_LETTERS) for item in changed[:MOST_ITEMS]],
        "more_changes": len(changed[MOST_ITEMS:]),
    }
    return fill(environment(templates), "summary.md", context)


def comparison_rows(view: View) -> list[list[str]]:
    names = [*view.everyone, BASELINE]
    scores = [view.score(name) for name in names]
    optional = {
        "± SD": [view.number(score.sd) for score in scores],
        f"{view.confidence} interval": [view.span(score.interval) for score in scores],
    }
    columns = [
        ["Candidate", *map(view.row_name, names)],
        [view.heading(view.primary), *(view.number(score.score) for score in scores)],
        *([head, *cells] for head, cells in optional.items() if set(cells) != {numbers.UNKNOWN}),
        ["Outcome", *(decision_reasons.standing(view, name) for name in view.everyone), ""],
    ]
    return [list(cells) for cells in zip(*columns, strict=True)]
