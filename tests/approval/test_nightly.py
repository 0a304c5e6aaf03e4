import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from support import ticket_servers as servers
from support.approval import OWNER, faircmp, result_of, scored_rows, write_contract

from faircmp_report.approval.nightly import job
from faircmp_report.approval.nightly.history import History
from faircmp_report.approval.nightly.inputs import inputs_digest
from faircmp_report.contract import load_contract
from faircmp_report.pipeline import stages
from faircmp_report.storage import output
from faircmp_report.storage.stored_pdf import Pdf

pytestmark = pytest.mark.usefixtures("without_documents", "pauses")
REVERSED = (0.7, 2.0)


class Project:
    def __init__(self, folder):
        self.folder, self.history = folder, folder / "history"
        self.contract = write_contract(folder)
        self.write_rows()

    def write_rows(self, *args, **keys):
        scored_rows(*args, **keys).to_csv(self.folder / "rows.csv", index=False)

    def night(self, *options, **keys):
        return faircmp("nightly", self.contract, "--history", self.history, *options, **keys)

    def urgent(self):
        """What the latest run says needs a person, as messages by topic."""
        items = result_of(self.history / "latest")["changes"]["items"]
        return {item["topic"]: item["message"] for item in items if item["needs_person"]}

    @property
    def runs(self):
        return sorted((self.history / "runs").iterdir())


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def fails(error):
    def failing(*args, **keys):
        raise error

    return failing


def test_an_unchanged_night_loads_no_engine_and_adds_no_run(project):
    project.night()
    script = """
import sys
from faircmp_report.cli.group import main
assert not main(["nightly", "contract.yaml", "--history", "history"], standalone_mode=False)
sys.exit(" ".join({"pandas", "sklearn", "scipy", "matplotlib", "weasyprint"} & {*sys.modules}) or 0)
"""
    ran = subprocess.run([sys.executable, "-c", script], cwd=project.folder, capture_output=True)
    assert (ran.returncode, ran.stderr) == (0, b"")
    assert ran.stdout
    assert [(project.history / "latest").resolve()] == project.runs


def test_other_bytes_with_the_same_rows_add_no_run(project, monkeypatch):
    project.night()
    scored_rows().to_csv(project.folder / "rows.csv", index=False, lineterminator="\r\n")
    project.night()
    monkeypatch.setattr(stages, "run", fails(AssertionError("compared again")))
    project.night()
    assert len(project.runs) == 1


@pytest.mark.parametrize(
    "changed",
    [
        "rows.csv", "test.csv", "recent.csv", "vendor.csv",
        "logo.svg", "look/custom.css", "installed/extra-1.0.dist-info/METADATA",
    ],
)  # fmt: skip
def test_every_input_is_noticed(changed, tmp_path, monkeypatch):
    contract = write_contract(
        tmp_path,
        data={"path": "rows.csv", "target": "y", "recent": "recent.csv"},
        design={"test": "test.csv"},
        candidates={
            "a": {"family": "logistic"},
            "b": {"file": "vendor.csv", "column": "p"},
        },
        document={"logo": "logo.svg", "templates": "look"},
    )
    (tmp_path / changed).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / changed).write_text("Name: extra\nVersion: 1\n")
    monkeypatch.syspath_prepend(tmp_path / "installed")
    before = inputs_digest(load_contract(contract))
    assert inputs_digest(load_contract(contract)) == before
    (tmp_path / changed).write_text("Name: extra\nVersion: 2\n")
    assert inputs_digest(load_contract(contract)) != before


@pytest.mark.parametrize(
    "keys",
    [
        {"candidates": {"a": {"estimator": "models.py:build"}}},
        {"goals": {"other": {"primary": "mine.py:hits"}}},
    ],
)
def test_no_digest_stands_for_the_users_code(keys, tmp_path):
    assert inputs_digest(load_contract(write_contract(tmp_path, **keys))) is None


def test_only_a_person_opens_the_test_rows_and_the_next_night_shows_it(project):
    write_contract(project.folder, design={"test": 0.25})
    project.night()
    assert result_of(project.runs[0])["test"].items() >= {"status": "closed", "openings": 0}.items()
    faircmp("run", project.contract, "-o", project.folder / "report", "--format", "html")
    assert "[decision]" in project.night().stdout
    tested = result_of(project.folder / "report")["test"]
    assert result_of(project.runs[1])["test"] | {"monitoring": None} == tested


def test_a_block_wakes_someone_once_and_never_gives_status_3(project):
    write_contract(project.folder, candidates=["logistic"], design={"repeats": 1})
    project.night("--jobs", 1)
    leaking = scored_rows()
    leaking.assign(p=leaking.y).to_csv(project.folder / "rows.csv", index=False)
    assert "target_leak" in project.night("--jobs", 1, status=4).stdout
    leaking.assign(p=leaking.y)[2:].to_csv(project.folder / "rows.csv", index=False)
    project.night("--jobs", 1)
    assert not result_of(project.runs[2])["decision"]["ready"]


def test_the_first_night_is_held_against_a_document_signed_elsewhere(project, approved):
    project.write_rows(skills=REVERSED)
    said = project.night("--signed", approved / "report.pdf", status=4).stdout
    decided = project.urgent()["decision"]
    assert decided in said and decided.index("sharp") < decided.index("blunt")
    project.write_rows(420, skills=REVERSED)
    project.night()
    changes = result_of(project.history / "latest")["changes"]
    assert changes["since_fingerprint"] == result_of(approved)["fingerprint"]
    assert (changes["stale"], changes["signed_by"][0]) == (True, OWNER)
    assert "stale" in (project.history / "index.html").read_text()


def test_a_choice_signed_in_the_second_of_the_last_night_wakes_nobody(project, approved):
    project.write_rows(skills=REVERSED)
    project.night()
    record = project.runs[0] / "night.json"
    same_second = {"created": result_of(approved)["created"]}
    record.write_text(json.dumps(json.loads(record.read_text()) | same_second))
    project.write_rows()
    project.night("--signed", approved / "report.pdf")
    assert result_of(project.runs[1])["decision"]["selected"] == "sharp"


def test_a_ticket_that_is_down_loses_neither_the_alert_nor_the_post(project):
    with servers.GitHub() as github:
        attach = ("--attach", github.ticket, "--link", "https://files.example/{run}", "--keep", 1)
        github.fail(".", (502, b""), times=100)
        assert "502" in project.night(*attach, env=github.environment, status=1).stderr
        project.write_rows(skills=REVERSED)
        assert "502" in project.night(*attach, env=github.environment, status=4).stderr
        names = [run.name for run in project.runs]
        github.recover()
        project.night(*attach, env=github.environment)
        github.requests.clear()
        project.night(*attach, env=github.environment)
    assert [f"/{name}>" in text for name, text in zip(names, github.comments, strict=True)] == [
        True
    ] * 2
    assert (github.requests, len(project.runs)) == ([], 1)


def test_a_full_disk_leaves_the_history_as_it_was(project, monkeypatch):
    project.night()
    before = sorted(project.history.rglob("*"))
    project.write_rows(skills=REVERSED)

    def fill_up(run, folder, *rest):
        (folder / "report.html").write_text("<ht")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))

    with monkeypatch.context() as patch:
        patch.setattr(output, "save", fill_up)
        assert os.strerror(errno.ENOSPC) in project.night(status=1).stderr
    assert sorted(project.history.rglob("*")) == before
    project.night(status=4)


@pytest.mark.parametrize(("owner", "step"), [(History, "remember"), (job, "write_index")])
def test_a_night_that_dies_after_adding_its_run_is_announced_by_the_next(
    owner, step, project, monkeypatch
):
    project.night()
    project.write_rows(skills=REVERSED)
    with monkeypatch.context() as patch:
        patch.setattr(owner, step, fails(OSError(errno.ENOSPC, "No space left on device")))
        project.night(status=1)
    assert "blunt" in project.night(status=4).stdout
    project.night()
    assert (project.history / "latest").resolve() == project.runs[1] == project.runs[-1]


def test_a_second_job_does_not_touch_a_locked_history(project):
    project.history.mkdir()
    with FileLock(project.history / ".lock"):
        assert str(project.history) in project.night("--wait", 0, status=1).stderr
    assert not (project.history / "runs").exists()


def test_pruning_is_asked_for_and_spares_a_signed_copy(project, approved, without_pdf):
    for rows in (400, 410, 420):
        project.write_rows(rows)
        project.night()
    first, _, third = project.runs
    (first / "signed").mkdir()
    shutil.copy(approved / "report.pdf", first / "signed" / "Copy.PDF")
    project.night("--keep", 1)
    assert project.runs == [first, third]
    page = (project.history / "index.html").read_text()
    assert page.count('/report.html"') == 2
    assert "<td>Signed</td>" in page


def test_pruning_spares_a_users_files_and_a_run_that_was_signed_elsewhere(project):
    for rows in range(400, 450, 10):
        project.write_rows(rows)
        project.night()
    scanned, edited, copied, _, last = project.runs
    (scanned / "paper-signoff.png").write_text("scan")
    (edited / "summary.md").write_text("My notes")
    (copied / ".signed-as-copy").touch()
    project.night("--keep", 1)
    assert project.runs == [scanned, edited, copied, last]


def test_a_run_whose_signed_copy_was_adopted_counts_as_signed(tmp_path):
    stored = Path(__file__).parents[1] / "stored/format-1/history"
    history = History(shutil.copytree(stored, tmp_path / "history", symlinks=True))
    (entry,) = history.entries
    assert not history.is_signed(entry)
    history.adopt(Pdf(entry.document))
    assert history.is_signed(entry)


def test_an_edited_template_adds_a_run(project, without_pdf):
    (project.folder / "house").mkdir()
    write_contract(project.folder, document={"templates": "house"})
    for clause in ("Old clause", "New clause", "New clause"):
        (project.folder / "house/signoff.html").write_text(clause)
        project.night("--no-cache")
    assert len(project.runs) == 2
    changes = result_of(project.history / "latest")["changes"]
    assert [change["topic"] for change in changes["items"]] == ["contract"]
    assert "New clause" in (project.history / "latest/report.html").read_text()


def test_a_first_night_whose_test_failed_needs_a_person(project):
    scored_rows(200, skills=(-2.0, 0.7), start=1000).to_csv(project.folder / "t.csv", index=False)
    write_contract(project.folder, design={"test": "t.csv"})
    faircmp("run", project.contract, "--format", "html", status=3)
    assert "sharp" in project.night(status=4).stdout
    assert result_of(project.history / "latest")["test"]["failed"]
    project.night()


def test_a_copied_history_keeps_working(project):
    project.night()
    project.history = shutil.copytree(project.history, project.folder / "restored")
    project.night()
    assert len(project.runs) == 1
    assert (project.history / "latest").is_symlink()


def test_names_stay_text_on_the_index_page(project):
    write_contract(project.folder, title="<script>t", candidates={"<script>c": {"column": "p"}})
    project.night()
    page = (project.history / "index.html").read_text()
    assert "&lt;script&gt;c" in page
    assert "<script>" not in page


def test_a_folder_in_other_use_or_from_a_later_release_is_refused(project):
    project.history.mkdir()
    (project.history / "index.html").write_text("ours")
    assert str(project.history) in project.night(status=2).stderr
    (project.history / "history.json").write_text(json.dumps({"format": 2}))
    assert "Upgrade" in project.night(status=2).stderr
    assert (project.history / "index.html").read_text() == "ours"


def test_a_request_to_end_just_after_alerts_are_marked_does_not_lose_status_4():
    script = """
import atexit, os, signal
from faircmp_report.cli.approval import _exiting_at_once
atexit.register(print, "cleaned up")
with _exiting_at_once():
    os.kill(os.getpid(), signal.SIGTERM)
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (ran.returncode, ran.stdout) == (4, "cleaned up\n")
