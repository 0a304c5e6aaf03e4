"""Small tables for the tests of reading and of the data checks."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from faircmp_report.checks.context import AfterReading, BeforeFitting
from faircmp_report.checks.registry import run_checks
from faircmp_report.checks.sample_size import check_test_size
from faircmp_report.contract import load_contract
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.table.loading import load_dataset
from faircmp_report.validation.resolution import resolve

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


def check_reading(dataset):
    return run_checks(AfterReading(dataset))


def before_fitting(dataset, **changes):
    """The checks' context, with every row a development row."""
    source, table = dataset.source, dataset.table
    no_test, plan = table.targets.take(np.arange(0)), SplitPlan.single(len(table))
    context = BeforeFitting(source.contract, source.folder, table, no_test, plan, [], [])
    return replace(context, **changes)


def checked(check, frame, **data):
    (found,) = check.run(before_fitting(load(frame, **data)))
    return found


def status_of_test_size(development, test):
    (found,) = check_test_size.run(SimpleNamespace(targets=development, test=test))
    return found.status


def resolved(dataset):
    return resolve(dataset.source, dataset.table.targets, folded=True).contract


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
