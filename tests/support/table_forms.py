"""One table in the many forms in which it can be given to a model.

`typed_table` has a column of each type. Every entry of `FORMS` takes such a table and a folder, and
gives a path or a frame that means the same. `batches` cuts its rows into shuffled batches.
"""

import csv

import numpy as np
import pandas as pd
import pyarrow as pa

FEATURES = ["rate", "income", "visits", "zip", "plan", "autopay", "since"]
FORMS = {}
FILE_FORMS = {}  # those that give a path, with what a contract must say under `data.read`


def typed_table(rows=400, seed=0):
    """Alone, every income has two readings with a thousands mark, and so do many dates."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "id": [f"{at:05}" for at in range(rows)],
            "rate": rng.normal(3, 0.6, rows).round(3),
            "income": rng.integers(1000, 9000, rows),
            "visits": np.where(rng.random(rows) < 0.1, np.nan, rng.poisson(3, rows)),
            "zip": rng.choice(["01234", "02134", "10001"], rows),
            "plan": rng.choice(["Gold", "basic; old", "Très, bien", None], rows),
            "autopay": rng.choice(np.array([True, False, np.nan], dtype=object), rows),
            "since": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
        }
    )
    signal = 2 * (table.rate - 3) + (table.income - 5000) / 2000 + 2 * (table.zip == "01234")
    signal += (table.plan == "Gold") + (table.since.dt.month - 6) / 4 - table.autopay.isna()
    return table.assign(y=np.where(signal + rng.logistic(size=rows) > 0.7, "yes", "no"))


def batches(rows, sizes, seed):
    """Positions of rows in random order, one batch for each size."""
    rng = np.random.default_rng(seed)
    return [rng.permutation(rows)[:size] for size in sizes]


def _spelt(table, decimal=".", thousands="", dates="%Y-%m-%d", booleans=("False", "True"), gap=""):
    marks = str.maketrans({",": thousands, ".": decimal})

    def cell(value):
        if pd.isna(value):
            return gap
        if isinstance(value, bool):
            return booleans[value]
        if isinstance(value, pd.Timestamp):
            return value.strftime(dates)
        if isinstance(value, str):
            return value
        return f"{value:,}".removesuffix(".0").translate(marks)

    return table.astype(object).map(cell)


def _text(name, spelling=None, above="", encoding="utf-8", change=lambda cells: cells, **dialect):
    def write(table, folder):
        text = change(_spelt(table, **spelling or {})).to_csv(index=False, **dialect)
        (path := folder / f"{name}.csv").write_bytes((above + text).encode(encoding))
        return path

    FORMS[name], FILE_FORMS[name] = write, {}


def _file(name, write):
    def written(table, folder):
        write(table, folder / name)
        return folder / name

    FORMS[name], FILE_FORMS[name] = written, {}


_text("plain")
_text("tabs", sep="\t")
_text("pipes", sep="|")
_text("semicolons", sep=";")
_text("quoted", quoting=csv.QUOTE_ALL)
_text("decimal comma", {"decimal": ","}, sep=";")
_text("thousands commas", {"thousands": ","})
_text("swiss", {"thousands": "'"}, sep=";")
_text("french", {"decimal": ",", "thousands": "\N{NARROW NO-BREAK SPACE}"}, sep=";")
_text("german", {"decimal": ",", "thousands": ".", "dates": "%d.%m.%Y"}, encoding="cp1252", sep=";")
_text("month names", {"dates": "%b %d, %Y"})
_text("timestamps", {"dates": "%Y-%m-%dT%H:%M:%S"})
_text("from r", {"booleans": ("FALSE", "TRUE"), "gap": "NA"})
_text("from sql", {"booleans": ("false", "true"), "gap": "NULL"})
_text("windows", encoding="utf-8-sig", lineterminator="\r\n")
_text("utf-16", encoding="utf-16", sep="\t")
_text("title rows", above="Customers to score\nExported by the CRM\n\n")
_text("padded", change=lambda cells: " " + cells + " ")
_text("other columns", change=lambda cells: cells.iloc[:, ::-1].assign(remark="1,5"))
_file("table.parquet", lambda table, path: table.to_parquet(path, index=False))
_file("table.xlsx", lambda table, path: table.to_excel(path, index=False))
_file(
    "table.jsonl",
    lambda table, path: table.to_json(path, orient="records", lines=True, date_format="iso"),
)
FILE_FORMS["german"] = {"decimal": ",", "separator": ";"}
FORMS["frame"] = lambda table, _: table
FORMS["frame of text"] = lambda table, _: _spelt(table)
FORMS["frame by read_csv"] = lambda table, folder: pd.read_csv(FORMS["plain"](table, folder))
FORMS["nullable frame"] = lambda table, _: table.convert_dtypes()
FORMS["arrow"] = lambda table, _: pa.Table.from_pandas(table, preserve_index=False)
