"""The evidence on whether the result will hold: shift and robustness."""

from collections.abc import Iterator

from faircmp_report.document import numbers
from faircmp_report.document.blocks import Block, Cell, Row, TableBlock, TextBlock, row
from faircmp_report.document.sections.cells import by_candidate, candidate_row, with_interval
from faircmp_report.document.view import View
from faircmp_report.document.words import count, named, sentences, series
from faircmp_report.result.shift import Recent, Reweighting, Shift

MOST_SHIFTS, QUIET_SHIFTS = 20, 5
_WITHHELD = {
    "few_effective_rows": "too few rows resemble the recent ones",
    "outside_support": "some recent rows resemble no development row",
}


def blocks(view: View) -> Iterator[Block]:
    if recent := view.report.recent:
        yield _shift(view, recent)
        if recent.reweighting:
            yield _reweighted(view, recent.reweighting)
    yield from _robustness(view)


def _shift(view: View, recent: Recent) -> TableBlock:
    shifts = sorted(view.report.shift.items(), key=lambda item: (not item[1].flagged, -item[1].psi))
    flagged = sum(shift.flagged for _, shift in shifts)
    shown = shifts[: min(MOST_SHIFTS, max(flagged, QUIET_SHIFTS))]
    rows = [_shift_row(name, shift) for name, shift in shown]
    rows += [
        _shift_row(f"Predictions of {view.short(name)}", recent.scores[name])
        for name in view.featured(5)
        if name in recent.scores
    ]
    source = "recent rows" if recent.source == "file" else "latest rows"
    caption = sentences(
        f"Population stability index (PSI) of the {recent.rows:,} {source} against "
        f"{recent.reference_rows:,} earlier ones. A shift is flagged when PSI passes 0.1 and "
        "chance cannot explain it; from 0.25 it is large.",
        f"These are the first {len(shown)} of {len(shifts)}." if len(shown) < len(shifts) else "",
        "Where a bin was empty, 0.5 was added to every count."
        if any(shift.smoothed for _, shift in shown)
        else "",
        _base_rate(view, recent),
    )
    title = (
        f"{flagged} of {count(len(shifts), 'column')} {'has' if flagged == 1 else 'have'} shifted"
    )
    head = ["Column", "PSI", "Adjusted p", "Finding"]
    return TableBlock(
        title if flagged else "No shift in the columns is detected", head, rows, caption, "lrrl"
    )


def _shift_row(name: str, shift: Shift) -> Row:
    finding = Cell("Not flagged", tone="quiet")
    if shift.flagged:
        matters = ", in a column that matters" if shift.matters else ""
        finding = Cell(f"{shift.band.capitalize()} shift{matters}", tone="warn")
    return row(name, numbers.fixed(shift.psi, 3), numbers.p_value(shift.p_adjusted), finding)


def _base_rate(view: View, recent: Recent) -> str:
    rate = recent.base_rate
    if rate is None:
        return ""
    what = "base rate" if view.report.data.has_classes else "mean target"
    decimals = numbers.decimals_for((rate.interval[1] - rate.interval[0]) / 6 or 0.01)
    before, after = (numbers.fixed(at, decimals) for at in (rate.reference, rate.recent))
    return (
        f"The {what} went from {before} to {after}, "
        f"{'more than chance explains' if rate.changed else 'which chance can explain'} "
        f"(interval of the change {numbers.span(rate.interval, decimals)})."
    )


def _reweighted(view: View, found: Reweighting) -> Block:
    how = (
        f"Development rows were weighted to resemble the recent ones in "
        f"{series(map(named, found.columns), 4)}. That leaves an effective "
        f"{count(found.effective_rows, 'row')}; the largest weight is "
        f"{numbers.rough(found.largest_weight)}."
    )
    if found.withheld:
        why = f"No verdict is given, because {_WITHHELD[found.withheld]}."
        return TextBlock(
            "The comparison cannot be reweighted to the recent rows", [sentences(how, why)]
        )
    answer = view.name(found.selected) if found.selected else "no model"
    outcome = "the decision is the same" if found.same_decision else f"the answer becomes {answer}"
    rows = [
        candidate_row(
            view, n, [with_interval(view, view.score(n)), with_interval(view, found.scores[n])]
        )
        for n in view.scored
        if n in found.scores
    ]
    caption = f"{how} It assumes that the outcome depends on the features as before."
    head = ["Candidate", "As observed", "Reweighted"]
    return TableBlock(f"Reweighted to the recent rows, {outcome}", head, rows, caption)


def _robustness(view: View) -> Iterator[Block]:
    found = {name: known for name in view.scored if (known := view.candidate(name).robustness)}
    if not found:
        return
    losses = {
        "Loss under noise": [view.number(loss.noise_loss) for loss in found.values()],
        "Loss under missing cells": [view.number(loss.missing_loss) for loss in found.values()],
    }
    shared = next(iter(found.values()))
    caption = (
        f"{view.heading(view.primary)} lost when the numeric features get noise of "
        f"{numbers.percent(shared.noise_sd)} of their SD, or "
        f"{numbers.percent(shared.missing_share)} of the cells are blanked."
    )
    yield by_candidate(view, "What damaged inputs cost", list(found), losses, caption)
