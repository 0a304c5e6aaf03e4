"""Changes in the files that the document is made with."""

from collections.abc import Iterator

from faircmp_report.result import Report
from faircmp_report.result.changes import Change


def templates_and_logo(old: Report, new: Report) -> Iterator[Change]:
    recorded = 1 not in (old.format, new.format)
    if recorded and old.templates != new.templates:
        yield Change(topic="contract", message="The document's templates changed.")
    if old.logo != new.logo:
        yield Change(topic="contract", message="The logo changed.")
