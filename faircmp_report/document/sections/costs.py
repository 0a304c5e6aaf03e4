"""What each candidate costs to run, and how it is rated."""

from collections.abc import Iterator

from faircmp_report.document import labels, numbers
from faircmp_report.document.blocks import Block, Figure, TableBlock, row
from faircmp_report.document.figures import curves
from faircmp_report.document.sections.cells import (
    MOST_PLOTTED,
    candidate_rows,
    known_columns,
    left_off,
)
from faircmp_report.document.view import View
from faircmp_report.document.words import capital, count, sentences, series

RUBRIC = {
    "interpretability": {
        "high": "A reviewer can read the whole model and trace any one prediction by hand.",
        "medium": "Its main drivers can be shown, but one prediction needs a tool to explain.",
        "low": "It can be explained only by approximation, from outside.",
    },
    "deployability": {
        "high": "Small, and simple to carry into any runtime, SQL included.",
        "medium": "Needs its library at run time, on ordinary hardware.",
        "low": "Needs special hardware or services, or must carry all its training rows.",
    },
    "maintainability": {
        "high": "Retrains quickly and predictably, with few settings to look after.",
        "medium": "Retraining needs some tuning and a review.",
        "low": "Sensitive to its settings or seed; retraining needs a specialist.",
    },
}
_LEVELS = ("high", "medium", "low")
_PLOTTED = ("latency_p50_ms", "latency_p99_ms", "size_bytes", "peak_memory_mb", "fit_seconds")


def blocks(view: View) -> Iterator[Block]:
    yield from _costs(view)
    yield from _front(view)
    yield from _ratings(view)


def _cost(view: View, name: str, key: str) -> float | None:
    return getattr(view.candidate(name).cost, key, None)


def _costs(view: View) -> Iterator[Block]:
    costs = {name: cost for name in view.scored if (cost := view.candidate(name).cost)}
    columns = {}
    for key, (label, unit) in labels.COSTS.items():
        values = [_cost(view, name, key) for name in costs]
        if key == "size_bytes":
            values, unit = [value and value / 1000 for value in values], "kB"
        if key == "rows_per_second":
            values = [value and float(f"{value:.2g}") for value in values]
        head = label if label.startswith("p9") else capital(label)
        columns["Rows per second" if key == "rows_per_second" else f"{head} ({unit})"] = (
            numbers.column(values)
        )
    if not costs or not (columns := known_columns(columns)):
        return
    declared = [name for name, cost in costs.items() if cost.source == "declared"]
    calls = max(cost.latency_calls or 0 for cost in costs.values())
    caption = sentences(
        f"Measured one candidate at a time on the machine named in the appendix; latency is from "
        f"up to {calls:,} calls on {count(view.contract.deployment.batch_size, 'row')} each."
        if calls
        else "",
        f"The figures of {view.names(declared)} are declared, not measured." if declared else "",
    )
    rows = candidate_rows(view, list(costs), columns.values())
    yield TableBlock("What each costs to run", ["Candidate", *columns], rows, caption)


def _front(view: View) -> Iterator[Block]:
    costs: dict[str, dict[str, float]] = {}
    on_front = [name for key in _PLOTTED for name in view.report.pareto.get(key, [])]
    shown = view.featured(MOST_PLOTTED, on_front)
    for key in _PLOTTED:
        known = {name: value for name in shown if (value := _cost(view, name, key))}
        second_latency = key == "latency_p99_ms" and costs
        if key in view.report.pareto and len(known) > 1 and len(costs) < 2 and not second_latency:
            costs[key] = known
    if not costs:
        return
    fronts = {labels.criterion(view, key): view.report.pareto[key] for key in costs}
    on = [cost for cost, front in fronts.items() if view.focus in front]
    title = f"{view.heading(view.primary)} against {series(fronts)}"
    if on:
        cheaper = series(on, last="or")
        title = f"No candidate both outscores {view.name(view.focus)} and betters its {cheaper}"
    caption = sentences(
        "The dashed line is the Pareto front: nobody beats those on it in both score and cost.",
        *(f"For {cost} it holds {view.names(front, 4)}." for cost, front in fronts.items()),
        left_off(view, len(shown)),
    )
    yield Figure(title, curves.score_against_costs(view, costs), f"{title}. {caption}", caption)


def _ratings(view: View) -> Iterator[Block]:
    records = [view.candidate(name) for name in view.scored]
    keys = list(dict.fromkeys(key for record in records for key in record.ratings))
    columns = {capital(key): [_rating(view, name, key) for name in view.scored] for key in keys}
    columns["Complexity"] = [_complexity(view, name) for name in view.scored]
    if not records or not (columns := known_columns(columns)):
        return
    defaults = any(rating.default for record in records for rating in record.ratings.values())
    caption = sentences(
        "Ratings are judgements, and high is good." if keys else "",
        "An asterisk marks the family's default, which nobody has reviewed for this case."
        if defaults
        else "",
        "Complexity breaks an exact tie; a count stands in where the effective number of "
        "parameters cannot be worked out."
        if "Complexity" in columns
        else "",
    )
    rows, head = candidate_rows(view, view.scored, columns.values()), ["Candidate", *columns]
    yield TableBlock(
        "How each is rated" if keys else "How complex each is", head, rows, caption, "l" * len(head)
    )
    yield _rubric(view, keys)


def _rating(view: View, name: str, key: str) -> str:
    rating = view.candidate(name).ratings.get(key)
    return rating.level + "*" * rating.default if rating else numbers.UNKNOWN


def _complexity(view: View, name: str) -> str:
    found = view.candidate(name).complexity
    if found is None:
        return numbers.UNKNOWN
    return f"{numbers.fixed(found.value)} {found.measure}{'' if found.exact else ' (a count)'}"


def _rubric(view: View, keys: list[str]) -> TableBlock:
    rows = []
    for key in keys:
        own = view.contract.decision.rubric.get(key, {})
        meanings = {**RUBRIC.get(key, {}), **{str(level): text for level, text in own.items()}}
        rows.append(row(capital(key), *(meanings.get(level, "Not defined.") for level in _LEVELS)))
    return TableBlock(
        "What the ratings mean", ["Rating", *map(capital, _LEVELS)], rows, "", "llll", True
    )
