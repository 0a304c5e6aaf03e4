"""The `faircmp` group of commands, which turns errors into messages and exit statuses."""

import io
import sys
from typing import Any

import click

from faircmp_report.cli.approval import COMMANDS as APPROVAL_COMMANDS
from faircmp_report.cli.comparison import COMMANDS as COMPARISON_COMMANDS
from faircmp_report.cli.deployment import COMMANDS as DEPLOYMENT_COMMANDS
from faircmp_report.cli.overview import overview
from faircmp_report.utils.errors import FaircmpError
from faircmp_report.utils.version import __version__


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except FaircmpError as error:
            message, status = str(error), error.exit_status
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            place = f" {error.filename}:" if error.filename else ""
            message, status = f"{place} {error.strerror or error}.".strip(), 1
        except MemoryError:
            message, status = "The machine ran out of memory.\nUse fewer --jobs or columns.", 1
        click.echo(f"Error: {message}", err=True)
        raise click.exceptions.Exit(status)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    "faircmp",
    cls=_Commands,
    commands=[*COMPARISON_COMMANDS, *APPROVAL_COMMANDS, overview, *DEPLOYMENT_COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__)
def main() -> None:
    """Compare models as a controlled experiment, and write a document that can be signed.

    \b
    Start with:  faircmp demo
    Then:        faircmp run table.csv --target COLUMN
    """
    if isinstance(sys.stdout, io.TextIOWrapper):  # a log's encoding may lack a name's letters
        sys.stdout.reconfigure(errors="backslashreplace")
