"""Cells and rows that several sections share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from faircmp_report.document import numbers
from faircmp_report.document.blocks import Cell, Row, TableBlock, row
from faircmp_report.document.view import View
from faircmp_report.result.candidate import Score
from faircmp_report.result.report import BASELINE

MOST_PLOTTED, MOST_ACROSS = 10, 6
Columns = Mapping[str, Sequence[str | Cell]]
Facts = dict[str, Any] | None
"""What a section's template is given. None leaves the section out."""


def candidate_row(view: View, name: str, cells: Iterable[str | Cell]) -> Row:
    style = {BASELINE: "reference", view.decision.selected: "chosen"}.get(name, "")
    return row(view.row_name(name), *cells, style=style)


def candidate_rows(
    view: View, names: list[str], columns: Iterable[Sequence[str | Cell]]
) -> list[Row]:
    lines = zip(*columns, strict=True)
    return [candidate_row(view, name, cells) for name, cells in zip(names, lines, strict=False)]


def per_candidate(view: View, names: list[str], columns: Columns, align: str = "l") -> TableBlock:
    """Makes a table with a row for each candidate.

    The first key heads their names, and a column with no known value is left out.
    """
    first, known = next(iter(columns)), _known(columns)
    rows = candidate_rows(view, names, known.values()) if known else []
    return TableBlock("", [first, *known], rows, "", align)


def by_candidate(view: View, names: list[str], measures: Columns) -> TableBlock:
    """As `per_candidate`, but with a column for each candidate where that takes fewer lines."""
    known = _known(measures)
    if len(known) < len(names) <= MOST_ACROSS:
        rows = [row(measure, *cells) for measure, cells in known.items()]
        return TableBlock("", [next(iter(measures)), *map(view.row_name, names)], rows)
    return per_candidate(view, names, measures)


def _known(columns: Columns) -> Columns:
    unknown = (numbers.UNKNOWN, Cell(numbers.UNKNOWN))
    return {head: cells for head, cells in columns.items() if any(c not in unknown for c in cells)}


def with_interval(view: View, score: Score | None, metric: str | None = None) -> Cell:
    if score is None or score.score is None:
        return Cell(numbers.UNKNOWN)
    interval = view.span(score.interval, metric) if score.interval else ""
    return Cell(view.number(score.score, metric), interval)
