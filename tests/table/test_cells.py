import numpy as np
import pandas as pd
import pytest
from support.tables import cells, check_reading, finding, roles

from faircmp_report.reading.ids import is_among
from faircmp_report.utils.errors import InputError


@pytest.fixture
def column(load_columns):
    return lambda written, **data: cells(load_columns({"x": written}, **data).table.frame["x"])


@pytest.mark.parametrize(
    ("written", "values"),
    [
        ([" 1.5 ", " ", "NA", "n/a", "-", "None", "#DIV/0!", "2"], [1.5, *[None] * 6, 2]),
        (["1,234.5", "1,234,567", "12"], [1234.5, 1234567, 12]),
        (["1.234,5", "1.234", "0,25"], [1234.5, 1234, 0.25]),
        (["1\u00a0234,5", "1 234", "7"], [1234.5, 1234, 7]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["$1,200.50", "($5)", "-$7", "$-8", "9"], [1200.5, -5, -7, -8, 9]),
        (["12,50 €", "1.200 €"], [12.5, 1200]),
        (["7%", "12.3 %", "0.5"], [0.07, 0.123, 0.5]),
        (["−3", "4-", "(5)", "+6", "１２"], [-3, -4, -5, 6, 12]),
        (["3.38e-005", ".5", "1E3"], [3.38e-5, 0.5, 1000]),
        (["1,5e2", "2,25"], [150, 2.25]),
        (["70 kg", "81.5 kg"], [70, 81.5]),
        (["007.5", "012"], [7.5, 12]),
        (["06:30", "1:15 PM", "12:00 am"], [6.5, 13.25, 0]),
    ],
)
def test_numbers_as_people_write_them(column, written, values):
    assert column(written) == values


def test_floats_are_exactly_pythons(column):
    rng = np.random.default_rng(0)
    values = rng.normal(size=2000) * 10.0 ** rng.integers(-300, 30, size=2000)
    written = [
        f"{value:.{digits}e}" for value, digits in zip(values, [7, 16, 25, 17] * 500, strict=True)
    ]
    expected = [float(text) for text in written]
    assert column(written) == expected
    assert column([text.replace(".", ",") for text in written], separator=";") == expected


def test_a_lone_thousands_comma_is_ambiguous_until_something_settles_it(column, load_columns):
    written = ["1,234", "12,500", "900"]
    with pytest.raises(InputError, match=r"(?s)row 2, column 'x'.*1234 or 1\.234.*read\.decimal"):
        column(written)
    assert column(written, read={"decimal": "."}) == [1234, 12500, 900]
    assert column(written, read={"decimal": ","}) == [1.234, 12.5, 900]
    beside_points = load_columns({"x": written, "z": ["0.5", "1.25", "2"]})
    assert cells(beside_points.table.frame["x"]) == [1234, 12500, 900]


def test_a_point_before_three_digits_follows_the_file(column, load_columns):
    written = ["1.234", "12.500", "900"]
    assert column(written) == [1.234, 12.5, 900]
    beside_commas = load_columns({"x": written, "z": ["0,5", "1,25", "2"]}, separator=";")
    assert cells(beside_commas.table.frame["x"]) == [1234, 12500, 900]
    with pytest.raises(InputError, match=r"read\.decimal"):
        column(written, separator=";")


@pytest.mark.parametrize("slip", ["about 7", "7k", "7,5", "€7", "5%"])
def test_a_slip_among_numbers_is_named_and_never_becomes_a_level(column, slip):
    written = ["$1.5", "$2.25", slip, "$4.5"]
    with pytest.raises(InputError, match=f"row 4, column 'x': 1 cell is not a number: '{slip}'"):
        column(written)
    assert column(written, read={"missing": [slip]}) == [1.5, 2.25, None, 4.5]
    assert column(written, ignore=["x"]) == written


def test_a_slip_among_a_few_whole_numbers_is_named(column):
    with pytest.raises(InputError, match="not a number: 'abc'"):
        column(["10", "20", "abc", "41", "55"])


def test_a_respelling_touches_only_its_column(load_columns):
    frame = load_columns(
        {"x": ["1", "2"], "z": ["1", "2"]}, read={"replace": {"x": {1: 2, 2: 1}}}
    ).table.frame
    assert (cells(frame["x"]), cells(frame["z"])) == ([2, 1], [1, 2])


def test_a_bare_number_among_percentages_is_not_guessed(column):
    with pytest.raises(InputError, match="not a number: '5'"):
        column(["7%", "12%", "5"])


@pytest.mark.parametrize(
    "written",
    [["0", "1", "2", "3+"], ["4G", "5G"], ["01234", "98101"], ["1.2.10", "1.3.11"], ["1-2", "3-5"]],
)
def test_codes_stay_text(column, written):
    assert column(written) == written


def test_the_contract_can_insist_on_numbers_or_levels(column):
    assert column(["007", "012"], read={"numeric": ["X"]}) == [7, 12]
    assert column(["1.0", "1", "20", ""], categorical=["x"]) == ["1", "1", "20", None]
    assert column(["1.1", "1.10", "NA"], categorical=["x"]) == ["1.1", "1.10", None]


def test_a_declared_sentinel_matches_in_any_spelling(column):
    written = ["-200", "-200,0", "2,5"]
    assert column(written, read={"missing": [-200]}) == [None, None, 2.5]
    assert column(written) == [-200, -200, 2.5]


def test_infinite_and_huge_values_are_missing_and_counted(load_columns):
    dataset = load_columns({"x": ["inf", "-Infinity", "1e39", "3e38", "2.5"]})
    assert cells(dataset.table.frame["x"]) == [None, None, None, 3e38, 2.5]
    check = finding(check_reading(dataset), "infinite_values")
    assert (check.status, check.columns) == ("warning", ["x"])
    assert "3 in 'x'" in check.message


def test_na_is_missing_in_one_column_and_a_level_in_another(load_columns):
    dataset = load_columns(
        {
            "mass": ["NA", "None", *"23456789"],
            "sex": ["NA", *["male", "female", "male"] * 3],
            "region": ["NA", *["EU", "APAC", "EU"] * 3],
            "veneer": ["None", "", *["Brick", "Stone"] * 4],
            "member": ["None", *["yes", "no", "no"] * 3],
            "job": ["?", *["cook", "nurse", "cook"] * 3],
        }
    )
    assert cells(dataset.table.frame.iloc[0])[1:] == [None, None, "NA", "None", None, None]
    assert dataset.table.columns["veneer"].missing == 1
    assert dataset.reading[0].facts["Read as missing"] == "'?', 'NA', 'None'"


def test_the_contract_settles_na_either_way(column):
    assert column(["NA", "gravel", "paved"]) == ["NA", "gravel", "paved"]
    assert column(["NA", "gravel", "paved"], read={"missing": ["NA"]})[0] is None
    assert column(["NA", "yes", "no"], read={"not_missing": ["NA"]})[0] == "NA"


def test_true_is_one_level_in_any_case(column):
    assert column(["TRUE", "true", "False"]) == ["True", "True", "False"]


def test_two_spellings_of_a_level_are_pointed_out_and_merged_only_on_request(load_columns):
    written = {"x": ["Paris", "PARIS", "Rome"]}
    dataset = load_columns(written)
    assert dataset.table.columns["x"].levels == 3
    assert finding(check_reading(dataset), "two_spellings").columns == ["x"]
    assert (
        load_columns(written, read={"replace": {"X": {"PARIS": "Paris"}}}).table.columns["x"].levels
        == 2
    )


DAYS = pd.to_datetime(["2017-12-01", "2018-01-31", "1999-05-13"])


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d.%m.%y",
        "%m/%d/%y", "%d-%m-%Y", "%d %b %Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%a, %d %B %Y",
        "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p", "%d/%m/%Y %H.%M.%S",
    ],
)  # fmt: skip
def test_dates_in_the_common_spellings(load_columns, spelling):
    dataset = load_columns({"x": [*DAYS.strftime(spelling), ""]})
    assert cells(dataset.table.frame["x"]) == [*DAYS, None]
    assert roles(dataset)["x"] == "date"
    assert dataset.table.frame["x"].dtype == "datetime64[us]"


@pytest.mark.parametrize(
    ("written", "moment"),
    [
        ("2026-03-01T01:30:15.25+02:00", "2026-02-28 23:30:15.25"),
        ("3/14/2026 1:05 PM", "2026-03-14 13:05"),
        ("March 3rd, 2026", "2026-03-03"),
        ("2026-03", "2026-03-01"),
        ("Mar 2026", "2026-03-01"),
        ("Friday, 1 September 2017", "2017-09-01"),
        ("31-Dec-69", "2069-12-31"),
        ("2026-03-01 24:00", "2026-03-02"),
        ("2026Q3", "2026-07-01"),
        ("9999-12-31", "9999-12-31"),
    ],
)
def test_times_zones_and_periods(column, written, moment):
    assert column([written, "2020-01-01"])[0] == pd.Timestamp(moment)


def test_dates_that_fit_two_orders_need_the_contract_or_another_column(column, load_columns):
    written = ["01/02/2026", "03/04/2026"]
    day_first = list(pd.to_datetime(["2026-02-01", "2026-04-03"]))
    with pytest.raises(InputError, match=r"(?s)2026-02-01 or 2026-01-02.*data\.read\.date_format"):
        column(written)
    assert column(written, read={"date_format": "%d/%m/%Y"}) == day_first
    beside = load_columns({"x": written, "z": ["13/01/2026", "14/01/2026"]})
    assert cells(beside.table.frame["x"]) == day_first


@pytest.mark.parametrize(
    "written", [["1.2.10", "1.3.11"], ["1234-05", "1234-06"], ["10-2-34", "11-3-35"]]
)
def test_versions_and_codes_are_no_dates(column, written):
    assert column(written) == written


def test_a_declared_format_reads_what_is_not_detected(column):
    assert column(["01122017", "31012018"], read={"date_format": "%d%m%Y"}) == list(DAYS[:2])


@pytest.mark.parametrize("slip", ["30/02/2026", "02/13/2026", "soon"])
def test_a_date_that_does_not_fit_its_column_is_named(column, slip):
    with pytest.raises(InputError, match=f"row 5, column 'x': 1 cell is not a date: '{slip}'"):
        column(["13/01/2026", "14/01/2026", "15/01/2026", slip])


@pytest.mark.parametrize(
    "read", [{"decimal": ";"}, {"date_format": "DD/MM"}, {"encoding": "x"}, {"separator": "ab"}]
)
def test_an_impossible_option_names_its_key(column, read):
    with pytest.raises(InputError, match=f"data.read.{next(iter(read))}"):
        column(["1", "5"], read=read)


def test_a_long_file_reads_as_a_short_one_though_its_columns_go_to_threads(
    load_columns, monkeypatch
):
    written = {
        "bare": ["1.5", "", "NA", "-2"] * 5,
        "padded": ["1.5", "2", "\u00a03", "4 "] * 5,
        "money": ["$1,200.50", "($5)", "$7", "?"] * 5,
        "day": ["2024-01-31", "2024-02-01", "", "2023-12-24"] * 5,
    }
    alone = load_columns(written).table.frame
    monkeypatch.setattr("faircmp_report.reading.reader._ROWS_FOR_THREADS", 1)
    pd.testing.assert_frame_equal(load_columns(written).table.frame, alone)
    assert cells(alone["padded"])[:4] == [1.5, 2, 3, 4]


@pytest.mark.parametrize("kind", [pd.Series, pd.Index])
@pytest.mark.parametrize("dtype", ["str", "string[python]", object])
@pytest.mark.parametrize("others", [[], ["b", "b", "z"], [None, "a"], ["1", " a"]])
def test_is_among_is_pandas_isin(kind, dtype, others):
    values, others = kind(["a", None, "b", "01", "a"], dtype=dtype), kind(others, dtype=dtype)
    assert is_among(values, others).tolist() == list(values.isin(others))
