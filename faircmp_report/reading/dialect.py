"""A text file's encoding, separator and quotation mark."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from faircmp_report.reading.cells import fold
from faircmp_report.reading.grid import ReadRequest
from faircmp_report.utils.files import ENCODINGS, detect_encoding

LONGEST_ROW = 1 << 22  # bytes
_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
_USUAL = [",", ";", "\t", "|"]
_AS_R_WRITES = re.compile(rb'"[^"\n]*"( "[^"\n]*")+\r?\n[^\r\n]* ')  # write.table's default


@dataclass(frozen=True)
class DelimitedText:
    utf8: bytes | Path  # a file that needs no decoding is not held in memory beside its cells
    line_ends: int
    last_quote: int  # the place of the last quotation mark, or -1
    encoding: str
    separator: str
    quote: str

    @property
    def facts(self) -> dict[str, str]:
        names = {character: name for name, character in _SEPARATORS.items()}
        separator = names.get(self.separator, self.separator)
        return {"Format": "delimited text", "Encoding": self.encoding, "Separator": separator}

    def open(self) -> pa.NativeFile:
        if isinstance(self.utf8, bytes):
            return pa.BufferReader(self.utf8)
        return pa.OSFile(bytes(self.utf8))

    def lines(self) -> Iterator[str]:
        with io.TextIOWrapper(self.open(), encoding="utf-8", newline="") as stream:
            yield from stream

    def records(self, lines: Iterable[str] | None = None, strict: bool = False) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))
        return csv.reader(
            lines or self.lines(), delimiter=self.separator, quotechar=self.quote,
            skipinitialspace=True, strict=strict,
        )  # fmt: skip

    def line_of(self, record: int) -> int:
        """Finds the line on which a record starts.

        Records count from 0, and may hold line breaks.
        """
        reader = self.records()
        for _ in islice(reader, record):
            pass
        return reader.line_num + 1


def as_text(utf8: bytes, encoding: str, path: Path | None, request: ReadRequest) -> DelimitedText:
    """Finds the dialect of delimited text.

    `path` is a file that holds just `utf8`, if there is one.
    """
    line_ends = utf8.count(b"\n") or utf8.count(b"\r")
    separator, quote = _find_dialect(utf8, request)
    return DelimitedText(path or utf8, line_ends, utf8.rfind(b'"'), encoding, separator, quote)


def as_utf8(content: bytes, request: ReadRequest) -> tuple[bytes, str]:
    encoding = request.read.encoding or detect_encoding(content)
    hint = f"Save it as UTF-8 CSV, Excel or Parquet, or set {request.option('encoding')}."
    hint += " The name of a compressed file must end in .gz, .bz2, .xz or .zip."
    if encoding is None:
        raise request.error("is not text in UTF-8, UTF-16 or Windows-1252.", hint)
    if encoding == "ascii" and not request.read.encoding:  # decoding would copy a large file twice
        return content.replace(b"\0", b""), "UTF-8"
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise request.error(f"cannot be read as {encoding}: {error}.", hint) from None
    return text.replace("\0", "").encode(), ENCODINGS.get(encoding, encoding)


def _find_dialect(content: bytes, request: ReadRequest) -> tuple[str, str]:
    if typed := request.read.separator:
        separator = _SEPARATORS.get(typed.lower(), typed.replace("\\t", "\t"))
        if len(separator.encode()) != 1 or separator in '"\r\n\0':
            raise request.error(
                f"'{typed}' cannot be a separator.",
                f"Set {request.option('separator')} to one character, or to tab.",
            )
        return separator, '"'
    if _AS_R_WRITES.match(content):
        return " ", '"'
    lines = content[:200_000].splitlines()[:30]
    sample = b"\n".join(line for line in lines if line.strip()).decode(errors="ignore")
    # Cells such as A|B|C mislead the library, so it is offered only what delimits a known name.
    names = {fold(name) for name in request.expected if not name.isdigit()}
    possible = [mark for mark in _USUAL if names & {*map(fold, re.split(f"[{mark}\n]", sample))}]
    usual, *others = possible or _USUAL
    if not any(mark in sample for mark in others) and ("'" not in sample or '"' in sample):
        return usual, '"'  # there is nothing to detect, and the library is slow to load
    import clevercsv

    dialect = clevercsv.Detector().detect(sample or ",", delimiters=possible or _USUAL)
    quote = "'" if dialect and dialect.quotechar == "'" and '"' not in sample else '"'
    return (dialect and dialect.delimiter) or usual, quote
