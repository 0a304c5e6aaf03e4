"""Certificates and PKCS #12 files for signing in tests."""

import datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import pkcs12
from pyhanko.sign.signers import SimpleSigner

PASSPHRASE = "correct horse é"
_USES = (
    "digital_signature", "content_commitment", "key_encipherment", "data_encipherment",
    "key_agreement", "key_cert_sign", "crl_sign", "encipher_only", "decipher_only",
)  # fmt: skip


def days_from_now(days):
    return datetime.datetime.now(datetime.UTC).replace(microsecond=0) + datetime.timedelta(days)


class Identity:
    """Self-signed unless it has an issuer. `days` counts from today."""

    def __init__(
        self,
        folder,
        name,
        issuer=None,
        uses=("content_commitment",),
        days=(-1, 30),
        rsa_key=False,
        purpose=None,
    ):
        self.key = (
            rsa.generate_private_key(65537, 2048)
            if rsa_key
            else ec.generate_private_key(ec.SECP256R1())
        )
        self.name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        self.certificate = self._certificate(issuer or self, uses, days, purpose)
        stem = folder / f"{self.certificate.serial_number:x}"
        self.pem, self.p12 = stem.with_suffix(".pem"), stem.with_suffix(".p12")
        self.pem.write_bytes(self.certificate.public_bytes(serialization.Encoding.PEM))
        encryption = serialization.BestAvailableEncryption(PASSPHRASE.encode())
        self.p12.write_bytes(
            pkcs12.serialize_key_and_certificates(
                None, self.key, self.certificate, None, encryption
            )
        )

    def signer(self):
        return SimpleSigner.load_pkcs12(self.p12, passphrase=PASSPHRASE.encode())

    def crl(self, *revoked, at=None, lost=None, extension=None, days=(0, 7)):
        """The path of a new revocation list."""
        builder = x509.CertificateRevocationListBuilder().issuer_name(self.name)
        builder = builder.last_update(days_from_now(days[0])).next_update(days_from_now(days[1]))
        for identity in revoked:
            entry = x509.RevokedCertificateBuilder().revocation_date(at or days_from_now(-0.5))
            entry = entry.serial_number(identity.certificate.serial_number)
            entry = entry.add_extension(x509.InvalidityDate(lost), False) if lost else entry
            builder = builder.add_revoked_certificate(entry.build())
        builder = builder.add_extension(extension, critical=True) if extension else builder
        encoding = serialization.Encoding.PEM if revoked else serialization.Encoding.DER
        path = self.pem.with_name(f"{x509.random_serial_number():x}.crl")
        path.write_bytes(builder.sign(self.key, hashes.SHA256()).public_bytes(encoding))
        return path

    def _certificate(self, issuer, uses, days, purpose):
        start, end = map(days_from_now, days)
        builder = (
            x509.CertificateBuilder()
            .subject_name(self.name)
            .issuer_name(issuer.name)
            .public_key(self.key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(start)
            .not_valid_after(end)
            .add_extension(x509.BasicConstraints("key_cert_sign" in uses, None), critical=True)
            .add_extension(x509.KeyUsage(**{use: use in uses for use in _USES}), critical=True)
        )
        if purpose:
            builder = builder.add_extension(x509.ExtendedKeyUsage([purpose]), critical=True)
        return builder.sign(issuer.key, hashes.SHA256())


def timestamp_unit(folder, issuer):
    purpose = x509.ExtendedKeyUsageOID.TIME_STAMPING
    return Identity(folder, "Timestamp unit", issuer, rsa_key=True, purpose=purpose)


def authority(folder, name="Example Bank CA"):
    return Identity(folder, name, uses=("key_cert_sign", "crl_sign"))
