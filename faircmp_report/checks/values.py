"""Checks for values that a model would take for something that they are not."""

import re

import numpy as np

from faircmp_report import disclosure
from faircmp_report.checks.context import (
    FITTING,
    BeforeFitting,
)
from faircmp_report.checks.registry import (
    Finding,
    blocked,
    check,
    not_applicable,
    passed,
    quoted,
    warning,
)
from faircmp_report.metrics.case_scores import scores_in
from faircmp_report.result.data import FEATURE_ROLES
from faircmp_report.table.task_inference import respelling_hint
from faircmp_report.utils import limits
from faircmp_report.utils.wording import series, share

# -1, -200, 999, -99.9, 8888 and their like.
_CODE_FOR_MISSING = re.compile(r"-[1-9]0*|-?(9{2,}(\.9+)?|9+[78]|8{3,}|7{3,})")
_FAR = 5  # times the range of the other values


@check("sentinel_values", BeforeFitting)
def check_sentinels(run: BeforeFitting) -> Finding:
    """Blocks or warns when a value such as −200 or 999 seems to mean "missing".

    Use `data.read.missing` or `data.read.replace`. It blocks only in the target.
    """
    table, contract, target = run.table, run.contract, run.contract.data.target
    columns = {} if table.targets.task.has_classes else {target: table.targets.truth}
    columns = columns if target else scores_in(table.targets)  # or each candidate's scores
    outcomes = set(columns)
    if contract.fits_models:
        columns |= {name: table.frame[name].to_numpy() for name in table.named("numeric")}
    if not columns:
        return not_applicable("No numeric feature or target is used.")
    found = {name: 0.0 for name, values in columns.items() if _zero_means_missing(values)}
    found |= {name: value for name, values in columns.items() if (value := _sentinel(values))}
    codes = {name for name, value in found.items() if value}
    far = {
        n: _far_value(each, table.targets.group) for n, each in columns.items() if n not in codes
    }
    found |= {name: value for name, value in far.items() if value}
    if not found:
        return passed("No number looks like a code for a missing value.")
    places = [
        f"{value:.10g} in '{name}' ({share((columns[name] == value).sum(), len(table))} of rows)"
        for name, value in found.items()
    ]
    fix = "list them in `data.read.missing`"
    if zeros := [name for name, value in found.items() if value == 0]:  # elsewhere 0 is a value
        fix = f"empty them, as with {respelling_hint(zeros[0], ['', '0'])}"
    message = (
        f"These lie apart from their column's other values, like a code for a missing value, and "
        f"were used as numbers: {series(places, 4)}. If they are codes, {fix}."
    )
    if outcomes & codes:  # a target may really be zero, or a policy's limit
        place = "the target" if target else "a candidate's column"
        return blocked(f"{message} In {place}, one distorts every score.", list(found))
    return warning(message, list(found), headline=bool(outcomes & found.keys()))


def _sentinel(values: np.ndarray) -> float | None:
    known = values[~np.isnan(values)]
    for extreme in (known.min(), known.max()) if len(known) else ():
        if not _CODE_FOR_MISSING.fullmatch(f"{extreme:.10g}"):
            continue
        others = known[known != extreme]
        is_repeated = len(known) - len(others) >= 3
        distinct = len(np.unique(others[:10_000]))
        if not is_repeated or distinct < 3:
            continue
        gap = np.abs(others - extreme).min()
        is_only_negative = extreme < 0 <= others.min() and distinct > 15
        if is_only_negative or gap > np.ptp(others):
            return float(extreme)
    return None


def _far_value(values: np.ndarray, group: np.ndarray | None) -> float | None:
    """Finds a whole number that many rows share far beyond all others, as 365243 days are."""
    known = values[~np.isnan(values)]
    for extreme in (known.min(), known.max()) if len(known) else ():
        others = known[known != extreme]
        if extreme % 1 or len(known) - len(others) < len(known) / 1000 or not len(others):
            continue
        is_far = np.abs(others - extreme).min() > _FAR * np.ptp(others)
        is_code = is_far and extreme and len(np.unique(others[:10_000])) > 15
        if is_code and disclosure.is_enough(values == extreme, group):  # or it is a person's value
            return float(extreme)
    return None


def _zero_means_missing(values: np.ndarray) -> bool:
    """Whether other values thin out well above zero, as a pulse's do and an amount's do not."""
    others, zeros = values[values > 0], int((values == 0).sum())
    if not 3 <= zeros <= len(others) or (values < 0).any() or len(np.unique(others[:10_000])) <= 15:
        return False
    lowest, low, median = np.quantile(others, [0.01, 0.16, 0.5])
    spread = median - low  # the standard deviation, were the lower half normal
    return bool(median > 3.5 * spread and lowest > spread)


@check("many_levels", BeforeFitting, FITTING)
def check_many_levels(run: BeforeFitting) -> Finding:
    """Warns when a feature has so many levels that rare ones are pooled.

    Group them yourself if they matter.
    """
    table, most = run.table, limits.ENCODED_LEVELS
    found = [
        name for name in table.named("categorical") if (table.columns[name].levels or 0) > most
    ]
    if not found:
        return passed(f"No feature has more than {most} levels.")
    sizes = series([f"'{name}' ({table.columns[name].levels:,})" for name in found], 6)
    message = (
        f"These have more than {most} levels, so the rarer ones are pooled in each training fold: "
        f"{sizes}. Group the levels yourself if you know better, or use `data.ignore`."
    )
    return warning(message, found)


@check("mostly_missing", BeforeFitting, FITTING)
def check_mostly_missing(run: BeforeFitting) -> Finding:
    """Warns when a feature is missing in most rows.

    Check the export.
    """
    table = run.table
    found = [name for name in table.named(*FEATURE_ROLES) if table.frame[name].isna().mean() > 0.5]
    if not found:
        return passed("Every feature has a value in at least half of the rows.")
    message = (
        f"More than half of the values are missing in {quoted(found)}. Check that they will be "
        "missing in the same way in use, or list them in `data.ignore`."
    )
    return warning(message, found)
