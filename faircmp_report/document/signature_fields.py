"""An empty signature field over each role's box on the sign-off page."""

import pydyf
from weasyprint import Document

from faircmp_report.document.page import Signer
from faircmp_report.utils.errors import InputError

POINTS_PER_PIXEL = 0.75
PRINTED = 4


def add_signature_fields(
    signers: list[Signer], reasons: list[str], document: Document, pdf: pydyf.PDF
) -> None:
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
