"""The baseline: the best constant prediction for the primary metric."""

import numpy as np

from faircmp_report.contract import Contract
from faircmp_report.contract.rules import is_own
from faircmp_report.metrics.catalogue import built_in_metric
from faircmp_report.metrics.metric import BestConstant
from faircmp_report.predictions import Output, Predictions, decide
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.table.targets import Targets


def baseline_predictions(contract: Contract, targets: Targets, plan: SplitPlan) -> Predictions:
    """Learned on each fold's training rows; one evaluation set has only its own."""
    outputs = [
        baseline_output(
            contract, targets.take(f.train if len(f.train) else f.scored), len(f.scored)
        )
        for f in plan.folds
    ]
    return Predictions.covering(plan, [Output.joined(outputs)])


def baseline_output(contract: Contract, training: Targets, rows: int) -> Output:
    one = (
        _one_class(contract, training)
        if training.task.has_classes
        else _one_number(contract, training)
    )
    return one.take(np.zeros(rows, dtype=np.int64))


def describe_baseline(contract: Contract) -> str:
    if contract.baseline:
        return f"always predicting {contract.baseline.constant}"
    usual = "the mean" if contract.data.task == "regression" else "the class prior"
    return _best_constant(contract).description or usual


def _best_constant(contract: Contract) -> BestConstant:
    if is_own(contract.primary):
        return BestConstant()
    constant = built_in_metric(contract.primary, contract.metrics.value).constant
    is_for_two_classes = constant.decision is not None
    return BestConstant() if is_for_two_classes and contract.data.task != "binary" else constant


def _one_number(contract: Contract, training: Targets) -> Output:
    truth, weight, quantile = training.truth, training.weight, _best_constant(contract).quantile
    if contract.baseline:
        value = float(contract.baseline.constant)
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
    elif contract.baseline:
        shares = np.array([0, float(contract.baseline.constant)])
    scores, constant = training.task.as_scores(shares[None]), _best_constant(contract)
    action, threshold = None if contract.baseline else constant.decision, contract.design.threshold
    fixed = threshold if isinstance(threshold, float) and constant.follows_threshold else None
    decided = decide(scores, training, fixed) if action is None else np.array([action])
    return Output("probability", decided, scores)
