"""A signer's verdict, kept as the reason of the signature, where any PDF viewer shows it."""

import datetime
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

from faircmp_report.document.claims.verdict import APPROVE, CONDITIONAL, REJECT
from faircmp_report.document.words import one_line
from faircmp_report.utils import clock
from faircmp_report.utils.errors import InputError

_LONGEST_REMARKS = 4_000  # characters
_EXPIRY = re.compile(r"expires after (\d{4}-\d\d-\d\d)\.?", re.IGNORECASE)


@dataclass(frozen=True)
class Verdict:
    word: str | None
    """None for a signature that another program made, with a reason in other words."""
    remarks: tuple[str, ...] = ()
    """The conditions, or the reason for rejecting."""
    expires: datetime.date | None = None
    """The last day of an approval."""

    @classmethod
    def given(cls, choice: str, conditions: tuple[str, ...], because: str | None) -> Self:
        remarks = tuple(filter(None, map(one_line, (*conditions, because or ""))))
        if sum(map(len, remarks)) > _LONGEST_REMARKS:
            problem = f"The conditions or reason run to more than {_LONGEST_REMARKS:,} characters."
            raise InputError(problem, "Shorten them, or refer to another document.")
        if choice == "reject":
            if conditions:
                raise InputError(
                    "A rejection takes no --condition.", "Give a reason with --because."
                )
            return cls(REJECT, remarks)
        if because is not None:
            raise InputError("--because goes with --verdict reject.", "Use --condition to approve.")
        if not remarks and (conditions or choice != "approve"):
            raise InputError("No condition is given.", 'Add --condition "TEXT" for each.')
        return cls(CONDITIONAL if remarks else APPROVE, remarks)

    def until(self, last_day: datetime.date | None) -> Self:
        if last_day and not self.approves:
            raise InputError("A rejection does not expire.", "Leave out --expires.")
        if last_day and last_day < clock.today():
            raise InputError(f"--expires {last_day} has passed.", "Give the approval's last day.")
        return replace(self, expires=last_day)

    @classmethod
    def from_reason(cls, reason: str) -> Self:
        lines = [line for line in map(one_line, reason.splitlines()) if line]
        # A viewer's box for the reason has one line, so remarks may follow a colon.
        first, _, rest = (part.strip() for part in "".join(lines[:1]).partition(":"))
        remarks = tuple(filter(None, (rest, *lines[1:])))
        if first.casefold() == REJECT.casefold():
            return cls(REJECT, remarks)
        expires = min(filter(None, map(_expiry, remarks)), default=None)
        for word in (CONDITIONAL,) if rest and not _expiry(rest) else (APPROVE, CONDITIONAL):
            if first.casefold() == word.casefold():
                return cls(word, tuple(each for each in remarks if not _expiry(each)), expires)
        return cls(None, tuple(lines))

    @property
    def reason(self) -> str:
        return "\n".join([self.word or "", *self.terms])

    @property
    def terms(self) -> list[str]:
        """The expiry and the remarks, as the signature shows them."""
        return [*([f"Expires after {self.expires}"] if self.expires else []), *self.remarks]

    @property
    def approves(self) -> bool:
        return self.word in (APPROVE, CONDITIONAL)

    @property
    def is_conditional(self) -> bool:
        return self.approves and (self.word == CONDITIONAL or bool(self.remarks))

    def __str__(self) -> str:
        word = (self.word or "signed with no verdict").lower()
        word += f" until {self.expires}" if self.expires else ""
        remarks = "; ".join(remark.removesuffix(".") for remark in self.remarks)
        return f"{word} ({remarks})" if self.remarks else word


def _expiry(remark: str) -> datetime.date | None:
    if found := _EXPIRY.fullmatch(remark):
        with suppress(ValueError):
            return datetime.date.fromisoformat(found[1])
    return None
