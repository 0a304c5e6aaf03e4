"""The history folder.

A run enters it by one rename, and leaves it by one. `latest` and the index page follow from the
runs and are made again each night, so a kill between two steps leaves nothing to repair by hand.
"""

import datetime
import itertools
import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeVar

from filelock import FileLock, Timeout
from pydantic import Field

from faircmp_report.approval.stored import Stored, open_stored
from faircmp_report.contract.fields import Record
from faircmp_report.pipeline.signatures import as_signed
from faircmp_report.storage import manifest
from faircmp_report.storage.output_folder import has_signature, other_files, was_signed_as_copy
from faircmp_report.storage.stored_pdf import Pdf
from faircmp_report.utils.digest import has_digest, sha256_of
from faircmp_report.utils.errors import EnvironmentFailure, InputError
from faircmp_report.utils.files import write_whole

FORMAT = 1
_STATE, _NIGHT = "history.json", "night.json"
_R = TypeVar("_R", bound=Record)


class Health(Record):
    """The model in use on the recent window, against the limit on its primary metric."""

    model: str
    metric: str
    score: float
    limit: float


class Night(Record):
    """What the job and the index page need of one run. It never changes."""

    format: Literal[1] = 1
    number: int
    """Orders the runs, whatever the clock said."""
    created: datetime.datetime
    fingerprint: str
    decision: str
    ready: bool
    rows: int
    metric: str
    scores: dict[str, float]
    alerts: list[str]
    """Why it needed a person."""
    sets_choice: bool
    """Whether people know its decision, so that later ones are compared with it."""
    ticket: str | None
    health: Health | None = None
    concerns: list[str] = Field(default_factory=list)
    """The keys of what was raised about the model in use, this night or earlier, and goes on."""
    labels_due: datetime.date | None = None
    """From this day a night runs even on unchanged inputs, to say that labels have stopped."""


class State(Record):
    format: Literal[1] = 1
    inputs: str | None = None
    """The digest of all that the last finished night read."""
    inputs_run: str | None = None
    """The run that stands for those inputs."""
    announced: tuple[str, ...] = ()
    """Runs whose alerts ended a night with status 4."""
    reminded: tuple[str, ...] = ()
    """Digests of the passed dates and withdrawn approvals that ended a night with status 4."""
    attached: dict[str, dict[str, int]] = Field(default_factory=dict)
    """By ticket and run, the size of the file that was sent. Signing makes it grow."""
    plot: str | None = None
    health_plot: str | None = None
    plot_of: str | None = None
    """The digest of the scores in both plots."""


@dataclass(frozen=True)
class StoredNight:
    folder: Path
    night: Night

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def signed_files(self) -> list[Path]:
        """The run's signed PDFs, copies included.

        It only searches their bytes, since every run is looked at every night.
        """
        pdfs = (path for path in self.folder.rglob("*") if path.suffix.lower() == ".pdf")
        return [path for path in sorted(pdfs) if has_signature(path)]

    @property
    def holds_other_files(self) -> bool:
        """Whether it has a file that no night wrote, or that someone has edited."""
        entries = manifest.read_manifest(self.folder) or {}
        present = [name for name in entries if (self.folder / name).is_file()]
        edited = not all(has_digest(self.folder / name, entries[name].sha256) for name in present)
        return edited or bool(other_files(self.folder, present))

    @property
    def document(self) -> Path:
        """The file that is attached to a ticket."""
        pdf = self.folder / "report.pdf"
        return pdf if pdf.exists() else self.folder / "result.json"


class History:
    def __init__(self, folder: Path, *, read_only: bool = False) -> None:
        """Opens a history. Only the holder of its lock may leave out `read_only`."""
        self.folder = folder
        self._runs, self._signed = folder / "runs", folder / "signed"
        has_state = (folder / _STATE).exists()
        if not (has_state or read_only):
            write_whole(folder / _STATE, _as_json(State()))
        self.state = _read(State, folder / _STATE) if has_state else State()
        for leftover in () if read_only else folder.glob(".*.partial"):
            _remove(leftover)
        found = [
            StoredNight(path.parent, _read(Night, path)) for path in self._runs.glob(f"*/{_NIGHT}")
        ]
        self.entries = sorted(found, key=lambda entry: entry.night.number)

    def remember(self, **fields: object) -> None:
        state = self.state.model_copy(update=fields)
        if state != self.state:
            write_whole(self.folder / _STATE, _as_json(state))
            self.state = state

    @contextmanager
    def adding(self, night: Night) -> Iterator[Path]:
        """Gives a folder to fill, which becomes a run only if nothing goes wrong."""
        staging = self._scratch()
        staging.mkdir()
        try:
            yield staging
            write_whole(staging / _NIGHT, _as_json(night))
            self._runs.mkdir(exist_ok=True)
            self.entries.append(StoredNight(staging.rename(self._free_name(night.created)), night))
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def remove(self, entry: StoredNight) -> None:
        shutil.rmtree(entry.folder.rename(self._scratch()))
        self.entries.remove(entry)

    def move_latest(self) -> None:
        """Points `latest.txt` at the newest run, and the link `latest` where links can be made."""
        newest, latest = self.entries[-1].folder.relative_to(self.folder), self.folder / "latest"
        write_whole(self.folder / "latest.txt", f"{newest.as_posix()}\n".encode())
        if latest.is_dir() and not latest.is_symlink():
            # Copying a history can turn the link into a folder, in which someone may have signed.
            latest.rename(self.folder / f"copy-of-latest-{uuid.uuid4().hex[:8]}")
        link = self._scratch()
        try:
            link.symlink_to(newest, target_is_directory=True)
            link.replace(latest)
        except OSError:
            # Windows may allow no link, and replaces none by a rename. An old one would mislead.
            with suppress(OSError):
                latest.unlink(missing_ok=True)
                link.rename(latest)

    def adopt(self, pdf: Pdf) -> None:
        """Keeps a copy of a document that was signed outside the history."""
        name = f"{_stamp(pdf.report.created)}-{sha256_of(pdf.content)[:8]}.pdf"
        if not (self._signed / name).exists():
            self._signed.mkdir(exist_ok=True)
            write_whole(self._signed / name, pdf.content)

    def is_signed(self, entry: StoredNight) -> bool:
        """Whether a run was signed, in its folder or as a copy."""
        adopted = self._signed.glob(f"{_stamp(entry.night.created)}-*.pdf")
        return bool(entry.signed_files) or was_signed_as_copy(entry.folder) or any(adopted)

    def last_signed(self, in_use: str | None = None) -> Stored | None:
        """Opens the signed run that nights are held against, in its copy with most signatures.

        That is the one with the fingerprint `in_use`, or else the latest that was approved, or
        else the latest that nobody rejected.
        """
        copies = [(path.name.rpartition("-")[0], path) for path in self._signed.glob("*.pdf")]
        copies += [(entry.name, path) for entry in self.entries for path in entry.signed_files]
        copies.sort(key=lambda copy: (copy[0], copy[1].stat().st_size), reverse=True)
        # A document timestamp alone looks like a signature until the file is read.
        best: tuple[tuple[bool, ...], Stored] | None = None
        for run in (run for _, path in copies if (run := open_stored(path)).signed_by):
            signed = as_signed(run.report, run.pdf)
            rank = (in_use in (None, signed.fingerprint), signed.is_approved, not signed.rejections)
            if all(rank):
                return run
            best = best if best and best[0] >= rank else (rank, run)
        return best[1] if best else None

    def _scratch(self) -> Path:
        return self.folder / f".{uuid.uuid4().hex}.partial"

    def _free_name(self, created: datetime.datetime) -> Path:
        endings = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
        names = (self._runs / f"{_stamp(created)}{ending}" for ending in endings)
        return next(path for path in names if not path.exists())


@contextmanager
def locked(folder: Path, wait: float) -> Iterator[History]:
    _require_ours(folder)
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=wait)
    except Timeout:
        problem = (
            f"Another nightly job has held {folder} for the {wait:,.0f} s that this one waited."
        )
        raise EnvironmentFailure(
            problem, "Let it finish; a job that dies frees the lock."
        ) from None
    try:
        yield History(folder)
    finally:
        lock.release()


def is_history(folder: Path) -> bool:
    return (folder / _STATE).exists() or any(folder.glob(f"runs/*/{_NIGHT}"))


def _require_ours(folder: Path) -> None:
    hint = "Give --history a folder of its own."
    if folder.is_file():
        raise InputError(f"{folder} is a file.", hint)
    taken = [
        name
        for name in ("index.html", "latest", "latest.txt", "result.json")
        if (folder / name).exists()
    ]
    if taken and not is_history(folder):
        raise InputError(f"{folder} is not a history, and already holds {taken[0]}.", hint)


def _stamp(time: datetime.datetime) -> str:
    return f"{time.astimezone(datetime.UTC):%Y-%m-%dT%H%M%SZ}"


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()


def _as_json(record: Record) -> bytes:
    return record.model_dump_json(indent=1).encode() + b"\n"


def _read(kind: type[_R], path: Path) -> _R:
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] > FORMAT:
            problem = f"{path} has format {fields['format']}; this release reads up to {FORMAT}."
            raise InputError(problem, "Upgrade faircmp-report.")
        return kind.model_validate(fields)
    except (ValueError, LookupError, TypeError):
        hint = "Restore it, or delete it: no document is lost with it."
        raise InputError(f"{path} is damaged.", hint) from None
