"""Words and numbers as the approval commands print them."""

import datetime
import json
from typing import Any

from faircmp_report.document.numbers import rough
from faircmp_report.document.words import plain

_LONGEST_VALUE = 80


def one_line(text: object) -> str:
    """Drops control characters too, so that a name cannot add a line or steer a terminal."""
    return " ".join(plain(str(text)).split())


def moment(time: datetime.datetime) -> str:
    return f"{time.astimezone(datetime.UTC):%Y-%m-%d %H:%M} UTC"


def figure(value: float | str | None) -> str:
    return value if isinstance(value, str) else rough(value, 3)


def brief(value: Any) -> str:
    """A JSON value, short enough for a sentence."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…"
