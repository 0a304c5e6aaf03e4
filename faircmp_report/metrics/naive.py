"""The baseline: the best that the primary metric allows without features, or the contract's own."""

from dataclasses import replace

import numpy as np
import pandas as pd

from faircmp_report.contract import Contract
from faircmp_report.contract.model import TopThreshold
from faircmp_report.contract.rules import is_own
from faircmp_report.metrics.case_scores import worst_and_best
from faircmp_report.metrics.catalogue import built_in_metric
from faircmp_report.metrics.metric import BestConstant, Metric
from faircmp_report.predictions import Output, Predictions, decide
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.table.targets import Targets

_TIE_BREAK = 1e-12  # too small to show in any metric of probabilities
_GUESSING = BestConstant("guessing by the classes' shares", guesses=True)


def baseline_predictions(contract: Contract, targets: Targets, plan: SplitPlan) -> Predictions:
    """Learned on each fold's training rows; one evaluation set has its own, or earlier ones."""
    outputs = [
        baseline_output(
            contract,
            targets.take(f.train if len(f.train) else f.scored),
            targets.take(f.scored),
            place,
        )
        for place, f in enumerate(plan.folds)
    ]
    return Predictions.covering(plan, [Output.joined(outputs)])


def baseline_output(
    contract: Contract, training: Targets, scored: Targets, fold: int = 0
) -> Output:
    """It reads no outcome of the rows that are `scored`."""
    if contract.baseline and contract.baseline.column:
        return _from_column(contract, scored, scored.forecasts[contract.baseline.column])
    one = _one_class if training.task.has_classes else _one_number
    rows = len(scored)
    known = _weighted_as_scored(contract, training.earlier or training)
    output = one(contract, known).take(np.zeros(rows, dtype=np.int64))
    if contract.baseline or output.scores is None:
        return output
    # NumPy keeps this generator's stream fixed, which `verify` counts on.
    order = np.random.RandomState([contract.design.seed, fold]).permutation(rows)
    constant, metric = _best_constant(contract), _metric_of_decisions(contract)
    decided, scores = output.parts
    if isinstance(capacity := contract.design.threshold, TopThreshold):
        decided = decide(order, scored, capacity) * _gains_from_flags(contract, training)
    elif metric and metric.total:
        decided = np.full(rows, int(_gains_from_flags(contract, training)))
    elif constant.guesses:
        decided = np.searchsorted(output.scores[0].cumsum(), (order + 0.5) / rows)
    if constant.ranks_at_random:
        scores = output.scores * (1 - _TIE_BREAK * order)
    return Output(output.kind, decided, scores)


def _weighted_as_scored(contract: Contract, training: Targets) -> Targets:
    """The best constant weighs the rows as the primary metric does."""
    if contract.equal_by in training.strata:
        levels = pd.Series(training.weights).groupby(training.strata[contract.equal_by])
        training = replace(training, weight=training.weights / levels.transform("sum").to_numpy())
    if _best_constant(contract).relative and training.truth.all():
        training = replace(training, weight=training.weights / np.abs(training.truth))
    return training


def _metric_of_decisions(contract: Contract) -> Metric | None:
    """The primary metric, if it is a built-in one that reads the decided classes."""
    if is_own(contract.primary):
        return None
    metric = built_in_metric(contract.primary, contract.metrics.value)
    return metric if metric.needs == "decision" else None


def _gains_from_flags(contract: Contract, training: Targets) -> bool:
    if (metric := _metric_of_decisions(contract)) is None:
        return True
    # The expected score moves one way with the share that is flagged, so its two ends decide.
    nobody, everyone = (
        metric.score(training, Output("label", np.full(len(training), flag)), contract.equal_by)
        for flag in (0, 1)
    )
    return not metric.sign * (nobody - everyone) >= 0  # nobody's may be undefined


def _from_column(contract: Contract, scored: Targets, forecast: np.ndarray) -> Output:
    if not scored.task.has_classes:
        return Output("number", forecast)
    if scored.task.is_multiclass:
        decided = forecast.astype(np.int64)
        return Output("probability", decided, scored.task.as_columns(decided))
    threshold = contract.design.threshold
    fixed = threshold if isinstance(threshold, float | TopThreshold) else None
    return Output("probability", decide(forecast, scored, fixed), forecast)


def describe_baseline(contract: Contract, targets: Targets, plan: SplitPlan) -> str:
    if contract.baseline and contract.baseline.column:
        return f"the column {contract.baseline.column}"
    if contract.baseline:
        verb = "predicting" if contract.data.target else "scoring"
        return f"always {verb} {contract.baseline.constant}"
    constant, threshold = _best_constant(contract), contract.design.threshold
    if isinstance(threshold, TopThreshold) and _metric_of_decisions(contract):
        idle = "" if constant.decision else ", or nobody if that scores better"
        return f"flagging as many cases at random{idle}"
    usual = "the mean" if contract.data.task == "regression" else "the class prior"
    described = constant.description or usual
    is_learned = targets.task.has_target and constant.decision is None
    if plan.kind != "single" or targets.time is None or not is_learned or constant.ranks_at_random:
        return described
    rows = "the earlier training rows" if targets.earlier else "the scored rows, with hindsight"
    return f"{described}, from {rows}"


def _best_constant(contract: Contract) -> BestConstant:
    if is_own(contract.primary):
        return BestConstant()
    constant = built_in_metric(contract.primary, contract.metrics.value).constant
    is_for_two_classes = constant.decision is not None
    return _GUESSING if is_for_two_classes and contract.data.task != "binary" else constant


def _one_number(contract: Contract, training: Targets) -> Output:
    truth, weight, quantile = training.truth, training.weight, _best_constant(contract).quantile
    if contract.baseline and contract.baseline.constant:
        value = float(contract.baseline.constant)
    elif not training.task.has_target:
        value = worst_and_best(built_in_metric(contract.primary, None), training)[0]
    elif _best_constant(contract).on_log_scale:
        value = float(np.expm1(np.average(np.log1p(truth), weights=weight)))
    elif quantile is None:
        value = float(np.average(truth, weights=weight))
    elif weight is None:
        value = float(np.quantile(truth, quantile))
    else:
        value = float(np.quantile(truth, quantile, weights=weight, method="inverted_cdf"))
    return Output("number", np.array([value]))


def _one_class(contract: Contract, training: Targets) -> Output:
    classes = training.classes
    shares = np.bincount(training.truth, training.weights, len(classes)) / training.weights.sum()
    if contract.baseline and contract.baseline.constant in classes:
        shares = np.eye(len(classes))[classes.index(contract.baseline.constant)]
    elif contract.baseline and contract.baseline.constant:
        shares = np.array([0, float(contract.baseline.constant)])
    scores, constant = training.task.as_scores(shares[None]), _best_constant(contract)
    action, threshold = None if contract.baseline else constant.decision, contract.design.threshold
    fixed = threshold if isinstance(threshold, float) and constant.follows_threshold else None
    decided = decide(scores, training, fixed) if action is None else np.array([action])
    return Output("probability", decided, scores)
