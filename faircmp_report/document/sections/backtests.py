"""The back-tests: the score by period, calibration, score bands and net benefit."""

from faircmp_report.document import numbers
from faircmp_report.document.blocks import Cell, Row, row
from faircmp_report.document.figures import curves
from faircmp_report.document.figures import periods as in_time
from faircmp_report.document.sections.cells import Facts, candidate_row
from faircmp_report.document.view import View
from faircmp_report.result.backtest import Band, PeriodScore
from faircmp_report.result.candidate import Calibration

_FITS = ("observed_over_expected", "intercept", "slope")
_FINDINGS = {"too_low": Cell("Too low", tone="warn"), "too_high": Cell("Too high", tone="warn")}


def periods(view: View) -> Facts:
    found = {name: known for name in view.finalists if (known := view.candidate(name).by_period)}
    own = found.get(view.focus or "", [])
    scores = [period.score for period in own if period.score is not None]
    if len(scores) < 2:
        return None
    decimals = view.decimals_per_1000() if view.is_total else view.decimals()
    rival = view.rival if view.rival in found else next(iter([*found][1:]), None)
    leads = [
        view.sign * (ours.score - theirs.score)
        for ours, theirs in zip(own, found.get(rival or "", []), strict=False)
        if ours.score is not None and theirs.score is not None
    ]

    def cell(period: PeriodScore) -> Cell:
        interval = numbers.span(period.interval, decimals) if period.interval else ""
        return Cell(numbers.fixed(period.score, decimals), interval)

    return {
        "overtaken": view.candidate(view.focus or "").overtaken,
        "rival": rival,
        "compared": len(leads),
        "ahead": sum(lead > 1e-12 for lead in leads),
        "behind": sum(lead < -1e-12 for lead in leads),
        "range": numbers.span((min(scores), max(scores)), decimals),
        "per_1000": view.is_total,
        "shown": [view.short(name) for name in found],
        "rows": [
            row(_dates(each[0]), numbers.fixed(each[0].rows), *map(cell, each))
            for each in zip(*found.values(), strict=True)
        ],
        # Where the folds are the periods, the variability plot already shows them in order.
        "plot": view.report.splits.kind != "time" and in_time.scores(view, list(found)),
    }


def _dates(period: PeriodScore) -> str:
    return period.start if period.start == period.end else f"{period.start} to {period.end}"


def calibration(view: View) -> Facts:
    found = {name: known for name in view.scored if (known := view.candidate(name).calibration)}
    if not found:
        return None
    shown = [name for name in view.featured(2) if name in found] or list(found)[:2]
    first = view.focus if view.focus in shown else shown[0]
    own = found[first]
    return {
        "first": first,
        "own": own,
        "decimals": _decimals(own),
        "fits": {key: _fit(own, key) for key in _FITS if getattr(own, key) is not None},
        "others": {name: each for name, each in found.items() if name != first},
        "rows": [
            _calibration_row(view, name, each) for name, each in found.items() if each.verdict
        ],
        "plot": curves.reliability(view, {name: found[name] for name in shown}),
    }


def _decimals(found: Calibration) -> int:
    """The decimals of a percentage: more for a rare outcome."""
    return min(4, max(1, numbers.decimals_for(100 * (found.predicted or 1), 2)))


def _fit(found: Calibration, key: str) -> Cell:
    interval = found.intervals.get(key)
    return Cell(
        numbers.fixed(getattr(found, key), 2), numbers.span(interval, 2) if interval else ""
    )


def _calibration_row(view: View, name: str, found: Calibration) -> Row:
    verdict = str(found.verdict).replace("_", " ").capitalize()
    tone = {"acceptable": "good", "unclear": "quiet"}.get(str(found.verdict), "warn")
    cells: list[str | Cell] = [*(_fit(found, key) for key in _FITS), numbers.fixed(found.ece, 3)]
    return candidate_row(view, name, [*cells, Cell(verdict, tone=tone)])


def bands(view: View) -> Facts:
    found = view.candidate(view.focus).calibration if view.focus else None
    if not (found and found.bands[1:] and view.report.data.is_binary):
        return None

    def cells(band: Band) -> list[str | Cell]:
        predicted, observed, low, high = (
            numbers.percent(at, _decimals(found))
            for at in (band.predicted, band.observed, *band.interval)
        )
        doubt = "Possibly low" if band.predicted < band.observed else "Possibly high"
        is_inside = band.interval[0] <= band.predicted <= band.interval[1]
        finding = _FINDINGS.get(
            band.finding or "", Cell("In line", tone="quiet") if is_inside else Cell(doubt)
        )
        p = "> 0.999" if band.p > 0.999 else numbers.p_value(band.p)
        if is_inside and band.observed in (0, 1):  # the test would doubt even a prediction of that
            p = numbers.UNKNOWN
        return [numbers.fixed(band.rows), predicted, observed, f"{low} to {high}", p, finding]

    return {
        "is_faulted": found.verdict not in ("acceptable", "unclear"),
        "off": sum(band.finding is not None for band in found.bands),
        "rows": [row(str(number), *cells(band)) for number, band in enumerate(found.bands, 1)],
    }


def net_benefit(view: View) -> Facts:
    known = {name: view.candidate(name).curves for name in view.finalists}
    found = {
        name: each.net_benefit for name, each in known.items() if each and each.net_benefit[1:]
    }
    if not (view.focus in found and (own := known[view.focus])):
        return None
    # The longest stretch of thresholds over which it beats both rules that need no model.
    stretches: list[list[float]] = [[]]
    for cut, benefit in own.net_benefit:
        if benefit > max(0, (own.base_rate - cut) / (1 - cut)) + 1e-6:
            stretches[-1].append(cut)
        else:
            stretches.append([])
    longest = max(stretches, key=len)
    return {
        "useful": longest and [numbers.as_written(at) for at in (longest[0], longest[-1])],
        "plot": curves.net_benefit(view, found, own.base_rate),
    }
