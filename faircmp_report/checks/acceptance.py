"""Applies the contract's `accept` list."""

from faircmp_report.contract import Contract, LoadedContract
from faircmp_report.result.data import Check
from faircmp_report.utils.errors import suggest

# There is no evidence for a reason to stand in for.
_NEVER_ACCEPTED = ("incumbent_scored", "training_rows")


def require_known_checks(source: LoadedContract, codes: list[str]) -> None:
    for place, entry in enumerate(source.contract.accept):
        if entry.check not in codes:
            problem = f"there is no check '{entry.check}'."
            raise source.error(f"accept.{place}.check", problem, suggest(entry.check, codes))


def with_acceptances(checks: list[Check], contract: Contract) -> list[Check]:
    """A reason covers a finding only if it names every column of it."""
    return [_accepted(check, contract) for check in checks]


def _accepted(check: Check, contract: Contract) -> Check:
    if check.status not in ("blocked", "warning") or check.code in _NEVER_ACCEPTED:
        return check
    found = {name.casefold() for name in check.columns}
    reasons, covered = [], set()
    for entry in contract.accept:
        named = {name.casefold() for name in entry.columns}
        if entry.check == check.code and (not found or found & named):
            reasons.append(entry.because)
            covered |= named
    if not reasons or not found <= covered:
        return check
    return check.model_copy(
        update={"status": "accepted", "because": " ".join(dict.fromkeys(reasons))}
    )
