"""Scores and paired differences for one goal."""

import itertools
from collections import Counter
from dataclasses import replace

from faircmp_report.contract import Contract
from faircmp_report.evidence import diagnostics
from faircmp_report.evidence.comparison import Evidence
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.metrics.lookup import describe
from faircmp_report.metrics.metric import Metric
from faircmp_report.metrics.naive import baseline_predictions, describe_baseline
from faircmp_report.predictions import Evaluation, Predictions
from faircmp_report.result.candidate import (
    CandidateFacts,
    Score,
    ScoredCandidate,
    StrataGap,
    Stratum,
)
from faircmp_report.result.report import BASELINE
from faircmp_report.stats.contrast import Contrast

_Strata = dict[str, dict[str, Stratum]]


def baseline_evaluation(contract: Contract, board: Scoreboard) -> Evaluation:
    predictions = baseline_predictions(contract, board.targets, board.plan)
    description = describe_baseline(contract, board.targets, board.plan)
    record = CandidateFacts(status="ok", origin="baseline", description=description)
    return Evaluation(record, predictions)


def gather(
    contract: Contract,
    board: Scoreboard,
    metrics: dict[str, Metric],
    evaluations: dict[str, Evaluation],
) -> Evidence:
    """`evaluations` includes the baseline."""
    primary = metrics[contract.primary]
    baseline = _scored(contract, board, metrics, evaluations[BASELINE], None)
    records = {
        name: _scored(contract, board, metrics, evaluation, baseline)
        for name, evaluation in evaluations.items()
        if name != BASELINE
    }
    predictions = {
        name: evaluation.predictions
        for name, evaluation in evaluations.items()
        if evaluation.predictions
    }
    contrasts = _contrasts(contract, board, primary, predictions)
    return Evidence(
        metrics={name: describe(metric, board.targets) for name, metric in metrics.items()},
        candidates=records,
        baseline=baseline,
        contrasts=contrasts,
        guardrails=_guardrails(contract, board, metrics, predictions, contrasts),
        rows=len(board.targets),
        units=board.sample.units,
        units_in_rarest_class=board.sample.units_in_rarest_class,
    )


def scores_of(
    contract: Contract, board: Scoreboard, metrics: dict[str, Metric], evaluation: Evaluation
) -> tuple[dict[str, Score], _Strata]:
    """On all rows and by segment. Stored scores stay, unless they are computed again."""
    predictions, chosen = evaluation.predictions, list(metrics.values())
    stored = evaluation.stored or ScoredCandidate(**dict(evaluation.facts))
    if predictions is None:
        return stored.metrics, stored.strata

    def stratum(column: str, level: str) -> Stratum:
        found = board.stratum(chosen, predictions, (column, level))
        earlier = stored.strata.get(column, {}).get(level, found)
        return Stratum(rows=found.rows, metrics=earlier.metrics | found.metrics)

    strata = {
        column: {level: stratum(column, level) for level in board.levels(column)}
        for column in contract.data.strata
    }
    return stored.metrics | board.scores(chosen, predictions, contract.equal_by), strata


def _scored(
    contract: Contract,
    board: Scoreboard,
    metrics: dict[str, Metric],
    evaluation: Evaluation,
    baseline: ScoredCandidate | None,
) -> ScoredCandidate:
    primary, (scores, strata) = (
        metrics[contract.primary],
        scores_of(contract, board, metrics, evaluation),
    )
    own, naive = (
        getattr(scores.get(primary.name), "score", None),
        baseline.score(primary.name) if baseline else None,
    )
    gain = None if own is None or naive is None else primary.sign * (own - naive)
    return ScoredCandidate(
        **dict(evaluation.facts),
        metrics=scores,
        strata=strata,
        strata_gaps=_gaps(strata, primary) if baseline else {},
        groups=board.groups(evaluation.predictions) if evaluation.predictions else {},
        gain=gain,
        improvement=gain / abs(naive)
        if gain is not None and naive and abs(naive) > 1e-12
        else None,
        robustness=diagnostics.robustness(board.targets, primary, evaluation)
        or getattr(evaluation.stored, "robustness", None),
    )


def _gaps(strata: _Strata, primary: Metric) -> dict[str, StrataGap]:
    gaps = {}
    for column, levels in strata.items():
        found = {level: each.metrics.get(primary.name) for level, each in levels.items()}
        merit = {
            level: primary.sign * (score.score if score.per_1000 is None else score.per_1000)
            for level, score in found.items()
            if score and score.score is not None
        }
        if len(merit) > 1:
            worst, *_, best = sorted(merit, key=merit.__getitem__)
            gaps[column] = StrataGap(worst=worst, best=best, gap=merit[best] - merit[worst])
    return gaps


def _contrasts(
    contract: Contract, board: Scoreboard, primary: Metric, predictions: dict[str, Predictions]
) -> dict[tuple[str, str], Contrast]:
    """The intervals of all pairs hold together, as do those against the baseline."""
    plain = {
        (a, b): contrast
        for a, b in itertools.combinations(sorted(predictions), 2)
        if (contrast := board.contrast(primary, predictions[a], predictions[b], contract.equal_by))
    }
    sizes, found = Counter(BASELINE in pair for pair in plain), {}
    for (a, b), contrast in plain.items():
        found[a, b] = replace(contrast, comparisons=sizes[BASELINE in (a, b)])
        found[b, a] = found[a, b].negated()
    return found


def _guardrails(
    contract: Contract,
    board: Scoreboard,
    metrics: dict[str, Metric],
    predictions: dict[str, Predictions],
    pairs: dict[tuple[str, str], Contrast],
) -> dict[tuple[int, str], Contrast]:
    """One on the primary metric and all rows is about a pair, and so has that pair's interval."""
    incumbent = predictions.get(contract.incumbent or "")
    found = {}
    for place, rule in enumerate(contract.constraints):
        if incumbent is None or rule.max_loss is None:
            continue
        metric, equal_by = metrics[str(rule.metric)], None if rule.stratum else contract.equal_by
        for name in predictions.keys() - {BASELINE, contract.incumbent}:
            contrast = board.contrast(metric, predictions[name], incumbent, equal_by, rule.stratum)
            if contrast:
                is_pair = rule.metric == contract.primary and not rule.stratum
                found[place, name] = pairs[name, str(contract.incumbent)] if is_pair else contrast
    return found
