"""RFC 3161 timestamps: asking for one, and checking one. Import it after `require_pyhanko`."""

import asyncio
import datetime
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from asn1crypto import cms
from pyhanko.sign.timestamps.requests_client import RequestsHTTPTimeStamper
from pyhanko.sign.validation import EmbeddedPdfSignature, generic_cms
from pyhanko.sign.validation.status import SignatureCoverageLevel, TimestampSignatureStatus

from faircmp_report.approval.revocation import revocation
from faircmp_report.approval.trust import Trust, offline_context
from faircmp_report.document.words import one_line
from faircmp_report.utils.errors import EnvironmentFailure, InputError

_TIMEOUT = 30  # seconds


class Authority(RequestsHTTPTimeStamper):
    """A timestamp authority. No error quotes its address, since that may hold a password."""

    def __init__(self, url: str) -> None:
        if not re.fullmatch(r"https://\S+|http://[^@\s]+", url):
            hint = "Start it with https://, or with http:// if it holds no password."
            raise InputError("--timestamp-url is not the address of a timestamp authority.", hint)
        super().__init__(url, timeout=_TIMEOUT)

    async def async_timestamp(self, message_digest: bytes, md_algorithm: str) -> cms.ContentInfo:
        try:
            return await super().async_timestamp(message_digest, md_algorithm)
        except (OSError, ValueError, TypeError, KeyError) as error:
            said = one_line(error.args[0])[:200].removesuffix(".")
            problem = f"The timestamp authority gave no timestamp: {said}."
            raise EnvironmentFailure(
                problem, "Nothing was signed. Check --timestamp-url."
            ) from None


@dataclass(frozen=True)
class Timestamp:
    time: datetime.datetime
    trusted: bool


def own_timestamps(signature: EmbeddedPdfSignature, trust: Trust) -> Iterator[Timestamp]:
    imprint = generic_cms.message_imprint_checker(signature.signer_info)
    for token in generic_cms.extract_tst_data_iter(signature.signer_info, signed=False):
        yield _checked(token, imprint, trust)


def later_timestamps(signature: EmbeddedPdfSignature, trust: Trust) -> Iterator[Timestamp]:
    """The document timestamps that cover the signature, as an archive adds them."""
    for stamp in signature.reader.embedded_timestamp_signatures:
        is_whole = stamp.evaluate_signature_coverage() >= SignatureCoverageLevel.ENTIRE_REVISION
        if is_whole and stamp.signed_revision > signature.signed_revision:
            yield _checked(stamp.signed_data, stamp.compute_digest, trust)


def _checked(token: cms.SignedData, imprint: Callable[[str], bytes], trust: Trust) -> Timestamp:
    time = token["encap_content_info"]["content"].parsed["gen_time"].native
    context = offline_context(trust.timestamps, time)
    found = asyncio.run(generic_cms.validate_tst_signed_data(token, context, imprint))
    status = TimestampSignatureStatus(**found)
    return Timestamp(time, status.trusted and _may_stamp(status, trust))


def _may_stamp(status: TimestampSignatureStatus, trust: Trust) -> bool:
    """Whether a timestamp's certificate was valid for timestamps, and is not revoked.

    pyHanko checks neither the purpose nor the dates of a certificate that is its own root.
    """
    certificate, path = status.signing_cert, status.validation_path
    purposes = certificate.extended_key_usage_value
    assert path
    chain = list(path.iter_certs(True))
    return (
        bool(purposes and "time_stamping" in purposes.native)
        and certificate.not_valid_before <= status.timestamp <= certificate.not_valid_after
        and not revocation(chain, trust.timestamps, trust.crls, status.timestamp).revoked
    )
