"""Whether a shift in the population stands between the comparison and sign-off."""

from faircmp_report.checks.status import blocked, not_applicable, passed, warning
from faircmp_report.result.data import Check
from faircmp_report.result.shift import Recent, Reweighting, Shift
from faircmp_report.utils.errors import listing


def large_and_relevant(shifts: dict[str, Shift]) -> list[str]:
    return [name for name, s in shifts.items() if s.flagged and s.band == "large" and s.matters]


def check_shift(shifts: dict[str, Shift], recent: Recent | None, *, backtest: bool) -> Check:
    if recent is None:
        return not_applicable("shift", "There are no recent rows and no time column.")
    serious = large_and_relevant(shifts)
    if serious:
        return _serious(serious, recent.reweighting, backtest)
    flagged = [name for name, shift in shifts.items() if shift.flagged]
    scores = [name for name, shift in recent.scores.items() if shift.flagged]
    moved = [listing(flagged)] if flagged else []
    moved += [f"the scores of {listing(scores)}"] if scores else []
    moved += ["the target's mean"] if recent.base_rate and recent.base_rate.changed else []
    if not moved:
        message = "No shift in the recent rows is both past PSI 0.1 and more than chance."
        return passed("shift", message)
    message = f"The recent rows have shifted in {', and in '.join(moved)}. Monitor them."
    is_large = any(recent.scores[name].band == "large" for name in scores)
    return warning("shift", message, flagged, headline=is_large)


def _serious(columns: list[str], reweighting: Reweighting | None, backtest: bool) -> Check:
    found = f"The recent rows show a large shift in {listing(columns)}, which bears on the result."
    if backtest:
        consequence = (
            "The comparison is a backtest in time order, so its scores already face change."
        )
    elif reweighting and reweighting.same_decision:
        consequence = "Reweighted to the recent rows, the comparison gives the same decision."
    else:
        why = "Reweighted to them, the comparison gives another decision."
        if reweighting is None or reweighting.withheld:
            why = "Too few development rows are like them for a reweighted comparison."
        fix = "Compare on recent labelled rows, or in time order with data.time."
        return blocked("shift", f"{found} {why} {fix}", columns)
    return warning("shift", f"{found} {consequence}", columns, headline=True)
