"""Hashes by which a row can be known again. Ledgers store them, so they must never change."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from faircmp_report.reading.dates import SERIAL, to_serials
from faircmp_report.table.table import Dataset, Table
from faircmp_report.utils.digest import digest

_MIX = np.uint64(0x9E3779B97F4A7C15)
_KEPT_BITS = 16  # of a fraction: about five digits, which outlast a spreadsheet's rounding
_DISTINCT = 0.98
_PARTIAL_CELLS = 2_000_000
_KEPT_CELLS = 4_000_000  # 32 MB
_SAMPLE = 20_000
_NO_NUMBER = r"[A-HJ-Za-hj-z]|[\d.+-]+[A-DF-HJ-Za-df-hj-z]"  # I may begin "inf", and E an exponent
_ROWS_TO_PAIR_COLUMNS = 5000
_DECIMALS = (2, 3, 4, 1, 0)  # to which people round, the likeliest first


def cell_hashes(column: pd.Series) -> np.ndarray:
    """Hashes each cell. A number hashes alike as text, since a role can change its type."""
    if pd.api.types.is_numeric_dtype(column):
        return _number_hashes(column.to_numpy(np.float64, na_value=np.nan))
    codes, levels = pd.factorize(column.astype(str).fillna("inf"))
    as_text = pd.util.hash_array(np.asarray(levels, dtype=object), categorize=False)
    if levels.str.match(_NO_NUMBER).all():  # as most ids are, which are slow to try as numbers
        return np.asarray(as_text[codes])
    numbers = pd.to_numeric(pd.Series(levels), errors="coerce").to_numpy(
        np.float64, na_value=np.nan
    )
    exact = np.isinf(numbers) | (np.abs(numbers) < 2**53)  # a longer id would lose digits
    return np.where(exact, pd.util.hash_array(numbers + 0.0), as_text)[codes]


def rough_hashes(column: pd.Series) -> np.ndarray:
    """Hashes each cell, whatever its letter case or the last digits of its fraction."""
    if not pd.api.types.is_numeric_dtype(column):
        return cell_hashes(column.astype(str).str.lower())
    numbers = column.to_numpy(np.float64, na_value=np.nan)
    fraction, exponent = np.frexp(numbers)
    rounded = np.ldexp(np.round(fraction * 2**_KEPT_BITS), exponent - _KEPT_BITS)
    return _number_hashes(np.where(numbers == numbers.round(), numbers, rounded))


def _number_hashes(numbers: np.ndarray) -> np.ndarray:
    return np.asarray(pd.util.hash_array(np.where(np.isnan(numbers), np.inf, numbers) + 0.0))


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold()) or name


def _mixed(columns: Iterable[np.ndarray], rows: int) -> np.ndarray:
    mixed = np.zeros(rows, dtype=np.uint64)
    for hashes in columns:
        mixed = pd.util.hash_array(mixed * _MIX + hashes, categorize=False)
    return mixed


def row_contents(table: Table) -> np.ndarray:
    """Hashes each row's cells, but for those that only number the rows."""
    names = sorted(set(table.frame) - set(table.counters))
    return _mixed((cell_hashes(table.frame[name]) for name in names), len(table))


def target_within(case_keys: np.ndarray, content_keys: np.ndarray) -> np.ndarray:
    """Recovers the target's hash from the two keys of a row that has no copy."""
    return case_keys - content_keys * _MIX


def are_copies(keys: np.ndarray, content: np.ndarray) -> np.ndarray:
    """Whether each stored key is that content's, under any copy number."""
    return (keys - content) * np.uint64(pow(int(_MIX), -1, 2**64)) < 2**24


def _distinct(hashes: np.ndarray) -> int:
    ordered = np.sort(hashes)  # quicker than a hash table, once that outgrows the processor's cache
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(len(hashes))


def successors(keys: np.ndarray, *, partial: bool) -> np.ndarray:
    """For each key, a line of those that the row's next copy could have."""
    if not partial:
        return keys[:, None] + _MIX
    with_carry = (_MIX >> np.uint64(32)) + np.arange(2, dtype=np.uint64)
    return (keys[:, None] + with_carry) % np.uint64(2**32)


def _counts(ids: pd.Series, left_out: int) -> bool:
    prefix = re.split(r"\d", str(ids.iloc[0]))[0]
    numbers = pd.to_numeric(ids.str.removeprefix(prefix), errors="coerce")
    return bool(numbers.between(0, len(ids) + left_out).all())


def _as_written(table: Table) -> Table:
    """Turns dates back into the serial numbers that the file holds, to hash those."""
    names = [name for name, reading in table.readings.items() if reading.way == SERIAL]
    days = {n: to_serials(table.frame[n].to_numpy()) for n in names if n in table.frame}
    return replace(table, frame=table.frame.assign(**days)) if days else table


class RowKeys:
    def __init__(self, dataset: Dataset) -> None:
        self.table, self.data = _as_written(dataset.table), dataset.source.contract.data
        self._dataset, source = dataset, dataset.source
        self.name = None if source.table is None else digest(source.table)[:16]
        self.siblings = {digest(name)[:16] for name in source.siblings}
        self._rough_columns: dict[str, np.ndarray] = {}
        self._contents: dict[tuple[str, ...], np.ndarray] = {}
        self._wholes: dict[tuple[object, ...], np.ndarray] = {}
        self._partials: dict[tuple[object, ...], np.ndarray | None] = {}
        self._digests: dict[int, list[str]] = {}

    @cached_property
    def sample(self) -> "RowKeys":
        """The keys of a sample of rows, for when many sets of columns are to be tried."""
        table, step = self._dataset.table, 1 + len(self.table) // _ROWS_TO_PAIR_COLUMNS
        if step == 1:
            return self
        return RowKeys(replace(self._dataset, table=table.take(np.arange(0, len(table), step))))

    @cached_property
    def target(self) -> np.ndarray:
        targets = self.table.targets
        if not targets.task.has_classes:
            return cell_hashes(pd.Series(targets.truth))
        return cell_hashes(pd.Series(targets.classes))[targets.truth]

    @cached_property
    def key_columns(self) -> list[str]:
        """The columns of a row's key: no target, and nothing renumbered or predicted anew."""
        passing = {*self.table.counters, *self.table.named("id")}
        steady = sorted(name for name in self.table.frame if name not in passing)
        described = [name for name in steady if self.table.columns[name].role != "prediction"]
        return described if _distinct(self.content(described)) > len(self.table) / 2 else steady

    def content(self, columns: list[str]) -> np.ndarray:
        if tuple(columns) not in self._contents:
            hashes = (cell_hashes(self.table.frame[name]) for name in columns)
            self._contents[tuple(columns)] = _mixed(hashes, len(self.table))
        return self._contents[tuple(columns)]

    def whole(self, columns: list[str], with_target: bool = False) -> np.ndarray:
        if (key := (with_target, *columns)) not in self._wholes:
            content = self.content(columns)
            self._wholes[key] = self._numbered(
                content * _MIX + self.target if with_target else content
            )
        return self._wholes[key]

    def partial(self, columns: list[str], decimals: int | None = None) -> np.ndarray | None:
        """A 32-bit key for each row; None unless these columns tell nearly all rows apart."""
        if (key := (decimals, *columns)) not in self._partials:
            hashes = (self._rough(name, decimals) for name in columns)
            mixed = _mixed(hashes, len(self.table))
            identifies = _distinct(mixed) >= _DISTINCT * self._distinct_rows
            self._partials[key] = self._numbered(mixed) >> np.uint64(32) if identifies else None
        return self._partials[key]

    @cached_property
    def parts(self) -> list[tuple[list[str], int | None]]:
        """The columns and decimals of each partial key that is recorded."""
        frame, most = self.table.frame[self.key_columns], _PARTIAL_CELLS // len(self.table)
        sample = frame.iloc[:: 1 + len(frame) // _SAMPLE].select_dtypes("float")
        coarser = [d for d in _DECIMALS if not sample.round(d).equals(sample)][: max(1, most // 2)]
        rounded = [(self.key_columns, decimals) for decimals in coarser]
        return [*((columns, None) for columns in self._partial_columns), *rounded]

    @cached_property
    def _partial_columns(self) -> list[list[str]]:
        """Small sets of columns that each identify a row, so that some outlast any one edit."""
        rng, count = np.random.default_rng(0), np.clip(_PARTIAL_CELLS // len(self.table), 3, 12)
        step = 1 + len(self.table) // _SAMPLE
        sample = self.table.frame[self.key_columns].iloc[::step]
        hashes = {n: self._rough(n) if step == 1 else rough_hashes(c) for n, c in sample.items()}
        worth = {name: np.log(_distinct(each)) for name, each in hashes.items()}
        whole = _distinct(_mixed([*hashes.values()], len(sample)))
        # Two rows of the whole table meet by chance more often than two of the sample.
        enough = whole * (1 - (1 - _DISTINCT) / 2 * len(sample) / len(self.table))
        found: list[list[str]] = []
        time = hashes.keys() & {self.data.time}
        for _ in range(3 * count):
            order = sorted(hashes, key=lambda name: -worth[name] / rng.exponential())
            mixed = np.zeros(len(sample), dtype=np.uint64)
            for size, name in enumerate(order, 1):
                mixed = mixed * _MIX + hashes[name]
                if size > 1 and _distinct(mixed) >= enough:
                    break
            # A customer who comes back at another time is another row.
            if order and (chosen := sorted({*order[:size], *time})) not in found:
                found.append(chosen)
                worth |= {name: worth[name] / 2 for name in chosen}
            if len(found) == count:
                break
        return found

    def is_recoded_target(self, name: str) -> bool:
        """Whether that column is the target under other labels, or on another scale."""
        column, truth = self.table.frame[name], pd.Series(self.table.targets.truth)
        if not self.table.targets.task.has_classes:
            return abs(column.rank().corr(truth.rank())) > 0.9999 if column.nunique() > 1 else False
        pairs = _distinct(cell_hashes(column) * _MIX + self.target)
        return pairs == column.nunique(dropna=False) == truth.nunique()

    @cached_property
    def id_only_counts(self) -> bool:
        """Whether the ids number the file's rows, from 1 or C001, as any other table's might."""
        ids, left_out = self.table.ids, len(self._dataset.unlabelled or ())
        return ids is not None and all(_counts(ids[n].drop_duplicates(), left_out) for n in ids)

    def digested_columns(self, rows: int) -> list[pd.Series]:
        """The columns behind `column_digests`."""
        frame = self.table.frame.drop(columns=list(self.table.counters))[:rows]
        return [pd.Series(self.table.targets.truth[:rows]), *(each for _, each in frame.items())]

    def column_digests(self, rows: int) -> list[str]:
        """A digest of each column over the first rows, starting with the target."""
        if rows not in self._digests:
            others = (digest(cell_hashes(each)) for each in self.digested_columns(rows)[1:])
            self._digests[rows] = [each[:16] for each in (digest(self.target[:rows]), *others)]
        return self._digests[rows]

    @cached_property
    def _distinct_rows(self) -> float:
        """The count of distinct rows, but at least half, so that coarse columns identify none."""
        return max(len(self.table) / 2, _distinct(self.content(self.key_columns)))

    def _rough(self, name: str, decimals: int | None = None) -> np.ndarray:
        """A column's rough hashes. Many keys share them, so they are kept, up to a limit."""
        column = self.table.frame[name]
        if decimals is not None and pd.api.types.is_float_dtype(column):
            return rough_hashes(column.round(decimals))
        if (hashes := self._rough_columns.get(name)) is None:
            hashes = rough_hashes(column)
            if len(self._rough_columns) * len(hashes) < _KEPT_CELLS:
                self._rough_columns[name] = hashes
        return hashes

    def _numbered(self, keys: np.ndarray) -> np.ndarray:
        """Tells copies apart by their place among each other, in the order of their targets."""
        if _distinct(keys) == len(keys):
            return keys
        copies, numbered = np.flatnonzero(pd.Series(keys).duplicated(keep=False)), keys.copy()
        order = copies[np.argsort(self.target[copies], kind="stable")]
        by_key = pd.Series(keys[order]).groupby(keys[order], sort=False)
        numbered[order] += by_key.cumcount().to_numpy(np.uint64) * _MIX
        return numbered
