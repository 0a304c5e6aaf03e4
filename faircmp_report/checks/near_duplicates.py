"""Checks for rows made from other rows, with added noise or by interpolation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from faircmp_report.checks.cases import unit_codes
from faircmp_report.checks.context import (
    ENOUGH_ROWS,
    FEWEST_ROWS,
    FITTING,
    NUMERIC_FEATURE,
    SHUFFLED,
    BeforeFitting,
)
from faircmp_report.checks.probes import SEED, sample_rows
from faircmp_report.checks.registry import (
    Finding,
    blocked,
    check,
    not_applicable,
    passed,
)
from faircmp_report.evidence.rates import Mean
from faircmp_report.table.groups import row_hashes
from faircmp_report.table.table import Table
from faircmp_report.task.targets import Targets
from faircmp_report.utils.wording import share

_MOST_ROWS, _MOST_COLUMNS, _LEVEL_DIMENSIONS = 30_000, 100, 20
_SAMPLE, _NEIGHBOURS, _FEWEST_IN_CLASS = 600, 250, 20
_GAP = 2  # how many times farther than a row's near-duplicates the next row lies
_FEWEST_ORIGINALS = 10  # in a class; fewer and larger clusters are natural
_AFFECTED, _BEYOND_CHANCE = 0.2, 5  # a share of a class's rows; standard errors
_ON_A_LINE = 1 - 1e-5  # a cosine
_FIX = (
    "Such rows fall on both sides of a split, so a model scores well by memorising them. "
    "Export the rows as they were before any oversampling, or name the column that tells "
    "which belong together in `data.unit`."
)


@dataclass(frozen=True)
class _Neighbours:
    """For each sampled row, the nearest rows that a split can part from it, nearest first."""

    rows: np.ndarray
    others: np.ndarray
    distances: np.ndarray  # NaN once there are no more


@check("near_duplicates", BeforeFitting, FITTING, SHUFFLED, NUMERIC_FEATURE)
def check_near_duplicates(run: BeforeFitting) -> Finding:
    """Blocks when rows look made from other rows, as by oversampling.

    Export the original rows, or tie copies together with `data.unit`.
    """
    table = run.table.take(sample_rows(run.targets, _MOST_ROWS))
    # Exact copies have a check of their own.
    table = table.take(np.flatnonzero(~pd.Series(row_hashes(table.features)).duplicated()))
    if len(table) < FEWEST_ROWS:
        return not_applicable(ENOUGH_ROWS.otherwise)
    numbers, targets = _standardised(table), table.targets
    near = _neighbours(_points(table, numbers), targets)
    found = _jittered(near, targets) or _interpolated(near, targets, numbers)
    if found:
        return blocked(f"{found}, as after oversampling. {_FIX}")
    return passed("No rows look like altered copies of others.")


def _standardised(table: Table) -> np.ndarray:
    numbers = table.frame[table.named("numeric")[:_MOST_COLUMNS]]
    return ((numbers - numbers.mean()) / numbers.std()).fillna(0).to_numpy()


def _points(table: Table, numbers: np.ndarray) -> np.ndarray:
    """Places the rows in space. Levels lie about one standard deviation from each other."""
    points, rng = [numbers], np.random.default_rng(SEED)
    levels = np.zeros((len(table), _LEVEL_DIMENSIONS))
    for name in table.named("categorical"):
        codes, distinct = pd.factorize(table.frame[name], sort=True, use_na_sentinel=False)
        levels += rng.normal(size=(len(distinct), _LEVEL_DIMENSIONS))[codes]
    if levels.any():
        points.append(levels / np.sqrt(2 * _LEVEL_DIMENSIONS))
    return np.hstack(points)


def _neighbours(points: np.ndarray, targets: Targets) -> _Neighbours:
    rows = sample_rows(targets, max(_SAMPLE, 2 * _FEWEST_IN_CLASS * len(targets.classes)))
    search = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(points) // 4), algorithm="brute")
    distances, others = search.fit(points).kneighbors(points[rows])
    group = np.arange(len(points)) if targets.group is None else targets.group
    distances[group[others] == group[rows, None]] = np.nan
    order = np.argsort(distances, axis=1, kind="stable")
    return _Neighbours(rows, *(np.take_along_axis(part, order, 1) for part in (others, distances)))


def _jittered(near: _Neighbours, targets: Targets) -> str | None:
    """Finds rows with a few far closer neighbours, which share their target as others do not."""
    gaps = np.nan_to_num(near.distances[:, 1:] / np.maximum(near.distances[:, :-1], 1e-6))
    peers = (
        np.bincount(targets.truth)[targets.truth[near.rows], None]
        if targets.task.has_classes
        else len(targets)
    )
    cluster_sizes = np.arange(gaps.shape[1]) + 2
    is_gap = (gaps >= _GAP) & (cluster_sizes * _FEWEST_ORIGINALS <= peers)
    has_twin = is_gap.any(axis=1)
    last_gap = is_gap.shape[1] - np.argmax(is_gap[:, ::-1], axis=1)
    beyond = near.others[np.arange(len(near.rows)), last_gap]
    gain = has_twin * (
        _agreement(targets, near.rows, near.others[:, 0]) - _agreement(targets, near.rows, beyond)
    )
    units = unit_codes(targets)[near.rows]
    for whose, members in _by_class(targets, near.rows).items():
        mean = Mean.of(gain[members], np.ones(members.sum()), units[members])
        if mean.df and mean.value >= max(_AFFECTED, _BEYOND_CHANCE * mean.se):
            part = share(has_twin[members].mean(), 1)
            return f"About {part} of {whose} have a near-duplicate that gives their target away"
    return None


def _agreement(targets: Targets, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    if targets.task.has_classes:
        return 1.0 * (targets.truth[rows] == targets.truth[others])
    ranks = pd.Series(targets.truth).rank(pct=True).to_numpy()
    return 1 - 3 * np.abs(ranks[rows] - ranks[others])  # two random ranks lie a third apart


def _interpolated(near: _Neighbours, targets: Targets, numbers: np.ndarray) -> str | None:
    """Finds three rows on one line, which chance does not give in three dimensions or more."""
    steps = numbers[near.others[:, :15]] - numbers[near.rows, None]
    usable = ((steps != 0).sum(axis=2) >= 3) & ~np.isnan(near.distances[:, :15])
    steps *= (usable / np.maximum(np.linalg.norm(steps, axis=2), 1e-12))[..., None]
    cosines = np.triu(np.abs(steps @ steps.transpose(0, 2, 1)), 1)
    on_a_line = cosines.max(axis=(1, 2)) >= _ON_A_LINE
    shares = {
        whose: on_a_line[rows].mean() for whose, rows in _by_class(targets, near.rows).items()
    }
    # A grid, or columns derived from each other, would line up the rows of every class.
    for whose, part in shares.items():
        if part >= max(_AFFECTED, 10 * min(shares.values())):
            return f"About {share(part, 1)} of {whose} lie on a straight line with two others"
    return None


def _by_class(targets: Targets, rows: np.ndarray) -> dict[str, np.ndarray]:
    if not targets.task.has_classes:
        return {"the rows": np.ones(len(rows), dtype=bool)}
    members = {
        f"the rows of '{c}'": targets.truth[rows] == k for k, c in enumerate(targets.classes)
    }
    return {whose: each for whose, each in members.items() if each.sum() >= _FEWEST_IN_CLASS}
