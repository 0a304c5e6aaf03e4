"""Page 1: what was decided, why, how sure it is, and what stands between it and sign-off."""

from dataclasses import dataclass, replace

from faircmp_report.document import verdict
from faircmp_report.document.alerts import Alert, alerts, foremost
from faircmp_report.document.blocks import Figure
from faircmp_report.document.brief import brief
from faircmp_report.document.figures import intervals
from faircmp_report.document.view import View
from faircmp_report.document.words import clipped, sentences, series


@dataclass(frozen=True)
class Room:
    """How much page 1 may hold."""

    candidates: int = 8
    alerts: int = 1000
    letters: int = 2000
    density: str = "roomy"
    """A class of the style sheet."""


# Tried in turn until page 1 is one page. The alerts outlast the plot.
ROOMS = (
    Room(),
    Room(density="close"),
    Room(6, 12, 600, "tight"),
    Room(5, 12, 240, "tight"),
    Room(4, 10, 220, "tight"),
    Room(2, 9, 220, "tight"),
    Room(0, 7, 200, "tight"),
    Room(0, 3, 110, "tight"),
)


@dataclass(frozen=True)
class Cover:
    title: str
    headline: str
    lines: list[tuple[str, str]]
    plot: Figure | None
    alerts: list[Alert]
    more_alerts: int
    abridged: bool
    """The alerts follow in full on a later page."""
    density: str


def cover(view: View, room: Room) -> Cover:
    every = alerts(view)
    shown = [
        replace(alert, text=clipped(alert.text, room.letters))
        for alert in foremost(every, room.alerts)
    ]
    return Cover(
        title=clipped(view.report.title, 200),
        headline=verdict.headline(view),
        lines=brief(view),
        plot=_plot(view, view.featured(room.candidates), room.density == "roomy"),
        alerts=shown,
        more_alerts=len(every) - len(shown),
        abridged=shown != every,
        density=room.density,
    )


def _plot(view: View, names: list[str], tall: bool) -> Figure | None:
    if not names:
        return None
    rest = len(view.scored) - len(names)
    banded = view.decision.leader and len(view.scored) > 1
    caption = sentences(
        f"Lines are {view.confidence} intervals." if view.score(names[0]).interval else "",
        "The band reaches from the best eligible score to the margin." if banded else "",
        f"{rest} more under Evidence." if rest else "",
    )
    scores = series(f"{view.short(name)} {view.estimate(view.score(name))}" for name in names)
    return Figure("", intervals.scores(view, names, tall), f"{view.metric}: {scores}.", caption)
