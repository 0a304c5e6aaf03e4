import copy
import json
from types import SimpleNamespace

import pytest
from support.approval import OWNER, VALIDATOR, faircmp, result_of
from support.runs import numbers_in

from faircmp_report.approval.diff.changes import diff, differences
from faircmp_report.approval.nightly.alerts import alerts
from faircmp_report.document.words import one_line
from faircmp_report.result import Report
from faircmp_report.utils.progress import Progress


@pytest.fixture
def runs(original):
    old = result_of(original)
    return old, copy.deepcopy(old)


def changes(old, new):
    found = differences(Report.model_validate(old), Report.model_validate(new))
    return [(change.topic, change.needs_person, change.message) for change in found]


def urgent(old, new):
    return [message for _, needs_person, message in changes(old, new) if needs_person]


def test_a_run_does_not_differ_from_its_signed_copy(original, approved):
    said = faircmp("diff", approved / "report.pdf", original).stdout
    found = diff(approved / "report.pdf", original, Progress())
    assert (found.items, found.signed_by, found.stale) == ([], [OWNER, VALIDATOR], False)
    assert OWNER in said and VALIDATOR in said


def test_another_decision_needs_a_person_and_makes_the_sign_off_stale(approved, draft):
    said = faircmp("diff", approved, draft / "report.pdf", status=4).stdout
    found = diff(approved, draft / "report.pdf", Progress())
    assert (found.items[0].topic, found.items[0].needs_person, found.stale) == (
        "decision",
        True,
        True,
    )
    assert all(one_line(change.message) in said for change in found.items)
    assert any("Churn" in c.message and "/approve @everyone" in c.message for c in found.items)
    assert [400, 80, 400, 0] in [numbers_in(c.message) for c in found.items if c.topic == "data"]
    assert "stale" in said


def test_an_edited_run_is_compared_with_a_warning_and_is_not_covered(approved, report):
    result = result_of(report)
    result["decision"]["selected"] = "blunt"
    (report / "result.json").write_text(json.dumps(result))
    ran = faircmp("diff", approved, report, status=4)
    assert str(report) in ran.stderr
    assert diff(approved, report, Progress()).stale


@pytest.mark.parametrize(("score", "side"), [(0.849, "within"), (0.851, "beyond")])
def test_a_score_is_set_against_its_uncertainty(score, side, runs):
    # Half-widths of 0.03 and 0.04 give 0.05.
    for run, (middle, half) in zip(runs, [(0.8, 0.03), (score, 0.04)], strict=True):
        scored = {"score": middle, "interval": [middle - half, middle + half]}
        run["candidates"]["sharp"]["metrics"]["roc_auc"] = scored
    ((topic, wakes, message),) = changes(*runs)
    assert (topic, wakes, numbers_in(message)) == ("scores", False, [0.8, score, 0.05])
    assert "sharp" in message and side in message


def test_versions_columns_and_shift_wake_nobody(runs):
    old, new = runs
    old["environment"]["versions"]["numpy"], new["environment"]["versions"]["numpy"] = "2.0", "2.1"
    new["data"]["columns"]["age"] = {"role": "numeric", "missing": 0}
    new["shift"]["age"] = {"psi": 0.4, "flagged": True, "band": "large", "p_adjusted": 0.001}
    shift, data, versions = found = changes(old, new)
    assert [change[:2] for change in found] == [
        ("shift", False),
        ("data", False),
        ("versions", False),
    ]
    assert "'age'" in shift[2] and "'age'" in data[2] and "numpy" in versions[2]
    assert (numbers_in(shift[2]), numbers_in(versions[2])) == ([0.4], [2.0, 2.1])


@pytest.mark.parametrize(("name", "wakes"), [("sharp", True), ("blunt", False)])
def test_a_failed_constraint_needs_a_person_if_its_model_is_at_stake(name, wakes, runs):
    for run, status, value in zip(runs, ("passed", "failed"), (0.8, 0.6), strict=True):
        results = {name: {"status": status, "value": value}}
        limit = {"metric": "recall", "min": 0.7}
        run["decision"]["constraints"] = [{"constraint": limit, "results": results}]
    ((topic, needs_person, message),) = changes(*runs)
    assert (topic, needs_person, sorted(numbers_in(message))) == ("constraints", wakes, [0.6, 0.7])
    assert name in message and "recall" in message
    assert not urgent(*reversed(runs))


def test_monitoring_that_stops_wakes_someone_once_even_on_a_first_night(runs):
    old, new = runs
    watched = {"selected": "sharp", "frozen_on": "2027-01-04", "rows": 90, "metrics": {}}
    watched["model"] = 4
    new["test"]["monitoring"] = {**watched, "unavailable": "a column is gone"}
    (message,) = urgent(old, new)
    assert "sharp" in message and "a column is gone" in message
    assert not urgent(new, new)
    assert alerts(SimpleNamespace(entries=[]), None, Report.model_validate(new))[0] == [message]


def test_a_block_is_new_by_its_code_and_columns_and_not_by_its_figures(runs):
    def blocked(run, message, *columns):
        check = {"code": "leak", "status": "blocked", "message": message, "columns": columns}
        return {**run, "checks": [check]}

    old, _ = runs
    first = blocked(old, "AUC 0.998.", "a")
    (message,) = urgent(old, first)
    assert "leak" in message and "AUC 0.998." in message
    assert not urgent(first, blocked(old, "AUC 0.999.", "a"))
    assert urgent(first, blocked(old, "AUC 0.998.", "a", "b"))
    assert ("checks", False, True) in [(t, w, "leak" in said) for t, w, said in changes(first, old)]


def matrix(run, selected, scores, latencies):
    """Contributions are the score, and minus a hundredth of the latency."""
    rows = [("roc_auc", scores, 1), ("latency_p50_ms", latencies, -0.01)]
    run["decision"].update(selected=selected, passed=["sharp", "blunt"], matrix=[])
    for criterion, values, worth in rows:
        cells = {
            name: {"raw": raw, "value": 0.5, "contribution": raw * worth}
            for name, raw in zip(("sharp", "blunt"), values, strict=True)
        }
        anchors = {"weight": 0.5, "worst": 0, "best": 1, "log": False}
        run["decision"]["matrix"].append({"criterion": criterion, **anchors, "cells": cells})


@pytest.mark.parametrize(
    ("scores", "latencies", "wakes"),
    [
        ((0.9, 0.9), (1.2, 1.0), False),
        ((0.9, 0.9), (2.5, 1.0), True),
        ((0.9, 0.91), (1.2, 1.0), True),
    ],
    ids=["timing noise", "much slower", "scores moved"],
)
def test_a_choice_that_only_timing_noise_tipped_wakes_nobody(scores, latencies, wakes, runs):
    old, new = runs
    matrix(old, "sharp", (0.9, 0.9), (1.0, 1.1))
    matrix(new, "blunt", scores, latencies)
    assert [change[:2] for change in changes(old, new)] == [("decision", wakes)]


def test_a_flip_that_began_as_noise_wakes_someone_when_it_gains_a_cause(runs, tmp_path):
    run, history = runs[0], SimpleNamespace(entries=[])

    def night(selected, scores, latencies):
        matrix(run, selected, scores, latencies)
        raised, sets_choice = alerts(history, None, Report.model_validate(run))
        folder = tmp_path / str(len(history.entries))
        folder.mkdir()
        (folder / "result.json").write_text(json.dumps(run))
        kept = SimpleNamespace(
            folder=folder, night=SimpleNamespace(sets_choice=sets_choice, concerns=[])
        )
        history.entries.append(kept)
        return len(raised)

    assert night("sharp", (0.9, 0.9), (1.0, 1.1)) == 0
    assert night("blunt", (0.9, 0.9), (1.2, 1.0)) == 0
    assert night("sharp", (0.9, 0.9), (1.0, 1.2)) == 0
    assert night("blunt", (0.9, 0.9), (1.2, 1.0)) == 0
    assert night("blunt", (0.9, 0.95), (1.2, 1.0)) == 1
    assert night("blunt", (0.9, 0.96), (1.2, 1.0)) == 0
