import csv
import io

import pytest
from support.tables import load


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture
def load_columns(write):
    """Loads a CSV file of the given cells, beside a plain feature and a target."""

    def load_columns(columns, separator=",", **data):
        rows = range(len(next(iter(columns.values()))))
        plain = {"other": [f"{row % 2}x" for row in rows], "y": ["yes", "no"] * len(rows)}
        table = plain | columns
        text = io.StringIO()
        csv.writer(text, delimiter=separator).writerows(
            [table, *zip(*table.values(), strict=False)]
        )
        return load(write(text.getvalue()), **data)

    return load_columns
