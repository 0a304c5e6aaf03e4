"""What follows from the predictions. `verify` repeats it, so it loads no scikit-learn."""

from typing import Any

from faircmp_report.contract import Contract
from faircmp_report.decision.assessment import Assessment
from faircmp_report.holdout.judging import is_ready
from faircmp_report.insight.gathering import finalists_of
from faircmp_report.insight.monitoring import monitoring_plan
from faircmp_report.result.candidate import CandidateResult
from faircmp_report.result.data import Check
from faircmp_report.result.decision import Decision
from faircmp_report.result.holdout import Holdout
from faircmp_report.result.report import BASELINE
from faircmp_report.result.shift import Shift


def conclusions(
    contract: Contract,
    assessment: Assessment,
    records: dict[str, CandidateResult],
    checks: list[Check],
    test: Holdout,
    shift: dict[str, Shift],
) -> dict[str, Any]:
    """Gives the fields of the report that follow from the predictions."""
    main = assessment.decision

    def finished(decision: Decision) -> Decision:
        # Another goal is ready only where it chooses the model that met the test set.
        ready = is_ready(main, checks, test) and decision.selected == main.selected
        return decision.model_copy(update={"ready": ready})

    return {
        "metrics": assessment.metrics,
        "candidates": {name: records[name] for name in assessment.candidates},
        "baseline": records[BASELINE],
        "pairs": assessment.pairs,
        "pareto": assessment.pareto,
        "aggregation": assessment.aggregation,
        "decision": finished(main),
        "goals": {name: finished(goal) for name, goal in assessment.goals.items()},
        "test": test,
        "finalists": finalists_of(contract, assessment),
        "monitoring_plan": monitoring_plan(contract, assessment, records, test, shift),
    }
