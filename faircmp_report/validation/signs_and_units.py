"""Refuses a wrong sign or unit in the contract, which would silently select the wrong model."""

from faircmp_report.contract import Contract, LoadedContract
from faircmp_report.contract.goals import goals_by_key
from faircmp_report.contract.rules import Criterion
from faircmp_report.decision.measures import OTHER_MEASURES
from faircmp_report.metrics.decisions import payoffs
from faircmp_report.metrics.lookup import deciding_metrics, find_metric
from faircmp_report.metrics.metric import Metric
from faircmp_report.task.targets import Targets

_AS_SHARE = "Write two points as 0.02."


def check_signs_and_units(source: LoadedContract, targets: Targets) -> None:
    for goal, goal_contract in goals_by_key(source.contract).items():
        names = deciding_metrics(goal_contract)
        metrics = {name: find_metric(name, goal_contract, targets, source.folder) for name in names}
        _refuse_paid_mistakes(source, goal_contract, f"{goal or 'metrics.'}value", targets)
        _refuse_points(source, goal_contract, goal, metrics)
        for name, criterion in (goal_contract.decision.criteria or {}).items():
            key = f"{goal or 'decision.'}criteria.{name}"
            if name in metrics:
                _refuse_reversed(source, key, criterion, metrics[name].higher_is_better)
            elif name in OTHER_MEASURES:
                _refuse_reversed(source, key, criterion, name == "rows_per_second")


def _refuse_paid_mistakes(
    source: LoadedContract, goal_contract: Contract, key: str, targets: Targets
) -> None:
    if goal_contract.metrics.value is None:
        return
    # On average: one customer may well be worth less than the call.
    earned = payoffs(goal_contract.metrics.value, targets).mean(axis=2)
    (left_alone, false_alarm), (missed, found) = earned
    hint = "A cost is negative, as in {true_positive: 500, flagged: -100}."
    if false_alarm > left_alone:
        raise source.error(key, "flagging a negative case earns more than leaving it alone.", hint)
    if missed > found:
        raise source.error(key, "missing a positive case earns more than flagging it.", hint)


def _refuse_points(
    source: LoadedContract, goal_contract: Contract, goal: str, metrics: dict[str, Metric]
) -> None:
    shares = {n for n, metric in metrics.items() if metric.scale == "share" or metric.at_most_one}
    margin = goal_contract.metrics.margin
    if goal_contract.primary in shares and isinstance(margin, float) and margin >= 1:
        problem = (
            f"{goal_contract.primary} runs from 0 to 1, so {margin:g} makes every model equivalent."
        )
        raise source.error(f"{goal or 'metrics.'}margin", problem, _AS_SHARE)
    for place, rule in enumerate(goal_contract.constraints):
        if rule.metric in shares and ((rule.max_loss or 0) >= 1 or (rule.max or 0) > 1):
            problem = f"{rule.metric} runs from 0 to 1, so every model would pass."
            raise source.error(f"{goal}constraints.{place}", problem, _AS_SHARE)


def _refuse_reversed(
    source: LoadedContract, key: str, given: Criterion, higher_is_better: bool
) -> None:
    if given.worst is None or given.best is None or (given.best > given.worst) == higher_is_better:
        return
    direction = "higher" if higher_is_better else "lower"
    raise source.error(
        key, f"{direction} is better, so these reward the worse model.", "Swap them."
    )
