"""What a night says of the model in use and its approval, whether or not anything else changed."""

import datetime
from collections.abc import Iterator

from faircmp_report.approval.ledger_link import LedgerLink
from faircmp_report.approval.stored import Stored
from faircmp_report.contract import Contract
from faircmp_report.document.numbers import day
from faircmp_report.document.words import capital
from faircmp_report.holdout.life import subject_of
from faircmp_report.holdout.reviews import Deadlines, Signed
from faircmp_report.pipeline.signatures import as_signed


def described(link: LedgerLink | None, today: datetime.date) -> list[str]:
    if not link or not (life := link.in_use):
        return []
    steps = [f"{'tested' if life.tested else 'delivered'} on {day(life.frozen_on)}"]
    if approval := life.approval:
        steps += [f"approved on {day(approval.decided.date())}"]
        steps += [f"promoted on {day(each.time.date())}" for each in life.promotions[-1:]]
        last = life.expired_after(today)
        steps += [f"NOT APPROVED since it expired after {day(last)}"] if last else []
    else:
        steps += ["with no digital approval on record"]
    return [f"The model in use is {life.name}, {', '.join(steps)}."]


def reminders(
    contract: Contract, link: LedgerLink | None, signed: Stored | None, today: datetime.date
) -> list[str]:
    """What needs a person tonight. Each sentence is the same every night, so it is said once."""
    life = link.in_use if link else None
    unknown = _approved_without_entry(link) if link else None
    approval = unknown or (life and life.approval) or None
    if signed and not approval:
        approval = as_signed(signed.report, signed.pdf)
    # With no digital signature, only the contract has the dates.
    found = [*Deadlines.of(contract).passed(today)]
    found += approval.objections(today) if approval and not approval.rejections else []
    said = [f"{capital(each.text)}." for each in found]
    if unknown and unknown.model:
        said.append(
            f"The document of {day(unknown.created.date())} was approved, but the ledger does not "
            "hold its model, which is therefore not monitored. Sign one that `faircmp run` wrote."
        )
    return list(dict.fromkeys([*said, *(_withdrawn(link) if link else ())]))


def _approved_without_entry(link: LedgerLink) -> Signed | None:
    """The last approval, if the ledger has no model for it, as for an earlier release's night."""
    last = next((each for each in reversed(link.documents) if each.is_approved), None)
    return last if last and not subject_of(last, link.lives) else None


def _withdrawn(link: LedgerLink) -> Iterator[str]:
    for life in link.lives:
        if life.was_approved and life.rejection:
            yield (
                f"The {life.name} of {day(life.frozen_on)} was approved, but rejected on "
                f"{day(life.rejection.decided.date())}. It is not monitored: take it out of use."
            )
