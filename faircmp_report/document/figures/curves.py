"""Figures with two scales: calibration, value, cost and history."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime

from matplotlib.axes import Axes

from faircmp_report.document import labels, numbers
from faircmp_report.document.figures import canvas as c
from faircmp_report.document.view import View
from faircmp_report.document.words import capital, clipped, plain
from faircmp_report.result.candidate import Calibration

Points = Sequence[tuple[float, float]]
Line = tuple[str, Points, c.Look]
MOST_MARKERS = 40


@contextmanager
def line_chart(
    lines: Sequence[Line], up: str, height: float = 150, scale: tuple[float, float] | None = None
) -> Iterator[Axes]:
    """Draws named lines, and leaves the x axis to the caller. They are cut off at `scale`."""
    entries = [(name, look) for name, _, look in lines]
    low, high = scale or c.padded(y for _, points, _ in lines for _, y in points)
    marks = c.ticks(low, high, 5)
    with c.canvas(max(height, 52 + c.LINE * len(lines)), c.legend_for(entries)) as figure:
        axes = c.panel(figure, c.room_for(marks.values()), c.right_edge(entries), top=18)
        axes.set_xlim(*c.padded((x for _, points, _ in lines for x, _ in points), 0.02))
        axes.set_ylim(low, high)
        c.y_axis(axes, marks, up)
        for _, points, look in lines:
            every = 1 if len(points) <= MOST_MARKERS else len(points) // 10
            c.line(axes, points, look, markevery=every)
        c.end_labels(axes, [(name, max(low, points[-1][1]), look) for name, points, look in lines])
        yield axes


def finished(axes: Axes, across: str, marks: Mapping[float, str] | None = None) -> c.Svg:
    c.x_axis(axes, c.ticks(*axes.get_xlim()) if marks is None else marks, across)
    return c.as_svg(c.figure_of(axes))


def _with_cut(view: View, axes: Axes, across: str) -> c.Svg:
    """Finishes a chart whose x axis is the score, and marks the cut in use if it lies there."""
    record, (left, right) = view.candidate(view.focus or ""), axes.get_xlim()
    cut = record.curves.cut if record.curves else None
    if cut is None and record.threshold and record.threshold.policy != "top":
        cut = record.threshold.value
    if cut is None or not left <= cut <= right:
        return finished(axes, across)
    c.upright(axes, cut, color=c.INK)
    return finished(axes, f"{across} (the upright line is the cut in use, {numbers.rough(cut)})")


@c.drawn
def value_by_threshold(view: View, names: list[str]) -> c.Svg:
    looks = c.looks_of(view)
    lines = [(view.in_figure(n), view.candidate(n).value_curve, looks[n]) for n in names]
    with line_chart(lines, view.heading("net_value")) as axes:
        return _with_cut(view, axes, "Threshold")


@c.drawn
def net_benefit(view: View, found: Mapping[str, Points], base_rate: float) -> c.Svg:
    """Draws the decision curves per 100 cases, beside those of flagging everyone and no one."""
    looks, cuts = c.looks_of(view), [cut for cut, _ in max(found.values(), key=len)]
    everyone = [(cut, 100 * (base_rate - cut) / (1 - cut)) for cut in cuts]
    lines: list[Line] = [
        *((view.in_figure(n), [(x, 100 * y) for x, y in at], looks[n]) for n, at in found.items()),
        ("flag everyone", everyone, c.REFERENCE),
        ("flag no one", [(cuts[0], 0), (cuts[-1], 0)], {"color": c.INK, "linewidth": 0.8}),
    ]
    scale = -25 * base_rate, 110 * base_rate
    with line_chart(lines, "Net benefit per 100 cases", scale=scale) as axes:
        return _with_cut(view, axes, "Threshold")


@c.drawn
def reliability(view: View, found: Mapping[str, Calibration]) -> c.Svg:
    looks, own = c.looks_of(view), found.get(view.focus or "")
    bars = (
        [(b.predicted, b.interval[0], b.predicted, b.interval[1]) for b in own.bands] if own else []
    )
    lines: list[Line] = [
        (view.in_figure(name), [(said, seen) for said, seen, _ in each.bins], looks[name])
        for name, each in found.items()
    ]
    ends = c.padded((x for _, points, _ in lines for x, _ in points), 0.01)
    lines.append(("calibrated", [(at, at) for at in ends], c.REFERENCE))
    heights = [y for _, points, _ in lines for _, y in points] + [y for b in bars for y in b[1::2]]
    with line_chart(lines, "Observed share", 165, c.padded(heights, 0.04)) as axes:
        c.rules(
            axes, bars, color=looks[view.focus or ""]["color"] if own else c.RULE, linewidth=0.9
        )
        return _with_cut(view, axes, "Predicted probability")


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
        dashed = {"color": c.QUIET, "linestyle": "--", "drawstyle": "steps-post"}
        lines.append(("Limit", [(when.timestamp(), at) for when, at in limit], dashed))
    dates = {when.timestamp(): when for points in series.values() for when, _ in points}
    if not lines:
        with c.canvas(190) as figure:
            return c.as_svg(figure)
    with line_chart(lines, plain(label), 190) as axes:
        return finished(axes, "Date of the run", _date_marks(dates))


def _date_marks(dates: dict[float, datetime]) -> dict[float, str]:
    least_gap = (max(dates) - min(dates)) / 5
    marks: dict[float, str] = {}
    for at in sorted(dates):
        if not marks or at - max(marks) >= least_gap:
            marks[at] = dates[at].date().isoformat()
    return marks


@c.drawn
def score_against_costs(view: View, costs: Mapping[str, Mapping[str, float]]) -> c.Svg:
    """Draws one panel for each cost, on a shared scale of score."""
    names = [name for name in view.scored if any(name in known for known in costs.values())]
    means = {name: view.score(name).score or 0 for name in names}
    looks, (low, high) = c.looks_of(view), c.padded(means.values(), 0.12)
    marks = c.ticks(low, high, 5)
    entries = [(view.in_figure(name), looks[name] | {"linestyle": ""}) for name in names]
    left, right = c.room_for(marks.values()), c.right_edge(entries)
    across = 1 if c.is_narrow() else len(costs)
    step, height = (right - left + 16) / across, max(150, 52 + c.LINE * len(names))
    with c.canvas(height, c.legend_for(entries), len(costs)) as figure:
        for place, (key, known) in enumerate(costs.items()):
            start = left + place % across * step
            axes = c.panel(figure, start, start + step - 16, top=18, place=place)
            axes.set_ylim(low, high)
            _cost_panel(view, axes, key, {n: (math.log10(at), means[n]) for n, at in known.items()})
            c.y_axis(axes, marks, None if place % across else view.heading(view.primary))
        heights = zip(entries, means.values(), strict=True)
        c.end_labels(axes, [(text, mean, look) for (text, look), mean in heights])
        return c.as_svg(figure)


def _cost_panel(view: View, axes: Axes, key: str, points: dict[str, tuple[float, float]]) -> None:
    xs = [x for x, _ in points.values()]
    middle = (min(xs) + max(xs)) / 2
    axes.set_xlim(*c.padded([*xs, middle - 0.36, middle + 0.36], 0.08))
    front = sorted(points[name] for name in view.report.pareto.get(key, []) if name in points)
    if front:
        steps = zip(*front, (axes.get_xlim()[1], front[-1][1]), strict=True)
        axes.plot(*steps, drawstyle="steps-post", **c.REFERENCE)
    looks = c.looks_of(view)
    for name, (x, y) in points.items():
        c.whisker(axes, y, x, None, looks[name], 6.5)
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
