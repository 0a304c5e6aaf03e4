"""How a weighted sum of criteria responds to its weights."""

import numpy as np

_DRAWS = 10_000
_CONCENTRATION = 20


def anchored(value: float, worst: float, best: float, *, log: bool = False) -> float:
    """0 at the worst anchor and 1 at the best, whoever else is compared."""
    if log:
        value, worst, best = (float(np.log(max(x, 1e-12))) for x in (value, worst, best))
    return float(np.clip((value - worst) / (best - worst), 0, 1))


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


def first_rank_shares(values: np.ndarray, weights: np.ndarray, seed: int) -> np.ndarray:
    """How often each row comes first under weights near the declared ones."""
    drawn = np.random.default_rng(seed).dirichlet(_CONCENTRATION * weights, _DRAWS)
    return np.bincount((drawn @ values.T).round(12).argmax(axis=1), minlength=len(values)) / _DRAWS


def effective_rows(weights: np.ndarray) -> float:
    """Kish's effective sample size."""
    return float(weights.sum() ** 2 / (weights**2).sum())
