"""Writes the output folder. Until the last moment, what was there before stays whole."""

import sys
import tempfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from faircmp_report import document
from faircmp_report.contract import LoadedContract
from faircmp_report.contract.yaml_text import to_yaml
from faircmp_report.document.own_templates import templates_digest
from faircmp_report.document.render_process import Renderer, in_a_fork
from faircmp_report.result import Report, read_report
from faircmp_report.result.report import read_report_and_json, was_edited
from faircmp_report.storage import manifest
from faircmp_report.storage.output_folder import (
    NAMES,
    PDF,
    move_in,
    replaceable,
    require_ours,
    staging_in,
)
from faircmp_report.utils.digest import file_digests
from faircmp_report.utils.errors import EnvironmentFailure, InputError, require_installed, suggest
from faircmp_report.utils.files import write_whole
from faircmp_report.utils.progress import Progress

if TYPE_CHECKING:
    from faircmp_report.storage.evidence_files import RowEvidence

FORMATS = ("html", "pdf")  # those written by default
_KNOWN_FORMATS = (*FORMATS, "docx")
_HERE = Renderer()


@dataclass(frozen=True)
class Run:
    report: Report
    evidence: "RowEvidence | None"  # None over several tables, each of which has its own
    templates: Path | None = None
    tables: Mapping[str, "Run"] = field(default_factory=dict)


def templates_of(source: LoadedContract) -> Path | None:
    typed = source.contract.document.templates
    if typed and not source.path(typed).is_dir():
        raise source.error("document.templates", f"'{typed}' is not a folder.")
    return source.path(typed) if typed else None


def usable_formats(
    formats: Collection[str], progress: Progress, renderer: Renderer = _HERE
) -> list[str]:
    if unknown := [str(name) for name in formats if name not in _KNOWN_FORMATS]:
        raise InputError(f"'{unknown[0]}' is no format.", suggest(unknown[0], _KNOWN_FORMATS))
    if "docx" in formats:
        require_installed("docx", "docx", "A Word copy")
    if "pdf" in formats and (problem := renderer.pdf_problem()):
        progress.warn(f"No PDF will be written. {problem}")
        return [name for name in formats if name != "pdf"]
    return list(formats)


def require_writable(folder: Path) -> None:
    """Checks, before any long work, that the folder can be written. It leaves no folder behind."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        problem = f"Cannot write to {folder}: {error.strerror}."
        raise EnvironmentFailure(problem, "Choose another folder with -o.") from None
    require_ours(folder)


def save(
    run: Run, folder: Path, formats: Collection[str], progress: Progress, renderer: Renderer = _HERE
) -> list[Path]:
    require_ours(folder)
    with staging_in(folder) as staging:
        below = _write_tables(run, staging, formats, renderer)
        report, records, entries = _recorded(run, staging, below)
        # The tables' files are too many for the PDF's own list. It covers them through result.json.
        beside = {n: sha for n, sha in report.evidence.items() if n in NAMES} | file_digests(
            records
        )
        files = renderer.render(report, formats, run.templates, progress, beside) | records
        _stage(staging, files, entries)
        move_in(staging, [*entries, *files], {*replaceable(folder), *entries, *files}, progress)
    return [folder / file for file in files]


def _write_tables(
    run: Run, folder: Path, formats: Collection[str], renderer: Renderer
) -> list[Path]:
    """Writes each table's own output folder, and returns their files."""
    places = {name: folder / str(run.report.tables[name].folder) for name in run.tables}
    parts = {}
    for name, place in places.items():
        place.mkdir(parents=True)
        parts[place] = _recorded(run.tables[name], place, [])
    reports = [report for report, _, _ in parts.values()]
    documents = renderer.render_each(reports, formats, run.templates) if reports else []
    for (place, (_, records, entries)), files in zip(parts.items(), documents, strict=True):
        _stage(place, files | records, entries)
    return [path for place in parts for path in sorted(place.rglob("*")) if path.is_file()]


def _recorded(
    run: Run, folder: Path, below: list[Path]
) -> tuple[Report, dict[str, bytes], dict[str, manifest.Entry]]:
    """Writes the evidence. Gives the result that names it, its files, and the subfolders' files."""
    from faircmp_report.storage.evidence_files import write_evidence

    evidence = write_evidence(run.evidence, folder / "evidence") if run.evidence else []
    entries = manifest.entries_of(folder, [*evidence, *below])
    facts = {"evidence": manifest.digests(entries), "templates": templates_digest(run.templates)}
    report = run.report.model_copy(update=facts)
    records = {
        "result.json": report.to_json(),
        "contract.resolved.yaml": to_yaml(report.contract).encode(),
    }
    return report, records, entries


def render_again(
    folder: Path, formats: Collection[str], templates: Path | None, progress: Progress
) -> list[Path]:
    """Makes the documents from result.json. Call it only in a process that is ours to fork."""
    if part := read_report(folder).part_of:  # refuses any other folder before it is touched
        problem = f"{folder} holds the table '{part.table}' of a decision over several tables."
        raise InputError(problem, "Name the decision's own folder, whose PDF covers this one.")
    with staging_in(folder) as staging:
        report, stored = read_report_and_json(folder)
        if was_edited(stored):
            progress.warn("result.json was edited after the run. These documents cannot be signed.")
        entries = manifest.read_manifest(folder) or {}
        beside = {n: sha for n, sha in manifest.digests(entries).items() if n in NAMES and n != PDF}
        beside |= file_digests({"result.json": stored})
        formats = usable_formats(formats, progress)
        how = {"start": in_a_fork} if sys.platform == "linux" and "pdf" in formats else {}
        files = document.render(report, formats, templates, progress, stored, beside, **how)
        if PDF not in files and _contradicts_pdf(files, folder):
            progress.warn("report.pdf covers the other documents, so it is made again too.")
            files = document.render(report, [*formats, "pdf"], templates, progress, stored, beside)
        _stage(staging, files, entries)
        changed = [name for name in files if not _holds(folder / name, files[name])]
        if changed:
            move_in(staging, changed, changed, progress)
    return [folder / file for file in files]


def _stage(staging: Path, files: dict[str, bytes], others: dict[str, manifest.Entry]) -> None:
    for name, content in files.items():
        write_whole(staging / name, content)
    manifest.write_manifest(staging, [staging / name for name in files], others)


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def _contradicts_pdf(files: dict[str, bytes], folder: Path) -> bool:
    from faircmp_report.document.seal import sealed_folder

    bound = sealed_folder(folder / PDF)
    covered = {name: content for name, content in files.items() if name in NAMES}
    return bound is not None and not file_digests(covered).items() <= bound.items()
