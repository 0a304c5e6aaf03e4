"""Step 1: who is eligible."""

from faircmp_report.contract import Contract
from faircmp_report.contract.rules import Constraint
from faircmp_report.decision.measures import LEVEL_VALUES, measure_of
from faircmp_report.evidence.comparison import Evidence, as_difference
from faircmp_report.evidence.groups import score_of
from faircmp_report.result.candidate import ScoredCandidate
from faircmp_report.result.decision import ConstraintResult, ConstraintRow

_UNKNOWN = ConstraintResult(status="unknown")
_ROUNDING = 1e-9


def judge_constraints(contract: Contract, evidence: Evidence) -> list[ConstraintRow]:
    def judged(place: int, rule: Constraint, name: str) -> ConstraintResult:
        if rule.requirement:
            return _met(name in (rule.met_by or ()))
        if rule.max_loss is not None:
            return _guardrail(contract, evidence, place, name)
        return judge_limit(rule, evidence.candidates[name], contract.primary)

    standing = [name for name, record in evidence.candidates.items() if record.status == "ok"]
    return [
        ConstraintRow(constraint=rule, results={n: judged(place, rule, n) for n in standing})
        for place, rule in enumerate(contract.constraints)
    ]


def judge_limit(rule: Constraint, candidate: ScoredCandidate, primary: str) -> ConstraintResult:
    """On the estimate, with the interval beside it."""
    name = str(rule.metric or rule.rating)
    if rule.by:
        ends = (score_of(candidate.groups.get(rule.by), name, highest=h) for h in (False, True))
        overall = rule.model_copy(update={"by": None})
        lowest, highest = (
            judge_limit(overall, candidate.model_copy(update={"metrics": {name: end}}), primary)
            for end in ends
        )
        missed = (end for end in (lowest, highest) if end.status != "passed")
        return next(missed, lowest if rule.max is None else highest)
    if rule.stratum:
        stratum = candidate.strata.get(rule.stratum[0], {}).get(rule.stratum[1])
        candidate = candidate.model_copy(update={"metrics": stratum.metrics if stratum else {}})
    value = measure_of(candidate, name, primary)
    if value is None:
        return _UNKNOWN
    if isinstance(value, str):
        return _met(LEVEL_VALUES[value] >= LEVEL_VALUES[str(rule.min)], value=value)
    slack = _ROUNDING * max(1, abs(value))
    too_low = isinstance(rule.min, float) and value < rule.min - slack
    too_high = rule.max is not None and value > rule.max + slack
    interval = getattr(candidate.metrics.get(name), "interval", None)
    return _met(not too_low and not too_high, value=value, interval=interval)


def _met(met: bool, **found: object) -> ConstraintResult:
    return ConstraintResult.model_validate({"status": "passed" if met else "failed", **found})


def _guardrail(contract: Contract, evidence: Evidence, place: int, name: str) -> ConstraintResult:
    """On the interval: a loss that is merely not disproved does not pass."""
    if name == contract.incumbent:
        return _met(True)
    rule, confidence = contract.constraints[place], contract.metrics.confidence
    contrast = evidence.guardrails.get((place, name))
    if contrast is None or rule.max_loss is None:
        return ConstraintResult(status="not_shown")
    shown = as_difference(contrast, evidence.metrics[str(rule.metric)], confidence)
    passed = contrast.is_above(-rule.max_loss, confidence)
    if not passed and not contrast.negated().is_above(rule.max_loss, confidence):
        return ConstraintResult(status="not_shown", value=shown.difference, interval=shown.interval)
    return _met(passed, value=shown.difference, interval=shown.interval)
