"""The stages, in order."""

from dataclasses import dataclass, replace

import pandas as pd

from faircmp_report.checks.acceptance import with_acceptances
from faircmp_report.checks.contest import check_contest
from faircmp_report.checks.performance import (
    NEAR_PERFECT,
    check_near_perfect,
    check_unpredicted_class,
)
from faircmp_report.checks.shift import check_shift
from faircmp_report.contract import Source
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.fitting.contest import Contest, Workers
from faircmp_report.holdout.opening import Finalists
from faircmp_report.output import Run, templates_of
from faircmp_report.progress import Progress
from faircmp_report.workflow import door, reporting
from faircmp_report.workflow.assessment import assess, metric_finder, shown_metrics
from faircmp_report.workflow.outlook import look_ahead
from faircmp_report.workflow.setup import Setup, set_up


@dataclass(frozen=True)
class Options(door.Request, Workers):
    """How a run is made. None of it is part of the contract."""


def preview(source: Source) -> Setup:
    """What a run would start from. Nothing is fitted or recorded."""
    setup = set_up(source, record=False)
    return replace(setup, checks=with_acceptances(setup.checks, setup.source.contract))


def run(
    source: Source, options: Options, progress: Progress, frame: pd.DataFrame | None = None
) -> Run:
    logo, templates = reporting.read_logo(source), templates_of(source)
    setup = set_up(source, frame, reopening=options.reopen is not None)
    source, development, plan = setup.source, setup.development, setup.plan
    contract, metrics_for = source.contract, metric_finder(development.cases, source.folder)
    progress.say(setup.work_ahead)

    with Contest(source, development, plan, setup.recipes, options, progress) as contest:
        entered = contest.entries() | setup.imported
        entries = {name: entered[name] for name in contract.candidates}
        assessment = assess(
            contract, Scoreboard(contract, development.cases, plan), entries, metrics_for
        )
        shift, recent = look_ahead(setup, contest, entries, assessment.decision, metrics_for)
        cases, selected = development.cases, assessment.decision.selected
        screens = metrics_for(contract, list(NEAR_PERFECT[cases.task]))
        checks = [
            *setup.checks,
            *check_contest(contract, assessment.candidates),
            check_near_perfect(entries, screens, cases, plan, setup.checks),
            check_unpredicted_class(entries, selected, cases, plan),
            check_shift(shift, recent, backtest=plan.kind == "time"),
            door.check_ledger(setup.vault, selected),
        ]
        checks = with_acceptances(checks, contract)

        design = door.design_of(setup, entries, assessment)
        metrics = metrics_for(contract, shown_metrics(contract))
        finalists = Finalists(source, development, contest, assessment.candidates, metrics)
        test = door.meet_test_set(setup, finalists, assessment, design, checks, options)

    assessment = door.with_readiness(assessment, checks, test.record)
    findings = reporting.Findings(assessment, shift, recent, checks, test, design.revisions)
    evidence = reporting.row_evidence(setup, entries, test)
    return Run(reporting.compose(setup, findings, evidence, logo), evidence, templates)
