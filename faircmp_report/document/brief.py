"""The short lines of page 1 and the ticket."""

from faircmp_report.document import claims, decision_reasons, findings, holdout, labels, numbers
from faircmp_report.document.section_context import SectionWriter
from faircmp_report.document.view import View
from faircmp_report.document.words import sentences
from faircmp_report.result.report import BASELINE


def brief(view: View, writer: SectionWriter) -> list[tuple[str, str]]:
    facts = {
        "evidence": _evidence(view),
        "trade_off": _trade_off(view),
        "choice": sentences(_decision(view), decision_reasons.reversal(view)),
        "test_set": _test_set(view),
        "mistakes": findings.mistakes(view, on_test=True) or findings.mistakes(view, on_test=False),
        "reliance": findings.reliance(view),
    }
    return writer.lines("brief", facts)


def _evidence(view: View) -> str:
    if view.focus is None:
        return f"No candidate has a score for {view.metric}, so there is nothing to compare."
    baseline = None if view.baseline_is_floor else view.score(BASELINE).score
    against = "" if baseline is None else f", against {view.number(baseline)} for the baseline"
    over = f" over {view.report.data.development_rows:,} rows" if view.is_total else ""
    over += "" if view.higher_is_better else " (lower is better)"
    return sentences(
        f"{view.name(view.focus)} scored {view.estimate(view.score(view.focus))} "
        f"on {view.metric}{over}{against}.",
        labels.meaning(view),
        versus_rival(view),
    )


def versus_rival(view: View) -> str:
    """The comparison that the decision rests on; the incumbent's own test, where it has one."""
    if view.focus is None or view.rival is None:
        return ""
    challenger = view.rival if view.focus == view.contract.incumbent else view.focus
    return claims.against_incumbent(view, challenger) or claims.comparison(
        view, claims.main_pair(view)
    )


def _trade_off(view: View) -> str:
    matrix = decision_reasons.no_advantage(view) or decision_reasons.matrix_choice(view, reasons=1)
    if not matrix and view.decision.selected and len(view.scored) > 1 and not view.eligible_prefix:
        matrix = "Cost and ratings did not decide."
    return sentences(decision_reasons.eligibility(view), decision_reasons.shortlist(view), matrix)


def _decision(view: View) -> str:
    decision = view.decision
    if decision.outcome == "none" or view.focus is None:
        hurdle = claims.against_baseline(view, view.challenger) if view.challenger else ""
        return sentences(hurdle, decision_reasons.choice(view))
    if decision.outcome == "keep_incumbent":
        return sentences(decision_reasons.choice(view), claims.rows_to_settle(view))
    if view.blocked or view.test.failed:
        return decision_reasons.choice(view)
    certainty = sentences(
        claims.regret(view), decision_reasons.sensitivity(view), decision_reasons.few_rows(view)
    )
    return sentences(
        decision_reasons.choice(view), certainty or claims.against_baseline(view, view.focus)
    )


def _test_set(view: View) -> str:
    warned = view.test.status == "none" and view.decision.selected  # by an alert
    return sentences("" if warned else holdout.result(view), earlier_test(view))


def earlier_test(view: View) -> str:
    earlier = view.test.earlier
    if earlier is None:
        return ""
    failed = ", which failed it" if earlier.failed else ""
    return (
        f"On {numbers.day(earlier.date)}, the model then chosen, {view.name(earlier.selected)}, "
        f"scored {view.estimate(earlier.score, earlier.primary)} on "
        f"{labels.criterion(view, earlier.primary)} in its test{failed}."
    )
