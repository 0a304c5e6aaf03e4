"""What Windows and macOS do differently, simulated."""

import os
import platform
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from support.approval import faircmp, scored_rows, write_contract

from faircmp_report.document import rendering
from faircmp_report.storage.output_folder import staging_in
from faircmp_report.utils import child_process


def deny(monkeypatch, method, when):
    original = getattr(Path, method)

    def denying(path, *args, **keys):
        if when(path):
            raise PermissionError(13, "Access is denied", str(path))
        return original(path, *args, **keys)

    monkeypatch.setattr(Path, method, denying)


def test_nights_finish_and_alert_whatever_windows_denies(tmp_path, monkeypatch, without_documents):
    history = tmp_path / "history"

    def night(rows, skills, status):
        scored_rows(rows, skills).to_csv(tmp_path / "rows.csv", index=False)
        options = ("--history", history, "--keep", 1)
        faircmp("nightly", write_contract(tmp_path), *options, status=status)
        newest = max((history / "runs").iterdir())
        assert history / (history / "latest.txt").read_text().strip() == newest
        return newest

    first = night(400, (2.0, 0.7), status=0)
    deny(monkeypatch, "replace", Path.is_symlink)
    deny(monkeypatch, "rename", lambda path: path == first)  # its PDF is open in a viewer
    assert night(400, (0.7, 2.0), status=4) == (history / "latest").resolve()
    deny(monkeypatch, "symlink_to", lambda path: True)
    night(410, (2.0, 0.7), status=4)
    assert first.exists() and not os.path.lexists(history / "latest")


def test_a_pdf_that_is_open_in_a_viewer_leaves_the_folder_whole(report, monkeypatch):
    before = {path: path.read_bytes() for path in report.rglob("*.*")}
    for method in ("unlink", "replace"):
        deny(monkeypatch, method, lambda path: path.name == "report.pdf")
    assert "report.pdf" in faircmp("render", report, status=1).stderr
    assert {path: path.read_bytes() for path in before} == before


def test_files_are_staged_with_their_folders_access(tmp_path):
    """Windows turns the mode 0o700 of a temporary folder into rights that its files inherit."""
    with staging_in(tmp_path / "report") as staging:
        assert stat.S_IMODE(staging.stat().st_mode) == stat.S_IMODE(staging.parent.stat().st_mode)


def test_a_worker_ends_though_its_parents_number_never_changes(monkeypatch):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as ended:
        parent = psutil.Process(ended.pid)
    monkeypatch.setattr(os, "getppid", lambda: parent.pid)
    monkeypatch.setattr(os, "_exit", sys.exit)
    monkeypatch.setattr(child_process.time, "sleep", lambda _: pytest.fail("it went on waiting"))
    with pytest.raises(SystemExit):
        child_process._watch(parent.pid)


def test_macos_is_told_where_homebrew_keeps_pango(monkeypatch, tmp_path):
    def no_such_file():
        raise FileNotFoundError

    (tmp_path / "weasyprint.py").write_text("raise OSError")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "weasyprint", raising=False)
    monkeypatch.setattr(platform, "freedesktop_os_release", no_such_file)
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    assert "DYLD_FALLBACK_LIBRARY_PATH" in rendering.pdf_problem()
