"""Scores the model of the last opening on labelled rows that arrived after it."""

from typing import Any

import numpy as np

from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.holdout.entries import Delivered, Monitored, Opened, pack, serials_in
from faircmp_report.holdout.opening import Finalists
from faircmp_report.holdout.retraining import retraining_gain
from faircmp_report.holdout.sealed_test_set import SealedTestSet
from faircmp_report.insight.monitoring import limit_from
from faircmp_report.predictions import Failure, Predicted
from faircmp_report.result.holdout import Monitoring
from faircmp_report.result.insight import MonitoringLimit
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.utils import limits


def monitor(sealed: SealedTestSet, finalists: Finalists) -> Monitoring | None:
    """Scores the frozen model on the labelled rows that came after it.

    New test rows stay sealed, except in time order, where every new row is one.
    """
    opened: Opened | Delivered
    if sealed.last_tested:
        opened, model = sealed.last_tested[0], sealed.last_tested[1].model
    elif not len(sealed.test) and sealed.last_delivered:
        opened, model = sealed.last_delivered, sealed.last_delivered.model
    else:
        return None
    table, sides = finalists.development, sealed.assignment
    serials = sides.identity.serials[sides.development]
    if table.targets.time is not None and len(sealed.test):
        table, serials = sealed.test, sealed.serials
    new = np.flatnonzero(serials >= opened.serials_so_far)
    if not len(new):
        return None
    rows, name = table.take(new), opened.selected
    known: dict[str, Any] = {
        "selected": name,
        "frozen_on": opened.date.date(),
        "rows": len(new),
        "metrics": {},
    }
    known["retraining"] = retraining_gain(sealed, finalists, opened, model)
    if len(new) < limits.SMALLEST_STRATUM:
        outcome: Predicted | Failure = Failure("there are fewer than 10 new rows")
    elif model is None and name in rows.inputs:
        outcome = finalists.predict(name, rows)
    else:
        outcome = finalists.predict_frozen(name, model, rows)
    if isinstance(outcome, Failure):
        return Monitoring.model_validate(known | {"unavailable": outcome.reason})
    if table is sealed.test:
        _note_as_seen(sealed, serials[new])
    contract = finalists.source.contract
    board = Scoreboard(contract, rows.targets, SplitPlan.single(len(new)))
    scores = board.scores(list(finalists.metrics.values()), outcome.predictions, contract.equal_by)
    return Monitoring.model_validate(
        known | {"metrics": scores, "limits": _limits(sealed, finalists)}
    )


def _limits(sealed: SealedTestSet, finalists: Finalists) -> list[MonitoringLimit]:
    """Gives the limits as they were when the model was frozen.

    Tonight's validation may already include the decline.
    """
    if not sealed.last_tested:
        return sealed.last_delivered.limits if sealed.last_delivered else []
    tested, decision = sealed.last_tested[1], finalists.assessment.decision
    if tested.limits or tested.primary != decision.primary:
        return tested.limits
    metric = finalists.metrics[tested.primary]  # an entry of format 1 has only its test score
    margin = 0 if metric.total else decision.margin
    return limit_from(metric.name, metric.higher_is_better, tested.score, margin)


def _note_as_seen(sealed: SealedTestSet, serials: np.ndarray) -> None:
    with sealed.ledger.locked():
        for entry in sealed.ledger.all(Monitored):
            serials = np.setdiff1d(serials, serials_in(entry.rows))
        if len(serials):
            sealed.ledger.append(Monitored(rows=pack(serials)))
