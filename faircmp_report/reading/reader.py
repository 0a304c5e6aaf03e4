"""Converts columns to float64, str or datetime64[us]; other columns resolve an ambiguity."""

import os
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from faircmp_report.reading.cells import (
    BLANKS,
    NO_QUANTITY,
    NO_VALUE,
    NOT_AVAILABLE,
    Levels,
    among,
    cell_text,
    matches,
)
from faircmp_report.reading.dates import SERIAL, are_serials, from_serials, order_of
from faircmp_report.reading.grid import Grid
from faircmp_report.reading.labels import as_number, find_name
from faircmp_report.reading.numbers import is_same_unit
from faircmp_report.reading.parsing import Kind, ParsedColumn, parse_column
from faircmp_report.result.data import FileReading
from faircmp_report.utils.errors import InputError
from faircmp_report.utils.wording import count, listing

_DECIMAL_MARKS = {".": "point", ",": "comma"}
_ANSWERS = ({"yes", "no"}, {"true", "false"}, {"y", "n"}, {"t", "f"})
_LARGEST = float(np.finfo(np.float32).max)  # trees and many libraries compute in float32
_COMMON_LEVEL = 0.2
_MOST_NAMED = 50
_ROWS_FOR_THREADS, _MOST_THREADS = 50_000, 4
_Read = TypeVar("_Read")


class AmbiguousColumn(InputError):
    """A column whose type or format is ambiguous. Callers ignore it if the column is unused."""


def read_each(names: Iterable[str], read: Callable[[str], _Read]) -> dict[str, _Read]:
    """Reads every column, so that one message can name all that are at fault."""
    found, faults = {}, {}
    for name in names:
        try:
            found[name] = read(name)
        except AmbiguousColumn as error:
            faults[name] = error
    if not faults:
        return found
    (_, first), *others = faults.items()
    problem = first.problem
    if alike := [name for name, error in others if error.hint == first.hint]:
        problem += f" The same fault is in {listing(alike, most=_MOST_NAMED)}."
    if unlike := [name for name, error in others if error.hint != first.hint]:
        problem += f" Another fault is in {listing(unlike, most=_MOST_NAMED)}."
    raise AmbiguousColumn(problem, first.hint)


@dataclass(frozen=True)
class TypedColumn:
    values: pd.Series
    kind: Kind
    note: str | None = None
    tokens: frozenset[str] = frozenset()  # the cells that were taken as missing
    way: str = ""  # the decimal mark or the date order
    infinite: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=np.int64))  # rows
    unit: str | None = None  # of a number, as it is written; None where that is not known
    semicolons: bool = False  # whether they separate its file's fields, as with a decimal comma


class ColumnReader:
    def __init__(self, grid: Grid, has_contract: bool = True) -> None:
        self.grid, self._has_contract = grid, has_contract  # without one, hints name no key
        self._read = grid.request.read
        self._parses: dict[tuple[str, Kind | None, str | None], ParsedColumn] = {}
        self._used: dict[str, TypedColumn] = {}
        self._check_options()

    def typed(
        self, name: str, kind: Kind | None = None, like: TypedColumn | None = None
    ) -> TypedColumn:
        """Reads a column as its cells suggest, as `kind`, or as `like` in another file."""
        if like and like.way == SERIAL:
            if self._parse(name, None).kind == "number":
                return self._from_serials(name, self.typed(name, "number"))
            like, kind = None, "date"
        kind = like.kind if like else kind
        if kind == "text" or (kind is None and name in self.grid.categories):
            return self.text(name, like=like)
        parse = self.parsed(name, kind, like.unit if like else None)
        if parse.kind == "text":
            return self.text(name, note=parse.note)
        way = self._choose_convention(name, parse, like)
        self._used[name] = self.quantities(name, parse, way)
        return self._used[name]

    def parsed(self, name: str, kind: Kind | None, unit: str | None = None) -> ParsedColumn:
        """Reads a column under each convention that fits, and refuses a cell that fits none."""
        parse = self._parse(name, kind, unit)
        if parse.unread is None:
            return parse
        if unit is not None and kind == "number":
            self._refuse_other_unit(name, unit, parse.unread)
        raise self._unreadable(name, parse.kind, parse.unread)

    def parse_together(self, wanted: Iterable[tuple[str, Kind | None, str | None]]) -> None:
        """Parses long columns on every core, ahead of their use. Each has a name, kind and unit."""
        if len(self.grid) >= _ROWS_FOR_THREADS:
            with ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1)) as pool:
                list(pool.map(lambda each: self._parse(*each), wanted))

    @property
    def has_semicolons(self) -> bool:
        return self.grid.facts.get("Separator") == "semicolon"

    def text(
        self,
        name: str,
        like: TypedColumn | None = None,
        note: str | None = None,
        is_target: bool = False,
    ) -> TypedColumn:
        levels = self._levels(name)
        missing = like.tokens if like else self._ambiguous_missing(levels, is_target)
        return self._as_text(name, levels, missing, note)

    def labels(self, name: str, like: TypedColumn | None = None) -> TypedColumn:
        """Reads a column as text, even where the cells are numbers."""
        parse = self._parse(name, None)
        if parse.kind != "number" or parse.unread is not None:
            return self.text(name, like)
        return self._as_text(name, self._levels(name).without_point_zero(), parse.tokens, None)

    def time(self, name: str) -> TypedColumn:
        """As `typed`, but reads numbers as dates if all are a spreadsheet's recent day numbers."""
        typed = self.typed(name)
        is_plain = typed.kind == "number" and not typed.note and name not in self._read.numeric
        if is_plain and are_serials(typed.values.to_numpy()):
            return self._from_serials(name, typed)
        return typed

    def _from_serials(self, name: str, days: TypedColumn) -> TypedColumn:
        dates = pd.Series(from_serials(days.values.to_numpy()))
        note = "Read as a spreadsheet's dates. To keep the numbers, list it in `data.read.numeric`."
        self._used[name] = TypedColumn(dates, "date", note, days.tokens, SERIAL)
        return self._used[name]

    def ids(self, name: str) -> TypedColumn:
        """Reads a column of ids in the same way for every file, so that they can be joined."""
        levels = Levels.of(self.grid.columns[name], self._respelt(name))
        return TypedColumn(levels.without_point_zero().series(NO_VALUE), "text")

    def reading(self) -> FileReading:
        facts = dict(self.grid.facts)
        ways = sorted({typed.way for typed in self._used.values()} - {""})
        if marks := [_DECIMAL_MARKS[way] for way in ways if way in _DECIMAL_MARKS]:
            facts["Decimal mark"] = " and ".join(marks)
        orders = [way for way in ways if way not in _DECIMAL_MARKS]
        if dates := self._read.date_format or " and ".join(orders):
            facts["Dates"] = dates
        tokens = {token for typed in self._used.values() for token in typed.tokens}
        if named := sorted((tokens & NO_QUANTITY | set(self._read.missing)) - {""}):
            facts["Read as missing"] = listing(named, most=20)
        if self._read.replace:
            facts["Respelt"] = f"values of {listing(self._read.replace)}, as the contract says"
        return FileReading(file=self.grid.request.file, facts=facts)

    def cell_error(self, name: str, row: int, problem: str, hint: str) -> AmbiguousColumn:
        return AmbiguousColumn(f"{self.grid.place(row)}, column '{name}': {problem}", hint)

    def _check_options(self) -> None:
        request = self.grid.request
        if self._read.decimal not in (None, *_DECIMAL_MARKS):
            raise request.error(
                f"'{self._read.decimal}' cannot be a decimal mark.",
                f'Set {request.option("decimal")} to "." or ",".',
            )
        if self._read.date_format and not _is_date_format(self._read.date_format):
            raise request.error(
                f"'{self._read.date_format}' is not a date format.",
                f'Write {request.option("date_format")} as in "%d/%m/%Y" or "%m/%d/%y %H:%M".',
            )

    def _respelt(self, name: str) -> dict[str, str]:
        return self._read.replace.get(find_name(name, self._read.replace) or "", {})

    def _levels(self, name: str) -> Levels:
        respelt = self._respelt(name)
        labels = {
            code: respelt.get(label, label)
            for code, label in self.grid.value_labels.get(name, {}).items()
            if code not in self._read.missing
        }
        return Levels.of(self.grid.columns[name], labels | respelt)

    def _as_text(
        self, name: str, levels: Levels, also: frozenset[str], note: str | None
    ) -> TypedColumn:
        missing = (NO_VALUE | set(self._read.missing) | also) - set(self._read.not_missing)
        if kept := sorted(levels.present(NOT_AVAILABLE | {"None"}) - missing):
            note = note or f"{listing(kept)} is read as a level, not as missing."
        values = _with_plain_booleans(levels, missing)
        self._used[name] = TypedColumn(values, "text", note, levels.present(missing))
        return self._used[name]

    def _parse(self, name: str, kind: Kind | None, unit: str | None = None) -> ParsedColumn:
        if (key := (name, kind, unit)) not in self._parses:
            column = self.grid.columns[name]
            self._parses[key] = parse_column(column, self._read, self._respelt(name), kind, unit)
        return self._parses[key]

    @cached_property
    def _clear_columns(self) -> list[ParsedColumn]:
        parses = (self._parse(name, None) for name in self.grid.columns)
        return [parse for parse in parses if parse.kind != "text" and parse.unread is None]

    def _choose_convention(self, name: str, parse: ParsedColumn, like: TypedColumn | None) -> str:
        """The one convention that fits: by the column, the contract, or the other columns."""
        if len(parse.ways) == 1:
            return next(iter(parse.ways))
        declared = self._read.decimal, order_of(self._read.date_format or "")
        for way in (*declared, like and like.way):
            if way in parse.ways:
                return str(way)
        seen = {way for other in self._clear_columns if len(other.ways) == 1 for way in other.ways}
        if len(fitting := seen & parse.ways.keys()) == 1:
            return fitting.pop()
        cell = self.cell(name, _first_ambiguous(parse))
        is_usual = not self.has_semicolons or "." in seen
        if parse.kind == "number" and "." in cell and is_usual:
            return "."
        option = self.grid.request.option
        hint = f'Set {option("decimal")} to "." or ",".'
        if parse.kind == "date":
            hint = f'Set {option("date_format")}, as in "%d/%m/%Y" or "%m/%d/%Y".'
        raise self.ambiguous(name, parse, hint)

    def quantities(self, name: str, parse: ParsedColumn, way: str) -> TypedColumn:
        """Takes a column's numbers or dates under one convention."""
        values = parse.ways[way]
        if parse.kind == "date":
            return TypedColumn(pd.Series(values, copy=False), "date", parse.note, parse.tokens, way)
        infinite = np.abs(values) > _LARGEST
        emptied = [old for old, new in self._respelt(name).items() if not new]
        sentinels = [as_number(code.replace(",", ".")) for code in (*self._read.missing, *emptied)]
        gone = infinite | np.isin(values, sentinels)
        values = np.where(gone, np.nan, values) if gone.any() else values
        series, rows = pd.Series(values, copy=False), np.flatnonzero(infinite)
        return TypedColumn(
            series, "number", parse.note, parse.tokens, way, rows, parse.unit, self.has_semicolons
        )

    def _ambiguous_missing(self, levels: Levels, is_target: bool) -> frozenset[str]:
        """Which of NA, None and their like mean "no value" in this column of text."""
        ambiguous = levels.present(NO_QUANTITY - NO_VALUE)
        if not ambiguous:
            return ambiguous
        others = levels.values.filter(~among(levels.values, NO_QUANTITY))
        answers = len(others) <= 6 and set(pc.utf8_lower(others).to_pylist()) in _ANSWERS
        if answers or not len(others):
            return ambiguous - {token for token in ambiguous if token.lower() == "unknown"}
        ambiguous &= NOT_AVAILABLE | {"-", "--", "."} if len(others) > 1 else NOT_AVAILABLE
        if matches(others, "^[A-Z]{2,5}$").mean() > 0.5:  # North America, or Namibia
            ambiguous -= {"NA"}
        if is_target:
            return ambiguous
        used_elsewhere = {token for parse in self._clear_columns for token in parse.tokens}
        return frozenset(
            token
            for token in ambiguous & used_elsewhere
            if among(levels.values, [token])[levels.codes].mean() < _COMMON_LEVEL
        )

    def cell(self, name: str, row: int) -> str:
        return cell_text(self.grid.columns[name][row].as_py()).strip(BLANKS)[:40]

    def _refuse_other_unit(self, name: str, unit: str, rows: np.ndarray) -> None:
        """Names the unit as the cause where the first unread cell is a number in another one."""
        cell = self.cell(name, rows[0])
        if not re.fullmatch(r"\D{0,4}\d[\d.,:' ]*\D{0,9}[23]?", cell):
            return
        own = re.sub(r"[-+−()\d.,' \xa0]", "", cell)
        if is_same_unit(own, unit) or not (own or unit == "%"):
            return
        was = f"is in '{unit}'" if unit else "has no unit"
        problem = f"'{cell}' is in another unit. In the table that was compared, the column {was}."
        hint = "Write 7% as 7% or as 0.07." if unit == "%" else "Convert the column."
        raise self.cell_error(name, rows[0], problem, hint)

    def _unreadable(self, name: str, kind: Kind, rows: np.ndarray) -> AmbiguousColumn:
        request = self.grid.request
        cells = dict.fromkeys(self.cell(name, row) for row in rows[:1000])
        verb = "is not a" if len(rows) == 1 else "are not a"
        formats = f" For another spelling, set {request.option('date_format')}." * (kind == "date")
        hint = (
            f"Correct them, or list them in {request.option('missing')} if they mean no value."
            f"{formats} A feature can instead go in `data.categorical` or `data.ignore`."
        )
        if not self._has_contract:
            hint = (
                f"Write them as in {'2024-01-31' if kind == 'date' else '1234.5'}, or empty them."
            )
        problem = f"{count(len(rows), 'cell')} {verb} {kind}: {listing(cells, most=5)}."
        return self.cell_error(name, rows[0], problem, hint)

    def ambiguous(self, name: str, parse: ParsedColumn, hint: str) -> AmbiguousColumn:
        row = _first_ambiguous(parse)
        meanings = " or ".join(
            dict.fromkeys(cell_text(values[row].item()) for values in parse.ways.values())
        )
        problem = f"'{self.cell(name, row)}' could be {meanings}, and no cell settles which."
        return self.cell_error(name, row, problem, hint)


def _first_ambiguous(parse: ParsedColumn) -> int:
    first, second, *_ = parse.ways.values()
    return int(np.argmax((first != second) & ~np.isnan(first)))


def _with_plain_booleans(levels: Levels, missing: frozenset[str]) -> pd.Series:
    """Makes one value of TRUE, True and true, as different programs spell it."""
    booleans = matches(levels.values, "^(?i:true|false)$")
    if (booleans | among(levels.values, missing)).all():
        levels = levels.rewritten(pc.if_else(booleans, pc.utf8_title(levels.values), levels.values))
    return levels.series(missing)


def _is_date_format(date_format: str) -> bool:
    try:
        pd.to_datetime(["x"], format=date_format, errors="coerce")
    except (ValueError, re.error):
        return False
    return "%" in date_format
