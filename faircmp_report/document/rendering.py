"""The decision document, made from the result alone. matplotlib and WeasyPrint load late."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from pathlib import Path

from faircmp_report.document import own_templates, ticket, verdict
from faircmp_report.document.environment import svg_uri
from faircmp_report.document.pango import pdf_problem
from faircmp_report.document.view import View
from faircmp_report.document.words import plain
from faircmp_report.result.report import Report
from faircmp_report.utils.errors import EnvironmentFailure
from faircmp_report.utils.progress import Progress


def render(
    report: Report,
    formats: Collection[str],
    templates: Path | None = None,
    progress: Progress = Progress(),  # noqa: B008
    stored: bytes | None = None,
    beside: Mapping[str, str] | None = None,
) -> dict[str, bytes]:
    """summary.md, and report.html, report.pdf and report.docx for those formats.

    `beside` has the digests of the folder's other files, which the PDF then covers.
    """
    view = View(report, stored)
    files = {own_templates.SUMMARY: _summary(view, templates).encode()}
    if not formats:
        return files
    from faircmp_report.document.cover import CoverLayout
    from faircmp_report.document.page import Page

    page = Page(view, templates)
    if "html" in formats:
        html = page.html("screen", CoverLayout())
        if page.overridden:
            html = own_templates.html_with_notice(html, page.overridden)
        files["report.html"] = html.encode()
    if "pdf" in formats:
        if problem := pdf_problem():
            raise EnvironmentFailure(problem)
        from faircmp_report.document.pdf import make_pdf
        from faircmp_report.document.seal import Origin

        folder = None if beside is None else {**beside, **file_digests(files)}
        origin = Origin(folder, own_templates.overridden(templates))
        files["report.pdf"] = make_pdf(page, progress, origin)
    if "docx" in formats:  # last, since the PDF does not cover a copy that people will edit
        from faircmp_report.document.word_copy import make_docx

        files["report.docx"] = make_docx(page)
    return files


def file_digests(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}


def _summary(view: View, templates: Path | None) -> str:
    text = ticket.summary(view, templates)
    if own_templates.SUMMARY not in own_templates.overridden(templates):
        return text
    return f"{own_templates.notice([own_templates.SUMMARY])}\n\n{text}"


def headline(report: Report) -> str:
    """The decision in one sentence."""
    return plain(verdict.headline(View(report)))


def readiness(report: Report) -> str:
    """Ready for sign-off, or why not."""
    status = verdict.status(View(report))
    return plain(f"{status.label}. {status.why}")


def comparison_rows(report: Report) -> list[list[str]]:
    """A compact table, header first."""
    return ticket.comparison_rows(View(report))


def summary(report: Report) -> str:
    """The text of summary.md."""
    return ticket.summary(View(report))


def history_plot(series: Mapping[str, Sequence[tuple[datetime, float]]], label: str) -> str:
    """Each candidate's score over time, as a data URI."""
    from faircmp_report.document.figures.curves import history

    return svg_uri(history(series, label))
