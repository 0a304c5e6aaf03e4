"""The digest of each file in an output folder, so that any later release can tell an edit."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from faircmp_report.contract.fields import Record
from faircmp_report.files import write_whole

NAME = "manifest.json"


class _Entry(Record):
    size: int
    sha256: str


class _Manifest(Record):
    format: Literal[1] = 1
    files: dict[str, _Entry]


def write_manifest(folder: Path, written: Iterable[Path], *, keep_others: bool = False) -> Path:
    """With `keep_others`, a file that was not written again keeps the digest that it had."""
    earlier = _read(folder) if keep_others else None
    files = dict(earlier.files) if earlier else {}
    for path in written:
        files[path.relative_to(folder).as_posix()] = _entry(path)
    write_whole(folder / NAME, _Manifest(files=files).model_dump_json(indent=1).encode() + b"\n")
    return folder / NAME


def altered_files(folder: Path) -> list[str]:
    """One sentence for each file that is not as it was written."""
    manifest = _read(folder)
    if manifest is None:
        return [f"{NAME} is missing or damaged, so the files cannot be checked."]
    problems = []
    for name, entry in manifest.files.items():
        path = folder / name
        if not (path.is_file() and path.resolve().is_relative_to(folder.resolve())):
            problems.append(f"{name} is missing.")
        elif not _matches(path, entry):
            problems.append(f"{name} has been changed since it was written.")
    return problems


def _matches(path: Path, entry: _Entry) -> bool:
    if path.suffix != ".pdf":
        return _entry(path) == entry
    # Signatures are appended to a PDF, and the PDF's own checks cover what was appended.
    return hashlib.sha256(path.read_bytes()[: entry.size]).hexdigest() == entry.sha256


def _entry(path: Path) -> _Entry:
    with path.open("rb") as stream:
        sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
    return _Entry(size=path.stat().st_size, sha256=sha256)


def _read(folder: Path) -> _Manifest | None:
    try:
        return _Manifest.model_validate_json((folder / NAME).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
