"""Each candidate against the constraints, the shortlist, the baseline and the incumbent."""

from collections.abc import Iterator

from faircmp_report.contract.rules import Constraint
from faircmp_report.document import claims, decision_reasons, labels, numbers
from faircmp_report.document.blocks import Block, Cell, TableBlock, row
from faircmp_report.document.sections.cells import candidate_row, candidate_rows
from faircmp_report.document.view import View
from faircmp_report.document.words import capital, count, sentences, spelt
from faircmp_report.result.decision import ConstraintResult, ConstraintRow, Hurdle

_OUTCOMES = {
    "passed": ("Met", "good"),
    "failed": ("Missed", "bad"),
    "not_shown": ("Not shown", "warn"),
    "unknown": ("Unknown", "warn"),
}


def constraints(view: View) -> Iterator[Block]:
    found = view.decision.constraints
    if not found or not view.scored:
        return
    eligible = len(decision_reasons.eligible(view))
    everyone, verb = count(len(view.everyone), "candidate"), "meet" if eligible > 1 else "meets"
    title = f"{eligible or 'None'} of {everyone} {verb} every constraint"
    caption = sentences(
        "A limit is judged on the estimate; its interval is in brackets.",
        "A guardrail shows the difference from the incumbent and is judged on the interval, so "
        "“not shown” does not pass."
        if any(item.constraint.max_loss is not None for item in found)
        else "",
    )
    yield constraint_table(view, title, found, view.scored, caption)


def constraint_table(
    view: View, title: str, found: list[ConstraintRow], names: list[str], caption: str = ""
) -> TableBlock:
    rules = [capital(labels.constraint(view, item.constraint)) for item in found]
    cells = [
        [_outcome(view, item.constraint, item.results.get(n)) for n in names] for item in found
    ]
    if len(names) > max(len(found), 4):
        return TableBlock(title, ["Candidate", *rules], candidate_rows(view, names, cells), caption)
    rows = [row(rule, *outcomes) for rule, outcomes in zip(rules, cells, strict=True)]
    return TableBlock(title, ["Constraint", *map(view.short, names)], rows, caption)


def _outcome(view: View, rule: Constraint, result: ConstraintResult | None) -> Cell:
    if result is None:
        return Cell(numbers.UNKNOWN)
    word, tone = _OUTCOMES[result.status]
    if not isinstance(result.value, float | int):
        return Cell(word, result.value or "", tone)
    key = rule.metric or ""
    decimals = labels.constraint_decimals(view, rule, result)
    figure = numbers.fixed(result.value, decimals, signed=rule.max_loss is not None)
    interval = f" ({numbers.span(result.interval, decimals)})" if result.interval else ""
    return Cell(word, labels.with_unit(key, figure) + interval, tone)


def progress(view: View) -> Iterator[Block]:
    decision = view.decision
    if not view.scored:
        return
    standings = [decision.standings[name] for name in view.everyone]
    tested = {
        "Against the baseline": [standing.baseline for standing in standings],
        "Against the incumbent": [standing.incumbent for standing in standings],
    }
    hurdles = {
        head: [_hurdle(view, hurdle) for hurdle in found]
        for head, found in tested.items()
        if any(found)
    }
    verdicts = {cell.text.partition(":")[0] for cells in hurdles.values() for cell in cells}
    rows = [
        candidate_row(view, name, [decision_reasons.standing(view, name), *cells])
        for name, *cells in zip(view.everyone, *hurdles.values(), strict=True)
    ]
    size = len(decision.shortlist)
    title = f"{spelt(size)} {'candidates were' if size > 1 else 'candidate was'} shortlisted"
    caption = sentences(
        decision_reasons.shortlist(view),
        f"Differences in {view.metric} have {view.confidence} intervals." if hurdles else "",
        claims.how_intervals_hold(view) if hurdles else "",
        "“Not shown” means not shown to be better." if "Not shown" in verdicts else "",
        "“No worse” means shown to be at most the margin behind." if "No worse" in verdicts else "",
    )
    yield TableBlock(title, ["Candidate", "Outcome", *hurdles], rows, caption, "llll")


def _hurdle(view: View, hurdle: Hurdle | None) -> Cell:
    if hurdle is None:
        return Cell(numbers.UNKNOWN)
    difference, interval = view.gap(hurdle)
    figures = f"{difference} ({interval})" if hurdle.interval else difference
    if hurdle.passed and hurdle.by != "no_worse_and_higher_matrix":
        return Cell(f"Better: {figures}")
    if hurdle.no_worse:
        return Cell(f"No worse: {figures}")
    return Cell(f"{'No verdict' if hurdle.withheld else 'Not shown'}: {figures}")
