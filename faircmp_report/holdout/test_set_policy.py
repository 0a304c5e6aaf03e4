"""Whether the test set is opened, and what follows from it for sign-off."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from faircmp_report.candidates.fitting.provenance import code_behind, own_files
from faircmp_report.contract import Contract
from faircmp_report.holdout import life, rounds
from faircmp_report.holdout.behaviour import behaviour_of
from faircmp_report.holdout.delivery import deliver
from faircmp_report.holdout.design import (
    DesignIdentity,
    RecordedDesign,
    as_recorded,
    changed_rules,
    record_design,
)
from faircmp_report.holdout.judging import is_blocked
from faircmp_report.holdout.opening import Finalists, TestResult, score_test
from faircmp_report.holdout.sealed_test_set import SealedTestSet
from faircmp_report.metrics.lookup import deciding_metrics, is_own
from faircmp_report.predictions import Evaluation
from faircmp_report.result.data import Check
from faircmp_report.result.holdout import Holdout
from faircmp_report.utils.errors import InputError


@dataclass(frozen=True)
class OpeningRequest:
    """What the person, or the nightly job, asked of the test set."""

    draft: bool = False
    reopen: str | None = None
    nightly: bool = False
    confirm: Callable[[int], bool] | None = None  # asked before that many rows are first opened
    barred: bool = False  # by another table of the same decision

    def __post_init__(self) -> None:
        if self.reopen is not None and not self.reopen.strip():
            raise InputError("--reopen needs a reason.", "The approver will read it.")
        if self.reopen is not None and self.draft:
            raise InputError("--draft never opens the test set.", "Leave out --reopen or --draft.")


def design_of(
    sealed: SealedTestSet,
    finalists: Finalists,
    published: Contract,
    evaluations: dict[str, Evaluation],
    *,
    blocked: bool,
) -> RecordedDesign:
    """Records that this design's results were shown, and finds what it revises."""
    contract, folder = finalists.source.contract, finalists.source.folder
    assessment = finalists.assessment
    own_metrics = [name for name in deciding_metrics(contract) if is_own(name)]
    code: dict[str, Any] = {name: own_files(code_behind(name, folder)) for name in own_metrics}
    code |= {n: finalists.lineup[n].identity(n, each) for n, each in evaluations.items()}
    behaviours = {
        name: behaviour_of(
            record, evaluations[name].predictions, own_metrics, name == contract.incumbent
        )
        for name, record in assessment.candidates.items()
    }
    primary = assessment.metrics[contract.primary]
    identity = DesignIdentity(
        as_recorded(published), primary, sealed.development_fingerprint, behaviours, code
    )
    ledger, rows = sealed.ledger, sealed.assignment.identity
    design = record_design(ledger, rows.table, identity, blocked=blocked)
    models = rounds.earlier_models(
        life.lives(ledger, sealed.tables), design.fingerprint, rows.serials
    )
    shown = rounds.this_round(ledger, rows.table, models, behaviours, rows.serials)
    found = {
        "changed_after_results": changed_rules(
            shown, design.fingerprint, identity.rules(design.names)
        ),
        "since_approval": rounds.since_approval(models, _inputs_of_choice(finalists)),
    }
    return replace(design, revisions=design.revisions.model_copy(update=found))


def _inputs_of_choice(finalists: Finalists) -> list[str] | None:
    """None for finished predictions, whose inputs nobody states."""
    chosen = finalists.assessment.candidates.get(finalists.assessment.decision.selected or "")
    if chosen and chosen.model:
        return chosen.model.columns
    return list(finalists.development.features) if chosen and chosen.training else None


def evaluate_on_test_set(
    sealed: SealedTestSet,
    finalists: Finalists,
    design: RecordedDesign,
    checks: list[Check],
    asked: OpeningRequest,
) -> TestResult:
    decision = finalists.assessment.decision
    blocked = asked.barred or is_blocked(checks)
    bars = {"draft": asked.draft, "blocked": blocked, "no_choice": not decision.selected}
    because = next((reason for reason, barred in bars.items() if barred), None)
    if not len(sealed.test):
        record = Holdout(
            status="none",
            closed_because="draft" if asked.draft else None,  # asking for one must still give one
            earlier=sealed.tested_elsewhere,
        )
        model = None if because else deliver(sealed, finalists, design, by_night=asked.nightly)
        return TestResult(record, model=model)
    if not (because or sealed.openings) and asked.confirm and not asked.confirm(len(sealed.test)):
        because = "draft"
    not_reproduced: list[int] = []
    while because is None and decision.selected:
        opening = sealed.admit(
            design,
            decision.selected,
            may_open=not asked.nightly,
            reason=asked.reopen,
            not_reproduced=not_reproduced,
        )
        if opening is None:
            break
        if result := score_test(sealed, opening, finalists):
            return result
        not_reproduced.append(opening)
    closed = sealed.closed(because or ("nightly" if asked.nightly else "changed"), design)
    changed = ["design"] if not_reproduced else closed.changed
    return TestResult(closed.model_copy(update={"changed": changed}))
