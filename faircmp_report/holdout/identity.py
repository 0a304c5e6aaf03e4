"""Recognises rows that the ledger has seen, whatever the file is called and however it changed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from faircmp_report.holdout.entries import PartialKey, RowsSeen, pack, serials_in
from faircmp_report.holdout.ledger import Ledger
from faircmp_report.holdout.row_keys import RowKeys
from faircmp_report.holdout.row_matcher import UNKNOWN, RowMatcher
from faircmp_report.table.table import Dataset
from faircmp_report.utils.digest import digest

_STRAY_PARTS = 0.1  # the share of rows that a partial key may mistake
_FEW_MATCHES = 0.25  # the share of rows that chance alone may match
_FEW_CHANGED = 0.02  # up to this share, edited rows are corrections and always recorded


@dataclass(frozen=True)
class Identity:
    serials: np.ndarray  # for each row; they rise in the order that rows were first seen
    table: str
    serials_so_far: int
    lookalikes: set[str]  # other tables with this target and most of these columns


def known_table(keys: RowKeys, ledger: Ledger) -> str | None:
    """What the ledger calls this table, if it has seen some of its rows. Nothing is recorded."""
    found, _ = _recognise(_matchers(keys, ledger), len(keys.table), keys.id_only_counts)
    return next(iter(found.tables), None)


def _matchers(keys: RowKeys, ledger: Ledger) -> list[RowMatcher]:
    every = (RowMatcher(keys, entry) for entry in ledger.all(RowsSeen))
    return [each for each in every if each.has_this_target]


def identify(dataset: Dataset, ledger: Ledger) -> Identity:
    keys, seen = RowKeys(dataset), ledger.all(RowsSeen)
    matchers = _matchers(keys, ledger)
    found, changed = _recognise(matchers, len(dataset.table), keys.id_only_counts)
    serials, so_far = found.serials, max((_end(entry) for entry in seen), default=0)
    new = np.flatnonzero(serials == UNKNOWN)
    serials[new] = so_far + np.arange(len(new))
    table = found.tables[0] if found.tables else digest(keys.column_digests(len(serials)))[:16]
    is_new = serials >= so_far
    alike = [each for each in matchers if each.table == table and each.is_keyed_alike]
    noted = {name for entry in seen if entry.table == table for name in entry.edited_columns}
    unrecorded, edited = _to_record(alike, is_new, changed & ~is_new, noted)
    if unrecorded.any():
        ledger.append(_entry(keys, table, serials, unrecorded, edited))
    if found.needed_order and is_new.any() and not unrecorded.all():
        ledger.append(_order_entry(keys, table, serials))
    lookalikes = {each.table for each in matchers if each.shares_columns} - {table, *found.tables}
    return Identity(serials, table, so_far + len(new), lookalikes)


def _to_record(
    alike: list[RowMatcher], new: np.ndarray, changed: np.ndarray, noted: set[str]
) -> tuple[np.ndarray, set[str]]:
    """The rows to record, and the edited columns for whose sake known ones are among them.

    A column that was edited before, such as an age in days, will be again: its keys would not last.
    """
    if not alike:
        return np.ones_like(new), set()
    if changed.sum() <= _FEW_CHANGED * len(changed):
        return new | changed, set()
    large = max(map(len, alike)) / 2
    edited = set.intersection(*(e.edited_columns(changed) for e in alike if len(e) >= large))
    return (new, set()) if edited and edited <= noted else (new | changed, edited)


class _Search:
    def __init__(self, matchers: list[RowMatcher], rows: int) -> None:
        self._matchers = matchers
        self.serials = np.full(rows, UNKNOWN)
        self.tables: list[str] = []
        self.needed_order = False  # some rows were known only by their place

    def by(self, way: Callable[[RowMatcher, np.ndarray], np.ndarray]) -> bool:
        """Whether it found any row that was still unknown."""
        before = len(self.tables)
        for each in self._matchers:
            if (self.serials == UNKNOWN).any() and each.fill(self.serials, way(each, self.serials)):
                self.tables.append(each.table)
        return len(self.tables) > before

    def by_place(self) -> bool:
        self.needed_order |= self.by(RowMatcher.by_place)
        return self.needed_order

    def by_parts(self) -> None:
        if self.by(RowMatcher.by_parts):  # the table was edited, so small entries count too
            self.by(partial(RowMatcher.by_parts, fewest=1))

    def disagreement(self, other: "_Search") -> float:
        both = (self.serials != UNKNOWN) & (other.serials != UNKNOWN)
        differs = both & (self.serials != other.serials)
        for each in self._matchers if differs.any() else []:
            differs &= ~each.confirms(self.serials)  # the other search found only a twin
        return float(differs.sum() / max(1, both.sum()))


def _recognise(
    matchers: list[RowMatcher], rows: int, id_only_counts: bool
) -> tuple[_Search, np.ndarray]:
    """Also the rows whose keys are not yet on record as they now stand."""
    ids, content = _Search(matchers, rows), _Search(matchers, rows)
    is_unchanged = content.by(RowMatcher.by_sole_content)
    exact = content.serials.copy()
    if is_unchanged and (exact != UNKNOWN).mean() < _FEW_MATCHES:
        # In a coarse table, an aged row can equal what another row was yesterday.
        placed = _Search(matchers, rows)
        if placed.by_place() and (placed.serials != exact)[exact != UNKNOWN].mean() > 0.5:
            content, is_unchanged, exact = placed, False, np.full(rows, UNKNOWN)
    if not is_unchanged:
        content.by_parts()
    # Next year's table numbers its rows alike, and has nothing else in common.
    others = {each.table for each in matchers if id_only_counts and each.shares_only_ids}
    others -= set(content.tables)

    def by_id(each: RowMatcher, serials: np.ndarray) -> np.ndarray:
        return np.full(rows, UNKNOWN) if each.table in others else each.by_id(serials)

    # An id settles it, unless the rows' content shows that they were numbered anew.
    if ids.by(by_id) and ids.disagreement(content) <= (0 if is_unchanged else _STRAY_PARTS):
        return ids, ids.serials == UNKNOWN
    content.by_place()
    twins = _Search(matchers, rows)
    twins.serials = exact
    for search in (content, twins):
        search.by(RowMatcher.by_content_and_target)
        search.by(RowMatcher.by_content)
    content.by_parts()
    content.by(by_id)
    return content, twins.serials == UNKNOWN


def _end(entry: RowsSeen) -> int:
    return int(serials_in(entry.serials).max()) + 1


def _entry(
    keys: RowKeys, table: str, serials: np.ndarray, rows: np.ndarray, edited: set[str]
) -> RowsSeen:
    id_column = keys.data.id
    parts = ((*part, keys.partial(*part)) for part in keys.parts)
    return RowsSeen(
        table=table,
        target=keys.data.target,
        task=keys.table.targets.task.name,
        columns=list(keys.table.frame),
        key_columns=keys.key_columns,
        id_column=id_column,
        serials=pack(serials[rows]),
        content_keys=pack(keys.whole(keys.key_columns)[rows]),
        case_keys=pack(keys.whole(keys.key_columns, with_target=True)[rows]),
        id_keys=pack(keys.whole([id_column])[rows]) if id_column else None,
        partial_keys=[
            PartialKey(columns=c, decimals=d, keys=pack(k[rows]))
            for c, d, k in parts
            if k is not None
        ],
        column_digests=keys.column_digests(len(rows)) if rows.all() else [],
        edited_columns=sorted(edited),
    )


def _order_entry(keys: RowKeys, table: str, serials: np.ndarray) -> RowsSeen:
    """Holds no key, and so takes almost no room: only the rows' order and the columns' digests."""
    keyless = _entry(keys, table, serials, np.zeros(len(serials), dtype=bool), set())
    return keyless.model_copy(
        update={
            "key_columns": [],
            "id_column": None,
            "partial_keys": [],
            "serials": pack(serials),
            "column_digests": keys.column_digests(len(serials)),
        }
    )
