"""The stages, in order."""

from dataclasses import dataclass, replace
from functools import partial

import pandas as pd
import pyarrow as pa

from faircmp_report.candidates.kind import Workers
from faircmp_report.checks.acceptance import with_acceptances
from faircmp_report.contract import LoadedContract
from faircmp_report.decision.assessment import assess, metric_finder, shown_metrics
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.holdout.opening import Finalists
from faircmp_report.holdout.test_set_policy import (
    OpeningRequest,
    design_of,
    evaluate_on_test_set,
    with_readiness,
)
from faircmp_report.insight.gathering import with_dictionary, with_insight
from faircmp_report.metrics.own_calls import reporting_slow_metrics
from faircmp_report.pipeline import assembly
from faircmp_report.pipeline.checking import check_results
from faircmp_report.pipeline.setup import Setup, set_up
from faircmp_report.shift.analysis import ShiftAnalysis
from faircmp_report.storage.output import Run, templates_of
from faircmp_report.utils.progress import Progress


@dataclass(frozen=True)
class Options(OpeningRequest, Workers):
    """How a run is made. None of it is part of the contract."""


def preview(source: LoadedContract) -> Setup:
    """What a run would start from. Nothing is fitted or recorded."""
    setup = set_up(source, record=False)
    return replace(setup, checks=with_acceptances(setup.checks, setup.source.contract))


def run(
    source: LoadedContract, options: Options, progress: Progress, frame: pd.DataFrame | None = None
) -> Run:
    logo, templates = assembly.read_logo(source), templates_of(source)
    setup = set_up(source, frame, reopening=options.reopen is not None)
    source, table, plan, sealed = setup.source, setup.development, setup.plan, setup.sealed
    contract, metrics_for = source.contract, metric_finder(table.targets, source.folder)
    progress.say(setup.work_ahead)
    pa.default_memory_pool().release_unused()  # the cells as text, before any worker is forked

    with setup.lineup as lineup, reporting_slow_metrics(progress):
        evaluations = lineup.evaluate(plan, options, progress)
        board = Scoreboard(contract, table.targets, plan)
        assessment = assess(contract, board, evaluations, metrics_for)
        metrics = metrics_for(contract, shown_metrics(contract))
        inspect = partial(lineup.probe, plan=plan)
        assessment = with_insight(assessment, contract, table, board, evaluations, inspect, metrics)
        setup = replace(setup, summary=with_dictionary(setup.summary, contract, table))
        shift = ShiftAnalysis(contract, table, plan, evaluations, assessment.decision, metrics_for)
        drift = shift.against(setup.recent, lineup)
        checks = check_results(setup, evaluations, board, assessment, drift, metrics_for)

        finalists = Finalists(source, table, plan, lineup, assessment, metrics)
        design = design_of(sealed, finalists, setup.published, evaluations)
        test = evaluate_on_test_set(sealed, finalists, design, checks, options)

    assessment = with_readiness(assessment, checks, test.record)
    findings = assembly.Findings(assessment, drift, checks, test, design.revisions)
    evidence = assembly.row_evidence(setup, evaluations, test)
    return Run(assembly.compose(setup, findings, evidence, logo), evidence, templates)
