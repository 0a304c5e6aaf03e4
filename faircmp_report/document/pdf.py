"""The tagged PDF/A-3, with the result and the contract embedded."""

from functools import partial

import pydyf
from weasyprint import HTML, Attachment, Document
from weasyprint.urls import URLFetcher, URLFetcherResponse

from faircmp_report.contract.writing import to_yaml
from faircmp_report.document.cover import COVER_LAYOUTS
from faircmp_report.document.page import Page
from faircmp_report.document.pdf_notice import add_notice, notice_html
from faircmp_report.document.seal import Origin, prepare_seal, sealed
from faircmp_report.document.signature_fields import add_signature_fields
from faircmp_report.document.signing_reasons import offered
from faircmp_report.document.typeface import font_path
from faircmp_report.document.view import View
from faircmp_report.utils.errors import listing
from faircmp_report.utils.progress import Progress


class _Fetcher(URLFetcher):
    """Serves data URIs and our typeface, and no file or address."""

    def __init__(self) -> None:
        super().__init__(allowed_protocols={"data"})

    def fetch(self, url: str, headers: dict[str, str] | None = None) -> URLFetcherResponse:
        if url.startswith("typeface:"):
            return URLFetcherResponse(url, font_path(url.removeprefix("typeface:")).read_bytes())
        return super().fetch(url, headers)


def make_pdf(page: Page, progress: Progress, origin: Origin) -> bytes:
    content, missing = _written(page, origin, {})
    if missing:
        progress.warn(
            f"No installed font has {listing(map(chr, sorted(missing)))}, so the PDF shows their "
            "code points. Install the Noto fonts (Debian: fonts-noto-core and fonts-noto-cjk), "
            "then run `faircmp render`."
        )
        # An empty box would hide which name is meant, and is not allowed in PDF/A.
        content, _ = _written(page, origin, {code: f"[U+{code:04X}]" for code in missing})
    return sealed(content, origin)


def _written(page: Page, origin: Origin, spelt_out: dict[int, str]) -> tuple[bytes, set[int]]:
    """The PDF, and the code points that no font has."""

    def layout(html: str) -> Document:
        text = html.translate(spelt_out) if spelt_out else html
        return HTML(string=text, url_fetcher=_Fetcher()).render()

    fitting = (
        r for r in COVER_LAYOUTS if len(layout(page.html("print", r, whole=False)).pages) == 1
    )
    document = layout(page.html("print", next(fitting, COVER_LAYOUTS[-1])))
    if page.overridden:
        add_notice(document, layout(notice_html(page.overridden)))
    content = document.write_pdf(
        pdf_variant="pdf/a-3a",
        attachments=_attachments(page.view),
        finisher=partial(_finish, page, origin),
        # No object stream: it would hide the room for the seal, and pyHanko reads one in quadratic
        # time, which for a tagged PDF is half a minute for each signature.
        uncompressed_pdf=True,
    )
    return content, {code for font in document.fonts.values() for code in font.missing}


def _finish(page: Page, origin: Origin, document: Document, pdf: pydyf.PDF) -> None:
    add_signature_fields(page.signers, offered(page.view.report.decision.ready), document, pdf)
    prepare_seal(pdf, origin)
    for stream in pdf.objects:
        if isinstance(stream, pydyf.Stream) and "Filter" not in stream.extra:
            stream.compress = stream.extra.get("Type") != "/Metadata"


def _attachments(view: View) -> list[Attachment]:
    report = view.report
    dated = partial(Attachment, created=report.created, modified=report.created)
    return [
        dated(
            string=view.result_json,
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
