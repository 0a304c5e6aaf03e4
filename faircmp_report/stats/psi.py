"""The population stability index, with a test that knows the samples' sizes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

_PERMUTATIONS = 200
_SMALLEST_EXPECTED_COUNT = 5


@dataclass(frozen=True)
class Stability:
    psi: float
    p: float
    smoothed: bool


def decile_bins(reference: np.ndarray, recent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bins from the reference alone, open at both ends; missing values have their own."""
    present = reference[~np.isnan(reference)]
    deciles = np.quantile(present, np.arange(1, 10) / 10, method="lower") if len(present) else []
    edges = np.unique(deciles)
    if len(edges) and edges[-1] == present.max():
        # A top value that fills a decile gets its own bin, as a flag that is mostly 1 does.
        edges = np.unique([*edges, np.nextafter(edges[-1], -np.inf)])

    def binned(values: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))

    return binned(reference), binned(recent)


def psi_of_counts(reference: np.ndarray, recent: np.ndarray) -> Stability:
    used = (reference + recent) > 0
    reference, recent = reference[used], recent[used]
    scale = 1 / reference.sum() + 1 / recent.sum()
    smoothed = bool((reference == 0).any() or (recent == 0).any())
    expected, actual = ((c + smoothed / 2) / (c + smoothed / 2).sum() for c in (reference, recent))
    psi = float(((actual - expected) * np.log(actual / expected)).sum())
    p = float(chdtrc(len(reference) - 1, psi / scale)) if len(reference) > 1 else 1.0
    return Stability(psi, p, smoothed)


def stability(
    reference: np.ndarray, recent: np.ndarray, units: np.ndarray | None, seed: int
) -> Stability:
    """Compares two samples of bin numbers. `units` covers the reference rows, then the recent."""
    bins = int(max(reference.max(), recent.max())) + 1
    counts = [np.bincount(sample, minlength=bins) for sample in (reference, recent)]
    plain = psi_of_counts(*counts)
    pooled = counts[0] + counts[1]
    expected = pooled[pooled > 0].min() * min(len(reference), len(recent)) / pooled.sum()
    if plain.psi == 0 or (units is None and expected >= _SMALLEST_EXPECTED_COUNT):
        return plain
    rng = np.random.default_rng(seed)
    if units is None:
        shuffled = rng.multivariate_hypergeometric(pooled, len(recent), size=_PERMUTATIONS)
    else:
        shuffled = _counts_of_random_units(np.concatenate([reference, recent]), units, recent, rng)
    null = np.array([psi_of_counts(pooled - draw, draw).psi for draw in shuffled])
    return Stability(plain.psi, _tail(plain.psi, null), plain.smoothed)


def _counts_of_random_units(
    binned: np.ndarray, units: np.ndarray, recent: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    # A unit that is in both samples counts once in each.
    is_recent = np.arange(len(binned)) >= len(binned) - len(recent)
    keys, unit = np.unique(units * 2 + is_recent, return_inverse=True)
    counts = np.zeros((len(keys), binned.max() + 1))
    np.add.at(counts, (unit, binned), 1)
    return np.array([rng.permutation(keys % 2) @ counts for _ in range(_PERMUTATIONS)])


def _tail(psi: float, null: np.ndarray) -> float:
    """From a scaled chi-square fitted to the permutations, since Holm needs very small p."""
    mean, variance = null.mean(), null.var(ddof=1)
    if variance <= 0:
        return float(psi <= mean + 1e-12)
    return float(chdtrc(2 * mean**2 / variance, psi * 2 * mean / variance))
