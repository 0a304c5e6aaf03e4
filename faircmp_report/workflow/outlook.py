"""Will it hold? Measures shift, and repeats the comparison for the recent population."""

from dataclasses import replace

import numpy as np
import pandas as pd

from faircmp_report.checks.shift import large_and_relevant
from faircmp_report.evidence.relevance import matters
from faircmp_report.evidence.reweighting import is_outside_support, recent_weights
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.evidence.shift import Rows, measure_shifts
from faircmp_report.fitting.contest import Contest
from faircmp_report.imported.entries import drift_of
from faircmp_report.predictions import Entry, Output
from faircmp_report.result.decision import Decision
from faircmp_report.result.outlook import Recent, Reweighting, Shift
from faircmp_report.splits.rule import time_windows
from faircmp_report.stats.weighting import effective_rows
from faircmp_report.table import Table
from faircmp_report.workflow.assessment import MetricsFor, decide_for
from faircmp_report.workflow.setup import Setup

_FEWEST_EFFECTIVE_ROWS = 100
_MOST_SCORED_ROWS = 20_000
_WINDOWS = 5

Drifts = dict[str, tuple[Output, Output]]


def look_ahead(
    setup: Setup,
    contest: Contest,
    entries: dict[str, Entry],
    decision: Decision,
    metrics_for: MetricsFor,
) -> tuple[dict[str, Shift], Recent | None]:
    sides = _from_file(setup, contest, entries) or _from_latest_window(setup, contest, entries)
    if sides is None:
        return {}, None
    reference, recent, drifts = sides
    contract = setup.source.contract
    found = measure_shifts(reference, recent, drifts, contract.metrics.confidence)
    shifts = {
        name: shift.model_copy(update={"matters": _matters(setup, entries, decision, name)})
        if shift.flagged
        else shift
        for name, shift in found.features.items()
    }
    reweighting = None
    if large_and_relevant(shifts) and setup.recent:
        moved = [name for name, shift in shifts.items() if shift.flagged and shift.matters]
        reweighting = _reweighted(setup, recent.frame[moved], entries, decision, metrics_for)
    return shifts, Recent(
        source="file" if setup.recent else "latest_window",
        rows=len(recent.frame),
        reference_rows=len(reference.frame),
        scores=found.scores,
        base_rate=found.base_rate,
        reweighting=reweighting,
    )


def _rows(table: Table) -> Rows:
    cases = table.cases
    outcome = None if cases.task == "multiclass" else cases.truth.astype(np.float64)
    unit = cases.group if table.grouped_by == "unit" else None
    return Rows(table.features, outcome, unit, cases.time)


def _sampled(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.iloc[:: 1 + len(frame) // _MOST_SCORED_ROWS].reset_index(drop=True)


def _from_file(
    setup: Setup, contest: Contest, entries: dict[str, Entry]
) -> tuple[Rows, Rows, Drifts] | None:
    recent, table = setup.recent, setup.development
    if recent is None:
        return None
    reference = _rows(table)
    features = recent.frame[[name for name in reference.frame if name in recent.frame]]
    drifts = contest.drifts(entries, _sampled(features))
    for name, entry in setup.imported.items():
        if drift := drift_of(setup.source, name, entry, table.cases, recent.frame):
            drifts[name] = drift
    outcome = (
        None if reference.outcome is None or recent.truth is None else recent.truth.astype(float)
    )
    return (
        replace(reference, frame=reference.frame[list(features)]),
        Rows(features, outcome, recent.group),
        drifts,
    )


def _from_latest_window(
    setup: Setup, contest: Contest, entries: dict[str, Entry]
) -> tuple[Rows, Rows, Drifts] | None:
    """The latest development rows against the earlier ones; the test rows stay sealed."""
    table, plan = setup.development, setup.plan
    if table.cases.time is None:
        return None
    window = time_windows(
        table.cases.time, len(plan.folds) + 1 if plan.kind == "time" else _WINDOWS
    )
    is_latest = window == window.max()
    if is_latest.all():
        return None
    reference, recent = (
        _rows(table.take(np.flatnonzero(side))) for side in (~is_latest, is_latest)
    )
    drifts = contest.drifts(entries, _sampled(recent.frame))
    late = is_latest[plan.rows]
    for name, entry in setup.imported.items():
        if entry.predictions and late.any() and not late.all():
            drifts[name] = (
                entry.predictions.seeds[0].take(~late),
                entry.predictions.seeds[0].take(late),
            )
    return reference, recent, drifts


def _matters(setup: Setup, entries: dict[str, Entry], decision: Decision, column: str) -> bool:
    span = setup.plan.repeat_spans[0]
    rows, table = setup.plan.rows[span], setup.development
    outputs = {n: e.predictions.seeds[0].take(span) for n, e in entries.items() if e.predictions}
    in_play = {decision.selected, decision.leader, setup.source.contract.incumbent}
    leading = [output for name, output in outputs.items() if name in in_play]
    return matters(
        table.frame[column].take(rows), table.cases.take(rows), leading, [*outputs.values()]
    )


def _reweighted(
    setup: Setup,
    recent: pd.DataFrame,
    entries: dict[str, Entry],
    decision: Decision,
    metrics_for: MetricsFor,
) -> Reweighting:
    table, contract = setup.development, setup.source.contract
    reference = table.frame[list(recent)]
    weights = recent_weights(reference, recent)
    found = Reweighting(
        columns=list(recent),
        effective_rows=effective_rows(weights),
        largest_weight=weights.max(),
        withheld=None,
    )
    if is_outside_support(reference, recent):
        return found.model_copy(update={"withheld": "outside_support"})
    if found.effective_rows < _FEWEST_EFFECTIVE_ROWS:
        return found.model_copy(update={"withheld": "few_effective_rows"})
    board = Scoreboard(
        contract, replace(table.cases, weight=weights * table.cases.weights), setup.plan
    )
    again, _ = decide_for(contract, board, entries, metrics_for)
    primary = list(metrics_for(contract, [contract.primary]).values())
    scores = {
        name: board.scores(primary, entry.predictions, contract.equal_by)[contract.primary]
        for name, entry in entries.items()
        if entry.predictions
    }
    same = (again.outcome, again.selected) == (decision.outcome, decision.selected)
    return found.model_copy(
        update={
            "scores": scores,
            "outcome": again.outcome,
            "selected": again.selected,
            "same_decision": same,
        }
    )
