"""Step 5: the test set, opened last and only for the choice, the incumbent and the baseline."""

import hashlib
from dataclasses import dataclass, field, replace

import numpy as np

from faircmp_report.contract import Source
from faircmp_report.files import write_whole
from faircmp_report.fitting.contest import Contest
from faircmp_report.fitting.jobs import Failure, Outcome
from faircmp_report.holdout.behaviour import TOLERANCE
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

    def frozen_model(self, frozen: FrozenModel | None) -> bytes | None:
        """Only the very bytes that the ledger vouches for are ever unpickled."""
        path = self.source.frozen_folder / f"{frozen.sha256}.pkl" if frozen else None
        model = path.read_bytes() if path and path.is_file() else b""
        return model if frozen and hashlib.sha256(model).hexdigest() == frozen.sha256 else None


def score_test(
    vault: Vault, opening: int, finalists: Finalists, validation: Validation
) -> TestResult | None:
    """None for a replay in which the choice does not reproduce the recorded score."""
    contract, test = finalists.source.contract, vault.test
    selected = str(validation.decision.selected)
    opened = {
        "status": "opened",
        "date": vault.ledger.numbered(Opened)[opening].date.date(),
        "unseen_level_rows": _rows_with_unseen_levels(finalists.development, test),
    }
    recorded = vault.result_of(opening)
    outcome, model = _predict(vault, finalists, selected)
    if recorded and not _reproduces(recorded, outcome, finalists, test):
        return None
    if recorded and (frozen := finalists.frozen_model(recorded.model)):
        # Two fits of one model need not give the same bytes, and a signature covers the bytes.
        job = replace(finalists.contest.final_job(selected, test.features), model=frozen)
        again, _ = _predicted(finalists.contest.run_here(job))
        if _reproduces(recorded, again, finalists, test):
            outcome, model = again, frozen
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
    return _predicted(finalists.contest.run_here(finalists.contest.final_job(name, test.features)))


def _predicted(outcome: Outcome | Failure) -> tuple[Predictions | Failure, bytes | None]:
    if isinstance(outcome, Failure):
        return outcome, None
    return Predictions((outcome.outputs["rows"],)), outcome.model


def _reproduces(
    recorded: Tested, outcome: Predictions | Failure, finalists: Finalists, test: Table
) -> bool:
    if isinstance(outcome, Failure):
        return False
    metric, equal_by = finalists.metrics[recorded.primary], finalists.source.contract.equal_by
    score = np.mean([metric.score(test.cases, output, equal_by) for output in outcome.seeds])
    score *= test.cases.weights.sum() if metric.total else 1
    before = np.nan if recorded.score.score is None else recorded.score.score
    return bool(np.isclose(score, before, rtol=TOLERANCE, atol=1e-12, equal_nan=True))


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
        if vault.result_of(opening):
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
