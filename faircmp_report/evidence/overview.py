"""Views across the candidates that explain the comparison but never decide it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from faircmp_report.contract import Contract
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.metrics.metric import Metric
from faircmp_report.predictions import Evaluation
from faircmp_report.result.candidate import ScoredCandidate
from faircmp_report.result.decision import AggregationView

_PARETO_COSTS = ("latency_p50_ms", "size_bytes", "fit_seconds")


def fold_leads(
    records: Mapping[str, ScoredCandidate], primary: Metric, repeats: int
) -> dict[str, dict[str, Any]]:
    """Gives how often each candidate leads a fold and a repeat. A tied fold is shared."""
    folds = {
        name: record.metrics[primary.name].folds
        for name, record in records.items()
        if record.score(primary.name) is not None
    }
    merit = primary.sign * np.array(list(folds.values()))
    if merit.size == 0:
        return {}

    def leading(scores: np.ndarray) -> np.ndarray:
        return scores >= scores.max(axis=0) - 1e-12

    shares = (leading(merit) / leading(merit).sum(axis=0)).mean(axis=1)
    led = leading(merit.reshape(len(folds), repeats, -1).mean(axis=2)).sum(axis=1)
    return {
        name: {"lead_share": float(share), "repeats_led": int(count)}
        for name, share, count in zip(folds, shares, led, strict=True)
    }


def pareto_fronts(records: dict[str, ScoredCandidate], primary: Metric) -> dict[str, list[str]]:
    fronts = {}
    for cost in _PARETO_COSTS:
        points = {
            name: (primary.sign * score, -price)
            for name, record in records.items()
            if (score := record.score(primary.name)) is not None
            and (price := getattr(record.cost, cost, None)) is not None
        }
        front = [
            name
            for name, point in points.items()
            if not any(
                o != point and o[0] >= point[0] and o[1] >= point[1] for o in points.values()
            )
        ]
        if front:
            fronts[cost] = sorted(front, key=points.__getitem__)
    return fronts


def aggregation_views(
    contract: Contract, board: Scoreboard, primary: Metric, evaluations: dict[str, Evaluation]
) -> list[AggregationView]:
    def scores(equal_by: str | None) -> dict[str, float]:
        estimates = {
            name: board.estimate(primary, evaluation.predictions, equal_by)
            for name, evaluation in evaluations.items()
            if evaluation.predictions
        }
        return {name: each.score for name, each in estimates.items() if not each.undefined}

    def leader(found: dict[str, float]) -> str:
        return max(sorted(found), key=lambda name: round(primary.sign * found[name], 12))

    pooled, views = scores(None), []
    for column in contract.data.strata:
        if pooled and (equal := scores(column)).keys() == pooled.keys():
            reverses = leader(pooled) != leader(equal)
            views.append(
                AggregationView(column=column, pooled=pooled, equal=equal, reverses=reverses)
            )
    return views
