"""The start of the accuracy study: too short for figures, but enough to catch a broken method."""

import pytest
from scipy.stats import binomtest

from benchmarks.accuracy import monitoring
from benchmarks.accuracy.report import pooled
from benchmarks.accuracy.scenarios import SCENARIOS
from benchmarks.accuracy.study import study
from benchmarks.accuracy.tally import Tally

SHORT = ["unstable", "grouped", "regression", "imported, 3 seeds", "imported, time order"]


@pytest.fixture(scope="module")
def tally():
    found = Tally()
    for scenario in SCENARIOS:
        if scenario.name in SHORT:
            found.include(study(scenario, 12))
    return found


@pytest.mark.slow
def test_no_rate_is_shown_to_miss_its_target_and_the_naive_test_is(tally):
    def p(claim, column, share, side):
        rate = pooled(tally, claim, column, SHORT)
        return binomtest(rate.hits, rate.trials, share, side).pvalue

    errors = [("equals", "faircmp"), ("noise", "faircmp"), ("interval", "missed")]
    errors += [("interval", "guardrail"), ("test", "failed"), ("shift", "flagged")]
    assert [error for error in errors if p(*error, 0.05, "greater") < 0.02] == []
    assert p("equals", "naive t", 0.05, "greater") < 0.05
    assert p("interval", "found", 0.3, "greater") < 0.05
    assert p("test", "covers", 0.93, "less") > 0.05
    assert pooled(tally, "interval", "disagree", SHORT).hits == 0


def test_monitoring_shows_a_fall_within_weeks_and_is_quiet_in_calm_years():
    stream = monitoring.STREAMS[1]
    assert sorted(monitoring.wait(stream, number) for number in range(5))[2] <= 45
    assert sum(any(monitoring.Year(stream, n, 365).alarms()) for n in range(5)) <= 1
