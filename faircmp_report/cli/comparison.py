"""The commands that make a comparison. Each imports what it needs, so that --help is instant."""

import json
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from faircmp_report.cli import options

if TYPE_CHECKING:
    from faircmp_report.contract import LoadedContract
    from faircmp_report.result import Report

_NOT_READY = 3


@click.command()
@click.option(
    "-o", "--output", type=options.PATH, default="faircmp-demo", metavar="DIR", show_default=True
)
@options.format_option
@options.jobs_option
@options.quiet_option
def demo(output: Path, formats: list[str], jobs: int | None, quiet: bool) -> None:
    """Compare five models on the breast-cancer table."""
    from faircmp_report.cli.starter import write_demo
    from faircmp_report.contract import load_contract

    report = _compare(lambda: load_contract(write_demo(output)), output, formats, quiet, jobs=jobs)
    _exit_unless_useful(report)


@click.command()
@click.argument("data", type=options.PATH)
@click.option("--target", required=True, metavar="COL", help="The column to predict.")
@options.positive_option
@click.option(
    "-o", "--output", type=options.PATH, default="contract.yaml", metavar="FILE", show_default=True
)
def init(data: Path, target: str, positive: str | list[str] | None, output: Path) -> None:
    """Write a short, commented contract for a table."""
    from faircmp_report.cli.starter import write_contract

    write_contract(data, target, positive, output)
    click.echo(f"Wrote {output}. Read it, then: faircmp run {output}")


@click.command()
@click.argument("contract", type=options.PATH)
def check(contract: Path) -> None:
    """Read the data and check it, without fitting. Exits 3 if a check blocks."""
    from faircmp_report.cli.terminal import show_setup, show_tables
    from faircmp_report.contract import load_contract

    source = load_contract(contract)
    from faircmp_report.pipeline.several import tables_of
    from faircmp_report.pipeline.stages import preview, preview_tables
    from faircmp_report.reading.reads import Reads

    if tables := tables_of(source, reads := Reads()):
        is_blocked = show_tables(preview_tables(tables, reads))
    else:
        show_setup(setup := preview(source, reads))
        is_blocked = any(each.status == "blocked" for each in setup.checks)
    if is_blocked:
        click.get_current_context().exit(_NOT_READY)


@click.command()
@click.argument("contract", type=options.PATH, metavar="CONTRACT|DATA|LOG")
@click.argument("logs", nargs=-1, type=options.PATH, metavar="[LOG]...")
@click.option("--target", metavar="COL", help="The column to predict, when a table is given.")
@options.positive_option
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    metavar="DIR",
    help="[default: report, beside the contract]",
)
@click.option("--draft", is_flag=True, help="Leave the test set closed.")
@click.option("--reopen", metavar="REASON", help="Open test rows that were opened before.")
@click.option(
    "--no-record",
    is_flag=True,
    help="Write a draft on the ledger's split, and only read the ledger.",
)
@click.option(
    "--expect", metavar="NAME", help="Exit 3 unless this candidate is chosen, and not blocked."
)
@click.option(
    "--junit", type=options.PATH, metavar="FILE",
    help="Write the checks, constraints and holdout test as JUnit XML.",
)  # fmt: skip
@options.format_option
@options.jobs_option
@options.scheduler_option
@options.no_cache_option
@options.quiet_option
def run(
    contract: Path,
    logs: tuple[Path, ...],
    target: str | None,
    positive: str | list[str] | None,
    output: Path | None,
    no_record: bool,
    expect: str | None,
    junit: Path | None,
    formats: list[str],
    no_cache: bool,
    quiet: bool,
    **how: Any,
) -> None:
    """Run the comparison and write the document. Exits 3 if it is not ready for sign-off."""
    from faircmp_report.approval import gate
    from faircmp_report.approval.junit import begin_junit, write_junit
    from faircmp_report.cli.starter import contract_for
    from faircmp_report.contract import load_contract

    if positive and not target:
        raise click.UsageError("--positive goes with --target; a contract has data.positive.")
    if no_record and how["reopen"] is not None:
        raise click.UsageError("--no-record never opens the test set. Leave out --reopen.")
    if logs and target:
        raise click.UsageError("--target goes with one table; a contract can list several files.")
    on_logs = bool(logs) or (not target and _is_log(contract))
    folder = output or (Path() if target or on_logs else contract.parent) / "report"
    if junit:
        begin_junit(junit)

    def source() -> "LoadedContract":
        if on_logs:
            from faircmp_report.cli.log_starter import contract_for_logs

            found = contract_for_logs([contract, *logs], folder)
        elif target:
            found = contract_for(contract, target, positive, folder)
        else:
            found = load_contract(contract)
        if expect is not None:  # now, since a slip must not cost the test set
            gate.require_candidate(expect, found.contract)
        return replace(found, records=not no_record)

    how["draft"] |= no_record
    confirm = _confirm_opening if target and _is_interactive() else None
    report = _compare(source, folder, formats, quiet, cache=not no_cache, confirm=confirm, **how)
    if junit:
        write_junit(junit, report, expect)
    if expect is not None and (unmet := gate.unmet_expectation(report, expect)):
        click.echo(unmet, err=True)
        click.get_current_context().exit(_NOT_READY)
    _exit_unless_useful(report)


def _is_log(path: Path) -> bool:
    if path.suffix.lower() in (".yaml", ".yml"):  # spares a contract the readers' imports
        return False
    from faircmp_report.reading.logs.files import is_log

    return is_log(path)


def _is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def _confirm_opening(rows: int) -> bool:
    click.echo(
        f"The {rows:,} test rows can be opened once: after that, changing the metric, the "
        "features or the candidates needs a reason, which the document shows.",
        err=True,
    )
    return click.confirm("Open them now? No writes a draft.", default=False, err=True)


def _compare(
    contract: Callable[[], "LoadedContract"],
    folder: Path,
    formats: list[str],
    quiet: bool,
    **how: Any,
) -> "Report":
    from faircmp_report.document.render_process import start_renderer

    with start_renderer(formats) as renderer:
        source = contract()
        from faircmp_report.cli.terminal import progress_for, show_result
        from faircmp_report.pipeline import stages
        from faircmp_report.storage import output

        progress, settings = progress_for(quiet), stages.Options(fork=True, **how)
        output.require_writable(folder)
        formats = output.usable_formats(formats, progress, renderer)
        outcome = stages.run(source.writing_to(folder), settings, progress)
        progress.say("Writing the documents.")
        paths = output.save(outcome, folder, formats, progress, renderer)
        show_result(outcome.report, paths)
    return outcome.report


def _exit_unless_useful(report: "Report") -> None:
    scores = [each.score(report.decision.primary) for each in report.candidates.values()]
    is_useful_draft = report.test.closed_because == "draft" and any(s is not None for s in scores)
    if not report.decision.ready and not is_useful_draft:
        click.get_current_context().exit(_NOT_READY)


@click.command()
@click.argument("folder", type=options.PATH, metavar="DIR")
@click.option(
    "--templates", type=click.Path(exists=True, file_okay=False, path_type=Path), metavar="DIR",
    help="Files here replace the templates of the same name.",
)  # fmt: skip
@options.format_option
def render(folder: Path, templates: Path | None, formats: list[str]) -> None:
    """Make the documents again from result.json alone."""
    from faircmp_report.cli.terminal import progress_for
    from faircmp_report.storage.output import render_again

    for path in render_again(folder, formats, templates, progress_for(quiet=False)):
        click.echo(path)


@click.command()
@click.argument("contract", type=options.PATH)
@click.option(
    "-o", "--output", type=options.PATH, required=True, metavar="FILE", help="CSV or Parquet."
)
def splits(contract: Path, output: Path) -> None:
    """Export the split plan, for models trained elsewhere."""
    from faircmp_report.contract import load_contract
    from faircmp_report.pipeline.plan_export import export_plan

    click.echo(f"Wrote {output}: {export_plan(load_contract(contract), output):,} lines.")


@click.command()
@click.argument("which", type=click.Choice(["contract", "result"]))
def schema(which: str) -> None:
    """Print the JSON Schema of the contract or of result.json."""
    from faircmp_report.contract import Contract
    from faircmp_report.result import Report

    click.echo(
        json.dumps((Contract if which == "contract" else Report).model_json_schema(), indent=1)
    )


COMMANDS: list[click.Command] = [demo, init, check, run, render, splits, schema]
