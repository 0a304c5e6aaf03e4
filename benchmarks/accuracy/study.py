"""Runs a scenario's replications."""

from benchmarks.accuracy.gaps import Gaps
from benchmarks.accuracy.replication import Replication
from benchmarks.accuracy.scenarios import Scenario
from benchmarks.accuracy.tally import Tally


def study(scenario: Scenario, replications: int) -> tuple[Tally, float]:
    """The counts, and the true gap as a multiple of the stated detectable size."""
    tally, gaps = Tally(), Gaps(scenario)
    for number in range(replications):
        replication = Replication(scenario, number)
        replication.count(tally)
        gaps.collect(replication.judges)
    return tally, gaps.count(tally)
