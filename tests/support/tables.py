"""Small tables for the tests of reading and of the data checks."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from faircmp_report.contract import load_contract
from faircmp_report.table.loading import load_dataset

REAL_TABLES = Path(__file__).parents[3] / "shared" / "data"


def real_table(name):
    if not (REAL_TABLES / name).exists():
        pytest.skip("the real tables are not here")
    return REAL_TABLES / name


def load(table, *, sections=None, **data):
    """Loads a file or a DataFrame. Keywords go in `data`, and the target is `y` unless given."""
    frame = table if isinstance(table, pd.DataFrame) else None
    path = "frame.csv" if frame is not None else str(table)
    contract = {"data": {"path": path, "target": "y", **data}, **(sections or {})}
    return load_dataset(load_contract(contract), frame)


def finding(checks, code):
    (check,) = [check for check in checks if check.code == code]
    return check


def roles(dataset):
    return {name: column.role for name, column in dataset.table.columns.items()}


def excluded(dataset):
    return {exclusion.reason: exclusion.rows for exclusion in dataset.excluded}


def cells(series):
    return [None if pd.isna(value) else value for value in series]


def noisy_table(rows=200, seed=0):
    """Two measurements, and a class that follows the first loosely."""
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, rows))
    return pd.DataFrame({"a": a, "b": b, "y": np.where(a + rng.normal(size=rows) > 0, "yes", "no")})
