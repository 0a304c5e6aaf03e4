"""Cells and rows that several sections share."""

from collections.abc import Iterable, Sequence

from faircmp_report.document import numbers
from faircmp_report.document.blocks import Cell, Row, TableBlock, row
from faircmp_report.document.view import View
from faircmp_report.document.words import count
from faircmp_report.result.candidate import Score
from faircmp_report.result.report import BASELINE

MOST_PLOTTED, MOST_ACROSS = 10, 6


def left_off(view: View, shown: int) -> str:
    rest = len(view.scored) - shown
    return f"The figure leaves out {count(rest, 'candidate')}." if rest > 0 else ""


def candidate_row(view: View, name: str, cells: Iterable[str | Cell]) -> Row:
    style = {BASELINE: "reference", view.decision.selected: "chosen"}.get(name, "")
    return row(view.row_name(name), *cells, style=style)


def candidate_rows(
    view: View, names: list[str], columns: Iterable[Sequence[str | Cell]]
) -> list[Row]:
    lines = zip(*columns, strict=True)
    return [candidate_row(view, name, cells) for name, cells in zip(names, lines, strict=False)]


def by_candidate(
    view: View, title: str, names: list[str], measures: dict[str, list[str]], caption: str = ""
) -> TableBlock:
    """A few measures of each candidate, laid out whichever way takes fewer lines."""
    if len(measures) < len(names) <= MOST_ACROSS:
        rows = [row(measure, *cells) for measure, cells in measures.items()]
        return TableBlock(title, ["Measure", *map(view.short, names)], rows, caption)
    rows = candidate_rows(view, names, measures.values())
    return TableBlock(title, ["Candidate", *measures], rows, caption)


def known_columns(columns: dict[str, list[str]]) -> dict[str, list[str]]:
    return {head: cells for head, cells in columns.items() if set(cells) != {numbers.UNKNOWN}}


def with_interval(view: View, score: Score | None, metric: str | None = None) -> Cell:
    if score is None or score.score is None:
        return Cell(numbers.UNKNOWN)
    interval = view.span(score.interval, metric) if score.interval else ""
    return Cell(view.number(score.score, metric), interval)
