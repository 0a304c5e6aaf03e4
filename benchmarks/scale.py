"""Time, memory and the size of the document as the rows grow."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from benchmarks import tables
from benchmarks.measure import FAIRCMP, Line, Settings, timed

_FITTED = {
    "logistic": ["logistic"],
    "tree": ["tree"],
    "boosting": ["boosting"],
    "logistic and boosting": ["logistic", "boosting"],
}
_IMPORTED = "five imported models"
_TARGETS = {  # seconds and megabytes
    (_IMPORTED, 100_000): (30, 1000),
    (_IMPORTED, 1_000_000): (120, 2000),
    ("logistic and boosting", 1_000_000): (144, 2000),
}


def every_size(settings: Settings) -> Iterator[Line]:
    for rows in settings.rows:
        yield from fitted(rows)
        yield imported(rows)


def fitted(rows: int, works: Iterable[str] = _FITTED) -> Iterator[Line]:
    with tempfile.TemporaryDirectory() as folder:
        tables.write_features(table := Path(folder) / "table.csv", rows)
        for work in works:
            data = {"path": table, "target": "y"}
            yield _line(work, rows, data=data, design={"repeats": 1}, candidates=_FITTED[work])


def imported(rows: int) -> Line:
    with tempfile.TemporaryDirectory() as folder:
        return _line(_IMPORTED, rows, **imported_models(Path(folder), rows))


def imported_models(folder: Path, rows: int) -> dict[str, Any]:
    """Writes their table, and gives the sections of its contract."""
    tables.write_predictions(table := folder / "table.csv", rows)
    return {
        "data": {"path": table, "target": "y", "id": "id", "strata": ["region"]},
        "candidates": {name: {"column": name} for name in tables.IMPORTED},
        "incumbent": "model_2",
    }


def _line(work: str, rows: int, **sections: Any) -> Line:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        contract = tables.write_contract(folder, **sections)
        taken = timed([*FAIRCMP, "run", contract], folder, memory=True)
        kilobytes = (folder / "report" / "report.pdf").stat().st_size / 1000
    found = f"{taken.seconds:.1f} s, {taken.total_mb:,.0f} MB, PDF {kilobytes:.0f} kB"
    if (work, rows) not in _TARGETS:
        return Line(f"{rows:,} rows, {work}", found)
    seconds, megabytes = _TARGETS[work, rows]
    target = f"{seconds} s, {megabytes:,} MB"
    met = taken.seconds < seconds and taken.total_mb < megabytes
    return Line(f"{rows:,} rows, {work}", found, target=target, met=met)
