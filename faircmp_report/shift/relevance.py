"""Whether a shifted feature matters to the comparison. It needs predictions, not models."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from faircmp_report.predictions import Output, one_number
from faircmp_report.shift.measurement import binned
from faircmp_report.task.targets import Targets

# Shares of variance. A row's error is mostly chance, so far less of it can ever be explained.
_OF_THE_OUTPUT = 0.02
_OF_THE_ERROR = 0.005
_BEYOND_CHANCE = 0.001


def matters(
    column: pd.Series, targets: Targets, in_play: list[Output], rivals: list[Output]
) -> bool:
    """Whether a column goes with a leading model's output, or with who does better."""
    bins = np.unique(binned(column, column)[0], return_inverse=True)[1]
    for output in in_play:
        values = one_number(output) if output.scores is None else output.scores
        gaps = (_errors(targets, output) - _errors(targets, rival) for rival in rivals)
        if _explains(bins, values, _OF_THE_OUTPUT):
            return True
        if any(_explains(bins, gap, _OF_THE_ERROR) for gap in gaps):
            return True
    return False


def _errors(targets: Targets, output: Output) -> np.ndarray:
    if output.scores is None or output.scores.ndim == 2:
        return targets.task.errors(targets.truth, one_number(output))
    # By rank, so that scores on any scale compare.
    return np.abs(pd.Series(output.scores).rank(pct=True).to_numpy() - targets.truth)


def _explains(bins: np.ndarray, values: np.ndarray, share: float) -> bool:
    """Whether the bins explain that share of the variance, by a one-way analysis of variance."""
    centred = (values - values.mean(axis=0)).reshape(len(bins), -1)
    total, sizes = (centred**2).sum(), np.bincount(bins)
    between = sum((np.bincount(bins, part) ** 2 / sizes).sum() for part in centred.T)
    groups, rest = len(sizes) - 1, len(bins) - len(sizes)
    if between <= share * total or not groups or not rest:
        return False
    ratio = (between / groups) / max((total - between) / rest, 1e-300)
    return bool(fdtrc(groups, rest, ratio) < _BEYOND_CHANCE)
