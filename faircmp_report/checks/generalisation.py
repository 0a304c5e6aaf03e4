"""Checks for signs that the result will not hold: drift, earlier tests and earlier rejections."""

from faircmp_report.checks.context import (
    AfterScoring,
)
from faircmp_report.checks.registry import (
    Finding,
    blocked,
    check,
    not_applicable,
    passed,
    warning,
)
from faircmp_report.result.checks import ANSWER_A_REJECTION
from faircmp_report.result.shift import Reweighting, Shift
from faircmp_report.utils.errors import listing


def large_and_relevant(shifts: dict[str, Shift]) -> list[str]:
    return [name for name, s in shifts.items() if s.flagged and s.band == "large" and s.matters]


@check("shift", AfterScoring)
def check_shift(run: AfterScoring) -> Finding:
    """Blocks or warns when recent rows have drifted from the development rows.

    Compare on recent labelled rows, or set `data.time`. It blocks only if the decision may not
    hold.
    """
    shifts, recent = run.shifts, run.recent
    if recent is None:
        return not_applicable("There are no recent rows and no time column.")
    serious = large_and_relevant(shifts)
    if serious:
        is_backtest = run.board.plan.kind == "time" or recent.source == "latest_window"
        return _serious(serious, recent.reweighting, is_backtest)
    flagged = [name for name, shift in shifts.items() if shift.flagged]
    scores = [name for name, shift in recent.scores.items() if shift.flagged]
    moved = [listing(flagged)] if flagged else []
    moved += [f"the scores of {listing(scores)}"] if scores else []
    moved += ["the target's mean"] if recent.base_rate and recent.base_rate.changed else []
    if not moved:
        message = "No shift in the recent rows is both past PSI 0.1 and more than chance."
        return passed(message)
    message = f"The recent rows have shifted in {', and in '.join(moved)}. Monitor them."
    is_large = any(recent.scores[name].band == "large" for name in scores)
    return warning(message, flagged, headline=is_large)


def _serious(columns: list[str], reweighting: Reweighting | None, backtest: bool) -> Finding:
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
        return blocked(f"{found} {why} {fix}", columns)
    return warning(f"{found} {consequence}", columns, headline=True)


@check("earlier_test", AfterScoring)
def check_earlier_test(run: AfterScoring) -> Finding:
    """Blocks or warns when an earlier test failed, or a similar table's test set was opened.

    Test on fresh rows.
    """
    earlier = run.earlier_test
    if earlier and earlier.failed:
        found = f"'{earlier.selected}' failed a test on this table on {earlier.date.isoformat()}"
        if earlier.selected == run.selected and not run.has_test:
            message = f"{found}, and this run has no test set to clear it. Test it on fresh rows."
            return blocked(message)
        return warning(f"{found}. Say what has changed since.", headline=True)
    if run.lookalike_opened:
        message = (
            "The ledger holds an opening of the test set for a table with this target and these "
            "columns, but recognises none of its rows here. If this is that table after an edit, "
            "its test rows may have been seen: restore the columns, or name a lasting `data.id`. "
            "If these are new cases, say so under `accept`."
        )
        return warning(message, headline=True)
    if earlier:
        return passed("No earlier test on this table failed.")
    return not_applicable("No other test rows of this table were opened.")


@check("earlier_rejection", AfterScoring)
def check_earlier_rejection(run: AfterScoring) -> Finding:
    """Blocks when a document on this table was rejected, and none has been approved since.

    Say under `accept` what has changed. Each rejection needs a new reason.
    """
    if not run.rejections:
        return not_applicable("The ledger holds no open rejection for this table.")
    found = " ".join(run.rejections[:3])
    more = f" Earlier rejections: {len(run.rejections) - 3}." if run.rejections[3:] else ""
    spent = "The contract's answer is older than that. " if run.has_spent_answer else ""
    return blocked(f"{found}{more} {spent}{ANSWER_A_REJECTION}")
