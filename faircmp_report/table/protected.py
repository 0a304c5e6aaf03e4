"""Gives each row its level of each protected column, and refuses what cannot be audited."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from faircmp_report.contract import LoadedContract
from faircmp_report.contract.goals import goals_by_key
from faircmp_report.metrics import groups
from faircmp_report.reading.labels import MISSING_LEVEL, as_labels
from faircmp_report.table.columns import as_floats, is_numeric, number_text, quantiles
from faircmp_report.table.table import Dataset, Table
from faircmp_report.utils import limits
from faircmp_report.utils.errors import suggest

_MOST_CODES = 12  # a column of numbers with more values is audited by quartile


def with_groups(dataset: Dataset) -> Dataset:
    source, table = dataset.source, dataset.table
    _check_constraints(source)
    levels = {name: _levels(source, name, table) for name in source.contract.data.protected}
    targets = replace(table.targets, strata=levels | table.targets.strata)
    return replace(dataset, table=replace(table, targets=targets))


def _check_constraints(source: LoadedContract) -> None:
    protected = source.contract.data.protected
    for goal, contract in goals_by_key(source.contract).items():
        for place, rule in enumerate(contract.constraints):
            key = f"{goal}constraints.{place}.by"
            if rule.by is None:
                continue
            if rule.metric not in groups.NAMES or rule.within or rule.max_loss is not None:
                problem = f"`by` goes with a `min` or `max` on {', '.join(groups.NAMES)}."
                raise source.error(key, problem, "For another limit on one group, use `in`.")
            if rule.by not in protected:
                hint = suggest(rule.by, protected) if protected else "List it there."
                raise source.error(key, f"'{rule.by}' is not in `data.protected`.", hint)


def _levels(source: LoadedContract, name: str, table: Table) -> np.ndarray:
    frame = table.frame
    if name not in frame:
        problem = f"the table has no column '{name}'."
        raise source.error("data.protected", problem, suggest(name, list(frame)))
    codes, distinct = pd.factorize(frame[name])
    if is_numeric(frame[name]) and len(distinct) > _MOST_CODES:
        return _quartiles(as_floats(frame[name]), table.targets.group)
    if len(distinct) > limits.STRATUM_LEVELS:
        raise source.error(
            "data.protected",
            f"'{name}' has {len(distinct):,} levels; the limit is {limits.STRATUM_LEVELS}.",
            "Name a column that puts its values into bands, and list this one in `data.ignore`.",
        )
    return np.array([*as_labels(pd.Series(distinct)), MISSING_LEVEL], dtype=object)[codes]


def _quartiles(values: np.ndarray, group: np.ndarray | None) -> np.ndarray:
    cuts = sorted(set(quantiles(values, (0.25, 0.5, 0.75), group).values()))
    ends = list(map(number_text, cuts))
    inner = [f"over {low} to {high}" for low, high in pairwise(ends)]
    names = [f"{ends[0]} or less", *inner, f"over {ends[-1]}"] if ends else ["all"]
    codes = np.where(np.isnan(values), -1, np.searchsorted(cuts, values))
    return np.array([*names, MISSING_LEVEL], dtype=object)[codes]
