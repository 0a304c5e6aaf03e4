"""The tagged PDF/A-3, with the result and the contract embedded."""

import contextlib
import io
import logging
import platform
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from faircmp_report.errors import EnvironmentFailure, listing
from faircmp_report.progress import Progress
from faircmp_report.result.report import Report

if TYPE_CHECKING:
    from weasyprint import Attachment, Document

    from faircmp_report.document.page import Page

_DEBIAN = "sudo apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0"
_INSTALL_PANGO = {
    "Darwin": "brew install pango",
    "Windows": "pacman -S mingw-w64-x86_64-pango (in MSYS2)",
    "fedora": "sudo dnf install pango",
    "rhel": "sudo dnf install pango",
    "alpine": "sudo apk add pango harfbuzz-subset",
    "arch": "sudo pacman -S pango",
    "suse": "sudo zypper install libpango-1_0-0 libharfbuzz-subset0",
}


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


def make_pdf(page: "Page", progress: Progress) -> bytes:
    if problem := pdf_problem():
        raise EnvironmentFailure(problem)
    html, document = _laid_out(page)
    with _missing_glyphs() as missing:
        content = _written(page, document)
    if not missing:
        return content
    progress.warn(
        f"No installed font has {listing(map(chr, sorted(missing)))}, so the PDF shows their code "
        "points. Install the Noto fonts (Debian: fonts-noto-core and fonts-noto-cjk), "
        "then run `faircmp render`."
    )
    # An empty box would hide which name is meant, and is not allowed in PDF/A.
    return _written(page, _layout(html.translate({code: f"[U+{code:04X}]" for code in missing})))


def _laid_out(page: "Page") -> tuple[str, "Document"]:
    """With the fullest page 1 that is one page."""
    from faircmp_report.document.cover import ROOMS

    rooms = (r for r in ROOMS if len(_layout(page.html("print", r, whole=False)).pages) == 1)
    html = page.html("print", next(rooms, ROOMS[-1]))
    return html, _layout(html)


def _layout(html: str) -> "Document":
    from weasyprint import HTML
    from weasyprint.urls import URLFetcher

    return HTML(string=html, url_fetcher=URLFetcher(allowed_protocols={"data"})).render()


def _written(page: "Page", document: "Document") -> bytes:
    from faircmp_report.document.signature_fields import add_signature_fields

    return document.write_pdf(
        pdf_variant="pdf/a-3a",
        attachments=_attachments(page.view.report),
        finisher=partial(add_signature_fields, page.signers),
    )


def _attachments(report: Report) -> list["Attachment"]:
    from weasyprint import Attachment

    from faircmp_report.contract.writing import to_yaml

    dated = partial(Attachment, created=report.created, modified=report.created)
    return [
        dated(
            string=report.to_json(),
            name="result.json",
            description="The result",
            relationship="Data",
        ),
        dated(
            string=to_yaml(report.contract),
            name="contract.resolved.yaml",
            description="The contract",
            relationship="Source",
        ),
    ]


@contextlib.contextmanager
def _missing_glyphs() -> Iterator[set[int]]:
    """Gathers the code points that WeasyPrint would warn of one by one."""
    missing: set[int] = set()

    def keep(record: logging.LogRecord) -> bool:
        if not str(record.msg).startswith(".notdef") or not isinstance(record.args, tuple):
            return True
        missing.add(ord(str(record.args[0])))
        return False

    logger = logging.getLogger("weasyprint")
    logger.addFilter(keep)
    try:
        yield missing
    finally:
        logger.removeFilter(keep)
