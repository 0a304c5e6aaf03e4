"""What a release stored still opens. Each folder here was written once, and is never rewritten."""

import json
import shutil
from pathlib import Path

import pytest
from pypdf import PdfReader
from support.approval import faircmp, result_of

RELEASED = sorted(Path(__file__).parent.glob("format-*"))


@pytest.fixture(params=RELEASED, ids=lambda folder: folder.name)
def stored(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "stored", symlinks=True))


def test_a_signed_run_is_still_approved(stored):
    faircmp("verify", "report", "--trust", "signer.pem", "--require-approval")
    faircmp("diff", "report", "report/report.pdf")


def test_its_result_renders_and_is_embedded_unchanged(stored):
    content = Path("report/result.json").read_bytes()
    faircmp("render", "report")
    assert PdfReader("report/report.pdf").attachments["result.json"] == [content]
    faircmp("verify", "report")


def test_its_ledger_still_knows_the_rows_and_the_opening(stored):
    faircmp("run", "contract.yaml", "-o", "again", "--format", "html")
    before, now = result_of(Path("report")), result_of(Path("again"))
    assert now["test"]["history"] == before["test"]["history"]
    assert now["digests"]["data"] == before["digests"]["data"]
    Path("other.yaml").write_text(Path("contract.yaml").read_text().replace("0.01", "0.02"))
    faircmp("run", "other.yaml", "-o", "other", "--format", "html", status=3)
    assert result_of(Path("other"))["test"]["closed_because"] == "changed"


def test_its_history_carries_on(stored):
    (first,) = Path("history/runs").iterdir()
    Path("rows.csv").write_text("".join(Path("rows.csv").read_text().splitlines(True)[:-5]))
    faircmp("nightly", "contract.yaml", "--history", "history")
    latest = json.loads(Path("history/latest/result.json").read_text())
    assert latest["changes"]["since_fingerprint"] == result_of(first)["fingerprint"]
    assert first.name in Path("history/index.html").read_text()
