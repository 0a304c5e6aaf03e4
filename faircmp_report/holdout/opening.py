"""Step 5: the test set, opened last and only for the choice, the incumbent and the baseline."""

from dataclasses import dataclass, field

import numpy as np

from faircmp_report.candidates.lineup import Lineup
from faircmp_report.contract import ResolvedContract
from faircmp_report.decision.assessment import Assessment
from faircmp_report.holdout.behaviour import TOLERANCE
from faircmp_report.holdout.entries import FrozenModel, Opened, Tested
from faircmp_report.holdout.frozen import freeze, predict_frozen
from faircmp_report.holdout.judging import Validation, judge
from faircmp_report.holdout.sealed_test_set import SealedTestSet
from faircmp_report.insight.monitoring import evidence_limits
from faircmp_report.metrics.baseline import baseline_for
from faircmp_report.metrics.metric import Metric
from faircmp_report.predictions import Delivery, Failure, Predicted, Predictions
from faircmp_report.reading.ids import is_among
from faircmp_report.result.holdout import Holdout
from faircmp_report.result.report import BASELINE
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.table.table import Table


@dataclass(frozen=True)
class TestResult:
    record: Holdout
    rows: Table | None = None  # only once opened
    predictions: dict[str, Predictions] = field(default_factory=dict)
    model: Delivery | None = None


@dataclass(frozen=True)
class Finalists:
    """The outcome of validation, with the models that can predict rows which they have not seen."""

    source: ResolvedContract
    development: Table
    plan: SplitPlan
    lineup: Lineup
    assessment: Assessment
    metrics: dict[str, Metric]

    def predict(self, name: str, rows: Table) -> Predicted | Failure:
        return self.lineup[name].predict(name, rows)

    def predict_frozen(
        self, name: str, frozen: FrozenModel | None, rows: Table
    ) -> Predicted | Failure:
        return predict_frozen(self.source, self.lineup, name, frozen, rows)


def score_test(sealed: SealedTestSet, opening: int, finalists: Finalists) -> TestResult | None:
    """Scores the test rows. None for a replay that does not reproduce the recorded score."""
    contract, test, assessment = finalists.source.contract, sealed.test, finalists.assessment
    selected = str(assessment.decision.selected)
    opened = {
        "status": "opened",
        "date": sealed.ledger.numbered(Opened)[opening].date.date(),
        "unseen_level_rows": _rows_with_unseen_levels(finalists.development, test),
    }
    recorded, outcome = sealed.result_of(opening), finalists.predict(selected, test)
    if recorded and not _reproduces(recorded, outcome, finalists, test):
        return None
    if recorded and recorded.model and not finalists.assessment.candidates[selected].model:
        # Two fits of one model need not give the same bytes, and a signature covers the bytes.
        frozen = finalists.predict_frozen(selected, recorded.model, test)
        outcome = frozen if _reproduces(recorded, frozen, finalists, test) else outcome
    if isinstance(outcome, Failure):
        return TestResult(
            sealed.record(**opened, outcome="failed", failed=True, error=outcome.reason)
        )
    predictions, incumbent = {selected: outcome.predictions}, contract.incumbent
    if incumbent and incumbent != selected and assessment.candidates[incumbent].status == "ok":
        theirs = finalists.predict(incumbent, test)
        predictions |= {} if isinstance(theirs, Failure) else {incumbent: theirs.predictions}
    targets = finalists.development.targets
    trained_on = targets.take(finalists.plan.final_rows(len(targets)))
    primary = finalists.metrics[contract.primary]
    predictions[BASELINE] = baseline_for(
        contract, primary, [(trained_on, test.targets)]
    ).predictions
    choice = assessment.candidates[selected]
    validation = Validation(assessment.decision, choice, targets, finalists.plan)
    found = judge(contract, finalists.metrics, validation, test.targets, predictions)
    record = sealed.record(**opened, **found)
    _remember(sealed, opening, finalists, selected, record, outcome.model)
    return TestResult(record, test, predictions, outcome.model)


def _reproduces(
    recorded: Tested, outcome: Predicted | Failure, finalists: Finalists, test: Table
) -> bool:
    if isinstance(outcome, Failure):
        return False
    metric, equal_by = finalists.metrics[recorded.primary], finalists.source.contract.equal_by
    score = np.mean(
        [metric.score(test.targets, output, equal_by) for output in outcome.predictions.seeds]
    )
    score *= test.targets.weights.sum() if metric.total else 1
    before = np.nan if recorded.score.score is None else recorded.score.score
    return bool(np.isclose(score, before, rtol=TOLERANCE, atol=1e-12, equal_nan=True))


def _rows_with_unseen_levels(development: Table, test: Table) -> int:
    unseen = np.zeros(len(test), dtype=bool)
    for name in development.named("categorical"):
        column = test.frame[name]
        unseen |= column.notna().to_numpy() & ~is_among(column, development.frame[name])
    return int(unseen.sum())


def _remember(
    sealed: SealedTestSet,
    opening: int,
    finalists: Finalists,
    selected: str,
    record: Holdout,
    model: Delivery | None,
) -> None:
    with sealed.ledger.locked():
        if sealed.result_of(opening):
            return
        primary = finalists.source.contract.primary
        sealed.ledger.append(
            Tested(
                opening=opening,
                primary=primary,
                score=record.metrics[selected][primary],
                failed=record.failed,
                limits=evidence_limits(finalists.assessment, record),
                model=freeze(finalists.source, model) if model else None,
            )
        )
