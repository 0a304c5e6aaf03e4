"""Recognises rows that the ledger has seen, whatever the file is called and however it changed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from faircmp_report.digest import digest
from faircmp_report.holdout.entries import PartialKey, RowsSeen, pack, serials_in, unpack
from faircmp_report.holdout.ledger import Ledger
from faircmp_report.holdout.row_keys import RowKeys, plain_name
from faircmp_report.table import Dataset

_UNKNOWN = -1
_FEWEST_HITS, _LEAST_HIT_SHARE = 5, 0.25


@dataclass(frozen=True)
class Identity:
    serials: np.ndarray  # for each row; they rise in the order that rows were first seen
    table: str
    serials_so_far: int
    lookalikes: set[str]  # other tables with this target and most of these columns


def identify(dataset: Dataset, ledger: Ledger) -> Identity:
    """By id, else by content, else by a part of it, else by place in an unchanged order."""
    keys, seen = RowKeys(dataset), ledger.all(RowsSeen)
    earlier = [each for entry in seen if (each := _Earlier(keys, entry)).has_this_target]
    serials = np.full(len(dataset.table), _UNKNOWN)
    tables = [each.table for each in earlier if each.fill(serials, each.by_id(serials))]
    tables += [each.table for each in earlier if each.fill(serials, each.by_content)]
    unrecorded = serials == _UNKNOWN
    tables += [each.table for each in earlier if each.fill(serials, each.by_parts(serials))]
    tables += [each.table for each in earlier if each.fill(serials, each.by_place())]
    so_far = max((int(serials_in(entry.serials).max()) + 1 for entry in seen), default=0)
    new = np.flatnonzero(serials == _UNKNOWN)
    serials[new] = so_far + np.arange(len(new))
    table = tables[0] if tables else digest(keys.column_digests)[:16]
    if not any(each.is_keyed_alike for each in earlier if each.table == table):
        unrecorded[:] = True
    if unrecorded.any():
        ledger.append(_entry(keys, table, serials, unrecorded))
    lookalikes = {each.table for each in earlier if each.shares_columns} - {table, *tables}
    return Identity(serials, table, so_far + len(new), lookalikes)


class _Earlier:
    """One entry, set against today's table. Each `by_` gives every row's place in it, or -1."""

    def __init__(self, keys: RowKeys, entry: RowsSeen) -> None:
        self._keys, self._entry, self.table = keys, entry, entry.table
        today = {plain_name(name): name for name in keys.table.frame}
        today |= {name: name for name in keys.table.frame}
        found = {old: today.get(old) or today.get(plain_name(old)) for old in entry.columns}
        self._names = {old: new for old, new in found.items() if new}
        self.shares_columns = 2 * len(self._names) >= min(len(found), keys.table.frame.shape[1])
        lost = [old for old in found if old not in self._names]
        gained = [new for new in keys.table.frame if new not in self._names.values()]
        if len(lost) == len(gained):  # perhaps renamed; if not, their hashes will not match
            self._names |= dict(zip(lost, gained, strict=True))
        self._nowhere = np.full(len(keys.table), _UNKNOWN)

    @property
    def has_this_target(self) -> bool:
        """Under either name, unless both are columns: another target has its own test rows."""
        old, new = plain_name(self._entry.target), plain_name(self._keys.data.target)
        others = {plain_name(name) for name in (*self._entry.columns, *self._keys.table.frame)}
        is_alike = self.shares_columns and self._entry.task == self._keys.table.cases.task
        return old == new or (is_alike and not {old, new} & others)

    @property
    def is_keyed_alike(self) -> bool:
        entry, keys = self._entry, self._keys
        return (entry.key_columns, entry.id_column) == (keys.key_columns, keys.data.id)

    @cached_property
    def by_content(self) -> np.ndarray:
        return self._by_whole(self._entry.key_columns, self._entry.content_keys)

    def by_id(self, serials: np.ndarray) -> np.ndarray:
        """Unless the rows' content shows that they were numbered anew."""
        entry = self._entry
        if entry.id_column is None or entry.id_keys is None:
            return self._nowhere
        places = self._by_whole([entry.id_column], entry.id_keys)
        if not self._names.keys() >= set(entry.key_columns) or (self.by_content < 0).all():
            other = self.by_parts(serials)
        else:
            content = self._keys.content(self._today(entry.key_columns))
            other = np.where(pd.Series(content).duplicated(keep=False), _UNKNOWN, self.by_content)
        differs = places[other >= 0] != other[other >= 0]
        renumbered = len(differs) >= _FEWEST_HITS and differs.mean() > 0.5
        return self._nowhere if renumbered and (places >= 0).any() else places

    def by_parts(self, serials: np.ndarray) -> np.ndarray:
        """A part counts only where it finds far more of the missing rows than chance would."""
        places, taken = self._nowhere.copy(), np.isin(self._serials, serials)
        for part in self._entry.partial_keys:
            unknown = (serials == _UNKNOWN) & (places == _UNKNOWN)
            at_most = min(unknown.sum(), (~taken).sum())
            if at_most < _FEWEST_HITS or not self._names.keys() >= set(part.columns):
                continue
            found = self._places(part.keys, self._keys.partial(self._today(part.columns)))
            hits = unknown & (found >= 0) & ~taken[found]
            if hits.sum() >= max(_FEWEST_HITS, _LEAST_HIT_SHARE * at_most):
                places[hits], taken[found[hits]] = found[hits], True
        return places

    def by_place(self) -> np.ndarray:
        """The target and half of the other columns are as they were, cell for cell."""
        if len(self._serials) != len(self._nowhere) or not self._entry.column_digests:
            return self._nowhere
        (target, *others), (now, *others_now) = (
            self._entry.column_digests,
            self._keys.column_digests,
        )
        kept = len(set(others) & set(others_now))
        same = target == now and 2 * kept >= min(len(others), len(others_now))
        return np.arange(len(self._nowhere)) if same else self._nowhere

    def fill(self, serials: np.ndarray, places: np.ndarray) -> bool:
        """Gives unknown rows the serials found for them, and no serial to two rows."""
        found = np.where(places >= 0, self._serials[places], _UNKNOWN)
        fresh = (serials == _UNKNOWN) & (found != _UNKNOWN) & ~np.isin(found, serials)
        fresh &= ~pd.Series(found).duplicated().to_numpy()
        serials[fresh] = found[fresh]
        return bool(fresh.any())

    @cached_property
    def _serials(self) -> np.ndarray:
        return serials_in(self._entry.serials)

    def _today(self, columns: list[str]) -> list[str]:
        return [self._names[name] for name in columns]

    def _by_whole(self, columns: list[str], stored: str) -> np.ndarray:
        if not columns or not self._names.keys() >= set(columns):
            return self._nowhere
        return self._places(stored, self._keys.whole(self._today(columns)))

    def _places(self, stored: str, keys: np.ndarray | None) -> np.ndarray:
        if keys is None:
            return self._nowhere
        known = pd.Series(np.arange(len(self._serials)), unpack(stored))
        return known[~known.index.duplicated(False)].reindex(keys, fill_value=_UNKNOWN).to_numpy()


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
        id_keys=pack(keys.whole([id_column])[rows]) if id_column else None,
        partial_keys=[PartialKey(columns=c, keys=pack(k[rows])) for c, k in parts if k is not None],
        column_digests=keys.column_digests if rows.all() else [],
    )
