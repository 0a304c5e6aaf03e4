"""JSON Lines, or one JSON array: an object for each row."""

import json
import re
from collections.abc import Iterator
from typing import Any

from faircmp_report.reading.frames import frame_of, read_frame
from faircmp_report.reading.grid import Grid, ReadRequest
from faircmp_report.utils.errors import InputError

# A comment or a fence above it is an error that names its line, and no header of a CSV file.
JSON_START = re.compile(rb'\s*+(?:(?:#|//|```)[^\n]*+\s*+)*+(\[\s*)?\{\s*"')
_HINT = "Write one JSON object on each line."


def read_json(utf8: bytes, request: ReadRequest) -> Grid:
    is_array = utf8.lstrip().startswith(b"[")
    if not is_array:
        request.check_size(utf8.count(b"\n") - 1, 1)
    records = []
    names: dict[str, None] = {}
    for record in _array(utf8, request) if is_array else _lines(utf8, request):
        records.append(dict(_flattened(record)))
        names |= dict.fromkeys(records[-1])
        request.check_size(len(records), len(names), is_partial=True)
    frame = frame_of(list(names), [tuple(map(record.get, names)) for record in records])
    return read_frame(frame, request, "JSON" if is_array else "JSON Lines")


def _array(utf8: bytes, request: ReadRequest) -> list[dict[str, Any]]:
    records = _parsed(utf8, 1, request)
    if not all(isinstance(record, dict) for record in records):
        raise request.error("holds something other than objects.", _HINT)
    return records


def _lines(utf8: bytes, request: ReadRequest) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(utf8.splitlines(), 1):
        if line := line.strip(b" \t\x1a"):
            if not isinstance(record := _parsed(line, number, request), dict):
                raise InputError(f"{request.file}, line {number}: is no JSON object.", _HINT)
            yield record


def _parsed(text: bytes, first_line: int, request: ReadRequest) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        problem = f"{request.file}, line {line}: is not JSON: {getattr(error, 'msg', error)}."
        raise InputError(problem, _HINT) from None


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, json.dumps(value) if isinstance(value, list) else value
