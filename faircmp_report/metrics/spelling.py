"""Hints for a metric's name. Short names that look alike, as smape and mape do, are not alike."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from faircmp_report.utils.wording import listing

_SHORTEST_WORD = 6  # below this it may be an abbreviation, in which every letter counts
_SYNONYMS = {
    "auc": "roc_auc",
    "auroc": "roc_auc",
    "sensitivity": "recall",
    "cohen_kappa": "kappa",
    "qwk": "quadratic_kappa",
    "matthews_corrcoef": "mcc",
    "mean_absolute_error": "mae",
    "median_absolute_error": "median_ae",
    "root_mean_squared_error": "rmse",
    "root_mean_squared_log_error": "rmsle",
    "mean_absolute_percentage_error": "mape",
    "mean_poisson_deviance": "poisson_deviance",
    "mean_gamma_deviance": "gamma_deviance",
    "wmape": "wape",
}


def suggest_metric(typed: str, metrics: Iterable[str], others: Iterable[str] = ()) -> str:
    """Names the same metric as it is spelt here, or else lists them all."""
    known, (stem, mark, parameter) = [*metrics, *others], typed.casefold().partition("@")
    stem = re.sub(r"^neg_|_score$", "", re.sub(r"[\s-]+", "_", stem))
    for name in sorted(known, key=lambda name: ("@" in name) != bool(mark)):
        theirs, takes_one, _ = name.partition("@")
        if _is_respelt(_SYNONYMS.get(stem, stem), theirs.casefold()):
            return f"Did you mean '{f'{theirs}@{parameter}' if mark and takes_one else name}'?"
    return f"Use one of {listing(known, len(known))}."


def _is_respelt(typed: str, name: str) -> bool:
    if sorted(typed.replace("_", "")) == sorted(name.replace("_", "")):
        return True
    ours, theirs = name.split("_"), typed.split("_")
    return len(ours) == len(theirs) and all(
        word == other
        or (len(word) >= _SHORTEST_WORD and SequenceMatcher(None, word, other).ratio() >= 0.8)
        for word, other in zip(ours, theirs, strict=True)
    )
