"""Metrics of the order within each unit, such as the results of one query.

Rows that tie count as they would on average in a random order. A unit with no relevant row
scores 0, as in scikit-learn.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import gammaln

from faircmp_report.metrics.metric import BINARY, REGRESSION, Metric, MetricFactory, OfMeans, Scorer
from faircmp_report.task.targets import LIST, Targets

_TASKS = BINARY | REGRESSION


@dataclass(frozen=True)
class _Ranked:
    """The rows of all lists, one list after the other and each from its top."""

    relevance: np.ndarray
    of_list: np.ndarray
    place: np.ndarray  # from 0 in each list
    tie: np.ndarray  # shared by the rows of a list that have the same score

    @classmethod
    def of(cls, relevance: np.ndarray, lists: np.ndarray, scores: np.ndarray) -> "_Ranked":
        order = np.lexsort((-scores, lists))
        lists, scores = lists[order], scores[order]
        place = np.arange(len(lists)) - np.searchsorted(lists, lists)
        starts = (place == 0) | (scores != np.roll(scores, 1))
        return cls(relevance[order], lists, place, starts.cumsum() - 1)

    def gain(self, depth: int) -> np.ndarray:
        """Gives each list's discounted cumulative gain."""
        shared = (np.bincount(self.tie, self.relevance) / np.bincount(self.tie))[self.tie]
        return np.bincount(self.of_list, shared * (self.place < depth) / np.log2(self.place + 2))


def _ndcg(depth: int, relevance: np.ndarray, lists: np.ndarray, scores: np.ndarray) -> np.ndarray:
    found, best = (_Ranked.of(relevance, lists, by).gain(depth) for by in (scores, relevance))
    return found / np.where(best > 0, best, 1)


def _reciprocal_rank(relevance: np.ndarray, lists: np.ndarray, scores: np.ndarray) -> np.ndarray:
    ranked = _Ranked.of(1.0 * (relevance > 0), lists, scores)
    rows = np.arange(len(lists))
    start, seen = np.searchsorted(ranked.tie, ranked.tie), np.append(0, ranked.relevance.cumsum())
    size, hits = (np.bincount(ranked.tie, each)[ranked.tie] for each in (None, ranked.relevance))
    before = rows - start  # within the tie
    can_be_first = (seen[start] == seen[rows - ranked.place]) & (hits > 0) & (before <= size - hits)
    size, hits, before = size[can_be_first], hits[can_be_first], before[can_be_first]
    # The chance that the first of `hits` relevant rows in the tie has `before` others before it.
    chance = np.zeros(len(rows))
    chance[can_be_first] = np.exp(_log_ways(size - before - 1, hits - 1) - _log_ways(size, hits))
    return np.bincount(ranked.of_list, chance / (ranked.place + 1))


def _log_ways(among: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return gammaln(among + 1) - gammaln(chosen + 1) - gammaln(among - chosen + 1)


def _mean_of_lists(
    formula: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray],
    targets: Targets,
    scores: np.ndarray,
) -> Scorer:
    """Averages over the lists, each of which counts by the mean weight of its rows."""
    _, lists, sizes = np.unique(targets.derived[LIST], return_inverse=True, return_counts=True)
    each, share = formula(1.0 * targets.truth, lists, 1.0 * scores)[lists], 1 / sizes[lists]
    return OfMeans((share * each, share), np.divide)


def _cannot_rank(targets: Targets) -> str | None:
    if LIST not in targets.derived:
        return "it ranks the rows of each `data.unit`, and there is none"
    if len(np.unique(targets.derived[LIST])) == len(targets):
        return "each unit has one row; `data.unit` must name the query, not the item"
    return "the target holds a relevance below 0" if (targets.truth < 0).any() else None


_of_lists = partial(
    Metric, needs="ranking", scale="share", tasks=_TASKS, within_unit=True, refusal=_cannot_rank
)


def ndcg(parameter: str) -> Metric:
    if not (parameter.isdecimal() and int(parameter) > 0):
        raise ValueError("what follows @ must be a number of places, such as 10")
    return _of_lists(
        "ndcg", f"NDCG at {parameter}",
        f"How much relevance each list has in its first {parameter} places, with the top counting "
        "most; 1 is the ideal order.",
        prepare=partial(_mean_of_lists, partial(_ndcg, int(parameter))), companions=("mrr",),
    )  # fmt: skip


METRICS: list[Metric | MetricFactory] = [
    MetricFactory("ndcg@", _TASKS, ndcg, example="10"),
    _of_lists(
        "mrr", "MRR",
        "The mean of 1 over the place of each list's first relevant item; 1 is always first.",
        prepare=partial(_mean_of_lists, _reciprocal_rank), companions=("ndcg@10",),
    ),
]  # fmt: skip
