"""Sets of numeric columns of which the target is a weighted sum, or a product of powers."""

import numpy as np
import pandas as pd

from faircmp_report.checks.probes import explained

EXACT = 0.999
_MOST_TERMS, _MOST_FORMULAS = 100, 3
_FEWEST_ROWS = 20


def find_formulas(numbers: pd.DataFrame, truth: np.ndarray) -> list[list[str]]:
    """Each formula's columns. The search goes on without them, since one can hide another."""
    formulas: list[list[str]] = []
    while len(formulas) < _MOST_FORMULAS and (names := _find_formula(numbers, truth)):
        formulas.append(names)
        numbers = numbers.drop(columns=names)
    return formulas


def find_products(numbers: pd.DataFrame, truth: np.ndarray) -> list[list[str]]:
    """A product or ratio is a sum of logarithms, on the rows where none of it is zero."""
    rows = truth != 0
    sizes = numbers[rows].abs()
    logarithms = sizes.where(sizes > 0).apply(np.log)
    return find_formulas(logarithms, np.log(np.abs(truth[rows])))


def line_score(values: np.ndarray, truth: np.ndarray) -> float:
    """The leave-one-out R² of a straight line on one column; 0 if it has gaps."""
    if np.isnan(values).any() or np.ptp(values) == 0:
        return 0.0
    return _fit(_standardised(values)[:, None], _standardised(truth))[1]


def _find_formula(numbers: pd.DataFrame, truth: np.ndarray) -> list[str]:
    # One sparse column would leave few complete rows, so the fuller columns are tried alone too.
    gaps = numbers.isna().mean()
    choices = dict.fromkeys(tuple(gaps.index[gaps <= most]) for most in (0, 0.05, 0.3, 0.9))
    for names in filter(None, choices):
        values = numbers[list(names)].to_numpy()
        complete = ~np.isnan(values).any(axis=1)
        if complete.sum() >= _FEWEST_ROWS and (terms := _terms(values[complete], truth[complete])):
            return [names[term] for term in sorted(terms)]
    return []


def _terms(values: np.ndarray, truth: np.ndarray) -> list[int]:
    columns, target = _standardised(values), _standardised(truth)
    terms = _added_until_exact(columns, target)
    for term in terms[::-1]:
        rest = [other for other in terms if other != term]
        if rest and _fit(columns[:, rest], target)[0] >= EXACT:
            terms = rest
    return terms if terms and _fit(columns[:, terms], target)[1] >= EXACT else []


def _standardised(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=0)
    length = np.linalg.norm(centred, axis=0)
    return centred / np.where(length > 0, length, 1)


def _added_until_exact(columns: np.ndarray, target: np.ndarray) -> list[int]:
    """Adds the column that explains most of what is left, until nothing is or none helps."""
    terms: list[int] = []
    bases = np.empty((0, columns.shape[1]))  # each column's part along the terms chosen so far
    lengths, agreement, left = (columns**2).sum(axis=0), target @ columns, 1.0
    for _ in range(min(columns.shape[1], len(target) // 4, _MOST_TERMS)):
        gains = np.where(lengths > 1e-10, agreement**2 / np.maximum(lengths, 1e-10), 0)
        best = int(np.argmax(gains))
        if gains[best] < 1e-7:
            break
        terms.append(best)
        along = (columns[:, best] @ columns - bases[:, best] @ bases) / np.sqrt(lengths[best])
        agreement = agreement - along * agreement[best] / np.sqrt(lengths[best])
        bases, lengths, left = np.vstack([bases, along]), lengths - along**2, left - gains[best]
    return terms if 1 - left >= EXACT else []


def _fit(columns: np.ndarray, target: np.ndarray) -> tuple[float, float]:
    """R² on the fitted rows, and with each row left out in turn."""
    basis = np.linalg.qr(columns)[0]
    residuals = target - basis @ (basis.T @ target)
    leverage = (basis**2).sum(axis=1) + 1 / len(target)
    left_out = residuals / np.maximum(1 - leverage, 1e-9)
    return explained(target, target - residuals), explained(target, target - left_out)
