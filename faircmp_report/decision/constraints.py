"""Step 1: who is eligible."""

from faircmp_report.contract import Contract
from faircmp_report.contract.rules import Constraint
from faircmp_report.decision.measures import LEVEL_VALUES, measure_of
from faircmp_report.evidence.comparison import Evidence, as_difference
from faircmp_report.evidence.groups import score_of
from faircmp_report.result.candidate import Score, ScoredCandidate
from faircmp_report.result.decision import ConstraintResult, ConstraintRow, MetricInfo
from faircmp_report.result.insight import Groups
from faircmp_report.stats.contrast import Contrast

_UNKNOWN = ConstraintResult(status="unknown")
_ROUNDING = 1e-9


def judge_constraints(contract: Contract, evidence: Evidence) -> list[ConstraintRow]:
    def judged(place: int, rule: Constraint, name: str) -> ConstraintResult:
        if rule.requirement:
            return _met(name in (rule.met_by or ()))
        if rule.max_loss is None:
            return judge_limit(rule, evidence.candidates[name], contract.primary)
        if name == contract.incumbent:
            return _met(True)
        lead, info = evidence.guardrails.get((place, name)), evidence.metrics[str(rule.metric)]
        found = judge_guardrail(rule, lead, info, contract.metrics.confidence)
        if rule.pooled and lead and found.status == "not_shown":  # all tables must show it together
            return found.model_copy(update={"status": "passed"})
        return found

    standing = [name for name, record in evidence.candidates.items() if record.status == "ok"]
    return [
        ConstraintRow(constraint=rule, results={n: judged(place, rule, n) for n in standing})
        for place, rule in enumerate(contract.constraints)
    ]


def judge_limit(rule: Constraint, candidate: ScoredCandidate, primary: str) -> ConstraintResult:
    """Judges a limit on the estimate, with the interval beside it."""
    name = str(rule.metric or rule.rating)
    if rule.by:
        return judge_groups(rule, candidate.groups.get(rule.by))
    if rule.stratum:
        stratum = candidate.strata.get(rule.stratum[0], {}).get(rule.stratum[1])
        return judge_score(rule, stratum.metrics.get(name) if stratum else None)
    value = measure_of(candidate, name, primary)
    if isinstance(value, str):
        return _met(LEVEL_VALUES[value] >= LEVEL_VALUES[str(rule.min)], value=value)
    return judge_score(rule, candidate.metrics.get(name, Score(score=value)))


def judge_groups(rule: Constraint, groups: Groups | None) -> ConstraintResult:
    lowest, highest = (
        judge_score(rule, score_of(groups, str(rule.metric), highest=is_highest))
        for is_highest in (False, True)
    )
    missed = (end for end in (lowest, highest) if end.status != "passed")
    return next(missed, lowest if rule.max is None else highest)


def judge_score(rule: Constraint, score: Score | None) -> ConstraintResult:
    if score is None or score.score is None:
        return _UNKNOWN
    met = not misses(rule, score.score, score.score)
    return _met(met, value=score.score, interval=score.interval)


def misses(rule: Constraint, low: float, high: float) -> bool:
    """Whether every value from `low` to `high` is outside the limit."""
    too_low = isinstance(rule.min, float) and high < rule.min - _rounding(rule.min)
    return too_low or (rule.max is not None and low > rule.max + _rounding(rule.max))


def _rounding(limit: float) -> float:
    return _ROUNDING * (abs(limit) or 1)


def _met(met: bool, **found: object) -> ConstraintResult:
    return ConstraintResult.model_validate({"status": "passed" if met else "failed", **found})


def judge_guardrail(
    rule: Constraint, lead: Contrast | None, info: MetricInfo, confidence: float
) -> ConstraintResult:
    """Judges a guardrail on the interval: a loss that is merely not disproved does not pass."""
    if lead is None or rule.max_loss is None:
        return ConstraintResult(status="not_shown")
    lead = lead.times(1 / lead.reference)
    shown = as_difference(lead, info, confidence)
    passed = lead.loses_at_most(rule.max_loss, confidence)
    value, interval = shown.difference, shown.interval
    if not passed and not lead.is_below(-rule.max_loss, confidence):
        return ConstraintResult(
            status="not_shown", value=value, interval=interval, withheld=lead.withheld
        )
    return _met(passed, value=value, interval=interval)
