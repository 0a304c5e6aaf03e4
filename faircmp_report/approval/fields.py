"""Where two JSON values differ."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple


class Differing(NamedTuple):
    key: str
    """Dotted, from the top."""
    old: Any
    new: Any


def differing(old: Any, new: Any, tolerance: float = 0, key: str = "") -> Iterator[Differing]:
    """A key that one side lacks counts as null there."""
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
