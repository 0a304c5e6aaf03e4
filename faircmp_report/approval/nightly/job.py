"""The scheduled job: compares again when an input changed, and wakes a person only if it must."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from faircmp_report.approval.diff.changes import changes_since, describe, differences
from faircmp_report.approval.diff.choice import in_words
from faircmp_report.approval.diff.tables import vanished
from faircmp_report.approval.ledger_link import LedgerLink, links_among
from faircmp_report.approval.nightly import in_use
from faircmp_report.approval.nightly.alerts import alerts, known_choice, open_concerns
from faircmp_report.approval.nightly.history import History, Night, StoredNight, locked
from faircmp_report.approval.nightly.index import health_of, sign_off, write_index
from faircmp_report.approval.nightly.inputs import inputs_digest
from faircmp_report.approval.stored import Stored, open_stored, require_intact
from faircmp_report.contract import LoadedContract, load_contract
from faircmp_report.contract.nearby import ledgers_near
from faircmp_report.document.numbers import moment
from faircmp_report.document.own_templates import templates_digest
from faircmp_report.document.words import one_line
from faircmp_report.holdout.ledger import Ledger
from faircmp_report.pipeline.signatures import documents_near, record_nearby
from faircmp_report.reading.reads import Reads
from faircmp_report.result import Report, read_report
from faircmp_report.storage.output_folder import has_signature
from faircmp_report.storage.stored_pdf import Pdf
from faircmp_report.utils import clock
from faircmp_report.utils.digest import digest
from faircmp_report.utils.errors import FaircmpError, InputError
from faircmp_report.utils.progress import Progress

if TYPE_CHECKING:
    from faircmp_report.approval.tickets.destination import Destination
    from faircmp_report.document.render_process import Renderer
    from faircmp_report.pipeline.stages import Run


@dataclass(frozen=True)
class Settings:
    history: Path
    signed: Path | None = None
    ticket: "Destination | None" = None
    keep: int | None = None
    wait: float = 600
    jobs: int | None = None
    scheduler: str | None = None
    cache: bool = True
    ending: Callable[[], AbstractContextManager[object]] = nullcontext
    """Surrounds the last step of a night that needs a person, which marks its alerts as raised."""


def nightly(
    contract: Path, settings: Settings, progress: Progress, say: Callable[[str], None]
) -> bool:
    """Runs one night, and returns whether a person is needed."""
    source = load_contract(contract)
    with locked(settings.history, settings.wait) as history:
        if settings.signed:
            _adopt(history, settings.signed, progress)
        signed = _signed_run(source.writing_to(settings.history), history)
        for line in _bring_up_to_date(source, history, signed, settings, progress):
            say(line)
        latest, today = read_report(history.entries[-1].folder), clock.today()
        links = _links(source, latest)
        for line in in_use.described(links, today):
            say(one_line(line))
        history.move_latest()
        if settings.keep:
            _prune(history, settings.keep, say)
        write_index(history, signed)
        failure = _attach(history, settings.ticket, progress, say) if settings.ticket else None
        reminders = in_use.reminders(source.contract, links, signed, today)
        marks = _announce(history, [*reminders, *_lost_tables(history, signed, latest)], say)
        if failure and not marks:
            raise failure
        if failure:
            progress.warn(str(failure))
        if marks:  # last, so that a night which dies before its end is announced by the next
            with settings.ending():
                history.remember(**marks)
    return bool(marks)


def _lost_tables(history: History, signed: Stored | None, latest: Report) -> list[str]:
    """Names the approved tables that are gone, unless a night saw them go."""
    gone = [name for name in (signed.report.tables if signed else ()) if name not in latest.tables]
    said = [alert for entry in history.entries for alert in entry.night.alerts]
    return [vanished(gone)] if gone and one_line(vanished(gone)) not in said else []


def _adopt(history: History, path: Path, progress: Progress) -> None:
    stored = open_stored(path)
    require_intact(stored, path, "the signed run")
    if stored.pdf and stored.signed_by:
        history.adopt(stored.pdf)
    else:
        progress.warn(f"{path} has no signature yet, so tonight's run is not held against it.")


def _signed_run(source: LoadedContract, history: History) -> Stored | None:
    """Tells the ledger what was signed since, and opens the run that tonight is held against."""
    for folder in ledgers_near(source):
        with suppress(InputError):  # the run reports a damaged ledger, if it is this table's
            record_nearby(source, Ledger.read(folder))
    signed = history.last_signed()
    known = signed.report if signed else history.entries and read_report(history.entries[-1].folder)
    lives = [link.in_use for link in (_links(source, known) if known else ())]
    if not (approvals := [life.approval for life in lives if life and life.approval]):
        return signed
    wanted = max(approvals, key=lambda each: each.decided).fingerprint
    if signed and signed.report.fingerprint == wanted:
        return signed
    home = history.folder.resolve()
    for path in documents_near(source):  # it was approved outside the history
        with suppress(InputError, OSError):
            is_new = has_signature(path) and not path.resolve().is_relative_to(home)
            if is_new and (pdf := Pdf(path)).report.fingerprint == wanted and not pdf.problems():
                history.adopt(pdf)
    return history.last_signed(wanted)


def _links(source: LoadedContract, report: Report) -> list[LedgerLink]:
    return links_among(report, ledgers_near(source))


def _bring_up_to_date(
    source: LoadedContract,
    history: History,
    signed: Stored | None,
    settings: Settings,
    progress: Progress,
) -> list[str]:
    # Taken before the run, so that a file which changes during it is read again the next night.
    reads = Reads()  # so that the run compares the rows of a query that the digest describes
    inputs = inputs_digest(source, reads)
    last = history.entries[-1] if history.entries else None
    recorded = (history.state.inputs, history.state.inputs_run)
    is_due = last and last.night.labels_due and clock.today() >= last.night.labels_due
    is_due = is_due or (last and _expired_since(source, read_report(last.folder)))
    if last and inputs and settings.cache and recorded == (inputs, last.name) and not is_due:
        return _unchanged(last, signed)
    from faircmp_report.document.render_process import start_renderer

    with start_renderer(["pdf"]) as renderer:
        run = _compare(source, reads, settings, progress)
        if last and _says_the_same(read_report(last.folder), run.report):
            lines = _unchanged(last, signed)
        else:
            lines = _add(history, run, signed, settings, progress, renderer)
    history.remember(inputs=inputs, inputs_run=history.entries[-1].name)
    return lines


def _expired_since(source: LoadedContract, report: Report) -> bool:
    """Whether the approval has expired since this run, whose page 1 would then mislead."""
    current = {table for table, each in report.monitored.items() if not each.expired_after}
    lives = (link.in_use for link in _links(source, report) if link.name in current)
    return bool(current) and any(life and life.expired_after(clock.today()) for life in lives)


def _unchanged(last: StoredNight, signed: Stored | None) -> list[str]:
    said = f"Nothing changed since the run of {moment(last.night.created)}; no run was added."
    return [said, sign_off(signed, read_report(last.folder))] if signed else [said]


def _compare(source: LoadedContract, reads: Reads, settings: Settings, progress: Progress) -> "Run":
    from faircmp_report.pipeline import stages

    options = stages.Options(
        nightly=True,
        jobs=settings.jobs,
        scheduler=settings.scheduler,
        cache=settings.cache,
        fork=True,
    )
    run = stages.run(source.writing_to(settings.history), options, progress, reads=reads)
    templates = templates_digest(run.templates)
    return replace(run, report=run.report.model_copy(update={"templates": templates}))


def _says_the_same(last: Report, report: Report) -> bool:
    """Whether a new run has nothing to add to the last.

    Monitoring, checks, the logo and the templates can change without the fingerprint.
    """
    news = [change for change in differences(last, report) if change.topic != "versions"]
    then, now = ((run.fingerprint, run.templates, run.monitored) for run in (last, report))
    return then == now and not news


def _add(
    history: History,
    run: "Run",
    signed: Stored | None,
    settings: Settings,
    progress: Progress,
    renderer: "Renderer",
) -> list[str]:
    from faircmp_report import document
    from faircmp_report.storage import output

    earlier = signed or (open_stored(history.entries[-1].folder) if history.entries else None)
    changes = changes_since(earlier, run.report) if earlier else None
    run = replace(run, report=run.report.model_copy(update={"changes": changes}))
    with history.adding(_night(history, run.report, signed, settings)) as folder:
        formats = output.usable_formats(output.FORMATS, progress, renderer)
        output.save(run, folder, formats, progress, renderer)
    news = describe(changes) if changes else []
    return [f"Wrote {history.entries[-1].folder}.", document.headline(run.report), *news]


def _night(history: History, report: Report, signed: Stored | None, settings: Settings) -> Night:
    raised, sets_choice = alerts(history, signed, report)
    standings = report.decision.standings
    return Night(
        number=history.entries[-1].night.number + 1 if history.entries else 1,
        created=report.created,
        fingerprint=report.fingerprint,
        decision=in_words(report.decision),
        ready=report.decision.ready,
        rows=report.data.rows,
        metric=report.metrics[report.decision.primary].label,
        scores={name: at.score for name, at in standings.items() if at.score is not None},
        alerts=raised,
        sets_choice=sets_choice,
        ticket=settings.ticket.address if settings.ticket else None,
        health=health_of(report),
        concerns=open_concerns(history, report),
        labels_due=min(
            filter(None, (m.labels_due for m in report.monitored.values())), default=None
        ),
    )


def _prune(history: History, keep: int, say: Callable[[str], None]) -> None:
    """Deletes old runs, except one that is signed, holds a user's files, or is still news."""
    spared = [known_choice(history), *_unannounced(history)]
    for entry in history.entries[:-keep]:
        owed = entry.night.ticket and _is_owed(history, entry, entry.night.ticket)
        if not (history.is_signed(entry) or entry.holds_other_files or owed or entry in spared):
            say(_removed(history, entry))


def _removed(history: History, entry: StoredNight) -> str:
    try:
        history.remove(entry)
    except PermissionError:  # on Windows, while its PDF is open in a viewer
        return f"The run {entry.name} is in use or read-only, and was not removed."
    return f"Removed the run {entry.name}."


def _is_owed(history: History, entry: StoredNight, address: str) -> bool:
    sent = history.state.attached.get(address, {})
    return sent.get(entry.name) != entry.document.stat().st_size


def _attach(
    history: History, ticket: "Destination", progress: Progress, say: Callable[[str], None]
) -> FaircmpError | None:
    """Sends what the ticket lacks, oldest first. What fails stays owed for the next night."""
    failure: FaircmpError | None = None
    for entry in history.entries:
        wanted = entry.night.ticket == ticket.address or entry is history.entries[-1]
        if not (wanted and _is_owed(history, entry, ticket.address)):
            continue
        try:
            _send(history, entry, ticket, progress, say)
        except FaircmpError as error:
            failure = type(error)(
                error.problem, f"{error.hint} The next night tries again.".strip()
            )
            if not isinstance(error, InputError):  # one damaged run must not hold up the others
                break
    return failure


def _send(
    history: History,
    entry: StoredNight,
    ticket: "Destination",
    progress: Progress,
    say: Callable[[str], None],
) -> None:
    size, attached = entry.document.stat().st_size, history.state.attached
    # A history often starts from the very comparison that a person has just attached.
    first = entry.night.number == 1 and not entry.signed_files
    say(ticket.attach(entry.folder, progress, unless_known=first))
    sent = attached.get(ticket.address, {}) | {entry.name: size}
    history.remember(attached=attached | {ticket.address: sent})


def _unannounced(history: History) -> list[StoredNight]:
    announced = history.state.announced
    return [e for e in history.entries if e.night.alerts and e.name not in announced]


def _announce(
    history: History, reminders: list[str], say: Callable[[str], None]
) -> dict[str, tuple[str, ...]]:
    """Prints the pending alerts, and returns the state that marks them, if there were any."""
    pending = _unannounced(history)
    for entry in pending:
        for alert in entry.night.alerts:
            say(f"A person is needed ({entry.name}): {alert}")
    due = [text for text in reminders if digest(text) not in history.state.reminded]
    for text in due:
        say(f"A person is needed: {one_line(text)}")
    marks = {
        "announced": (*history.state.announced, *(entry.name for entry in pending)),
        "reminded": (*history.state.reminded, *map(digest, due)),
    }
    return marks if pending or due else {}
