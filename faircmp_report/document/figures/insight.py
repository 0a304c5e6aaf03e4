"""Figures of one model's behaviour: its drivers, their effects, its curves and its residuals."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from faircmp_report.document import numbers
from faircmp_report.document.figures import canvas as c
from faircmp_report.document.figures.curves import Points, line_panel
from faircmp_report.document.view import View
from faircmp_report.result.insight import Curves, Effect, Period, ResidualBin

SQUARE, GAP = 122, 38
_SHARES = {0.0: "0%", 0.5: "50%", 1.0: "100%"}
_CHANCE: c.Look = {"color": c.QUIET, "linewidth": 0.8, "dashes": (3, 2)}


def importance(view: View, names: list[str], columns: list[str]) -> c.Drawing:
    """Draws each column's importance, with the figures of the first of `names` written out."""
    found = [view.candidate(name).importance for name in names]
    notes = [view.number(found[0][column].loss) for column in columns]
    looks, row = c.looks(view.report.candidates), 9 + 4 * len(names)
    with c.canvas(52 + row * len(columns)) as figure:
        axes = c.labelled_rows(figure, [c.label(column, 18) for column in columns], notes, top=18)
        ends = [0.0]
        for turn, (name, losses) in enumerate(zip(names, found, strict=True)):
            shift = 0.26 * (turn - (len(names) - 1) / 2)
            for place, column in enumerate(columns):
                if each := losses.get(column):
                    c.whisker(axes, place + shift, each.loss, each.interval, looks[name], 4.5)
                    ends += [each.loss, *(each.interval or ())]
        axes.set_xlim(*c.padded(ends, 0.03))
        c.rules(axes, [(0, -0.5, 0, len(columns) - 0.5)], color=c.QUIET, linewidth=0.8)
        label = f"{view.heading(view.primary)} lost when the column is shuffled"
        c.x_axis(axes, c.ticks(*axes.get_xlim()), label)
        c.legend(figure, axes.bbox.x0, [(view.in_figure(name), looks[name]) for name in names])
        return c.as_svg(figure)


def effects(view: View, name: str, found: Mapping[str, Effect]) -> c.Drawing:
    """Draws each column's effect in a panel.

    Numbers run across, and levels are rows, so that their names fit.
    """
    look, width = c.looks(view.report.candidates)[name], c.WIDTH / 3
    low, high = c.padded(at for effect in found.values() for at in effect.predictions)
    marks = c.ticks(low, high, 3)
    if view.report.data.has_classes:
        marks = {at: numbers.percent(at, numbers.decimals_for(40 * (high - low))) for at in marks}
    by_class = len({effect.of for effect in found.values()}) > 1
    with c.canvas(112) as figure:
        for place, (column, effect) in enumerate(found.items()):
            left, right = place * width, (place + 1) * width - 16
            c.write(
                figure,
                left,
                105,
                c.label(column, 16 - 7 * by_class)
                + by_class * f", for {c.label(effect.of or '', 5)}",
            )
            if effect.values:
                axes = c.panel(figure, left + c.room_for(marks.values()), right, 16, 18)
                axes.set(xlim=c.padded(effect.values), ylim=(low, high))
                axes.plot(effect.values, effect.predictions, markersize=3.4, **look)
                c.y_axis(axes, marks, "")
                c.x_axis(axes, c.ticks(*axes.get_xlim(), 3), "")
            else:
                _levels(figure, (left, right), effect, look, (low, high), marks)
        return c.as_svg(figure)


def _levels(
    figure: Figure,
    edges: tuple[float, float],
    effect: Effect,
    look: c.Look,
    scale: tuple[float, float],
    marks: dict[float, str],
) -> None:
    levels = [c.label(level, 8) for level in effect.levels[:7]]
    axes = c.panel(figure, edges[0] + c.room_for(levels), edges[1], 16, 18)
    axes.set(xlim=scale, ylim=(len(levels) - 0.5, -0.5))
    for place, level in enumerate(levels):
        c.write(figure, edges[0], c.position(axes, 0, place)[1], level, color=c.QUIET)
        c.whisker(axes, place, effect.predictions[place], None, look, 4.5)
    c.x_axis(axes, {at: marks[at] for at in marks if at in (min(marks), max(marks))}, "")


def ranking_curves(view: View, found: Mapping[str, Curves]) -> c.Drawing:
    """Draws the ROC, precision-recall and gains curves, and marks the threshold in use."""
    looks, rate = c.looks(view.report.candidates), next(iter(found.values())).base_rate
    diagonal = [(0.0, 0.0), (1.0, 1.0)]
    panels = [
        ("False positive rate", "ROC: recall", diagonal),
        ("Recall", "Precision", [(0.0, rate), (1.0, rate)]),
        ("Share of cases flagged", "Gains: recall", diagonal),
    ]
    with c.canvas(SQUARE + 62) as figure:
        for place, (across, up, chance) in enumerate(panels):
            left = 28 + place * (SQUARE + GAP)
            axes = c.panel(figure, left, left + SQUARE, top=32)
            axes.set(xlim=(0, 1), ylim=(0, 1))
            axes.plot(*zip(*chance, strict=True), **_CHANCE)
            for name, curves in reversed(list(found.items())):
                _curve(axes, *_lines_of(curves)[place], looks[name])
            c.x_axis(axes, _SHARES, across)
            c.y_axis(axes, _SHARES, up, left - 28)
        c.legend(figure, 0, [(view.in_figure(name), looks[name]) for name in found])
        return c.as_svg(figure)


def _lines_of(curves: Curves) -> list[tuple[Points, Points]]:
    """Returns each panel's curve, and its point at the threshold in use."""
    used = [point for point in curves.thresholds if point.in_use]
    gains = [(0.0, 0.0), *((each.share, each.captured) for each in curves.gains)]
    return [
        (curves.roc, [(p.false_positive_rate, p.recall) for p in used]),
        (curves.precision_recall, [(p.recall, p.precision) for p in used if p.precision]),
        (
            gains,
            [
                (p.flagged / (p.flagged + p.false_negative + p.true_negative), p.recall)
                for p in used
            ],
        ),
    ]


def _curve(axes: Axes, line: Points, marked: Points, look: c.Look) -> None:
    if len(line) > 1:
        axes.plot(*zip(*line, strict=True), color=look["color"], clip_on=False)
        for x, y in marked:
            axes.plot([x], [y], markersize=6.5, clip_on=False, **look)


def residuals(view: View, name: str, bins: Sequence[ResidualBin]) -> c.Drawing:
    """Draws actual against predicted, and the residuals against predicted."""
    look, xs = c.looks(view.report.candidates)[name], [each.predicted for each in bins]
    scale = c.padded([*xs, *(each.actual for each in bins)])
    spread = c.padded([0, *(end for each in bins for end in each.residual_range)])
    marks, errors = c.ticks(*scale, 3), c.ticks(*spread, 4)
    with c.canvas(SQUARE + 48) as figure:
        left = c.room_for(marks.values())
        axes = c.panel(figure, left, left + SQUARE, top=18)
        axes.set(xlim=scale, ylim=scale)
        axes.plot(scale, scale, **_CHANCE)
        axes.plot(xs, [each.actual for each in bins], markersize=4, linestyle="", **look)
        c.x_axis(axes, marks, "Mean predicted")
        c.y_axis(axes, marks, "Mean actual")

        edge = left + SQUARE + GAP
        axes = c.panel(figure, edge + c.room_for(errors.values()), c.WIDTH - 14, top=18)
        axes.set(xlim=scale, ylim=spread)
        axes.plot(scale, (0, 0), **_CHANCE)
        ranges = [
            (b.predicted, b.residual_range[0], b.predicted, b.residual_range[1]) for b in bins
        ]
        c.rules(axes, ranges, color=look["color"], linewidth=1.2)
        axes.plot(xs, [b.predicted - b.actual for b in bins], markersize=4, linestyle="", **look)
        c.x_axis(axes, c.ticks(*scale, 5), "Mean predicted")
        c.y_axis(axes, errors, "Residual (predicted − actual)", edge)
        return c.as_svg(figure)


def over_time(view: View, name: str, periods: Sequence[Period], up: str) -> c.Drawing:
    lines: list[tuple[str, Points, c.Look]] = [
        ("actual", list(enumerate(p.actual for p in periods)), {"color": c.INK, "marker": ""}),
        (
            view.in_figure(name),
            list(enumerate(p.predicted for p in periods)),
            c.looks(view.report.candidates)[name],
        ),
    ]
    starts = list(enumerate(periods))[:: (len(periods) + 4) // 5]
    with c.canvas(135) as figure:
        axes = line_panel(figure, lines, up)
        c.x_axis(axes, {float(at): period.start for at, period in starts}, "Start of the period")
        return c.as_svg(figure)
