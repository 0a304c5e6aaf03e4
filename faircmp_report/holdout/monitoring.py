"""Scores the model of the last opening on labelled rows that arrived after it."""

import numpy as np

from faircmp_report import limits
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.fitting.jobs import Failure, PredictJob
from faircmp_report.fitting.tuning import Choice
from faircmp_report.holdout.entries import FrozenModel, Monitored, pack, serials_in
from faircmp_report.holdout.opening import Finalists
from faircmp_report.holdout.vault import Vault
from faircmp_report.imported.finished import Finished
from faircmp_report.predictions import Predictions
from faircmp_report.result.outlook import Monitoring
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.table import Table


def monitor(vault: Vault, finalists: Finalists, finished: dict[str, Finished]) -> Monitoring | None:
    """New test rows stay sealed, except in time order, where every new row is one."""
    if not vault.last_tested:
        return None
    opened, tested = vault.last_tested
    table, serials = (
        finalists.development,
        vault.assignment.identity.serials[vault.assignment.development],
    )
    if table.cases.time is not None:
        table, serials, finished = vault.test, vault.serials, vault.finished
    new = np.flatnonzero(serials >= opened.serials_so_far)
    if not len(new):
        return None
    rows, name = table.take(new), opened.selected
    known = {"selected": name, "frozen_on": opened.date.date(), "rows": len(new), "metrics": {}}
    if len(new) < limits.SMALLEST_STRATUM:
        outcome: Predictions | Failure = Failure("there are fewer than 10 new rows")
    elif tested.model is None and name in finished and not len(finished[name].lacking(new)):
        outcome = finished[name].predictions(new, rows.cases, finalists.threshold(name))
    else:
        outcome = _from_frozen(finalists, name, tested.model, rows)
    if isinstance(outcome, Failure):
        return Monitoring.model_validate(known | {"unavailable": outcome.reason})
    if table is vault.test:
        _note_as_seen(vault, serials[new])
    contract = finalists.source.contract
    board = Scoreboard(contract, rows.cases, SplitPlan.single(len(new)))
    scores = board.scores(list(finalists.metrics.values()), outcome, contract.equal_by)
    return Monitoring.model_validate(known | {"metrics": scores})


def _from_frozen(
    finalists: Finalists, name: str, frozen: FrozenModel | None, rows: Table
) -> Predictions | Failure:
    model = finalists.frozen_model(frozen)
    if frozen is None or model is None:
        return Failure("its model is not in the folder faircmp-frozen")
    if not set(frozen.features) <= set(rows.frame) or frozen.classes != list(rows.cases.classes):
        return Failure("the table no longer has its columns and classes")
    job = PredictJob(name, None, Choice({}, frozen.threshold), rows.frame[frozen.features], model)
    outcome = finalists.contest.run_here(job)
    return outcome if isinstance(outcome, Failure) else Predictions((outcome.outputs["rows"],))


def _note_as_seen(vault: Vault, serials: np.ndarray) -> None:
    with vault.ledger.locked():
        for entry in vault.ledger.all(Monitored):
            serials = np.setdiff1d(serials, serials_in(entry.rows))
        if len(serials):
            vault.ledger.append(Monitored(rows=pack(serials)))
