"""The history's index page."""

import datetime
from collections import defaultdict
from dataclasses import dataclass
from urllib.parse import quote

from faircmp_report import document
from faircmp_report.approval.diff.changes import changes_since, signature_standing
from faircmp_report.approval.fields import figure
from faircmp_report.approval.nightly.history import History, Night, StoredNight
from faircmp_report.approval.stored import Stored
from faircmp_report.document.brand import brand
from faircmp_report.document.environment import environment
from faircmp_report.document.numbers import moment
from faircmp_report.result import Report, read_report
from faircmp_report.utils.digest import digest
from faircmp_report.utils.files import write_whole


@dataclass(frozen=True)
class _Row:
    night: Night
    date: str
    rows: str
    links: dict[str, str]
    signed: bool
    scores: list[tuple[str, str]]


def write_index(history: History, signed: Stored | None) -> None:
    latest = history.entries[-1]
    report = read_report(latest.folder)
    template = environment().get_template("history.html")
    page = template.render(
        brand=brand(report),
        medium="screen",
        title=report.title,
        headline=document.headline(report),
        readiness=document.readiness(report),
        metric=latest.night.metric,
        checked=moment(datetime.datetime.now(datetime.UTC)),
        sign_off=sign_off(signed, report),
        plot=_plot(history),
        rows=[_row(entry) for entry in reversed(history.entries)],
    )
    write_whole(history.folder / "index.html", page.encode())


def sign_off(signed: Stored | None, report: Report) -> str:
    if not signed:
        return "No run has been signed."
    standing = signature_standing(changes_since(signed, report))
    return f"The run of {moment(signed.report.created)} was {standing}"


def _row(entry: StoredNight) -> _Row:
    files = {"HTML": "report.html", "PDF": "report.pdf"}
    return _Row(
        night=entry.night,
        date=moment(entry.night.created),
        rows=f"{entry.night.rows:,}",
        links={
            label: quote(f"runs/{entry.name}/{file}")
            for label, file in files.items()
            if (entry.folder / file).exists()
        },
        signed=bool(entry.signed_files),
        scores=[(name, figure(score)) for name, score in entry.night.scores.items()],
    )


def _plot(history: History) -> str | None:
    """Returns the plot of the scores.

    It is drawn again only if they changed, to spare matplotlib.
    """
    metric = history.entries[-1].night.metric
    series = defaultdict(list)
    for night in (entry.night for entry in history.entries if entry.night.metric == metric):
        for name, score in night.scores.items():
            series[name].append((night.created, score))
    points = {name: [(str(time), score) for time, score in run] for name, run in series.items()}
    if (scores := digest(metric, points)) != history.state.plot_of:
        plot = document.history_plot(dict(series), metric) if series else None
        history.remember(plot=plot, plot_of=scores)
    return history.state.plot
