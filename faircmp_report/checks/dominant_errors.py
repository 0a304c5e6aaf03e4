"""Checks for a few large errors that make an interval unreliable, and compares on MAE."""

import numpy as np

from faircmp_report.checks.cases import effective_units, unit_codes, with_equal_levels
from faircmp_report.checks.context import (
    AfterScoring,
)
from faircmp_report.checks.registry import (
    Finding,
    check,
    not_applicable,
    passed,
    warning,
)
from faircmp_report.document import labels, numbers
from faircmp_report.evidence.gathering import baseline_evaluation
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.metrics.catalogue import built_in_metric
from faircmp_report.metrics.metric import Metric
from faircmp_report.predictions import Predictions
from faircmp_report.stats.contrast import Contrast
from faircmp_report.stats.weighting import effective_rows
from faircmp_report.utils.wording import count

_MAE = built_in_metric("mae", None)
# Both set by simulation. The first is a kurtosis, which is 3 for normal errors.
_CASES_FOR_ONE, _ENOUGH_CASES = 6, 200


@check("dominant_errors", AfterScoring)
def check_dominant_errors(run: AfterScoring) -> Finding:
    """Warns when a few large errors make the primary metric's intervals unreliable.

    Read the verdict on MAE that it gives.
    """
    contract, primary, board = run.contract, run.primary, run.board
    if primary.row_errors is None:
        return not_applicable("The primary metric is no built-in squared error or deviance.")
    pair = _deciding_pair(run)
    if not pair:
        return not_applicable("No candidate was scored.")
    found = {
        name: rows
        for name, predictions in pair.items()
        if (rows := dominant_rows(primary, predictions, board, contract.equal_by))
    }
    if not found:
        unseen = "Rare large errors that these rows lack are not ruled out."
        return passed(f"The {primary.label} is not dominated by a few rows. {unseen}")
    worst, (ours, theirs) = min(found, key=found.__getitem__), pair.values()
    on_mae = board.contrast(_MAE, ours, theirs, contract.equal_by)
    assert on_mae is not None  # MAE is defined for any numbers
    message = (
        f"The confidence intervals of {primary.label} are unreliable here. "
        f"On MAE, {_verdict(list(pair), on_mae, board.confidence)}. "
        f"Half of the error behind the {primary.label} of {worst} comes from "
        f"{found[worst]:,} of {count(len(board.sample.rows), 'row')}. "
        "Check those rows; if they are right and matter no more than others, compare on MAE."
    )
    return warning(message, headline=True)


def dominant_rows(
    metric: Metric, predictions: Predictions, board: Scoreboard, equal_by: str | None
) -> int | None:
    """How many rows hold half of the error, if it rests on far fewer cases than the table has."""
    assert metric.row_errors is not None
    laid_out, rows = board.plan.rows, board.sample.rows
    scored = board.targets.take(laid_out)
    by_seed = [metric.row_errors(scored, np.asarray(seed.decided)) for seed in predictions.seeds]
    targets = with_equal_levels(board.targets.take(rows), equal_by)
    errors = targets.weights * np.bincount(laid_out, np.mean(by_seed, axis=0))[rows]
    if not 0 < errors.sum() < np.inf:
        return None
    errors /= errors.sum()
    bearing = effective_rows(np.bincount(unit_codes(targets), errors))
    # Where most outcomes are zero, the others bear the error by nature.
    cases = effective_units(targets.take(np.flatnonzero(targets.truth)))
    if bearing >= min(_ENOUGH_CASES, cases / _CASES_FOR_ONE):
        return None
    return int(np.searchsorted(np.sort(errors)[::-1].cumsum(), 0.5)) + 1


def _deciding_pair(run: AfterScoring) -> dict[str, Predictions]:
    """The choice and its rival, by the name that each has in a sentence.

    The rival is the incumbent, the next best or the baseline. Without a choice, the pair is the
    best candidate and the baseline.
    """
    contract, decision, primary = run.contract, run.decision, run.primary
    scored = {n: s for n, s in decision.standings.items() if s.score is not None}
    ranked = sorted(
        scored, key=lambda n: (not scored[n].eligible, -primary.sign * (scored[n].score or 0))
    )
    if not ranked:
        return {}
    first = decision.selected or ranked[0]
    others = [n for n in (contract.incumbent, *ranked) if n in scored and n != first]
    pair = {
        f"{'the incumbent ' if name == contract.incumbent else ''}'{name}'": run.evaluations[name]
        for name in (first, *(others[:1] if decision.selected else []))
    }
    if len(pair) == 1:  # that of MAE, on which the median beats the mean while knowing nothing
        pair["the baseline"] = baseline_evaluation(contract, run.board, _MAE)
    return {name: each.predictions for name, each in pair.items() if each.predictions}


def _verdict(names: list[str], gain: Contrast, confidence: float) -> str:
    (a, b), change = names, gain.negated()  # the document gives a difference in the metric's sign
    decimals = numbers.places_for(change.se if change.varies else change.difference, 2)
    interval = change.interval(confidence)
    decimals = numbers.decimals_apart(interval, 0, decimals)
    figures = f"difference {numbers.fixed(change.difference, decimals, signed=True)}"
    if gain.withheld:
        why = labels.WITHHELD[gain.withheld]
        return f"no verdict is given between {a} and {b} ({figures}), because {why}"
    figures += f", {100 * confidence:g}% confidence interval {numbers.span(interval, decimals)}"
    if gain.is_above(0, confidence):
        return f"{a} scored better than {b} ({figures})"
    if change.is_above(0, confidence):
        return f"{a} scored worse than {b} ({figures})"
    return f"there is no clear difference between {a} and {b} ({figures})"
