"""Digests of a PDF's pages, embedded files and folder, kept in the PDF so that an edit shows.

A seal has no key: it catches an edit, and only a signature stops someone who seals again.
"""

import io
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pypdf import PageObject, PdfReader
from pypdf.generic import IndirectObject, StreamObject

from faircmp_report.utils.digest import digest, file_digests
from faircmp_report.utils.errors import InputError

if TYPE_CHECKING:
    import pydyf

_FORMAT = 1
_ROOM = 70  # bytes for each digest
_KEY = "/FaircmpSeal"
_PAGE_KEYS = ("/Contents", "/Resources", "/MediaBox", "/CropBox", "/Rotate", "/Group")
_STORAGE_KEYS = ("/Length", "/Filter", "/DecodeParms")


class Origin(NamedTuple):
    """What a PDF was made with. Each is None in a PDF that does not record it."""

    folder: dict[str, str] | None = None
    """The SHA-256 of every other file of its output folder."""
    templates: list[str] | None = None
    """The built-in templates that a user's replaced."""


def prepare_seal(pdf: "pydyf.PDF", origin: Origin) -> None:
    """Leaves room in the catalogue, so that sealing need not write the PDF a second time."""
    room = _ROOM * (len(pdf.page_references) + 4) + len(json.dumps(origin._asdict()))
    pdf.catalog[_KEY[1:]] = b"(%s)" % (b" " * room)


def sealed(pdf: bytes, origin: Origin) -> bytes:
    """Fills the room that `prepare_seal` left."""
    reader = PdfReader(io.BytesIO(pdf))
    seal = {"format": _FORMAT, "pages": _page_digests(reader), "files": _embedded_digests(reader)}
    seal |= origin._asdict()
    room = str(reader.root_object[_KEY])
    empty, full = (
        f"{_KEY} ({text})".encode() for text in (room, json.dumps(seal).ljust(len(room)))
    )
    assert empty in pdf and len(empty) == len(full), "no offset may move"
    return pdf.replace(empty, full)


def read_origin(reader: PdfReader) -> Origin:
    seal = json.loads(str(reader.root_object[_KEY])) if _KEY in reader.root_object else {}
    folder, templates = seal.get("folder"), seal.get("templates")
    return Origin(
        None if folder is None else dict(folder),
        None if templates is None else list(map(str, templates)),
    )


def sealed_folder(path: Path) -> dict[str, str] | None:
    """The files that the PDF covers; None if it is missing, unreadable or names none."""
    try:
        return read_origin(PdfReader(path)).folder
    except Exception:  # pypdf meets damage with errors of every type
        return None


def broken_parts(reader: PdfReader) -> list[str]:
    """One sentence for each part that is not as it was sealed."""
    if _KEY not in reader.root_object:
        return ["The digests of its pages have been removed."]
    seal = json.loads(str(reader.root_object[_KEY]))
    if seal["format"] > _FORMAT:
        raise InputError("The PDF was made by a later release.", "Upgrade faircmp-report.")
    changed = sorted(
        {name for name, _ in seal["files"].items() ^ _embedded_digests(reader).items()}
    )
    files = [f"The embedded file {name} has been changed, added or removed." for name in changed]
    return _broken_pages(seal["pages"], _page_digests(reader)) + files


def _broken_pages(made: list[str], found: list[str]) -> list[str]:
    if len(made) != len(found):
        return [f"It has {len(found)} pages, and was made with {len(made)}."]
    return [f"Page {n + 1} has been changed." for n in range(len(made)) if made[n] != found[n]]


def _embedded_digests(reader: PdfReader) -> dict[str, str]:
    return file_digests({name: b"".join(parts) for name, parts in reader.attachments.items()})


def _page_digests(reader: PdfReader) -> list[str]:
    known: dict[int, str] = {}
    return [
        digest([_value(page.get(key), known) for key in _PAGE_KEYS], _annotations(page, known))
        for page in reader.pages
    ]


def _annotations(page: PageObject, known: dict[int, str]) -> list[Any]:
    notes: list[Any] = [note.get_object() for note in page.annotations or []]
    return [
        [_value(note.get(key), known) for key in ("/Subtype", "/Rect", "/T", "/TU")]
        + [_value(_unsigned_drawing(note), known)]
        for note in notes
        if not is_document_timestamp(note)
    ]


def is_document_timestamp(field: Any) -> bool:
    """Whether this is the field that an archive adds for a timestamp, and can show nothing."""
    if (field.get("/Subtype"), field.get("/FT")) != ("/Widget", "/Sig") or "/V" not in field:
        return False
    drawing = field["/AP"]["/N"] if "/AP" in field else None
    blank = drawing is None or not drawing.get_data() or _is_a_point(drawing["/BBox"])
    return field["/V"].get("/Type") == "/DocTimeStamp" and _is_a_point(field["/Rect"]) and blank


def _is_a_point(box: Any) -> bool:
    return list(box[:2]) == list(box[2:])


def _unsigned_drawing(note: Any) -> Any:
    """What an annotation shows, unless it is the stamp of a signature, which comes later."""
    if "/AP" not in note or (note.get("/FT") == "/Sig" and "/V" in note):
        return None
    drawing = note["/AP"]["/N"]
    return None if isinstance(drawing, StreamObject) and not drawing.get_data() else drawing


def _value(item: Any, known: dict[int, str]) -> str:
    """Digests what an object says, however it is numbered, compressed or laid out in the file."""
    if isinstance(item, IndirectObject):
        if item.idnum not in known:
            known[item.idnum] = "cycle"
            known[item.idnum] = _value(item.get_object(), known)
        return known[item.idnum]
    if isinstance(item, dict):
        keys = sorted(key for key in item if key not in _STORAGE_KEYS)
        content = item.get_data() if isinstance(item, StreamObject) else b""
        return digest(keys, [_value(dict.get(item, key), known) for key in keys], content)
    if isinstance(item, list):
        return digest([_value(part, known) for part in item])
    if isinstance(item, bytes):
        return item.hex()
    return f"{item:.3f}" if isinstance(item, int | float) else str(item)
