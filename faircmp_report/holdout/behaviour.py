"""Identifies a candidate by what it predicts, whatever it is called and however it is written."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from faircmp_report.holdout.entries import Behaviour
from faircmp_report.predictions import Predictions
from faircmp_report.result.candidate import HISTORY_KEYS, ScoredCandidate
from faircmp_report.utils.digest import digest

TOLERANCE = 1e-6  # above another processor's rounding, and below any change that shows in a score
_PROJECTIONS = 4


def behaviour_of(
    record: ScoredCandidate,
    predictions: Predictions | None,
    own_metrics: list[str],
    is_incumbent: bool,
) -> Behaviour:
    """Summarises what a candidate does. Its scores on `own_metrics` stand for their code."""
    ratings = {name: rating.level for name, rating in record.ratings.items()}
    declared = {key: value for key, value in record.declared.items() if key not in HISTORY_KEYS}
    outputs = predictions.seeds if predictions else ()
    parts = [part for output in outputs for part in output.parts if part is not None]
    scores = [np.array([record.score(name) or 0.0]) for name in own_metrics]
    return Behaviour(
        stated=digest(ratings, declared, is_incumbent, record.model and record.model.sha256),
        projections=[_projected(values) for values in (*parts, *scores)],
    )


def _projected(values: np.ndarray) -> list[float]:
    """The root mean square, then random projections, which differ about as much as the values do.

    Unlike a hash they tolerate rounding, and unlike the values they reveal no row.
    """
    flat = values.astype(np.float64).ravel()
    bits = pd.util.hash_array(np.arange(1, len(flat) + 1))
    signs = (1 - 2.0 * (bits >> np.uint64(k) & np.uint64(1)) for k in range(_PROJECTIONS))
    sums = [np.linalg.norm(flat), *(sign @ flat for sign in signs)]
    return [float(each / np.sqrt(len(flat))) for each in sums]


def are_alike(one: Behaviour, other: Behaviour) -> bool:
    if one.stated != other.stated or len(one.projections) != len(other.projections):
        return False
    return all(
        np.allclose(ours, theirs, rtol=0, atol=TOLERANCE * ours[0])
        for ours, theirs in zip(one.projections, other.projections, strict=True)
    )


def matched(
    today: Mapping[str, Behaviour], recorded: Mapping[str, Behaviour]
) -> dict[str, str] | None:
    """Each candidate's recorded name; None unless both line-ups behave alike, one for one."""
    names: dict[str, str] = {}
    for name in sorted(today, key=lambda name: name not in recorded):
        free = [old for old in recorded if old not in names.values()]
        alike = [old for old in free if are_alike(today[name], recorded[old])]
        if not alike:
            return None
        names[name] = name if name in alike else alike[0]
    return names if len(names) == len(recorded) else None
