"""What every figure shares: size, type, colours, markers and direct labels. Units are points."""

import io
import itertools
import math
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any, ParamSpec, cast

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from faircmp_report.document import numbers
from faircmp_report.document.blocks import Drawing
from faircmp_report.document.brand import FAMILY, font_path
from faircmp_report.document.columns import text_width
from faircmp_report.document.figures.svg import simplified
from faircmp_report.document.view import View
from faircmp_report.document.words import plain

WIDTH, NARROW = 482, 280  # of a page's text, and of a drawing that stays legible on a phone
TYPE = 8.5
LINE = 11
INK, QUIET, RULE, GRID, BAND = "#1c2127", "#59626c", "#b8bec6", "#e0e3e7", "#fbefd2"

# The first is the only blue, and none is pale. Six colours and seven markers give 42 pairs.
_COLOURS = ("#0050a0", "#d55e00", "#008a65", "#b3558f", "#59626c", "#9a7400")
_MARKERS = "osD^vPX"
_STYLE: dict[Any, Any] = {
    "font.family": [FAMILY, "sans-serif"],
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": TYPE,
    "text.color": INK,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "faircmp",
    "lines.linewidth": 1.2,
    "lines.markersize": 5,
    "lines.markeredgewidth": 0.9,
    "lines.solid_capstyle": "butt",
}

_FRONT, _BOLD = 3, "bold"  # matplotlib 3.10.0 writes no numeric weight to SVG
_width = ContextVar("width", default=WIDTH)
_Arguments = ParamSpec("_Arguments")

Look = dict[str, Any]
Entries = Sequence[tuple[str, Look]]
REFERENCE: Look = {"color": QUIET, "linewidth": 0.8, "dashes": (3, 2)}


def looks(names: Iterable[str]) -> dict[str, Look]:
    """Makes the first name stand out: it alone is blue, has solid markers and lies in front."""

    def look(place: int) -> Look:
        if not place:
            return {"color": _COLOURS[0], "marker": _MARKERS[0], "zorder": _FRONT}
        colour, marker = (each[1:][(place - 1) % (len(each) - 1)] for each in (_COLOURS, _MARKERS))
        return {"color": colour, "marker": marker, "markerfacecolor": "white"}

    return {name: look(place) for place, name in enumerate(dict.fromkeys(names))}


def looks_of(view: View) -> dict[str, Look]:
    """Gives each candidate one look for the whole document, the model in question first."""
    return looks(filter(None, [view.focus, view.rival, *view.everyone]))


def width() -> int:
    return _width.get()


def is_narrow() -> bool:
    return width() == NARROW


@cache
def _register_font() -> None:
    font_manager.fontManager.addfont(font_path("regular"))
    # Listed as bold, which the fallback font has too, since matplotlib logs any other weight.
    bold = font_manager.FontEntry(
        fname=str(font_path("semibold")), name=FAMILY, weight=_BOLD, size="scalable"
    )
    font_manager.fontManager.ttflist.append(bold)


class Svg(str):
    """SVG text, with the figure that it shows."""

    _figure: Figure


def drawn(draw: Callable[_Arguments, Svg]) -> Callable[_Arguments, Drawing]:
    """Marks a figure that follows `width`, so that it can be drawn for a page and for a phone."""

    @wraps(draw)
    def later(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> Drawing:
        def at_width(narrow: bool) -> Svg:
            token = _width.set(NARROW if narrow else WIDTH)
            try:
                return draw(*arguments, **keywords)
            finally:
                _width.reset(token)

        return Drawing(at_width)

    return later


class Sheet(Figure):
    """A figure whose panels lie below its legend, and on a phone below each other."""

    floors: list[float]
    panel_height: float


@contextmanager
def canvas(height: float, entries: Entries = (), panels: int = 1) -> Iterator[Sheet]:
    """Makes a figure with a legend of `entries`, for panels of this height."""
    lines, stacked = _legend_lines(entries), panels if is_narrow() else 1
    whole = stacked * height + (LINE + 3) * len(lines)
    with _own_style():
        figure = Sheet(figsize=(width() / 72, whole / 72), dpi=72)
        figure.floors = [(stacked - 1 - place % stacked) * height for place in range(panels)]
        figure.panel_height = height
        for number, placed in enumerate(lines):
            _legend_line(figure, whole - 6 - number * (LINE + 3), placed)
        yield figure


def edges(place: int, panels: int, gap: float = 16) -> tuple[float, float]:
    """Gives the left and right edge of one of several panels."""
    if is_narrow():
        return 0, width() - 12
    step = (width() - 12 + gap) / panels
    return place * step, (place + 1) * step - gap


@contextmanager
def _own_style() -> Iterator[None]:
    """Applies our matplotlib settings, so that no matplotlibrc changes a figure."""
    _register_font()
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        # Whoever shows the SVG sets its text, with the system's fonts to fall back on.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def as_svg(figure: Figure) -> Svg:
    stream = io.StringIO()
    blank = dict.fromkeys(("Date", "Creator", "Format", "Type"))
    figure.patch.set_visible(False)
    FigureCanvasSVG(figure).print_svg(stream, metadata=blank)
    svg = Svg(simplified(stream.getvalue()))
    svg._figure = figure
    return svg


def as_png(drawing: Drawing | str) -> bytes:
    assert isinstance(drawing, Drawing), "only a figure that was drawn here has a bitmap"
    figure, stream = cast(Svg, drawing._draw(False))._figure, io.BytesIO()
    figure.patch.set_visible(True)  # or its text would vanish on a dark page
    with _own_style():
        FigureCanvasAgg(figure).print_figure(stream, format="png", dpi=200, facecolor="white")
    return stream.getvalue()


def panel(
    figure: Sheet, left: float, right: float, bottom: float = 30, top: float = 6, place: int = 0
) -> Axes:
    """Adds bare axes, whose edges are distances from the figure's left and the panel's ends."""
    across, up = figure.bbox.size
    floor, height = figure.floors[place] + bottom, figure.panel_height - bottom - top
    axes = figure.add_axes((left / across, floor / up, (right - left) / across, height / up))
    axes.set_axis_off()
    return axes


def write(figure: Figure, x: float, y: float, text: str, **style: Any) -> None:
    """Draws text whose lower-case letters are centred on `y`."""
    figure.text(x / figure.bbox.width, (y - 0.3 * TYPE) / figure.bbox.height, text, **style)


def write_centred(figure: Figure, x: float, y: float, text: str, **style: Any) -> None:
    """Centres text on `x`, as far as the figure's edges allow."""
    text = label(text, width() / TYPE - 1)
    reach = TYPE * text_width(text) / 2 + 1
    write(figure, min(max(x, reach), width() - reach), y, text, ha="center", **style)


def position(axes: Axes, x: float, y: float) -> tuple[float, float]:
    across, up = axes.transData.transform((x, y))
    return float(across), float(up)


def figure_of(axes: Axes) -> Figure:
    assert isinstance(axes.figure, Figure)
    return axes.figure


def rules(axes: Axes, segments: Iterable[tuple[float, float, float, float]], **style: Any) -> None:
    """Draws many straight lines (x0, y0, x1, y1) as one object."""
    gap = float("nan")
    xs, ys = [], []
    for x0, y0, x1, y1 in segments:
        xs += [x0, x1, gap]
        ys += [y0, y1, gap]
    style = {"color": RULE, "linewidth": 0.5, **style}
    axes.plot(xs, ys, clip_on=False, **style)


def line(axes: Axes, points: Iterable[tuple[float, float]], look: Look, **style: Any) -> None:
    """Draws a candidate's line, which is heavier for the one that stands out."""
    weight: Look = {"linewidth": 1.9 if look.get("zorder") == _FRONT else 1, "markersize": 3.8}
    axes.plot(*zip(*points, strict=True), **weight | look | style)


def padded(values: Iterable[float], share: float = 0.06) -> tuple[float, float]:
    values = list(values)
    low, high = min(values), max(values)
    spread = high - low if high - low > 1e-9 * abs(high) else 0
    pad = share * spread or 0.01 * abs(high) or 0.01
    return low - pad, high + pad


def ticks(low: float, high: float, most: int = 6) -> dict[float, str]:
    found = MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high)
    decimals = numbers.decimals_for(found[1] - found[0])
    return {float(at): numbers.fixed(at, decimals) for at in found if low <= at <= high}


def x_axis(axes: Axes, marks: Mapping[float, str], label: str) -> None:
    """Draws the x axis, once the limits are set. matplotlib's own takes several times as long."""
    figure, (left, right), (floor, ceiling) = figure_of(axes), axes.get_xlim(), axes.get_ylim()
    rules(axes, [(at, floor, at, ceiling) for at in marks], color=GRID, zorder=1)
    rules(axes, [(left, floor, right, floor)], color=QUIET)
    box = axes.bbox
    places = {position(axes, at, floor)[0]: text for at, text in marks.items()}
    least = min((abs(b - a) for a, b in itertools.pairwise(places)), default=box.width)
    every = math.ceil((room_for(marks.values()) - 4) / max(1, least))  # so that none overlap
    for x, text in list(places.items())[::every]:
        write_centred(figure, x, box.y0 - 8, text, color=QUIET)
    write_centred(figure, (box.x0 + box.x1) / 2, box.y0 - 22, label, color=QUIET)


def y_axis(axes: Axes, marks: Mapping[float, str], label: str | None, edge: float = 0) -> None:
    """Draws the grid and, given a label, the y axis with that label level above it."""
    figure, (left, right) = figure_of(axes), axes.get_xlim()
    rules(axes, [(left, at, right, at) for at in marks], color=GRID, zorder=1)
    if label is None:
        return
    for at, text in marks.items():
        write(figure, axes.bbox.x0 - 5, position(axes, left, at)[1], text, ha="right", color=QUIET)
    write(figure, edge, axes.bbox.y1 + 10, label, color=QUIET)


def room_for(labels: Iterable[str]) -> float:
    return TYPE * max(map(text_width, labels), default=0) + 8


def label(text: str, ems: float) -> str:
    """Cuts a user's name for a column or level to fit."""
    whole = unicodedata.normalize("NFC", plain(text))
    shorter = (whole[:size].rstrip() + "…" for size in range(min(len(whole), 120), -1, -1))
    return whole if text_width(whole) <= ems else next(s for s in shorter if text_width(s) <= ems)


def row_height(height: float) -> float:
    """On a phone, a row's name and note take a line of their own."""
    return height + (LINE + 2) * is_narrow()


def labelled_rows(
    figure: Sheet, names: list[str], notes: list[str], top: float = 4, chosen: int | None = None
) -> Axes:
    """Makes axes with a name and a note for each row: beside it, or on a phone above it."""
    if is_narrow():
        axes = panel(figure, 8, width() - 8, top=top)
        lift = (LINE + 2) / (axes.bbox.height / len(names)) / 2  # in rows
    else:
        axes = panel(figure, max(48, room_for(names)), width() - room_for(notes) - 8, top=top)
        lift = 0
    axes.set_ylim(len(names) - 0.5 - lift, -0.5 - lift)
    for place, (name, note) in enumerate(zip(names, notes, strict=True)):
        y = position(axes, 0, place - 0.5 - lift)[1] - 8 if lift else position(axes, 0, place)[1]
        style: Look = {"weight": _BOLD if place == chosen else "normal"}
        if lift:  # the plot's upright lines pass behind the text
            style["bbox"] = {"facecolor": "white", "linewidth": 0, "pad": 1}
        write(figure, 0, y, label(name, (width() - room_for([note])) / TYPE), **style)
        write(figure, width() - 1, y, note, ha="right", **style)
    return axes


def upright(axes: Axes, at: float, **style: Any) -> None:
    floor, ceiling = axes.get_ylim()
    rules(axes, [(at, floor, at, ceiling)], **{"color": QUIET, "linewidth": 0.8} | style)


def whisker(
    axes: Axes,
    height: float,
    at: float,
    interval: tuple[float, float] | None,
    look: Look,
    size: float = 5.5,
) -> None:
    stands_out = look.get("zorder") == _FRONT
    if interval:
        weight = size / (2.6 if stands_out else 5)
        axes.plot(interval, (height, height), color=look["color"], linewidth=weight)
    axes.plot([at], [height], markersize=size * (1.2 if stands_out else 0.9), **look)


def _legend_lines(entries: Entries) -> list[list[tuple[float, str, Look]]]:
    lines: list[list[tuple[float, str, Look]]] = []
    left = math.inf
    for text, look in entries:
        if left + room_for([text]) + 10 > width():
            lines.append([])
            left = 0
        lines[-1].append((left, text, look))
        left += room_for([text]) + 22
    return lines


def _legend_line(figure: Sheet, y: float, placed: list[tuple[float, str, Look]]) -> None:
    for left, text, look in placed:
        _key(figure, left + 7, y, look)
        write(figure, left + 18, y, text)


def _key(figure: Figure, x: float, y: float, look: Look) -> None:
    xs = [(x + step) / figure.bbox.width for step in (-6, 0, 6)]
    ys = [y / figure.bbox.height] * 3
    figure.add_artist(Line2D(xs, ys, markevery=[1], markersize=4.5, **look))


def legend_for(entries: Entries) -> Entries:
    """Gives the legend of a figure that has `end_labels` wherever there is room for them."""
    return entries if is_narrow() else ()


def right_edge(entries: Entries) -> float:
    return width() - (8 if is_narrow() else 24 + room_for(text for text, _ in entries))


def end_labels(axes: Axes, labels: list[tuple[str, float, Look]]) -> None:
    """Writes names to the right of the axes, each tied to its height and clear of the others."""
    if is_narrow():
        return
    figure, box, edge = figure_of(axes), axes.bbox, axes.get_xlim()[1]
    labels = sorted(labels, key=lambda label: label[1])
    wanted = [position(axes, edge, height)[1] for _, height, _ in labels]
    to_data = axes.transData.inverted().transform
    for (text, height, look), y in zip(labels, _spread(wanted, box.y0, box.y1), strict=True):
        x_data, y_data = to_data((box.x1 + 10, y))
        rules(axes, [(edge, height, x_data, y_data)])
        _key(figure, box.x1 + 17, y, look)
        weight = _BOLD if look.get("zorder") == _FRONT else "normal"
        write(figure, box.x1 + 26, y, text, weight=weight)


def _spread(wanted: list[float], floor: float, ceiling: float) -> list[float]:
    """Moves ascending heights until they are a line apart."""
    placed: list[float] = []
    for height in wanted:
        placed.append(max(height, placed[-1] + LINE if placed else floor))
    for index in reversed(range(len(placed))):
        placed[index] = min(placed[index], ceiling)
        ceiling = placed[index] - LINE
    return placed
