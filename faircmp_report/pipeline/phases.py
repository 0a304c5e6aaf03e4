"""The stages of a run, in two phases: `develop` on the development rows, then `conclude`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

from faircmp_report.candidates.fitting.pool import Workers
from faircmp_report.contract import LoadedContract
from faircmp_report.decision.assessment import (
    Assessment,
    MetricsFor,
    assess,
    metric_finder,
    shown_metrics,
)
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.holdout.delivery import freeze_from_history
from faircmp_report.holdout.judging import is_blocked
from faircmp_report.holdout.opening import Finalists, TestResult
from faircmp_report.holdout.test_set_policy import (
    OpeningRequest,
    design_of,
    evaluate_on_test_set,
)
from faircmp_report.insight.gathering import candidate_results, inspect_finalists
from faircmp_report.metrics.own_calls import reporting_slow_metrics
from faircmp_report.monitoring.new_rows import note_unlabelled
from faircmp_report.monitoring.night import Look
from faircmp_report.monitoring.terms import record_terms
from faircmp_report.pipeline import assembly
from faircmp_report.pipeline.checking import check_results
from faircmp_report.pipeline.setup import Setup, set_up
from faircmp_report.pipeline.summaries import with_dictionary
from faircmp_report.predictions import Evaluation
from faircmp_report.reading.reads import Reads
from faircmp_report.result.candidate import CandidateResult
from faircmp_report.result.data import Check
from faircmp_report.result.decision import Decision
from faircmp_report.shift.analysis import Drift, ShiftAnalysis
from faircmp_report.storage.output import Run, templates_of
from faircmp_report.utils.progress import Progress


@dataclass(frozen=True)
class Options(OpeningRequest, Workers):
    """How a run is made. None of it is part of the contract."""


@dataclass(frozen=True)
class Development:
    """What the development rows showed. Its models can still be asked for predictions."""

    setup: Setup
    evaluations: dict[str, Evaluation]
    board: Scoreboard
    metrics_for: MetricsFor
    assessment: Assessment
    logo: str | None
    templates: Path | None


@contextmanager
def develop(
    source: LoadedContract,
    workers: Options,
    progress: Progress,
    frame: pd.DataFrame | None = None,
    reads: Reads | None = None,
) -> Iterator[Development]:
    """Fits and scores every candidate, and applies the rule. No test row is read."""
    logo, templates = assembly.read_logo(source), templates_of(source)
    setup = set_up(
        source, frame, reads, reopening=workers.reopen is not None, nightly=workers.nightly
    )
    contract, targets = setup.source.contract, setup.development.targets
    metrics_for = metric_finder(targets, setup.source.folder)
    progress.say(setup.work_ahead)
    pa.default_memory_pool().release_unused()  # the cells as text, before any worker is forked
    with setup.lineup as lineup, reporting_slow_metrics(progress):
        evaluations = lineup.evaluate(setup.plan, workers, progress)
        board = Scoreboard(contract, targets, setup.plan)
        assessment = assess(contract, board, evaluations, metrics_for)
        yield Development(setup, evaluations, board, metrics_for, assessment, logo, templates)


def conclude(development: Development, decision: Decision, asked: OpeningRequest) -> Run:
    """Explains and checks the given choice, opens the test set for it, and assembles the result."""
    return finish(examine(development, decision), asked)


@dataclass(frozen=True)
class Examined:
    """A choice that has been explained and checked. Its test set is still closed."""

    development: Development  # whose assessment has that choice
    records: dict[str, CandidateResult]
    drift: Drift
    checks: list[Check]


def examine(
    development: Development, decision: Decision, survives_ungraded: bool | None = None
) -> Examined:
    setup, evaluations, board = development.setup, development.evaluations, development.board
    source, table, plan, lineup = setup.source, setup.development, setup.plan, setup.lineup
    contract, metrics_for = source.contract, development.metrics_for
    assessment = replace(development.assessment, decision=decision)
    metrics = metrics_for(contract, shown_metrics(contract))

    primary, permute = metrics[contract.primary], partial(lineup.probe, plan=plan)
    inspections = inspect_finalists(contract, table, board, primary, assessment, permute)
    records = candidate_results(contract, board, metrics, assessment, inspections)
    setup = replace(setup, summary=with_dictionary(setup.summary, contract, table))
    shift = ShiftAnalysis(contract, table, plan, evaluations, decision, metrics_for)
    drift = shift.against(setup.recent, lineup)
    checks = check_results(
        setup, evaluations, board, assessment, drift, metrics_for, survives_ungraded
    )
    return Examined(
        replace(development, setup=setup, assessment=assessment), records, drift, checks
    )


def finish(examined: Examined, asked: OpeningRequest) -> Run:
    development, records, checks = examined.development, examined.records, examined.checks
    setup, assessment = development.setup, development.assessment
    source, metrics_for = setup.source, development.metrics_for
    metrics = metrics_for(source.contract, shown_metrics(source.contract))
    finalists = Finalists(source, setup.development, setup.plan, setup.lineup, assessment, metrics)
    blocked = asked.barred or is_blocked(checks)
    design = design_of(
        setup.sealed, finalists, setup.published, development.evaluations, blocked=blocked
    )
    note_unlabelled(setup.sealed, setup.unlabelled)  # first, so that they precede a new model
    test = evaluate_on_test_set(setup.sealed, finalists, design, checks, asked)
    made_by = design.fingerprint, setup.sealed.data_fingerprint(design.names)
    record_terms(setup.sealed, finalists, records, examined.drift.features, test, made_by)
    test = _with_monitoring(test, setup, finalists, metrics_for)

    findings = assembly.Findings(
        assessment, records, examined.drift, checks, test, design.revisions
    )
    evidence = assembly.row_evidence(setup, assessment, test)
    report = assembly.compose(setup, findings, evidence, development.logo)
    return Run(report, evidence, development.templates)


def _with_monitoring(
    test: TestResult, setup: Setup, finalists: Finalists, metrics_for: MetricsFor
) -> TestResult:
    if setup.monitored is None or (life := setup.sealed.in_use) is None:
        return test
    freeze_from_history(setup.source, life)
    look = Look(setup.sealed, finalists, metrics_for, life, setup.monitored, setup.unlabelled)
    found = {"monitoring": look.monitor()}
    seen = setup.sealed.rows_seen if test.record.status == "closed" else {}  # tonight's included
    return replace(test, record=test.record.model_copy(update=found | seen))
