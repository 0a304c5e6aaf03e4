"""Made-up rows, stored with what the approved model answered, so that a change in it shows."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Self

import numpy as np
import pandas as pd
from pydantic import JsonValue

from faircmp_report.contract.fields import Record
from faircmp_report.predictions import Failure, Output
from faircmp_report.table.columns import as_floats

_ROWS = 128
_FEWEST_UNITS = 10  # a value that fewer of them hold is never copied
_SAMPLE = 20_000
_TOLERANCE = 1e-5  # sums in 32 bits differ this much between processors
_TOKEN = re.compile(r"[^\W\d_]+|\d+")


class ProbesDiffer(Failure):
    """A frozen model no longer gives the answers that were stored with it."""


class ProbeRows(Record):
    """They are stored as the model gets them, so a later release's reading cannot change them."""

    types: list[str]
    columns: list[list[JsonValue]]
    decided: list[float] | None = None
    scores: list[float] | None = None

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        columns = [
            [None if is_gap else _stored(value) for value, is_gap in zip(column, gaps, strict=True)]
            for (_, column), gaps in zip(frame.items(), frame.isna().to_numpy().T, strict=True)
        ]
        return cls(types=[str(kind) for kind in frame.dtypes], columns=columns)

    def frame(self, names: list[str]) -> pd.DataFrame:
        parts = zip(names, self.columns, self.types, strict=True)
        return pd.DataFrame(
            {
                name: np.array(values, np.float64)
                if kind == "float64"
                else pd.Series([np.nan if v is None else v for v in values], dtype=kind)
                for name, values, kind in parts
            }
        )

    def answered(self, output: Output) -> Self:
        decided, scores = (
            None if p is None else p.astype(float).ravel().tolist() for p in output.parts
        )
        return self.model_copy(update={"decided": decided, "scores": scores})

    def difference(self, output: Output) -> str | None:
        """Says how `output` differs from the stored answers, if it does."""
        rows = len(self.columns[0])
        differs = np.zeros(rows, dtype=bool)
        for stored, found in zip((self.decided, self.scores), output.parts, strict=True):
            if stored is None or found is None:
                continue
            before, now = np.reshape(stored, (rows, -1)), found.reshape(rows, -1)
            allowed = _TOLERANCE * (np.abs(before) + np.abs(before).mean())
            differs |= before.shape != now.shape or (np.abs(before - now) > allowed).any(axis=1)
        if not differs.any():
            return None
        return f"it no longer gives the stored answers for {differs.sum()} of its {rows} probe rows"


def _stored(value: object) -> JsonValue:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, bool | int | float) else str(value)


def probe_rows(
    frame: pd.DataFrame, group: np.ndarray | None, ask: Callable[[pd.DataFrame], Output | None]
) -> ProbeRows | None:
    """Makes up rows like those of `frame`, and records the model's answers.

    `group` gives each row's unit, and `ask` returns None where the model fails. There are no probe
    rows for a model that takes none of them, or that answers differently each time.
    """
    names, rows = list(frame.columns), made_up(frame, group)

    def taken(part: pd.DataFrame) -> pd.DataFrame:
        if ask(ProbeRows.of(part).frame(names)):
            return part
        if len(part) <= _ROWS // 16:
            return part[:0]
        return pd.concat([taken(part[: len(part) // 2]), taken(part[len(part) // 2 :])])

    if not len(rows):
        return None
    probes = ProbeRows.of(rows)
    if not (first := ask(probes.frame(names))):
        probes = ProbeRows.of(taken(rows))
        if not probes.columns[0] or not (first := ask(probes.frame(names))):
            return None
    probes, second = probes.answered(first), ask(probes.frame(names))
    return probes if second and not probes.difference(second) else None


def made_up(frame: pd.DataFrame, group: np.ndarray | None) -> pd.DataFrame:
    """Draws each column by itself, and drops any row that happens to be one of a few real ones."""
    rng, frame = np.random.default_rng(0), frame.reset_index(drop=True)
    units = pd.Series(np.arange(len(frame)) if group is None else group)
    sample = frame.take(rng.permutation(len(frame))[:_SAMPLE])
    codes = pd.Series(pd.factorize(units[sample.index])[0])
    columns = sample.reset_index(drop=True).items()
    rows = pd.DataFrame({name: _column(column, codes, rng) for name, column in columns})
    real, ours = (pd.util.hash_pandas_object(each, index=False) for each in (frame, rows))
    holders = units[real.isin(ours)].groupby(real).nunique()
    return rows[~ours.isin(holders.index[holders < _FEWEST_UNITS])]


def _column(column: pd.Series, units: pd.Series, rng: np.random.Generator) -> pd.Series:
    is_known = np.isfinite(as_floats(column)) if column.dtype.kind == "f" else column.notna()
    known = column if is_known.all() else column[is_known]
    if column.dtype == object:
        known = known.map(_stored)
    if not len(known):
        return pd.Series([np.nan] * _ROWS, dtype=column.dtype)
    values = pd.factorize(known)[0]
    pairs = pd.unique(values * len(units) + units.to_numpy()[known.index])
    holders = np.bincount(pairs // len(units))[values]  # the units that have each row's value
    drawn = rng.integers(len(known), size=_ROWS)
    found, is_rare = known.array.take(drawn), holders[drawn] < _FEWEST_UNITS
    if is_rare.any() and column.dtype.kind != "b":
        common = known.array[holders >= _FEWEST_UNITS]
        if len(common) >= 0.9 * len(known):  # levels or codes, between which there is nothing
            others = common.take(rng.integers(len(common), size=_ROWS))
        elif column.dtype.kind in "fiuM":
            others = _within(known, rng).array
        else:
            texts = _reworded(pd.Series(found), known.astype(str), units, rng)
            others = texts.astype(column.dtype).array
        found[is_rare] = others[is_rare]
    made = pd.Series(found, dtype=column.dtype)
    return made.mask(rng.random(_ROWS) < 0.1) if column.hasnans else made


def _within(known: pd.Series, rng: np.random.Generator) -> pd.Series:
    """Draws numbers or dates between three quantiles, which leave out the extremes."""
    is_date, edge = known.dtype.kind == "M", min(0.25, max(0.01, _FEWEST_UNITS / len(known)))
    numbers = (known - known.min()) / pd.Timedelta(days=1) if is_date else known
    numbers = numbers.to_numpy(np.float64)
    marks = np.quantile(numbers, [edge, 0.5, 1 - edge])
    drawn = np.interp(rng.random(_ROWS), [0, 0.5, 1], marks)
    drawn = drawn.round() if (numbers % 1 == 0).all() else drawn
    if is_date:
        return pd.Series(known.min() + pd.to_timedelta(drawn, "D").round("s")).astype(known.dtype)
    return pd.Series(drawn.astype(known.to_numpy().dtype), dtype=known.dtype)


def _reworded(
    cells: pd.Series, known: pd.Series, units: pd.Series, rng: np.random.Generator
) -> pd.Series:
    """Keeps the punctuation of each cell, so that a date or an amount can still be parsed.

    Each word and number becomes one that is common at that place of the column.
    """

    def kind(place: int, token: str) -> tuple[int, int]:
        return min(place, 8), len(token) if token.isdigit() else 0

    holders = defaultdict(set)
    for row, cell in known[:2000].items():
        for place, token in enumerate(_TOKEN.findall(cell[:200])):
            holders[kind(place, token), token].add(units[row])
    common = defaultdict(list)
    for (key, token), held in sorted(holders.items()):
        if len(held) >= _FEWEST_UNITS:
            common[key].append(token)

    def reworded(cell: object) -> str:
        places = iter(range(200))

        def other(token: re.Match[str]) -> str:
            _, digits = key = kind(next(places), token[0])
            if not (pool := common[key]):
                return "2001"[-digits:].rjust(digits, "1") if digits else "x"
            # The highest numbers are left out, since not every month has a 31st day.
            return str(pool[rng.integers(len(pool) - len(pool) // 8 * bool(digits))])

        return _TOKEN.sub(other, str(cell)[:200])

    return cells.map(reworded)
