"""The result in brief: the short lines of page 1, a ticket's summary and the terminal's table."""

from pathlib import Path

from faircmp_report.document import labels, numbers
from faircmp_report.document.claims import comparisons, decision_reasons, findings, holdout, verdict
from faircmp_report.document.claims.alerts import alerts, foremost
from faircmp_report.document.claims.health import health
from faircmp_report.document.environment import environment, fill
from faircmp_report.document.section_context import SectionWriter
from faircmp_report.document.view import View, for_templates
from faircmp_report.document.words import clipped, sentences
from faircmp_report.result.report import BASELINE

MOST_ITEMS, MOST_LETTERS = 20, 500  # keeps a ticket comment well under 32,000 characters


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
        comparisons.versus_rival(view),
    )


def _trade_off(view: View) -> str:
    matrix = decision_reasons.no_advantage(view) or decision_reasons.matrix_choice(view, reasons=1)
    if not matrix and view.decision.selected and len(view.scored) > 1 and not view.eligible_prefix:
        matrix = "Cost and ratings did not decide."
    return sentences(decision_reasons.eligibility(view), decision_reasons.shortlist(view), matrix)


def _decision(view: View) -> str:
    decision = view.decision
    if decision.outcome == "none" or view.focus is None:
        hurdle = comparisons.against_baseline(view, view.challenger) if view.challenger else ""
        return sentences(hurdle, decision_reasons.choice(view))
    if decision.outcome == "keep_incumbent":
        return sentences(decision_reasons.choice(view), comparisons.rows_to_settle(view))
    if view.blocked or view.test.failed:
        return decision_reasons.choice(view)
    certainty = sentences(
        comparisons.regret(view),
        decision_reasons.sensitivity(view),
        decision_reasons.few_rows(view),
    )
    return sentences(
        decision_reasons.choice(view), certainty or comparisons.against_baseline(view, view.focus)
    )


def _test_set(view: View) -> str:
    warned = view.test.status == "none" and view.decision.selected  # by an alert
    return sentences("" if warned else holdout.result(view), holdout.earlier_test(view))


def summary(view: View, templates: Path | None = None) -> str:
    found, changes = alerts(view), view.report.changes
    changed = sorted(changes.items, key=lambda item: not item.needs_person) if changes else []
    context = {
        "result": for_templates(view.report),
        "date": numbers.day(view.report.created),
        "health": health(view.report),
        "headline": verdict.headline(view),
        "status": verdict.status(view),
        "lines": brief(view, SectionWriter(view, templates)),
        "table": comparison_rows(view),
        "alerts": [
            (item.topic, clipped(item.text, MOST_LETTERS)) for item in foremost(found, MOST_ITEMS)
        ],
        "more_alerts": len(found[MOST_ITEMS:]),
        "changes": [clipped(item.message, MOST_LETTERS) for item in changed[:MOST_ITEMS]],
        "more_changes": len(changed[MOST_ITEMS:]),
    }
    return fill(environment(templates), "summary.md", context)


def comparison_rows(view: View) -> list[list[str]]:
    names = [*view.everyone, BASELINE]
    scores = [view.score(name) for name in names]
    optional = {
        "± SD": [view.number(score.sd) for score in scores],
        f"{view.confidence} interval": [view.span(score.interval) for score in scores],
    }
    columns = [
        ["Candidate", *map(view.row_name, names)],
        [view.heading(view.primary), *(view.number(score.score) for score in scores)],
        *([head, *cells] for head, cells in optional.items() if set(cells) != {numbers.UNKNOWN}),
        ["Outcome", *(decision_reasons.standing(view, name) for name in view.everyone), ""],
    ]
    return [list(cells) for cells in zip(*columns, strict=True)]
