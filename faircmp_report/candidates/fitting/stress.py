"""The perturbations under which robustness is measured. Every candidate gets the same."""

import numpy as np
import pandas as pd

from faircmp_report.candidates.fitting.context import FitContext
from faircmp_report.predictions import STRESS_MISSING_SHARE, STRESS_NOISE_SD

_MOST_ROWS = 1000


def stressed_places(context: FitContext, outer: int) -> np.ndarray:
    """Places among a fold's scored rows. Only the first repeat is stressed."""
    if outer >= context.plan.folds_per_repeat:
        return np.arange(0)
    scored = len(context.plan.folds[outer].scored)
    return np.sort(_rng(context, outer).permutation(scored)[:_MOST_ROWS])


def perturbed(context: FitContext, outer: int) -> dict[str, pd.DataFrame]:
    fold = context.plan.folds[outer]
    clean = context.rows(fold.scored[stressed_places(context, outer)])
    rng = _rng(context, outer)
    frames = {"missing": clean.mask(rng.random(clean.shape) < STRESS_MISSING_SHARE)}
    if numeric := context.layout.numeric:
        spread = context.rows(fold.train[:: 1 + len(fold.train) // 10_000])[numeric].std().fillna(0)
        noise = rng.normal(0, STRESS_NOISE_SD, (len(clean), len(numeric))) * spread.to_numpy()
        frames["noise"] = clean.assign(**dict((clean[numeric] + noise).items()))
    return frames


def _rng(context: FitContext, outer: int) -> np.random.Generator:
    return np.random.default_rng([context.contract.design.seed, outer])
