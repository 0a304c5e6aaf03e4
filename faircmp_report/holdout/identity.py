"""Recognises rows that the ledger has seen, whatever the file is called and however it grew."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from faircmp_report.digest import digest
from faircmp_report.holdout.entries import RowsSeen, pack, serials_in, unpack
from faircmp_report.holdout.ledger import Ledger
from faircmp_report.table import Dataset

_UNKNOWN = -1
_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Identity:
    serials: np.ndarray  # for each row; they rise in the order that rows were first seen
    table: str
    serials_so_far: int


def cell_hashes(column: pd.Series) -> np.ndarray:
    """A number hashes alike as text, since declaring a unit or a category changes its type."""
    if pd.api.types.is_numeric_dtype(column):
        return pd.util.hash_array(column.fillna(np.inf).to_numpy(np.float64) + 0.0)
    codes, levels = pd.factorize(column.astype(str).fillna("inf"))
    numbers = pd.to_numeric(pd.Series(levels), errors="coerce").to_numpy(
        np.float64, na_value=np.nan
    )
    exact = np.isinf(numbers) | (np.abs(numbers) < 2**53)  # a longer id would lose digits
    as_text = pd.util.hash_array(np.asarray(levels, dtype=object), categorize=False)
    return np.where(exact, pd.util.hash_array(numbers + 0.0), as_text)[codes]


class _Keys:
    def __init__(self, dataset: Dataset) -> None:
        self.table, self.data = dataset.table, dataset.source.contract.data
        self._by_columns: dict[tuple[str, ...], np.ndarray] = {}
        self._names = {str(name).casefold(): name for name in self.table.frame}

    @cached_property
    def target(self) -> np.ndarray:
        cases = self.table.cases
        if not cases.classes:
            return cell_hashes(pd.Series(cases.truth))
        return cell_hashes(pd.Series(cases.classes))[cases.truth]

    @cached_property
    def key_columns(self) -> list[str]:
        """Not the target, which may be corrected, nor what is renumbered or predicted anew."""
        passing = {*self.table.counters, self.data.id}
        steady = [name for name in self.table.frame if name not in passing]
        described = [name for name in steady if self.table.columns[name].role != "prediction"]
        distinct = len(pd.unique(self._content(described))) > len(self.table) / 2
        return sorted(name.casefold() for name in (described if distinct else steady))

    def _content(self, columns: list[str]) -> np.ndarray:
        mixed = np.zeros(len(self.table), dtype=np.uint64)
        for name in columns:
            mixed = pd.util.hash_array(mixed * _MIX + cell_hashes(self.table.frame[name]))
        return mixed

    def by(self, columns: list[str]) -> np.ndarray | None:
        """Copies are told apart by their place among each other, in the order of their targets."""
        if not columns or not set(columns) <= self._names.keys():
            return None
        if tuple(columns) not in self._by_columns:
            keys = self._content([self._names[name] for name in columns])
            order = np.argsort(self.target, kind="stable")
            copy_number = pd.Series(keys[order]).groupby(keys[order]).cumcount().to_numpy(np.uint64)
            keys[order] += copy_number * _MIX
            self._by_columns[tuple(columns)] = keys
        return self._by_columns[tuple(columns)]

    @cached_property
    def column_digests(self) -> list[str]:
        frame = self.table.frame.drop(columns=list(self.table.counters))
        hashes = [self.target, *(cell_hashes(column) for _, column in frame.items())]
        return [digest(each)[:16] for each in hashes]


def identify(dataset: Dataset, ledger: Ledger) -> Identity:
    """By id, else by content, else by place in a table whose other columns are unchanged."""
    keys, seen = _Keys(dataset), ledger.all(RowsSeen)
    serials = np.full(len(dataset.table), _UNKNOWN)
    tables = [entry.table for entry in seen if _fill(serials, _by_id(keys, entry), entry)]
    tables += [entry.table for entry in seen if _fill(serials, _by_content(keys, entry), entry)]
    unrecorded = serials == _UNKNOWN
    tables += [
        entry.table for entry in seen if _fill(serials, _by_place(keys, entry, serials), entry)
    ]
    so_far = max((int(serials_in(entry.serials).max()) + 1 for entry in seen), default=0)
    new = np.flatnonzero(serials == _UNKNOWN)
    serials[new] = so_far + np.arange(len(new))
    table = tables[0] if tables else digest(keys.column_digests)[:16]
    if not any(_is_keyed_alike(keys, entry) for entry in seen if entry.table == table):
        unrecorded[:] = True
    if unrecorded.any():
        ledger.append(_entry(keys, table, serials, unrecorded))
    return Identity(serials, table, so_far + len(new))


def _is_keyed_alike(keys: _Keys, entry: RowsSeen) -> bool:
    return (entry.key_columns, entry.id_column) == (keys.key_columns, _id_column(keys))


def _id_column(keys: _Keys) -> str | None:
    return keys.data.id.casefold() if keys.data.id else None


def _places(stored: str | None, keys: np.ndarray | None) -> np.ndarray | None:
    if stored is None or keys is None:
        return None
    return pd.Index(unpack(stored)).get_indexer(keys)


def _by_id(keys: _Keys, entry: RowsSeen) -> np.ndarray | None:
    if entry.target != keys.data.target.casefold() or entry.id_column is None:
        return None
    return _places(entry.id_keys, keys.by([entry.id_column]))


def _by_content(keys: _Keys, entry: RowsSeen) -> np.ndarray | None:
    if entry.target != keys.data.target.casefold():
        return None
    return _places(entry.content_keys, keys.by(entry.key_columns))


def _by_place(keys: _Keys, entry: RowsSeen, serials: np.ndarray) -> np.ndarray | None:
    if not entry.column_digests or not (serials == _UNKNOWN).any():
        return None
    target, *others = entry.column_digests
    kept = len(set(others) & set(keys.column_digests[1:]))
    same = target == keys.column_digests[0] and 2 * kept >= min(
        len(others), len(keys.column_digests) - 1
    )
    return np.arange(len(serials)) if same else None


def _fill(serials: np.ndarray, places: np.ndarray | None, entry: RowsSeen) -> bool:
    """Gives unknown rows the serials found for them, and no serial to two rows."""
    if places is None:
        return False
    found = np.where(places >= 0, serials_in(entry.serials)[places], _UNKNOWN)
    fresh = (serials == _UNKNOWN) & (found != _UNKNOWN) & ~np.isin(found, serials)
    serials[fresh] = found[fresh]
    return bool(fresh.any())


def _entry(keys: _Keys, table: str, serials: np.ndarray, rows: np.ndarray) -> RowsSeen:
    id_column = _id_column(keys)
    content, ids = keys.by(keys.key_columns), keys.by([id_column] if id_column else [])
    return RowsSeen(
        table=table,
        target=keys.data.target.casefold(),
        key_columns=keys.key_columns,
        id_column=id_column,
        serials=pack(serials[rows]),
        content_keys=pack(np.zeros(0) if content is None else content[rows]),
        id_keys=None if ids is None else pack(ids[rows]),
        column_digests=keys.column_digests if rows.all() else [],
    )
