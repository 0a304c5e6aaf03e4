"""What every figure shares: size, type, colours, markers and direct labels. Units are points."""

import io
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from faircmp_report.document import numbers
from faircmp_report.document.brand import FAMILY, font_path
from faircmp_report.document.columns import text_width
from faircmp_report.document.words import plain

WIDTH = 482
TYPE = 8.5
LINE = 11
INK, QUIET, RULE, GRID, BAND = "#1c2127", "#59626c", "#b8bec6", "#e0e3e7", "#fbefd2"

# Okabe and Ito's colours without the yellow. Seven colours and eight markers give 56 pairs.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
_MARKERS = "osD^vPXp"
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
    "lines.markeredgewidth": 0,
    "lines.solid_capstyle": "butt",
}

Look = dict[str, Any]


def looks(names: Iterable[str]) -> dict[str, Look]:
    return {
        name: {"color": _COLOURS[place % len(_COLOURS)], "marker": _MARKERS[place % len(_MARKERS)]}
        for place, name in enumerate(names)
    }


@cache
def _register_font() -> None:
    font_manager.fontManager.addfont(font_path("regular"))


class Drawing(str):
    """A figure's SVG, which can also be had as a bitmap."""

    _figure: Figure


@contextmanager
def canvas(height: float) -> Iterator[Figure]:
    with _own_style():
        yield Figure(figsize=(WIDTH / 72, height / 72), dpi=72)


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


def as_svg(figure: Figure) -> Drawing:
    stream = io.StringIO()
    blank = dict.fromkeys(("Date", "Creator", "Format", "Type"))
    figure.patch.set_visible(False)
    FigureCanvasSVG(figure).print_svg(stream, metadata=blank)
    svg = stream.getvalue()
    # Several figures share one page, where their groups' ids would repeat.
    drawing = Drawing(re.sub(r'\s*<g id="[^"]*">', "<g>", svg[svg.index("<svg") :]))
    drawing._figure = figure
    return drawing


def as_png(svg: str) -> bytes:
    assert isinstance(svg, Drawing), "only a figure that was drawn here has a bitmap"
    stream = io.BytesIO()
    svg._figure.patch.set_visible(True)  # or its text would vanish on a dark page
    with _own_style():
        FigureCanvasAgg(svg._figure).print_figure(stream, format="png", dpi=200, facecolor="white")
    return stream.getvalue()


def panel(figure: Figure, left: float, right: float, bottom: float = 30, top: float = 6) -> Axes:
    """Adds bare axes, whose edges are given as distances from the figure's left, bottom and top."""
    height = figure.get_figheight() * 72
    box = (left / WIDTH, bottom / height, (right - left) / WIDTH, (height - bottom - top) / height)
    axes = figure.add_axes(box)
    axes.set_axis_off()
    return axes


def write(figure: Figure, x: float, y: float, text: str, **style: Any) -> None:
    """Draws text whose lower-case letters are centred on `y`."""
    figure.text(x / WIDTH, (y - 0.3 * TYPE) / (figure.get_figheight() * 72), text, **style)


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
    for at, text in marks.items():
        write(figure, position(axes, at, floor)[0], box.y0 - 8, text, ha="center", color=QUIET)
    write(figure, (box.x0 + box.x1) / 2, box.y0 - 22, label, ha="center", color=QUIET)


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
    shorter = (whole[:size].rstrip() + "…" for size in range(min(len(whole), 60), -1, -1))
    return whole if text_width(whole) <= ems else next(s for s in shorter if text_width(s) <= ems)


def labelled_rows(figure: Figure, names: list[str], notes: list[str], top: float = 4) -> Axes:
    """Makes axes with a name to the left of each row, and a note to its right."""
    axes = panel(figure, max(48, room_for(names)), WIDTH - room_for(notes) - 8, top=top)
    axes.set_ylim(len(names) - 0.5, -0.5)
    for place, (name, note) in enumerate(zip(names, notes, strict=True)):
        y = position(axes, 0, place)[1]
        write(figure, 0, y, name)
        write(figure, WIDTH - 1, y, note, ha="right")
    return axes


def whisker(
    axes: Axes,
    height: float,
    at: float,
    interval: tuple[float, float] | None,
    look: Look,
    size: float = 6.5,
) -> None:
    if interval:
        axes.plot(interval, (height, height), color=look["color"], linewidth=size / 4.3)
    axes.plot([at], [height], markersize=size, **look)


def legend(figure: Figure, left: float, entries: list[tuple[str, Look]]) -> None:
    """Draws the legend in one line, along the top."""
    height = figure.get_figheight() * 72
    axes = panel(figure, 0, WIDTH, height - 12, 0)
    axes.set(xlim=(0, WIDTH), ylim=(-1, 1))
    left = max(0, min(left, WIDTH - sum(room_for([text]) + 14 for text, _ in entries)))
    for text, look in entries:
        axes.plot([left + 4], [0], **look)
        write(figure, left + 11, height - 6, text)
        left += room_for([text]) + 14


def end_labels(axes: Axes, labels: list[tuple[str, float, Look]]) -> None:
    """Writes names to the right of the axes, each tied to its height and clear of the others."""
    figure, box, edge = figure_of(axes), axes.bbox, axes.get_xlim()[1]
    labels = sorted(labels, key=lambda label: label[1])
    wanted = [position(axes, edge, height)[1] for _, height, _ in labels]
    to_data = axes.transData.inverted().transform
    for (text, height, look), y in zip(labels, _spread(wanted, box.y0, box.y1), strict=True):
        x_data, y_data = to_data((box.x1 + 14, y))
        rules(axes, [(edge, height, x_data, y_data)])
        axes.plot([x_data], [y_data], clip_on=False, **look)
        write(figure, box.x1 + 21, y, text)


def _spread(wanted: list[float], floor: float, ceiling: float) -> list[float]:
    """Moves ascending heights until they are a line apart."""
    placed: list[float] = []
    for height in wanted:
        placed.append(max(height, placed[-1] + LINE if placed else floor))
    for index in reversed(range(len(placed))):
        placed[index] = min(placed[index], ceiling)
        ceiling = placed[index] - LINE
    return placed
