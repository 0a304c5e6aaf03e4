"""`trained_on` is checked against the table."""

import numpy as np
import pandas as pd
import pytest
from support.runs import binary_table, run_command, setup_of, write_contract

from faircmp_report.table.id_spelling import difference
from faircmp_report.utils.errors import InputError

CANDIDATES = {"m": {"column": "p", "trained_on": {"ids": "seen.csv"}}}


@pytest.fixture
def table():
    frame = binary_table(300).assign(id=[f"C{1000 + 7 * n}" for n in range(300)])
    return frame.assign(p=1 / (1 + np.exp(-frame.a)))


def left_out(folder, frame, seen, design=None, **data):
    seen.to_csv(folder / "seen.csv", index=False)
    keys = {"data": {"id": "id", **data}, "design": design or {}, "candidates": CANDIDATES}
    return {each.reason: each.rows for each in setup_of(folder, frame, **keys).summary.excluded}


@pytest.mark.parametrize(
    ("listed", "own", "cause"),
    [
        ("4.00012E+12", "4000123456789", "exponent form"),
        ("4000123456789", "4,00012E+12", "exponent form"),
        ("1234567890123450000", "1234567890123456789", "last digits"),
        ("1234567890123456768", "1234567890123456789", "last digits"),
        ("c17", "C17", "letter case"),
        ("17", "0017", "leading zeros"),
        ("C-17", "C-0017", "leading zeros"),
        ("C_17", "C 17", "punctuation"),
        ("ab12cd34", "AB12-CD34", "punctuation"),
        ("100007", "C100007", "prefix"),
        ("scans/17.png", "0017", "prefix"),
        ("train_17", "test_17", None),
        ("1-11", "11-1", None),
        ("3e12", "4f12", None),
        ("1234567890123456788", "1234567890123456789", None),
    ],
)
def test_ids_that_differ_only_in_spelling_have_their_cause_named(listed, own, cause):
    found = difference(pd.Series([listed], dtype="str"), pd.Series([own], dtype="str"))
    assert cause in found if cause else found is None


def test_a_few_respelt_ids_among_many_that_match_stop_the_run(tmp_path, table):
    ids = pd.concat([table.id[:100], table.id[100:102].str[1:]])
    with pytest.raises(InputError, match=r"seen\.csv .* prefix .* '1700' and 'C1700'"):
        left_out(tmp_path, table, ids.to_frame())


def test_the_document_gives_the_number_that_matched(tmp_path, table):
    pd.DataFrame({"id": [*table.id[:100], "C1", "C2"]}).to_csv(tmp_path / "seen.csv", index=False)
    contract = write_contract(tmp_path, table, data={"id": "id"}, candidates=CANDIDATES)
    page = " ".join((run_command(contract).folder / "report.html").read_text().split())
    assert "Of the 102 ids that m was trained on, the table has 100." in page


@pytest.mark.parametrize(("ids", "status"), [(["C1", "C2"], "passed"), (["9f-a", "b"], "warning")])
def test_no_match_is_a_warning_only_if_the_ids_are_of_another_make(tmp_path, table, ids, status):
    pd.DataFrame({"id": ids}).to_csv(tmp_path / "seen.csv", index=False)
    setup = setup_of(tmp_path, table, data={"id": "id"}, candidates=CANDIDATES)
    found = next(check for check in setup.checks if check.code == "training_rows")
    assert (found.status, setup.summary.training_ids["m"].matched) == (status, 0)


def test_a_seen_unit_is_left_out_though_its_training_row_is_not_scored(tmp_path, table):
    table = table.assign(who=np.arange(300) % 100, part=np.where(table.index < 20, "old", "new"))
    found = left_out(tmp_path, table, table[["id"]][:20], unit="who", where={"part": "new"})
    assert found["belong to a unit that m was trained on"] == 40


def test_the_list_may_name_units_of_rows_that_the_table_lacks(tmp_path, table):
    table["who"] = [f"{n % 100:03}" for n in range(300)]
    seen = pd.DataFrame({"id": ["C1", "C2"], "who": ["007", "008"]})
    assert [*left_out(tmp_path, table, seen, unit="who").values()] == [6]


def test_copies_are_left_out_of_the_test_file_too(tmp_path, table):
    copies = table[:30].assign(id=table.id[:30] + "-2")
    pd.concat([table[200:], copies[10:]]).to_csv(tmp_path / "test.csv", index=False)
    main = pd.concat([table[:200], copies[:10]])
    assert left_out(tmp_path, main, table[["id"]][:50], {"test": "test.csv"}) == {
        "were used to train m": 50,
        "repeat a row that m was trained on": 10,
        "of the test file repeat a row that m was trained on": 20,
    }


def test_rows_that_agree_by_chance_are_no_copies(tmp_path, table):
    table[["a", "b", "c"]] = table[["a", "b", "c"]].round()
    assert left_out(tmp_path, table, table[["id"]][:100]) == {"were used to train m": 100}


def test_a_table_of_seen_units_alone_is_refused(tmp_path, table):
    with pytest.raises(InputError, match="belong to a unit that m was trained on"):
        left_out(tmp_path, table.assign(who=table.index % 50), table[["id"]][:50], unit="who")
