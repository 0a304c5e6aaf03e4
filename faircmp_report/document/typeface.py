"""The typeface that ships with the templates."""

import base64
from importlib.resources import files
from pathlib import Path

FAMILY = "Faircmp Sans"
_FILES = {"regular": "font-regular.ttf", "semibold": "font-semibold.ttf"}


def font_path(weight: str) -> Path:
    return Path(str(files("faircmp_report.templates") / _FILES[weight]))


def font_uri(weight: str, medium: str = "screen") -> str:
    """The PDF is handed its fonts by name, which spares it from parsing them as text."""
    if medium == "print":
        return f"typeface:{weight}"
    return "data:font/ttf;base64," + base64.b64encode(font_path(weight).read_bytes()).decode()
