"""What page 1 says of the model's errors, its drivers and its governance."""

import pandas as pd
import pytest
from support.documents import changed, compared, html_of, report_of, section_of, table, text_of

from faircmp_report import document


def summary_with(task="binary", test=None, **fields):
    report = report_of("adopt", task)
    plain = report.candidates["plain"].model_dump(mode="json") | fields
    return document.summary(changed(report, candidates={"plain": plain}, test=test or {}))


def line(summary, topic):
    return summary.replace("`", "").split(f"**{topic}:** ")[1].split("\n")[0]


def test_errors_are_counted_on_the_test_rows_or_else_in_validation():
    counts = {"no": {"no": 900.4, "yes": 99.6}, "yes": {"no": 165.5, "yes": 208.5}}
    for on_test, rows in (({"plain": counts}, "test"), ({}, "validation")):
        text = line(summary_with(test={"confusion": on_test}, confusion=counts), "Errors")
        assert text == (
            f"In the {rows} rows, y was “yes” in 374 cases: the model found 208 and missed 166. "
            "It raised 100 false alarms among the other 1,000."
        )


@pytest.mark.parametrize(("interval", "biased"), [((20, 60), True), ((-1, 81), False)])
def test_a_regressions_errors_are_in_its_units_and_bias_needs_its_interval(interval, biased):
    found = report_of("adopt", "regression").test.residuals["plain"].model_dump()
    found |= {"mae": 1500, "median_error": 1234, "p90_error": 5678}
    found["bias"] = {"value": 40, "interval": interval}
    text = line(summary_with("regression", {"residuals": {"plain": found}}), "Errors")
    assert "within 1,230 of the actual y, and nine in ten within 5,680" in text
    assert ("40 too high" in text) is biased


@pytest.mark.parametrize(
    ("losses", "opening"),
    [
        ({"a": (0.05, 0.01), "b": (0.2, 0.1)}, "Above all b: shuffling it costs 0.200"),
        ({"a": (0.15, 0.1), "b": (0.2, 0.1), "c": (0.1, -0.1)}, "Chiefly b and a."),
        ({"a": (0.15, -0.1), "b": (0.2, 0.1), "c": (0.1, 0.05)}, "Chiefly b, a and c."),
        ({"a": (0.3, -0.1), "b": (0.01, -0.1)}, "No single column is shown to matter"),
        ({}, "Not measured"),
    ],
)
def test_drivers_are_named_as_far_as_shown_and_always_questioned(losses, opening):
    importance = {key: {"loss": at, "interval": (low, 1)} for key, (at, low) in losses.items()}
    text = line(summary_with(importance=importance), "Relies on")
    assert text.startswith(opening)
    assert "known at the moment of decision" in text


@pytest.mark.parametrize(
    ("contract", "warning"),
    [
        ({"purpose": None, "governance": {}}, "no purpose or owner stated"),
        ({"purpose": None, "governance": {"intended_use": "Calls."}}, "no owner stated"),
        ({"governance": {"owner": "Risk", "review_by": "2020-01-01"}}, "review overdue"),
    ],
)
def test_missing_governance_is_a_warning(contract, warning):
    assert document.readiness(changed(report_of("adopt"), contract=contract)).endswith(
        f"{warning}."
    )


def test_groups_rules_and_the_calendar_reach_the_page():
    days = pd.date_range("2024-01-01", periods=600)
    frame = table("binary", 600).assign(sex=["f", "m", "m"] * 200, day=days)
    contract = {
        "data": {"protected": ["sex"], "time": "day"},
        "design": {
            "folds": 3,
            "test": {"last": "100 days"},
            "gap": "14 days",
            "threshold": {"top": "20%"},
        },
        "candidates": {"tree": {"family": "tree", "params": {"max_depth": 2}}},
    }
    report = compared(contract, frame)
    page, tree = html_of(report), report.candidates["tree"]
    evidence, plan = (text_of(section_of(page, part)) for part in ("evidence", "plan"))
    for level, group in tree.groups["sex"].levels.items():
        assert f"{level} {group.rows} {group.base_rate:.0%}" in evidence
    assert tree.terms.rules[0].conditions[0].text in evidence
    in_use = next(point for point in tree.curves.thresholds if point.in_use)
    assert f"Top 20% {in_use.flagged:.0f} " in evidence
    assert all(text in plan for text in ("gap of 14 days", "last 100 days", report.data.period[0]))
