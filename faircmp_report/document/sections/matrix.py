"""The weighted matrix, and how firm its choice is."""

from collections.abc import Iterator

from faircmp_report.document import decision_reasons, labels, numbers
from faircmp_report.document.blocks import Block, Cell, Row, TableBlock, TextBlock, row
from faircmp_report.document.sections.cells import by_candidate, known_columns
from faircmp_report.document.view import View
from faircmp_report.document.words import capital, sentences, series
from faircmp_report.result.decision import MatrixRow

MOST_IN_MATRIX = 10


def table(view: View) -> Iterator[Block]:
    decision = view.decision
    competed = decision_reasons.on_matrix(view)
    shown = view.featured(max(MOST_IN_MATRIX, len(competed) + 3), competed)
    names = [name for name in shown if name in decision.scores]
    if len(view.scored) < 2:
        return
    if not decision.matrix or not names:
        if decision.left_out:
            yield TextBlock("The weighted matrix has no criterion", [_left_out(view)])
        return
    rows = [_criterion(view, item, names) for item in decision.matrix]
    rows.append(row("Points", "100%", *(_total(view, name) for name in names), style="total"))
    caption = sentences(
        "Under each criterion are its worst and best anchors, which do not depend on the "
        "candidates. Under each raw value is its place between them, from 0 to 1, and its points.",
        f"The scale of {view.metric} runs on past its anchors, so that a gap of several margins "
        "outweighs the ratings."
        if any(item.unbounded for item in decision.matrix)
        else "",
        "Those with grey totals were already out." if set(names) - set(competed) else "",
        "The weights are the defaults." if view.is_default("decision.criteria") else "",
        "Stability is the SD over the folds."
        if any(r.criterion == "stability" for r in decision.matrix)
        else "",
        _left_out(view),
        "The other candidates are in result.json." if len(names) < len(decision.scores) else "",
    )
    head = ["Criterion", "Weight", *map(view.short, names)]
    yield TableBlock(_matrix_title(view), head, rows, caption, whole=True)


def _left_out(view: View) -> str:
    left_out = view.decision.left_out
    criteria = series(labels.criterion(view, key) for key in left_out)
    who = view.names(dict.fromkeys(name for names in left_out.values() for name in names))
    return f"Left out for all, as unknown for {who}: {criteria}." if left_out else ""


def _matrix_title(view: View) -> str:
    decision = view.decision
    if decision_reasons.runner_up(view) is None:
        return "The weighted matrix did not decide, and is shown for reference"
    if decision.tie:
        return "The weighted matrix ties, so the simpler model is chosen"
    competed = view.names(decision_reasons.on_matrix(view))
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
    competed = name in decision_reasons.on_matrix(view)
    return Cell(decision_reasons.matrix_points(view, name), tone="" if competed else "quiet")


def sensitivity(view: View) -> Iterator[Block]:
    records = [view.candidate(name) for name in view.scored]
    shares, repeats = view.decision.weight_shares, view.report.splits.repeats
    columns = known_columns({
        "Folds led": [numbers.percent(record.lead_share) for record in records],
        "Reshuffles led": [
            numbers.UNKNOWN if repeats < 2 or led is None else f"{led} of {repeats}"
            for led in (record.repeats_led for record in records)
        ],
        "Weightings won": [
            numbers.percent(shares.get(name) if len(shares) > 1 else None) for name in view.scored
        ],
        "Chosen on resampled rows": [
            numbers.percent(view.decision.chosen_shares.get(name), 0) for name in view.scored
        ],
    })  # fmt: skip
    if len(view.scored) < 2 or not columns:
        return
    varied = " weights and ratings" if view.intervals_decide else ""
    flip = decision_reasons.sensitivity(view)
    caption = sentences(
        flip,
        decision_reasons.few_rows(view),
        f"To lead is to have the best {view.metric}, alone or in a tie."
        if "Folds led" in columns
        else "",
        f"Weightings are drawn near the contract's{varied}; "
        "their share is not a probability of being best."
        if "Weightings won" in columns
        else "",
        "Resampling applies every rule again, with no model refitted."
        if view.decision.chosen_shares
        else "",
    )
    title = "What would change the decision" if flip else "How often each candidate leads"
    yield by_candidate(view, title, view.scored, columns, caption)
