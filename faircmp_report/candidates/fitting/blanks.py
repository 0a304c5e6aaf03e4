"""Finds the columns in which a missing value tells something of the outcome."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from faircmp_report.task.targets import Targets
from faircmp_report.utils.limits import SMALLEST_STRATUM

_FALSE_ALARMS = 0.01  # over all columns and classes
_SMALLEST_CORRELATION = 0.05  # on a large table, less is significant but moves no score


def informative_blanks(frame: pd.DataFrame, targets: Targets) -> list[str]:
    outcomes = targets.task.as_columns(targets.truth).reshape(len(frame), -1).astype(np.float64)
    outcomes = outcomes[:, outcomes.std(axis=0) > 0]
    if not outcomes.size or frame.empty:
        return []
    outcomes = (outcomes - outcomes.mean(axis=0)) / outcomes.std(axis=0)
    z = -ndtri(_FALSE_ALARMS / (2 * frame.shape[1] * outcomes.shape[1]))
    least = max(_SMALLEST_CORRELATION, z / np.sqrt(len(frame)))

    def tells(blank: np.ndarray) -> bool:
        if min(blank.sum(), (~blank).sum()) < SMALLEST_STRATUM:
            return False
        return bool(np.abs(blank @ outcomes).max() / (len(blank) * blank.std()) > least)

    return [name for name in frame if tells(frame[name].isna().to_numpy())]
