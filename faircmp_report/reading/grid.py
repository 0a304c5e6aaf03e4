"""A file's cells under their column names, before any column has a type."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from faircmp_report.contract.data import ReadOptions
from faircmp_report.result.data import Exclusion
from faircmp_report.utils import limits
from faircmp_report.utils.errors import InputError
from faircmp_report.utils.wording import count


class NoRows(InputError):
    """A file without cases, which does no harm as one part of a table."""


@dataclass(frozen=True)
class ReadRequest:
    """What is known about a file before it is opened."""

    file: str
    read: ReadOptions
    read_key: str  # where `read` stands in the contract, for hints
    expected: tuple[str, ...] = ()  # column names that help to find the sheet and the header

    def error(self, problem: str, hint: str = "") -> InputError:
        return InputError(f"{self.file}: {problem}", hint)

    def no_rows(self, problem: str = "has no rows of data.") -> NoRows:
        return NoRows(f"{self.file}: {problem}", "Export the table again, with its rows.")

    def option(self, name: str) -> str:
        return f"`{self.read_key}.{name}`"

    def check_bytes(self, size: int) -> None:
        if size > limits.DECOMPRESSED_BYTES:
            raise self.error(
                f"holds more than the limit of {limits.DECOMPRESSED_BYTES:,} bytes, uncompressed.",
                "Compare on fewer rows or columns.",
            )

    def check_size(self, rows: int, columns: int, is_partial: bool = False) -> None:
        """Refuses a table that is too large. `is_partial` says that there may be more to read."""
        sizes = (
            (columns, limits.COLUMNS, "columns", "Leave out the columns that no model uses."),
            (rows, limits.ROWS, "rows", "Compare on a random sample of the rows."),
            (rows * columns, limits.CELLS, "cells", "Compare on fewer rows or columns."),
        )
        for found, limit, noun, hint in sizes:
            if found > limit:
                least = "at least " * is_partial
                raise self.error(f"has {least}{found:,} {noun}; the limit is {limit:,}.", hint)


@dataclass(frozen=True)
class Grid:
    request: ReadRequest
    columns: dict[str, pa.ChunkedArray]  # text, or the numbers and dates that a format stores
    rows: np.ndarray  # each row's number, as a spreadsheet would show it
    facts: dict[str, str]
    excluded: list[Exclusion] = field(default_factory=list)
    has_header: bool = True
    categories: frozenset[str] = frozenset()  # columns that the format marks as categories
    original: dict[str, pd.Series] | None = None  # where the format has types of its own
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)  # by column and code
    parts: tuple[tuple[str, int], ...] = ()  # of several files, each one's name and length
    below_header: np.ndarray | None = None  # as `numbers`, where some rows may have been left out

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def numbers(self) -> np.ndarray:
        """Each row's number, from 1 below the header. Rows that were left out are counted."""
        return np.arange(1, len(self) + 1) if self.below_header is None else self.below_header

    def place(self, position: int) -> str:
        """A row's file, and its number there."""
        ends = np.cumsum([length for _, length in self.parts])
        file = self.parts[np.searchsorted(ends, position, "right")][0] if self.parts else None
        return f"{file or self.request.file}, row {self.rows[position]}"

    def renamed(self, own_names: dict[str, str]) -> "Grid":
        """Keeps only these columns, each renamed to its key."""
        columns = {name: self.columns[own] for name, own in own_names.items()}
        original = self.original and {name: self.original[own] for name, own in own_names.items()}
        labels = {n: self.value_labels[o] for n, o in own_names.items() if o in self.value_labels}
        categories = frozenset(name for name, own in own_names.items() if own in self.categories)
        return replace(
            self, columns=columns, original=original, value_labels=labels, categories=categories
        )


def distinct_names(written: Sequence[str], facts: dict[str, str]) -> list[str]:
    """Numbers each use of a repeated name, so that a contract cannot mean the wrong one."""
    uses = Counter(written)
    taken = set(written)
    names = []
    for name in written:
        if uses[name] > 1:
            number = 1
            while f"{name} ({number})" in taken:
                number += 1
            name = f"{name} ({number})"
            taken.add(name)
        names.append(name)
    if repeated := sum(times > 1 for times in uses.values()):
        facts["Repeated column names"] = f"{count(repeated, 'name')} numbered (1), (2), …"
    return names
