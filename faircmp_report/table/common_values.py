"""The values in a `where` that describe a population, and so cannot point to a person."""

import contextlib
import re

import pandas as pd

from faircmp_report.contract.data import RowRule
from faircmp_report.contract.secrets import words_of
from faircmp_report.reading.reader import ColumnReader
from faircmp_report.reading.where import rows_kept
from faircmp_report.utils import limits
from faircmp_report.utils.errors import InputError

_MOST_LISTED = 50
_LEAST_SHARE = 1 / _MOST_LISTED
# The last word of a column's name, where even a frequent value is somebody.
_PERSONAL = re.compile(
    r"(first|last|full|sur|user)?name|e?mail|phone|mobile|address|ip|iban|account|ssn|dob|birth"
    "|client|customer|patient|doctor|physician|user|employee|person|agent|owner|member|student"
)


def common_values(reader: ColumnReader, name: str, rule: RowRule) -> set[tuple[str, str]]:
    """Finds the listed values that many rows share, and the ends of a range of numbers or dates."""
    if _PERSONAL.fullmatch(words_of(name)[-1]):
        return set()
    listed = [*(rule.values or ()), *(rule.excluded or ())]
    common = [v for v in listed if len(listed) <= _MOST_LISTED and _is_common(reader, name, v)]
    if rule.start != rule.end and not pd.api.types.is_string_dtype(reader.typed(name).values):
        common += [end for end in (rule.start, rule.end) if end]
    return {(name.casefold(), value) for value in common}


def _is_common(reader: ColumnReader, name: str, value: str) -> bool:
    with contextlib.suppress(InputError):  # alone, it may look like a typo of a similar value
        rows, _ = rows_kept(reader, name, RowRule(values=[value]), InputError)
        return "@" not in value and rows.sum() >= max(
            limits.SMALLEST_STRATUM, _LEAST_SHARE * len(rows)
        )
    return False
