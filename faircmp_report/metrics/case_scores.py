"""Metrics of cases that already have a score, such as the graded answers to a prompt.

`Targets.columns` holds each candidate's scores and measures, under the names that are given here.
"""

import numpy as np

from faircmp_report.contract import Contract
from faircmp_report.contract.candidates import CandidateSpec
from faircmp_report.metrics.losses import mean_of
from faircmp_report.metrics.metric import Metric, OfMeans, Scorer
from faircmp_report.predictions import Output, Predictions
from faircmp_report.task.targets import Targets

_MEASURE, _LACKING = "measure:", "lacking:"
_FEWEST_MEASURED = 30  # units, where some lack the measure
# What a log records of a reply, beside its grades.
_USAGE = {
    "cost": ("cost", "The mean cost of a case, as the log prices it"),
    "latency": ("latency in ms", "The mean time of a case, without cached replies"),
    "tokens": ("tokens", "The mean number of tokens of a case"),
}


def score_columns(name: str, spec: CandidateSpec) -> list[str]:
    if not spec.has_own_rows:
        return spec.score
    return [f"{column} of {name}" for column in spec.score or ["score"]]


def measure_column(measure: str, name: str) -> str:
    return f"{_MEASURE}{measure}:{name}"


def lacking_column(column: str) -> str:
    """Names the share of each case's attempts that should have given that column, and did not."""
    return _LACKING + column


def scores_in(targets: Targets, measure: str | None = None) -> dict[str, np.ndarray]:
    """Gives every candidate's columns of scores, or those of a measure."""
    columns = targets.columns.items()
    if measure:
        return {n: each for n, each in columns if n.startswith(measure_column(measure, ""))}
    return {n: each for n, each in columns if not n.startswith((_MEASURE, _LACKING))}


def predictions_in(contract: Contract, targets: Targets, name: str) -> Predictions:
    """Gives a candidate's scores and measures. A measure counts on the same cases for everyone."""
    measures = {}
    for measure in contract.measures:
        known = [np.isfinite(each) for each in scores_in(targets, measure).values()]
        shared = np.all([each for each in known if _are_enough(targets, each)], axis=0)
        measures[measure] = np.where(shared, targets.columns[measure_column(measure, name)], np.nan)
    columns = (targets.columns[each] for each in score_columns(name, contract.candidates[name]))
    return Predictions(tuple(Output("number", each, None, measures or None) for each in columns))


def worst_and_best(metric: Metric, targets: Targets) -> tuple[float, float]:
    """Gives the ends of the scale, as far as any candidate's scores show them."""
    scores = _known(targets, metric.measure)
    is_share = metric.scale == "share" or not len(scores)
    low, high = (0.0, 1.0) if is_share else (float(scores.min()), float(scores.max()))
    low = min(low, 0.0) if metric.scale == "error" else low
    return (low, high) if metric.higher_is_better else (high, low)


def is_pass_rate(targets: Targets, measure: str | None = None) -> bool:
    return bool(np.isin(_known(targets, measure), (0, 1)).all())


def measure_metric(name: str, contract: Contract, targets: Targets) -> Metric:
    better, values = contract.measures[name], _known(targets, name)
    is_usage = contract.reads_logs and name in _USAGE
    label, meaning = _USAGE[name] if is_usage else (name, f"The mean of each case's “{name}”")
    is_amount = better == "lower" and (values >= 0).all()
    is_share = not is_amount and bool(((values >= 0) & (values <= 1)).all())
    is_share = is_share or (is_pass_rate(targets, name) and not is_usage)
    means = [np.nanmean(v) for v in scores_in(targets, name).values() if np.isfinite(v).any()]
    return Metric(
        name,
        label,
        f"{meaning}; {better} is better.",
        "decision",
        "share" if is_share else "error" if is_amount else "free",
        _mean_where_known,
        tasks=frozenset({"scored"}),
        higher_is_better=better == "higher",
        undefined_when="too few cases have it, and a cached reply does not count"
        if is_usage
        else "too few cases have it",
        # One slow or dear case must not flatten the matrix's scale.
        worst=float(max(means)) if is_amount and means and not is_share else None,
        measure=name,
    )


def _known(targets: Targets, measure: str | None) -> np.ndarray:
    values = np.concatenate(list(scores_in(targets, measure).values()))
    return values[np.isfinite(values)]


def _are_enough(targets: Targets, known: np.ndarray) -> bool:
    units = known.sum() if targets.group is None else len(np.unique(targets.group[known]))
    return bool(known.all() or units >= _FEWEST_MEASURED)


def _mean_where_known(targets: Targets, values: np.ndarray) -> Scorer:
    known = np.isfinite(values)
    counted, amounts = 1.0 * known * _are_enough(targets, known), np.where(known, values, 0)
    return OfMeans((amounts, counted), np.divide)


def _mean(targets: Targets, scores: np.ndarray) -> Scorer:
    return mean_of(scores)


METRICS = [
    Metric(
        f"mean_{word}", f"mean {word}", f"The mean {word} of a case; {better} is better.",
        "decision", "free", _mean, tasks=frozenset({"scored"}), higher_is_better=better == "higher",
    )
    for word, better in (("score", "higher"), ("loss", "lower"))
]  # fmt: skip
