"""Whether the test set is opened, and what follows from it for sign-off."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from faircmp_report.checks.history import check_earlier_test
from faircmp_report.errors import InputError
from faircmp_report.fitting.provenance import code_behind
from faircmp_report.holdout.behaviour import behaviour_of
from faircmp_report.holdout.design import Design, Proposal, record_showing
from faircmp_report.holdout.judging import Validation
from faircmp_report.holdout.monitoring import monitor
from faircmp_report.holdout.opening import Finalists, TestResult, score_test
from faircmp_report.holdout.vault import Vault
from faircmp_report.metrics.lookup import deciding_metrics, is_own
from faircmp_report.predictions import Entry
from faircmp_report.result.data import Check
from faircmp_report.result.outlook import Holdout
from faircmp_report.workflow.assessment import Assessment
from faircmp_report.workflow.setup import Setup


@dataclass(frozen=True)
class Request:
    """What the person, or the nightly job, asked of the test set."""

    draft: bool = False
    reopen: str | None = None
    nightly: bool = False
    confirm: Callable[[int], bool] | None = None  # asked before that many rows are first opened

    def __post_init__(self) -> None:
        if self.reopen is not None and not self.reopen.strip():
            raise InputError("--reopen needs a reason.", "The approver will read it.")
        if self.reopen is not None and self.draft:
            raise InputError("--draft never opens the test set.", "Leave out --reopen or --draft.")


def design_of(setup: Setup, entries: dict[str, Entry], assessment: Assessment) -> Design:
    contract, folder = setup.source.contract, setup.source.folder

    def own_files(code: dict[str, str]) -> list[str]:  # a library's upgrade is no new design
        return [sha for name, sha in code.items() if name.endswith(".py")]

    own_metrics = [name for name in deciding_metrics(contract) if is_own(name)]
    code: dict[str, object] = {name: own_files(code_behind(name, folder)) for name in own_metrics}
    code |= {recipe.name: own_files(recipe.code) for recipe in setup.recipes}
    for name in (*setup.imported, *setup.source.objects):  # these have no code to show
        predictions = entries[name].predictions
        code[name] = predictions and predictions.fingerprint
    behaviours = {
        name: behaviour_of(
            record, entries[name].predictions, own_metrics, name == contract.incumbent
        )
        for name, record in assessment.candidates.items()
    }
    primary, vault = assessment.metrics[contract.primary], setup.vault
    proposal = Proposal(setup.published, primary, vault.development_fingerprint, behaviours, code)
    return record_showing(vault.ledger, vault.assignment.identity.table, proposal)


def check_ledger(vault: Vault, selected: str | None) -> Check:
    return check_earlier_test(
        vault.tested_elsewhere,
        selected,
        has_test=len(vault.test) > 0,
        lookalike=vault.lookalike_was_opened,
    )


def meet_test_set(
    setup: Setup,
    finalists: Finalists,
    assessment: Assessment,
    design: Design,
    checks: list[Check],
    asked: Request,
) -> TestResult:
    vault, decision = setup.vault, assessment.decision
    if not len(vault.test):
        draft: Any = "draft" if asked.draft else None  # asking for one must still give one
        return TestResult(
            Holdout(status="none", closed_because=draft, earlier=vault.tested_elsewhere)
        )
    bars = {"draft": asked.draft, "blocked": is_blocked(checks), "no_choice": not decision.selected}
    because = next((reason for reason, barred in bars.items() if barred), None)
    if not (because or vault.openings) and asked.confirm and not asked.confirm(len(vault.test)):
        because = "draft"
    not_reproduced: list[int] = []
    while because is None and decision.selected:
        opening = vault.admit(
            design,
            decision.selected,
            may_open=not asked.nightly,
            reason=asked.reopen,
            not_reproduced=not_reproduced,
        )
        if opening is None:
            break
        choice = assessment.candidates[decision.selected]
        validation = Validation(decision, choice, setup.development.cases, setup.plan)
        if result := score_test(vault, opening, finalists, validation):
            return result
        not_reproduced.append(opening)
    monitoring = monitor(vault, finalists, setup.finished) if asked.nightly else None
    closed = vault.closed(because or ("nightly" if asked.nightly else "changed"), design)
    changed = ["design"] if not_reproduced else closed.changed
    return TestResult(closed.model_copy(update={"monitoring": monitoring, "changed": changed}))


def is_blocked(checks: list[Check]) -> bool:
    return any(check.status == "blocked" for check in checks)


def with_readiness(assessment: Assessment, checks: list[Check], test: Holdout) -> Assessment:
    """Another goal is ready only where it chooses the model that met the test set."""
    main = assessment.decision
    ready = bool(main.selected) and not (is_blocked(checks) or test.closed_because or test.failed)
    goals = {
        name: goal.model_copy(update={"ready": ready and goal.selected == main.selected})
        for name, goal in assessment.goals.items()
    }
    return replace(assessment, decision=main.model_copy(update={"ready": ready}), goals=goals)
