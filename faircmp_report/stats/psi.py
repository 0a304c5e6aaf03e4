"""The population stability index, with a test that knows the samples' sizes."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc


@dataclass(frozen=True)
class Stability:
    psi: float
    p: float
    smoothed: bool


def decile_bins(reference: np.ndarray, recent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bins from the reference alone, open at both ends; missing values have their own."""
    edges = decile_edges(reference)
    return in_bins(edges, reference), in_bins(edges, recent)


def decile_edges(reference: np.ndarray) -> np.ndarray:
    present = reference[~np.isnan(reference)]
    deciles = np.quantile(present, np.arange(1, 10) / 10, method="lower") if len(present) else []
    edges = np.unique(deciles)
    if len(edges) and edges[-1] == present.max():
        # A top value that fills a decile gets its own bin, as a flag that is mostly 1 does.
        edges = np.unique([*edges, np.nextafter(edges[-1], -np.inf)])
    return edges


def in_bins(edges: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))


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
    reference: np.ndarray, recent: np.ndarray, rows_for_one: tuple[float, float] = (1, 1)
) -> Stability:
    """Compares two samples of bin numbers. The test counts dependent rows for less."""
    bins = int(max(reference.max(), recent.max())) + 1
    counts = np.array([np.bincount(sample, minlength=bins) for sample in (reference, recent)])
    return stability_of_counts(counts, rows_for_one)


def stability_of_counts(counts: np.ndarray, rows_for_one: tuple[float, float]) -> Stability:
    effective = counts[:, counts.any(axis=0)] / np.array(rows_for_one)[:, None]
    # On small counts each test cries wolf: PSI's at a thin bin, Pearson's at a rare one.
    p = max(psi_of_counts(*effective).p, _pearson_p(effective))
    return replace(psi_of_counts(*counts), p=p)


def _pearson_p(counts: np.ndarray) -> float:
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return float(chdtrc(max(1, counts.shape[1] - 1), ((counts - expected) ** 2 / expected).sum()))
