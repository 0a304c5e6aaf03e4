"""Was it fair? The shared conditions, the effort spent on each candidate, and the data checks."""

from collections import Counter

from faircmp_report.document import labels, numbers
from faircmp_report.document.alerts import FAIRNESS
from faircmp_report.document.blocks import Block, Cell, Section, TableBlock, TextBlock, row
from faircmp_report.document.sections.cells import candidate_rows, known_columns
from faircmp_report.document.view import View
from faircmp_report.document.words import capital, count, sentence, sentences, series, setting

_TONES = {
    "verified": "good", "declared": "warn", "unknown": "warn", "not_met": "bad",
    "blocked": "bad", "accepted": "warn", "warning": "warn",
}  # fmt: skip


def section(view: View) -> Section:
    blocks = [_conditions(view), _budget(view), _declared(view), _checks(view)]
    return Section("fairness", "Was it fair?", [block for block in blocks if block])


def _status(status: str) -> Cell:
    return Cell(capital(status.replace("_", " ")), tone=_TONES[status])


def _conditions(view: View) -> TableBlock:
    items = view.report.fairness
    tally = Counter[str](item.status for item in items)
    found = [f"{tally[key]} {key.replace('_', ' ')}" for key in _TONES if tally[key]]
    title = f"Conditions of a fair contest: {series(found)}"
    if tally["verified"] == len(items):
        title = "Every condition of a fair contest is verified"
    rows = [row(FAIRNESS[item.code], _status(item.status), item.message) for item in items]
    caption = sentences(
        tally["declared"] and "Declared means that the contract says so, unchecked.",
        tally["unknown"] and "Unknown means that it was neither checked nor declared.",
    )
    head = ["Condition", "Status", "Basis"]
    return TableBlock(title, head, rows, caption, "lll")


def _budget(view: View) -> TableBlock | None:
    names = [
        name for name in view.everyone if view.candidate(name).origin in ("family", "estimator")
    ]
    records = [view.candidate(name) for name in names]
    if not records:
        return None
    splits = view.report.splits
    tuned = any(record.training and record.training.tuning for record in records)
    columns = {
        "Configurations": [numbers.fixed(record.trials) for record in records],
        "Folds": [numbers.fixed(splits.folds * splits.repeats)] * len(names),
        "Seeds": [numbers.fixed(record.seeds) for record in records],
        "Fits": [numbers.fixed(record.fits) for record in records],
        "Seconds": numbers.column((record.seconds or None for record in records), 2),
        "Steps": [_steps(view, name) for name in names],
    }
    columns = known_columns(columns)
    trials = {record.trials for record in records if record.status == "ok"}
    title = "The tuning effort was not equal" if len(trials) > 1 else "The effort spent"
    if len(trials) == 1 and len(names) > 1:
        title = f"Each candidate had {count(trials.pop() or 1, 'configuration')}"
    caption = sentences(
        f"In every fold, each configuration is fitted on {splits.inner_folds} inner folds and "
        "the best is fitted again."
        if tuned
        else "Nothing was tuned.",
        "A last fit on all development rows gives the model whose cost is measured.",
    )
    rows = candidate_rows(view, names, columns.values())
    return TableBlock(title, ["Candidate", *columns], rows, caption)


def _steps(view: View, name: str) -> str:
    training = view.candidate(name).training
    if training is None or training.steps is None:
        return numbers.UNKNOWN
    fewest, most = training.steps
    steps = numbers.fixed(most) if fewest == most else numbers.span(training.steps, 0)
    stuck = training.unconverged_fits
    return f"{steps}; {count(stuck, 'fit')} not converged" if stuck else steps


def _declared(view: View) -> TableBlock | None:
    declared = {name: view.candidate(name).declared for name in view.everyone}
    declared = {name: facts for name, facts in declared.items() if facts}
    rows = []
    for key in dict.fromkeys(key for facts in declared.values() for key in facts):
        texts = [setting(facts.get(key, "not declared")) for facts in declared.values()]
        tone = "warn" if len(set(texts)) > 1 else ""
        rows.append(row(capital(key.replace("_", " ")), *(Cell(t, tone=tone) for t in texts)))
    if not rows:
        return None
    caption = "Declared by their owners, never verified. Facts that differ are in bold."
    head = ["Fact", *map(view.short, declared)]
    return TableBlock("Models trained elsewhere", head, rows, caption, "l" * len(head))


def _checks(view: View) -> Block | None:
    checks = view.report.checks
    passed = [labels.check(check.code) for check in checks if check.status == "passed"]
    caption = f"Checked, with no finding: {series(dict.fromkeys(passed))}." if passed else ""
    rows = [
        row(
            capital(labels.check(check.code)),
            _status(status),
            sentences(
                check.message, check.because and f"Accepted because: {sentence(check.because)}"
            ),
        )
        for status in ("blocked", "accepted", "warning")
        for check in checks
        if check.status == status
    ]
    if not rows:
        return TextBlock("The checks found nothing", caption=caption) if passed else None
    title = f"The checks made {count(len(rows), 'finding')}"
    return TableBlock(title, ["Check", "Status", "Finding"], rows, caption, "lll")
