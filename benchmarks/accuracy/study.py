"""Runs a scenario's replications."""

from benchmarks.accuracy.contenders import source_of
from benchmarks.accuracy.differences import Differences
from benchmarks.accuracy.replication import Replication
from benchmarks.accuracy.scenarios import Scenario
from benchmarks.accuracy.tally import Tally
from benchmarks.accuracy.worlds import STRATUM


def study(scenario: Scenario, replications: int) -> Tally:
    names, guarded = (
        [*scenario.strong[:2], *scenario.weak],
        {"metric": scenario.guarded, "in": STRATUM},
    )
    tally = Tally()
    differences = Differences(scenario.name, source_of(scenario).contract, names, guarded)
    for number in range(replications):
        replication = Replication(scenario, number)
        replication.count(tally)
        differences.collect(replication.judges)
    differences.count(tally)
    return tally
