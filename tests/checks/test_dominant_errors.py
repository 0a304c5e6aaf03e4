"""Where a few rows dominate a squared error, page 1 says so and gives the verdict on MAE."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import runs
from support.boards import CONTRACT, metric, numbers, predicted

from faircmp_report.checks.dominant_errors import dominant_rows
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.splits.plan import SplitPlan


def rows_found(targets, values, name="rmse"):
    board = Scoreboard(CONTRACT, targets, SplitPlan.single(len(targets)))
    return dominant_rows(metric(name, targets), predicted(targets, values), board, None)


@pytest.mark.parametrize("rows", [40, 300, 3000])
def test_well_behaved_errors_seldom_warn(rows):
    rng, found = np.random.default_rng(0), 0
    for _ in range(50):
        rate, unit = rng.uniform(0.02, 0.1, rows), np.arange(rows) // 5
        normal = numbers(rng.normal(size=rows), weight=rng.uniform(1, 5, rows))
        found += bool(rows_found(normal, np.zeros(rows)))
        found += bool(rows_found(numbers(normal.truth, group=unit), np.zeros(rows)))
        found += bool(rows_found(numbers(rng.poisson(rate)), rate, "poisson_deviance"))
    assert found <= 2


@pytest.mark.parametrize("name", ["rmse", "r2", "rmsle", "poisson_deviance", "gamma_deviance"])
def test_three_gross_errors_are_found(name):
    truth = np.random.default_rng(0).normal(100, 1, 500)
    truth[:3] = 150
    assert rows_found(numbers(truth), np.full(500, 100), name) == 2
    without = numbers(truth, weight=np.where(truth == 150, 1e-4, 1))
    assert rows_found(without, np.full(500, 100), name) is None


def test_enough_large_errors_do_not_dominate():
    truth = np.where(np.arange(50_000) % 100 == 0, 50.0, 1.0)
    assert rows_found(numbers(truth), np.zeros(50_000)) is None
    assert rows_found(numbers(truth[:1000]), np.zeros(1000)) == 6


def table(**noise):
    """`old` is far out on three rows."""
    rng = np.random.default_rng(0)
    y = 100 + 30 * rng.normal(size=400)
    frame = pd.DataFrame({"y": y, **{n: y + sd * rng.normal(size=400) for n, sd in noise.items()}})
    frame.loc[:2, "old"] += 60
    return frame


def check_on(folder, frame, primary="rmse", **sections):
    candidates = {name: {"column": name} for name in frame.columns[1:]}
    metrics = {"primary": primary, "secondary": []}
    report = runs.report_of(folder, frame, candidates=candidates, metrics=metrics, **sections)
    return runs.check_of(report, "dominant_errors")


@pytest.mark.parametrize(
    ("noise", "sections", "verdict"),
    [
        (
            {"new": 3, "b": 3.3},
            {"incumbent": "old"},
            "'new' scored better than the incumbent 'old'",
        ),
        ({"new": 6.1}, {}, "'new' scored worse than 'old'"),
        ({"new": 4.5}, {}, "no clear difference between 'new' and 'old'"),
        ({}, {}, "'old' scored better than the baseline"),
    ],
)
def test_the_verdict_on_mae_is_that_of_a_paired_t_test(tmp_path, noise, sections, verdict):
    frame = table(old=4, **noise)
    check = check_on(tmp_path, frame, **sections)
    assert (check.status, check.headline) == ("warning", True)
    assert verdict in check.message
    if noise:
        gaps = (frame.new - frame.y).abs() - (frame.old - frame.y).abs()
        said = re.search(
            r"difference (\S+), 95% confidence interval (\S+) to (\S+)\)", check.message
        )
        expected = gaps.mean(), *stats.t.interval(0.95, 399, gaps.mean(), stats.sem(gaps))
        figures = [float(each.replace("−", "-")) for each in said.groups()]
        assert figures == pytest.approx(expected, abs=0.06)


def test_no_verdict_is_given_on_a_few_rows(tmp_path):
    frame = table(old=1)[2:27]
    assert "no verdict is given" in check_on(tmp_path, frame).message


def test_it_needs_a_metric_and_errors_that_are_at_risk(tmp_path):
    frame = table(old=4, new=5)
    assert check_on(tmp_path, frame, "mae").status == "not_applicable"
    assert check_on(tmp_path, frame[3:]).status == "passed"


def test_the_median_does_not_pass_for_skill_on_mae(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"y": rng.lognormal(0, 1.5, 1000), "old": rng.normal(1, 0.01, 1000)})
    assert "no clear difference" in check_on(tmp_path, frame).message
