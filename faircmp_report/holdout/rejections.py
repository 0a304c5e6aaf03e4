"""The rejections that a new document must show, and which of the contract's reasons answer them."""

import datetime

from faircmp_report.contract import Contract
from faircmp_report.holdout.reviews import REJECTION_CHECK, Answered, Signed, answers_in
from faircmp_report.holdout.sealed_test_set import SealedTestSet
from faircmp_report.utils.digest import digest


def open_rejections(sealed: SealedTestSet) -> list[Signed]:
    """The table's rejected documents, newest first. Approving a later document settles them."""
    tables = sealed.tables
    documents = [each for each in sealed.ledger.reviews.documents() if each.table in tables]
    approved = [each for each in documents if each.is_approved]
    return [
        each
        for each in reversed(documents)
        if each.rejections and not any(later.created >= each.decided for later in approved)
    ]


def without_spent_answers(
    contract: Contract, sealed: SealedTestSet, rejections: list[Signed]
) -> Contract:
    """Drops from `accept` each answer that was first given before one of these rejections.

    The ledger notes when it first sees an answer, even if there is nothing to answer yet.
    """
    reviews, table = sealed.ledger.reviews, sealed.assignment.identity.table
    answers = answers_in(contract)
    # A signer's clock may be ahead of this one.
    now = max([datetime.datetime.now(datetime.UTC), *(each.decided for each in rejections)])
    for reason in answers:
        reviews.add(Answered(table=table, reason=reason, time=now), digest(table, reason))
    given = {each.reason: each.time for each in reviews.all(Answered) if each.table == table}
    fresh = {
        text
        for reason, text in answers.items()
        if all(r.decided <= given[reason] and reason not in r.answers for r in rejections)
    }
    kept = [a for a in contract.accept if a.check != REJECTION_CHECK or a.because in fresh]
    return contract.model_copy(update={"accept": kept})
