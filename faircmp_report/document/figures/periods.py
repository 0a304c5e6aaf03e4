"""Figures in order of time: the score in each period, and predictions against outcomes."""

from collections.abc import Mapping, Sequence

from faircmp_report.document import labels
from faircmp_report.document.figures import canvas as c
from faircmp_report.document.figures.curves import Line, finished, line_chart
from faircmp_report.document.view import View
from faircmp_report.result.insight import Period

_START = "Start of the period"


def folds_in_order(view: View, names: list[str]) -> c.Svg:
    folds = {name: view.score(name).folds for name in names}
    starts = [period.start for period in view.candidate(view.focus or "").by_period]
    if len(starts) == len(folds[names[0]]):
        return _scores(view, folds, view.heading(view.primary), starts, "Start of the fold")
    numbers = [str(number + 1) for number in range(len(folds[names[0]]))]
    return _scores(view, folds, view.heading(view.primary), numbers, "Fold, in order of time")


@c.drawn
def scores(view: View, names: list[str]) -> c.Svg:
    found = {name: [period.score for period in view.candidate(name).by_period] for name in names}
    starts = [period.start for period in view.candidate(names[0]).by_period]
    up = view.heading(view.primary) + " per 1,000 cases" * view.is_total
    return _scores(view, found, up, starts, _START)


def _scores(
    view: View, found: Mapping[str, Sequence[float | None]], up: str, marks: list[str], across: str
) -> c.Svg:
    looks = c.looks_of(view)
    lines: list[Line] = [
        (view.in_figure(name), points, looks[name])
        for name, each in found.items()
        if (points := [(place, at) for place, at in enumerate(each) if at is not None])
    ]
    with line_chart(lines, f"{up}, {labels.direction(view)}") as axes:
        axes.set_xlim(*c.padded([0, len(marks) - 1], 0.02))
        return finished(axes, across, dict(enumerate(marks)))


@c.drawn
def predicted_and_actual(view: View, name: str, periods: Sequence[Period], up: str) -> c.Svg:
    lines: list[Line] = [
        (
            view.in_figure(name),
            list(enumerate(p.predicted for p in periods)),
            c.looks_of(view)[name],
        ),
        ("actual", list(enumerate(p.actual for p in periods)), {"color": c.INK}),
    ]
    with line_chart(lines, up, 135) as axes:
        return finished(axes, _START, {place: each.start for place, each in enumerate(periods)})
