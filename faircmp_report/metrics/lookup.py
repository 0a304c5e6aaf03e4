"""Finds the metrics that a contract names."""

from pathlib import Path

from faircmp_report import usercode
from faircmp_report.contract import Contract
from faircmp_report.contract.rules import is_own
from faircmp_report.metrics.catalogue import ALL_NAMES, MACRO, built_in
from faircmp_report.metrics.metric import Metric, perfect_output
from faircmp_report.metrics.own import own_metric
from faircmp_report.result.decision import MetricInfo
from faircmp_report.table.cases import Cases


def is_metric(name: str) -> bool:
    return name in ALL_NAMES or is_own(name)


def deciding_metrics(aim: Contract) -> list[str]:
    """The primary, and those that a constraint or a criterion names."""
    named = [*(rule.metric or "" for rule in aim.constraints), *(aim.decision.criteria or ())]
    return list(dict.fromkeys([aim.primary, *filter(is_metric, named)]))


def find_metric(name: str, contract: Contract, cases: Cases, folder: Path) -> Metric:
    if is_own(name):
        return own_metric(name, usercode.load(name, folder), cases)
    return built_in(cases.task, contract.metrics.value)[name]


def describe(metric: Metric, cases: Cases) -> MetricInfo:
    return MetricInfo(
        label=metric.label,
        meaning=metric.meaning,
        higher_is_better=metric.higher_is_better,
        best=_best(metric, cases),
        macro=cases.task == "multiclass" and metric.name in MACRO,
        total=metric.total,
        own=metric.own,
    )


def _best(metric: Metric, cases: Cases) -> float | None:
    if metric.scale != "free":
        return float(metric.higher_is_better)
    score = metric.score(cases, perfect_output(cases))
    scale = float(cases.weights.sum()) if metric.total else 1.0
    return None if score != score else round(score * scale, 9)
