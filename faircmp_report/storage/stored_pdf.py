"""A document's PDF, read back: its embedded result, what it covers, and who signed it."""

import datetime
import io
import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pypdf import PdfReader

from faircmp_report.contract.canonical import canonical
from faircmp_report.document.seal import Origin, broken_parts, is_document_timestamp, read_origin
from faircmp_report.document.words import one_line
from faircmp_report.result import Report, parse_report
from faircmp_report.result.report import decision_digest, was_edited
from faircmp_report.storage.output_folder import NAMES, PDF
from faircmp_report.storage.verdict import Verdict
from faircmp_report.utils.digest import digest, sha256_of
from faircmp_report.utils.errors import FaircmpError, InputError

# What pypdf says about a damaged file would reach stderr beside our own message.
logging.getLogger("pypdf").addHandler(logging.NullHandler())

_CONTRACT = "contract.resolved.yaml"
# A PDF that lists no files still embeds the first two, and fingerprints what the others hold.
_ALWAYS_COVERED = (
    "result.json", _CONTRACT, "evidence/outcomes.parquet", "evidence/splits.parquet",
    "evidence/predictions.parquet", "evidence/test_outcomes.parquet",
    "evidence/test_predictions.parquet",
)  # fmt: skip


@dataclass(frozen=True)
class Coverage:
    """The files of its folder that a PDF covers, whichever release made it."""

    names: list[str]
    digests: dict[str, str]
    """The SHA-256 of those among them that must match byte for byte."""
    reserved: list[str]
    """Names that may not be in the folder unless they have a digest."""
    is_whole: bool
    """Whether it covers every file that the run wrote."""


@dataclass(frozen=True)
class SignatureField:
    """What a field claims. `signatures.check` says whether that is true."""

    name: str
    role: str
    signer: str = ""
    verdict: Verdict | None = None
    """None while nobody has signed."""
    time: datetime.datetime | None = None
    """By the signer's clock, if the signature says."""


class Pdf:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(f"{path} is not a file.", "Name the report.pdf that `run` wrote.")
        self.path = path
        self.content = path.read_bytes()
        with self._reading():
            self._reader = PdfReader(io.BytesIO(self.content))
            self.result_json = self.embedded("result.json")
            fields = (self._reader.get_fields() or {}).items()
            self.fields = [_field(name, found) for name, found in fields if _is_for_a_role(found)]
        if not self.result_json:
            problem = f"{path} holds no result.json, so it is not a document as faircmp wrote it."
            raise InputError(problem, "Printing to PDF drops embedded files: use the original.")

    @cached_property
    def report(self) -> Report:
        return parse_report(self.result_json, f"The result.json in {self.path}")

    @cached_property
    def origin(self) -> Origin:
        try:
            with self._reading():
                return read_origin(self._reader)
        except _Unreadable:  # `problems` reports it
            return Origin()

    @cached_property
    def coverage(self) -> Coverage:
        listed = self.origin.folder
        if listed is None:  # made before PDFs listed the files of their folder
            contract = {_CONTRACT: sha256_of(self.embedded(_CONTRACT))}
            return Coverage(list(_ALWAYS_COVERED), contract, reserved=[], is_whole=False)
        reserved = [name for name in NAMES if name != PDF]
        return Coverage(list(listed), listed, reserved, is_whole=True)

    def embedded(self, name: str) -> bytes:
        with self._reading():
            return b"".join(self._reader.attachments.get(name, []))

    @property
    def signed(self) -> list[SignatureField]:
        return [field for field in self.fields if field.verdict]

    def problems(self) -> list[str]:
        """Why its pages, embedded files or fingerprints do not hold; signatures apart."""
        try:
            with self._reading():
                read_origin(self._reader)
                broken = broken_parts(self._reader)
        except _Unreadable:
            broken = ["Its pages are damaged."]
        return broken + fingerprint_problems(self.report, self.result_json)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except FaircmpError:
            raise
        except Exception as error:  # pypdf meets damage with errors of every type
            problem = f"{self.path} cannot be read as a PDF: {one_line(error)[:200]}"
            raise _Unreadable(problem, "Use the report.pdf that `run` wrote.") from None


class _Unreadable(InputError):
    pass


def _is_for_a_role(found: Any) -> bool:
    whole = found.indirect_reference.get_object()
    return found.get("/FT") == "/Sig" and not is_document_timestamp(whole)


def _field(name: str, found: Any) -> SignatureField:
    role = str(found.get("/TU", name))
    if "/V" not in found:
        return SignatureField(name, role)
    signature = found["/V"].get_object()
    verdict = Verdict.from_reason(str(signature.get("/Reason", "")))
    signer = one_line(signature.get("/Name", ""))
    return SignatureField(name, role, signer, verdict, _time(str(signature.get("/M", ""))))


def _time(text: str) -> datetime.datetime | None:
    """Reads a PDF's date, such as D:20270131093000+01'00'. With no offset it counts as UTC."""
    found = re.match(r"(?:D:)?(\d{14})(?:([+-]\d\d)'?(\d\d)?)?", text)
    if not found:
        return None
    offset = (found[2] or "+00") + (found[3] or "00")
    try:
        time = datetime.datetime.strptime(found[1] + offset, "%Y%m%d%H%M%S%z")
        return time.astimezone(datetime.UTC)
    except (ValueError, OverflowError):
        return None


def fingerprint_problems(report: Report, result_json: bytes) -> list[str]:
    # As stored: a later release adds its own defaults on reading.
    stored = json.loads(result_json)
    contract = stored["contract"] if report.format == 1 else canonical(report.contract)
    holds = {
        "contract": report.digests.contract == digest(contract),
        "decision": report.digests.decision == decision_digest(report.decision, report.test),
        "fingerprint": report.fingerprint == digest(stored["digests"]),
    }
    broken = [f"The {p} in result.json does not match its digest." for p in holds if not holds[p]]
    return broken or (["result.json was edited after the run."] if was_edited(result_json) else [])
