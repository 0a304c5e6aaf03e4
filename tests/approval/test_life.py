"""Rejections, expiry and due dates, from the signature to the night."""

import datetime
import shutil
import subprocess
from pathlib import Path

import pytest
from support.approval import OWNER, faircmp, result_of, scored_rows, sign, write_contract

from faircmp_report.approval.diff.changes import changes_since
from faircmp_report.approval.nightly.history import History
from faircmp_report.approval.standing import objections, warnings_for_use
from faircmp_report.approval.stored import open_stored
from faircmp_report.contract import load_contract
from faircmp_report.holdout.ledger import Ledger
from faircmp_report.holdout.life import in_use, lives
from faircmp_report.holdout.reviews import Signed
from faircmp_report.pipeline.signatures import record_nearby
from faircmp_report.result import Report
from faircmp_report.storage.output import usable_formats
from faircmp_report.storage.verdict import Verdict
from faircmp_report.utils import clock
from faircmp_report.utils.errors import InputError

STORED = Path(__file__).parents[1] / "stored"
DUE, REVIEW, EXPIRY = (datetime.date(2090, month, 1) for month in (3, 6, 9))
A_DAY = datetime.timedelta(days=1)
DATED = {
    "signoff": [OWNER],
    "governance": {"review_by": str(REVIEW)},
    "conditions": [{"text": "Add a fallback.", "owner": "Risk", "due": str(DUE)}, "Watch drift."],
}


@pytest.fixture(scope="module")
def dated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dated")
    scored_rows().to_csv(folder / "rows.csv", index=False)
    faircmp("run", write_contract(folder, design={"test": 0.25}, **DATED), "-o", folder / "report")
    return folder


@pytest.fixture
def project(dated, tmp_path, monkeypatch, without_documents):
    monkeypatch.chdir(shutil.copytree(dated, tmp_path / "project"))
    return Path.cwd()


@pytest.fixture
def on(monkeypatch):
    return lambda day: monkeypatch.setattr(clock, "today", lambda: day)


def night(status=0):
    return faircmp("nightly", "contract.yaml", "--history", "history", status=status).stdout


def run_answering(*reasons, status):
    accept = [{"check": "earlier_rejection", "because": reason} for reason in reasons]
    contract = write_contract(Path.cwd(), design={"test": 0.25}, accept=accept, **DATED)
    faircmp("run", contract, "-o", "again", "--format", "html", status=status)
    return Path("again/summary.md").read_text()


def test_a_rejection_blocks_until_a_new_reason_answers_it(project, people, dated):
    run_answering("Written in advance.", status=0)
    for record in project.glob("faircmp-ledger/reviews/answered-*"):  # signatures have seconds only
        record.write_text(record.read_text().replace('"time": "20', '"time": "19'))
    sign("report/report.pdf", OWNER, people.ana, "--verdict", "reject", "--because", "p is late")
    shutil.rmtree("report")
    assert "p is late" in run_answering(status=3)
    assert "answer is older" in run_answering("Written in advance.", status=3)
    page = run_answering("Written in advance.", "It is now on time.", status=0)
    assert "p is late" in page and "It is now on time." in page and "in advance" not in page
    assert result_of(Path("again"))["test"]["openings"] == 1


def test_a_document_signed_elsewhere_is_recorded_when_it_comes_back(
    project, people, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    pdf = Path(shutil.copy(project / "report" / "report.pdf", tmp_path))
    assert "No ledger" in sign(pdf, OWNER, people.ana, "--verdict", "reject").stdout
    monkeypatch.chdir(project)
    run_answering(status=0)
    for _ in range(2):
        assert "recorded in" in faircmp("verify", pdf).stdout
    assert len(list(project.glob("faircmp-ledger/reviews/signed-*"))) == 1
    run_answering(status=3)


def test_each_date_counts_from_the_next_day_and_wakes_a_person_once(project, people, on):
    sign("report/report.pdf", OWNER, people.ana, "--expires", EXPIRY)
    stored, trust = open_stored(Path("report")), ("--trust", people.bank.pem)
    assert "Add a fallback (Risk, due by 2090-03-01)." in Path("report/report.html").read_text()
    assert [
        [each.kind for each in objections(stored, day)]
        for day in (DUE, DUE + A_DAY, EXPIRY, EXPIRY + A_DAY)
    ] == [
        [],
        ["condition_due"],
        ["review_overdue", "condition_due"],
        ["expired", "review_overdue", "condition_due"],
    ]
    assert "The model in use is sharp" in night()

    on(DUE + A_DAY)
    assert "“Add a fallback” was due from Risk by 1 March 2090" in night(status=4)
    night()
    said = faircmp("verify", "report", *trust, "--require-approval").stdout
    assert "OVERDUE" in said and said.splitlines()[-1] == "APPROVED by every role."
    promote = ("promote", "report", "--to", "mlflow:churn", "--alias", "champion")
    assert "Add a fallback" in faircmp(*promote, *trust, status=3).stderr

    on(EXPIRY + A_DAY)
    said = night(status=4)
    assert said.count("A person is needed") == 2
    assert "The model in use is NOT APPROVED" in Path("history/index.html").read_text()
    said = night()
    assert "NOT APPROVED" in said and "Nothing changed" in said
    said = faircmp("verify", "report/report.pdf", *trust, "--require-approval", status=3).stdout
    assert f"NOT APPROVED: the approval by {OWNER} expired after 1 September 2090." in said
    assert len(warnings_for_use(Path("report"))) == 3


def test_a_team_that_signs_on_paper_is_reminded_even_after_a_kill(project, on, monkeypatch):
    assert "no digital approval" in night()
    on(DUE + A_DAY)
    remember = History.remember

    def dying(self, **fields):
        return 1 / 0 if "reminded" in fields else remember(self, **fields)

    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(History, "remember", dying)
        night()
    night(status=4)
    night()


@pytest.mark.long
def test_nights_follow_a_replacement_and_a_promotion_back(project, people, monkeypatch):
    trust = ("--trust", people.bank.pem)
    sign("report/report.pdf", OWNER, people.ana)
    faircmp("nightly", "contract.yaml", "--history", "history", "--signed", "report")
    scored_rows(skills=(0.7, 2.0)).to_csv("rows.csv", index=False)
    with monkeypatch.context() as patch:  # this run needs its PDF
        patch.setattr("faircmp_report.storage.output.usable_formats", usable_formats)
        faircmp("run", "contract.yaml", "-o", "next", "--reopen", "Both were retrained.")
    said = night(status=4)
    assert "The model in use is sharp" in said and "stale" in said

    sign("next/report.pdf", OWNER, people.ana)
    said = night()
    assert "The model in use is blunt" in said and "stale" not in said
    assert "replaced by blunt" in faircmp("verify", "report", *trust, "--require-approval").stdout

    # Imported predictions deliver no model, so the registry and the probe rows are left out.
    monkeypatch.setattr("faircmp_report.cli.deployment._load", lambda *_, **__: None)
    monkeypatch.setattr("faircmp_report.storage.model_loading.stored_model", lambda *_: None)
    monkeypatch.setattr("faircmp_report.approval.registry.Registry.promote", lambda *_: "Moved.")
    faircmp("promote", "report", "--to", "mlflow:churn", "--alias", "champion", *trust)
    said = night()
    assert "The model in use is sharp" in said and "promoted on" in said and "stale" in said


def test_rejecting_another_copy_withdraws_an_approval(project, people):
    unsigned = shutil.copy("report/report.pdf", "second.pdf")
    sign("report/report.pdf", OWNER, people.ana)
    night()
    sign(unsigned, OWNER, people.ben, "--verdict", "reject")
    gate = ("verify", "report", "--trust", people.bank.pem, "--require-approval")
    assert "the ledger shows" in faircmp(*gate, status=3).stdout
    assert "NOT APPROVED" in warnings_for_use(Path("report"))[0]
    said = night(status=4)
    assert "take it out of use" in said and "The model in use is" not in said


@pytest.mark.parametrize(
    "options",
    [
        ("--verdict", "reject", "--expires", EXPIRY),
        ("--expires", "2020-01-01"),
        ("--expires", "soon"),
    ],
)
def test_an_expiry_that_makes_no_sense_is_refused(options, project, people):
    sign("report/report.pdf", OWNER, people.ana, *options, status=2)


def test_an_expiry_is_read_from_a_viewers_reason():
    assert Verdict.from_reason("approved: Expires after 2090-09-01") == Verdict(
        "Approved", (), EXPIRY
    )
    given = Verdict.given("approve", ("Expires after 2090-13-01",), None).until(EXPIRY)
    assert Verdict.from_reason(given.reason) == given


@pytest.mark.parametrize("name", sorted(p.parent.name for p in STORED.glob("*/faircmp-frozen")))
def test_the_approvals_of_earlier_releases_are_found(name, tmp_path):
    folder = shutil.copytree(STORED / name, tmp_path / "stored", symlinks=True)
    source = load_contract(folder / "contract.yaml")
    ledger = Ledger.read(source.ledger_folder)
    record_nearby(source, ledger)
    life = in_use(lives(ledger, {each.table for each in ledger.reviews.all(Signed)}))
    assert life.approval.fingerprint == result_of(folder / "report")["fingerprint"]


@pytest.mark.parametrize("is_same_file", [True, False])
def test_an_approval_follows_the_file_when_an_alias_moves(is_same_file):
    signed = open_stored(STORED / "format-2-trained" / "report")
    result = signed.report.model_dump(mode="json")
    chosen, incumbent = result["decision"]["selected"], result["contract"]["incumbent"]
    result["decision"] |= {"outcome": "keep_incumbent", "selected": incumbent}
    result["fingerprint"] = result["digests"]["data"] = "0" * 64
    result["contract"]["candidates"][incumbent] = result["contract"]["candidates"][chosen] | {
        "model": "models:/churn@champion"
    }
    if is_same_file:
        result["candidates"][incumbent]["model"] = result["candidates"][chosen]["model"]
    changes = changes_since(signed, Report.model_validate(result))
    assert changes.stale == any(each.needs_person for each in changes.items) != is_same_file


@pytest.mark.skipif(not shutil.which("git"), reason="needs Git")
def test_a_report_verifies_after_git_converts_line_endings(project):
    git = ["git", "-c", "core.autocrlf=true"]
    for step in (["init"], ["add", "."], ["checkout-index", "--all", "--prefix=clone/"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    assert b"\r\n" in Path("clone/contract.yaml").read_bytes()
    faircmp("verify", "clone/report")


def test_a_promotion_that_dies_as_the_alias_moves_wakes_a_person(project, people, monkeypatch):
    def move(registry, folder, alias):
        if alias != "champion":
            raise SystemExit(137) if alias == "killed" else InputError("No such alias.")

    monkeypatch.setattr("faircmp_report.approval.registry.Registry.promote", move)
    monkeypatch.setattr("faircmp_report.cli.deployment._load", lambda *_, **__: None)
    monkeypatch.setattr("faircmp_report.storage.model_loading.stored_model", lambda *_: None)
    sign("report/report.pdf", OWNER, people.ana)
    promote = ["promote", "report", "--to", "mlflow:churn", "--trust", people.bank.pem, "--alias"]
    faircmp(*promote, "refused", status=2)
    night()
    faircmp(*promote, "killed", status=137)
    assert "was not seen to finish" in night(status=4)
    faircmp(*promote, "champion")
    shutil.rmtree("history")
    assert "promoted on" in night()
