"""One search for the nearest neighbours serves every k that is tried on a fold."""

from typing import Any

import numpy as np
from sklearn.neighbors import NearestNeighbors

from faircmp_report.candidates.fitting.context import FitContext, Prepared, rows_of
from faircmp_report.candidates.fitting.recipe import Recipe
from faircmp_report.candidates.fitting.search import Configuration
from faircmp_report.predictions import Output, decide

_MOST_CELLS = 20_000_000
_NEARLY_ZERO = 1e-2  # below this, rounding shows in the inverse of a distance
_BEYOND = 4  # further neighbours, to see where a tie ends
_ROUNDING = 1e-10  # of a squared distance, which is what scikit-learn computes
_BLOCK = 16  # BLAS rounds an odd few rows in another way


class Neighbours:
    def __init__(self, context: FitContext, recipe: Recipe, data: Prepared, most: int) -> None:
        self._targets, self._recipe, self._data = context.targets, recipe, data
        context.on_fit()
        search = NearestNeighbors(n_neighbors=most + _BEYOND).fit(data.train)
        self._distances, places = search.kneighbors(data.scored)
        self._known = context.targets.truth[data.fold.train]
        self._outcomes = self._known[places]

    @classmethod
    def on(cls, context: FitContext, recipe: Recipe, data: Prepared) -> "Neighbours | None":
        """Sets up one search for all configurations.

        It returns None unless they differ in nothing but k and the weighting.
        """
        tried = [recipe.params | each for each in recipe.configurations]
        if recipe.spec.family != "knn" or len(tried) < 2 or not all(map(_is_plain, tried)):
            return None
        most = max(each["n_neighbors"] for each in tried)
        fits = (
            most + _BEYOND <= len(data.fold.train) and most * len(data.fold.scored) <= _MOST_CELLS
        )
        return cls(context, recipe, data, most) if fits else None

    def output(self, configuration: Configuration) -> Output | None:
        """Returns a configuration's output, or None where scikit-learn's rests on how it rounds."""
        settings = self._recipe.params | configuration
        k, by_distance = settings["n_neighbors"], settings["weights"] == "distance"
        distances = self._distances[:, :k]
        if by_distance and distances.min() < _NEARLY_ZERO:
            return None
        if (outcomes := self._nearest_outcomes(k)) is None:
            return None
        weights = 1 / distances if by_distance else np.ones(distances.shape)
        if not self._targets.task.has_classes:
            return Output("number", (weights * outcomes).sum(axis=1) / weights.sum(axis=1))
        votes = np.zeros((len(outcomes), len(self._targets.classes)))
        np.add.at(votes, (np.arange(len(outcomes))[:, None], outcomes), weights)
        shares = votes / votes.sum(axis=1, keepdims=True)
        scores = self._targets.task.as_scores(shares)
        return Output(
            "probability", decide(scores, self._targets, self._recipe.fixed_threshold), scores
        )

    def _nearest_outcomes(self, k: int) -> np.ndarray | None:
        """Finds the outcomes of each row's nearest neighbours.

        How a tie is broken depends on k, so the tied rows alone are searched again.
        """
        outcomes, tied = self._outcomes[:, :k].copy(), self._rows_with_a_tie(k)
        if len(tied):
            rows = np.resize(tied, len(tied) + -len(tied) % _BLOCK)
            search = NearestNeighbors(n_neighbors=k).fit(self._data.train)
            distances, places = search.kneighbors(rows_of(self._data.scored, rows))
            if (distances != self._distances[rows, :k]).any():
                return None
            outcomes[rows] = self._known[places]
        return outcomes

    def _rows_with_a_tie(self, k: int) -> np.ndarray:
        """Finds the rows whose k-th neighbour could be another, as near, with another outcome."""
        squares = self._distances**2
        tied = np.isclose(squares, squares[:, [k - 1]], _ROUNDING, _ROUNDING)
        differs = (tied & (self._outcomes != self._outcomes[:, [k - 1]])).any(axis=1)
        return np.flatnonzero(tied[:, k] & (differs | tied[:, -1]))


def _is_plain(settings: dict[str, Any]) -> bool:
    k = settings["n_neighbors"]
    known = type(k) is int and k > 0 and settings["weights"] in ("uniform", "distance")
    return known and len(settings) == 2
