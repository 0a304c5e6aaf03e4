"""Says so where an own metric is given decided classes though it may mean probabilities."""

from faircmp_report.checks.status import not_applicable, passed, quoted, warning
from faircmp_report.contract import LoadedContract
from faircmp_report.contract.goals import metric_names
from faircmp_report.contract.rules import is_own
from faircmp_report.metrics.lookup import deciding_metrics, find_metric
from faircmp_report.result.data import Check
from faircmp_report.task.targets import Targets


def check_metric_inputs(source: LoadedContract, targets: Targets) -> Check:
    code, contract = "metric_input", source.contract
    own = sorted(filter(is_own, metric_names(contract)))
    if not own:
        return not_applicable(code, "Every metric is built in.")
    unsure = [n for n in own if find_metric(n, contract, targets, source.folder).input_is_assumed]
    if not unsure:
        return passed(code, "It is clear what each own metric must be given.")
    message = (
        f"Decided classes, as 0 and 1, were given to {quoted(unsure)}, where probabilities would "
        'give another result. Set the function\'s attribute `needs` to "label" or "probability".'
    )
    return warning(code, message, [], headline=bool({*unsure} & {*deciding_metrics(contract)}))
