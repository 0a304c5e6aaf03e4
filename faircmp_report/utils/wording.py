"""Plurals, shares and lists, for messages and for the document."""

from collections.abc import Iterable


def count(number: float, noun: str, plural: str = "") -> str:
    return f"{number:,.0f} {noun if round(number) == 1 else plural or noun + 's'}"


def share(part: float, whole: float) -> str:
    fraction = part / whole if whole else 0
    if 0 < fraction < 0.001:
        return "under 0.1%"
    return f"{fraction:.1%}" if fraction < 0.1 or 0.99 < fraction < 1 else f"{fraction:.0%}"


def series(items: Iterable[str], most: int = 99, last: str = "and") -> str:
    """Gives "a, b and c", or "a, b and 7 more"."""
    items = list(items)
    if len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quotes the first few names and counts the rest."""
    quoted = [f"'{name}'" for name in names]
    return series(quoted, most) if len(quoted) > most else ", ".join(quoted)
