"""Forecasts in the long frame, against utilsforecast and the published values of M3."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support.forecasts import DATA, backtest, sections, walks
from support.runs import (
    check_of,
    faircmp,
    naming,
    numbers_in,
    report_of,
    run_command,
    setup_of,
    status_of,
    write_contract,
)
from support.tables import load, real_table

from faircmp_report.document.claims.comparisons import rows_to_settle
from faircmp_report.document.view import View
from faircmp_report.evidence.sample import Sample
from faircmp_report.metrics.catalogue import built_in_metric
from faircmp_report.metrics.forecasts import naive_forecasts, scales
from faircmp_report.predictions import Output
from faircmp_report.shift.measurement import Rows, measure_shifts
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.table.series import Series
from faircmp_report.utils.errors import InputError

HISTORY = walks()
FRAME = backtest(HISTORY)


def loaded(folder, frame=FRAME, history=HISTORY, primary="mase@4", **data):
    given = sections(folder, history, metrics={"primary": primary}, data=data)
    data = given.pop("data")
    data["history"] = str(folder / data["history"])
    return load(frame, sections=given, **data)


def score(dataset, name):
    table = dataset.table
    return built_in_metric(name, None).score(
        table.targets, Output("number", table.frame.good.to_numpy())
    )


def test_the_metrics_agree_with_utilsforecast_and_read_nothing_past_the_cutoff(tmp_path):
    losses = pytest.importorskip("utilsforecast.losses")
    # The history may run past every cutoff, or leave the later values to the table itself.
    for history in (HISTORY.sample(frac=1, random_state=0), HISTORY.query("ds <= 20")):
        dataset = loaded(tmp_path, FRAME.sample(frac=1, random_state=0), history)
        for name, season in {"mase": 1, "mase@4": 4, "rmsse": 1, "rmsse@4": 4}.items():
            theirs = getattr(losses, name.split("@")[0])(FRAME, ["good"], season, HISTORY)
            assert score(dataset, name) == approx(theirs.good.mean(), rel=1e-12)


@pytest.mark.parametrize(("name", "power"), [("mase", 1), ("rmsse", 2)])
def test_a_forecast_counts_by_the_mean_weight_of_its_rows(tmp_path, name, power):
    table = loaded(tmp_path, FRAME.sample(frac=0.8, random_state=0)).table
    rows, draws = table.frame, np.random.default_rng(0).poisson(0.7, (3, len(table))) * 1.0
    errors = (rows.good - table.targets.truth).abs() ** power / scales(table.targets, name)
    found = built_in_metric(name, None).scorer(table.targets, rows.good.to_numpy())(draws)
    for weights, own in zip(draws, found, strict=True):
        each = rows.assign(w=weights, e=weights * errors).groupby(["unique_id", "cutoff"])
        means = each[["w", "e"]].mean().query("w > 0")
        assert own == approx(np.average((means.e / means.w) ** (1 / power), weights=means.w))


@pytest.mark.parametrize("name", ["mase", "rmsse"])
@pytest.mark.parametrize("drawn", [["unique_id"], ["cutoff"], ["unique_id", "cutoff"], ["ds"]])
def test_draws_of_whole_units_score_as_their_rows_do(tmp_path, name, drawn):
    table, rng = (
        loaded(tmp_path, FRAME.sample(frac=0.8, random_state=0)).table,
        np.random.default_rng(0),
    )
    unit, weight = table.frame.groupby(drawn).ngroup().to_numpy(), rng.uniform(0.2, 3, len(table))
    times = rng.poisson(2, (5, unit.max() + 1)) * 1.0
    scorer = built_in_metric(name, None).scorer(table.targets, table.frame.good.to_numpy())
    by_unit = scorer.by_unit(unit, weight, times.shape[1])
    if name == "rmsse" and drawn == ["ds"]:  # such a draw splits a forecast
        assert by_unit is None
    else:
        assert by_unit(times) == approx(scorer(times[:, unit] * weight), nan_ok=True)


def test_the_change_in_the_mean_target_is_taken_on_the_same_series():
    rng = np.random.default_rng(0)
    values = rng.lognormal(0, 1, (100, 1)) * (100 + rng.normal(size=(100, 48)).cumsum(axis=1))

    def change(factor, paired):
        earlier, later = (
            Rows(pd.DataFrame(), side.ravel(), np.arange(100).repeat(24), paired=paired)
            for side in (values[:, :24], factor * values[:, 24:])
        )
        return measure_shifts(earlier, later, {}, 0.95).base_rate

    assert np.ptp(change(1, True).interval) < np.ptp(change(1, False).interval) / 4
    assert [change(factor, True).changed for factor in (1, 1.2)] == [False, True]


def test_theta_is_adopted_over_dampen_on_the_quarterly_series_of_m3(tmp_path):
    published = {"Theta": 1.08677, "ForecastPro": 1.20365, "Dampen": 1.12586}
    path, history = (real_table(f"forecasts/m3_quarterly_{n}.csv") for n in ("forecasts", "train"))
    report = report_of(
        tmp_path,
        data=DATA | {"path": path, "history": history},
        candidates={name: {"column": name} for name in published},
        metrics={"primary": "mase@4", "secondary": []},
        incumbent="Dampen",
    )
    assert {n: c.score("mase@4") for n, c in report.candidates.items()} == approx(
        published, abs=5e-6
    )
    assert (report.decision.selected, report.decision.ready) == ("Theta", True)
    # A paired t test on the series gives -0.0391 (-0.0685, -0.0096); two challengers widen it.
    lead = report.decision.standings["Theta"].incumbent
    assert lead.difference == approx(-0.0391, abs=5e-5)
    assert 1 < np.ptp(lead.interval) / (0.0685 - 0.0096) < 1.2


def seasonal(rng, season, strength, series=12, cycles=5):
    """Drifting series of very different sizes, whose season has a shape of their own."""
    length = cycles * max(season, 6)
    pattern = strength * rng.normal(size=(series, season))[:, np.arange(length) % season]
    drift = 0.2 * rng.normal(size=(series, length)).cumsum(axis=1)
    return 10 ** rng.uniform(0, 4, (series, 1)) * (50 + pattern + drift)


def seasons_tried(values, horizon):
    series, time = np.indices(values.shape).reshape(2, -1)
    points = pd.DataFrame({"series": series, "time": time * 1.0, "value": values.ravel()})
    cutoff = values.shape[1] - 1.0 - horizon
    rows = points[points.time > cutoff].assign(cutoff=cutoff).reset_index(drop=True)
    found = Series(points, are_dates=False).forecasts(rows, [1])
    return [int(name.split()[1]) for name in found if name.startswith("naive")]


@pytest.mark.parametrize("season", [2, 4, 5, 7, 12, 24, 52, 168])
def test_a_season_is_found_in_the_history_alone_and_none_in_a_random_walk(season):
    rng = np.random.default_rng(season)
    for horizon in (1, 3, season + 1):
        values = seasonal(rng, season, 5)
        values[:, -horizon:] = rng.normal(0, 1e9, (len(values), horizon))
        assert seasons_tried(values, horizon) == [1, season]
        assert seasons_tried(seasonal(rng, season, 0), horizon) == [1]


@pytest.mark.parametrize(
    ("frequency", "season", "primary"), [("B", 5, "mae"), ("MS", 12, "mase"), (None, 7, "rmse")]
)
def test_a_forecast_behind_the_seasonal_naive_one_is_not_adopted(
    tmp_path, frequency, season, primary
):
    rng = np.random.default_rng(season)
    values = seasonal(rng, season, 5, series=40)
    values /= values.mean(axis=1, keepdims=True)
    steps = np.arange(values.shape[1])
    times = pd.date_range("2020-01-01", periods=len(steps), freq=frequency) if frequency else steps
    index = pd.MultiIndex.from_product([[f"s{n}" for n in range(40)], times])
    history = index.to_frame(index=False, name=["unique_id", "ds"]).assign(y=values.ravel())
    frame = history[history.ds > times[-5]].assign(cutoff=times[-5])
    frame["good"] = frame.y + rng.normal(0, 0.04, len(frame))
    more = {"metrics": {"primary": primary, "secondary": "median_ae"}}
    given = sections(tmp_path, history, candidates={"good": {"column": "good"}}, **more)
    report = report_of(tmp_path, frame, **given)
    repeated = np.median(abs(values[:, -4:] - values[:, -4 - season : -season]))
    assert report.baseline.metrics["median_ae"].score == approx(repeated)
    assert report.decision.outcome == "none"


def test_a_run_has_horizons_a_naive_baseline_and_later_cutoffs_as_its_test(
    tmp_path, without_documents
):
    frame = backtest(HISTORY, cutoffs=(13, 17, 21, 25))
    a_season_ago = HISTORY.assign(ds=HISTORY.ds + 4, last=HISTORY.y)[["unique_id", "ds", "last"]]
    frame = frame.merge(a_season_ago)
    given = sections(
        tmp_path, HISTORY, design={"test": 0.25}, incumbent="poor", metrics={"secondary": "mae"},
        constraints=[{"metric": "mase", "max_loss": 0.1, "in": {"horizon": 1}}],
    )  # fmt: skip
    ran = run_command(write_contract(tmp_path, frame, **given))
    result, earlier = ran.result, frame[frame.cutoff < 25]
    assert (ran.status, result["decision"]["selected"]) == (0, "good")
    assert (result["data"]["test_rows"], result["test"]["outcome"]) == (36 * 4, "confirmed")
    for name, column in {"baseline": "last", "good": "good"}.items():
        errors = (earlier[column] - earlier.y).abs().groupby(earlier.ds - earlier.cutoff).mean()
        by_horizon = result["candidates"].get(name, result["baseline"])["strata"]["horizon"]
        found = {int(h): each["metrics"]["mae"]["score"] for h, each in by_horizon.items()}
        assert found == approx(errors.to_dict())
    assert faircmp("verify", ran.folder).exit_code == 0


def test_a_constant_or_short_history_has_no_scale_and_a_new_series_is_left_out(tmp_path):
    history = HISTORY.query("unique_id != 's02' and ds <= 20 and (unique_id != 's01' or ds > 17)")
    history = history.assign(y=history.y.mask(history.unique_id == "s00", 5))
    frame = FRAME.query("cutoff == 20")
    setup = setup_of(tmp_path, frame, **sections(tmp_path, history, metrics={"primary": "mase@4"}))
    assert [each.rows for each in setup.summary.excluded] == [4]
    assert "144 rows, 4 were" in next(
        c.message for c in setup.checks if c.code == "missing_history"
    )
    assert "2 of the 35" in next(c.message for c in setup.checks if c.code == "unscaled_series")
    others = loaded(tmp_path, frame.query("unique_id > 's02'"), history)
    assert score(loaded(tmp_path, frame, history), "mase@4") == approx(score(others, "mase@4"))


@pytest.mark.parametrize("frequency", [None, "D", "B", "bh", "W", "MS", "ME", "QE", "YS", "15min"])
def test_a_gap_does_not_shift_the_season_or_the_horizon(frequency):
    times = np.arange(90.0) * 5
    if frequency:
        times = pd.date_range("1990-01-01", periods=90, freq=frequency).as_unit("s").astype(int)
    values = np.random.default_rng(0).normal(size=(2, 90))
    values[0, [3, 20, 21, 22, 78, 79, 83]] = np.nan
    points = pd.DataFrame({"series": np.repeat([0, 1], 90), "time": 1.0 * np.tile(times, 2)})
    points = points.assign(value=values.ravel()).dropna()
    rows = points.loc[[80, 81, 82, 84]].assign(cutoff=float(times[79])).reset_index(drop=True)
    found = Series(points, are_dates=bool(frequency)).forecasts(rows, [4])
    assert (found.horizon.tolist(), set(found.age)) == ([1, 2, 3, 5], {2})
    assert found["naive 4"].tolist() == values[0, [76, 77, 74, 76]].tolist()
    assert found["absolute 4"][0] == approx(np.nanmean(np.abs(values[0, 4:80] - values[0, :76])))


def test_a_history_may_have_a_spreadsheets_dates(tmp_path):
    def dated(days):
        return pd.Timestamp("2023-03-15") + pd.to_timedelta(days, unit="D")

    frame = FRAME.assign(ds=dated(FRAME.ds), cutoff=dated(FRAME.cutoff))
    found = loaded(tmp_path, frame, HISTORY.assign(ds=45000 + HISTORY.ds))
    assert score(found, "mase@4") == approx(score(loaded(tmp_path), "mase@4"))


def test_many_horizons_are_put_into_bands(tmp_path):
    targets = loaded(tmp_path, backtest(HISTORY, [8], horizon=21)).table.targets
    assert list(dict.fromkeys(targets.strata["horizon"]))[::5] == ["1 to 2", "11 to 12", "21"]
    assert naive_forecasts(targets)[4][:6].tolist() == HISTORY.y[[5, 6, 7, 8, 5, 6]].tolist()


@pytest.mark.parametrize(
    ("series", "cutoffs", "in_blocks", "too_small"),
    [
        (36, [20], False, None),
        (36, range(16, 24), False, None),  # they overlap, and so make only two periods
        (36, range(5, 25, 4), True, None),
        (3, range(5, 25, 4), True, None),
        (12, [20], False, "few_units"),
    ],
)
def test_series_and_separate_periods_are_resampled(tmp_path, series, cutoffs, in_blocks, too_small):
    targets = loaded(tmp_path, backtest(HISTORY[: 30 * series], cutoffs)).table.targets
    sample = Sample.of(targets, SplitPlan.single(len(targets)), 0)
    assert (sample.in_time_blocks, sample.too_small) == (in_blocks, too_small)


def test_no_fit_sees_an_outcome_from_after_the_cutoff(tmp_path):
    frame = backtest(HISTORY, range(5, 25))
    setup = setup_of(tmp_path, frame, **sections(tmp_path, HISTORY, candidates=["ridge"]))
    rows, plan = setup.development.frame, setup.plan
    assert all(rows.ds[f.train].max() == rows.cutoff[f.scored].min() for f in plan.folds)
    assert all(rows.unique_id[fold.scored].nunique() == 36 for fold in plan.folds)
    assert rows.ds[plan.final_train].max() == setup.sealed.test.frame.cutoff.min()


def test_a_model_is_scored_on_its_own_series_from_the_end_of_its_training(tmp_path):
    frame, model = (
        backtest(HISTORY, range(5, 25, 2)),
        {"column": "good", "trained_on": {"until": 13}},
    )
    given = sections(tmp_path, HISTORY.query("ds <= 5"), candidates={"good": model})
    rows = setup_of(tmp_path, frame, **given).development
    assert (rows.frame.cutoff.min(), len(rows)) == (13, (frame.cutoff >= 13).sum())
    assert not rows.targets.derived["age"].any()  # the rows that it saw are history


def test_the_last_value_is_no_leak_but_the_outcome_is(tmp_path):
    frame = backtest(HISTORY, range(5, 25, 2), horizon=2).drop(columns=["good", "poor"])
    last = HISTORY.set_index(["unique_id", "ds"]).y[zip(frame.unique_id, frame.cutoff, strict=True)]
    frame = frame.assign(last=last.to_numpy(), revenue=3 * frame.y)
    checks = setup_of(tmp_path, frame, **sections(tmp_path, HISTORY, candidates=["ridge"])).checks
    assert [each.columns for each in checks if each.status == "blocked"] == [["revenue"]]


def test_a_forecast_behind_the_naive_one_is_blocked_under_a_stated_baseline(tmp_path):
    frame = FRAME.query("cutoff == 20")
    frame = frame.assign(good=frame.y + 9 * (frame.good - frame.y))
    more = {"baseline": {"constant": 0}, "candidates": {"good": {"column": "good"}}}
    report = report_of(tmp_path, frame, **sections(tmp_path, HISTORY.query("ds <= 20"), **more))
    assert "naive forecast" in check_of(report, "beaten_by_constant").message
    assert (status_of(report, "beaten_by_constant"), report.decision.ready) == ("blocked", False)


def test_advice_on_sample_size_counts_series(tmp_path):
    frame = FRAME.query("cutoff == 20")
    frame = frame.assign(poor=frame.y + (frame.poor - frame.y) * 0.6)
    report = report_of(tmp_path, frame, **sections(tmp_path, HISTORY, incumbent="poor"))
    needed, present = numbers_in(advice := rows_to_settle(View(report)))
    assert ("series" in advice, present) == (True, 36)
    assert needed == approx(report.decision.rows_needed / 4, rel=0.05)


def test_a_history_that_ends_early_blocks(tmp_path):
    given = sections(tmp_path, HISTORY.query("ds <= 15"))
    checks = setup_of(tmp_path, FRAME.query("cutoff == 20"), **given).checks
    assert [each.code for each in checks if each.status == "blocked"] == ["stale_history"]


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"history": HISTORY.assign(y=np.nan)}, ["no value of any series"]),
        ({"cutoff": None}, ["data.cutoff"]),
        ({"unit": None}, ["data.unit"]),
        ({"frame": FRAME.assign(cutoff=FRAME.cutoff + 1)}, ["72 rows", "not after"]),
        ({"history": HISTORY.assign(y=HISTORY.y / 1000)}, ["disagrees", "units"]),
        ({"history": HISTORY.assign(unique_id=HISTORY.unique_id.str.upper())}, ["letter case"]),
        ({"history": HISTORY.assign(ds=HISTORY.ds // 2)}, ["two values"]),
        ({"history": HISTORY[:30], "frame": FRAME.query("cutoff == 20")}, ["140", "144"]),
    ],
)
def test_what_cannot_be_scaled_is_refused(tmp_path, changes, named):
    with pytest.raises(InputError) as refusal:
        loaded(tmp_path, **changes)
    assert re.match(naming(*named), f"{refusal.value.problem} {refusal.value.hint}")
