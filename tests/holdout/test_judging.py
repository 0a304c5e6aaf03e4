"""The holdout test fails what its rows show to be wrong, and says when they cannot tell."""

import numpy as np
import pandas as pd
import pytest
from support.runs import report_of, scored_table

from faircmp_report import document

ROWS, TESTED = 1500, 300
IS_TEST = np.arange(ROWS) >= ROWS - TESTED


def judged(folder, frame, names, **sections):
    frame[~IS_TEST].to_csv(folder / "table.csv", index=False)
    frame[IS_TEST].to_csv(folder / "test.csv", index=False)
    candidates = {name: {"column": name} for name in names}
    return report_of(folder, design={"test": "test.csv"}, candidates=candidates, **sections)


def forecasts(before, on_test):
    """The errors of `new` are those of `old`, times these factors."""
    rng = np.random.default_rng(1)
    y, error = rng.normal(100, 30, ROWS), rng.normal(0, 10, ROWS)
    new = y + error * np.where(IS_TEST, on_test, before) + rng.normal(0, 0.1, ROWS)
    return pd.DataFrame({"y": y, "old": y + error, "new": new, "site": np.resize([*"ab"], ROWS)})


@pytest.mark.parametrize(
    ("before", "on_test", "replace_if", "behind"),
    [
        (0.96, 0.96, "better", []),
        (0.96, 1.005, "better", ["old"]),
        (1.0, 1.005, "no_worse", []),
        (1.0, 1.05, "no_worse", ["old"]),
    ],
)
def test_it_is_paired_with_the_incumbent(tmp_path, before, on_test, replace_if, behind):
    rule = {"incumbent": "old", "decision": {"replace_if": replace_if}}
    report = judged(tmp_path, forecasts(before, on_test), ["old", "new"], **rule)
    assert (report.decision.selected, report.test.behind) == ("new", behind)
    assert report.test.outcome == ("failed" if behind else "confirmed")
    assert report.decision.ready is not bool(behind)


def test_a_guardrail_holds_on_the_test_rows_too(tmp_path):
    frame = forecasts(0.9, np.resize([1.05, 0.7], ROWS))
    guardrail = {"metric": "mae", "in": {"site": "a"}, "max_loss": 0.1}
    report = judged(tmp_path, frame, ["old", "new"], incumbent="old", constraints=[guardrail])
    in_a = frame[IS_TEST & (frame.site == "a")]
    result = report.test.limits[0].results["new"]
    assert result.value == pytest.approx(
        ((in_a.new - in_a.y).abs() - (in_a.old - in_a.y).abs()).mean()
    )
    assert (result.status, report.test.behind, report.test.outcome) == ("failed", [], "failed")


@pytest.mark.parametrize(
    ("factor", "status"), [(0.9, "passed"), (1.1, "not_shown"), (1.3, "failed")]
)
def test_a_limit_fails_only_on_its_whole_interval(tmp_path, factor, status):
    frame = forecasts(0.9, factor)
    limit = 1.05 * (frame.old - frame.y)[IS_TEST].abs().mean()
    sections = {"metrics": {"margin": 100}, "constraints": [{"metric": "mae", "max": limit}]}
    report = judged(tmp_path, frame, ["new"], **sections)
    assert report.test.limits[0].results["new"].status == status
    assert report.test.failed is (status == "failed")
    assert ("Constraint in doubt" in document.summary(report)) is (status == "not_shown")


@pytest.mark.parametrize("primary", ["roc_auc", "recall"])
def test_rows_that_cannot_tell_the_choice_from_chance_do_not_confirm_it(tmp_path, primary):
    frame = scored_table(ROWS, model=1).drop(columns="id")
    frame.loc[IS_TEST, "model"] = np.random.default_rng(0).permutation(frame.model[IS_TEST])
    report = judged(tmp_path, frame, ["model"], metrics={"primary": primary, "margin": 0.5})
    assert (report.test.outcome, report.decision.ready) == ("unconfirmed", True)
    assert "passed the holdout test" not in document.summary(report)


def test_a_choice_shown_worse_than_the_baseline_fails_whatever_the_margin(tmp_path):
    report = judged(tmp_path, forecasts(1, 4), ["new"], metrics={"margin": 100})
    assert (report.test.behind, report.test.expectation.contradicted) == (["baseline"], False)
    assert "worse than the baseline" in document.summary(report)
