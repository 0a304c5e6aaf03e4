"""Checks that the metrics suit the classes, and get the input that they expect."""

import numpy as np

from faircmp_report.checks.context import (
    CLASSES,
    BeforeFitting,
)
from faircmp_report.checks.registry import (
    Finding,
    check,
    not_applicable,
    passed,
    quoted,
    warning,
)
from faircmp_report.contract.goals import metric_names
from faircmp_report.contract.rules import is_own
from faircmp_report.metrics.catalogue import built_in_metric, tasks_of
from faircmp_report.metrics.lookup import deciding_metrics, find_metric
from faircmp_report.utils.wording import share

_ONE_SIDED = {"positives": "Flagging everyone", "negatives": "Flagging nobody"}


@check("metric_imbalance", BeforeFitting, CLASSES)
def check_imbalance(run: BeforeFitting) -> Finding:
    """Warns when the primary metric misleads at these class shares, or rewards one answer.

    Use the metric or limit that it suggests.
    """
    contract, targets, primary = run.contract, run.targets, run.contract.primary
    sizes = np.bincount(targets.truth, targets.weights, len(targets.classes))
    shares, is_binary = sizes / targets.weights.sum(), targets.task.is_binary
    named = filter(None, [primary, *(rule.metric for rule in contract.constraints)])
    others = {n: built_in_metric(n, contract.metrics.value) for n in named if tasks_of(n)}
    metric = others.pop(primary, None)  # None for the user's own, which has no traits
    inflated_by, label = (metric.inflated_by, metric.label) if metric else (None, "")
    largest, columns = shares.max(), [contract.data.target]
    if inflated_by == "large_class" and largest >= (0.8 if is_binary else 0.6):
        message = (
            f"Always answering '{targets.classes[shares.argmax()]}' is right for "
            f"{share(largest, 1)} of cases, so {primary} hardly shows how well the others "
            "are found. Consider "
            "balanced_accuracy, or a metric that follows the cost of each error."
        )
        return warning(message, columns, headline=True)
    if is_binary and inflated_by == "few_positives" and shares[1] < 0.02:
        message = (
            f"Only {share(shares[1], 1)} of cases are positive, so {label} can be high while most "
            "flags are false. Consider average_precision or net_value."
        )
        return warning(message, columns)
    if is_binary and inflated_by == "many_positives" and shares[1] >= 0.8:
        message = (
            f"{share(shares[1], 1)} of cases are positive, so flagging everyone scores well on "
            f"{primary}. Check `data.positive`, or consider balanced_accuracy."
        )
        return warning(message, columns, headline=True)
    is_balanced = any(other.needs == "decision" for other in others.values())
    if is_binary and metric and metric.among in _ONE_SIDED and not is_balanced:
        message = (
            f"{_ONE_SIDED[metric.among]} scores a perfect {primary}, so a model can win without "
            "being any good. Add a constraint on precision or the other class, or use net_value."
        )
        return warning(message, columns, headline=True)
    return passed(f"The primary metric suits a largest class of {share(largest, 1)}.")


@check("metric_input", BeforeFitting)
def check_metric_inputs(run: BeforeFitting) -> Finding:
    """Warns when your own metric got predicted classes, but might want probabilities.

    Set its `needs`.
    """
    contract, targets = run.contract, run.targets
    own = sorted(filter(is_own, metric_names(contract)))
    if not own:
        return not_applicable("Every metric is built in.")
    unsure = [n for n in own if find_metric(n, contract, targets, run.folder).input_is_assumed]
    if not unsure:
        return passed("It is clear what each own metric must be given.")
    message = (
        f"Decided classes, as 0 and 1, were given to {quoted(unsure)}, where probabilities would "
        'give another result. Set the function\'s attribute `needs` to "label" or "probability".'
    )
    return warning(message, headline=bool({*unsure} & {*deciding_metrics(contract)}))
