"""What a night says of the model in use and its approval, whether or not anything else changed."""

import datetime
from collections.abc import Iterator

from faircmp_report.approval.ledger_link import LedgerLink, with_tables
from faircmp_report.approval.stored import Stored
from faircmp_report.contract import Contract
from faircmp_report.document.numbers import day, moment
from faircmp_report.document.words import capital
from faircmp_report.holdout.life import Life, subject_of
from faircmp_report.holdout.reviews import Deadlines, Signed
from faircmp_report.pipeline.signatures import as_signed


def described(links: list[LedgerLink], today: datetime.date) -> list[str]:
    found = ((link, _described(link, life, today)) for link in links if (life := link.in_use))
    return with_tables(found, len(links))


def _described(link: LedgerLink, life: Life, today: datetime.date) -> str:
    watched = link.report.monitored.get(link.name)
    name = watched.selected if watched and watched.model == life.number else life.name
    steps = [f"earlier named {life.name}"] * (name != life.name)
    steps += [f"{'tested' if life.tested else 'delivered'} on {day(life.frozen_on)}"]
    if approval := life.approval:
        steps += [f"approved on {day(approval.decided.date())}"]
        steps += [f"promoted on {day(each.time.date())}" for each in life.promotions[-1:]]
        last = life.expired_after(today)
        steps += [f"NOT APPROVED since it expired after {day(last)}"] if last else []
    else:
        steps += ["with no digital approval on record"]
    return f"The model in use is {name}, {', '.join(steps)}."


def reminders(
    contract: Contract, links: list[LedgerLink], signed: Stored | None, today: datetime.date
) -> list[str]:
    """What needs a person tonight. Each sentence is the same every night, so it is said once."""
    unknown = [each for link in links if (each := _approved_without_entry(link))]
    approvals = unknown or [life.approval for k in links if (life := k.in_use) and life.approval]
    if signed and not approvals:
        approvals = [as_signed(signed.report, signed.pdf)]
    # With no digital signature, only the contract has the dates.
    found = [*Deadlines.of(contract).passed(today)]
    found += [o for each in approvals if not each.rejections for o in each.objections(today)]
    said = [f"{capital(each.text)}." for each in found]
    said += [
        f"The document of {day(each.created.date())} was approved, but the ledger does not "
        "hold its model, which is therefore not monitored. Sign one that `faircmp run` wrote."
        for each in unknown
        if each.model
    ]
    said += [text for link in links for text in (*_withdrawn(link), *_unfinished(link))]
    return list(dict.fromkeys(said))


def _unfinished(link: LedgerLink) -> Iterator[str]:
    if begun := link.unfinished_promotion:
        yield (
            f"A move of the alias {begun.alias} began at {moment(begun.time)}, and was not seen to "
            "finish, so another model may be in use than is monitored. Run `faircmp promote` "
            "again for the model that should be."
        )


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
