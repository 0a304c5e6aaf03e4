"""Progress on stderr and results on stdout. Users' text is never read as markup."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click
from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Table
from rich.text import Text

from faircmp_report.utils.errors import InputError, visible
from faircmp_report.utils.progress import Progress

if TYPE_CHECKING:
    from faircmp_report.pipeline.setup import Setup
    from faircmp_report.result import Report


class _Quiet(Progress):
    def warn(self, message: str) -> None:
        click.echo(f"Warning: {message}", err=True)


class _Shown(Progress):
    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)

    def say(self, message: str) -> None:
        self._console.print(message, soft_wrap=True)

    def warn(self, message: str) -> None:
        self._console.print(f"Warning: {message}", style="yellow", soft_wrap=True)

    def begin(self, stage: str, jobs: int) -> None:
        # No refresh thread: workers are forked while the bar is up.
        self._bar = bars.Progress(
            bars.TextColumn("{task.description:<20}"),
            bars.BarColumn(bar_width=24),
            bars.MofNCompleteColumn(),
            bars.TimeRemainingColumn(elapsed_when_finished=True),
            bars.TextColumn("{task.fields[running]}", markup=False),
            console=self._console,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._bar.add_task(stage, total=jobs, running="")
        self._bar.start()

    def update(self, done: int, running: list[str]) -> None:
        names = ", ".join(dict.fromkeys(running))
        self._bar.update(self._task, completed=done, running=names, refresh=True)

    def end(self) -> None:
        self._bar.stop()


def progress_for(quiet: bool) -> Progress:
    return _Quiet() if quiet else _Shown()


def _print_table(rows: list[list[str]], *, numbers: bool) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for place, heading in enumerate(rows[0]):
        inner = numbers and 0 < place < len(rows[0]) - 1
        table.add_column(Text(heading), justify="right" if inner else "left", overflow="fold")
    for row in rows[1:]:
        table.add_row(*map(Text, row))
    console = Console()
    (console if console.is_terminal else Console(width=200)).print(table)


def show_result(report: "Report", paths: list[Path]) -> None:
    from faircmp_report import document

    click.echo()
    _print_table(document.comparison_rows(report), numbers=True)
    click.echo(f"\n{document.headline(report)}\n{document.readiness(report)}\n")
    for path in paths:
        click.echo(path)


def show_tables(previews: Iterable[tuple[str, "Setup | InputError"]]) -> bool:
    """Shows what was found in each of several tables, and says whether any is blocked."""
    rows, is_blocked = [["Table", "Rows", "Test rows", "Fits", "State"]], False
    for name, setup in previews:
        if isinstance(setup, InputError):
            click.echo(f"{visible(name)}: cannot be compared: {setup}")
            rows.append([visible(name), "", "", "", "cannot be compared"])
            is_blocked = True
            continue
        if len(rows) == 1:
            click.echo(f"The first table, {visible(name)}:")
            _show_reading(setup)
        _show_findings(setup, f"{visible(name)}: ")
        blocks = any(check.status == "blocked" for check in setup.checks)
        sizes = (setup.summary.rows, setup.summary.test_rows, setup.lineup.fits)
        rows.append([visible(name), *(f"{n:,}" for n in sizes), "blocked" if blocks else "ready"])
        is_blocked |= blocks
    click.echo()
    _print_table(rows, numbers=True)
    return is_blocked


def show_setup(setup: "Setup") -> None:
    _show_reading(setup)
    _show_findings(setup)
    click.echo(f"{sum(check.status == 'passed' for check in setup.checks)} checks passed.")
    click.echo(setup.work_ahead)


def _show_reading(setup: "Setup") -> None:
    data = setup.summary
    for reading in data.reading:
        click.echo(
            f"{reading.file}: " + "; ".join(f"{k.lower()}: {v}" for k, v in reading.facts.items())
        )
    for exclusion in data.excluded:
        click.echo(f"Left out: {exclusion.rows:,} rows that {exclusion.reason}.")
    columns = [[name, c.role, f"{c.missing:,}", c.note or ""] for name, c in data.columns.items()]
    click.echo()
    _print_table([["Column", "Role", "Missing", "Note"], *columns], numbers=False)
    click.echo()


def _show_findings(setup: "Setup", prefix: str = "") -> None:
    for check in setup.checks:
        if check.status not in ("passed", "not_applicable"):
            click.echo(f"{prefix}{check.status}: {check.code}: {check.message}")
