"""The registry of checks: how one is declared, how a stage is run, and how findings are accepted.

A check is a function under `@check`, in any module of this package. Its docstring is its row of
the manual: "<effect> when <what it finds>", and then what to do.
"""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from faircmp_report.checks.context import AfterReading, AfterScoring, BeforeFitting, Need
from faircmp_report.contract import Contract, LoadedContract
from faircmp_report.result.checks import TITLES
from faircmp_report.result.data import Check
from faircmp_report.utils.errors import suggest
from faircmp_report.utils.wording import series

Stage = TypeVar("Stage", AfterReading, BeforeFitting, AfterScoring)


class Finding(NamedTuple):
    """What a check's function returns: a `Check` without its code."""

    status: str
    message: str
    columns: Sequence[str] = ()
    headline: bool = False


def passed(message: str) -> Finding:
    return Finding("passed", message)


def not_applicable(message: str) -> Finding:
    return Finding("not_applicable", message)


def warning(message: str, columns: Sequence[str] = (), headline: bool = False) -> Finding:
    return Finding("warning", message, columns, headline)


def blocked(message: str, columns: Sequence[str] = ()) -> Finding:
    return Finding("blocked", message, columns)


def quoted(names: list[str]) -> str:
    return series([f"'{name}'" for name in names], 6)


@dataclass(frozen=True)
class Declaration:
    code: str
    stage: type
    needs: tuple[Need, ...]
    acceptable: bool
    function: Callable[[Any], Finding | list[Finding]]

    def run(self, context: object) -> list[Check]:
        """Every warning and block that the function finds, or else one pass, if it applies."""
        unmet = next((need for need in self.needs if not need.holds(context)), None)
        found = not_applicable(unmet.otherwise) if unmet else self.function(context)
        every = found if isinstance(found, list) else [found]
        kept = [each for each in every if each.status in ("warning", "blocked")]
        kept = kept or [max(every, key=lambda each: each.status == "passed")]
        return [Check.model_validate({"code": self.code, **each._asdict()}) for each in kept]


_DECLARED: dict[str, Declaration] = {}


def check(
    code: str, stage: type[Stage], *needs: Need, acceptable: bool = True
) -> Callable[[Callable[[Stage], Finding | list[Finding]]], Declaration]:
    """Declares a check. It is not `acceptable` if no reason can stand in for what is missing."""

    def declare(function: Callable[[Stage], Finding | list[Finding]]) -> Declaration:
        assert code not in _DECLARED, f"two checks have the code '{code}'"
        _DECLARED[code] = Declaration(code, stage, needs, acceptable, function)
        return _DECLARED[code]

    return declare


@cache
def declarations() -> dict[str, Declaration]:
    """Every check by its code, in the order of `TITLES`. Any that it does not list come last."""
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        import_module(f"{__package__}.{module.name}")
    codes = [*(code for code in TITLES if code in _DECLARED), *sorted(_DECLARED)]
    return {code: _DECLARED[code] for code in codes}


def run_checks(context: Stage) -> list[Check]:
    """Runs the checks of the stage that `context` describes."""
    of_stage = (each for each in declarations().values() if isinstance(context, each.stage))
    return [found for each in of_stage for found in each.run(context)]


def require_known_checks(source: LoadedContract) -> None:
    codes = list(declarations())
    for place, entry in enumerate(source.contract.accept):
        if entry.check not in codes:
            problem = f"there is no check '{entry.check}'."
            raise source.error(f"accept.{place}.check", problem, suggest(entry.check, codes))


def with_acceptances(checks: list[Check], contract: Contract) -> list[Check]:
    """Applies the contract's `accept` list. A reason must name every column of a finding."""
    return [_accepted(check, contract) for check in checks]


def _accepted(check: Check, contract: Contract) -> Check:
    if check.status not in ("blocked", "warning") or not declarations()[check.code].acceptable:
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
