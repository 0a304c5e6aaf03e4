"""The recommendation, the test result, and the conditions and limits that go with them."""

from collections.abc import Iterator

from faircmp_report.document import brief, holdout, numbers
from faircmp_report.document.blocks import Block, Cell, Section, TableBlock, TextBlock, row
from faircmp_report.document.recommendation import recommendation
from faircmp_report.document.sections.cells import with_interval
from faircmp_report.document.sections.hurdles import constraint_table
from faircmp_report.document.view import View
from faircmp_report.document.words import count, sentence, sentences, times
from faircmp_report.result.report import BASELINE


def section(view: View) -> Section:
    blocks = [
        TextBlock("Recommendation", recommendation(view)),
        *_holdout(view),
        *_monitoring(view),
    ]
    lists = {"Conditions": view.contract.conditions, "Limits": list(_limits(view))}
    blocks += [TextBlock(title, bullets=bullets) for title, bullets in lists.items() if bullets]
    return Section("decision", "Decision", blocks)


def _holdout(view: View) -> Iterator[Block]:
    test, chosen = view.test, view.decision.selected or ""
    if test.status == "none" or (test.status == "closed" and not test.earlier):
        return
    if test.status == "closed" or not test.metrics.get(chosen):
        title = (
            "The test set is closed" if test.status == "closed" else "The test could not be made"
        )
        yield TextBlock(title, [sentences(holdout.result(view), brief.earlier_test(view))])
        return
    others = [name for name in test.metrics if name != chosen]
    head = ["Metric", f"{view.short(chosen)}, validation", f"{view.short(chosen)}, test"]
    head += [f"{view.row_name(name)}, test" for name in others]
    rows = [
        row(
            view.heading(metric),
            _validation(view, chosen, metric),
            *(with_interval(view, test.metrics[n].get(metric), metric) for n in [chosen, *others]),
            style="chosen" if metric == view.primary else "",
        )
        for metric in view.report.metrics
        if metric in test.metrics[chosen]
    ]
    title = f"The test set {'fails' if test.failed else 'does not contradict'} the choice"
    yield TableBlock(title, head, rows, _holdout_caption(view))
    if test.limits:
        yield constraint_table(view, "The limits on the test rows", test.limits, [chosen])


def _validation(view: View, name: str, metric: str) -> Cell:
    """A total is scaled to the test rows, so that the two columns compare."""
    score, data = view.score(name, metric), view.report.data
    if not view.report.metrics[metric].total or score.score is None:
        return with_interval(view, score, metric)
    scaled = score.score * data.test_rows / data.development_rows
    if metric == view.primary and view.test.expectation:
        scaled = view.test.expectation.validation
    return Cell(view.number(scaled, metric), "scaled to the test rows")


def _holdout_caption(view: View) -> str:
    test = view.test
    opened = f", opened on {numbers.day(test.date)}" if test.date else ""
    versus = [
        f"Against {'the baseline' if name == BASELINE else view.name(name)} the difference is "
        + ("{} ({})." if found.interval else "{}.").format(*view.gap(found))
        for name, found in test.versus.items()
    ]
    return sentences(
        f"{count(view.report.data.test_rows, 'row')}{opened}; {view.confidence} intervals.",
        test.expectation
        and f"The pass mark on {view.metric} is {view.number(test.expectation.bound)}.",
        *versus,
        f"{count(test.unseen_level_rows, 'row has', 'rows have')} a category not seen before."
        if test.unseen_level_rows
        else "",
    )


def _monitoring(view: View) -> Iterator[Block]:
    found = view.test.monitoring
    if found is None:
        return
    model = f"{view.name(found.selected)}, as frozen on {numbers.day(found.frozen_on)}"
    if found.unavailable:
        yield TextBlock(
            "Monitoring", [f"{model}, was not scored on new rows: {sentence(found.unavailable)}"]
        )
        return
    rows = [
        row(
            view.heading(metric),
            view.number(score.score, metric),
            view.span(score.interval, metric),
        )
        for metric, score in found.metrics.items()
    ]
    caption = f"{model}, on {count(found.rows, 'row')} labelled since. This is not a new test."
    yield TableBlock(
        "Monitoring", ["Metric", "Score", f"{view.confidence} interval"], rows, caption
    )


def _limits(view: View) -> Iterator[str]:
    if view.has_folds:
        yield "Validation scores describe the method on this much data, not the final fitted model."
    if len(view.scored) > 1:
        yield "The best of several validation scores tends to be too good, through luck alone."
    if any(
        entrant.origin in ("imported", "trained") for entrant in view.report.candidates.values()
    ):
        yield "This run cannot check that a model that was trained elsewhere never saw these rows."
    if view.test.status != "none":
        opened = f"opened {times(view.test.openings)}" if view.test.openings else "never opened"
        yield (
            f"The ledger shows {holdout.opened_rows(view, 'the test rows')} as {opened}. "
            "It cannot see uses of them outside this tool."
        )
    if missing := list(_not_assessed(view)):
        yield f"Not assessed: {'; '.join(missing)}."


def _not_assessed(view: View) -> Iterator[str]:
    report, records = view.report, view.report.candidates.values()
    topics = {
        "scores by stratum": any(record.strata for record in records),
        "shift in recent data": report.recent,
        "business value": not report.data.is_binary or report.contract.metrics.value,
        "constraints": report.contract.constraints,
        "calibration": not report.data.has_classes or any(record.calibration for record in records),
        "robustness": any(record.robustness for record in records),
        "running costs": any(record.cost for record in records),
        "variation over training seeds": any(record.seeds > 1 for record in records),
        "other goals": report.goals,
    }
    return (topic for topic, assessed in topics.items() if not assessed)
