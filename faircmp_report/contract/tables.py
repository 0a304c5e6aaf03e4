"""What may stand for a table in a contract: a file, a folder, a glob, a list or a query."""

import glob
import os
import re
from itertools import takewhile
from pathlib import Path

_WILDCARD = re.compile(r"[*?[]")
_QUERY = re.compile(r"(select\s|with\s.*\bselect\s)", re.IGNORECASE | re.DOTALL)
_NOT_DATA = (".", "_", "~$", "readme")  # as Spark, Excel and people name what is no part


def is_query(text: object) -> bool:
    return isinstance(text, str) and bool(_QUERY.match(text))


def is_pattern(path: Path) -> bool:
    return bool(_WILDCARD.search(str(path))) and not os.path.exists(path)  # noqa: PTH110


def base_of(path: Path) -> Path:
    """Gives the folder in which a pattern starts to match; any other path is its own base."""
    if not is_pattern(path):
        return path
    known = next(parent for parent in path.parents if parent.is_dir())  # its name may hold a [
    rest = takewhile(lambda part: not _WILDCARD.search(part), path.relative_to(known).parts)
    return known.joinpath(*rest)


def files_of(path: Path) -> list[Path]:
    """Lists the files that a path stands for, in the order in which they are read."""
    base = base_of(path)
    found = [path]
    if is_pattern(path):
        names = glob.glob(str(path.relative_to(base)), root_dir=base, recursive=True)  # noqa: PTH207
        found = [base / name for name in names]
    elif not path.is_dir():
        return found if path.is_file() else []
    below = {
        Path(folder, name)
        for each in found
        for folder, _, names in os.walk(each, followlinks=True)
        for name in names
    }
    files = below | {each for each in found if each.is_file()}
    return sorted(file for file in files if all(map(_is_data, file.relative_to(base).parts)))


def _is_data(name: str) -> bool:
    return "=" in name or not name.lower().startswith(_NOT_DATA)
