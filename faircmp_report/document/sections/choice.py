"""From the evidence to the choice: constraints, hurdles, the matrix and what would change it."""

from collections.abc import Iterator

from faircmp_report.contract.rules import Constraint
from faircmp_report.document import claims, labels, numbers
from faircmp_report.document.blocks import Block, Cell, Row, Table, Text, row
from faircmp_report.document.sections.cells import candidate_row, candidate_rows, known_columns
from faircmp_report.document.sections.contract import values
from faircmp_report.document.view import View
from faircmp_report.document.words import capital, count, sentence, sentences, series, spelt
from faircmp_report.result.decision import (
    ConstraintResult,
    ConstraintRow,
    Decision,
    Hurdle,
    MatrixRow,
)

_OUTCOMES = {
    "passed": ("Met", "good"),
    "failed": ("Missed", "bad"),
    "not_shown": ("Not shown", "warn"),
    "unknown": ("Unknown", "warn"),
}
MOST_IN_MATRIX = 10


def constraints(view: View) -> Iterator[Block]:
    found = view.decision.constraints
    if not found or not view.scored:
        return
    eligible = len(claims.eligible(view))
    entrants, verb = count(len(view.everyone), "candidate"), "meet" if eligible > 1 else "meets"
    title = f"{eligible or 'None'} of {entrants} {verb} every constraint"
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
) -> Table:
    rules = [capital(labels.constraint(view, item.constraint)) for item in found]
    cells = [
        [_outcome(view, item.constraint, item.results.get(n)) for n in names] for item in found
    ]
    if len(names) > max(len(found), 4):
        return Table(title, ["Candidate", *rules], candidate_rows(view, names, cells), caption)
    rows = [row(rule, *outcomes) for rule, outcomes in zip(rules, cells, strict=True)]
    return Table(title, ["Constraint", *map(view.short, names)], rows, caption)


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
    rows = [
        candidate_row(view, name, [claims.standing(view, name), *cells])
        for name, *cells in zip(view.everyone, *hurdles.values(), strict=True)
    ]
    size = len(decision.shortlist)
    title = f"{spelt(size)} {'candidates were' if size > 1 else 'candidate was'} shortlisted"
    caption = sentences(
        claims.shortlist(view),
        f"Differences in {view.metric} have {view.confidence} intervals; the verdicts also allow "
        "for the number of candidates. “Not shown” means not shown to be better."
        if hurdles
        else "",
        "“No worse” means shown to be at most the margin behind."
        if "Against the incumbent" in hurdles
        else "",
    )
    yield Table(title, ["Candidate", "Outcome", *hurdles], rows, caption, "llll")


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


def matrix(view: View) -> Iterator[Block]:
    decision = view.decision
    competed = claims.on_matrix(view)
    shown = view.featured(max(MOST_IN_MATRIX, len(competed) + 3), competed)
    names = [name for name in shown if name in decision.scores]
    if not decision.matrix or not names:
        if decision.left_out:
            yield Text("The weighted matrix has no criterion", [_left_out(view)])
        return
    rows = [_criterion(view, item, names) for item in decision.matrix]
    rows.append(row("Points", "100%", *(_total(view, name) for name in names), style="total"))
    caption = sentences(
        "Under each criterion are its worst and best anchors, which do not depend on the "
        "candidates. Under each raw value is its place between them, from 0 to 1, and its points.",
        "Those with grey totals did not compete." if set(names) - set(competed) else "",
        "The weights are the defaults." if view.is_default("decision.criteria") else "",
        "Stability is the SD over the folds."
        if any(r.criterion == "stability" for r in decision.matrix)
        else "",
        _left_out(view),
        "The other candidates are in result.json." if len(names) < len(decision.scores) else "",
    )
    head = ["Criterion", "Weight", *map(view.short, names)]
    yield Table(_matrix_title(view), head, rows, caption)


def _left_out(view: View) -> str:
    left_out = view.decision.left_out
    criteria = series(labels.criterion(view, key) for key in left_out)
    who = view.names(dict.fromkeys(name for names in left_out.values() for name in names))
    return f"Left out for all, as unknown for {who}: {criteria}." if left_out else ""


def _matrix_title(view: View) -> str:
    decision = view.decision
    if claims.runner_up(view) is None:
        return "The weighted matrix had no choice to make"
    if decision.tie:
        return "The weighted matrix ties, so the simpler model is chosen"
    competed = view.names(claims.on_matrix(view))
    return f"Of {competed}, the weighted matrix chooses {view.name(decision.selected)}"


def _criterion(view: View, item: MatrixRow, names: list[str]) -> Row:
    def shown(value: float | str) -> str:
        return labels.criterion_value(view, item.criterion, value)

    cells = [
        Cell(shown(cell.raw), f"{cell.value:.2f} → {100 * cell.contribution:.1f}")
        if (cell := item.cells.get(name))
        else Cell(numbers.UNKNOWN)
        for name in names
    ]
    anchors = f"{shown(item.worst)} to {shown(item.best)}" + (", log" if item.log else "")
    label = Cell(capital(labels.criterion(view, item.criterion)), anchors)
    return row(label, _weight(view, item.weight), *cells)


def _weight(view: View, weight: float) -> str:
    whole = all(round(100 * item.weight, 6).is_integer() for item in view.decision.matrix)
    return numbers.percent(weight, 0 if whole else 1)


def _total(view: View, name: str) -> Cell:
    competed = name in claims.on_matrix(view)
    return Cell(claims.matrix_points(view, name), tone="" if competed else "quiet")


def sensitivity(view: View) -> Iterator[Block]:
    entrants = [view.candidate(name) for name in view.scored]
    shares, repeats = view.decision.weight_shares, view.report.splits.repeats
    columns = known_columns({
        "Folds led": [numbers.percent(entrant.lead_share) for entrant in entrants],
        "Reshuffles led": [
            numbers.UNKNOWN if repeats < 2 or led is None else f"{led} of {repeats}"
            for led in (entrant.repeats_led for entrant in entrants)
        ],
        "Weightings won": [
            numbers.percent(shares.get(name) if len(shares) > 1 else None) for name in view.scored
        ],
    })  # fmt: skip
    if len(view.scored) < 2 or not columns:
        return
    caption = sentences(
        claims.sensitivity(view),
        f"To lead is to have the best {view.metric}." if "Folds led" in columns else "",
        "Weightings are drawn near the contract's; their share is not a probability of being best."
        if "Weightings won" in columns
        else "",
    )
    rows = candidate_rows(view, view.scored, columns.values())
    yield Table("What would change the decision", ["Candidate", *columns], rows, caption)


def goals(view: View) -> Iterator[Block]:
    if not view.report.goals:
        return
    aims = [("Main goal", view.decision), *view.report.goals.items()]
    same = all(goal.selected == view.decision.selected for _, goal in aims)
    rows = [
        row("Judged on", *(view.heading(goal.primary) for _, goal in aims)),
        row("Terms", *(_terms(view, name, goal) for name, goal in aims)),
        *(
            row(view.short(n), *(_under(view, n, goal) for _, goal in aims))
            for n in view.featured(10)
        ),
        row("Answer", *(_answer(view, goal) for _, goal in aims), style="total"),
    ]
    title = "Every goal gives the same answer" if same else "Another goal gives another answer"
    caption = sentences(
        "The predictions are the same in every column.",
        "" if same else "A different answer comes from a change of goal, not from an error.",
        "Only the main goal is tested and signed.",
    )
    head = ["Goal", *(name for name, _ in aims)]
    yield Table(title, head, rows, caption, "l" * len(head), peers=True)


def _terms(view: View, name: str, goal: Decision) -> str:
    written = None if goal is view.decision else view.contract.goals.get(name)
    value = (written and written.value) or view.contract.metrics.value
    rules = "; ".join(labels.constraint(view, item.constraint) for item in goal.constraints)
    return sentences(
        sentence(written.because or "") if written else "",
        sentence(values(value)) if goal.primary == "net_value" else "",
        sentence(capital(rules)) or "No constraint.",
    )


def _under(view: View, name: str, goal: Decision) -> Cell:
    score = view.number(goal.standings[name].score, goal.primary)
    return Cell(score, claims.standing(view, name, goal).lower())


def _answer(view: View, goal: Decision) -> str:
    if goal.selected is None:
        return "No model"
    return f"{'Adopt' if goal.outcome == 'adopt' else 'Keep'} {view.short(goal.selected)}"
