"""Checks a PDF's signatures, offline. Import it after `require_pyhanko`."""

import datetime
import io
from dataclasses import dataclass, replace

from asn1crypto import x509
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign.fields import MDPPerm
from pyhanko.sign.validation import EmbeddedPdfSignature, validate_pdf_signature
from pyhanko.sign.validation.settings import KeyUsageConstraints
from pyhanko.sign.validation.status import PdfSignatureStatus

from faircmp_report.approval.revocation import Revocation, revocation
from faircmp_report.approval.timestamps import later_timestamps, own_timestamps
from faircmp_report.approval.trust import Trust, offline_context
from faircmp_report.document.numbers import moment
from faircmp_report.document.words import one_line
from faircmp_report.storage.stored_pdf import Pdf, SignatureField

CLOCK_SKEW = datetime.timedelta(minutes=5)
_SIGNING_USES = {"non_repudiation", "digital_signature"}


@dataclass(frozen=True)
class SigningTime:
    value: datetime.datetime
    """The time of the signature's own trusted timestamp, or else of the signer's clock."""
    timestamped: bool
    proven_by: datetime.datetime | None
    """The earliest trusted timestamp that covers the signature, its own or the document's."""
    has_untrusted_timestamp: bool


@dataclass(frozen=True)
class Signature:
    field: SignatureField
    broken: str | None
    """Why it no longer covers the document."""
    signer: str = "an unknown signer"
    """The name in the certificate, whatever the field claims."""
    key: str = ""
    """The SHA-256 of the public key, which several certificates can share."""
    time: SigningTime | None = None
    distrust: str | None = "the signature cannot be read"
    """Why the signer is not trusted."""
    expired: datetime.date | None = None
    revocation: Revocation | None = None
    """None if it was not looked up."""
    locks: tuple[str, ...] = ()
    """The names of the fields that it forbids signing."""


def check(pdf: Pdf, trust: Trust) -> list[Signature]:
    try:
        found = PdfFileReader(io.BytesIO(pdf.content)).embedded_regular_signatures
    except Exception:  # pyHanko meets damage with errors of every type
        found = []
    by_name = {embedded.field_name: embedded for embedded in found}
    return [_checked(pdf, field, by_name, trust) for field in pdf.signed]


def _checked(
    pdf: Pdf, field: SignatureField, by_name: dict[str, EmbeddedPdfSignature], trust: Trust
) -> Signature:
    try:
        embedded = by_name[field.name]
        time = _signing_time(embedded, trust)
        context = offline_context(trust.signers, time.value)
        status = validate_pdf_signature(embedded, context, key_usage_settings=KeyUsageConstraints())
        locks = tuple(other.name for other in pdf.fields if _locks(embedded, other.name))
    except Exception:
        return Signature(field, "it cannot be read")
    certificate = status.signing_cert
    expired = certificate.not_valid_after < datetime.datetime.now(datetime.UTC)
    signature = Signature(
        field=field,
        broken=_breakage(status),
        signer=name_on(certificate),
        key=key_of(certificate),
        time=time,
        distrust=_impossible(time, pdf.report.created)
        or unfit(certificate, time.value)
        or _distrust(status, trust),
        expired=certificate.not_valid_after.date() if expired else None,
        locks=locks,
    )
    if signature.distrust or not (trust.crls and status.validation_path):
        return signature
    issuers = [*trust.signers, *embedded.other_embedded_certs]
    chain = list(status.validation_path.iter_certs(True))
    found = revocation(chain, issuers, trust.crls, time.value)
    return replace(signature, revocation=found, distrust=_revoked(found, time, certificate))


def _signing_time(embedded: EmbeddedPdfSignature, trust: Trust) -> SigningTime:
    stamps = list(own_timestamps(embedded, trust))
    own = [stamp.time for stamp in stamps if stamp.trusted]
    later = [stamp.time for stamp in later_timestamps(embedded, trust) if stamp.trusted]
    proven = min(own + later, default=None)
    claimed = embedded.self_reported_timestamp or proven or datetime.datetime.now(datetime.UTC)
    return SigningTime(min(own, default=claimed), bool(own), proven, bool(stamps) and not own)


def _impossible(time: SigningTime, created: datetime.datetime) -> str | None:
    if time.value < created - CLOCK_SKEW:
        return f"it is dated before the document was made, on {moment(created)}"
    latest = time.proven_by or datetime.datetime.now(datetime.UTC)
    if time.value > latest + CLOCK_SKEW:
        return f"it is dated later than {moment(latest)}, when it already existed"
    return None


def _revoked(found: Revocation, time: SigningTime, certificate: x509.Certificate) -> str | None:
    """Says why revocation makes a signer untrusted, or None.

    Whoever holds a stolen key can claim any time, so only a timestamp outlasts a revocation.
    """
    if found.revoked and not (time.proven_by and time.proven_by < found.revoked):
        return (
            f"their certificate or its issuer's was revoked on {moment(found.revoked)}, and no "
            "trusted timestamp shows that they signed earlier"
        )
    if not found.as_of and certificate.self_signed == "no":
        return (
            "no --crl covers their certificate: it takes one from a known issuer of it, which had "
            "not lapsed when they signed and was issued before the certificate expired"
        )
    return None


def _locks(embedded: EmbeddedPdfSignature, name: str) -> bool:
    fields = embedded.fieldmdp
    return embedded.docmdp_level == MDPPerm.NO_CHANGES or bool(fields and fields.is_locked(name))


def _breakage(status: PdfSignatureStatus) -> str | None:
    if not (status.intact and status.valid):
        return "what was signed has been changed"
    # Changes made in a later revision leave a signature intact.
    if not (status.docmdp_ok and status.seed_value_ok):
        return "the document was changed after it, by more than a further signature"
    return None


def _distrust(status: PdfSignatureStatus, trust: Trust) -> str | None:
    if not trust.signers:
        return "no --trust certificate was given"
    return None if status.trusted else "their certificate leads to none given with --trust"


def unfit(certificate: x509.Certificate, time: datetime.datetime) -> str | None:
    """Says why a certificate's dates or purpose do not allow signing, or None.

    pyHanko checks neither for a certificate that is its own root.
    """
    start, end = certificate.not_valid_before, certificate.not_valid_after
    if not start <= time <= end:
        return f"the certificate is valid only from {start:%Y-%m-%d} to {end:%Y-%m-%d}"
    if certificate.key_usage_value and not _SIGNING_USES & certificate.key_usage_value.native:
        return "the certificate's key usage does not allow signing"
    purposes = certificate.extended_key_usage_value
    if purposes and purposes.native == ["time_stamping"]:
        return "the certificate is for timestamps only"
    return None


def key_of(certificate: x509.Certificate) -> str:
    return str(certificate.public_key.sha256.hex())


def name_on(certificate: x509.Certificate) -> str:
    name = certificate.subject.native.get("common_name") or certificate.subject.human_friendly
    return one_line(name[-1] if isinstance(name, list) else name)
