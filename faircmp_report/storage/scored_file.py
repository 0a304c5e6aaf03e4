"""Scores a table with a folder's model, and writes the predictions."""

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from faircmp_report.candidates.serving.approved import ApprovedModel
from faircmp_report.candidates.serving.by_level import ModelsByLevel
from faircmp_report.contract.fields import listed
from faircmp_report.contract.tables import files_of
from faircmp_report.reading.reader import ColumnReader
from faircmp_report.storage.table_files import write_table
from faircmp_report.utils.errors import InputError
from faircmp_report.utils.files import write_whole


def write_predictions(
    model: ApprovedModel | ModelsByLevel, data: Path, path: Path, load: Callable[[], None]
) -> int:
    """Writes the model's predictions for `data` to `path`, and returns the number of rows.

    `load` makes the model ready. Its imports take as long as reading a large file, so both overlap.
    """
    is_input = path.exists() and any(map(path.samefile, files_of(data)))
    if is_input or not _is_replaceable(path):
        problem = f"{path} exists, and is not as `faircmp predict` wrote it."
        raise InputError(problem, "Choose another name with -o, or delete that file.")
    if isinstance(model, ApprovedModel):
        with ThreadPoolExecutor(1) as pool:
            opened = pool.submit(model.open, data)
            load()
        lines = _lines(model, opened.result())
    else:
        load()
        lines = _by_level(model, data)
    write_table(lines, path)
    write_whole(_receipt(path), _hash(path))
    return len(lines)


def _by_level(models: ModelsByLevel, data: Path) -> pd.DataFrame:
    """Scores each level's rows, and names the level, since ids may repeat between tables."""
    parts = []
    for level, model, places, reader in models.batches(data):
        lines = _lines(model, reader).set_axis(places)
        if models.column not in lines:
            lines.insert(0, models.column, level)
        parts.append(lines)
    whole = pd.concat(parts).sort_index().reset_index(drop=True)
    # A class that a level never had has no probability there.
    return whole.fillna({name: 0.0 for name in whole if name.startswith("probability_")})


def _lines(model: ApprovedModel, reader: ColumnReader) -> pd.DataFrame:
    card, output, ids = model.card, model.output(reader), model.id_columns(reader)
    # Some of an id's columns name no row, but they still help to find it.
    lines: dict = {} if ids else {"row": reader.grid.numbers}
    lines |= {n: reader.ids(n).values for n in listed(card.id) if n in reader.grid.columns}
    if output.decided is not None:
        labels = pd.array(card.classes, dtype="str")
        lines["prediction"] = labels.take(output.decided) if card.classes else output.decided
    if output.scores is not None and output.scores.ndim == 1:
        lines["probability" if output.kind == "probability" else "score"] = output.scores
    elif output.scores is not None and output.kind == "probability":
        by_class = zip(card.classes, output.scores.T, strict=True)
        lines |= {f"probability_{label}": scores for label, scores in by_class}
    return pd.DataFrame(lines)


def _is_replaceable(path: Path) -> bool:
    """Whether nothing would be lost. A header proves nothing: others' scores have the same."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return True
    receipt = _receipt(path)
    return path.is_file() and receipt.is_file() and receipt.read_bytes() == _hash(path)


def _receipt(path: Path) -> Path:
    """The hidden file that holds the hash of what we wrote."""
    return path.with_name(f".{path.name}.faircmp")


def _hash(path: Path) -> bytes:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest().encode()
