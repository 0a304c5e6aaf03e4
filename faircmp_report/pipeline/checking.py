"""The checks that need the candidates' results, joined to those that were made before the fits."""

from faircmp_report.checks import performance, segments
from faircmp_report.checks.acceptance import with_acceptances
from faircmp_report.checks.constants import check_constants
from faircmp_report.checks.dominant_errors import check_dominant_errors
from faircmp_report.checks.history import check_earlier_test
from faircmp_report.checks.shift import check_shift
from faircmp_report.checks.training import check_training
from faircmp_report.decision.assessment import Assessment, MetricsFor, shown_metrics
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.pipeline.setup import Setup
from faircmp_report.predictions import Evaluation
from faircmp_report.result.data import Check
from faircmp_report.shift.analysis import Drift


def check_results(
    setup: Setup,
    evaluations: dict[str, Evaluation],
    board: Scoreboard,
    assessment: Assessment,
    drift: Drift,
    metrics_for: MetricsFor,
) -> list[Check]:
    contract, targets, plan = setup.source.contract, setup.development.targets, setup.plan
    sealed, selected = setup.sealed, assessment.decision.selected
    screens = metrics_for(contract, list(targets.task.near_perfect))
    shown = metrics_for(contract, shown_metrics(contract))
    is_backtest = plan.kind == "time" or (bool(targets.earlier) and not contract.data.recent)
    checks = [
        *setup.checks,
        *check_training(contract, assessment.candidates),
        performance.check_near_perfect(evaluations, screens, targets, plan, setup.checks),
        performance.check_unpredicted_class(evaluations, selected, targets, plan),
        performance.check_capacity(contract, evaluations, selected, plan),
        check_constants(contract, evaluations, assessment.decision, shown[contract.primary], board),
        check_dominant_errors(
            contract, evaluations, assessment.decision, shown[contract.primary], board
        ),
        segments.check_protected_input(contract, assessment.candidates, selected),
        segments.check_proxies(setup.summary),
        segments.check_segment_feature(
            contract, setup.summary, assessment.candidates.get(selected or "")
        ),
        segments.check_segment_worse(contract, board, evaluations, assessment.decision, shown),
        check_shift(drift.features, drift.recent, backtest=is_backtest),
        check_earlier_test(
            sealed.tested_elsewhere,
            selected,
            has_test=len(sealed.test) > 0,
            lookalike=sealed.lookalike_was_opened,
        ),
    ]
    return with_acceptances(checks, contract)
