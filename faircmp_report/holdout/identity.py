"""Recognises rows that the ledger has seen, whatever the file is called and however it changed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from faircmp_report.digest import digest
from faircmp_report.holdout.earlier import UNKNOWN, Earlier
from faircmp_report.holdout.entries import PartialKey, RowsSeen, pack, serials_in
from faircmp_report.holdout.ledger import Ledger
from faircmp_report.holdout.row_keys import RowKeys
from faircmp_report.table import Dataset

_STRAY_PARTS = 0.1  # the share of rows that a partial key may mistake


@dataclass(frozen=True)
class Identity:
    serials: np.ndarray  # for each row; they rise in the order that rows were first seen
    table: str
    serials_so_far: int
    lookalikes: set[str]  # other tables with this target and most of these columns


def identify(dataset: Dataset, ledger: Ledger) -> Identity:
    keys, seen = RowKeys(dataset), ledger.all(RowsSeen)
    earlier = [each for entry in seen if (each := Earlier(keys, entry)).has_this_target]
    found, unrecorded = _recognise(earlier, len(dataset.table))
    serials, so_far = found.serials, max((_end(entry) for entry in seen), default=0)
    new = np.flatnonzero(serials == UNKNOWN)
    serials[new] = so_far + np.arange(len(new))
    unrecorded[new] = True
    table = found.tables[0] if found.tables else digest(keys.column_digests(len(serials)))[:16]
    if not any(each.is_keyed_alike for each in earlier if each.table == table):
        unrecorded[:] = True
    if unrecorded.any():
        ledger.append(_entry(keys, table, serials, unrecorded))
    lookalikes = {each.table for each in earlier if each.shares_columns} - {table, *found.tables}
    return Identity(serials, table, so_far + len(new), lookalikes)


class _Search:
    def __init__(self, earlier: list[Earlier], rows: int) -> None:
        self._earlier = earlier
        self.serials = np.full(rows, UNKNOWN)
        self.tables: list[str] = []

    def by(self, way: Callable[[Earlier, np.ndarray], np.ndarray]) -> bool:
        """Whether it found any row that was still unknown."""
        before = len(self.tables)
        for each in self._earlier:
            if (self.serials == UNKNOWN).any() and each.fill(self.serials, way(each, self.serials)):
                self.tables.append(each.table)
        return len(self.tables) > before

    def by_parts(self) -> None:
        if self.by(Earlier.by_parts):  # the table was edited, so small entries count too
            self.by(partial(Earlier.by_parts, fewest=1))

    def disagreement(self, other: "_Search") -> float:
        both = (self.serials != UNKNOWN) & (other.serials != UNKNOWN)
        differs = both & (self.serials != other.serials)
        for each in self._earlier if differs.any() else []:
            differs &= ~each.confirms(self.serials)  # the other search found only a twin
        return float(differs.sum() / max(1, both.sum()))


def _recognise(earlier: list[Earlier], rows: int) -> tuple[_Search, np.ndarray]:
    """Also the rows whose keys are not yet on record as they now stand."""
    ids, content = _Search(earlier, rows), _Search(earlier, rows)
    is_unchanged = content.by(Earlier.by_sole_content)
    exact = content.serials.copy()
    if not is_unchanged:
        content.by_parts()
    # An id settles it, unless the rows' content shows that they were numbered anew.
    if ids.by(Earlier.by_id) and ids.disagreement(content) <= (0 if is_unchanged else _STRAY_PARTS):
        return ids, ids.serials == UNKNOWN
    content.by(Earlier.by_place)
    twins = _Search(earlier, rows)
    twins.serials = exact
    for search in (content, twins):
        search.by(Earlier.by_content_and_target)
        search.by(Earlier.by_content)
    content.by_parts()
    content.by(Earlier.by_id)
    return content, twins.serials == UNKNOWN


def _end(entry: RowsSeen) -> int:
    return int(serials_in(entry.serials).max()) + 1


def _entry(keys: RowKeys, table: str, serials: np.ndarray, rows: np.ndarray) -> RowsSeen:
    id_column = keys.data.id
    parts = ((columns, keys.partial(columns)) for columns in keys.partial_columns)
    return RowsSeen(
        table=table,
        target=keys.data.target,
        task=keys.table.cases.task,
        columns=list(keys.table.frame),
        key_columns=keys.key_columns,
        id_column=id_column,
        serials=pack(serials[rows]),
        content_keys=pack(keys.whole(keys.key_columns)[rows]),
        case_keys=pack(keys.whole(keys.key_columns, with_target=True)[rows]),
        id_keys=pack(keys.whole([id_column])[rows]) if id_column else None,
        partial_keys=[PartialKey(columns=c, keys=pack(k[rows])) for c, k in parts if k is not None],
        column_digests=keys.column_digests(len(rows)) if rows.all() else [],
    )
