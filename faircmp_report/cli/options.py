"""Options that several commands share."""

from pathlib import Path

import click

OWN_PROCESS = object()  # the context's object, where a command may end the process
PATH = click.Path(path_type=Path)
FOLDER = click.Path(path_type=Path, exists=True, file_okay=False)
_FORMATS = ("html", "pdf", "docx")


def _formats(ctx: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> list[str]:
    chosen = [name.strip().lower() for value in given for name in value.split(",")]
    if not set(chosen) <= set(_FORMATS):
        raise click.BadParameter(
            f"'{','.join(given)}' is not html, pdf, docx, or several of them with commas."
        )
    return chosen


format_option = click.option(
    "--format", "formats", default=["html,pdf"], multiple=True, callback=_formats,
    show_default=True, metavar="LIST", help="Any of html, pdf and docx.",
)  # fmt: skip
positive_option = click.option(
    "--positive", metavar="LABEL", multiple=True,
    callback=lambda _, __, labels: list(labels) if labels[1:] else next(iter(labels), None),
    help="With --target: the label that counts as positive. Repeat it to make several one class.",
)  # fmt: skip
jobs_option = click.option(
    "--jobs", type=click.IntRange(min=1), metavar="N", help="Worker processes. [default: all cores]"
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run the fits on this Dask scheduler."
)
no_cache_option = click.option(
    "--no-cache", is_flag=True, help="Neither reuse nor store fits and measured costs."
)
quiet_option = click.option("--quiet", "-q", is_flag=True, help="Show no progress.")
trust_option = click.option(
    "--trust", multiple=True, type=click.Path(path_type=Path, exists=True, dir_okay=False),
    metavar="CERT", help="The certificate of a signer or of their authority; may be repeated.",
)  # fmt: skip
shared_key_option = click.option(
    "--allow-shared-key", is_flag=True, help="Let one key approve for several roles."
)
