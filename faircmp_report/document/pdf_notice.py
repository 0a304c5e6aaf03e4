"""Draws the notice of custom templates at the foot of each page, over all that they drew."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from markupsafe import escape
from weasyprint import Document, Page

from faircmp_report.document.own_templates import notice
from faircmp_report.document.typeface import font_uri

# A document of its own, which no template or style sheet of the user's reaches.
_STRIP = """<html lang="en"><style>
@font-face {{ font-family: notice; src: url({font}); }}
@page {{ size: 210mm 7mm; margin: 0; background: #fff3d6; }}
body {{ margin: 0; font: 7.8pt/7mm notice; text-align: center; white-space: nowrap; }}
</style>{text}</html>"""


def notice_html(names: Sequence[str]) -> str:
    return _STRIP.format(font=font_uri("semibold", "print"), text=escape(notice(names)))


def add_notice(document: Document, strip: Document) -> None:
    for page in document.pages:
        page.paint = partial(_paint, page, page.paint, strip.pages[0])


def _paint(
    page: Page, content: Callable[..., None], strip: Page, stream: Any, scale: float
) -> None:
    content(stream, scale)
    fit = page.width / strip.width
    with stream.stacked(), stream.artifact():
        stream.transform(f=(page.height - fit * strip.height) * scale)
        # Like a page number, it is no part of the tagged text.
        tags, stream._tags = stream._tags, None
        strip.paint(stream, fit * scale)
        stream._tags = tags
