import numpy as np
import pandas as pd
import pytest
from support.tables import cells, check_reading, excluded, finding, load, noisy_table

from faircmp_report.contract.data import ReadOptions, RowRule
from faircmp_report.table import prediction_files
from faircmp_report.table.prediction_files import read_predictions
from faircmp_report.utils.errors import InputError

DATA = "zip;on;amount;y\n01234;13/01/2026;1,5;yes\n98101;14/01/2026;2,5;no\n"


@pytest.fixture
def with_test_file(write):
    def with_test_file(data, test, **keys):
        test = test if isinstance(test, str) else test.to_csv(index=False)
        table = write(data) if isinstance(data, str) else data
        return load(table, sections={"design": {"test": str(write(test, "test.csv"))}}, **keys)

    return with_test_file


def test_a_test_file_is_typed_as_the_data_file_and_comes_last(with_test_file):
    test = "Y;AMOUNT;on;zip;extra\nno;1.234;01/02/2026;98101;x\n;7;01/02/2026;98101;x\n"
    dataset = with_test_file(DATA, test)
    assert cells(dataset.table.frame.iloc[-1]) == ["98101", pd.Timestamp("2026-02-01"), 1234]
    assert dataset.table.targets.truth.tolist() == [1, 0, 0]
    assert (dataset.supplied_test_rows, dataset.table.numbers.tolist()) == (1, [1, 2, 1])
    assert excluded(dataset) == {"of the test file have no target": 1}
    assert [reading.file for reading in dataset.reading] == ["table.csv", "test.csv"]


def test_a_test_label_in_another_spelling_stops_until_it_is_merged(with_test_file):
    data, test = (
        "39, 1.5, >50K\n50, 2.5, <=50K\n",
        "|1x3 Cross validator\n25, 3.5, >50K.\n31, 4.5, <=50K\n",
    )
    with pytest.raises(InputError, match=r'{"3": {">50K\.": ">50K"}}'):
        with_test_file(data, test, target=3)
    merged = with_test_file(data, test, target=3, read={"replace": {3: {">50K.": ">50K"}}})
    assert merged.table.targets.truth.tolist() == [1, 0, 1, 0]


def test_a_test_file_needs_every_feature_but_no_ignored_column(with_test_file):
    test = "on;amount;y\n15/01/2026;3;no\n"
    with pytest.raises(InputError, match=r"test\.csv has no column 'zip'"):
        with_test_file(DATA, test)
    assert with_test_file(DATA, test, ignore=["zip"]).table.columns["zip"].missing == 1


def test_overlap_with_the_test_file_blocks(with_test_file):
    frame = noisy_table().assign(person=np.arange(200) // 4, day=np.arange(200) // 2)

    def overlap(development, test, **keys):
        return finding(check_reading(with_test_file(development, test, **keys)), "test_overlap")

    assert overlap(frame[:160], frame[160:], unit="person", time="day").status == "passed"
    copied = overlap(frame[:160], frame[157:])
    assert copied.status == "blocked"
    assert "3 rows identical" in copied.message
    shared = overlap(frame[:161], frame[161:], unit="person", time="day")
    assert (shared.status, shared.columns) == ("blocked", ["person", "day"])
    with pytest.raises(InputError, match="overlaps the development data in 3 ids"):
        overlap(frame[:160].reset_index(), frame[157:].reset_index(), id="index")


def test_twins_among_a_few_coarse_columns_are_no_overlap(with_test_file):
    frame = noisy_table(400).round()
    assert (
        finding(check_reading(with_test_file(frame[:300], frame[300:])), "test_overlap").status
        == "passed"
    )


def test_recent_rows_need_no_target_and_lie_beyond_the_date_rule(write):
    recent = write("zip;on;amount\n98101;01/03/2026;4,5\n55555;02/03/2026;9\n", "recent.csv")
    where = {"on": {"to": "2026-01-31"}, "zip": ["01234", "98101"]}
    rows = load(write(DATA), recent=str(recent), where=where).recent
    assert rows.frame.to_numpy().tolist() == [["98101", pd.Timestamp("2026-03-01"), 4.5]]
    assert (rows.truth, rows.group) == (None, None)


def test_recent_labels_are_coded_where_there_are_any(write):
    recent = write(DATA + "98101;15/01/2026;3;\n", "recent.csv")
    rows = load(write(DATA), recent=str(recent), unit="zip").recent
    assert (rows.truth.tolist(), rows.group.tolist()) == ([1, 0], [0, 1, 1])


PREDICTIONS = "ID;Model;P;label\n007;a;0,25;yes\n8.0;a;50%;no\n007;b;0,75;no\n"


@pytest.fixture
def predictions(write):
    dataset, path = load(write(DATA)), write(PREDICTIONS, "scores.csv")

    def predictions(required, **keys):
        return read_predictions(
            dataset.source,
            dataset.reads,
            "candidates.v",
            path,
            ReadOptions(),
            text=["id"],
            required=required,
            **keys,
        )

    return predictions


def test_predictions_come_filtered_and_under_the_names_asked_for(predictions):
    where = {"model": RowRule(values=["A"])}
    frame, reading = predictions(["p"], optional=["Label", "fold"], where=where)
    assert frame.to_dict("list") == {"id": ["007", "8"], "p": [0.25, 0.5], "Label": ["yes", "no"]}
    assert (reading.file, reading.facts["Decimal mark"]) == ("scores.csv", "comma")


def test_a_missing_prediction_column_names_the_candidate(predictions):
    with pytest.raises(InputError, match=r"candidates\.v: scores\.csv has no column 'labels'"):
        predictions(["labels"])


def test_predictions_can_come_from_the_dataframe_that_was_given():
    dataset = load(pd.DataFrame({"id": [7.0, 8.0], "p": [0.25, 0.5], "y": [0, 1]}), id="id")
    frame, _ = read_predictions(
        dataset.source,
        dataset.reads,
        "candidates.v",
        dataset.given,
        ReadOptions(),
        text=["id"],
        required=["p"],
    )
    assert frame.to_dict("list") == {"id": ["7", "8"], "p": [0.25, 0.5]}


def test_a_shared_prediction_file_is_parsed_once(predictions, monkeypatch):
    predictions(["p"])
    monkeypatch.delattr(prediction_files, "read_table")
    assert cells(predictions(["label"])[0]["label"]) == ["yes", "no", "no"]
