"""The certificates and revocation lists to verify by. Import it after `require_pyhanko`."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from asn1crypto import x509
from cryptography.x509 import CertificateRevocationList
from pyhanko.keys import load_certs_from_pemder_data
from pyhanko_certvalidator import ValidationContext

from faircmp_report.approval.revocation import read_crl
from faircmp_report.utils.errors import InputError


@dataclass(frozen=True)
class Trust:
    signers: Sequence[x509.Certificate] = ()
    timestamps: Sequence[x509.Certificate] = ()
    """The roots for timestamps, kept apart since a public authority also certifies strangers."""
    crls: Sequence[CertificateRevocationList] = ()

    @classmethod
    def read(
        cls, signers: Sequence[Path], timestamps: Sequence[Path], crls: Sequence[Path]
    ) -> Self:
        return cls(
            [certificate for path in signers for certificate in _certificates(path)],
            [
                certificate
                for path in (*signers, *timestamps)
                for certificate in _certificates(path)
            ],
            [read_crl(path) for path in crls],
        )


def offline_context(
    roots: Sequence[x509.Certificate], time: datetime.datetime
) -> ValidationContext:
    """Makes a validation context as of `time`, so that a document outlives its certificates."""
    return ValidationContext(trust_roots=list(roots), allow_fetching=False, moment=time)


def _certificates(path: Path) -> list[x509.Certificate]:
    try:
        found = [cert for cert in load_certs_from_pemder_data(path.read_bytes()) if cert.subject]
    except (ValueError, TypeError):
        found = []
    if not found:
        hint = "Give --trust the PEM or DER certificate of the signer or of their authority."
        raise InputError(f"{path} holds no certificate.", hint)
    return found
