"""Small samples and quick models with which the checks judge the data, never a candidate."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.ensemble import ExtraTreesRegressor

from faircmp_report.splits.plan import Fold
from faircmp_report.task.targets import Targets

# The contract's seed is not used: changing it must not make a finding go away.
SEED = 0


def sample_rows(targets: Targets, most: int) -> np.ndarray:
    """About `most` rows, in file order. A rare class keeps all of its own."""
    if len(targets) <= most:
        return np.arange(len(targets))
    order = np.random.default_rng(SEED).permutation(len(targets))
    if not targets.task.has_classes:
        return np.sort(order[:most])
    return np.sort(order[place_within(targets.truth[order]) < most / len(targets.classes)])


def place_within(codes: np.ndarray) -> np.ndarray:
    """How many earlier rows have the same code."""
    return pd.Series(codes).groupby(codes).cumcount().to_numpy()


def as_ranks(values: pd.Series) -> np.ndarray:
    """Ranks a column's values, missing first, which is all that a tree needs."""
    return pd.factorize(values, sort=True)[0].astype(np.float32)


def explained(truth: np.ndarray, predicted: np.ndarray) -> float:
    """R², or 0 for a constant truth."""
    spread = np.var(truth)
    return float(1 - np.mean((truth - predicted) ** 2) / spread) if spread > 0 else 0.0


def forest_skill(features: np.ndarray, targets: Targets, folds: list[Fold]) -> float:
    """R², or 2·AUC − 1, of a small forest over the folds; 0 is no better than guessing."""
    wanted = targets.truth
    if targets.task.has_classes:
        wanted = np.eye(len(targets.classes))[wanted]
    tried = min(30, (features.shape[1] + 1) // 2)
    forest = ExtraTreesRegressor(20, min_samples_leaf=2, max_features=tried, random_state=SEED)
    folds = [fold for fold in folds if len(fold.train) and len(fold.scored)]
    if not folds:
        return 0.0
    scored = np.concatenate([fold.scored for fold in folds])
    predicted = np.concatenate([
        forest.fit(features[fold.train], wanted[fold.train]).predict(features[fold.scored])
        for fold in folds
    ])  # fmt: skip
    if not targets.task.has_classes:
        return max(0.0, explained(wanted[scored], predicted))
    pairs = zip(wanted[scored].T == 1, predicted.T, strict=True)
    areas = [_area(members, scores) for members, scores in pairs if 0 < members.mean() < 1]
    weights = [count for count in wanted[scored].sum(axis=0) if 0 < count < len(scored)]
    return max(0.0, 2 * float(np.average(areas, weights=weights)) - 1) if areas else 0.0


def _area(members: np.ndarray, scores: np.ndarray) -> float:
    inside = members.sum()
    return (rankdata(scores)[members].mean() - (inside + 1) / 2) / (len(members) - inside)
