"""A time order that the contract does not declare."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from faircmp_report.checks import trials
from faircmp_report.checks.probes import SEED, as_ranks, sample_rows
from faircmp_report.checks.status import not_applicable
from faircmp_report.contract import Contract
from faircmp_report.result.data import FEATURE_ROLES, Check
from faircmp_report.table.table import Table
from faircmp_report.task.targets import Targets

_TIME_WORDS = re.compile(r"(?i)(^|[\W_])(date|time|timestamp|period|year|month|week|day|step)$")


def check_undeclared_time(table: Table, contract: Contract) -> Check:
    code = "undeclared_time"
    if contract.data.time:
        return not_applicable(code, "The splits follow the contract's time order.")
    if len(table) < trials.FEWEST_ROWS:
        return not_applicable(code, trials.TOO_FEW)
    tried = [_try_time(table, name) for name in _possible_times(table)]
    return trials.verdict(
        code, tried, "a time order", "trained on earlier rows and scored on later ones",
        "If the model will predict the future, name the column in `data.time`. "
        "If not, say so under `accept`.",
    )  # fmt: skip


def _possible_times(table: Table) -> list[str]:
    names = [
        name
        for name in table.named(*FEATURE_ROLES, "ignored")
        if _is_date(table, name) or _runs_like_time(name, table.frame[name])
    ]
    names.sort(key=lambda name: not _is_date(table, name))
    if not names and not _is_sorted_by_target(table.targets):
        names = list(table.counters[:1])
    return [name for name in names if table.frame[name].nunique() >= 4][: trials.MOST_TRIALS]


def _is_date(table: Table, name: str) -> bool:
    values = table.frame[name]
    return pd.api.types.is_datetime64_dtype(values) and values.count() >= trials.FEWEST_ROWS


def _runs_like_time(name: str, values: pd.Series) -> bool:
    is_named = pd.api.types.is_float_dtype(values) and bool(_TIME_WORDS.search(name))
    return is_named and (values.is_monotonic_increasing or "stamp" in name.lower())


def _is_sorted_by_target(targets: Targets) -> bool:
    steps = np.diff(targets.truth)
    is_blocked = np.count_nonzero(steps) < 2 * len(targets.classes)
    return bool(is_blocked or (steps >= 0).all() or (steps <= 0).all())


def _try_time(table: Table, name: str) -> trials.Trial:
    dated = np.flatnonzero(table.frame[name].notna())
    sample = table.take(dated[sample_rows(table.targets.take(dated), trials.SAMPLE)])
    targets = replace(sample.targets, time=as_ranks(sample.frame[name]).astype(np.float64))
    # A random order gives folds of the same sizes, so that only the order differs.
    groups = np.arange(len(targets)) if targets.group is None else targets.group
    at_random = np.random.default_rng(SEED).random(groups.max() + 1)[groups]
    return trials.run_trial(
        sample, name, _is_date(table, name), replace(targets, time=at_random), targets
    )
