"""One column that a model takes, and the reading of it that is fixed at approval."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import JsonValue

from faircmp_report.candidates.serving.usual_values import UsualValues, usual_values
from faircmp_report.contract.fields import Record
from faircmp_report.reading.reader import TypedColumn


class ModelInput(Record):
    """One column that a model takes, and how it was read when the model was scored."""

    name: str
    form: Literal["number", "date", "text", "boolean", "written", "pandas", "pandas_text"]
    """The first three are our own types. "written" is text with the spaces and gaps that pandas
    gave the table. The last two leave each file to pandas, as 0.2.0 did for trained models."""
    way: str = ""
    """The decimal mark, or the order of a date."""
    missing: list[str] | None = None
    """The cells that mean "no value" in text. None, in format 1, leaves it to each file."""
    levels: list[JsonValue] | None = None
    """Those that the model knows."""
    had_gaps: bool = False
    unit: str | None = None
    """Of a number, as it was written: "kg", "%", or "" for none. Earlier releases stored none."""
    semicolons: bool = False
    """Whether they separated the fields of the table that was compared."""
    dtype: str | None = None
    """The NumPy or pandas type in which a trained model gets a number or a date."""
    date_format: str | None = None
    """The spelling in which a trained model gets a date, if it takes it as text."""
    keeps_codes: bool = False
    """A number such as -999 stays, though the contract calls it missing: the model takes no gap."""
    indent: str | None = None
    """The spaces before every written cell. None leaves each cell as it is."""
    digits: int = 0
    """The length to which written codes are filled with leading zeros."""
    exact_case: bool | None = None
    """Whether letter case tells levels apart. Earlier releases leave that to each file."""
    usual: UsualValues = UsualValues()
    """It describes the development rows, and so changes as the table grows."""


def typed_input(name: str, typed: TypedColumn, **known: object) -> ModelInput:
    how = {"name": name, "form": typed.kind, "way": typed.way, "missing": sorted(typed.tokens)}
    written = {"unit": typed.unit, "semicolons": typed.semicolons}
    return ModelInput.model_validate(how | written | known)


def with_usual_values(
    inputs: Sequence[ModelInput], frame: pd.DataFrame, group: np.ndarray | None
) -> list[ModelInput]:
    """Adds what is usual in `frame`. `group` gives each row's unit."""
    return [
        each.model_copy(update={"usual": usual_values(frame[each.name], group)}) for each in inputs
    ]
