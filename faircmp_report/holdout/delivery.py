"""Hands over the chosen model of a run that has no test set."""

import numpy as np

from faircmp_report.holdout.design import RecordedDesign
from faircmp_report.holdout.entries import Delivered
from faircmp_report.holdout.frozen import describe, freeze, read_frozen
from faircmp_report.holdout.opening import Finalists
from faircmp_report.holdout.sealed_test_set import SealedTestSet
from faircmp_report.insight.monitoring import evidence_limits
from faircmp_report.predictions import Delivery, Failure


def deliver(
    sealed: SealedTestSet, finalists: Finalists, design: RecordedDesign, *, record: bool
) -> Delivery | None:
    """Returns the chosen model. With `record`, the ledger keeps it for later nights to monitor."""
    source, selected = finalists.source, str(finalists.assessment.decision.selected)
    identity, data = sealed.assignment.identity, sealed.data_fingerprint(design.names)

    def recorded() -> Delivered | None:
        last, now = sealed.last_delivered, (design.fingerprint, data, selected)
        return last if last and (last.design, last.data, last.selected) == now else None

    is_fitted = finalists.assessment.candidates[selected].training is not None
    if is_fitted and (last := recorded()) and (frozen := read_frozen(source, last.model)):
        return Delivery(frozen)  # a refit need not give the same bytes
    found = finalists.predict(selected, finalists.development.take(np.arange(2)))
    if isinstance(found, Failure) or not (found.model or source.contract.data.target):
        return None
    with sealed.ledger.locked():
        if not is_fitted and recorded():
            return found.model
        if record:
            entry = Delivered(
                table=identity.table,
                design=design.fingerprint,
                data=data,
                selected=selected,
                limits=evidence_limits(finalists.assessment, None),
                serials_so_far=identity.serials_so_far,
                model=describe(found.model) if found.model else None,
            )
            sealed.ledger.append(entry)  # first: a frozen model with no entry means a lost ledger
            if found.model:
                freeze(source, found.model)
    return found.model
