"""What each candidate costs to run, and how it is rated."""

from faircmp_report.document import labels, numbers
from faircmp_report.document.figures import curves
from faircmp_report.document.sections.cells import MOST_PLOTTED, Facts
from faircmp_report.document.view import View

_PLOTTED = ("latency_p50_ms", "latency_p99_ms", "size_bytes", "peak_memory_mb", "fit_seconds")
_FEWEST_CALLS = {"latency_p95_ms": 20, "latency_p99_ms": 100}  # else it is the slowest call


def costs(view: View) -> Facts:
    found = {name: cost for name in view.scored if (cost := view.candidate(name).cost)}
    if not found:
        return None
    plotted = _plotted(view)
    fronts = {labels.criterion(view, key): view.report.pareto[key] for key in plotted}
    return {
        "costed": list(found),
        "columns": {key: _column(view, list(found), key) for key in labels.COSTS},
        "calls": max(cost.latency_calls or 0 for cost in found.values()),
        "declared": [name for name, cost in found.items() if cost.source == "declared"],
        "fronts": fronts,
        "unbeaten_on": [cost for cost, front in fronts.items() if view.focus in front],
        "plot": plotted and curves.score_against_costs(view, plotted),
        "left_off": max(0, len(view.scored) - MOST_PLOTTED),
    }


def _cost(view: View, name: str, key: str) -> float | None:
    return getattr(view.candidate(name).cost, key, None)


def _column(view: View, names: list[str], key: str) -> list[str]:
    def shown(name: str) -> float | None:
        if (value := _cost(view, name, key)) is None:
            return None
        if key == "rows_per_second":
            return float(f"{value:.2g}")
        return value / 1000 if key == "size_bytes" else value

    calls = (_cost(view, name, "latency_calls") for name in names)
    too_few = any(number and number < _FEWEST_CALLS.get(key, 0) for number in calls)
    return [] if too_few else numbers.column(map(shown, names))


def _plotted(view: View) -> dict[str, dict[str, float]]:
    """Picks up to two costs to plot, if one is traded against the score among three or more."""
    plotted: dict[str, dict[str, float]] = {}
    pareto = view.report.pareto
    shown = view.featured(MOST_PLOTTED, [name for key in _PLOTTED for name in pareto.get(key, [])])
    for key in _PLOTTED:
        known = {name: value for name in shown if (value := _cost(view, name, key))}
        second_latency = key == "latency_p99_ms" and plotted
        if key in pareto and len(known) > 2 and len(plotted) < 2 and not second_latency:
            plotted[key] = known
    return plotted if any(len(pareto[key]) > 1 for key in plotted) else {}


def rubric(view: View) -> Facts:
    records = [view.candidate(name) for name in view.scored]
    keys = dict.fromkeys(key for record in records for key in record.ratings)
    return {
        "ratings": {key: [_rating(view, name, key) for name in view.scored] for key in keys},
        "complexity": [_complexity(view, name) for name in view.scored],
        "defaults": any(each.default for record in records for each in record.ratings.values()),
    }


def _rating(view: View, name: str, key: str) -> str:
    rating = view.candidate(name).ratings.get(key)
    return rating.level + "*" * rating.default if rating else numbers.UNKNOWN


def _complexity(view: View, name: str) -> str:
    found = view.candidate(name).complexity
    return f"{numbers.fixed(found.value)} {found.measure}" if found else numbers.UNKNOWN
