"""The same predictions, judged under the contract's other goals."""

from collections.abc import Iterator

from faircmp_report.document import decision_reasons, labels
from faircmp_report.document.blocks import Block, Cell, TableBlock, row
from faircmp_report.document.sections.contract import values
from faircmp_report.document.view import View
from faircmp_report.document.words import capital, sentence, sentences
from faircmp_report.result.decision import Decision


def blocks(view: View) -> Iterator[Block]:
    if not view.report.goals:
        return
    decisions = [("Main goal", view.decision), *view.report.goals.items()]
    same = all(goal.selected == view.decision.selected for _, goal in decisions)
    rows = [
        row("Judged on", *(view.heading(goal.primary) for _, goal in decisions)),
        row("Terms", *(_terms(view, name, goal) for name, goal in decisions)),
        *(
            row(view.short(n), *(_under(view, n, goal) for _, goal in decisions))
            for n in view.featured(10)
        ),
        row("Answer", *(_answer(view, goal) for _, goal in decisions), style="total"),
    ]
    title = "Every goal gives the same answer" if same else "Another goal gives another answer"
    caption = sentences(
        "The predictions are the same in every column.",
        "" if same else "A different answer comes from a change of goal, not from an error.",
        "Only the main goal is tested and signed.",
    )
    head = ["Goal", *(name for name, _ in decisions)]
    yield TableBlock(title, head, rows, caption, "l" * len(head), peers=True)


def _terms(view: View, name: str, goal: Decision) -> str:
    written = None if goal is view.decision else view.contract.goals.get(name)
    value = (written and written.value) or view.contract.metrics.value
    rules = "; ".join(labels.constraint(view, item.constraint) for item in goal.constraints)
    return sentences(
        sentence(written.because or "") if written else "",
        sentence(values(value)) if view.report.metrics[goal.primary].total else "",
        sentence(capital(rules)) or "No constraint.",
    )


def _under(view: View, name: str, goal: Decision) -> Cell:
    score = view.number(goal.standings[name].score, goal.primary)
    return Cell(score, decision_reasons.standing(view, name, goal).lower())


def _answer(view: View, goal: Decision) -> str:
    if goal.selected is None:
        return "No model"
    return f"{'Adopt' if goal.outcome == 'adopt' else 'Keep'} {view.short(goal.selected)}"
