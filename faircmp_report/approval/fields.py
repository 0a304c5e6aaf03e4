"""Finds where two JSON values differ, and prints a value briefly."""

import json
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from faircmp_report.document.numbers import rough

_LONGEST_VALUE = 80


class Differing(NamedTuple):
    key: str
    """The dotted path of the value, from the top."""
    old: Any
    new: Any


def differing(old: Any, new: Any, tolerance: float = 0, key: str = "") -> Iterator[Differing]:
    """Yields each place where two JSON values differ. A key that one side lacks counts as null."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            inner = f"{key}.{name}" if key else str(name)
            yield from differing(old.get(name), new.get(name), tolerance, inner)
    elif isinstance(old, float) and isinstance(new, float):
        if not math.isclose(old, new, rel_tol=tolerance, abs_tol=tolerance):
            yield Differing(key, old, new)
    elif old != new:
        yield Differing(key, old, new)


def without_later_fields(value: Any, stored: Any, as_read: Any) -> Any:
    """Drops from `value` the keys that reading added to `stored`: a later release's defaults."""
    parts = (value, stored, as_read)
    if all(isinstance(part, list) for part in parts) and len(value) == len(stored) == len(as_read):
        return list(map(without_later_fields, *parts))
    if not all(isinstance(part, dict) for part in parts):
        return value
    return {
        key: without_later_fields(inner, stored.get(key), as_read.get(key))
        for key, inner in value.items()
        if key in stored or key not in as_read
    }


def figure(value: float | str | None) -> str:
    return value if isinstance(value, str) else rough(value, 3)


def brief(value: Any) -> str:
    """A JSON value, short enough for a sentence."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…"
