"""Finished predictions as entries, under the threshold policy that all candidates share."""

import numpy as np
import pandas as pd

from faircmp_report.contract import Source
from faircmp_report.contract.model import TunedThreshold
from faircmp_report.contract.secrets import published_declared
from faircmp_report.imported.finished import Finished
from faircmp_report.imported.values import read_values
from faircmp_report.metrics.lookup import find_metric
from faircmp_report.metrics.thresholds import best_threshold
from faircmp_report.predictions import Entry, Output, Predictions
from faircmp_report.result.candidate import Candidate, Complexity, Cost, Rating, Threshold
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.table import Cases


def entry_of(source: Source, model: Finished, cases: Cases, plan: SplitPlan) -> Entry:
    """`model` holds development rows only."""
    by_fold = []
    for place, fold in enumerate(plan.folds):
        repeat = place // plan.folds_per_repeat + 1
        cut = _threshold(source, model, cases, fold.train, repeat).value
        by_fold.append(
            [model.output(seed, cases, cut) for seed in model.values(fold.scored, repeat)]
        )
    predictions = Predictions.covering(plan, [Output.joined(s) for s in zip(*by_fold, strict=True)])
    threshold = _threshold(source, model, cases, np.arange(len(cases)), 1)
    record = _record(source, model, len(predictions.seeds), threshold if cases.classes else None)
    return Entry(record, predictions)


def drift_of(
    source: Source, name: str, entry: Entry, cases: Cases, recent: pd.DataFrame
) -> tuple[Output, Output] | None:
    """Its output on the development rows and in the recent table, where that has its columns."""
    columns = source.contract.candidates[name].prediction_columns
    if not entry.predictions or not set(columns) <= set(recent) or recent[columns].dropna().empty:
        return None
    reference = entry.predictions.seeds[0]
    values = read_values(source, name, recent[columns].dropna(), cases)[1][0]
    decided, scores = (values, None) if reference.scores is None else (None, values)
    return reference, Output(reference.kind, decided, scores)


def _threshold(
    source: Source, model: Finished, cases: Cases, train: np.ndarray, repeat: int
) -> Threshold:
    shared = source.contract.design.threshold
    if model.kind in ("label", "number"):
        return Threshold(policy="own_labels")
    if model.spec.threshold is not None:
        return Threshold(policy="own_cutoff", value=model.spec.threshold)
    if model.kind == "score":
        return Threshold(policy="own_labels")
    if not isinstance(shared, TunedThreshold):
        return Threshold(policy="most_probable" if shared is None else "fixed", value=shared)
    known = np.setdiff1d(train, model.lacking(train, repeat))
    if not len(known):
        raise source.error(
            "design.threshold",
            f"'{model.name}' has no rows to tune a threshold on but those that it is judged on.",
            "Give a fixed design.threshold, or that candidate's own `threshold`.",
        )
    metric = find_metric(shared.tune, source.contract, cases, source.folder)
    values = model.values(known, repeat)
    by_seed = cases.take(np.tile(known, len(values)))
    return Threshold(policy="tuned", value=best_threshold(metric, by_seed, values.ravel()))


def _record(source: Source, model: Finished, seeds: int, threshold: Threshold | None) -> Candidate:
    declared = published_declared(model.spec.declared)
    facts = declared.model_dump(exclude_none=True)
    costs = {key: value for key, value in facts.items() if key in Cost.model_fields}
    costs["batch_size"] = declared.latency_batch_size  # `declared.batch_size` is of training
    batch = source.contract.deployment.batch_size
    if (declared.latency_batch_size or batch) < batch:  # a smaller call says nothing of this one
        costs = {key: value for key, value in costs.items() if not key.startswith("latency")}
    weights = declared.parameters
    return Candidate(
        status="ok",
        origin="imported",
        description="a model trained elsewhere",
        output=model.kind,
        trials=declared.trials,
        seeds=seeds,
        cost=Cost(source="declared", **costs) if len(costs) > 1 else None,
        ratings={
            key: Rating(level=level, default=False) for key, level in model.spec.ratings.items()
        },
        complexity=Complexity(value=weights, measure="declared parameters", exact=False)
        if weights
        else None,
        threshold=threshold,
        declared=facts,
    )
