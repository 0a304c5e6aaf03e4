"""How a weighted sum of criteria responds to its weights and ratings."""

import math

import numpy as np

_DRAWS = 10_000
_CONCENTRATION = 20


def anchored(value: float, worst: float, best: float, *, log: bool = False) -> float:
    """Places a value on a scale from 0 at the worst anchor to 1 at the best, unclipped."""
    if log:
        floor = 1e-12 * min(worst, best)
        value, worst, best = (math.log(max(x, floor)) for x in (value, worst, best))
    return (value - worst) / (best - worst)


def smallest_flip(
    values: np.ndarray, weights: np.ndarray, winner: int
) -> tuple[int, float, int] | None:
    """The criterion, the weight at which a rival ties (the others in proportion), and the rival."""
    flips = []
    for rival, gaps in enumerate(values[winner] - values):
        lead = float(weights @ gaps)
        for criterion in np.flatnonzero(weights < 1):
            rest = (lead - weights[criterion] * gaps[criterion]) / (1 - weights[criterion])
            if rival != winner and abs(rest - gaps[criterion]) > 1e-12:
                tie = rest / (rest - gaps[criterion])
                if 1e-9 < tie < 1 - 1e-9:
                    flips.append((abs(tie - weights[criterion]), int(criterion), float(tie), rival))
    return min(flips)[1:] if flips else None


def first_rank_shares(
    values: np.ndarray, weights: np.ndarray, rated: np.ndarray, seed: int
) -> np.ndarray:
    """How often each row comes first under weights near the declared ones, with each value in
    the `rated` columns a level higher or lower half of the time."""
    rng = np.random.default_rng(seed)
    drawn = rng.dirichlet(_CONCENTRATION * weights, _DRAWS)
    totals = drawn @ values.T
    for column in np.flatnonzero(rated):
        moved = np.clip(values[:, column] + rng.choice([-0.5, 0, 0, 0.5], totals.shape), 0, 1)
        totals += drawn[:, [column]] * (moved - values[:, column])
    return np.bincount(totals.round(12).argmax(axis=1), minlength=len(values)) / _DRAWS


def effective_rows(weights: np.ndarray) -> float:
    """Kish's effective sample size."""
    return float(weights.sum() ** 2 / (weights**2).sum())
