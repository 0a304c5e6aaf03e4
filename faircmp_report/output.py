"""Writes the output folder. Until the last moment, what was there before stays whole."""

import hashlib
import shutil
import signal
import tempfile
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from faircmp_report import document, manifest
from faircmp_report.contract import Source
from faircmp_report.contract.writing import to_yaml
from faircmp_report.errors import EnvironmentFailure
from faircmp_report.files import write_whole
from faircmp_report.press import Press
from faircmp_report.progress import Progress
from faircmp_report.result import Report, read_report
from faircmp_report.result.report import was_edited

if TYPE_CHECKING:
    from faircmp_report.evidence_files import RowEvidence

FORMATS = ("html", "pdf")
_HERE = Press()
# What an earlier run may have left that this one does not write.
_SOMETIMES_WRITTEN = (
    "report.html", "report.pdf",
    "evidence/model.pkl", "evidence/test_outcomes.parquet", "evidence/test_predictions.parquet",
)  # fmt: skip


@dataclass(frozen=True)
class Run:
    report: Report
    evidence: "RowEvidence"
    templates: Path | None = None


def templates_of(source: Source) -> Path | None:
    typed = source.contract.document.templates
    if typed and not source.path(typed).is_dir():
        raise source.error("document.templates", f"'{typed}' is not a folder.")
    return source.path(typed) if typed else None


def usable_formats(formats: Collection[str], progress: Progress, press: Press = _HERE) -> list[str]:
    if "pdf" in formats and (problem := press.pdf_problem()):
        progress.warn(f"No PDF will be written. {problem}")
        return [name for name in formats if name != "pdf"]
    return list(formats)


def require_writable(folder: Path) -> None:
    """Before any long work. Leaves no folder behind."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        Path(tempfile.mkdtemp(dir=existing, prefix=".writing-")).rmdir()
    except OSError as error:
        problem = f"Cannot write to {folder}: {error.strerror}."
        raise EnvironmentFailure(problem, "Choose another folder with -o.") from None


def save(
    run: Run, folder: Path, formats: Collection[str], progress: Progress, press: Press = _HERE
) -> list[Path]:
    from faircmp_report.evidence_files import write_evidence

    files = press.render(run.report, formats, run.templates, progress)
    files["result.json"] = run.report.to_json()
    files["contract.resolved.yaml"] = to_yaml(run.report.contract).encode()
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".writing-") as name:
        staging = Path(name)
        for file, content in files.items():
            write_whole(staging / file, content)
        written = [
            *(staging / file for file in files),
            *write_evidence(run.evidence, staging / "evidence"),
        ]
        written.append(manifest.write_manifest(staging, written))
        _keep_signed_run(folder, progress)
        _move_in([path.relative_to(staging) for path in written], staging, folder)
    return [folder / file for file in files]


def render_again(
    folder: Path, formats: Collection[str], templates: Path | None, progress: Progress
) -> list[Path]:
    report, stored = read_report(folder), (folder / "result.json").read_bytes()
    if was_edited(stored):
        progress.warn("result.json was edited after the run. These documents cannot be signed.")
    files = document.render(report, usable_formats(formats, progress), templates, progress, stored)
    _keep_signed_run(folder, progress)
    with _uninterrupted():
        for file, content in files.items():
            write_whole(folder / file, content)
        manifest.write_manifest(folder, [folder / file for file in files], keep_others=True)
    return [folder / file for file in files]


def _keep_signed_run(folder: Path, progress: Progress) -> None:
    """Signatures cannot be made again, so a signed run is set aside with its evidence."""
    pdf = folder / "report.pdf"
    content = pdf.read_bytes() if pdf.is_file() else b""
    if b"/ByteRange" not in content:
        return
    kept = folder / "signed" / hashlib.sha256(content).hexdigest()[:12]
    kept.mkdir(parents=True, exist_ok=True)
    for name in (
        "report.pdf",
        "report.html",
        "summary.md",
        "result.json",
        "contract.resolved.yaml",
        manifest.NAME,
    ):
        if (folder / name).is_file():
            shutil.copy2(folder / name, kept / name)
    if (folder / "evidence").is_dir():
        shutil.copytree(folder / "evidence", kept / "evidence", dirs_exist_ok=True)
    progress.warn(f"The report.pdf that was here is signed. That run is kept in {kept}.")


def _move_in(names: list[Path], staging: Path, folder: Path) -> None:
    (folder / "evidence").mkdir(exist_ok=True)
    with _uninterrupted():
        for name in names:
            (staging / name).replace(folder / name)
        for stale in set(map(Path, _SOMETIMES_WRITTEN)) - set(names):
            (folder / stale).unlink(missing_ok=True)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Puts off Ctrl-C and a request to end for the few renames that must all happen."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []
    kinds = (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(kind, lambda number, _: received.append(number)) for kind in kinds]
    try:
        yield
    finally:
        for kind, handler in zip(kinds, handlers, strict=True):
            signal.signal(kind, handler)
    for number in received:
        signal.raise_signal(number)
