"""A user's templates: which of ours they replace, and the notice that says so.

A template can reword or hide any finding, so the notice is added after the templates have run.
"""

import re
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path

import jinja2.meta
from markupsafe import escape

from faircmp_report.utils.digest import digest

SUMMARY = "summary.md"
# It comes before the whole page, and its styles outrank every style sheet's.
_FRAME = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; \
font-src data:; style-src 'unsafe-inline'">
</head><body>
<aside aria-label="Custom templates" style="{style}">{text}</aside>
"""
_STYLE = (
    "all: initial", "display: block", "position: relative", "z-index: 2147483647",
    "padding: 6px 12px", "font: 14px sans-serif", "color: #1c2127", "background: #fff3d6",
)  # fmt: skip


def overridden(templates: Path | None) -> list[str]:
    """The names of the document's built-in templates that the folder replaces."""
    folder = files("faircmp_report.templates")
    ours = {path.name for path in folder.iterdir()} - {"history.html", "overview.html"}
    ours |= {f"sections/{path.name}" for path in (folder / "sections").iterdir()}
    names = (name for name in ours if name.endswith((".html", ".css", ".md")))
    return sorted(name for name in names if templates and (templates / name).is_file())


def notice(names: Sequence[str]) -> str:
    # It must fit one line at the foot of a page.
    shown = [name for place, name in enumerate(names) if len(", ".join(names[: place + 1])) <= 75]
    listed = ", ".join(shown) + (
        f" and {len(names) - len(shown)} more" if names[len(shown) :] else ""
    )
    return f"Made with custom templates ({listed}), which can change or hide findings."


def html_with_notice(html: str, names: Sequence[str]) -> str:
    style = "; ".join(f"{rule} !important" for rule in _STYLE)
    page = re.sub(r"(?i)^\s*<!DOCTYPE html>\s*", "", html)
    return _FRAME.format(style=style, text=escape(notice(names))) + page


def templates_digest(templates: Path | None) -> str | None:
    """Digests the files that replace ours and all that they include. None if there are none."""
    found: dict[str, str] = {}
    pending = overridden(templates)
    while templates and pending:
        name = pending.pop()
        if name not in found and (templates / name).is_file():
            content = (templates / name).read_bytes()
            found[name] = digest(content)
            pending += _included(content, templates)
    return digest(found) if found else None


def _included(content: bytes, templates: Path) -> Iterator[str]:
    try:
        tree = jinja2.Environment().parse(content.decode(errors="replace"))
    except jinja2.TemplateSyntaxError:  # rendering reports it
        return
    names = list(jinja2.meta.find_referenced_templates(tree))
    yield from (name for name in names if name and ".." not in name.split("/"))
    if None in names:  # a name that is computed may be any file's
        yield from (path.relative_to(templates).as_posix() for path in templates.rglob("*"))
