"""Repeated subjects that the contract does not declare."""

from dataclasses import replace

import numpy as np
import pandas as pd

from faircmp_report.checks import trials
from faircmp_report.checks.probes import SEED, as_ranks, place_within
from faircmp_report.checks.status import blocked, not_applicable, passed, warning
from faircmp_report.contract import Contract
from faircmp_report.reading.labels import is_named_like_id
from faircmp_report.result.data import FEATURE_ROLES, Check
from faircmp_report.stats.dependence import typical_size
from faircmp_report.table.table import Table
from faircmp_report.task.targets import Targets

_ROWS_FOR_ONE = 1.5
_SCREEN, _FEWEST_UNITS = 50_000, 20


def check_undeclared_unit(table: Table, contract: Contract) -> Check:
    code = "undeclared_unit"
    if not contract.fits_models:
        return _check_repeated_cases(table, contract)
    if contract.data.unit or contract.data.time:
        declared = "unit" if contract.data.unit else "time order"
        return not_applicable(code, f"The splits follow the contract's {declared}.")
    if len(table) < trials.FEWEST_ROWS:
        return not_applicable(code, trials.TOO_FEW)
    tried = [_try_unit(table, name, is_plain) for name, is_plain in _possible_units(table)]
    return trials.verdict(
        code, tried, "a repeated subject", "with each subject's rows kept together",
        "If the model will meet new subjects, name the column in `data.unit`. "
        "If it will meet these same ones, say so under `accept`.",
    )  # fmt: skip


def _check_repeated_cases(table: Table, contract: Contract) -> Check:
    """Imported predictions need no split, but their intervals count on independent rows."""
    code = "undeclared_unit"
    if contract.data.unit or len(table) < trials.FEWEST_ROWS:
        return not_applicable(
            code, "The contract names a unit." if contract.data.unit else trials.TOO_FEW
        )
    effects = {}
    for name, is_plain in _possible_units(table):
        codes = _codes(table.frame[name])
        effect = 1 + _likeness(codes, table.targets) * (typical_size(codes) - 1)
        if effect >= _ROWS_FOR_ONE:
            effects[is_plain, name] = effect
    if not effects:
        return passed(code, "No column looks like a repeated subject that bears on the target.")
    is_plain, name = max(effects)
    message = (
        f"'{name}' {'looks like' if is_plain else 'may be'} a repeated subject: about "
        f"{effects[is_plain, name]:,.1f} of its rows tell as much as one independent case, so the "
        "intervals are too narrow. Name the column in `data.unit`."
    )
    return blocked(code, message, [name]) if is_plain else warning(code, message, [name])


def _possible_units(table: Table) -> list[tuple[str, bool]]:
    """The likeliest columns, and whether each has the shape of a unit."""
    names = table.named("numeric", "categorical", "ignored")
    found = {name: shape for name in names if (shape := _unit_shape(table, name))}
    likeliest = sorted(found, key=found.__getitem__, reverse=True)[: trials.MOST_TRIALS]
    return [(name, found[name][0]) for name in likeliest]


def _unit_shape(table: Table, name: str) -> tuple[bool, bool, float] | None:
    """Whether it has a unit's shape and an id's name, and how alike a level's targets are."""
    values, is_named = table.frame[name], is_named_like_id(name)
    if not _holds_codes(values):
        return None
    codes, is_text = _codes(values), pd.api.types.is_string_dtype(values)
    most = values.count() / (1.3 if is_named or is_text else 5)
    if not _FEWEST_UNITS <= values.nunique() <= most:
        return None
    rows = _whole_groups(codes, _SCREEN)
    targets = table.targets.take(rows)
    likeness = _likeness(codes[rows], targets)
    if likeness >= 0.05 and (is_named or _has_coarser_column(table, name, codes, rows)):
        return True, is_named, likeness
    if not is_text:  # a measurement tells as much in ten bands; a subject's number does not
        ranks = as_ranks(values.take(rows)) + 1
        likeness -= _likeness((10 * ranks // (ranks.max() + 1)).astype(int), targets)
    return (False, False, likeness) if likeness >= trials.LOSS else None


def _holds_codes(values: pd.Series) -> bool:
    if not pd.api.types.is_float_dtype(values):
        return pd.api.types.is_string_dtype(values)
    return bool((values[:1000].dropna() % 1 == 0).all())


def _codes(values: pd.Series) -> np.ndarray:
    """A row with no value belongs with no other."""
    codes = pd.factorize(values)[0]
    missing = codes < 0
    codes[missing] = codes.max() + 1 + np.arange(missing.sum())
    return codes


def _whole_groups(codes: np.ndarray, most: int) -> np.ndarray:
    """A sample that keeps a group's rows together; one of rows would thin out the repeats."""
    if len(codes) <= most:
        return np.arange(len(codes))
    rng, levels = np.random.default_rng(SEED), codes.max() + 1
    rows = rng.permutation(len(codes))
    rows = rows[place_within(codes[rows]) < max(20, most // levels)]
    queue = rng.permutation(levels)[codes[rows]]
    return np.sort(rows[np.argsort(queue, kind="stable")[:most]])


def _likeness(codes: np.ndarray, targets: Targets) -> float:
    """The share of the target's variance that lies between groups, beyond chance."""
    outcomes = (
        pd.get_dummies(targets.truth, dtype=float)
        if targets.task.has_classes
        else pd.DataFrame(targets.truth)
    )
    total, freedom = outcomes.var().sum(), len(codes) - len(pd.unique(codes))
    within = ((outcomes - outcomes.groupby(codes).transform("mean")) ** 2).to_numpy().sum()
    return float(1 - within / freedom / total) if total > 0 and freedom else 0.0


def _has_coarser_column(table: Table, name: str, codes: np.ndarray, rows: np.ndarray) -> bool:
    """A subject has traits, such as age or sex, that stay the same in all of its rows."""
    rows = rows[_whole_groups(pd.factorize(codes[rows])[0], trials.SAMPLE)]
    _, first, member_of = np.unique(codes[rows], return_index=True, return_inverse=True)
    repeats = np.flatnonzero(first[member_of] != np.arange(len(rows)))
    for other in table.named(*FEATURE_ROLES):
        trait = pd.factorize(table.frame[other].take(rows), use_na_sentinel=False)[0]
        is_coarser = (trait == trait[first][member_of]).all() and trait.max() + 1 < len(first)
        # A column that is nearly constant stays the same within any grouping.
        varies = (1 - np.bincount(trait).max() / len(rows)) * len(repeats) >= 10
        if other != name and is_coarser and varies:
            return True
    return False


def _try_unit(table: Table, name: str, is_plain: bool) -> trials.Trial:
    codes = _codes(table.frame[name])
    rows = _whole_groups(codes, trials.SAMPLE)
    sample = table.take(rows)
    return trials.run_trial(
        sample, name, is_plain, sample.targets, replace(sample.targets, group=codes[rows])
    )
