"""Figures of one model's behaviour: its drivers, their effects, its curves and its residuals."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes

from faircmp_report.document import numbers
from faircmp_report.document.figures import canvas as c
from faircmp_report.document.figures.curves import Points
from faircmp_report.document.view import View
from faircmp_report.result.insight import Curves, Effect, ResidualBin

HEIGHT, MOST_LEVELS = 165, 7
_SHARES = {0.0: "0%", 0.5: "50%", 1.0: "100%"}
_BLANK = "blank"


@c.drawn
def importance(view: View, names: list[str], columns: list[str]) -> c.Svg:
    """Draws each column's importance, with the figures of the first of `names` written out."""
    found = [view.candidate(name).importance for name in names]
    notes = [view.number(found[0][column].loss) for column in columns]
    rows = [c.label(n, 18) + " (mostly its blanks)" * found[0][n].by_blanks for n in columns]
    looks, own = c.looks_of(view), 9 + 4 * len(names)
    entries = [(view.in_figure(name), looks[name]) for name in names]
    with c.canvas(38 + c.row_height(own) * len(columns), entries) as figure:
        axes = c.labelled_rows(figure, rows, notes)
        ends = [0.0]
        for turn, (name, losses) in enumerate(zip(names, found, strict=True)):
            shift = 0.26 * (turn - (len(names) - 1) / 2) * own / c.row_height(own)
            for place, column in enumerate(columns):
                if each := losses.get(column):
                    c.whisker(axes, place + shift, each.loss, each.interval, looks[name], 3.8)
                    ends += [each.loss, *(each.interval or ())]
        axes.set_xlim(*c.padded(ends, 0.03))
        c.upright(axes, 0)
        label = f"{view.heading(view.primary)} lost when the column is shuffled"
        c.x_axis(axes, c.ticks(*axes.get_xlim()), label)
        return c.as_svg(figure)


@c.drawn
def effects(view: View, name: str, found: Mapping[str, Effect]) -> c.Svg:
    """Draws each column's effect in a panel.

    Numbers run across, and levels are rows, so that their names fit.
    """
    look = c.looks_of(view)[name]
    heights = (at for e in found.values() for at in (*e.predictions, e.blank) if at is not None)
    low, high = c.padded(heights)
    marks = c.ticks(low, high, 3)
    if view.report.data.has_classes:
        marks = {at: numbers.percent(at, numbers.decimals_for(40 * (high - low))) for at in marks}
    by_class = len({effect.of for effect in found.values()}) > 1
    with c.canvas(116, panels=len(found)) as figure:
        for place, (column, effect) in enumerate(found.items()):
            left, right = c.edges(place, len(found))
            names = [c.label(level, 8) for level in effect.levels[:MOST_LEVELS]]
            names += [_BLANK] * (effect.blank is not None)
            room = c.room_for(marks.values() if effect.values else names)
            axes = c.panel(figure, left + room, right, 18, 20, place)
            of = f", for {c.label(effect.of or '', 5)}" * by_class
            title = c.label(column, (right - left - c.room_for([of])) / c.TYPE) + of
            c.write(figure, left, axes.bbox.y1 + 11, title)
            if effect.values:
                axes.set_ylim(low, high)
                _numbers(axes, effect, look)
                c.y_axis(axes, marks, "")
                continue
            axes.set(xlim=(low, high), ylim=(len(names) - 0.5, -0.5))
            shown = zip(names, [*effect.predictions[:MOST_LEVELS], effect.blank], strict=False)
            for row, (level, at) in enumerate(shown):
                c.write(figure, left, c.position(axes, 0, row)[1], level, color=c.QUIET)
                c.whisker(axes, row, at or 0, None, look, 3.8)
            c.x_axis(axes, marks, "")
        return c.as_svg(figure)


def _numbers(axes: Axes, effect: Effect, look: c.Look) -> None:
    """Draws the values as a line, and a blank as a point of its own to their right."""
    low, high = c.padded(effect.values)
    beyond = high + 0.36 * (high - low)
    axes.set_xlim(low, high if effect.blank is None else beyond + 0.12 * (high - low))
    c.line(axes, zip(effect.values, effect.predictions, strict=True), look, markersize=3)
    c.x_axis(axes, c.ticks(low, high, 3), "")
    if effect.blank is not None:
        c.upright(axes, high + 0.16 * (high - low), **c.REFERENCE)
        c.whisker(axes, effect.blank, beyond, None, look, 4.5)
        x = c.position(axes, beyond, 0)[0]
        c.write_centred(c.figure_of(axes), x, axes.bbox.y0 - 8, _BLANK, color=c.QUIET)


@c.drawn
def ranking_curves(view: View, found: Mapping[str, Curves]) -> c.Svg:
    """Draws the ROC, precision-recall and gains curves, and marks the threshold in use."""
    looks, rate = c.looks_of(view), next(iter(found.values())).base_rate
    diagonal = [(0.0, 0.0), (1.0, 1.0)]
    panels = [
        ("False positive rate", "ROC: recall", diagonal),
        ("Recall", "Precision", [(0.0, rate), (1.0, rate)]),
        ("Share of cases flagged", "Gains: recall", diagonal),
    ]
    entries = [(view.in_figure(name), looks[name]) for name in found]
    with c.canvas(HEIGHT, entries, len(panels)) as figure:
        for place, (across, up, chance) in enumerate(panels):
            left, right = c.edges(place, len(panels))
            axes = c.panel(figure, left + 28, right, top=18, place=place)
            axes.set(xlim=(0, 1), ylim=(0, 1))
            axes.plot(*zip(*chance, strict=True), **c.REFERENCE)
            for name, curves in found.items():
                _curve(axes, *_lines_of(curves)[place], looks[name])
            c.x_axis(axes, _SHARES, across)
            c.y_axis(axes, _SHARES, up, left)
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
        c.line(axes, line, look, marker="", clip_on=False)
        for point in marked:
            c.line(
                axes, [point], look, markersize=6, clip_on=False, zorder=look.get("zorder", 2) + 2
            )


@c.drawn
def residuals(view: View, name: str, bins: Sequence[ResidualBin]) -> c.Svg:
    """Draws actual against predicted, and the residuals against predicted."""
    look = c.looks_of(view)[name]
    scale = c.padded(at for each in bins for at in (each.predicted, each.actual))
    spread = c.padded([0, *(end for each in bins for end in each.residual_range)])
    panels = [
        ("Mean actual", scale, scale, [each.actual for each in bins]),
        ("Residual (predicted − actual)", spread, (0, 0), [b.predicted - b.actual for b in bins]),
    ]
    xs = [each.predicted for each in bins]
    with c.canvas(HEIGHT, panels=len(panels)) as figure:
        for place, (up, ends, unbiased, ys) in enumerate(panels):
            (left, right), marks = c.edges(place, len(panels), 28), c.ticks(*ends, 4)
            axes = c.panel(figure, left + c.room_for(marks.values()), right, top=18, place=place)
            axes.set(xlim=scale, ylim=ends)
            axes.plot(scale, unbiased, **c.REFERENCE)
            c.line(axes, zip(xs, ys, strict=True), look, linestyle="")
            c.x_axis(axes, c.ticks(*scale, 5), "Mean predicted")
            c.y_axis(axes, marks, up, left)
        bars = [(b.predicted, b.residual_range[0], b.predicted, b.residual_range[1]) for b in bins]
        c.rules(axes, bars, color=look["color"], linewidth=1.2)
        return c.as_svg(figure)
