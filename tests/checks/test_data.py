import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from support.runs import numbers_in
from support.tables import before_fitting, check_reading, finding, load, noisy_table, real_table

from faircmp_report.checks import registry

pytestmark = pytest.mark.filterwarnings("error")


def run_checks(table, primary="roc_auc", sections=None, **data):
    dataset = load(table, sections=sections, **data)
    contract = dataset.source.contract
    metrics = contract.metrics.model_copy(update={"primary": primary})
    resolved = contract.model_copy(update={"metrics": metrics})
    return check_reading(dataset) + registry.run_checks(before_fitting(dataset, contract=resolved))


def outcome(code, table, **keys):
    check = finding(run_checks(table, **keys), code)
    return check.status, check.columns


def blocks(checks):
    return {check.code: check.columns for check in checks if check.status == "blocked"}


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.mark.parametrize(
    ("name", "target", "expected"),
    [
        (
            "day.csv",
            "cnt",
            {"target_leak": ["casual", "registered"], "undeclared_time": ["dteday"]},
        ),
        ("parkinsons_updrs.data", "total_UPDRS", {"undeclared_unit": ["subject#"]}),
        ("Telco-Customer-Churn.csv", "Churn", {}),
        ("credit-g.csv", "class", {}),
        ("bank-additional.csv", "y", {}),
        ("adult.data", "15", {}),
        ("penguins.csv", "species", {}),
        ("winequality-white.csv", "quality", {}),
        ("AmesHousing.tsv", "SalePrice", {}),
        ("ENB2012_data.xlsx", "Y1", {}),
    ],
)
def test_real_tables_are_blocked_only_for_cause(name, target, expected):
    assert blocks(run_checks(real_table(name), target=target)) == expected


def test_a_second_outcome_is_a_warning():
    assert outcome("target_leak", real_table("ENB2012_data.xlsx"), target="Y1") == (
        "warning",
        ["Y2"],
    )


def test_air_quality_is_blocked_until_its_sentinel_is_declared():
    path = real_table("AirQualityUCI.csv")
    assert list(blocks(run_checks(path, target="CO(GT)"))) == ["sentinel_values"]
    assert blocks(run_checks(path, target="CO(GT)", read={"missing": [-200]})) == {}


def test_easy_data_raises_nothing():
    checks = run_checks(load_breast_cancer(as_frame=True).frame, target="target")
    assert {check.status for check in checks} == {"passed", "not_applicable"}


def test_every_code_is_reported_once_and_documented():
    fitted = [check.code for check in run_checks(noisy_table())]
    imported = run_checks(noisy_table(), sections={"candidates": {"old": {"column": "a"}}})
    assert [check.code for check in imported] == fitted
    assert finding(imported, "target_leak").status == "not_applicable"
    manual = (Path(__file__).parents[2] / "docs/reference/checks.md").read_text(encoding="utf-8")
    assert len(set(fitted) & set(re.findall(r"(?m)^\| `(\w+)` \|", manual))) == len(fitted)


@pytest.mark.parametrize(
    "leak",
    [
        lambda yes, noise: yes * 10 + noise,
        lambda yes, noise: np.where(yes, np.where(noise > 0, "closed", "lost"), "open"),
        lambda yes, noise: np.where(yes, noise, np.nan),
    ],
    ids=["number", "levels", "presence"],
)
def test_a_column_that_gives_the_class_away_blocks(rng, leak):
    frame = noisy_table()
    frame["after"] = leak(frame["y"] == "yes", rng.normal(size=200))
    assert outcome("target_leak", frame) == ("blocked", ["after"])
    assert outcome("target_leak", frame, ignore=["after"]) == ("passed", [])


def test_a_leak_of_a_rare_class_survives_sampling():
    frame = noisy_table(30_000).assign(y=np.arange(30_000) % 2000 == 0)
    assert outcome("target_leak", frame.assign(after=frame["y"] * 3.5)) == ("blocked", ["after"])


def test_a_column_filled_in_for_one_class_only_is_a_warning(rng):
    frame = noisy_table()
    frame["refund"] = np.where((frame["y"] == "yes") & (rng.random(200) < 0.7), frame["b"], np.nan)
    assert outcome("target_leak", frame) == ("warning", ["refund"])


def test_a_transformed_target_with_a_long_tail_blocks():
    frame = noisy_table().assign(y=lambda rows: np.exp(4 * rows["a"]))
    assert outcome("target_leak", frame) == ("blocked", ["a"])


def test_each_sum_is_named_despite_gaps_and_many_other_columns(rng):
    frame = pd.DataFrame(rng.normal(size=(150, 200))).add_prefix("x")
    frame["y"] = frame["x3"] - 2 * frame["x7"]
    frame["x20"] = frame["y"] + frame["x21"]
    frame.loc[:140, "x9"] = frame.loc[:10, "x7"] = np.nan
    status, columns = outcome("target_leak", frame)
    assert (status, set(columns)) == ("blocked", {"x3", "x7", "x20", "x21"})


def test_more_columns_than_rows_are_no_leak(rng):
    frame = pd.DataFrame(rng.normal(size=(40, 300))).assign(y=rng.normal(size=40))
    assert outcome("target_leak", frame) == ("passed", [])
    assert outcome("little_data", frame)[0] == "warning"


def visits(rng, people, each, name="person"):
    """Each person has an outcome of their own, which can only be memorised."""
    person = np.repeat(rng.permutation(people), each)
    trait = rng.integers(20, 30, people)[person]
    y = rng.normal(size=people)[person] + rng.normal(0, 0.2, len(person))
    height = rng.normal(size=people)[person] + rng.normal(0, 0.01, len(person))
    return pd.DataFrame({name: person, "age": trait, "height": height, "y": y})


def test_a_repeated_subject_blocks_until_it_is_declared(rng):
    frame = visits(rng, 40, 10)
    assert outcome("undeclared_unit", frame) == ("blocked", ["person"])
    assert outcome("undeclared_unit", frame, ignore=["person"]) == ("blocked", ["person"])
    assert outcome("undeclared_unit", frame, unit="person") == ("not_applicable", [])
    assert outcome("undeclared_unit", frame.drop(columns="age")) == ("warning", ["person"])


def test_a_subject_with_few_rows_in_a_large_table_is_found(rng):
    frame = visits(rng, 10_000, 3, name="customer_id")
    assert outcome("undeclared_unit", frame) == ("blocked", ["customer_id"])


def test_a_subject_that_models_do_not_lean_on_passes(rng):
    frame = visits(rng, 40, 10).assign(y=lambda rows: rows["height"] + rng.normal(0, 0.5, 400))
    assert outcome("undeclared_unit", frame) == ("passed", [])


def test_a_time_order_blocks_only_where_it_matters(rng):
    steady = noisy_table(400).assign(day=pd.date_range("2025-01-01", periods=400))
    steady["y"] = steady["a"] + rng.normal(0, 0.3, 400)
    drifting = steady.assign(y=steady["y"] + 3 * np.sin(np.arange(400) / 40))
    assert outcome("undeclared_time", steady) == ("passed", [])
    assert outcome("undeclared_time", drifting.sample(frac=1, random_state=0)) == (
        "blocked",
        ["day"],
    )
    assert outcome("undeclared_time", drifting, time="day") == ("not_applicable", [])
    numbered = drifting.assign(day=np.arange(400) // 4)
    assert outcome("undeclared_time", numbered) == ("warning", ["day"])


def test_a_rare_class_says_how_many_folds_would_work():
    check = finding(run_checks(noisy_table().assign(y=np.arange(200) < 3)), "rare_class")
    assert (check.status, check.headline) == ("warning", True)
    assert "'True'" in check.message
    assert numbers_in(check.message).count(3) == 2  # the rows, and the folds


def test_a_class_in_few_units_is_rare():
    frame = noisy_table().assign(person=np.arange(200) // 20, y=np.arange(200) < 40)
    checks = run_checks(frame, unit="person")
    rare, little = finding(checks, "rare_class"), finding(checks, "little_data")
    assert "'True'" in rare.message and 2 in numbers_in(rare.message)
    assert 10 in numbers_in(little.message)


def test_sentinels_are_told_from_real_extremes(rng):
    coded = np.arange(200) % 20 == 0
    frame = noisy_table().assign(
        ppm=np.where(coded, -200, rng.uniform(0, 900, 200)),
        days=np.where(coded, 999, rng.integers(0, 20, 200)),
        score=np.where(coded, 99, rng.integers(0, 98, 200)),
        change=rng.integers(-1, 4, 200),
    )
    assert outcome("sentinel_values", frame) == ("warning", ["ppm", "days"])
    assert outcome("sentinel_values", frame, read={"missing": [-200, 999]}) == ("passed", [])


def test_many_levels_and_many_gaps_are_named():
    frame = noisy_table(404).assign(shop=[f"s{at % 101}" for at in range(404)])
    frame.loc[:202, "b"] = np.nan
    checks = run_checks(frame)
    assert finding(checks, "many_levels").columns == ["shop"]
    assert finding(checks, "mostly_missing").columns == ["b"]


@pytest.mark.parametrize(
    ("primary", "positives", "status"),
    [
        ("accuracy", 100, "warning"),
        ("accuracy", 400, "passed"),
        ("roc_auc", 100, "passed"),
        ("roc_auc", 10, "warning"),
        ("average_precision", 10, "passed"),
        ("f1", 900, "warning"),
    ],
)
def test_the_metric_must_suit_the_imbalance(primary, positives, status):
    frame = noisy_table(1000).assign(y=np.arange(1000) < positives)
    assert outcome("metric_imbalance", frame, primary=primary)[0] == status
