"""`${NAME}` in a contract: a value that is read from the environment and never written out."""

import os
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from faircmp_report.utils.errors import InputError

REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_REFERENCE_OR_ESCAPE = re.compile(rf"\$\$(?=\{{)|{REFERENCE.pattern}")
_CREDENTIAL_IN_URL = re.compile(r"(?<=:)[^:/@\s]+(?=@)|(?<==)[^&;\s]{6,}")
_SHORTEST_MASKED = 4  # masking "1" or "en" would garble a message, and hide nothing
_read: dict[str, str] = {}  # each spelling of a value that this process has read, and its name


class Expanded(str):
    """Text with its references filled in. A pickle of it holds the references alone."""

    template: str

    def __reduce__(self) -> tuple[Any, ...]:
        return expanded, (self.template,)


def expanded(value: Any) -> Any:
    """Fills in the references of a text, or of every text in nested lists and mappings."""
    return map_texts(value, _expanded_text)


def variables_in(value: Any) -> dict[str, str | None]:
    """Maps each variable that the value refers to, to its value or to None if it is not set."""
    names: list[str] = []
    map_texts(value, lambda text: names.extend(_REFERENCE_OR_ESCAPE.findall(text)))
    return {name: os.environ.get(name) or None for name in names if name}


def masked(message: str) -> str:
    """Puts `${NAME}` in place of each value in the message that was read from the environment."""
    for spelling in sorted(_read, key=len, reverse=True):
        message = re.sub(re.escape(spelling), f"${{{_read[spelling]}}}", message, flags=re.I)
    return message


def map_texts(value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, dict):
        return {key: map_texts(part, change) for key, part in value.items()}
    if isinstance(value, list):
        return [map_texts(part, change) for part in value]
    return change(value) if isinstance(value, str) else value


def _expanded_text(template: str) -> str:
    filled = _REFERENCE_OR_ESCAPE.sub(lambda m: _value_of(m[1]) if m[1] else "$", template)
    if not variables_in(template):
        return filled
    text = Expanded(filled)
    text.template = template
    return text


def _value_of(name: str) -> str:
    # CI services pass a secret that does not exist as an empty variable.
    if not (value := os.environ.get(name)):
        hint = f"Set it, or write $${{{name}}} for the text itself."
        raise InputError(f"the environment variable {name} is not set, or is empty.", hint)
    for part in (value.strip(), *_CREDENTIAL_IN_URL.findall(value)):
        spellings = (part, quote(part, safe=""), quote_plus(part), unquote(part), repr(part)[1:-1])
        _read.update({each: name for each in spellings if len(each) >= _SHORTEST_MASKED})
    return value


expanded.__module__ = "faircmp_report"  # the name that pickles hold
