import bz2
import datetime
import gzip
import io
import lzma
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt
from support.tables import cells, excluded, load, roles

from faircmp_report.utils import limits
from faircmp_report.utils.errors import InputError

HEADER = "city,amount,visits,y\n"
ROWS = "Zürich,1.5,3,yes\nSão Paulo,-20.25,7,no\nZürich,300.5,7,no\nCórdoba,4.75,12,yes\n"
CLEAN = HEADER + ROWS
TABLE = pd.read_csv(io.StringIO(CLEAN))


def assert_is_the_table(dataset):
    frame = dataset.table.frame
    assert frame.to_numpy().tolist() == [
        ["Zürich", 1.5, 3],
        ["São Paulo", -20.25, 7],
        ["Zürich", 300.5, 7],
        ["Córdoba", 4.75, 12],
    ]
    assert frame.dtypes.astype(str).tolist() == ["str", "float64", "float64"]
    assert dataset.table.targets.truth.tolist() == [1, 0, 0, 1]


def zipped(**members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308", 1),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "title": "Sales by city\n\n" + CLEAN,
    "padded title": "Sales by city,,,\n,,,\n" + CLEAN,
    "export details": "Target,y\nExported,2026-01-31\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "separator after every row": CLEAN.replace("\n", ",\n"),
    "separator after data rows": HEADER + ROWS.replace("\n", ",\n"),
    "separator after the header": HEADER.replace("\n", ",\n") + ROWS,
    "separator after one row": CLEAN.replace("7,no\n", "7,no,\n", 1),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "empty rows": CLEAN.replace("no\n", "no\n\n   \n,,,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes after spaces": "".join(
        ", ".join(f'"{cell}"' for cell in line.split(",")) + "\n" for line in CLEAN.splitlines()
    ),
    "single quotes": CLEAN.replace("city", "'city'").replace("São Paulo", "'São Paulo'"),
    "capitals": HEADER.upper() + ROWS,
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(write, way):
    dataset = load(write(SAVED[way]))
    assert_is_the_table(dataset)
    assert dataset.excluded == []


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv.gz", gzip.compress(CLEAN.encode(), mtime=1798757049)),  # passes for UTF-16
        ("t.csv.bz2", bz2.compress(CLEAN.encode())),
        ("t.csv.xz", lzma.compress(CLEAN.encode())),
        ("T.ZIP", zipped(**{"t.csv": CLEAN, "__MACOSX/._t.csv": "x"})),
    ],
    ids=["gzip", "bzip2", "xz", "zip from a Mac"],
)
def test_a_compressed_file_is_known_by_its_extension(write, name, content):
    assert_is_the_table(load(write(content, name)))
    with pytest.raises(InputError, match="must end in"):
        load(write(content, "t.csv"))


def test_a_broken_archive_is_refused(write):
    with pytest.raises(InputError, match="cannot be read"):
        load(write(gzip.compress(CLEAN.encode())[:-12], "t.gz"))
    with pytest.raises(InputError, match=r"2 files: 'a\.csv', 'b\.csv'"):
        load(write(zipped(**{"a.csv": CLEAN, "b.csv": CLEAN}), "t.zip"))


def test_an_accent_in_the_last_byte_of_a_long_file_is_decoded(write):
    text = "y,note\n" + "yes,plain\nno,other\n" * 20_000 + "no,café"
    assert load(write(text.encode("cp1252"))).table.frame["note"].iloc[-1] == "café"


def test_lists_in_cells_below_a_title_are_not_taken_for_columns(write):
    frame = load(write("Sales, by city\n\ntags\ty\n" + "a;b;c\t0\nd;e;f\t1\n" * 3)).table.frame
    assert cells(frame["tags"]) == ["a;b;c", "d;e;f"] * 3


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (CLEAN + "Total,286.5,29,\n", "are totals"),
        (CLEAN + "\nSource: the ledger\n", "are notes below the table"),
        (CLEAN + "Source: the ledger,,,\n", "are notes below the table"),
        (CLEAN.replace("yes\n", "yes\n" + HEADER, 1), "repeat the header"),
        (HEADER + ",EUR,[count],\n" + ROWS, "give units below the header"),
    ],
)
def test_a_row_that_is_not_data_is_left_out_and_counted(write, text, reason):
    dataset = load(write(text))
    assert_is_the_table(dataset)
    assert excluded(dataset) == {reason: 1}


def test_a_totals_row_without_a_label_is_known_by_its_sums(write):
    rows = "".join(f"{x * x},{x + 0.5}\n" for x in range(1, 7))
    dataset = load(write(f"x,y\n{rows}91,24\n"))
    assert dataset.table.targets.truth.tolist() == [1.5, 2.5, 3.5, 4.5, 5.5, 6.5]
    assert excluded(dataset) == {"are totals": 1}


def test_a_level_called_average_is_no_totals_row(write):
    assert len(load(write("grade,x,y\nAverage,1,5\nGood,7,6\nAverage,3,9\n")).table) == 3


def test_without_a_header_no_row_is_lost(write):
    dataset = load(write(ROWS), target=4)
    assert_is_the_table(dataset)
    assert list(dataset.table.columns) == ["1", "2", "3", "4"]
    with pytest.raises(InputError, match="named 1 to 4"):
        load(write(ROWS))


def test_how_a_file_was_read_is_reported(write):
    text = "Sales\n" + SAVED["semicolons and decimal commas"] + ";;;\n"
    (reading,) = load(write(text.encode("cp1252"))).reading
    assert reading.file == "table.csv"
    assert reading.facts == {
        "Format": "delimited text",
        "Encoding": "Windows-1252",
        "Separator": "semicolon",
        "Header": "row 2",
        "Above the table": "1 row left out",
        "Empty rows": "1 left out",
        "Decimal mark": "comma",
    }


def test_the_contract_overrides_what_is_detected(write):
    path = write(CLEAN.replace(",", "~").encode("mac_roman"))
    assert_is_the_table(load(path, read={"separator": "~", "encoding": "mac_roman"}))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("word", ["€7", "€5 “off”", "Ærø", "É", "naïve—ish", "±½°"])
def test_one_foreign_cell_far_down_is_decoded(write, encoding, word):
    text = "note,y\n" + "plain,yes\nother,no\n" * 2000 + f"{word},no\n"
    assert load(write(text.encode(encoding))).table.frame["note"].iloc[-1] == word


def test_quoted_cells_keep_separators_and_line_breaks(write):
    text = 'note, y\n"a, b\nc",yes\n "d, e", no\n5" nail,no\n'
    assert cells(load(write(text)).table.frame["note"]) == ["a, b\nc", "d, e", '5" nail']


@pytest.mark.parametrize("seed", range(12))
def test_two_stray_quotation_marks_never_cost_rows_in_silence(write, seed):
    rng = np.random.default_rng(seed)
    separator, ending = ",;\t"[seed % 3], ["\n", "\r\n"][seed % 2]
    rows = [
        [f"w{rng.integers(9)}" for _ in range(4)] + ["yes" if n % 2 else "no"] for n in range(40)
    ]
    column, start, apart = rng.integers(5), rng.integers(20), rng.choice([1, 2, 15])
    rows[start][column], rows[start + apart][column] = '"hello', 'bye"'
    text = ending.join(map(separator.join, [[*"abcd", "y"], *rows]))
    with pytest.raises(InputError, match=f"line {start + 2}: a quotation mark is opened"):
        load(write(text))


def test_free_text_that_looks_like_rows_only_once_is_read(write):
    notes = ["a, b, c, d, e\nf", "plain\ntext", "x"]
    rows = "".join(
        f'"{note}",{n},{n * n},{-n},{"yes" if n else "no"}\n' for n, note in enumerate(notes)
    )
    assert cells(load(write(f"note,a,b,c,y\n{rows}")).table.frame["note"]) == notes


@pytest.mark.parametrize("separator", [";", "\t"])
def test_marks_inside_cells_are_not_taken_for_the_separator(write, separator):
    rows = ["genres, listed;y", "A|B|C, D;1", "E|F|G, H;0", "A|F|C, D;1"]
    frame = load(write("\n".join(rows).replace(";", separator))).table.frame
    assert cells(frame["genres, listed"]) == ["A|B|C, D", "E|F|G, H", "A|F|C, D"]


def test_repeated_names_are_numbered_and_must_be_told_apart(write):
    path = write("score,score,y\n1,5,yes\n2,3,no\n")
    assert load(path).table.frame.to_dict("list") == {"score (1)": [1, 2], "score (2)": [5, 3]}
    with pytest.raises(InputError, match=r"'score \(1\)', 'score \(2\)'"):
        load(path, ignore=["score"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("300.5", "300,5"), "line 4: the row has 5 fields, but the table has 4"),
        (CLEAN + "Bern,2", "line 6: the row has 2 fields"),
        (CLEAN.replace("Zürich", '"Zü\nrich"', 1) + "Bern,2\n", "line 7: the row has 2 fields"),
        (HEADER + ROWS.replace(".", ","), "line 2: the row has 5 fields"),
        (CLEAN.replace("no\n", "no\nsee the annex\n", 1), "line 4: the row has 1 field"),
        (CLEAN.replace("7,no", '7,"no', 1), "line 3: a quotation mark is opened and not closed"),
        ("", "is empty"),
        (HEADER, "has no rows"),
        (b"PAR1 and no more", "not a whole Parquet file"),
        (b"\xd0\xcf\x11\xe0 and no more", "not a workbook"),
        (b"\x89PNG\r\n\x1a\n\x81\x8d\x8f\x90\x9d", "is not text"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_broken_file_is_refused_with_the_place(write, content, message):
    with pytest.raises(InputError, match=rf"table\.csv.*{message}"):
        load(write(content))


def test_a_missing_file_suggests_its_neighbour(write):
    with pytest.raises(InputError, match=r"Did you mean 'table\.csv'"):
        load(write(CLEAN).with_name("tabel.csv"))


@pytest.mark.parametrize(
    ("limit", "value", "content", "name"),
    [
        ("ROWS", 3, CLEAN, "t.csv"),
        ("COLUMNS", 3, CLEAN, "t.csv"),
        ("CELLS", 15, CLEAN, "t.csv"),
        ("DECOMPRESSED_BYTES", 2000, gzip.compress(CLEAN.encode() * 100), "t.gz"),
        ("DECOMPRESSED_BYTES", 2000, zipped(**{"t.csv": CLEAN * 100}), "t.zip"),
    ],
    ids=["rows", "columns", "cells", "gzip", "zip"],
)
def test_a_file_past_a_limit_is_refused(write, monkeypatch, limit, value, content, name):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=f"limit (is|of) {value:,}"):
        load(write(content, name))


@pytest.mark.parametrize("name", ["book.xlsx", "book.ods"])
def test_the_table_is_found_among_a_workbooks_sheets(tmp_path, name):
    glossary = pd.DataFrame({"column": list(TABLE), "meaning": "as it says"})
    with pd.ExcelWriter(tmp_path / name) as book:
        glossary.to_excel(book, sheet_name="About", index=False)
        TABLE.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    dataset = load(tmp_path / name)
    assert_is_the_table(dataset)
    assert dataset.reading[0].facts["Sheet"] == "Data"


def test_an_old_excel_file_is_read(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for (row, column), value in np.ndenumerate(np.vstack([TABLE.columns, TABLE])):
        sheet.write(row, column, value)
    book.save(tmp_path / "book.xls")
    assert_is_the_table(load(tmp_path / "book.xls"))


def test_two_sheets_with_the_target_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        TABLE[:2].to_excel(book, sheet_name="Old", index=False)
        TABLE.to_excel(book, sheet_name="New", index=False)
    with pytest.raises(InputError, match=r"(?s)'Old', 'New'.*data\.read\.sheet"):
        load(tmp_path / "book.xlsx")
    assert_is_the_table(load(tmp_path / "book.xlsx", read={"sheet": "new"}))


def test_a_sheets_mixed_cells_get_one_type(tmp_path):
    book = openpyxl.Workbook()
    for row in [
        ["code", 2026, "seen", "y"],
        [1, 1.5, datetime.date(2026, 2, 1), True],
        ["A", "2.5", datetime.datetime(2026, 2, 3, 12), False],
        [1.0, "#N/A", None, False],
    ]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    table = load(tmp_path / "book.xlsx").table
    assert cells(table.frame["code"]) == ["1", "A", "1"]
    assert cells(table.frame["2026"]) == [1.5, 2.5, None]
    assert cells(table.frame["seen"]) == [*pd.to_datetime(["2026-02-01 00", "2026-02-03 12"]), None]
    assert table.targets.classes == ("False", "True")


def test_a_stray_cell_in_a_far_corner_is_refused_before_it_fills_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["ZZ100000"] = "y", 1
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="spans 70,200,000 cells"):
        load(tmp_path / "book.xlsx")


def test_parquet_and_a_dataframe_read_as_the_csv(tmp_path):
    shuffled_index = TABLE.set_axis([7, 7, 3, 1]).astype({"city": "category"})
    shuffled_index.to_parquet(tmp_path / "table.parquet")
    assert_is_the_table(load(tmp_path / "table.parquet"))
    assert_is_the_table(load(shuffled_index))


def test_every_kind_of_dataframe_column_gets_a_role():
    frame = pd.DataFrame(
        {
            7: pd.array([1, pd.NA, 5], dtype="Int64"),
            "flag": pd.array([True, pd.NA, False], dtype="boolean"),
            "mixed": [1, "a", pd.NA],
            "band": pd.Categorical([10, 20, None]),
            "cut": pd.cut([1, 7, 1], [0, 5, 10]),
            "text": pd.array(["a", None, "b"], dtype="string"),
            "seen": pd.date_range("2026-01-01 01:00", periods=3, tz="Europe/Paris"),
            "wait": pd.to_timedelta([1, 2, None], unit="min"),
            "y": [True, False, True],
        },
        index=pd.Index([2**60, 2**60 + 1, 5], name="account"),
    )
    before = frame.copy()
    dataset = load(frame, id="account")
    assert {name: cells(values) for name, values in dataset.table.frame.items()} == {
        "account": ["1152921504606846976", "1152921504606846977", "5"],
        "7": [1, None, 5],
        "flag": ["True", None, "False"],
        "mixed": ["1", "a", None],
        "band": ["10", "20", None],
        "cut": ["(0, 5]", "(5, 10]", "(0, 5]"],
        "text": ["a", None, "b"],
        "seen": list(pd.date_range("2026-01-01", periods=3)),
        "wait": [60, 120, None],
    }
    assert (roles(dataset)["band"], roles(dataset)["seen"]) == ("categorical", "date")
    pd.testing.assert_frame_equal(frame, before)


def test_reading_does_not_import_scikit_learn():
    script = "import sys, faircmp_report.table; print({'sklearn', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
