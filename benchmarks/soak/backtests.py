"""The swaps, calibration figures, periods and break-evens again, from evidence/."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from benchmarks.soak.formulas import Rows
from benchmarks.soak.product import Run
from benchmarks.soak.recalculation import Side, agree, sides


def _weights(side: Side) -> np.ndarray:
    """Each fold stands for an equal part of the development rows."""
    own, (folds, fold) = side.weights[side.places], np.unique(side.folds, return_inverse=True)
    return own / np.bincount(fold, own)[fold] * side.weights[side.members].sum() / len(folds)


def _errors(run: Run, rows: Rows) -> np.ndarray:
    if run.case.task == "scored":
        return rows.decided * (1 if "mean_loss" in run.result["metrics"] else -1)
    return 1.0 * (rows.y != rows.decided) if run.case.classes else rows.error


def swaps_equal_an_independent_count(run: Run) -> Iterator[str]:
    incumbent, side = run.case.contract.get("incumbent"), sides(run)["development"]
    for name, record in run.result["candidates"].items():
        if not (found := record["swaps"]):
            continue
        weights, (new, old) = _weights(side), (side.seeds(each) for each in (name, incumbent))
        pairs = list(
            zip(new, old, strict=True) if len(new) == len(old) else itertools.product(new, old)
        )
        gains = np.array([_errors(run, b) - _errors(run, a) for a, b in pairs])
        gains[np.abs(gains) <= 1e-9 * np.abs([a.decided for a, _ in pairs])] = 0  # only rounding
        expected = {"fixed": gains > 0, "broken": gains < 0, "gained": gains.clip(0)}
        figures = dict(found)
        if run.case.task == "binary":
            added = np.array([a.decided > b.decided for a, b in pairs])
            expected |= {"added": added, "positives": added * side.truth}
            figures |= {"added": found["added"]["rows"], "positives": found["added"]["positives"]}
        for key, values in expected.items():
            if not np.isclose(figures[key], total := values.mean(axis=0) @ weights, 1e-6, 1e-5):
                yield f"{name} has {key} {figures[key]}, not {total}"
        if run.case.classes:
            right = [_right(run.records[each]["confusion"]) for each in (name, incumbent)]
            if abs(found["fixed"] - found["broken"] - right[0] + right[1]) > 1e-4:
                yield f"{name} nets {found['fixed'] - found['broken']} cases, with {right} right"
        for column, levels in found["segments"].items():
            is_whole = agree(sum(each["rows"] for each in levels.values()), found["rows"])
            if is_whole and not agree(sum(e["fixed"] for e in levels.values()), found["fixed"]):
                yield f"the cases that {name} fixes by {column} do not add up"


def _right(confusion: dict[str, dict[str, float]]) -> float:
    return sum(line[label] for label, line in confusion.items())


def calibration_equals_an_independent_fit(run: Run) -> Iterator[str]:
    side = sides(run)["development"]
    for name, record in run.result["candidates"].items():
        if run.case.task != "binary" or not (found := record["calibration"]):
            continue
        rows = side.seeds(name)[0].take(side.repeats == side.repeats.min())
        odds = logit(rows.scores.clip(1e-8, 1 - 1e-8))
        expected = {
            "observed_over_expected": rows.mean(rows.y) / rows.mean(rows.scores),
            "intercept": _logistic(rows, odds, np.ones((1, len(odds))))[0],
            "slope": _logistic(rows, 0 * odds, np.array([odds, np.ones(len(odds))]))[0],
        }
        for key, value in expected.items():
            if found[key] is not None and not np.isclose(found[key], value, 1e-3, 1e-3):
                yield f"{name} has the calibration {key} {found[key]}, not {value}"
        if sum(band["rows"] for band in found["bands"]) != len(rows.y):
            yield f"the bands of {name} do not hold every row once"


def _logistic(rows: Rows, offset: np.ndarray, terms: np.ndarray) -> np.ndarray:
    def loss(at: np.ndarray) -> tuple[float, np.ndarray]:
        odds = offset + at @ terms
        gradient = terms @ (rows.w * (expit(odds) - rows.y)) / rows.w.sum()
        return rows.mean(np.logaddexp(0, odds) - rows.y * odds), gradient

    return minimize(loss, np.zeros(len(terms)), jac=True, tol=1e-10).x


def periods_are_the_folds_in_order(run: Run) -> Iterator[str]:
    primary = run.decision["primary"]
    for name, record in run.result["candidates"].items():
        periods, score = record["by_period"], record["metrics"].get(primary, {})
        ends = [_time(period[key]) for period in periods for key in ("from", "to")]
        if ends != sorted(ends):
            yield f"the periods of {name} are out of order: {ends}"
        if periods and run.result["splits"]["kind"] == "time":
            scale = score["per_1000"] / score["score"] if score["per_1000"] else 1
            found = [period["score"] for period in periods]
            if not np.allclose(found, np.multiply(score["folds"], scale)) and score["score"]:
                yield f"{name} scores {found} by period, and {score['folds']} by fold"


def _time(text: str) -> Any:
    return text if "-" in text[1:] else float(text)


def a_break_even_ties_the_two_values(run: Run) -> Iterator[str]:
    side, value = sides(run)["development"], run.case.contract["metrics"].get("value")
    for name, record in run.result["candidates"].items():
        if (
            value
            and record["counts"]
            and not agree(record["value"], expected := _value(side, name))
        ):
            yield f"{name} has the value {record['value']}, not {expected}"
        for found in record["break_even"]:
            stated = side.columns[found["key"]]
            for rival, at in found["ties"].items():
                side.columns[found["key"]] = stated * (at or 0) / found["stated"]
                both = _value(side, name), _value(side, rival)
                if at is not None and not np.isclose(*both, 1e-6, 1e-4):
                    yield f"at a {found['key']} of {at}, {name} and {rival} earn {both}"
            side.columns[found["key"]] = stated


def _value(side: Side, name: str) -> float:
    return side.score("net_value", side.seeds(name), side.folds, None)


def a_weak_segment_scores_worse(run: Run) -> Iterator[str]:
    sign = 1 if run.result["metrics"][run.decision["primary"]]["higher_is_better"] else -1
    for name, record in run.result["candidates"].items():
        for found in (record["weak_segments"] or {}).get("found", ()):
            if sign * (found["error"] - found["error_elsewhere"]) >= 0:
                yield f"a weak segment of {name} scores {found['error']}, and the rest worse"


INVARIANTS = [
    swaps_equal_an_independent_count,
    calibration_equals_an_independent_fit,
    periods_are_the_folds_in_order,
    a_break_even_ties_the_two_values,
    a_weak_segment_scores_worse,
]
