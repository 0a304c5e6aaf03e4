"""The commands that use an approved model."""

from pathlib import Path

import click

from faircmp_report.cli import options

_NOT_APPROVED = 3


def _require(folder: Path, trust: tuple[Path, ...], approval: bool, shared_key: bool) -> None:
    from faircmp_report.approval.verify import verify

    found = verify(folder, trust, allow_shared_key=shared_key)
    if found.mismatches or (approval and found.obstacles):
        click.echo("\n".join(found.lines()), err=True)
        click.get_current_context().exit(_NOT_APPROVED)


@click.command()
@click.argument("folder", metavar="DIR", type=options.FOLDER)
@click.argument("data", type=options.PATH)
@click.option(
    "-o", "--output", type=options.PATH, required=True, metavar="FILE", help="CSV or Parquet."
)
@click.option("--require-approval", is_flag=True, help="Exit 3 unless every role has approved.")
@options.trust_option
@options.shared_key_option
@click.option("--python", metavar="PATH", help="The model's own interpreter, if it has moved.")
def predict(
    folder: Path,
    data: Path,
    output: Path,
    require_approval: bool,
    trust: tuple[Path, ...],
    allow_shared_key: bool,
    python: str | None,
) -> None:
    """Score a table with the folder's chosen model. Loading a model runs its code."""
    from faircmp_report.storage.model_loading import load_model
    from faircmp_report.storage.scored_file import write_predictions

    if require_approval or trust:
        _require(folder, trust, require_approval, allow_shared_key)
    model = load_model(folder, python=python)
    model.warn = lambda text: click.echo(f"Warning: {text}", err=True)
    click.echo(f"Wrote {output}: {write_predictions(model, data, output):,} rows.")


@click.command()
@click.argument("folder", metavar="DIR", type=options.FOLDER)
@click.option("--to", "address", required=True, metavar="mlflow:NAME", help="The registered model.")
@click.option("--alias", required=True, help="Such as champion.")
@options.trust_option
@options.shared_key_option
def promote(
    folder: Path, address: str, alias: str, trust: tuple[Path, ...], allow_shared_key: bool
) -> None:
    """Move an MLflow alias to the folder's model. Exits 3 unless every role has approved."""
    from faircmp_report.approval.registry import Registry

    registry = Registry(address)
    if not trust:
        raise click.UsageError("--trust is needed: without it, no approval can be verified.")
    _require(folder, trust, True, allow_shared_key)
    click.echo(registry.promote(folder, alias))


COMMANDS = [predict, promote]
