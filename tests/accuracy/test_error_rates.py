"""The start of the accuracy study: too short for figures, but enough to catch a broken method."""

import pytest
from scipy.stats import binomtest

from benchmarks.accuracy.scenarios import SCENARIOS
from benchmarks.accuracy.study import study
from benchmarks.accuracy.tally import Tally

SHORT = ["unstable", "grouped", "regression", "imported, 3 seeds", "imported, time order"]


@pytest.fixture(scope="module")
def tally():
    found = Tally()
    for scenario in SCENARIOS:
        if scenario.name in SHORT:
            found.include(study(scenario, 16)[0])
    return found


def pooled(tally, claim, column):
    rates = [line[column] for line in tally.rates[claim].values() if column in line]
    return sum(rate.hits for rate in rates), sum(rate.trials for rate in rates)


def test_no_rate_is_shown_to_miss_its_target_and_the_naive_test_is(tally):
    def exceeds(share, claim, column):
        return binomtest(*pooled(tally, claim, column), share, "greater").pvalue < 0.05

    errors = [("better", "faircmp"), ("noise", "faircmp"), ("limit", "equivalent")]
    errors += [("limit", "guardrail"), ("alarm", "test failed"), ("alarm", "shift flagged")]
    assert [error for error in errors if exceeds(0.05, *error)] == []
    assert exceeds(0.05, "better", "naive t")
    assert exceeds(0.7, "power", "found")
    for metric in ("roc_auc", "f1", "rmse"):
        assert binomtest(*pooled(tally, "coverage", metric), 0.93, "less").pvalue > 0.05
