"""The Jinja environment: sandboxed, escaping and strict, with a user's templates first."""

import re
import traceback
import zlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup, escape

from faircmp_report.document import columns, screen, wording, words
from faircmp_report.document.blocks import Drawing, Figure
from faircmp_report.document.brand import font_uri
from faircmp_report.utils.errors import InputError


def environment(templates: Path | None = None) -> jinja2.Environment:
    """Returns the Jinja environment for the page and the summary.

    A file in `templates` replaces ours of that name, which it can reach as `default/NAME`.
    """
    return _built_in() if templates is None else _new_environment(templates)


def section_environment(templates: Path | None = None) -> jinja2.Environment:
    """Returns the environment for the templates in `sections/`, whose text `wording` reads."""
    return _built_in_sections() if templates is None else _for_sections(environment(templates))


def compile_templates() -> None:
    """Compiles the built-in templates early, in a process that would otherwise wait."""
    for name in _built_in().list_templates(extensions=["html", "css", "md"]):
        if not name.startswith("default/"):
            (_built_in_sections() if name.startswith("sections/") else _built_in()).get_template(
                name
            )


@cache
def _built_in_sections() -> jinja2.Environment:
    return _for_sections(_built_in())


def _for_sections(parent: jinja2.Environment) -> jinja2.Environment:
    return parent.overlay(
        autoescape=False,
        trim_blocks=False,
        finalize=wording.as_value,
        extensions=[wording.BlankLines],
        cache_size=400,
    )


@cache
def _built_in() -> jinja2.Environment:
    """The shared environment of the built-in templates, so that each is compiled once.

    A user's templates get a new one each time, since they may change between renders.
    """
    return _new_environment(None)


def _new_environment(templates: Path | None) -> jinja2.Environment:
    ours = jinja2.PackageLoader("faircmp_report.templates", ".")
    loaders: list[jinja2.BaseLoader] = [ours, jinja2.PrefixLoader({"default": ours})]
    if templates is not None:
        if not templates.is_dir():
            raise InputError(f"{templates} is not a folder of templates.", "Check the path.")
        loaders.insert(0, jinja2.FileSystemLoader(templates, encoding="utf-8-sig"))
    found = ImmutableSandboxedEnvironment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=lambda name: not (name or "").endswith(".md"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    found.filters.update(
        prose=_prose,
        explained=_explained,
        anchor=words.anchor,
        csv_uri=screen.as_csv,
        plain=words.plain,
        markdown=words.as_markdown,
        parts=columns.parts,
        inline_svg=_inline_svg,
        svg_uri=svg_uri,
    )
    found.globals["font_uri"] = font_uri
    return found


@jinja2.pass_context
def _prose(context: jinja2.runtime.Context, text: str) -> Markup:
    return words.as_html(text, context.get("links"))


@jinja2.pass_context
def _explained(context: jinja2.runtime.Context, text: str) -> Markup:
    """As `prose`, with the terms of the glossary defined in place."""
    return screen.with_terms(_prose(context, text), context.get("terms") or ())


def fill(environment: jinja2.Environment, name: str, context: Mapping[str, Any]) -> str:
    """Renders a template, and reports a fault in a user's template with its file and line."""
    try:
        return environment.get_template(name).render(context)
    except Exception as error:
        folders = [
            Path(path)
            for loader in getattr(environment.loader, "loaders", ())
            for path in getattr(loader, "searchpath", ())
        ]
        if not folders:
            raise
        frames = traceback.extract_tb(error.__traceback__)
        places = [
            f"{f.filename}, line {f.lineno}"
            for f in frames
            if Path(f.filename).is_relative_to(folders[0])
        ]
        problem = f"{places[-1] if places else folders[0]}: {words.sentence(str(error))}"
        raise InputError(
            problem, "Mend the template, or remove it to use the built-in one."
        ) from None


def svg_uri(svg: Drawing | str) -> str:
    """Makes a data URI of an SVG. Unlike base64, it leaves the letters of a label as they are.

    It needs no HTML entities, which are slow to parse.
    """
    return "data:image/svg+xml;charset=utf-8," + re.sub(
        r"""[%#\n"'&<>]""", lambda found: f"%{ord(found[0]):02X}", str(svg)
    )


def _inline_svg(figure: Figure, narrow: bool = False) -> Markup:
    """Sets a figure inline, since only then can it use the page's typeface."""
    label = escape(words.plain(figure.alt))
    svg = figure.svg.narrow if narrow and isinstance(figure.svg, Drawing) else str(figure.svg)
    # A clip path fails if another figure has one of that id first, and is hidden.
    own = zlib.crc32(f"{narrow}{svg}".encode())
    svg = re.sub(r'((?:id="|#)p[0-9a-f]{10})', rf"\1-{own:x}", svg)
    return Markup(svg.replace("<svg", f'<svg role="img" aria-label="{label}"', 1))
