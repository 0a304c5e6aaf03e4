"""Scores a table with a folder's model, and writes the predictions."""

from pathlib import Path

import numpy as np
import pandas as pd

from faircmp_report.candidates.serving.approved import ApprovedModel
from faircmp_report.contract.tables import files_of
from faircmp_report.storage.table_files import columns_of, write_table
from faircmp_report.utils.errors import InputError


def write_predictions(model: ApprovedModel, data: Path, path: Path) -> int:
    """Writes the model's predictions for `data` to `path`, and returns the number of rows."""
    card = model.card
    ours = {card.id, "row", "prediction", "score", "probability"}
    ours |= {f"probability_{label}" for label in card.classes}
    is_input = path.exists() and any(map(path.samefile, files_of(data)))
    if is_input or (path.exists() and not set(columns_of(path)) <= ours):
        problem = f"{path} exists, and holds something other than predictions."
        raise InputError(problem, "Choose another name with -o.")
    reader = model.open(data)
    output, has_id = model.output(reader), card.id in reader.grid.columns
    lines: dict = {card.id: reader.ids(str(card.id)).values} if has_id else {}
    lines = lines or {"row": np.arange(1, len(reader.grid) + 1)}
    if output.decided is not None:
        labels = pd.array(card.classes, dtype="str")
        lines["prediction"] = labels.take(output.decided) if card.classes else output.decided
    if output.scores is not None and output.scores.ndim == 1:
        lines["probability" if output.kind == "probability" else "score"] = output.scores
    elif output.scores is not None and output.kind == "probability":
        by_class = zip(card.classes, output.scores.T, strict=True)
        lines |= {f"probability_{label}": scores for label, scores in by_class}
    write_table(pd.DataFrame(lines), path)
    return len(reader.grid)
