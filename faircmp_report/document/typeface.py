"""The typeface that ships with the templates."""

import base64
from pathlib import Path

from faircmp_report import templates

FAMILY = "Faircmp Sans"


def font_path(weight: str) -> Path:
    """`regular` or `semibold`."""
    return Path(templates.__file__).with_name(f"font-{weight}.ttf")


def font_uri(weight: str) -> str:
    return "data:font/ttf;base64," + base64.b64encode(font_path(weight).read_bytes()).decode()
