"""Phrases that the messages about a table share."""


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def share(part: float, whole: float) -> str:
    fraction = part / whole if whole else 0
    if 0 < fraction < 0.001:
        return "under 0.1%"
    return f"{fraction:.1%}" if fraction < 0.1 or 0.99 < fraction < 1 else f"{fraction:.0%}"


def itemise(parts: list[str], most: int = 6) -> str:
    """Joins the first few phrases and counts the rest."""
    if len(parts) > most:
        parts = [*parts[:most], f"{len(parts) - most:,} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
