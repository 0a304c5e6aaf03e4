"""The evidence on what the predictions do: value, changed decisions and calibration."""

from collections.abc import Iterator

from faircmp_report.document import numbers
from faircmp_report.document.blocks import Block, Figure, TableBlock
from faircmp_report.document.figures import curves
from faircmp_report.document.sections.cells import by_candidate, candidate_row
from faircmp_report.document.view import View
from faircmp_report.document.words import count, sentences
from faircmp_report.result.candidate import Calibration
from faircmp_report.result.report import BASELINE


def blocks(view: View) -> Iterator[Block]:
    yield from _counts(view)
    yield from _value_curve(view)
    yield from _disagreement(view)
    yield from _calibration(view)


def _counts(view: View) -> Iterator[Block]:
    if view.contract.metrics.value is None:
        return
    totals = [metric for metric, info in view.report.metrics.items() if info.total]
    rows = []
    for name in [*view.scored, BASELINE]:
        if counts := view.candidate(name).counts:
            cells = list(map(numbers.fixed, counts.model_dump().values()))
            # Not rounded to its noise, so that it can be checked against the counts.
            cells += [
                numbers.fixed(view.score(name, m).score, max(0, view.decimals(m))) for m in totals
            ]
            rows.append(candidate_row(view, name, cells))
    head = ["Candidate", "Flagged", "True positives", "False positives", "False negatives"]
    head += ["True negatives", *map(view.heading, totals)]
    if rows:
        counted = "The summed weights of the" if view.contract.data.weight else "The"
        caption = f"{counted} development rows by outcome, averaged over any repeats and seeds."
        yield TableBlock("The cases behind the value", head, rows, caption)


def _value_curve(view: View) -> Iterator[Block]:
    names = [name for name in view.featured(5) if len(view.candidate(name).value_curve) > 1]
    if names:
        caption = (
            "What each would earn at other thresholds. A threshold picked from this curve would "
            "look better here than in use, so the curve decides nothing."
        )
        alt = f"Net value against the threshold for {view.names(names, 5)}."
        title = "How the value depends on the threshold"
        yield Figure(title, curves.value_by_threshold(view, names), alt, caption)


def _disagreement(view: View) -> Iterator[Block]:
    rows = []
    for name in view.scored:
        if found := view.candidate(name).disagreement:
            right = map(numbers.fixed, (found.challenger_right, found.incumbent_right))
            cells = [numbers.fixed(found.rows), numbers.percent(found.share, 1), *right]
            rows.append(candidate_row(view, name, cells))
    if rows:
        head = ["Challenger", "Cases", "Share of all", "Challenger right", "Incumbent right"]
        yield TableBlock(
            f"Cases decided differently from {view.name(view.contract.incumbent)}", head, rows
        )


def _calibration(view: View) -> Iterator[Block]:
    found = {name: known for name in view.scored if (known := view.candidate(name).calibration)}
    if not found:
        return
    shown = [name for name in view.featured(2) if name in found] or list(found)[:2]
    first = view.focus if view.focus in shown else shown[0]
    ece, chance = (
        numbers.fixed(at, 3) for at in (found[first].ece, found[first].ece_if_calibrated)
    )
    title = f"The probabilities of {view.name(first)} are off by {ece} on average"
    caption = sentences(
        "Rows are sorted by predicted probability into bins; a calibrated model follows the "
        f"dashed line. Chance alone would leave it off by {chance}.",
        "These figures pool one pass over the folds." if view.has_folds else "",
        "The probability is that of the most probable class."
        if not view.report.data.is_binary
        else "",
    )
    lines = {name: [(said, seen) for said, seen, _ in found[name].bins] for name in shown}
    alt = f"Reliability plot of {count(len(shown), 'candidate')}. {title}."
    yield Figure(title, curves.reliability(view, lines), alt, caption)
    yield _calibration_table(view, found)


def _calibration_table(view: View, found: dict[str, Calibration]) -> TableBlock:
    columns = {
        "Brier score": [known.brier for known in found.values()],
        "Calibration error (ECE)": [known.ece for known in found.values()],
        "ECE from chance alone": [known.ece_if_calibrated for known in found.values()],
    }
    if "brier" in view.report.metrics:  # a second, slightly different one would only puzzle
        del columns["Brier score"]
    cells = {head: [numbers.fixed(at, 3) for at in column] for head, column in columns.items()}
    return by_candidate(view, "", list(found), cells)
