"""The same predictions, judged under the contract's other goals."""

from faircmp_report.document import decision_reasons, labels
from faircmp_report.document.blocks import Cell
from faircmp_report.document.sections.cells import Facts
from faircmp_report.document.sections.plan import values
from faircmp_report.document.view import View
from faircmp_report.result.decision import Decision


def goals(view: View) -> Facts:
    if not view.report.goals:
        return None
    decisions = [(None, view.decision), *view.report.goals.items()]
    return {
        "same": all(goal.selected == view.decision.selected for _, goal in decisions),
        "goals": [_goal(view, name, goal) for name, goal in decisions],
        "standings": {
            name: [_under(view, name, goal) for _, goal in decisions] for name in view.featured(10)
        },
    }


def _goal(view: View, name: str | None, goal: Decision) -> Facts:
    written = view.contract.goals.get(name) if name else None
    value = (written and written.value) or view.contract.metrics.value
    return {
        "name": name,
        "because": written and written.because,
        "amounts": values(value) if view.report.metrics[goal.primary].total else "",
        "rules": [labels.constraint(view, item.constraint) for item in goal.constraints],
        **goal.model_dump(include={"primary", "outcome", "selected"}),
    }


def _under(view: View, name: str, goal: Decision) -> Cell:
    score = view.number(goal.standings[name].score, goal.primary)
    return Cell(score, decision_reasons.standing(view, name, goal).lower())
