"""The built-in metrics, by name. Each is defined beside its formula."""

from dataclasses import replace

from faircmp_report.contract.fields import TaskName
from faircmp_report.contract.rules import Value
from faircmp_report.metrics import case_scores, decisions, groups, losses, rankings
from faircmp_report.metrics.metric import Metric, MetricFactory

CATALOGUE: dict[str, Metric | MetricFactory] = {
    each.name: each
    for module in (rankings, decisions, losses, case_scores, groups)
    for each in module.METRICS
}


def _entry(name: str) -> Metric | MetricFactory | None:
    """`precision@` is another metric than `precision`."""
    stem, mark, _ = name.partition("@")
    return CATALOGUE.get(stem + mark) or CATALOGUE.get(stem) or CATALOGUE.get(f"{stem}@")


def tasks_of(name: str) -> frozenset[str]:
    """The tasks that a built-in metric suits; none for any other name."""
    return getattr(_entry(name), "tasks", frozenset())


def is_priced(name: str) -> bool:
    """Whether it is made from `metrics.value`, and so may differ between goals."""
    found = CATALOGUE.get(name)
    return isinstance(found, MetricFactory) and found.example is None


def built_in_metric(name: str, value: Value | None) -> Metric:
    """Raises ValueError for a parameter that is missing or wrong."""
    stem, _, parameter = name.partition("@")
    found = _entry(name)
    assert found, "only a built-in metric is looked up here"
    example = getattr(found, "example", None)
    if bool(parameter) != bool(example):
        raise ValueError(f"write it as {stem}@{example}" if example else f"write it as {stem}")
    if isinstance(found, Metric):
        return found
    return replace(found.build(parameter if example else value), name=name, tasks=found.tasks)


def built_in(task: TaskName, value: Value | None) -> dict[str, Metric]:
    """Every metric that suits the task, a parameter at its example."""
    names = [
        f"{name.removesuffix('@')}@{example}"
        if (example := getattr(each, "example", None))
        else name
        for name, each in CATALOGUE.items()
        if task in each.tasks and (value or not is_priced(name))
    ]
    return {name: built_in_metric(name, value) for name in names}
