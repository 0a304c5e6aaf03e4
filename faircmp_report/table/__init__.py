"""Reading tables: from a file as people save it to typed rows with one role for each column."""

from faircmp_report.table.cases import Cases
from faircmp_report.table.labels import MISSING_LEVEL, encode_labels, find_label
from faircmp_report.table.loading import load_dataset
from faircmp_report.table.prediction_files import forget_prediction_files, read_predictions
from faircmp_report.table.table import Dataset, RecentRows, Table

__all__ = [
    "MISSING_LEVEL",
    "Cases",
    "Dataset",
    "RecentRows",
    "Table",
    "encode_labels",
    "find_label",
    "forget_prediction_files",
    "load_dataset",
    "read_predictions",
]
