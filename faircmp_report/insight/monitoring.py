"""The limits that the chosen model is held to in use."""

from faircmp_report.contract import Contract
from faircmp_report.decision.assessment import Assessment
from faircmp_report.result.candidate import CandidateResult, Score
from faircmp_report.result.holdout import Holdout
from faircmp_report.result.insight import MonitoringLimit, MonitoringPlan

_DRIFT_COLUMNS = 3


def monitoring_plan(
    contract: Contract, assessment: Assessment, records: dict[str, CandidateResult], test: Holdout
) -> MonitoringPlan | None:
    if (selected := assessment.decision.selected) is None:
        return None
    choice = records[selected]
    if choice.score(assessment.decision.primary) is None:  # an incumbent that failed
        return None
    limits = evidence_limits(assessment, test)
    for rule in contract.constraints:
        expected = choice.score(name := rule.metric or "")
        if expected is None or rule.stratum or rule.by or assessment.metrics[name].total:
            continue
        limits += [
            MonitoringLimit.model_validate(
                {"metric": name, "expected": expected, "limit": limit}
                | {"side": side, "source": "constraint"}
            )
            for side, limit in (("min", rule.min), ("max", rule.max))
            if limit is not None
        ]
    relied_on = [
        n for n, each in choice.importance.items() if each.interval and each.interval[0] > 0
    ]
    return MonitoringPlan(
        selected=selected, limits=limits, drift_columns=relied_on[:_DRIFT_COLUMNS]
    )


def evidence_limits(assessment: Assessment, test: Holdout | None) -> list[MonitoringLimit]:
    decision = assessment.decision
    selected, primary = str(decision.selected), decision.primary
    validation = assessment.candidates[selected].metrics[primary]
    tested = test.metrics.get(selected, {}).get(primary) if test else None
    higher = assessment.metrics[primary].higher_is_better
    return limit_from(primary, higher, validation, decision.margin * validation.scale, tested)


def limit_from(
    metric: str, higher_is_better: bool, expected: Score, margin: float, tested: Score | None = None
) -> list[MonitoringLimit]:
    """Sets a limit one margin past the interval's worse end, or past a worse test score."""
    if expected.score is None:
        return []
    value = expected.score * expected.scale
    seen = [value, *(expected.comparable_interval or ())]
    if tested and tested.score is not None:
        seen.append(tested.score * tested.scale)
    return [
        MonitoringLimit(
            metric=metric,
            expected=value,
            limit=min(seen) - margin if higher_is_better else max(seen) + margin,
            side="min" if higher_is_better else "max",
            source="evidence",
            per_1000=expected.per_1000 is not None,
        )
    ]
