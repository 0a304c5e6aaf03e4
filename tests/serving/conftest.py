import numpy as np
import pandas as pd
import pytest
from support.runs import binary_table


@pytest.fixture
def table(tmp_path):
    """Written to table.csv, and given back as pandas reads it: levels keep their spaces."""
    rows = binary_table(600).assign(id=[f"{n:04}" for n in range(600)])
    rows["plan type"] = np.where(rows.a + rows.c > 0, " gold", " basic")
    rows.to_csv(tmp_path / "table.csv", index=False)
    return pd.read_csv(tmp_path / "table.csv", dtype={"id": str})
