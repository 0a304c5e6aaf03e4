"""The scores by stratum."""

from collections.abc import Iterator

from faircmp_report.document.blocks import Block, Cell, TableBlock, row
from faircmp_report.document.numbers import UNKNOWN, fixed, span
from faircmp_report.document.sections.cells import candidate_row, with_interval
from faircmp_report.document.view import View
from faircmp_report.document.words import clipped, named, sentences
from faircmp_report.utils import limits

MOST_CANDIDATES, MOST_INTERVALS = 5, 200


def blocks(view: View) -> Iterator[Block]:
    if view.focus is None:
        return
    for column in view.candidate(view.focus).strata:
        yield _primary(view, view.focus, column)
    yield from _aggregation(view)


def _cell(view: View, name: str, column: str, level: str, metric: str) -> Cell:
    stratum = view.candidate(name).strata.get(column, {}).get(level)
    score = stratum.metrics.get(metric) if stratum else None
    if stratum and score and score.per_1000 is not None:
        # Totals over strata of different sizes do not compare.
        scale = score.per_1000 / score.score if score.score else 1000 / stratum.rows
        interval = score.interval and (scale * score.interval[0], scale * score.interval[1])
        decimals = view.decimals_per_1000(metric)
        return Cell(fixed(score.per_1000, decimals), span(interval, decimals) if interval else "")
    return with_interval(view, score, metric)


def _heading(view: View, metric: str) -> str:
    return view.heading(metric) + (" per 1,000 rows" if view.report.metrics[metric].total else "")


def _primary(view: View, focus: str, column: str) -> TableBlock:
    names, strata = view.featured(MOST_CANDIDATES), view.candidate(focus).strata[column]
    rows = [
        row(
            level,
            f"{stratum.rows:,}",
            *(_cell(view, n, column, level, view.primary) for n in names),
        )
        for level, stratum in strata.items()
    ]
    gap = view.candidate(focus).strata_gaps.get(column)
    title = f"{view.heading(view.primary)} by {named(column)}"
    if gap:
        title = f"By {named(column)}, {view.name(focus)} does worst on “{clipped(gap.worst, 40)}”"
    blank = any(cell.text == UNKNOWN for line in rows for cell in line.cells)
    decimals = view.decimals_per_1000() if view.is_total else view.decimals()
    caption = sentences(
        f"{_heading(view, view.primary)}, with its {view.confidence} interval.",
        gap
        and f"The largest gap, to “{clipped(gap.best, 40)}”, is {fixed(gap.gap, decimals)}; "
        "some gap arises by chance alone.",
        f"A dash: fewer than {limits.SMALLEST_STRATUM} rows, or undefined." if blank else "",
        "The other candidates are in result.json." if len(names) < len(view.scored) else "",
    )
    return TableBlock(title, [column, "Rows", *map(view.short, names)], rows, caption)


def _aggregation(view: View) -> Iterator[Block]:
    for found in view.report.aggregation:
        if not found.reverses:
            continue
        rows = [
            candidate_row(
                view, n, [view.number(found.pooled.get(n)), view.number(found.equal.get(n))]
            )
            for n in view.scored
        ]
        title = f"Counting each level of {named(found.column)} equally changes the leader"
        rule = view.contract.metrics.aggregate
        used = f"counts each level of {named(rule.equal)} equally" if rule else "pools the rows"
        head = ["Candidate", "Rows pooled", "Levels equal"]
        yield TableBlock(title, head, rows, f"The contract {used}.")


def other_metrics(view: View) -> Iterator[Block]:
    """For the appendix: the model in question and the incumbent."""
    metrics = [metric for metric in view.report.metrics if metric != view.primary]
    for name in dict.fromkeys([view.focus, view.contract.incumbent]):
        if name is None or not metrics:
            continue
        for column, strata in view.candidate(name).strata.items():
            levels = [level for level, stratum in strata.items() if stratum.metrics]
            yield _other_metrics(view, name, column, levels, metrics)


def _other_metrics(
    view: View, name: str, column: str, levels: list[str], metrics: list[str]
) -> TableBlock:
    terse = len(levels) * len(metrics) > MOST_INTERVALS
    rows = []
    for level in levels:
        cells = (_cell(view, name, column, level, metric) for metric in metrics)
        rows.append(row(level, *(cell.text if terse else cell for cell in cells)))
    title = f"The other metrics of {view.name(name)} by {named(column)}"
    head = [column, *(_heading(view, metric) for metric in metrics)]
    return TableBlock(title, head, rows, "Their intervals are in result.json." if terse else "")
