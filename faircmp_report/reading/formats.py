"""Reads a file into a grid, whatever its format."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

from faircmp_report.reading.arff_files import ARFF_START, read_arff
from faircmp_report.reading.delimited import read_delimited
from faircmp_report.reading.dialect import as_text, as_utf8
from faircmp_report.reading.frames import read_parquet
from faircmp_report.reading.grid import Grid, ReadRequest
from faircmp_report.reading.json_lines import JSON_START, read_json
from faircmp_report.reading.stats_files import read_stats_file, stats_format
from faircmp_report.reading.workbook import read_workbook
from faircmp_report.utils import limits
from faircmp_report.utils.wording import listing

_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
_SQLITE = b"SQLite format 3\0"
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bzip2", ".xz": "xz", ".zip": "zip"}
_OPENERS: dict[str, Callable[..., Any]] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
_DAMAGED = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


def read_grid(path: Path, request: ReadRequest) -> Grid:
    compression = _COMPRESSIONS.get(path.suffix.lower(), "")
    try:
        content = _read_bytes(path, compression, request)
    except _DAMAGED as error:
        reason = getattr(error, "strerror", None) or error
        raise request.error(f"cannot be read: {reason}.", "Save or copy it again.") from None
    if content.startswith((_ZIP, _OLD_EXCEL)):
        grid = read_workbook(content, request)
    elif content.startswith(_PARQUET):
        grid = read_parquet(content, request)
    elif content.startswith(_SQLITE):
        raise request.error("is a SQLite database.", "A contract reads it with `data.query`.")
    elif found := stats_format(content):
        grid = read_stats_file(content, *found, request)
    else:
        utf8, encoding = as_utf8(content, request)
        origin = path if not compression and utf8 == content else None
        del content
        if JSON_START.match(utf8):
            grid = read_json(utf8, request)
        elif ARFF_START.match(utf8):
            grid = read_arff(utf8, request)
        else:
            text = as_text(utf8, encoding, origin, request)
            del utf8
            grid = read_delimited(text, request)
    if compression:
        grid.facts["Compression"] = compression
    return grid


def is_parquet(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(_PARQUET)) == _PARQUET


def _read_bytes(path: Path, compression: str, request: ReadRequest) -> bytes:
    if compression == "zip":
        with zipfile.ZipFile(path) as archive:
            member = archive.getinfo(_only_table(archive.namelist(), request))
            request.check_bytes(member.file_size)
            return archive.read(member)
    with _OPENERS.get(compression, open)(path, "rb") as stream:
        # Measuring first keeps an oversized file out of memory.
        limit = limits.DECOMPRESSED_BYTES
        request.check_bytes(stream.seek(limit + 1) if compression else path.stat().st_size)
        stream.seek(0)
        return stream.read()


def _only_table(members: list[str], request: ReadRequest) -> str:
    files = [
        name
        for name in members
        if not name.endswith("/")
        and not PurePosixPath(name).name.lower().startswith((".", "readme"))
    ]
    if len(files) != 1:
        found = f"{len(files)} files: {listing(files)}" if files else "no table"
        raise request.error(f"the archive holds {found}.", "Unpack it and name one table.")
    return files[0]
