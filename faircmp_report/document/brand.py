"""The document's look: our typeface, and an organisation's name, logo, colour and paper."""

import base64
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from faircmp_report.result.report import Report

ACCENT = "#14507a"
LEAST_CONTRAST = 5.0  # a little over WCAG's 4.5, for text on a tinted row
FAMILY = "Faircmp Sans"
_FILES = {"regular": "font-regular.ttf", "semibold": "font-semibold.ttf"}


@dataclass(frozen=True)
class Brand:
    organisation: str | None
    logo: str | None
    paper: str
    accent: str
    ink: str
    """The accent, darkened until it can be read as text."""
    tint: str


PLAIN = Brand(None, None, "A4", ACCENT, ACCENT, "#ffffff")  # for a page of no one contract


def brand(report: Report) -> Brand:
    look = report.contract.document
    accent = look.accent or ACCENT
    colour = ink = [float(channel) for channel in bytes.fromhex(accent[1:])]
    while contrast_with_white(ink) < LEAST_CONTRAST:
        ink = [0.95 * channel for channel in ink]
    tint = [255 - 0.07 * (255 - channel) for channel in colour]
    logo = report.logo if (report.logo or "").startswith("data:image/") else None
    return Brand(look.organisation, logo, look.paper, accent, _as_hex(ink), _as_hex(tint))


def contrast_with_white(colour: list[float]) -> float:
    shares = (channel / 255 for channel in colour)
    red, green, blue = (s / 12.92 if s <= 0.04045 else ((s + 0.055) / 1.055) ** 2.4 for s in shares)
    return 1.05 / (0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05)


def _as_hex(colour: list[float]) -> str:
    return "#" + bytes(map(round, colour)).hex()


def font_path(weight: str) -> Path:
    return Path(str(files("faircmp_report.templates") / _FILES[weight]))


def font_uri(weight: str, medium: str = "screen") -> str:
    """Returns a font's URI. The PDF gets its fonts by name, which spares it from parsing them."""
    if medium == "print":
        return f"typeface:{weight}"
    return "data:font/ttf;base64," + base64.b64encode(font_path(weight).read_bytes()).decode()
