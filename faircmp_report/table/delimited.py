"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.csv

from faircmp_report.errors import InputError
from faircmp_report.table.cells import BLANKS, is_blank
from faircmp_report.table.grid import Grid, Request
from faircmp_report.table.layout import HEAD_ROWS, Layout, find_layout, is_note, to_grid
from faircmp_report.table.wording import count

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_BLOCK_BYTES = 1 << 22  # also the longest row


@dataclass(frozen=True)
class _Text:
    content: bytes  # UTF-8
    separator: str
    quote: str

    def records(self, strict: bool = False) -> Any:
        return self.reader(_lines(self.content), strict)

    def reader(self, lines: Any, strict: bool = False) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), _BLOCK_BYTES))
        return csv.reader(
            lines, delimiter=self.separator, quotechar=self.quote,
            skipinitialspace=True, strict=strict,
        )  # fmt: skip

    def line_of(self, record: int) -> int:
        """Where a record starts. Records count from 0, and one may hold line breaks."""
        reader = self.records()
        for _ in islice(reader, record):
            pass
        return reader.line_num + 1


def read_delimited(content: bytes, request: Request) -> Grid:
    content, encoding = _as_utf8(content, request)
    text = _find_dialect(content, request)
    try:
        head = list(islice(text.records(), HEAD_ROWS))
        width = _usual_width(head)
        request.check_size((content.count(b"\n") or content.count(b"\r")) - 1, width)
        layout = find_layout(head, request)
        named = max((at + 1 for at, name in enumerate(layout.names) if name), default=width)
        width = max(width, named)
        columns = _read_body(text, layout.first_row, width, named, request)
        if layout.names:
            _check_beyond_header(text, columns, layout, request)
    except (csv.Error, pa.ArrowInvalid):
        raise request.error(
            f"is not a table, or has a row of over {_BLOCK_BYTES:,} bytes.",
            "Look for a quotation mark that is never closed.",
        ) from None
    names = {character: name for name, character in _SEPARATORS.items()}
    separator = names.get(text.separator, text.separator)
    facts = {"Format": "delimited text", "Encoding": encoding, "Separator": separator}
    return to_grid(columns, layout, request, facts)


def _as_utf8(content: bytes, request: Request) -> tuple[bytes, str]:
    encoding = request.read.encoding
    hint = f"Save it as UTF-8 CSV, Excel or Parquet, or set {request.option('encoding')}."
    if encoding is None and content.isascii():
        return content.replace(b"\0", b""), "UTF-8"
    if encoding is None:
        match = charset_normalizer.from_bytes(
            content, cp_isolation=list(_ENCODINGS), threshold=1, preemptive_behaviour=False
        ).best()
        if match is None:
            raise request.error("is not text in UTF-8, UTF-16 or Windows-1252.", hint)
        encoding = match.encoding
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise request.error(f"cannot be read as {encoding}: {error}.", hint) from None
    return text.replace("\0", "").encode(), _ENCODINGS.get(encoding, encoding)


def _lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")


def _find_dialect(content: bytes, request: Request) -> _Text:
    if typed := request.read.separator:
        separator = _SEPARATORS.get(typed.lower(), typed.replace("\\t", "\t"))
        if len(separator.encode()) != 1 or separator in '"\r\n\0':
            raise request.error(
                f"'{typed}' cannot be a separator.",
                f"Set {request.option('separator')} to one character, or to tab.",
            )
        return _Text(content, separator, '"')
    import clevercsv

    lines = [line.rstrip("\r\n") for line in islice(_lines(content), 30) if line.strip()]
    fitting = np.searchsorted(np.cumsum([len(line) for line in lines]), 10_000)
    sample = "\n".join(lines[: max(fitting, 4)])[:200_000]
    dialect = clevercsv.Detector().detect(sample, delimiters=list(",;\t|")) if sample else None
    quote = "'" if dialect and dialect.quotechar == "'" else '"'
    return _Text(content, (dialect and dialect.delimiter) or ",", quote)


def _usual_width(head: list[list[str]]) -> int:
    widths = Counter(len(record) for record in head if len(record) > 1)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _read_body(
    text: _Text, first: int, width: int, named: int, request: Request
) -> list[pa.ChunkedArray]:
    """Every record from `first` on. A record may lack or add only empty, unnamed fields."""
    irregular: dict[int, list[str]] = {}
    ragged: list[tuple[int, int]] = []

    def set_aside(row: Any) -> str:
        cells = next(text.reader([row.text]), [])
        filled = [at for at, cell in enumerate(cells) if cell.strip(BLANKS)]
        if filled and not is_note(cells) and (len(cells) < named or filled[-1] >= width):
            ragged.append((row.number - 1, len(cells)))
            return "error"
        irregular[row.number - 1] = cells
        return "skip"

    try:
        table = _parse(text, first, width, set_aside)
    except pa.ArrowInvalid:
        if not ragged:
            raise
        raise _ragged(text, first + ragged[0][0], ragged[0][1], named, request) from None
    if b'"' in text.content and any(_has_line_break(column) for column in table.columns):
        _check_quotes(text, request)
    table = _put_back(table, irregular)
    if stray := _first_stray(table, irregular, named):
        raise _ragged(text, first + stray[0], stray[1], named, request)
    return table.columns


def _parse(text: _Text, first: int, width: int, on_irregular: Any) -> pa.Table:
    above = islice(_lines(text.content), text.line_of(first) - 1)
    body = pa.py_buffer(text.content)[sum(len(line.encode()) for line in above) :]
    schema = pa.schema([(str(position), pa.string()) for position in range(width)])
    if not body.size:
        return schema.empty_table()
    return pyarrow.csv.read_csv(
        pa.BufferReader(body),
        pyarrow.csv.ReadOptions(
            column_names=schema.names, use_threads=False, block_size=_BLOCK_BYTES
        ),
        pyarrow.csv.ParseOptions(
            delimiter=text.separator, newlines_in_values=True,
            ignore_empty_lines=False, invalid_row_handler=on_irregular,
        ),
        pyarrow.csv.ConvertOptions(column_types=schema, check_utf8=False),
    )  # fmt: skip


def _put_back(table: pa.Table, irregular: dict[int, list[str]]) -> pa.Table:
    if not irregular:
        return table
    mended = {
        name: [cells[at] if at < len(cells) else "" for cells in irregular.values()]
        for at, name in enumerate(table.column_names)
    }
    whole = pa.concat_tables([table, pa.table(mended, table.schema)])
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
    text: _Text, columns: list[pa.ChunkedArray], layout: Layout, request: Request
) -> None:
    for column in columns[len(layout.names) :]:
        if (filled := np.flatnonzero(~is_blank(column))).size:
            record = layout.first_row + int(filled[0])
            raise _ragged(text, record, len(columns), len(layout.names), request)


def _has_line_break(column: pa.ChunkedArray) -> bool:
    buffers = (chunk.buffers()[2] for chunk in column.chunks)
    return any(buffer and re.search(b"[\r\n]", memoryview(buffer)) for buffer in buffers)


def _check_quotes(text: _Text, request: Request) -> None:
    """A quotation mark that is never closed would swallow the rows below it."""
    reader = text.records(strict=True)
    while True:
        start = reader.line_num + 1
        try:
            if next(reader, None) is None:
                return
        except csv.Error:
            if reader.line_num > start:
                raise InputError(
                    f"{request.file}, line {start}: a quotation mark is opened and not closed.",
                    'Remove it, or quote the whole cell and double the mark inside: "5"" nail".',
                ) from None


def _ragged(text: _Text, record: int, found: int, width: int, request: Request) -> InputError:
    return InputError(
        f"{request.file}, line {text.line_of(record)}: the row has {count(found, 'field')}, "
        f"but the table has {count(width, 'column')}.",
        "Add the missing fields, close a stray quotation mark, or quote a cell that holds the "
        f"separator. If the separator is not {text.separator!r}, set {request.option('separator')}.",
    )
