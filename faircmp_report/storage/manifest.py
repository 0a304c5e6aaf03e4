"""The digest of each file in an output folder, so that any later release can tell an edit."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from faircmp_report.contract.fields import Record
from faircmp_report.utils.digest import has_digest, sha256_of_file
from faircmp_report.utils.files import write_whole

NAME = "manifest.json"
WORD_COPY = "report.docx"  # listed so that a run knows it as ours, but people may edit or move it


class Entry(Record):
    size: int
    sha256: str


class _Manifest(Record):
    format: Literal[1] = 1
    files: dict[str, Entry]


def write_manifest(
    folder: Path, written: Iterable[Path], others: Mapping[str, Entry] | None = None
) -> Path:
    """Writes the manifest of the files `written`.

    `others` are files that were not written again, with the digests that they had.
    """
    files = {**(others or {}), **entries_of(folder, written)}
    write_whole(folder / NAME, _Manifest(files=files).model_dump_json(indent=1).encode() + b"\n")
    return folder / NAME


def read_manifest(folder: Path) -> dict[str, Entry] | None:
    """Reads a folder's manifest. None if it is missing or is not ours."""
    try:
        return _Manifest.model_validate_json((folder / NAME).read_bytes()).files
    except (OSError, ValidationError):
        return None


def entries_of(folder: Path, paths: Iterable[Path]) -> dict[str, Entry]:
    return {
        path.relative_to(folder).as_posix(): Entry(
            size=path.stat().st_size, sha256=sha256_of_file(path)
        )
        for path in paths
    }


def digests(entries: Mapping[str, Entry]) -> dict[str, str]:
    return {name: entry.sha256 for name, entry in entries.items()}


def is_inside(folder: Path, name: str) -> bool:
    """Whether the folder has this file, and not a link to one elsewhere."""
    path = folder / name
    return path.is_file() and path.resolve().is_relative_to(folder.resolve())


def altered_files(folder: Path) -> list[str]:
    """One sentence for each file that is not as it was written."""
    entries = read_manifest(folder)
    if entries is None:
        return [f"{NAME} is missing or damaged, so the files cannot be checked."]
    problems = []
    entries.pop(WORD_COPY, None)
    for name, entry in entries.items():
        # Signatures are appended to a PDF, and the PDF's own checks cover what was appended.
        size = entry.size if name.endswith(".pdf") else None
        if not is_inside(folder, name):
            problems.append(f"{name} is missing.")
        elif not has_digest(folder / name, entry.sha256, size):
            problems.append(f"{name} has been changed since it was written.")
    return problems
