"""Checks a PDF's signatures, offline. Import it after `extra.require_pyhanko`."""

import datetime
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from asn1crypto import x509
from pyhanko.keys import load_certs_from_pemder_data
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign.validation import EmbeddedPdfSignature, validate_pdf_signature
from pyhanko.sign.validation.settings import KeyUsageConstraints
from pyhanko.sign.validation.status import PdfSignatureStatus
from pyhanko_certvalidator import ValidationContext

from faircmp_report.approval.stored import Pdf, SignatureField
from faircmp_report.approval.text import one_line
from faircmp_report.errors import InputError

_SIGNING_USES = {"non_repudiation", "digital_signature"}


@dataclass(frozen=True)
class Signature:
    field: SignatureField
    broken: str | None
    """Why it no longer covers the document."""
    signer: str = "an unknown signer"
    """From the certificate, whatever the field claims."""
    key: str = ""
    """The SHA-256 of the public key, which several certificates can share."""
    time: datetime.datetime | None = None
    distrust: str | None = "the signature cannot be read"
    """Why the signer is not trusted."""
    expired: datetime.date | None = None


def read_trusted(paths: Sequence[Path]) -> list[x509.Certificate]:
    return [certificate for path in paths for certificate in _certificates(path)]


def _certificates(path: Path) -> list[x509.Certificate]:
    try:
        found = [cert for cert in load_certs_from_pemder_data(path.read_bytes()) if cert.subject]
    except (ValueError, TypeError):
        found = []
    if not found:
        hint = "Give --trust the PEM or DER certificate of the signer or of their authority."
        raise InputError(f"{path} holds no certificate.", hint)
    return found


def check(pdf: Pdf, trusted: list[x509.Certificate]) -> list[Signature]:
    try:
        found = PdfFileReader(io.BytesIO(pdf.content)).embedded_regular_signatures
    except Exception:  # pyHanko meets damage with errors of every type
        found = []
    by_name = {embedded.field_name: embedded for embedded in found}
    return [_checked(field, by_name, trusted) for field in pdf.signed]


def _checked(
    field: SignatureField, by_name: dict[str, EmbeddedPdfSignature], trusted: list[x509.Certificate]
) -> Signature:
    try:
        embedded = by_name[field.name]
        time = embedded.self_reported_timestamp or datetime.datetime.now(datetime.UTC)
        status = _validate(embedded, trusted, time)
    except Exception:
        return Signature(field, "it cannot be read")
    certificate = status.signing_cert
    expired = certificate.not_valid_after < datetime.datetime.now(datetime.UTC)
    return Signature(
        field=field,
        broken=_breakage(status),
        signer=name_on(certificate),
        key=key_of(certificate),
        time=time,
        distrust=unfit(certificate, time) or _distrust(status, trusted),
        expired=certificate.not_valid_after.date() if expired else None,
    )


def _validate(
    embedded: EmbeddedPdfSignature, trusted: list[x509.Certificate], time: datetime.datetime
) -> PdfSignatureStatus:
    # As of the signing, so that a stored document outlives its signers' certificates.
    context = ValidationContext(trust_roots=trusted, allow_fetching=False, moment=time)
    return validate_pdf_signature(embedded, context, key_usage_settings=KeyUsageConstraints())


def _breakage(status: PdfSignatureStatus) -> str | None:
    if not (status.intact and status.valid):
        return "what was signed has been changed"
    # Changes made in a later revision leave a signature intact.
    if not (status.docmdp_ok and status.seed_value_ok):
        return "the document was changed after it, by more than a further signature"
    return None


def _distrust(status: PdfSignatureStatus, trusted: list[x509.Certificate]) -> str | None:
    if not trusted:
        return "no --trust certificate was given"
    return None if status.trusted else "their certificate leads to none given with --trust"


def unfit(certificate: x509.Certificate, time: datetime.datetime) -> str | None:
    """pyHanko checks neither of these for a certificate that is its own root."""
    start, end = certificate.not_valid_before, certificate.not_valid_after
    if not start <= time <= end:
        return f"the certificate is valid only from {start:%Y-%m-%d} to {end:%Y-%m-%d}"
    if certificate.key_usage_value and not _SIGNING_USES & certificate.key_usage_value.native:
        return "the certificate's key usage does not allow signing"
    return None


def key_of(certificate: x509.Certificate) -> str:
    return str(certificate.public_key.sha256.hex())


def name_on(certificate: x509.Certificate) -> str:
    name = certificate.subject.native.get("common_name") or certificate.subject.human_friendly
    return one_line(name[-1] if isinstance(name, list) else name)
