"""Settles the decimal mark or the order of dates in a file that is given to an approved model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from faircmp_report.candidates.serving.model_input import ModelInput
from faircmp_report.reading.dates import DAY_FIRST, MONTH_FIRST, order_of
from faircmp_report.reading.parsing import ParsedColumn
from faircmp_report.reading.reader import ColumnReader

_LEAST_PROOF = 0.2  # of the dates; in a file that really has the other order, about 60% show it


def convention(
    reader: ColumnReader, each: ModelInput, parse: ParsedColumn, inputs: Sequence[ModelInput]
) -> str:
    """Takes what the file's cells show, or else the approved range, or else the approved way."""
    if "" in parse.ways:
        return ""
    others = [other for other in inputs if other.form == each.form and other.name != each.name]
    approved = each.way or _implied(reader, each, others)
    if len(parse.ways) == 1:
        _refuse_stray_date(reader, each.name, parse, approved)
        return next(iter(parse.ways))
    shown: set[str] = set()
    for other in others:
        if other.way in ("", approved) and other.name in reader.grid.columns:
            ways = reader.parsed(other.name, parse.kind, other.unit).ways.keys()
            shown |= ways & parse.ways.keys() if len(ways) == 1 else set()
    if len(shown) == 1:
        return shown.pop()
    hint = "Write it as 2024-01-31."
    if parse.kind == "number":
        hint = "Leave out the thousands marks, or add a closing 0 to the decimals."
        possible = [way for way, values in parse.ways.items() if not each.usual.far(values).any()]
        if len(possible) == 1:  # the readings differ by a factor of 1,000
            return possible[0]
        if each.unit is not None and reader.has_semicolons != each.semicolons:
            approved = ""
    if approved in parse.ways:
        return approved
    raise reader.ambiguous(each.name, parse, hint)


def _implied(reader: ColumnReader, each: ModelInput, others: list[ModelInput]) -> str:
    """The approved table's convention, for a column that did not need one there."""
    read = reader.grid.request.read
    declared = read.decimal if each.form == "number" else order_of(read.date_format or "")
    ways = {declared} if declared else {other.way for other in others if other.way}
    if len(ways) == 1:
        return ways.pop()
    return "." if each.form == "number" and not each.semicolons else ""


def _refuse_stray_date(reader: ColumnReader, name: str, parse: ParsedColumn, approved: str) -> None:
    """Keeps a few dates in the other order from swapping day and month in all the others."""
    if {approved, *parse.ways} != {DAY_FIRST, MONTH_FIRST}:
        return
    days = pd.Series(next(iter(parse.ways.values()))).dropna().dt.day
    proof = days.index[days > 12]
    if 0 < len(proof) < _LEAST_PROOF * len(days) or 1 == len(proof) < len(days):
        row = int(np.min(proof))
        problem = (
            f"'{reader.cell(name, row)}' does not have the {approved}, as the approved table did."
        )
        raise reader.cell_error(name, row, problem, "Correct it, or write all as 2024-01-31.")
