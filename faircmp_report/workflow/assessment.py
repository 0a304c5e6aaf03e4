"""From predictions to evidence and a decision, for the main goal and the others."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from faircmp_report.contract import Contract
from faircmp_report.contract.goals import for_goal
from faircmp_report.contract.rules import Value
from faircmp_report.decision.rule import decide
from faircmp_report.evidence import overview
from faircmp_report.evidence.gathering import baseline_entry, gather
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.metrics.lookup import deciding_metrics, find_metric
from faircmp_report.metrics.metric import Metric
from faircmp_report.predictions import Entry
from faircmp_report.result.candidate import Candidate
from faircmp_report.result.decision import AggregationView, Decision, MetricInfo, Pair
from faircmp_report.result.report import BASELINE
from faircmp_report.table import Cases

MetricsFor = Callable[[Contract, list[str]], dict[str, Metric]]


@dataclass(frozen=True)
class Assessment:
    """Its fields are those of `Report`."""

    metrics: dict[str, MetricInfo]
    candidates: dict[str, Candidate]
    baseline: Candidate
    pairs: list[Pair]
    pareto: dict[str, list[str]]
    aggregation: list[AggregationView]
    decision: Decision
    goals: dict[str, Decision]


def metric_finder(cases: Cases, folder: Path) -> MetricsFor:
    """Gives one object for one metric, so that goals share its scores."""
    found: dict[tuple[str, Value | None], Metric] = {}

    def metric(aim: Contract, name: str) -> Metric:
        key = (name, aim.metrics.value if name == "net_value" else None)
        if key not in found:
            found[key] = find_metric(name, aim, cases, folder)
        return found[key]

    return lambda aim, names: {name: metric(aim, name) for name in names}


def shown_metrics(contract: Contract) -> list[str]:
    """The primary, the secondary ones, then those that a constraint or a goal needs."""
    names = [contract.primary, *(contract.metrics.secondary or ()), *deciding_metrics(contract)]
    for goal in contract.goals:
        # A goal's net value may be at its own prices, and so stands only in its own answer.
        names += [n for n in deciding_metrics(for_goal(contract, goal)) if n != "net_value"]
    return list(dict.fromkeys(names))


def assess(
    contract: Contract, board: Scoreboard, entries: dict[str, Entry], metrics_for: MetricsFor
) -> Assessment:
    metrics = metrics_for(contract, shown_metrics(contract))
    everyone = {BASELINE: baseline_entry(contract, board)} | entries
    evidence = gather(contract, board, metrics, everyone)
    decision, pairs = decide(contract, evidence)
    records = {
        name: record.model_copy(update={"eligible": decision.standings[name].eligible})
        for name, record in evidence.candidates.items()
    }
    records = overview.with_details(
        contract, board, metrics, everyone, records | {BASELINE: evidence.baseline}
    )
    baseline, infos, goals = records.pop(BASELINE), dict(evidence.metrics), {}
    for name in contract.goals:
        goals[name], theirs = decide_for(for_goal(contract, name), board, entries, metrics_for)
        infos |= {key: info for key, info in theirs.items() if key not in infos}
    primary = metrics[contract.primary]
    rivals = {name: entry for name, entry in entries.items() if name != BASELINE}
    return Assessment(
        metrics=infos,
        candidates=records,
        baseline=baseline,
        pairs=pairs,
        pareto=overview.pareto_fronts(records, primary),
        aggregation=overview.aggregation_views(contract, board, primary, rivals),
        decision=decision,
        goals=goals,
    )


def decide_for(
    aim: Contract, board: Scoreboard, entries: dict[str, Entry], metrics_for: MetricsFor
) -> tuple[Decision, dict[str, MetricInfo]]:
    """The decision alone, with no more scores than it needs."""
    strata = list(dict.fromkeys(rule.stratum[0] for rule in aim.constraints if rule.stratum))
    aim = aim.model_copy(update={"data": aim.data.model_copy(update={"strata": strata})})
    everyone = entries | {BASELINE: baseline_entry(aim, board)}
    evidence = gather(aim, board, metrics_for(aim, deciding_metrics(aim)), everyone)
    return decide(aim, evidence)[0], evidence.metrics
