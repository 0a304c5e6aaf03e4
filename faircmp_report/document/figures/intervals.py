"""Figures with one row for each candidate: scores, folds and paired differences."""

from matplotlib.axes import Axes

from faircmp_report.document import labels
from faircmp_report.document.claims import decision_reasons
from faircmp_report.document.figures import canvas as c
from faircmp_report.document.figures import periods
from faircmp_report.document.view import View
from faircmp_report.result.candidate import Interval
from faircmp_report.result.decision import Pair
from faircmp_report.result.report import BASELINE

ROW = 16
FAR = 1.5  # a baseline this many plot-widths away stands beyond a break in the axis


@c.drawn
def scores(view: View, names: list[str], tall: bool) -> c.Svg:
    found = [view.score(name) for name in names]
    notes = [
        f"{view.number(s.score)} ({view.span(s.interval)})" if s.interval else view.number(s.score)
        for s in found
    ]
    band = _margin_band(view)
    values = [at for s in found for at in (s.score, *(s.interval or ())) if at is not None]
    row = max(22, min(110 / len(names), 40)) if tall and not c.is_narrow() else c.row_height(ROW)
    with c.canvas(48 + row * len(names)) as figure:
        roles = [_role(view, name) for name in names]
        axes = c.labelled_rows(figure, roles, notes, 14, _place_of_focus(view, names))
        marks = _scale_with_baseline(view, axes, [*values, *(band or ())])
        if band:
            axes.axvspan(*band, color=c.BAND, linewidth=0, zorder=0)
        for place, (name, score) in enumerate(zip(names, found, strict=True)):
            _whisker(view, axes, name, place, score.score, score.interval)
        c.x_axis(axes, marks, f"{view.heading(view.primary)} ({labels.direction(view)})")
        return c.as_svg(figure)


def _place_of_focus(view: View, names: list[str]) -> int | None:
    return names.index(view.focus) if view.focus in names else None


def _role(view: View, name: str) -> str:
    roles = [
        "incumbent" if name == view.contract.incumbent else "",
        decision_reasons.picked(view)
        if name == view.decision.selected != view.contract.incumbent
        else "",
        "" if view.decision.standings[name].eligible else "not eligible",
    ]
    role = ", ".join(filter(None, roles))
    return f"{view.in_figure(name)} ({role})" if role else view.in_figure(name)


def _margin_band(view: View) -> Interval | None:
    best = view.score(view.decision.leader).score if view.decision.leader else None
    if best is None or len(view.scored) < 2:
        return None
    margin = view.decision.margin
    return (best - margin, best) if view.higher_is_better else (best, best + margin)


def _scale_with_baseline(view: View, axes: Axes, values: list[float]) -> dict[float, str]:
    """Sets the scale, draws the baseline and returns the ticks."""
    baseline = None if view.baseline_is_floor else view.score(BASELINE).score
    low, high = c.padded(values)
    width = high - low
    if baseline is None:
        axes.set_xlim(low, high)
        return c.ticks(low, high, 5)
    if not low - FAR * width < baseline < high + FAR * width:
        edge, step = (low, -width) if baseline < low else (high, width)
        at = edge + 0.16 * step
        axes.set_xlim(*c.padded([low, high, at], 0.02))
        x, y = c.position(axes, edge + 0.07 * step, axes.get_ylim()[0])
        c.write(c.figure_of(axes), x, y, "//", ha="center", color=c.QUIET)
    else:
        at, (low, high) = baseline, c.padded([*values, baseline])
        axes.set_xlim(low, high)
    c.upright(axes, at, **c.REFERENCE)
    x, y = c.position(axes, at, axes.get_ylim()[1])
    label = f"baseline {view.number(baseline)}"
    c.write_centred(c.figure_of(axes), x, y + 7, label, color=c.QUIET)
    return _possible(view, c.ticks(low, high))


def _possible(view: View, marks: dict[float, str]) -> dict[float, str]:
    """Drops the ticks that lie beyond a perfect score."""
    best = view.report.metrics[view.primary].best
    return {
        at: text for at, text in marks.items() if best is None or view.sign * (at - best) < 1e-9
    }


@c.drawn
def folds(view: View, names: list[str]) -> c.Svg:
    if view.report.splits.kind == "time":
        return periods.folds_in_order(view, names)
    found = [view.score(name) for name in names]
    notes = [f"{view.number(score.score)} ± {view.number(score.sd)}" for score in found]
    looks = c.looks_of(view)
    with c.canvas(38 + c.row_height(ROW) * len(names)) as figure:
        rows = list(map(view.in_figure, names))
        axes = c.labelled_rows(figure, rows, notes, chosen=_place_of_focus(view, names))
        axes.set_xlim(*c.padded((at for score in found for at in score.folds), 0.03))
        for place, (name, score) in enumerate(zip(names, found, strict=True)):
            size = len(score.folds)
            heights = [
                place + ROW / c.row_height(ROW) / 2 * ((fold + 0.5) / size - 0.5)
                for fold in range(size)
            ]
            axes.plot(score.folds, heights, linestyle="", markersize=3.4, **looks[name])
            mean, reach = score.score or 0, 0.4 * ROW / c.row_height(ROW)
            bar = [(mean, place - reach, mean, place + reach)]
            c.rules(axes, bar, color=c.INK, linewidth=1.3, zorder=4)
        marks = _possible(view, c.ticks(*axes.get_xlim()))
        c.x_axis(axes, marks, f"{view.heading(view.primary)} in each fold")
        return c.as_svg(figure)


@c.drawn
def differences(view: View, pairs: list[Pair], notes: list[str]) -> c.Svg:
    """Draws the paired differences with their intervals. Every pair has the same `a`."""
    margin, first = view.decision.margin, view.in_figure(pairs[0].a)
    values = [at for pair in pairs for at in (pair.difference, *(pair.interval or ()))]
    with c.canvas(38 + c.row_height(ROW) * len(pairs)) as figure:
        axes = c.labelled_rows(figure, [view.in_figure(pair.b) for pair in pairs], notes)
        axes.set_xlim(*c.padded([*values, -margin, margin]))
        axes.axvspan(-margin, margin, color=c.BAND, linewidth=0, zorder=0)
        c.upright(axes, 0)
        for place, pair in enumerate(pairs):
            _whisker(view, axes, pair.b, place, pair.difference, pair.interval)
        side = "right" if view.higher_is_better else "left"
        what = "Difference" if c.is_narrow() else f"Difference in {view.metric}"
        label = f"{what} ({side} of zero favours {first})"
        c.x_axis(axes, c.ticks(*axes.get_xlim()), label)
        return c.as_svg(figure)


def _whisker(
    view: View, axes: Axes, name: str, place: int, at: float | None, interval: Interval | None
) -> None:
    c.whisker(axes, place, at or 0, interval, c.looks_of(view)[name])
