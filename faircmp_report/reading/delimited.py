"""CSV and its relatives."""

import csv
import re
from collections import Counter
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from faircmp_report.reading.cells import BLANKS, fold, is_blank, matches
from faircmp_report.reading.dialect import LONGEST_ROW, DelimitedText
from faircmp_report.reading.grid import Grid, ReadRequest
from faircmp_report.reading.labels import is_named_like_id
from faircmp_report.reading.layout import HEAD_ROWS, RULE, FileLayout, find_layout, is_note, to_grid
from faircmp_report.utils.errors import InputError
from faircmp_report.utils.wording import count

_FEWEST_SEPARATORS = 4  # in a cell that is taken for rows; an address may have fewer


def read_delimited(text: DelimitedText, request: ReadRequest) -> Grid:
    try:
        head = list(islice(text.records(), HEAD_ROWS))
        width = _usual_width(head)
        request.check_size(text.line_ends - 1, width)
        top = next((at for at, row in enumerate(head) if len(row) == width), 0) - 1
        if top >= 0 and _lacks_row_names(text, head, top, request):
            head[top] = ["", *head[top]]
        layout = find_layout(head, request)
        named = max((at + 1 for at, name in enumerate(layout.names) if name), default=width)
        request.check_size(0, named)
        columns = _read_body(text, layout.first_row, max(width, named), named, request)
    except (csv.Error, pa.ArrowInvalid):
        raise request.error(
            f"is not a table, or has a row of over {LONGEST_ROW:,} bytes.",
            "Look for a quotation mark that is never closed.",
        ) from None
    if layout.names:
        _check_beyond_header(text, columns, layout, request)
    return to_grid(columns, layout, request, text.facts)


def _usual_width(head: list[list[str]]) -> int:
    widths = Counter(len(record) for record in head if len(record) > 1)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _lacks_row_names(
    text: DelimitedText, head: list[list[str]], top: int, request: ReadRequest
) -> bool:
    """Whether each row starts with a name that has no field in the header, as R writes it."""
    names, rows = head[top], [row for row in head[top + 1 :] if len(row) > 1]
    expected = set(map(fold, request.expected))
    if request.read.header is False or (expected and not expected & set(map(fold, names))):
        return False
    if not rows or any(len(row) != len(names) + 1 for row in rows):
        return False
    first, second = ([row[at] for row in rows] for at in (0, 1))
    if len(set(first)) < len(rows) or not any(row[-1].strip(BLANKS) for row in rows):
        return False
    if is_named_like_id(names[0]) and len(set(second)) < len(rows):
        return False  # the first field is that id, and the header lacks another name
    line = next(islice(text.lines(), text.line_of(top + 1) - 1, None), "")
    return line.startswith('"') or first == [str(at + 1) for at in range(len(rows))]


def _read_body(
    text: DelimitedText, first: int, width: int, named: int, request: ReadRequest
) -> list[pa.ChunkedArray]:
    """Reads every record from `first` on. A record may lack or add only empty, unnamed fields."""
    irregular: dict[int, list[str]] = {}
    ragged: list[tuple[int, int]] = []

    def set_aside(row: Any) -> str:
        cells: list[str] = next(text.records([row.text]), [])
        if len(cells) == 1 and re.fullmatch(RULE, cells[0]) and "---" in cells[0]:
            cells *= named  # psql joins its dashes with another sign than the separator
        filled = [at for at, cell in enumerate(cells) if cell.strip(BLANKS)]
        if filled and not is_note(cells) and (len(cells) < named or filled[-1] >= width):
            ragged.append((row.number - 1, len(cells)))
            return "error"
        irregular[row.number - 1] = cells
        return "skip"

    start = sum(len(line.encode()) for line in islice(text.lines(), text.line_of(first) - 1))
    try:
        table = _parse(text, start, width, set_aside)
    except pa.ArrowInvalid:
        if not ragged:
            raise
        raise _ragged(text, first + ragged[0][0], ragged[0][1], named, request) from None
    table = _insert_irregular(table, irregular)
    if text.last_quote >= start and any(map(_has_line_break, table.columns)):
        _check_quotes(text, request)
        _check_swallowed_rows(text, table, first, request)
    if stray := _first_stray(table, irregular, named):
        raise _ragged(text, first + stray[0], stray[1], named, request)
    return table.columns


def _parse(text: DelimitedText, start: int, width: int, on_irregular: Any) -> pa.Table:
    """Parses from the byte `start` on. Without quotation marks, rows are far quicker to find."""
    schema = pa.schema([(str(position), pa.string()) for position in range(width)])
    reading = pyarrow.csv.ReadOptions(
        column_names=schema.names, use_threads=False, block_size=LONGEST_ROW
    )
    parsing = pyarrow.csv.ParseOptions(
        delimiter=text.separator, newlines_in_values=text.last_quote >= start,
        ignore_empty_lines=False, invalid_row_handler=on_irregular,
    )  # fmt: skip
    converting = pyarrow.csv.ConvertOptions(column_types=schema, check_utf8=False)
    with text.open() as stream:
        if start == stream.size():
            return schema.empty_table()
        stream.seek(start)
        return pyarrow.csv.read_csv(stream, reading, parsing, converting)


def _insert_irregular(table: pa.Table, irregular: dict[int, list[str]]) -> pa.Table:
    if not irregular:
        return table
    padded = {
        name: [cells[at] if at < len(cells) else "" for cells in irregular.values()]
        for at, name in enumerate(table.column_names)
    }
    whole = pa.concat_tables([table, pa.table(padded, table.schema)])
    if min(irregular) == len(table):
        return whole
    regular = np.delete(np.arange(len(whole)), list(irregular))
    return whole.take(np.argsort(np.concatenate([regular, list(irregular)])))


def _first_stray(
    table: pa.Table, irregular: dict[int, list[str]], named: int
) -> tuple[int, int] | None:
    """The place and length of a lone field that has data below it, and so is no footnote."""
    notes = {at for at, cells in irregular.items() if len(cells) < named and is_note(cells)}
    if not notes or named < 2:
        return None
    last = np.flatnonzero(~is_blank(table.column(1))).max(initial=-1)
    return (min(notes), len(irregular[min(notes)])) if min(notes) < last else None


def _check_beyond_header(
    text: DelimitedText, columns: list[pa.ChunkedArray], layout: FileLayout, request: ReadRequest
) -> None:
    for column in columns[len(layout.names) :]:
        if (filled := np.flatnonzero(~is_blank(column))).size:
            record = layout.first_row + int(filled[0])
            raise _ragged(text, record, len(columns), len(layout.names), request)


def _has_line_break(column: pa.ChunkedArray) -> bool:
    contents = (bytes(chunk.buffers()[2] or b"") for chunk in column.chunks)
    return any(b"\n" in content or b"\r" in content for content in contents)


def _check_quotes(text: DelimitedText, request: ReadRequest) -> None:
    """Refuses a quotation mark that is never closed, which would swallow the rows below it."""
    reader = text.records(strict=True)
    while True:
        start = reader.line_num + 1
        try:
            if next(reader, None) is None:
                return
        except csv.Error:
            if reader.line_num > start:
                raise _open_quote(request, start, "not closed") from None


def _check_swallowed_rows(
    text: DelimitedText, table: pa.Table, first: int, request: ReadRequest
) -> None:
    """Refuses two stray quotation marks in one column, which make one cell of the rows between.

    Text may look so by chance, but not in every cell of its column that has a line break.
    """
    last = table.num_columns - 1

    def holds_rows(cell: str, place: int) -> bool:
        marks = [line.count(text.separator) for line in re.findall(r"[^\r\n]+", f" {cell} ")]
        of_rows = [last - place, *[last] * (len(marks) - 2), place]
        return marks == of_rows and sum(marks) >= _FEWEST_SEPARATORS

    for place, column in enumerate(table.columns):
        rows = np.flatnonzero(_has_line_break(column) and matches(column, r"[\r\n]"))
        if len(rows) and all(holds_rows(column[row].as_py(), place) for row in rows):
            raise _open_quote(request, text.line_of(first + int(rows[0])), "closed only rows later")


def _open_quote(request: ReadRequest, line: int, then: str) -> InputError:
    return InputError(
        f"{request.file}, line {line}: a quotation mark is opened and {then}.",
        'Remove it, or quote the whole cell and double the mark inside: "5"" nail".',
    )


def _ragged(
    text: DelimitedText, record: int, found: int, width: int, request: ReadRequest
) -> InputError:
    return InputError(
        f"{request.file}, line {text.line_of(record)}: the row has {count(found, 'field')}, "
        f"but the table has {count(width, 'column')}.",
        "Add the missing fields, close a stray quotation mark, or quote a cell that holds the "
        f"separator. If that is not {text.separator!r}, set {request.option('separator')}.",
    )
