"""What certificate revocation lists (CRLs, RFC 5280) say of a certificate and its issuers."""

import datetime
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asn1crypto import core, pem
from cryptography import x509
from cryptography.exceptions import InvalidSignature

from faircmp_report.utils.errors import InputError

_EXPIRED_CERTS_ON_CRL = x509.ObjectIdentifier("2.5.29.60")


@dataclass(frozen=True)
class Revocation:
    as_of: datetime.datetime | None = None
    """The date of the newest list that covers the certificate; None if none does."""
    revoked: datetime.datetime | None = None
    """The earliest revocation of the certificate or of an authority above it."""


def read_crl(path: Path) -> x509.CertificateRevocationList:
    content, hint = path.read_bytes(), "Give --crl one complete list, as PEM or DER; repeat it."
    try:
        (der,) = [p[2] for p in pem.unarmor(content, True)] if pem.detect(content) else [content]
        crl = x509.load_der_x509_crl(der)
        is_delta = _extension(crl, x509.DeltaCRLIndicator)
    except ValueError:
        raise InputError(f"{path} is not one certificate revocation list.", hint) from None
    if is_delta:
        raise InputError(f"{path} is a delta list, which leaves out older revocations.", hint)
    return crl


def revocation(
    chain: Sequence[Any],
    others: Iterable[Any],
    crls: Sequence[x509.CertificateRevocationList],
    time: datetime.datetime,
) -> Revocation:
    """Looks up a certificate and its issuers in the lists, for a signature at `time`.

    `chain` holds pyHanko's certificates, its subject's last. `others` may hold their issuers.
    """
    if not crls:
        return Revocation()
    known = [x509.load_der_x509_certificate(each.dump()) for each in (*chain, *others)]
    dates: list[datetime.datetime] = []
    for certificate in known[: len(chain)]:
        issuers = [issuer for issuer in known if _issued(issuer, certificate)]
        signed = [crl for crl in crls if any(_signed(issuer, crl) for issuer in issuers)]
        serial = certificate.serial_number
        entries = (crl.get_revoked_certificate_by_serial_number(serial) for crl in signed)
        dates += [_invalid_from(entry) for entry in entries if entry is not None]
    usable = (crl for crl in signed if _covers(crl, certificate))
    updates = [crl.last_update_utc for crl in usable if _would_list(crl, certificate, time)]
    return Revocation(max(updates, default=None), min(dates, default=None))


def _issued(issuer: x509.Certificate, certificate: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(issuer)
    except (ValueError, TypeError, InvalidSignature):
        return False
    return True


def _signed(issuer: x509.Certificate, crl: x509.CertificateRevocationList) -> bool:
    key: Any = issuer.public_key()
    return crl.issuer == issuer.subject and crl.is_signature_valid(key)


def _covers(crl: x509.CertificateRevocationList, certificate: x509.Certificate) -> bool:
    """Whether a list covers a certificate, since an authority may keep several lists."""
    if not (scope := _extension(crl, x509.IssuingDistributionPoint)):
        return True
    if scope.only_contains_ca_certs or scope.only_contains_attribute_certs:
        return False
    points = _extension(certificate, x509.CRLDistributionPoints) or []
    names = {name for point in points for name in point.full_name or []}
    is_named = not scope.full_name or bool(names & set(scope.full_name))
    return is_named and not scope.only_some_reasons


def _would_list(
    crl: x509.CertificateRevocationList, certificate: x509.Certificate, time: datetime.datetime
) -> bool:
    """Whether a list's silence clears the certificate at `time`.

    A list that had lapsed by then says nothing, and nor does one issued after the certificate
    expired, since an authority may drop those unless it states that it keeps them.
    """
    if crl.next_update_utc and crl.next_update_utc < time:
        return False
    expiry = certificate.not_valid_after_utc
    if crl.last_update_utc <= expiry:
        return True
    try:
        kept: Any = crl.extensions.get_extension_for_oid(_EXPIRED_CERTS_ON_CRL).value
        return bool(core.GeneralizedTime.load(kept.public_bytes()).native <= expiry)
    except (x509.ExtensionNotFound, ValueError, TypeError):
        return False


def _invalid_from(entry: x509.RevokedCertificate) -> datetime.datetime:
    """The time from which a revoked certificate is invalid, which may be before it was reported."""
    lost, reported = _extension(entry, x509.InvalidityDate), entry.revocation_date_utc
    return min(lost.invalidity_date_utc, reported) if lost else reported


def _extension(holder: Any, kind: type) -> Any:
    return next((each.value for each in holder.extensions if isinstance(each.value, kind)), None)
