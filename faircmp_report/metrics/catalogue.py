"""The built-in metrics, by name."""

from functools import partial

from faircmp_report.contract.fields import Task
from faircmp_report.contract.rules import Value
from faircmp_report.metrics import decisions, losses, rankings
from faircmp_report.metrics.decisions import of_confusion
from faircmp_report.metrics.metric import Metric
from faircmp_report.metrics.rankings import one_against_rest

_ONE_CLASS = "the rows hold only one class"
_NO_POSITIVE = "no row is positive"
_error = partial(Metric, scale="error", higher_is_better=False)

_CLASSIFICATION = [
    Metric(
        "roc_auc", "ROC AUC",
        "The chance that a positive case is ranked above a negative one; 0.5 is guessing.",
        "ranking", "share", one_against_rest(rankings.roc_auc), undefined_when=_ONE_CLASS,
    ),
    Metric(
        "average_precision", "average precision",
        "The precision of the ranked list, averaged over the positive cases.",
        "ranking", "share", one_against_rest(rankings.average_precision),
        undefined_when=_NO_POSITIVE,
    ),
    Metric(
        "accuracy", "accuracy", "The share of cases decided rightly.",
        "decision", "share", of_confusion(decisions.accuracy),
    ),
    Metric(
        "balanced_accuracy", "balanced accuracy",
        "The share of cases decided rightly, with every class counting the same.",
        "decision", "share", of_confusion(decisions.balanced_accuracy), undefined_when=_ONE_CLASS,
    ),
    Metric(
        "precision", "precision", "The share of flagged cases that are positive.",
        "decision", "share", of_confusion(decisions.precision), undefined_when="nothing is flagged",
    ),
    Metric(
        "recall", "recall", "The share of positive cases that are flagged.",
        "decision", "share", of_confusion(decisions.recall), undefined_when=_NO_POSITIVE,
    ),
    Metric(
        "specificity", "specificity", "The share of negative cases that are left alone.",
        "decision", "share", of_confusion(decisions.specificity),
        undefined_when="no row is negative",
    ),
    Metric(
        "f1", "F1", "The harmonic mean of precision and recall.",
        "decision", "share", of_confusion(decisions.f1),
        undefined_when="no row is positive or flagged",
    ),
    Metric(
        "mcc", "MCC", "The correlation between decisions and outcomes; 0 is guessing.",
        "decision", "correlation", of_confusion(decisions.mcc), undefined_when=_ONE_CLASS,
    ),
    _error(
        "log_loss", "log loss",
        "How surprised the predicted probabilities are by the outcomes; lower is better.",
        "probability", prepare=losses.log_loss,
    ),
    _error(
        "brier", "Brier score", "The mean squared error of the probabilities; lower is better.",
        "probability", prepare=losses.brier,
    ),
    _error(
        "ece", "calibration error",
        "The mean gap between predicted and observed rates, in ten bins; lower is better.",
        "probability", prepare=losses.ece,
    ),
]  # fmt: skip

_REGRESSION = [
    _error(
        "mae", "MAE", "The mean size of an error, in the target's units; lower is better.",
        "decision", prepare=losses.mae,
    ),
    _error(
        "rmse", "RMSE",
        "The typical error in the target's units, with large ones counting more; lower is better.",
        "decision", prepare=losses.rmse,
    ),
    Metric(
        "r2", "R²", "The share of the target's variance that is explained; 0 is the mean's.",
        "decision", "explained", losses.r2, undefined_when="the target does not vary",
    ),
    _error(
        "mape", "MAPE", "The mean error as a share of the true value; lower is better.",
        "decision", prepare=losses.mape, undefined_when="a true value is 0",
    ),
]  # fmt: skip

MACRO = frozenset({"roc_auc", "average_precision", "precision", "recall", "specificity", "f1"})
ALL_NAMES = frozenset({"net_value", *(metric.name for metric in _CLASSIFICATION + _REGRESSION)})


def built_in(task: Task, value: Value | None) -> dict[str, Metric]:
    metrics = _REGRESSION if task == "regression" else _CLASSIFICATION
    if task == "binary" and value:
        metrics = [*metrics, _net_value(value)]
    return {metric.name: metric for metric in metrics}


def _net_value(value: Value) -> Metric:
    earned = decisions.payoffs(value)
    return Metric(
        "net_value",
        "net value",
        "What the decisions earn less what they cost, at the contract's values.",
        "decision",
        "free",
        lambda cases, decided: losses.mean_of(earned[cases.truth, decided.astype(int)]),
        total=True,
    )
