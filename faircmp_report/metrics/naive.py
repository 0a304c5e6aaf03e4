"""The baseline: the best that can be said without looking at the features."""

import numpy as np

from faircmp_report.contract import Contract
from faircmp_report.predictions import Output, Predictions, decide
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.table.cases import Cases


def baseline_predictions(contract: Contract, cases: Cases, plan: SplitPlan) -> Predictions:
    """Learned on each fold's training rows; one evaluation set has only its own."""
    outputs = [
        baseline_output(contract, cases.take(f.train if len(f.train) else f.scored), len(f.scored))
        for f in plan.folds
    ]
    return Predictions.covering(plan, [Output.joined(outputs)])


def baseline_output(contract: Contract, training: Cases, rows: int) -> Output:
    one = _one_class(contract, training) if training.classes else _one_number(contract, training)
    return one.take(np.zeros(rows, dtype=np.int64))


def describe_baseline(contract: Contract) -> str:
    if contract.baseline:
        return f"always predicting {contract.baseline.constant}"
    if contract.data.task == "regression":
        return "the median" if _uses_median(contract) else "the mean"
    return {None: "the class prior", 0: "no action", 1: "flagging everyone"}[_action(contract)]


def _uses_median(contract: Contract) -> bool:
    return contract.primary in ("mae", "mape")


def _action(contract: Contract) -> int | None:
    if contract.data.task != "binary":
        return None
    return {"net_value": 0, "precision": 1, "f1": 1}.get(contract.primary)


def _one_number(contract: Contract, training: Cases) -> Output:
    truth, weight = training.truth, training.weight
    if contract.baseline:
        value = float(contract.baseline.constant)
    elif not _uses_median(contract):
        value = float(np.average(truth, weights=weight))
    elif weight is None:
        value = float(np.median(truth))
    else:
        value = float(np.quantile(truth, 0.5, weights=weight, method="inverted_cdf"))
    return Output("number", np.array([value]))


def _one_class(contract: Contract, training: Cases) -> Output:
    classes = training.classes
    shares = np.bincount(training.truth, training.weights, len(classes)) / training.weights.sum()
    if contract.baseline and contract.baseline.constant in classes:
        shares = np.eye(len(classes))[classes.index(contract.baseline.constant)]
    elif contract.baseline:
        shares = np.array([0, float(contract.baseline.constant)])
    scores = shares[1:] if training.task == "binary" else shares[None]
    action = None if contract.baseline else _action(contract)
    threshold = contract.design.threshold
    # A threshold could make it name the rarer class, which even noise beats on accuracy.
    fixed = threshold if isinstance(threshold, float) and contract.primary != "accuracy" else None
    decided = decide(scores, training, fixed) if action is None else np.array([action])
    return Output("probability", decided, scores)
