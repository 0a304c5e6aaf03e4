"""Timestamps, revocation, and signatures that another program made."""

import datetime
from types import SimpleNamespace

import pytest
from cryptography import x509
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign import fields, signers
from pypdf import PdfReader
from pypdf.generic import NameObject, RectangleObject
from support import keys
from support import ticket_servers as servers
from support.approval import OWNER, VALIDATOR, edit_pdf, faircmp, sign, white_out_page_two
from support.keys import days_from_now
from support.timestamp_authority import TimestampAuthority, stamper

from faircmp_report.approval import sign as signing
from faircmp_report.approval import signatures
from faircmp_report.approval.nightly.history import History
from faircmp_report.approval.verify import verify
from faircmp_report.storage.stored_pdf import Pdf
from faircmp_report.storage.verdict import APPROVE, CONDITIONAL, REJECT, Verdict


@pytest.fixture(scope="module")
def clock(people):
    """A public authority, which is not the signers'."""
    root = keys.authority(people.folder, "Public Root")
    return SimpleNamespace(root=root, unit=keys.timestamp_unit(people.folder, root))


@pytest.fixture
def pdf(report):
    return report / "report.pdf"


def clock_at(days):
    class Shifted(datetime.datetime):
        @classmethod
        def now(cls, tz=None):
            return days_from_now(days)

    return Shifted


def sign_elsewhere(pdf, identity, days=0, timestamper=None, **details):
    details = signers.PdfSignatureMetadata(**{"field_name": OWNER, "reason": APPROVE, **details})
    with pytest.MonkeyPatch.context() as patch, pdf.open("r+b") as stream:
        patch.setattr(signers.pdf_signer, "datetime", clock_at(days))
        writer = IncrementalPdfFileWriter(stream)
        signers.sign_pdf(writer, details, identity.signer(), timestamper, in_place=True)


def archive(pdf, clock, change=lambda writer: None, **field):
    with pdf.open("r+b") as stream:
        writer = IncrementalPdfFileWriter(stream)
        change(writer)
        stamping = signers.PdfTimeStamper(stamper(clock.unit), **field)
        stamping.timestamp_pdf(writer, "sha256", in_place=True)


def owner(pdf, signers_root, timestamps_root=None, *crls):
    timestamps = [timestamps_root.pem] if timestamps_root else []
    return verify(pdf, [signers_root.pem], trust_timestamps=timestamps, crls=crls).signatures[0]


def test_sign_adds_a_timestamp_that_counts_only_from_a_trusted_authority(pdf, people, clock):
    with TimestampAuthority(clock.unit) as authority:
        sign(pdf, OWNER, people.ana, "--timestamp-url", authority.url)
    assert all(len(request.body) < 100 for request in authority.requests)  # a hash and a nonce
    time = owner(pdf, people.bank, clock.root).time
    assert time.timestamped and time.proven_by == time.value
    unknown = owner(pdf, people.bank)
    assert (unknown.distrust, unknown.time.proven_by) == (None, None)
    assert unknown.time.has_untrusted_timestamp
    trust = ("--trust", people.bank.pem, "--trust-timestamps", clock.root.pem)
    assert "by a trusted timestamp" in faircmp("verify", pdf, *trust).stdout


@pytest.mark.parametrize(
    "reply", [(500, b"down"), (200, b"junk", {"Content-Type": "application/timestamp-reply"})]
)
def test_nothing_is_signed_without_the_timestamp(reply, pdf, people, clock):
    before = pdf.read_bytes()
    with TimestampAuthority(clock.unit) as authority:
        authority.fail("POST", reply)
        url = f"{authority.url}/?key=hush"
        assert "hush" not in sign(pdf, OWNER, people.ana, "--timestamp-url", url, status=1).output
        url = authority.url.replace("//", "//me:hush@")
        assert "hush" not in sign(pdf, OWNER, people.ana, "--timestamp-url", url, status=2).output
    assert pdf.read_bytes() == before


def test_the_certificate_is_judged_at_the_timestamp_and_not_at_the_claimed_time(pdf, people, clock):
    brief = keys.Identity(people.folder, "Eve", people.bank, days=(-1, 1))
    sign_elsewhere(pdf, brief, timestamper=stamper(clock.unit, days_from_now(2)))
    assert owner(pdf, people.bank).distrust is None
    assert "valid only" in owner(pdf, people.bank, clock.root).distrust


def test_an_authority_for_timestamps_vouches_for_no_signer(pdf, people, clock):
    sign_elsewhere(pdf, keys.Identity(people.folder, "Stranger", clock.root))
    assert "leads to none" in owner(pdf, people.bank, clock.root).distrust


def test_a_trusted_signer_cannot_stamp_their_own_time(pdf, people):
    eve = keys.Identity(people.folder, "Eve", rsa_key=True)
    sign_elsewhere(pdf, eve, timestamper=stamper(eve))
    assert owner(pdf, eve).time.proven_by is None


@pytest.mark.parametrize(("days", "said"), [(-410, "before the document"), (10, "later than")])
def test_a_time_at_which_nobody_could_have_signed_is_not_trusted(days, said, pdf, people):
    eve = keys.Identity(people.folder, "Eve", days=(days - 10, days + 10))
    sign_elsewhere(pdf, eve, days)
    assert said in owner(pdf, eve).distrust


def test_a_clock_that_is_behind_the_document_does_not_sign(pdf, people, monkeypatch):
    monkeypatch.setattr(signing, "datetime", SimpleNamespace(datetime=clock_at(-0.5), UTC=None))
    assert "clock" in sign(pdf, OWNER, people.ana, status=1).stderr


def test_a_signature_outlives_its_certificate(pdf, people, monkeypatch):
    sign_elsewhere(pdf, people.ana)
    monkeypatch.setattr(signatures, "datetime", SimpleNamespace(datetime=clock_at(99), UTC=None))
    found, end = owner(pdf, people.bank), people.ana.certificate.not_valid_after_utc.date()
    assert (found.distrust, found.expired) == (None, end)
    assert str(end) in faircmp("verify", pdf, "--trust", people.bank.pem).stdout


def test_an_archival_timestamp_is_no_change(approved, pdf, people, clock):
    pdf.write_bytes((approved / "report.pdf").read_bytes())
    archive(pdf, clock)
    trust = ("--trust", people.bank.pem, "--trust-timestamps", clock.root.pem)
    ran = faircmp("verify", pdf.parent, *trust, "--require-approval")
    assert ran.stdout.count("document timestamp") == 2
    with servers.JiraCloud() as jira:
        faircmp("attach", pdf, "--to", jira.ticket, env=jira.environment)
    assert [content for _, content in jira.files] == [pdf.read_bytes()]


def test_a_timestamp_alone_is_no_signature_and_proves_no_later_one(pdf, people, clock, tmp_path):
    archive(pdf, clock)
    history = History(tmp_path)
    history.adopt(Pdf(pdf))
    assert history.last_signed() is None
    sign(pdf, OWNER, people.ana)
    assert owner(pdf, people.bank, clock.root).time.proven_by is None


def _shrink_page_one(writer):
    reference, _ = writer.find_page_for_modification(0)
    page = reference.get_object()
    page["/CropBox"] = fields.generic.ArrayObject(map(fields.generic.NumberObject, (0, 0, 99, 99)))
    writer.update_container(page)


def _enlarge_the_timestamp(writer):
    note = writer.pages[0]["/Annots"][-1].get_object()
    note[NameObject("/Rect")] = RectangleObject((0, 0, 500, 500))


@pytest.mark.parametrize(
    "tamper",
    [
        lambda pdf, clock: archive(pdf, clock, _shrink_page_one),
        lambda pdf, clock: (edit_pdf(pdf, white_out_page_two), archive(pdf, clock)),
        lambda pdf, clock: (archive(pdf, clock), edit_pdf(pdf, _enlarge_the_timestamp)),
    ],
)
def test_a_change_beside_an_archival_timestamp_still_shows(tamper, pdf, people, clock):
    sign_elsewhere(pdf, people.ana)
    tamper(pdf, clock)
    assert "has been changed" in faircmp("verify", pdf, "--trust", people.bank.pem, status=3).stdout
    faircmp("attach", pdf, "--to", "jira:RISK-12", "--dry-run", status=2)


def test_a_timestamp_in_a_roles_field_approves_nothing(pdf, people, clock):
    archive(pdf, clock, field_name=OWNER)
    assert owner(pdf, people.bank, clock.root).broken


def test_revocation_is_read_from_a_list(pdf, people, clock):
    bank, ana, later = people.bank, people.ana, days_from_now(1)
    sign_elsewhere(pdf, ana, timestamper=stamper(clock.unit))
    clean = owner(pdf, bank, None, bank.crl(people.ben))
    assert (clean.distrust, clean.revocation.revoked) == (None, None) and clean.revocation.as_of

    revoked_later = bank.crl(ana, at=later)
    assert owner(pdf, bank, clock.root, revoked_later).distrust is None
    assert owner(pdf, bank, None, revoked_later).revocation.revoked == later
    for command in (["verify", pdf], ["predict", pdf.parent, "rows.csv", "-o", "out.csv"]):
        ran = faircmp(*command, "--trust", bank.pem, "--crl", revoked_later, status=3)
        assert "revoked" in ran.output
    lost_earlier = bank.crl(ana, at=later, lost=days_from_now(-0.5))
    assert "revoked" in owner(pdf, bank, clock.root, lost_earlier).distrust
    assert (
        "revoked"
        in owner(pdf, bank, clock.root, revoked_later, clock.root.crl(clock.unit)).distrust
    )


def test_a_list_that_cannot_clear_the_signer_does_not(pdf, people):
    sign_elsewhere(pdf, people.ana)
    bank, namesake = people.bank, keys.authority(people.folder)
    only_authorities = x509.IssuingDistributionPoint(None, None, False, True, None, False, False)
    for crl in (namesake.crl(), bank.crl(extension=only_authorities)):
        assert "no --crl covers" in owner(pdf, bank, None, crl).distrust
    for crl in (bank.pem, pdf, bank.crl(extension=x509.DeltaCRLIndicator(1))):
        faircmp("verify", pdf, "--trust", bank.pem, "--crl", crl, status=2)
    faircmp("verify", pdf, "--crl", bank.crl(), status=2)


def test_a_list_clears_only_between_the_signature_and_the_certificates_expiry(pdf, people):
    sign_elsewhere(pdf, people.ana)  # her certificate has 30 days left
    bank = people.bank

    def keeping(since):
        time = b"\x18\x0f" + f"{days_from_now(since):%Y%m%d%H%M%SZ}".encode()
        return x509.UnrecognizedExtension(x509.ObjectIdentifier("2.5.29.60"), time)

    late = (400, 407)
    for crl in (
        bank.crl(days=(-9, -2)),
        bank.crl(days=late),
        bank.crl(days=late, extension=keeping(100)),
    ):
        assert "no --crl covers" in owner(pdf, bank, None, crl).distrust
    for crl in (bank.crl(days=(-1, 1)), bank.crl(days=late, extension=keeping(0))):
        assert owner(pdf, bank, None, crl).distrust is None
    assert "revoked" in owner(pdf, bank, None, bank.crl(people.ana, days=(-9, -2))).distrust


def test_a_revoked_authority_takes_its_signers_with_it(pdf, people):
    branch = keys.Identity(people.folder, "Branch", people.bank, ("key_cert_sign", "crl_sign"))
    eve = keys.Identity(people.folder, "Eve", branch)
    signer = eve.signer()
    signer.cert_registry.register(branch.signer().signing_cert)
    sign_elsewhere(pdf, SimpleNamespace(signer=lambda: signer))
    assert owner(pdf, people.bank, None, branch.crl(), people.bank.crl()).distrust is None
    assert (
        "revoked" in owner(pdf, people.bank, None, branch.crl(), people.bank.crl(branch)).distrust
    )


def test_a_viewer_is_offered_the_verdicts(pdf, draft, people):
    def offered(path):
        found = PdfReader(path).root_object["/AcroForm"]["/Fields"]
        return [field.get_object()["/SV"]["/Reasons"] for field in found]

    assert offered(pdf) == [[APPROVE, CONDITIONAL, REJECT]] * 2
    assert offered(draft / "report.pdf") == [[REJECT]] * 2
    sign_elsewhere(pdf, people.ana)
    sign_elsewhere(pdf, people.ben, field_name=VALIDATOR.replace(".", "_"), reason=CONDITIONAL)
    ran = faircmp("verify", pdf, "--trust", people.bank.pem, "--require-approval")
    assert "with conditions" in ran.stdout.splitlines()[-1]


@pytest.mark.parametrize(
    ("reason", "verdict"),
    [
        ("approved with conditions: by 9:00", Verdict(CONDITIONAL, ("by 9:00",))),
        ("Rejected: too few", Verdict(REJECT, ("too few",))),
        ("Approved: no", Verdict(None, ("Approved: no",))),
        ("I have seen this", Verdict(None, ("I have seen this",))),
        ("", Verdict(None)),
    ],
)
def test_a_reason_on_one_line(reason, verdict):
    assert Verdict.from_reason(reason) == verdict


@pytest.mark.parametrize("by_field", [False, True])
def test_a_locking_signature_stands_and_stops_the_next(by_field, pdf, people):
    if by_field:
        lock = fields.FieldMDPSpec(fields.FieldMDPAction.ALL).as_sig_field_lock()
        with pdf.open("r+b") as stream:
            writer = IncrementalPdfFileWriter(stream)
            field = writer.root["/AcroForm"]["/Fields"][0]
            field["/Lock"] = writer.add_object(lock)
            writer.update_container(field)
            writer.write_in_place()
    sign_elsewhere(
        pdf, people.ana, certify=not by_field, docmdp_permissions=fields.MDPPerm(1 + by_field)
    )
    assert (
        f"locked by the signature of {OWNER}" in sign(pdf, VALIDATOR, people.ben, status=2).stderr
    )
    faircmp("verify", pdf, "--trust", people.bank.pem)
