"""Step 5: the test set, opened last and only for the choice, the incumbent and the baseline."""

import hashlib
from dataclasses import dataclass, field

import numpy as np

from faircmp_report.contract import Source
from faircmp_report.files import write_whole
from faircmp_report.fitting.contest import Contest
from faircmp_report.fitting.jobs import Failure
from faircmp_report.holdout.entries import FrozenModel, Opened, Tested
from faircmp_report.holdout.judging import Validation, judge
from faircmp_report.holdout.vault import Vault
from faircmp_report.metrics.metric import Metric
from faircmp_report.metrics.naive import baseline_output
from faircmp_report.predictions import Predictions
from faircmp_report.result.candidate import Candidate
from faircmp_report.result.outlook import Holdout
from faircmp_report.result.report import BASELINE
from faircmp_report.table import Table


@dataclass(frozen=True)
class TestResult:
    record: Holdout
    rows: Table | None = None  # only once opened
    predictions: dict[str, Predictions] = field(default_factory=dict)
    model: bytes | None = None


@dataclass(frozen=True)
class Finalists:
    """What is needed to have the chosen models predict rows that they have not seen."""

    source: Source
    development: Table
    contest: Contest
    candidates: dict[str, Candidate]
    metrics: dict[str, Metric]

    def threshold(self, name: str) -> float | None:
        return getattr(self.candidates[name].threshold, "value", None)


def score_test(
    vault: Vault, opening: int, finalists: Finalists, validation: Validation
) -> TestResult:
    contract, test = finalists.source.contract, vault.test
    selected = str(validation.decision.selected)
    opened = {
        "status": "opened",
        "date": vault.ledger.numbered(Opened)[opening].date.date(),
        "unseen_level_rows": _rows_with_unseen_levels(finalists.development, test),
    }
    outcome, model = _predict(vault, finalists, selected)
    if isinstance(outcome, Failure):
        return TestResult(vault.record(**opened, failed=True, error=outcome.reason))
    predictions = {selected: outcome}
    incumbent = contract.incumbent
    if incumbent and incumbent != selected and finalists.candidates[incumbent].status == "ok":
        theirs, _ = _predict(vault, finalists, incumbent)
        predictions |= {} if isinstance(theirs, Failure) else {incumbent: theirs}
    predictions[BASELINE] = Predictions((baseline_output(contract, validation.cases, len(test)),))
    record = vault.record(
        **opened, **judge(contract, finalists.metrics, validation, test.cases, predictions)
    )
    _remember(vault, opening, finalists, selected, record, model)
    return TestResult(record, test, predictions, model)


def _predict(
    vault: Vault, finalists: Finalists, name: str
) -> tuple[Predictions | Failure, bytes | None]:
    test = vault.test
    if finished := vault.finished.get(name):
        return finished.predictions(
            np.arange(len(test)), test.cases, finalists.threshold(name)
        ), None
    outcome = finalists.contest.run_here(finalists.contest.final_job(name, test.features))
    if isinstance(outcome, Failure):
        return outcome, None
    return Predictions((outcome.outputs["rows"],)), outcome.model


def _rows_with_unseen_levels(development: Table, test: Table) -> int:
    unseen = np.zeros(len(test), dtype=bool)
    for name in development.named("categorical"):
        column = test.frame[name]
        unseen |= (column.notna() & ~column.isin(development.frame[name].unique())).to_numpy()
    return int(unseen.sum())


def _remember(
    vault: Vault,
    opening: int,
    finalists: Finalists,
    selected: str,
    record: Holdout,
    model: bytes | None,
) -> None:
    with vault.ledger.locked():
        if any(entry.opening == opening for entry in vault.ledger.all(Tested)):
            return
        primary = finalists.source.contract.primary
        vault.ledger.append(
            Tested(
                opening=opening,
                primary=primary,
                score=record.metrics[selected][primary],
                failed=record.failed,
                model=_frozen(finalists, selected, model) if model else None,
            )
        )


def _frozen(finalists: Finalists, selected: str, model: bytes) -> FrozenModel:
    sha256, folder = hashlib.sha256(model).hexdigest(), finalists.source.frozen_folder
    folder.mkdir(exist_ok=True)
    (folder / ".gitignore").write_text("*\n")  # a model can hold rows
    write_whole(folder / f"{sha256}.pkl", model)
    return FrozenModel(
        sha256=sha256,
        features=list(finalists.development.features),
        classes=list(finalists.development.cases.classes),
        threshold=finalists.threshold(selected),
    )
