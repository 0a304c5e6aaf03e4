"""A rolling test window, a gap and a training window."""

import json

import numpy as np
import pandas as pd
import pytest
from support.runs import binary_table, faircmp, naming, run_command, setup_of, write_contract

from faircmp_report import InputError
from faircmp_report.contract.model import Design
from faircmp_report.splits.calendar import before

DAYS = pd.date_range("2024-01-01", periods=400)
DESIGN = {"folds": 3, "test": {"last": "30 days"}}


def diary(days, reversed_from=None):
    """Four rows a day. From `reversed_from` on, feature b means the opposite."""
    table = binary_table(4 * len(DAYS), strength=3).assign(day=DAYS.repeat(4))
    if reversed_from:
        table.loc[table.day >= DAYS[reversed_from], "b"] *= -1
    return table[table.day < DAYS[0] + pd.Timedelta(days=days)]


def contract(folder, table, **design):
    sections = {"data": {"time": "day"}, "design": DESIGN | design, "candidates": ["logistic"]}
    return write_contract(folder, table, **sections)


@pytest.mark.parametrize(
    ("written", "expected"), [("1 Year", "2023-03-31"), ("1mo", "2024-02-29"), ("2w", "2024-03-17")]
)
def test_lengths_are_those_of_the_calendar(written, expected):
    found = before(pd.Timestamp("2024-03-31").timestamp(), Design(gap=written).gap)
    assert found == pd.Timestamp(expected).timestamp()


def test_every_fit_keeps_the_gap_and_the_window(tmp_path):
    design = DESIGN | {"gap": "2 weeks", "window": "60 days"}
    setup = setup_of(tmp_path, diary(300), data={"time": "day"}, design=design)
    day = np.arange(270).repeat(4)
    assert len(setup.development) == len(day)
    for fold in setup.plan.folds:
        end = day[fold.scored].min() - 14
        assert set(day[fold.train]) == set(range(max(0, end - 60), end))
    assert set(day[setup.plan.final_rows(len(day))]) == set(range(270 - 14 - 60, 270 - 14))


@pytest.mark.parametrize(
    ("data", "design", "named"),
    [
        ({}, {"gap": "3 days"}, "data.time"),
        ({"time": "day"}, {"window": 30}, "design.window"),
        ({"time": "day"}, {"gap": "3 m"}, "months"),
        ({"time": "day"}, {"test": {"last": "9 years"}}, "design.test"),
    ],
)
def test_a_length_of_time_that_cannot_serve_is_refused(tmp_path, data, design, named):
    with pytest.raises(InputError, match=naming(named)):
        setup_of(tmp_path, diary(100), data=data, design=design)


@pytest.mark.usefixtures("without_documents")
def test_opened_rows_age_into_training_and_only_unopened_ones_are_fresh(tmp_path):
    def on_day(days, *options):
        path = contract(tmp_path, diary(days, reversed_from=150), window="60 days")
        return run_command(path, "--jobs", 1, *options).result

    assert on_day(150)["test"]["status"] == "opened"
    overlapping = on_day(160)
    assert overlapping["test"]["status"] != "opened"

    night = ["nightly", contract(tmp_path, diary(330, reversed_from=150), window="60 days")]
    openings = len(list(tmp_path.glob("faircmp-ledger/*opening*")))
    faircmp(*night, "--history", tmp_path / "nights", "--jobs", 1)
    assert len(list(tmp_path.glob("faircmp-ledger/*opening*"))) == openings

    result = json.loads(next(tmp_path.glob("nights/runs/*/result.json")).read_text())
    gain = result["test"]["monitoring"]["retraining"]
    assert gain["frozen"]["score"] < 0.85 < gain["retrained"]["score"]
    assert gain["interval"][0] > 0.05

    fresh = on_day(330)
    assert (fresh["test"]["status"], fresh["test"]["openings"]) == ("opened", 1)
    assert (fresh["test"]["seen_before"], fresh["test"]["monitored_rows"]) == (0, 120)
    assert (fresh["data"]["development_rows"], fresh["data"]["test_rows"]) == (1200, 120)


def test_init_offers_the_calendar_where_it_sees_a_date(tmp_path):
    diary(100).to_csv(tmp_path / "table.csv", index=False)
    faircmp("init", tmp_path / "table.csv", "--target", "y", "-o", tmp_path / "contract.yaml")
    written = (tmp_path / "contract.yaml").read_text()
    assert all(f"{key}:" in written for key in ("last", "gap", "window"))
