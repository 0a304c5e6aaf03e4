"""Figures over several tables: the forest plot, and each candidate's score in each table."""

import math

from faircmp_report.document import numbers
from faircmp_report.document.claims import tables as claims
from faircmp_report.document.figures import canvas as c
from faircmp_report.document.view import View
from faircmp_report.result.tables import Lead

ROW = 13
_NAME_EMS = 20
_WIDE_CHANGES = (-99, -90, -75, -50, 0, 100, 300, 900, 9900)  # per cent


def shown_tables(view: View, rival: str, most: int) -> list[str]:
    """Orders the tables from the rival's best to its worst. Of too many, it keeps both ends."""
    order = sorted(
        view.compared, key=lambda t: view.sign * view.compared[t].leads[rival].difference
    )
    return order if len(order) <= most else order[: most - most // 2] + order[-(most // 2) :]


@c.drawn
def forest(view: View, rival: str, tables: list[str]) -> c.Svg:
    """Draws the focus minus a rival in each table, then pooled, then for a further table."""
    found = claims.pooled_lead(view, rival)
    assert found and view.focus
    pooled, ahead = found
    leads = [view.compared[table].leads[rival] for table in tables] + [pooled]
    names = [c.label(view.table_in_figure(table), _NAME_EMS) for table in tables]
    names.append(claims.all_tables(view).capitalize() if len(view.compared) > 1 else "Pooled")
    if len(view.compared) < len(view.report.tables):
        names[-1] = "Those compared"
    notes = [_note(view, lead) for lead in leads]
    if ahead:
        names, notes = [*names, "A further table"], [*notes, claims.changes(view, ahead)]
    band = _margin(view)
    values = [at for lead in leads for at in (lead.difference, *(lead.interval or ()))]
    look = c.looks_of(view)[view.focus]
    with c.canvas(38 + c.row_height(ROW) * len(names)) as figure:
        axes = c.labelled_rows(figure, names, notes, chosen=len(tables))
        axes.set_xlim(*c.padded([*values, *(ahead or ()), -band, band]))
        axes.axvspan(-band, band, color=c.BAND, linewidth=0, zorder=0)
        c.upright(axes, 0)
        for place, lead in enumerate(leads[:-1]):
            c.whisker(axes, place, lead.difference, lead.interval, {"color": c.INK, "marker": "s"})
        c.whisker(axes, len(tables), pooled.difference, pooled.interval, look | {"marker": "D"})
        if ahead:
            line = (ahead[0], len(leads), ahead[1], len(leads))
            c.rules(axes, [line], color=look["color"], linewidth=1.6, dashes=(2, 1.2))
        side, first = "right" if view.higher_is_better else "left", view.in_figure(view.focus)
        label = f"{view.heading(view.primary)} against {view.in_figure(rival)}"
        c.x_axis(axes, _marks(view, *axes.get_xlim()), f"{label} ({side} of zero favours {first})")
        return c.as_svg(figure)


def _note(view: View, lead: Lead) -> str:
    spread = f" ({claims.changes(view, lead.interval)})" if lead.interval else ""
    return claims.change(view, lead.difference) + spread


def _margin(view: View) -> float:
    if not view.in_ratios:
        return view.decision.margin
    return math.log1p(view.decision.margin / (view.score(view.focus or "").score or math.inf))


def _marks(view: View, low: float, high: float) -> dict[float, str]:
    if not view.in_ratios:
        return c.ticks(low, high)
    if high - low > 1.5:  # even steps of a percentage would crowd at one end
        marks = {math.log1p(at / 100): f"{numbers.fixed(at)}%" for at in _WIDE_CHANGES}
        return {at: text for at, text in marks.items() if low <= at <= high}
    shares = c.ticks(100 * math.expm1(low), 100 * math.expm1(high))
    return {math.log1p(at / 100): f"{text}%" for at, text in shares.items() if at > -100}


def relative_scores(view: View, name: str) -> list[float]:
    """Gives a candidate's score in each table; an error as a share of the baseline's there."""
    found = [(each.scores[name] or 0.0, each.baseline) for each in view.compared.values()]
    return [score / (naive or 1) if view.in_ratios else score for score, naive in found]


@c.drawn
def spread(view: View, names: list[str]) -> c.Svg:
    """Draws each candidate's score in every table. A table keeps its height from row to row."""
    found, looks = [relative_scores(view, name) for name in names], c.looks_of(view)
    decimals = 2 if view.in_ratios else view.decimals()
    notes = [numbers.span((min(scores), max(scores)), decimals) for scores in found]
    with c.canvas(38 + c.row_height(20) * len(names)) as figure:
        axes = c.labelled_rows(figure, list(map(view.in_figure, names)), notes)
        axes.set_xlim(*c.padded((at for scores in found for at in scores), 0.03))
        for place, (name, scores) in enumerate(zip(names, found, strict=True)):
            heights = [place + 0.6 * ((at + 0.5) / len(scores) - 0.5) for at in range(len(scores))]
            axes.plot(scores, heights, linestyle="", markersize=3.8, **looks[name])
        share = " as a share of the baseline's" if view.in_ratios else ""
        label = f"{view.heading(view.primary)}{share} in each table"
        c.x_axis(axes, c.ticks(*axes.get_xlim()), label)
        return c.as_svg(figure)
