"""Finds the ledger of earlier runs on this table, and assigns the rows in it."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from faircmp_report.contract.calendar import RollingTest
from faircmp_report.contract.nearby import ledgers_near
from faircmp_report.holdout.assignment import Assignment, assign
from faircmp_report.holdout.entries import Opened
from faircmp_report.holdout.identity import known_table
from faircmp_report.holdout.ledger import Ledger
from faircmp_report.holdout.lost_openings import Traces
from faircmp_report.holdout.row_keys import RowKeys
from faircmp_report.table.table import Dataset


def assign_in_ledger(
    dataset: Dataset, test: float | str | RollingTest, *, reopening: bool
) -> tuple[Dataset, Ledger, Assignment]:
    """The dataset's source now names the ledger. Nothing is written until `Ledger.keep`."""
    folders = ledgers_near(dataset.source)
    if len(folders) > 1:
        best = max(folders, key=partial(_knowledge, RowKeys(dataset)))
        dataset = replace(dataset, source=replace(dataset.source, found_ledger=best))
    traces = Traces.of(dataset)  # before the ledger is read, which another run may be adding to
    ledger = Ledger(dataset.source.ledger_folder)
    sides = assign(dataset, test, ledger)
    traces.reconcile(ledger, sides, reopening=reopening)
    return dataset, ledger, sides


def _knowledge(keys: RowKeys, folder: Path) -> tuple[bool, int]:
    """Whether that ledger knows the table, and how often it opened its test rows."""
    ledger = Ledger(folder)
    with ledger.locked():
        table = known_table(keys, ledger)
    return table is not None, sum(entry.table == table for entry in ledger.all(Opened))
