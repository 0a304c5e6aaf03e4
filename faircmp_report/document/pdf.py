"""Writes the tagged PDF/A-3, with its embedded files, signature fields and template notice."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pydyf
from markupsafe import escape
from weasyprint import HTML, Attachment, Document
from weasyprint import Page as PdfPage
from weasyprint.text.fonts import FontConfiguration
from weasyprint.urls import URLFetcher, URLFetcherResponse

from faircmp_report.contract.yaml_text import to_yaml
from faircmp_report.document.brand import font_path, font_uri
from faircmp_report.document.claims.verdict import offered
from faircmp_report.document.cover import COVER_LAYOUTS, CoverLayout, likely_layouts
from faircmp_report.document.own_templates import notice
from faircmp_report.document.page import Page, Signer
from faircmp_report.document.seal import Origin, prepare_seal, sealed
from faircmp_report.document.view import View
from faircmp_report.utils.errors import InputError, listing
from faircmp_report.utils.progress import Progress

POINTS_PER_PIXEL = 0.75
PRINTED = 4
# A document of its own, which no template or style sheet of the user's reaches.
_STRIP = """<html lang="en"><style>
@font-face {{ font-family: notice; src: url({font}); }}
@page {{ size: 210mm 7mm; margin: 0; background: #fff3d6; }}
body {{ margin: 0; font: 7.8pt/7mm notice; text-align: center; white-space: nowrap; }}
</style>{text}</html>"""


class _Fetcher(URLFetcher):
    """Serves data URIs and our typeface, and no file or address."""

    def __init__(self) -> None:
        super().__init__(allowed_protocols={"data"})

    def fetch(self, url: str, headers: dict[str, str] | None = None) -> URLFetcherResponse:
        if url.startswith("typeface:"):
            return URLFetcherResponse(url, font_path(url.removeprefix("typeface:")).read_bytes())
        return super().fetch(url, headers)


def make_pdf(
    page: Page, progress: Progress, take_figures: Callable[[], None], origin: Callable[[], Origin]
) -> bytes:
    """Makes the PDF. It calls both functions late, since their work may be going on elsewhere."""
    content, missing = _written(page, take_figures, origin, {})
    if missing:
        progress.warn(
            f"No installed font has {listing(map(chr, sorted(missing)))}, so the PDF shows their "
            "code points. Install the Noto fonts (Debian: fonts-noto-core and fonts-noto-cjk), "
            "then run `faircmp render`."
        )
        # An empty box would hide which name is meant, and is not allowed in PDF/A.
        spelt_out = {code: f"[U+{code:04X}]" for code in missing}
        content, _ = _written(page, take_figures, origin, spelt_out)
    return sealed(content, origin())


def _written(
    page: Page,
    take_figures: Callable[[], None],
    origin: Callable[[], Origin],
    spelt_out: dict[int, str],
) -> tuple[bytes, set[int]]:
    """The PDF, and the code points that no font has."""
    fonts = FontConfiguration()

    def layout(html: str) -> Document:
        text = html.translate(spelt_out) if spelt_out else html
        return HTML(string=text, url_fetcher=_Fetcher()).render(font_config=fonts)

    fitting = (
        r
        for r in likely_layouts(page.cover(CoverLayout()))
        if len(layout(page.html("print", r, whole=False)).pages) == 1
    )
    cover = next(fitting, COVER_LAYOUTS[-1])
    take_figures()
    document = layout(page.html("print", cover))
    if page.overridden:
        add_notice(document, layout(notice_html(page.overridden)))
    content = document.write_pdf(
        pdf_variant="pdf/a-3a",
        attachments=_attachments(page.view),
        finisher=partial(_finish, page, origin()),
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


def add_signature_fields(
    signers: list[Signer], reasons: list[str], document: Document, pdf: pydyf.PDF
) -> None:
    """Adds an empty signature field over each role's box on the sign-off page."""
    fields = [_add_field(signer, reasons, document, pdf) for signer in signers]
    pdf.catalog["AcroForm"] = pydyf.Dictionary({"Fields": pydyf.Array(fields)})


def _add_field(signer: Signer, reasons: list[str], document: Document, pdf: pydyf.PDF) -> bytes:
    number, box = _place(signer, document)
    reference = pdf.page_references[number]
    blank = pydyf.Stream(
        extra={
            "Type": "/XObject",
            "Subtype": "/Form",
            "BBox": pydyf.Array([0, 0, box[2] - box[0], box[3] - box[1]]),
        }
    )
    pdf.add_object(blank)
    # A viewer offers these reasons. They are not required, since conditions are free text.
    seed = pydyf.Dictionary({"Type": "/SV", "Reasons": pydyf.Array(map(pydyf.String, reasons))})
    field = pydyf.Dictionary({
        "Type": "/Annot",
        "Subtype": "/Widget",
        "FT": "/Sig",
        "T": pydyf.String(signer.role.replace(".", "_")),  # a dot would name a field's child
        "TU": pydyf.String(signer.role),
        "Rect": pydyf.Array(box),
        "F": PRINTED,
        "P": reference,
        "SV": seed,
        "AP": pydyf.Dictionary({"N": blank.reference}),  # PDF/A wants one even when it is empty
    })  # fmt: skip
    pdf.add_object(field)
    page = pdf.objects[int(reference.split()[0])]
    page.setdefault("Annots", pydyf.Array()).append(field.reference)
    return field.reference


def _place(signer: Signer, document: Document) -> tuple[int, list[float]]:
    """The page's number, and the box in points from its lower left corner."""
    for number, page in enumerate(document.pages):
        if signer.box in page.anchors:
            left, top, right, bottom = page.anchors[signer.box]
            box = (left, page.height - bottom, right, page.height - top)
            return number, [round(POINTS_PER_PIXEL * edge, 2) for edge in box]
    raise InputError(
        f"The templates have no signature box for '{signer.role}'.",
        'In signoff.html, give each signer an element with id="{{ signer.box }}".',
    )


def notice_html(names: Sequence[str]) -> str:
    return _STRIP.format(font=font_uri("semibold", "print"), text=escape(notice(names)))


def add_notice(document: Document, strip: Document) -> None:
    """Draws the notice of custom templates at the foot of each page, over all that they drew."""
    for page in document.pages:
        page.paint = partial(_paint, page, page.paint, strip.pages[0])


def _paint(
    page: PdfPage, content: Callable[..., None], strip: PdfPage, stream: Any, scale: float
) -> None:
    content(stream, scale)
    fit = page.width / strip.width
    with stream.stacked(), stream.artifact():
        stream.transform(f=(page.height - fit * strip.height) * scale)
        # Like a page number, it is no part of the tagged text.
        tags, stream._tags = stream._tags, None
        strip.paint(stream, fit * scale)
        stream._tags = tags
