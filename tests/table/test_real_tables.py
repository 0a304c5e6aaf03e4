import pandas as pd
import pytest
from support.tables import excluded, load, real_table, resolved


@pytest.mark.parametrize(
    ("name", "target", "rows", "task", "positive", "ignored", "missing"),
    [
        (
            "Telco-Customer-Churn.csv",
            "Churn",
            7043,
            "binary",
            "Yes",
            ["customerID"],
            {"TotalCharges": 11},
        ),
        ("bank-additional.csv", "y", 4119, "binary", "yes", [], {"default": 0}),
        ("credit-g.csv", "class", 1000, "binary", "bad", [], {"other_parties": 0}),
        ("adult.data", "15", 32561, "binary", ">50K", [], {"2": 1836}),
        ("penguins.csv", "species", 344, "multiclass", None, [], {"sex": 11, "body_mass_g": 2}),
        (
            "AmesHousing.tsv",
            "SalePrice",
            2930,
            "regression",
            None,
            ["Order", "PID"],
            {"Mas Vnr Type": 23, "Alley": 0},
        ),
        ("winequality-white.csv", "quality", 4898, "multiclass", None, [], {}),
        ("day.csv", "cnt", 731, "regression", None, ["instant"], {}),
        ("parkinsons_updrs.data", "total_UPDRS", 5875, "regression", None, [], {}),
        ("AirQualityUCI.csv", "CO(GT)", 9357, "regression", None, [], {"Date": 0}),
        ("ENB2012_data.xlsx", "Y1", 768, "regression", None, [], {}),
    ],
)
def test_a_real_table_reads_from_its_target_alone(
    name, target, rows, task, positive, ignored, missing
):
    dataset = load(real_table(name), target=target)
    table, data = dataset.table, resolved(dataset).data
    assert (len(table), data.task, data.positive) == (rows, task, positive)
    assert table.named("ignored") == ignored
    assert {column: table.columns[column].missing for column in missing} == missing
    assert table.grouped_by == ("copies" if "wine" in name else None)


def test_air_quality_has_day_first_dates_and_a_sentinel():
    dataset = load(real_table("AirQualityUCI.csv"), target="CO(GT)", read={"missing": [-200]})
    dates = dataset.table.frame["Date"]
    assert dates.is_monotonic_increasing
    assert dates[0] == pd.Timestamp("2004-03-10")
    assert excluded(dataset) == {"have no target": 1683}
    assert dataset.table.targets.truth.min() > 0


def test_the_copies_of_a_white_wine_share_a_group():
    group = load(real_table("winequality-white.csv"), target="quality").table.targets.group
    assert len(set(group)) == 4898 - 937


@pytest.mark.parametrize("long_form", [True, False])
def test_the_forecasts_have_one_row_for_each_race(long_form):
    chosen = {"where": {"version": ["classic"]}}
    candidate = {"column": "Democrat_WinProbability", **(chosen if long_form else {})}
    dataset = load(
        real_table("forecast_results_2018.csv"),
        target="Democrat_Won",
        id="race",
        sections={"candidates": {"classic": candidate}},
        **({} if long_form else chosen),
    )
    assert (len(dataset.table), sum(excluded(dataset).values())) == (506, 1012)
