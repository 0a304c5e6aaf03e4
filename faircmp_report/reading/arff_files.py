"""ARFF, the format of Weka and OpenML."""

import re

from faircmp_report.reading.frames import frame_of, read_frame
from faircmp_report.reading.grid import Grid, ReadRequest
from faircmp_report.utils.errors import require

ARFF_START = re.compile(rb"(?:\s|%[^\r\n]*+)*+@relation\s", re.IGNORECASE)
_NAME = r"""(?:'[^']*'|"[^"]*"|[^\s{]+)"""
_ATTRIBUTE = re.compile(rf"\s*@attribute\s+({_NAME})\s*(.*)", re.IGNORECASE)


def read_arff(utf8: bytes, request: ReadRequest) -> Grid:
    arff = require("arff", "stats-files", f"The ARFF file {request.file}")
    lines = [line.decode().strip() for line in utf8.splitlines()]
    header = [at for at, line in enumerate(lines) if line.startswith("@")]
    rows = sum(line[:1] not in "@%" for line in lines)
    request.check_size(rows, len(header) - 2)
    for at in header:
        lines[at] = _as_the_library_takes_it(lines[at])
    try:
        content = arff.loads("\n".join(lines))
    except (arff.ArffException, ValueError) as error:
        problem = f"is not ARFF that can be read: {_explained(error)}"
        raise request.error(problem, "Correct that line, or save the table as CSV.") from None
    frame = frame_of([name for name, _ in content["attributes"]], content["data"])
    nominal = {name: "category" for name, kind in content["attributes"] if isinstance(kind, list)}
    return read_frame(frame.astype(nominal), request, "ARFF")


def _as_the_library_takes_it(line: str) -> str:
    """Rewrites a header line for liac-arff.

    That library knows no dates, cuts the fraction off an integer, and wants spaces between words.
    """
    if not (found := _ATTRIBUTE.fullmatch(line)):
        return " ".join(line.split(None, 1))
    kind = re.sub(r"(?i)^date\b.*", "string", re.sub(r"(?i)^integer\b.*", "numeric", found[2]))
    return f"@attribute {found[1]} {kind}"


def _explained(error: Exception) -> str:
    try:
        return str(error)[:200]
    except (TypeError, ValueError):  # the library formats its message with the row's own % signs
        return f"line {getattr(error, 'line', '?')}."
