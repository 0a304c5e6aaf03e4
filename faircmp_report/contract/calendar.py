"""Lengths of time in a contract: the rolling test window, the gap and the training window."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator

from faircmp_report.contract.fields import Record

_UNITS = ("hours", "days", "weeks", "months", "years")
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?([a-z]*)")


def _as_duration(value: Any) -> str:
    found = _DURATION.fullmatch(" ".join(str(value).lower().split()))
    units = [unit for unit in _UNITS if found and found[2] and unit.startswith(found[2])]
    if not found or (found[2] and (not units or "." in found[1] or found[2] == "m")):
        raise ValueError(
            f"write a whole number of {', '.join(_UNITS)}, as in 90 days; found {value}"
        )
    return " ".join([found[1], *(unit[:-1] if found[1] == "1" else unit for unit in units)])


Duration = Annotated[str, BeforeValidator(_as_duration, json_schema_input_type=str | float)]
"""As "90 days", or a bare number where `data.time` holds numbers."""


class RollingTest(Record):
    last: Duration
