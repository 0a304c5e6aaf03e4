"""Forecasts, rankings and own folds: their tables, their formulas and their invariants."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from benchmarks.soak.case import Case

if TYPE_CHECKING:
    from benchmarks.soak.formulas import Rows
    from benchmarks.soak.product import Run

_HORIZON, _HISTORY = 4, 12
OF_LISTS = ("ndcg@", "mrr")


def add_forecasts(case: Case, cutoffs: int) -> None:
    """Lays the rows out by cutoff, shop and week. The history has a gap and a flat shop."""
    shops = -(-len(case) // (cutoffs * _HORIZON))
    turn, shop, step = np.indices((cutoffs, shops, _HORIZON)).reshape(3, -1)[:, : len(case)]
    case.table["shop"] = [f"s{number:03}" for number in shop]
    case.table["origin"] = _HISTORY + _HORIZON * turn
    case.table["week"] = case.table["origin"] + step + 1
    index = pd.MultiIndex.from_product([case.table["shop"].unique(), range(1, _HISTORY + 1)])
    history = index.to_frame(index=False, name=["shop", "week"])
    history["y"] = case.rng.choice(case.table["y"], len(history))
    history.loc[history["shop"] == "s001", "y"] = 50.0
    case.history = history.drop(index=5)
    case.set("data", unit="shop", time="week", cutoff="origin", history="history.csv")


def forecast_columns(case: Case) -> dict[str, np.ndarray]:
    """Each row's naive forecasts and scales, from one series and cutoff at a time."""
    table, found = case.table, []
    known = pd.concat([case.history, table[["shop", "week", "y"]]])
    by_shop = {
        shop: dict(zip(rows.week, rows.y, strict=True)) for shop, rows in known.groupby("shop")
    }
    for shop, cutoff, week in zip(table["shop"], table["origin"], table["week"], strict=True):
        past, row = {t: y for t, y in by_shop[shop].items() if t <= cutoff}, {}
        for season in range(1, _HISTORY):
            in_phase = (t for t in past if (week - t) % season == 0)
            row[f"naive {season}"] = past[max(in_phase, default=max(past))]
        for season in (1, 4):
            changes = np.array(
                [y - past[t - season] for t, y in past.items() if t - season in past]
            )
            row |= {f"scale {season} {p}": np.mean(np.abs(changes) ** p) for p in (1, 2)}
        found.append(row | {"forecast": f"{shop} {cutoff}", "horizon": week - cutoff})
    return {name: values.to_numpy() for name, values in pd.DataFrame(found).items()}


def _mean_over(r: "Rows", column: str, score) -> float:
    """Each part counts by the mean weight of its rows, unless it has no score."""
    parts = [r.take(r.columns[column] == each) for each in np.unique(r.columns[column])]
    scores, weights = np.array([(score(part), part.w.mean()) for part in parts]).T
    known = np.isfinite(scores)
    return scores[known] @ weights[known] / weights[known].sum()


def scaled_error(r: "Rows", season: float = 1, *, power: int) -> float:
    def of_one(part: "Rows") -> float:
        scale = part.columns[f"scale {season:g} {power}"][0]
        return (part.mean(part.error**power) / scale) ** (1 / power)

    return _mean_over(r, "forecast", of_one)


def _orders(r: "Rows") -> list[np.ndarray]:
    """The relevance in every order that the scores allow."""
    scores = r.scores if r.classes else r.decided
    orders = map(list, permutations(range(len(r.y))))
    return [r.y[order] for order in orders if (np.diff(scores[order]) <= 0).all()]


def _ndcg(r: "Rows", depth: int) -> float:
    def gain(relevance: np.ndarray) -> float:
        return sum(y / np.log2(place + 2) for place, y in enumerate(relevance[:depth]))

    def of_one(part: "Rows") -> float:
        return np.mean(list(map(gain, _orders(part)))) / (gain(np.sort(part.y)[::-1]) or 1)

    return _mean_over(r, "customer", of_one)


def _mrr(r: "Rows") -> float:
    def of_one(part: "Rows") -> float:
        return np.mean([(y > 0).any() / ((y > 0).argmax() + 1) for y in _orders(part)])

    return _mean_over(r, "customer", of_one)


def of_lists(metric: str, r: "Rows") -> float:
    if (r.scores if r.classes else r.decided) is None:
        return np.nan
    return _mrr(r) if metric == "mrr" else _ndcg(r, int(metric.partition("@")[2]))


def default_baselines(r: "Rows", metric: str, description: str) -> list["Rows"]:
    """The naive forecasts of which the best is the baseline, or else a tie of all rows."""
    if "forecast" in r.columns:
        named = map(int, re.findall(r"lag-(\d+)", description))
        seasons = {1, *[4] * metric.endswith("@4"), *named}
        return [replace(r, decided=r.columns[f"naive {season}"]) for season in seasons]
    return [replace(r, decided=0 * r.w, scores=0 * r.w)]


def add_folds(case: Case) -> None:
    """Whole units, and in time order whole stretches of time."""
    rows, in_time = np.arange(len(case)), "time" in case.contract["data"]
    case.table["part"] = 4 * rows // len(case) if in_time else rows // 4 % 3
    case.set("design", folds={"column": "part"}, repeats=1)


def folds_are_the_users_and_see_no_later_outcome(run: "Run") -> Iterator[str]:
    rows, table = run.evidence("rows"), run.case.table.set_index("id")
    development = table.loc[rows["id"][rows["set"] == "development"]]
    for name, uses in run.evidence("splits").items():
        trains, scored = (development[uses.to_numpy() == use] for use in (1, 2))
        if "part" in table and "inner" not in name:
            whole = development[development["part"] == scored["part"].iloc[0]]
            if not whole.index.equals(scored.index):
                yield f"{name} does not score one of the given folds"
        if "origin" in table and trains["week"].max() > scored["origin"].min():
            yield f"{name} trains on outcomes from after a cutoff that it scores"
