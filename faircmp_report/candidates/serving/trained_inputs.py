"""Settles the form in which a trained model gets each column, by trying the model on it."""

import contextlib
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from pandas.tseries.api import guess_datetime_format

from faircmp_report.candidates.serving.inputs import (
    read_as_pandas,
    read_inputs,
    tells_case_apart,
    written_cells,
)
from faircmp_report.candidates.serving.model_input import ModelInput, typed_input
from faircmp_report.candidates.serving.process import ModelError
from faircmp_report.reading.cells import NO_VALUE
from faircmp_report.reading.dates import DAY_FIRST
from faircmp_report.reading.reader import AmbiguousColumn, ColumnReader, TypedColumn
from faircmp_report.table.rows import FileRows

_TRIAL_ROWS = 500
_MOST_SINGLE_TRIALS = 20
_NO_LEVEL = "\N{SECTION SIGN}none"
_LARGEST_EXACT = 2**53
# What pandas.read_csv takes as missing, beyond the cells that no column uses as a level.
_PANDAS_GAPS = NO_VALUE | {"NA", "N/A", "n/a", "None", "-nan", "-NaN", "#N/A N/A"}


def trained_inputs(
    rows: FileRows, columns: list[str], about: dict[str, Any], predict: Callable[..., np.ndarray]
) -> list[ModelInput]:
    """Reads the columns as the run does, in the types that pandas gives a plain file.

    A column such as 01234, 7% or a date may have been trained on as text or converted. Of the
    forms that the model takes, it gets the one whose values it tells from an unknown level.
    """
    raw = read_as_pandas(rows.reader, [ModelInput(name=name, form="pandas") for name in columns])
    forms = {
        name: _suited(rows, _forms(rows, name, raw[name]), place, about)
        for place, name in enumerate(columns)
    }
    if all(len(each) == 1 for each in forms.values()):
        return [each[0] for each in forms.values()]
    return _FormTrial(rows, forms, predict).best()


def _forms(rows: FileRows, name: str, raw: pd.Series) -> list[ModelInput]:
    """The forms on which a model may have been trained, the likeliest first."""
    reader, typed = rows.reader, rows.columns[name]
    holds, as_it_is = types.infer_dtype(raw), ModelInput(name=name, form="pandas")
    if holds == "boolean" or (holds == "string" and _holds_booleans(reader, name)):
        dtype = "object" if typed.values.hasnans or raw.hasnans else "bool"
        return [ModelInput(name=name, form="boolean", dtype=dtype), _written(reader, name, raw)]
    if types.is_numeric_dtype(raw):
        if types.is_integer_dtype(raw) and raw.abs().max() >= _LARGEST_EXACT:
            return [as_it_is]
        if reader.grid.facts.get("Format") == "workbook" and _is_whole(raw):
            raw = raw.astype("int64")  # a workbook stores every number as a float
        if typed.kind == "number":
            return _numbers(name, typed, raw)
        other = typed_input(name, typed)
        if typed.kind == "text":  # spaces around a code are no part of it
            other = _written(reader, name, raw).model_copy(update={"indent": ""})
        with contextlib.suppress(AmbiguousColumn):
            return [_numbers(name, reader.typed(name, "number"), raw)[0], other]
        return [other]
    if types.is_datetime64_any_dtype(raw) and typed.kind == "date":
        return [typed_input(name, typed, dtype=str(raw.dtype))]
    if holds != "string":  # such as decimals, days or lists, from a DataFrame
        return [as_it_is] if typed.kind == "text" else [typed_input(name, typed), as_it_is]
    written = _written(reader, name, raw)
    if typed.kind == "text":
        same = written.indent == "" and raw.astype("str").equals(typed.values)
        return [written] if same else [written, typed_input(name, typed)]
    written = written.model_copy(update={"unit": typed.unit, "way": typed.way})
    if typed.kind == "number":
        number = _numbers(name, typed, raw)[0]
        # A model that strips the % from its text would take 0.07 for 7 without complaint.
        return [written, number] if typed.unit else [number, written]
    if spelling := _date_format(raw, typed):
        return [typed_input(name, typed), typed_input(name, typed, date_format=spelling)]
    return [written, typed_input(name, typed)]


def _holds_booleans(reader: ColumnReader, name: str) -> bool:
    """Finds those that pandas leaves as text, for the spaces around them or a gap such as `?`."""
    cells = set(written_cells(reader, name)[1].dropna().unique()) - NO_VALUE
    return bool(cells) and {cell.lower() for cell in cells} <= {"true", "false"}


def _numbers(name: str, typed: TypedColumn, raw: pd.Series) -> list[ModelInput]:
    ours, theirs = typed.values, pd.Series(np.asarray(raw))
    is_plain = types.is_numeric_dtype(theirs)
    if is_plain and np.allclose(ours, theirs, rtol=1e-9, atol=0, equal_nan=True):
        return [typed_input(name, typed, dtype=str(theirs.dtype))]
    forms = [typed_input(name, typed, dtype="int64" if _is_whole(ours) else "float64")]
    if is_plain and (ours.isna() & theirs.notna()).any():
        forms.append(typed_input(name, typed, dtype=str(theirs.dtype), keeps_codes=True))
    return forms


def _is_whole(values: pd.Series) -> bool:
    return bool(((values % 1 == 0) & (values.abs() < _LARGEST_EXACT)).all())


def _written(reader: ColumnReader, name: str, raw: pd.Series) -> ModelInput:
    cells, trimmed = (each[raw.notna().to_numpy()] for each in written_cells(reader, name))
    indent = cells.iloc[0].removesuffix(trimmed.iloc[0]) if len(cells) else ""
    is_even = not indent.strip() and (cells == indent + trimmed).all()
    kept, lengths = trimmed if is_even else cells, trimmed.str.len()
    is_code = lengths.nunique() == 1 and trimmed.str.isdigit().all()
    return ModelInput(
        name=name,
        form="written",
        missing=sorted(_PANDAS_GAPS - set(kept[kept.isin(_PANDAS_GAPS)])),
        indent=indent if is_even else None,
        digits=lengths.max() if is_code and trimmed.str.startswith("0").any() else 0,
    )


def _date_format(raw: pd.Series, typed: TypedColumn) -> str | None:
    """The format that gives back every cell of a column from its date, if there is one."""
    cells = raw.dropna().drop_duplicates()
    with warnings.catch_warnings(action="ignore"):
        found = guess_datetime_format(cells.iloc[0], dayfirst=typed.way == DAY_FIRST)
    return (
        found if found and (typed.values[cells.index].dt.strftime(found) == cells).all() else None
    )


def _suited(
    rows: FileRows, forms: list[ModelInput], place: int, about: dict[str, Any]
) -> list[ModelInput]:
    """Keeps the forms that agree with what the model stores about this input."""
    name, levels = forms[0].name, about["levels"].get(place)
    texts = {each for v in levels or () if isinstance(v, str) for each in (v, v.strip())}
    as_text = [each for each in forms if each.form in ("written", "text") or each.date_format]
    if texts or place in about["text"]:
        cells = written_cells(rows.reader, name)[1]
        forms = as_text or [_written(rows.reader, name, cells.mask(cells.isin(_PANDAS_GAPS)))]
    elif levels or place in about["numeric"]:
        forms = [each for each in forms if each not in as_text] or forms
    if not levels:
        return forms
    known = []
    for each in forms:
        gaps = rows.columns[name].values.hasnans
        update = {
            "had_gaps": gaps,
            "levels": levels,
            "missing": sorted({*(each.missing or ())} - texts),
        }
        update |= {"unit": None, "way": ""} if each.form == "written" else {}  # each is a level
        values = read_inputs(rows.reader, [each.model_copy(update=update | {"levels": None})])[name]
        known.append(
            each.model_copy(update=update | {"exact_case": tells_case_apart(values, levels)})
        )

    def fit(each: ModelInput) -> tuple[int, int]:
        values = read_inputs(rows.reader, [each])[name]
        return values.isin(levels).sum(), values.isna().sum()  # a gap before an unseen level

    return [max(known, key=fit)]


class _FormTrial:
    """A model's answers for some rows, with the columns in a set given their second form."""

    def __init__(
        self, rows: FileRows, forms: dict[str, list[ModelInput]], predict: Callable[..., np.ndarray]
    ) -> None:
        self._forms, self._predict = forms, predict
        self._open = [name for name, each in forms.items() if len(each) > 1]
        first = read_inputs(rows.reader, [each[0] for each in forms.values()]).take(rows.kept)
        second = read_inputs(rows.reader, [forms[name][1] for name in self._open]).take(rows.kept)
        # The first rows, and some in which only one form has a gap or a plain number.
        differing = (_kinds(first[name]) != _kinds(second[name]) for name in self._open)
        odd = (first.index[rows][:10] for rows in differing)
        tried = first.index[:_TRIAL_ROWS].append(list(odd)).unique()
        self._first, self._second = (f.loc[tried].reset_index(drop=True) for f in (first, second))

    def best(self) -> list[ModelInput]:
        every, singles = set(self._open), [{name} for name in self._open[:_MOST_SINGLE_TRIALS]]
        for second in (set(), *singles, every, *(every - one for one in singles)):
            if (answers := self._answers(second)) is not None:
                return self._inputs(self._improved(second, answers))
        return self._inputs(set())  # the run then reports the model's own error

    def _improved(self, second: set[str], answers: np.ndarray) -> set[str]:
        for name in self._open:
            other = self._answers(second ^ {name})
            if other is not None and self._is_better(name, second, other, answers):
                second, answers = second ^ {name}, other
        return second

    def _is_better(self, name: str, second: set[str], other: np.ndarray, now: np.ndarray) -> bool:
        """Whether the column's other form, which gave the answers `other`, is the model's own."""
        form, unknown = self._forms[name][name not in second], self._answers(second, name)
        is_text = form.form == "written" and self._forms[name][0].form == "number"
        if np.array_equal(other, now):
            # As text, a code that later has a letter is an unseen level, and no error.
            return is_text and form.unit is None and unknown is not None
        if unknown is None:  # it refuses other text, so it parses 1.234,5 by itself
            return is_text and form.unit is not None and not _are_close(other, now)
        return bool((other != unknown).sum() > (now != unknown).sum())

    def _answers(self, second: set[str], unknown: str | None = None) -> np.ndarray | None:
        columns = dict(self._first.items()) | {name: self._second[name] for name in second}
        try:
            found = self._predict(
                pd.DataFrame(columns | ({unknown: _NO_LEVEL} if unknown else {}), self._first.index)
            )
        except ModelError:
            return None
        return None if pd.isna(found).any() else found

    def _inputs(self, second: set[str]) -> list[ModelInput]:
        return [each[name in second] for name, each in self._forms.items()]


def _kinds(values: pd.Series) -> pd.Series:
    """0 for a gap, 1 for what Python takes as a number, and 2 for any other cell."""
    is_text = types.is_string_dtype(values)
    numbers = pd.to_numeric(values, errors="coerce") if is_text else values
    return values.notna() * (1 + numbers.isna())


def _are_close(one: np.ndarray, other: np.ndarray) -> bool:
    return one.dtype.kind == other.dtype.kind == "f" and np.allclose(one, other)
