"""Support vector machines whose kernel comes from matrix products, not from one pair at a time.

They are solved by libsvm, and pickled as scikit-learn's own classes.
"""

import math
from itertools import combinations, combinations_with_replacement, pairwise
from typing import Any

import numpy as np
from scipy.linalg.blas import ddot
from sklearn.svm import SVC, SVR

_FEWEST_ROWS = 32
_CELLS_AT_ONCE = 200_000  # of the kernel, so that they stay in the processor's cache
_LARGEST_SQUARE = 1e4  # past this, a distance would lose digits as a difference of squares
_FEWEST_TO_FIT, _BLOCK = 500, 256
# A float64 has 29 more bits than a float32. With squares up to the limit, the last 13 can be wrong.
_DROPPED_BITS, _DOUBTFUL_BITS, _LARGEST_SQUARE_TO_FIT = 29, 13, 100


class _ByProducts:
    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        plain = SVC() if isinstance(self, SVC) else SVR()
        vars(plain).update(vars(self))
        return type(plain), (), plain.__getstate__()


class _QuickSVC(_ByProducts, SVC):
    def _dense_decision_function(self, X: np.ndarray) -> np.ndarray:
        ends = np.cumsum([0, *self.n_support_])
        sums = _kernel_sums(self, X, [slice(*span) for span in pairwise(ends)])
        if sums is None:
            return super()._dense_decision_function(X)
        one, other = np.transpose(list(combinations(range(len(ends) - 1), 2)))
        return sums[:, one, other - 1] + sums[:, other, one] + self._intercept_


class _QuickSVR(_ByProducts, SVR):
    def _dense_predict(self, X: np.ndarray) -> np.ndarray:
        sums = _kernel_sums(self, X, [slice(None)])
        return super()._dense_predict(X) if sums is None else sums.ravel() + self._intercept_


class _FromGram:
    """Gives libsvm the whole kernel, if that needs no more memory than its cache may take."""

    def _dense_fit(
        self: Any, X: Any, y: Any, weights: Any, solver: Any, kernel: str, **rest: Any
    ) -> None:
        fits = len(X) >= _FEWEST_TO_FIT and 8 * len(X) ** 2 <= self.cache_size * 2**20
        is_plain = kernel == "rbf" and np.all(weights > 0)  # libsvm drops rows that weigh nothing
        gram = _gram(X, self._gamma) if fits and is_plain else None
        if gram is None:
            super()._dense_fit(X, y, weights, solver, kernel, **rest)  # type: ignore[misc]
        else:
            super()._dense_fit(gram, y, weights, solver, "precomputed", **rest)  # type: ignore[misc]
            self.support_vectors_ = X[self.support_]


class _FoldSVC(_FromGram, _QuickSVC):
    pass


class _FoldSVR(_FromGram, _QuickSVR):
    pass


def quicken(model: Any, *, fit: bool = False) -> None:
    """Makes an SVC or SVR predict by matrix products, and leaves any other model as it is.

    With `fit` it is fitted so too: to the same model, in half the time and in more memory.
    """
    kinds = {SVC: _FoldSVC, SVR: _FoldSVR} if fit else {SVC: _QuickSVC, SVR: _QuickSVR}
    if quick := kinds.get(type(model)):
        model.__class__ = quick


def _gram(rows: np.ndarray, gamma: float) -> np.ndarray | None:
    """The RBF kernel of all pairs. As the float32 that libsvm solves with, it is libsvm's own."""
    scaled = rows * np.sqrt(gamma)
    if np.square(scaled).sum(axis=1).max() > _LARGEST_SQUARE_TO_FIT:
        return None
    (left, right), gram = _factors(scaled, scaled), np.empty((len(rows), len(rows)))
    for top, start in combinations_with_replacement(range(0, len(rows), _BLOCK), 2):
        down, across = slice(top, top + _BLOCK), slice(start, start + _BLOCK)
        block = left[down] @ right[:, across]
        np.exp(block, out=block)
        for at in _doubtful(block):
            a, b = rows[top + at // block.shape[1]], rows[start + at % block.shape[1]]
            block.flat[at] = math.exp(-gamma * (ddot(a, a) + ddot(b, b) - 2 * ddot(a, b)))
        gram[down, across], gram[across, down] = block, block.T
    np.fill_diagonal(gram, 1)
    return gram


def _doubtful(values: np.ndarray) -> np.ndarray:
    """Finds the values whose last bits decide which float32 they round to."""
    moved = values.view(np.uint64) + np.uint64(2 ** (_DROPPED_BITS - 1) + 2**_DOUBTFUL_BITS)
    return np.flatnonzero(moved & np.uint64(2**_DROPPED_BITS - 1) < 2 ** (_DOUBTFUL_BITS + 1))


def _factors(rows: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Adds two columns, with which one product gives minus the squared distances."""
    own, theirs = (np.square(each).sum(axis=1) for each in (rows, others))
    left = np.column_stack([2 * rows, -own, np.ones(len(rows))])
    return left, np.vstack([others.T, np.ones(len(others)), -theirs])


def _kernel_sums(model: Any, rows: np.ndarray, groups: list[slice]) -> np.ndarray | None:
    """Sums the kernel times each set of coefficients, by row and by group of support vectors."""
    if model.kernel != "rbf" or len(rows) < _FEWEST_ROWS or not len(model.support_):
        return None
    # Equal rows must tie, and a product's last digit varies with a row's place.
    rows = np.ascontiguousarray(rows, dtype=np.float64) + 0.0
    as_bytes = rows.view(f"V{rows[0].nbytes}").ravel()
    _, first, places = np.unique(as_bytes, return_index=True, return_inverse=True)
    centre, scale = model.support_vectors_.mean(axis=0), np.sqrt(model._gamma)
    rows, vectors = ((each - centre) * scale for each in (rows[first], model.support_vectors_))
    if np.square(vectors).sum(axis=1).max() > _LARGEST_SQUARE:
        return None
    left, right = _factors(rows, vectors)
    sums = np.empty((len(rows), len(groups), len(model._dual_coef_)))
    step = max(_FEWEST_ROWS, _CELLS_AT_ONCE // len(vectors))
    for start in range(0, len(rows), step):
        kernel = left[start : start + step] @ right
        np.exp(kernel, out=kernel)
        for at, group in enumerate(groups):
            sums[start : start + step, at] = kernel[:, group] @ model._dual_coef_[:, group].T
    return sums[places]
