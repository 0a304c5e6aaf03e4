"""The perturbations under which robustness is measured. Every candidate gets the same."""

import numpy as np
import pandas as pd

from faircmp_report.fitting.bench import Bench
from faircmp_report.predictions import STRESS_MISSING_SHARE, STRESS_NOISE_SD

_MOST_ROWS = 1000


def stressed_places(bench: Bench, outer: int) -> np.ndarray:
    """Places among a fold's scored rows. Only the first repeat is stressed."""
    if outer >= bench.plan.folds_per_repeat:
        return np.arange(0)
    scored = len(bench.plan.folds[outer].scored)
    return np.sort(_rng(bench, outer).permutation(scored)[:_MOST_ROWS])


def perturbed(bench: Bench, outer: int) -> dict[str, pd.DataFrame]:
    fold = bench.plan.folds[outer]
    clean = bench.rows(fold.scored[stressed_places(bench, outer)])
    rng = _rng(bench, outer)
    frames = {"missing": clean.mask(rng.random(clean.shape) < STRESS_MISSING_SHARE)}
    if numeric := bench.layout.numeric:
        spread = bench.rows(fold.train[:: 1 + len(fold.train) // 10_000])[numeric].std().fillna(0)
        noise = rng.normal(0, STRESS_NOISE_SD, (len(clean), len(numeric))) * spread.to_numpy()
        frames["noise"] = clean.assign(**dict((clean[numeric] + noise).items()))
    return frames


def _rng(bench: Bench, outer: int) -> np.random.Generator:
    return np.random.default_rng([bench.contract.design.seed, outer])
