"""From a path to a grid, whatever the format. The content decides, not the file's name."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

from faircmp_report.errors import listing
from faircmp_report.table.delimited import read_delimited
from faircmp_report.table.dialect import as_text
from faircmp_report.table.frames import read_parquet
from faircmp_report.table.grid import Grid, ReadRequest
from faircmp_report.table.workbook import read_workbook
from faircmp_report.utils import limits

_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
_COMPRESSIONS: dict[str, tuple[bytes, Callable[..., Any]]] = {
    "gzip": (b"\x1f\x8b", gzip.open),
    "bzip2": (b"BZh91AY", bz2.open),
    "xz": (b"\xfd7zXZ", lzma.open),
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_DAMAGED = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


def read_grid(path: Path, request: ReadRequest) -> Grid:
    try:
        _check_bytes(path.stat().st_size, request)
        content, compression = _unpack(path.read_bytes(), request)
    except _DAMAGED as error:
        reason = getattr(error, "strerror", None) or error
        raise request.error(f"cannot be read: {reason}.", "Save or copy it again.") from None
    if content.startswith((_ZIP, _OLD_EXCEL)):
        grid = read_workbook(content, request)
    elif content.startswith(_PARQUET):
        grid = read_parquet(content, request)
    else:
        text = as_text(content, None if compression else path, request)
        del content
        grid = read_delimited(text, request)
    if compression:
        grid.facts["Compression"] = compression
    return grid


def _unpack(content: bytes, request: ReadRequest) -> tuple[bytes, str]:
    for name, (signature, opener) in _COMPRESSIONS.items():
        if content.startswith(signature):
            with opener(io.BytesIO(content)) as stream:
                return _read_within_limit(stream, request), name
    if not content.startswith(_ZIP):
        return content, ""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        _check_bytes(sum(member.file_size for member in archive.infolist()), request)
        if _WORKBOOK_PARTS & set(archive.namelist()):
            return content, ""
        return archive.read(_only_table(archive.namelist(), request)), "zip"


def _read_within_limit(stream: io.BufferedIOBase, request: ReadRequest) -> bytes:
    # Measuring first keeps an oversized file out of memory.
    _check_bytes(stream.seek(limits.DECOMPRESSED_BYTES + 1), request)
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


def _check_bytes(size: int, request: ReadRequest) -> None:
    if size > limits.DECOMPRESSED_BYTES:
        raise request.error(
            f"holds more than the limit of {limits.DECOMPRESSED_BYTES:,} bytes, uncompressed.",
            "Compare on fewer rows or columns.",
        )
