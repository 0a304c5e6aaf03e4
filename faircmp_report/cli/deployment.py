"""The commands that use an approved model."""

from contextlib import ExitStack, chdir
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from faircmp_report.cli import options
from faircmp_report.cli.approval import crl_option, trust_timestamps_option

if TYPE_CHECKING:
    from faircmp_report import ApprovedModel
    from faircmp_report.approval.verify import Verification
    from faircmp_report.candidates.serving.by_level import ModelsByLevel
from faircmp_report.utils.wording import count

_NOT_APPROVED = 3
_python_option = click.option(
    "--python", metavar="PATH", help="The model's own interpreter, if it has moved."
)


def _require(folder: Path, approval: bool, trust: dict[str, Any]) -> "Verification":
    from faircmp_report.approval.verify import verify

    found = verify(folder, **trust)
    if found.mismatches or (approval and found.obstacles):
        click.echo("\n".join(found.lines()), err=True)
        for kept in sorted(folder.glob("signed/*/report.pdf")):
            click.echo(f"An earlier signed run is kept in {kept.parent}.", err=True)
        click.get_current_context().exit(_NOT_APPROVED)
    return found


def _load(folder: Path, model: "ApprovedModel | ModelsByLevel", is_gate: bool) -> None:
    """Loads the model, which replays its probe rows. A gate must have checked the signatures."""
    from faircmp_report.storage.model_loading import not_covered, replayed

    replayed(model).warn = lambda text: click.echo(f"Warning: {text}", err=True)
    for text in not_covered(folder, model) if is_gate else ():
        model.warn(text)


@click.command()
@click.argument("folder", metavar="DIR", type=options.FOLDER)
@click.argument("data", type=options.PATH)
@click.option(
    "-o", "--output", type=options.PATH, required=True, metavar="FILE", help="CSV or Parquet."
)
@click.option("--table", metavar="NAME", help="For a decision over several tables, the rows' own.")
@click.option("--require-approval", is_flag=True, help="Exit 3 unless every role has approved.")
@options.trust_option
@trust_timestamps_option
@crl_option
@options.shared_key_option
@_python_option
def predict(
    folder: Path,
    data: Path,
    output: Path,
    table: str | None,
    require_approval: bool,
    python: str | None,
    **trust: Any,
) -> None:
    """Score a table with the folder's chosen model. Loading a model runs its code."""
    from faircmp_report.storage.model_loading import stored_model
    from faircmp_report.storage.scored_file import write_predictions

    if require_approval or trust["trust"] or trust["crls"] or trust["trust_timestamps"]:
        _require(folder, require_approval, trust)
    # The model's own code may change the working folder.
    folder, data, written = folder.absolute(), data.absolute(), output.absolute()
    model = stored_model(folder, table, python)

    def load() -> None:
        from faircmp_report.approval.standing import warnings_for_use

        _load(folder, model, require_approval)
        for text in warnings_for_use(folder):
            model.warn(text)

    click.echo(f"Wrote {output}: {count(write_predictions(model, data, written, load), 'row')}.")


@click.command()
@click.argument("folder", metavar="DIR", type=options.FOLDER)
@click.option("--to", "address", required=True, metavar="mlflow:NAME", help="The registered model.")
@click.option("--alias", required=True, help="Such as champion.")
@options.trust_option
@trust_timestamps_option
@crl_option
@options.shared_key_option
@_python_option
def promote(folder: Path, address: str, alias: str, python: str | None, **trust: Any) -> None:
    """Move an MLflow alias to the folder's model. Exits 3 unless every role has approved.

    It then loads the model, which runs its code, and replays its probe rows.
    """
    from faircmp_report.approval.registry import Registry, require_one_model
    from faircmp_report.cli.terminal import progress_for
    from faircmp_report.storage.model_loading import stored_model

    registry = Registry(address)
    if not trust["trust"]:
        raise click.UsageError("--trust is needed: without it, no approval can be verified.")
    found = _require(folder, True, trust)
    assert found.report
    require_one_model(found.report, folder)
    if found.overdue:
        advice = "Review it, run the contract with new dates, and have that document signed."
        click.echo(f"Not promoted: {'; '.join(found.overdue)}. {advice}", err=True)
        click.get_current_context().exit(_NOT_APPROVED)
    with chdir(Path.cwd()):  # the model's own code may leave it
        _load(folder.absolute(), stored_model(folder.absolute(), None, python), is_gate=True)
    with ExitStack() as records:
        for link in found.links:
            records.enter_context(link.promoting(alias, progress_for(quiet=True)))
        said = registry.promote(folder, alias)
    click.echo(said)


COMMANDS = [predict, promote]
