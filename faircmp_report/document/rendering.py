"""The decision document, made from the result alone. matplotlib and WeasyPrint load late."""

import contextlib
import io
import platform
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from faircmp_report.document import brief, own_templates
from faircmp_report.document.claims import verdict
from faircmp_report.document.environment import svg_uri
from faircmp_report.document.view import View
from faircmp_report.document.words import plain
from faircmp_report.result.report import Report
from faircmp_report.utils.digest import file_digests
from faircmp_report.utils.errors import EnvironmentFailure
from faircmp_report.utils.progress import Progress

_DEBIAN = "sudo apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0"
_INSTALL_PANGO = {
    "Darwin": 'brew install pango; export DYLD_FALLBACK_LIBRARY_PATH="$(brew --prefix)/lib"',
    "Windows": "pacman -S mingw-w64-x86_64-pango (in MSYS2)",
    "fedora": "sudo dnf install pango",
    "rhel": "sudo dnf install pango",
    "alpine": "sudo apk add pango harfbuzz-subset",
    "arch": "sudo pacman -S pango",
    "suse": "sudo zypper install libpango-1_0-0 libharfbuzz-subset0",
}


def _when_asked(*works: Callable[[], Any]) -> list[Callable[[], Any]]:
    return [cache(work) for work in works]


def render(
    report: Report,
    formats: Collection[str],
    templates: Path | None = None,
    progress: Progress = Progress(),  # noqa: B008
    stored: bytes | None = None,
    beside: Mapping[str, str] | None = None,
    start: Callable[..., list[Callable[[], Any]]] = _when_asked,
) -> dict[str, bytes]:
    """Makes summary.md, and report.html, report.pdf and report.docx if `formats` has them.

    `beside` has the digests of the folder's other files, which the PDF then covers. `start` may
    begin some functions elsewhere, and gives for each one a function that returns its result.
    """
    view = View(report, stored)
    formats = {"html"} & set(formats) if report.part_of else formats  # only the whole is signed
    files = {own_templates.SUMMARY: _summary(view, templates).encode()}
    if not formats:
        return files
    from faircmp_report.document.cover import CoverLayout
    from faircmp_report.document.page import Page

    page = Page(view, templates)

    def for_screen() -> bytes:
        html = page.html("screen", CoverLayout())
        return (
            own_templates.html_with_notice(html, page.overridden) if page.overridden else html
        ).encode()

    drawn, screen = start(
        lambda: ["".join(each.wide) for each in page.drawings],  # as plain text, without the figure
        lambda: {"report.html": for_screen()} if "html" in formats else {},
    )

    def take_figures() -> None:
        for drawing, svg in zip(page.drawings, drawn(), strict=True):
            drawing.wide = svg

    def finished() -> dict[str, bytes]:
        return files | dict(screen())

    pdf = {}
    if "pdf" in formats:
        if problem := pdf_problem():
            raise EnvironmentFailure(problem)
        from faircmp_report.document.pdf import make_pdf
        from faircmp_report.document.seal import Origin

        def origin() -> Origin:
            folder = None if beside is None else {**beside, **file_digests(finished())}
            return Origin(folder, own_templates.overridden(templates))

        pdf["report.pdf"] = make_pdf(page, progress, take_figures, origin)
    files = finished() | pdf
    if "docx" in formats:  # last, since the PDF does not cover a copy that people will edit
        from faircmp_report.document.word_copy import make_docx

        files["report.docx"] = make_docx(page)
    return files


def _summary(view: View, templates: Path | None) -> str:
    text = brief.summary(view, templates)
    if own_templates.SUMMARY not in own_templates.overridden(templates):
        return text
    return f"{own_templates.notice([own_templates.SUMMARY])}\n\n{text}"


def headline(report: Report) -> str:
    """The decision in one sentence."""
    return plain(verdict.headline(View(report)))


def readiness(report: Report) -> str:
    """Says that the result is ready for sign-off, or why it is not."""
    status = verdict.status(View(report))
    return plain(f"{status.label}. {status.why}")


def comparison_rows(report: Report) -> list[list[str]]:
    """A compact table, header first."""
    return brief.comparison_rows(View(report))


def summary(report: Report) -> str:
    """The text of summary.md."""
    return brief.summary(View(report))


def history_plot(
    series: Mapping[str, Sequence[tuple[datetime, float]]],
    label: str,
    limit: Sequence[tuple[datetime, float]] = (),
) -> str:
    """Each model's score over time, with any limit, as a data URI."""
    from faircmp_report.document.figures.curves import history

    return svg_uri(history(series, label, limit))


def pdf_problem() -> str | None:
    """Why a PDF cannot be made here, and what to install."""
    try:
        # Without Pango, WeasyPrint prints a banner before it raises.
        with contextlib.redirect_stdout(io.StringIO()):
            import weasyprint  # noqa: F401
    except OSError:
        install = next((_INSTALL_PANGO[key] for key in _system() if key in _INSTALL_PANGO), _DEBIAN)
        return f"No PDF can be made, because the Pango library is missing. Install it: {install}"
    return None


def _system() -> list[str]:
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        return [platform.system()]
    return [release["ID"], *release.get("ID_LIKE", "").split()]
