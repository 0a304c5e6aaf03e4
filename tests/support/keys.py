"""Certificates and PKCS #12 files for signing in tests."""

import datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import pkcs12

PASSPHRASE = "correct horse é"
_USES = (
    "digital_signature", "content_commitment", "key_encipherment", "data_encipherment",
    "key_agreement", "key_cert_sign", "crl_sign", "encipher_only", "decipher_only",
)  # fmt: skip


class Identity:
    """Self-signed unless it has an issuer. `days` counts from today."""

    def __init__(self, folder, name, issuer=None, uses=("content_commitment",), days=(-1, 30)):
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        self.certificate = self._certificate(issuer or self, uses, days)
        stem = folder / f"{self.certificate.serial_number:x}"
        self.pem, self.p12 = stem.with_suffix(".pem"), stem.with_suffix(".p12")
        self.pem.write_bytes(self.certificate.public_bytes(serialization.Encoding.PEM))
        encryption = serialization.BestAvailableEncryption(PASSPHRASE.encode())
        self.p12.write_bytes(
            pkcs12.serialize_key_and_certificates(
                None, self.key, self.certificate, None, encryption
            )
        )

    def _certificate(self, issuer, uses, days):
        now = datetime.datetime.now(datetime.UTC)
        start, end = (now + datetime.timedelta(days=offset) for offset in days)
        return (
            x509.CertificateBuilder()
            .subject_name(self.name)
            .issuer_name(issuer.name)
            .public_key(self.key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(start)
            .not_valid_after(end)
            .add_extension(x509.BasicConstraints("key_cert_sign" in uses, None), critical=True)
            .add_extension(x509.KeyUsage(**{use: use in uses for use in _USES}), critical=True)
            .sign(issuer.key, hashes.SHA256())
        )


def authority(folder, name="Example Bank CA"):
    return Identity(folder, name, uses=("key_cert_sign", "crl_sign"))
