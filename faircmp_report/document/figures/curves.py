"""Figures with two scales: calibration, value, cost and history."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from faircmp_report.document import labels, numbers
from faircmp_report.document.figures import canvas as c
from faircmp_report.document.view import View
from faircmp_report.document.words import capital, clipped, plain

Points = Sequence[tuple[float, float]]
MOST_MARKERS = 40


def value_by_threshold(view: View, names: list[str]) -> str:
    looks = c.looks(view.report.candidates)
    lines = [(view.in_figure(n), view.candidate(n).value_curve, looks[n]) for n in names]
    with c.canvas(150) as figure:
        axes = line_panel(figure, lines, "Net value")
        c.x_axis(axes, c.ticks(*axes.get_xlim()), "Threshold")
        used = view.candidate(view.focus or names[0]).threshold
        if used and used.policy != "top" and used.value is not None:
            floor, ceiling = axes.get_ylim()
            c.rules(axes, [(used.value, floor, used.value, ceiling)], color=c.INK, dashes=(3, 2))
            x, y = c.position(axes, used.value, ceiling)
            c.write(figure, x, y + 5, "in use", ha="center")
        return c.as_svg(figure)


def reliability(view: View, lines: Mapping[str, Points]) -> str:
    looks, side = c.looks(view.report.candidates), 115
    scale = c.padded((at for line in lines.values() for point in line for at in point), 0.03)
    marks = c.ticks(*scale, 3)
    with c.canvas(side + 48) as figure:
        left = c.room_for(marks.values())
        axes = c.panel(figure, left, left + side, top=18)
        axes.set(xlim=scale, ylim=scale)
        axes.plot(scale, scale, color=c.QUIET, linewidth=0.8, dashes=(3, 2))
        for name, line in lines.items():
            axes.plot(*zip(*line, strict=True), markersize=4, linewidth=1, **looks[name])
        c.x_axis(axes, marks, "Predicted probability")
        c.y_axis(axes, marks, "Observed share")
        c.end_labels(axes, [(view.in_figure(n), at[-1][1], looks[n]) for n, at in lines.items()])
        return c.as_svg(figure)


def history(
    series: Mapping[str, Sequence[tuple[datetime, float]]],
    label: str,
    limit: Sequence[tuple[datetime, float]] = (),
) -> str:
    series = {name: points for name, points in series.items() if points}
    looks = c.looks(series)
    lines = [
        (clipped(plain(name), 30), [(when.timestamp(), at) for when, at in points], looks[name])
        for name, points in series.items()
    ]
    if limit:
        dashed = {"color": c.QUIET, "marker": "_", "linestyle": "--", "drawstyle": "steps-post"}
        lines.append(("Limit", [(when.timestamp(), at) for when, at in limit], dashed))
    dates = {when.timestamp(): when for points in series.values() for when, _ in points}
    with c.canvas(max(190, 60 + c.LINE * len(lines))) as figure:
        if lines:
            axes = line_panel(figure, lines, plain(label))
            c.x_axis(axes, _date_marks(dates), "Date of the run")
        return c.as_svg(figure)


def _date_marks(dates: dict[float, datetime]) -> dict[float, str]:
    least_gap = (max(dates) - min(dates)) / 5
    marks: dict[float, str] = {}
    for at in sorted(dates):
        if not marks or at - max(marks) >= least_gap:
            marks[at] = dates[at].date().isoformat()
    return marks


def line_panel(figure: Figure, lines: Sequence[tuple[str, Points, c.Look]], up: str) -> Axes:
    low, high = c.padded(y for _, points, _ in lines for _, y in points)
    marks = c.ticks(low, high, 5)
    right = c.WIDTH - 16 - c.room_for(name for name, _, _ in lines)
    axes = c.panel(figure, c.room_for(marks.values()), right, top=18)
    axes.set_xlim(*c.padded((x for _, points, _ in lines for x, _ in points), 0.02))
    axes.set_ylim(low, high)
    c.y_axis(axes, marks, up)
    for _, points, look in lines:
        every = 1 if len(points) <= MOST_MARKERS else len(points) // 10
        xs, ys = zip(*points, strict=True)
        axes.plot(xs, ys, markersize=4, markevery=every, linewidth=1, **look)
    c.end_labels(axes, [(name, points[-1][1], look) for name, points, look in lines])
    return axes


def score_against_costs(view: View, costs: Mapping[str, Mapping[str, float]]) -> str:
    """Draws one panel for each cost, on a shared scale of score."""
    names = [name for name in view.scored if any(name in known for known in costs.values())]
    means = {name: view.score(name).score or 0 for name in names}
    looks, (low, high) = c.looks(view.report.candidates), c.padded(means.values(), 0.12)
    marks = c.ticks(low, high, 5)
    left, right = c.room_for(marks.values()), c.WIDTH - 16 - c.room_for(map(view.in_figure, names))
    width = (right - left + 16) / len(costs)
    with c.canvas(max(150, 52 + c.LINE * len(names))) as figure:
        for place, (key, known) in enumerate(costs.items()):
            axes = c.panel(figure, left + place * width, left + (place + 1) * width - 16, top=18)
            axes.set_ylim(low, high)
            _cost_panel(view, axes, key, {n: (math.log10(at), means[n]) for n, at in known.items()})
            c.y_axis(axes, marks, None if place else view.heading(view.primary))
        c.end_labels(axes, [(view.in_figure(name), means[name], looks[name]) for name in names])
        return c.as_svg(figure)


def _cost_panel(view: View, axes: Axes, key: str, points: dict[str, tuple[float, float]]) -> None:
    xs = [x for x, _ in points.values()]
    middle = (min(xs) + max(xs)) / 2
    axes.set_xlim(*c.padded([*xs, middle - 0.36, middle + 0.36], 0.08))
    front = sorted(points[name] for name in view.report.pareto.get(key, []) if name in points)
    if front:
        steps = zip(*front, (axes.get_xlim()[1], front[-1][1]), strict=True)
        axes.plot(*steps, drawstyle="steps-post", color=c.QUIET, linewidth=0.8, dashes=(3, 2))
    looks = c.looks(view.report.candidates)
    for name, (x, y) in points.items():
        axes.plot([x], [y], markersize=6.5, **looks[name])
    unit = "" if key == "size_bytes" else f"{labels.COSTS[key][1]}, "
    label = f"{capital(labels.criterion(view, key))} ({unit}log scale)"
    c.x_axis(axes, _log_marks(key, *axes.get_xlim()), label)


def _log_marks(key: str, low: float, high: float) -> dict[float, str]:
    steps = (1, 2, 5) if high - low < 1.7 else (1,)
    powers = range(math.floor(low), math.ceil(high) + 1, math.ceil((high - low) / 4))
    values = [step * 10.0**power for power in powers for step in steps]
    return {
        math.log10(value): numbers.byte_size(value).replace(".0 ", " ")
        if key == "size_bytes"
        else numbers.as_written(value)
        for value in values
        if low <= math.log10(value) <= high
    }
