"""Rows inside a table that add up the rows above them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from faircmp_report.reading.cells import NO_QUANTITY, Levels, is_blank, is_text
from faircmp_report.reading.numbers import plain_numbers, read_numbers

_WORDS = r"(sub[- ]?|sous[- ])?total(s|e)?|totaal|sum|(zwischen)?summe|gesamt\w*|\w*ergebnis"
_LABEL = rf"(?i)^\W*({_WORDS})(\W|$)|\W({_WORDS})\W*$|[小合][计計]"
_PLAIN_LABEL = r"(?i)sub[- ]?total|sous[- ]total|zwischensumme|小[计計]"
_STEMS = (b"tota", b"sum", b"gesamt", b"ergebnis", "计".encode(), "計".encode())
_MOST = 0.8  # of the rows with such a label must add up, or it is a level like any other
_REACH = 1000  # earlier subtotals at which a group may begin


def find_subtotals(columns: list[pa.ChunkedArray], rows: np.ndarray) -> np.ndarray:
    """Marks the subtotals among `rows`. A label is not enough: "Total" may be a kind of loss."""
    found = np.zeros(len(rows), dtype=bool)
    numbers: list[np.ndarray] | None = None
    for column in filter(_may_hold_label, columns):
        labelled = _matching(column, _LABEL)[rows]
        if not labelled.any() or labelled.mean() > 0.5:
            continue
        numbers = numbers or [way[rows] for each in columns for way in as_numbers(each)[:2]]
        if _add_up(labelled, found, numbers):
            found |= labelled
        elif (plain := _matching(column, _PLAIN_LABEL)[rows]).any():
            gaps = np.sum([is_blank(each)[rows] for each in columns], axis=0)
            found |= plain & (gaps[plain].min() > np.median(gaps[~plain]))
    return found


def as_numbers(column: pa.ChunkedArray) -> list[np.ndarray]:
    """Reads a column as numbers under each decimal mark that fits. Any other cell is NaN."""
    if (plain := plain_numbers(column, NO_QUANTITY)) is not None:
        return [plain]
    levels = Levels.of(column)
    return [way[levels.codes] for way in read_numbers(levels.values).ways.values()]


def _may_hold_label(column: pa.ChunkedArray) -> bool:
    """Whether a column may hold a total's label. It searches the bytes, which is quick."""
    chunks = column.chunks if is_text(column) else []
    buffers = (bytes(chunk.buffers()[2] or b"") for chunk in chunks)
    contents = (each.translate(None, b"0123456789.,-").lower() for each in buffers)
    return any(stem in content for content in contents for stem in _STEMS)


def _matching(column: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(column, pattern).to_numpy()


def _add_up(labelled: np.ndarray, known: np.ndarray, numbers: list[np.ndarray]) -> bool:
    places = np.flatnonzero(labelled)
    is_case = ~labelled & ~known
    stated = np.column_stack([column[places] for column in numbers])

    def running(parts: list[np.ndarray]) -> np.ndarray:
        """Each column's sum at the top of the table, and then at each labelled row."""
        sums = [np.cumsum(np.where(is_case & np.isfinite(p), p, 0))[places] for p in parts]
        return np.vstack([np.zeros(len(parts)), np.column_stack(sums)])

    sums = running(numbers)
    terms = running([np.nan_to_num(column) != 0 for column in numbers])
    failures, is_proven = 0, False
    for at, cells in enumerate(stated):
        starts = np.unique([0, *range(max(0, at - _REACH), at + 1)])
        equal = np.isclose(sums[at + 1] - sums[starts], cells, rtol=1e-3, atol=1e-9)
        fits = equal.sum(axis=1) >= max(1, np.isfinite(cells).sum() / 2)
        is_proven |= bool((equal & (terms[at + 1] - terms[starts] > 1))[fits].any())
        failures += not fits.any()
        if failures > (1 - _MOST) * len(places):
            return False
    return is_proven
