"""Where a run starts, on one table or on several."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from faircmp_report.checks.registry import with_acceptances
from faircmp_report.contract import LoadedContract
from faircmp_report.pipeline import several
from faircmp_report.pipeline.phases import Options, conclude, develop
from faircmp_report.pipeline.setup import Setup, set_up
from faircmp_report.pipeline.several import Frames
from faircmp_report.reading.reads import Reads
from faircmp_report.storage.output import Run
from faircmp_report.table.logged_cases import with_log_defaults
from faircmp_report.utils.errors import InputError
from faircmp_report.utils.progress import Progress

__all__ = ["Options", "preview", "preview_tables", "run"]


def preview(source: LoadedContract, reads: Reads | None = None) -> Setup:
    """Gives what a run on one table would start from. Nothing is fitted or recorded."""
    setup = set_up(source, reads=reads, record=False)
    return replace(setup, checks=with_acceptances(setup.checks, setup.source.contract))


def preview_tables(
    tables: Mapping[str, LoadedContract], reads: Reads
) -> Iterator[tuple[str, Setup | InputError]]:
    """Yields each of several tables with its preview, or with why it cannot be compared."""
    for name, own in tables.items():
        try:
            setup = preview(own, reads)
        except InputError as error:
            yield name, error
        else:
            with setup.lineup:
                yield name, setup


def run(
    source: LoadedContract,
    options: Options,
    progress: Progress,
    frame: Frames = None,
    reads: Reads | None = None,
) -> Run:
    reads = reads or Reads()
    source = with_log_defaults(source, reads)
    if source.contract.has_several_tables or isinstance(frame, dict):
        return several.run(source, options, progress, frame, reads)
    with develop(source, options, progress, frame, reads) as development:
        return conclude(development, development.assessment.decision, options)
