"""Expected calibration error on bins of equal count."""

import numpy as np

BINS = 10


def equal_count_bins(probabilities: np.ndarray, bins: int = BINS) -> np.ndarray:
    """Each row's bin; equal probabilities share one."""
    ordered = np.sort(probabilities)
    last_of_bin = ordered[np.ceil(np.arange(1, bins) * len(ordered) / bins).astype(int) - 1]
    return np.searchsorted(last_of_bin, probabilities)


def reliability(
    probabilities: np.ndarray, happened: np.ndarray, weights: np.ndarray, bins: int = BINS
) -> list[tuple[float, float, int]]:
    """Mean probability, observed share and rows, for each bin that has any."""
    bin_of = equal_count_bins(probabilities, bins)
    members = (bin_of == number for number in np.unique(bin_of))
    return [
        (
            float(np.average(probabilities[rows], weights=weights[rows])),
            float(np.average(happened[rows], weights=weights[rows])),
            int(rows.sum()),
        )
        for rows in members
    ]


def ece_if_calibrated(probabilities: np.ndarray, seed: int, draws: int = 400) -> float:
    """The error that chance alone gives, with outcomes redrawn from the probabilities."""
    bin_of = equal_count_bins(probabilities)
    rows, expected = np.bincount(bin_of), np.bincount(bin_of, probabilities)
    rate = np.clip(expected / np.maximum(rows, 1), 0, 1)
    observed = np.random.default_rng(seed).binomial(rows, rate, (draws, len(rows)))
    return float(np.abs(observed - expected).sum(axis=1).mean() / len(probabilities))
