"""The command that shows many models on one page."""

from pathlib import Path
from typing import Any

import click

from faircmp_report.cli import options
from faircmp_report.cli.approval import crl_option, trust_timestamps_option


@click.command()
# A folder that cannot be read is a row of the page, not an error.
@click.argument(
    "folders", metavar="DIR...", nargs=-1, required=True,
    type=click.Path(path_type=Path, readable=False),
)  # fmt: skip
@click.option("-o", "--output", required=True, type=options.PATH, metavar="FILE", help="The page.")
@options.trust_option
@trust_timestamps_option
@crl_option
@options.shared_key_option
def overview(folders: tuple[Path, ...], output: Path, **trust: Any) -> None:
    """Write one page over output folders and histories.

    What needs a person comes first. Signatures are checked only with --trust.
    """
    from faircmp_report.approval.overview.page import write_overview

    headline = write_overview(folders, output, **trust)
    click.echo(f"Wrote {output}.\n{headline}")
