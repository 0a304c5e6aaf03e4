"""Scores again, from the predictions in evidence/ and the generated table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.soak import formulas, series
from benchmarks.soak.case import Case
from benchmarks.soak.formulas import Rows
from benchmarks.soak.product import Run

_GROUP_METRICS = ("selection_ratio", "equalized_odds_gap")
_OF_A_LIST = ("precision@", "recall@", "lift@")


@dataclass
class Side:
    """The predictions for the development rows, or for the test rows."""

    run: Run
    members: np.ndarray
    """Its rows' places in the generated table."""
    predictions: pd.DataFrame

    def __post_init__(self) -> None:
        self.case = case = self.run.case
        self.places = self.members[self.predictions["position"]]
        self.repeats = self.predictions["repeat"].to_numpy()
        self.folds = 1000 * self.repeats + self.predictions["fold"].to_numpy()
        table = case.table
        self.weights = table["exposure"].to_numpy() if "exposure" in table else np.ones(len(case))
        self.columns = {name: values[self.places] for name, values in _columns(case).items()}
        self.truth = coded(case, table["y"])[self.places] if "y" in table else self.places

    def seeds(self, name: str) -> list[Rows]:
        found, frame = [], self.predictions
        while mine := [c for c in frame if c.startswith(f"{name}/seed {len(found) + 1}/")]:
            decided = [frame[c].to_numpy() for c in mine if c.endswith("/decided")]
            scores = [frame[c].to_numpy() for c in mine if not c.endswith("/decided")]
            found.append(
                Rows(
                    self.truth,
                    self.weights[self.places],
                    decided[0] if decided else None,
                    np.column_stack(scores) if scores[1:] else next(iter(scores), None),
                    self.columns,
                    len(self.case.classes),
                    self.case.labelled_rows,
                )
            )
        return found or (self._stated_baseline() if name == "baseline" else [])

    def _stated_baseline(self) -> list[Rows]:
        """evidence/ lacks the baseline's validation predictions, but a contract may state them."""
        case, stated = self.case, self.case.contract.get("baseline")
        if not stated:
            return []
        cells = case.table.get(
            stated.get("column"), pd.Series([stated.get("constant")] * len(case))
        )
        decided, scores = coded(case, cells)[self.places], None
        if case.task == "binary":
            cut, scores = case.contract["design"].get("threshold", 0.5), decided
            decided = 1 * (scores > cut) if isinstance(cut, float) else None
        weights, classes = self.weights[self.places], len(case.classes)
        rows = case.labelled_rows
        return [Rows(self.truth, weights, decided, scores, self.columns, classes, rows)]

    def score(self, metric: str, seeds: list[Rows], parts: np.ndarray, level: str | None) -> float:
        """The mean over seeds and parts, of all rows or of one segment's."""
        if level is None and metric in _GROUP_METRICS:  # over all folds and seeds together
            return formulas.score(
                metric, replace(seeds[0], decided=np.mean([r.decided for r in seeds], axis=0))
            )
        inside = self.columns["region"] == level if level else np.ones(len(parts), dtype=bool)
        by_level = level is None and "aggregate" in self.case.contract["metrics"]
        scores = [
            _on_whole_list(metric, rows, self.folds, inside & (parts == part))
            if level and formulas.key_of(metric) in _OF_A_LIST
            else _score(metric, rows.take(inside & (parts == part)), by_level)
            for rows in seeds
            for part in np.unique(parts)
        ]
        counted = self.members
        if level:
            counted = counted[self.case.table["region"].to_numpy()[counted] == level]
        return np.mean(scores) * (self.weights[counted].sum() if metric == "net_value" else 1)


def sides(run: Run) -> dict[str, Side]:
    rows = run.evidence("rows")
    places = pd.Index(run.case.table["id"]).get_indexer(rows["id"])
    files = {"development": "predictions"}
    if run.result["test"]["metrics"]:
        files["test"] = "test_predictions"
    return {
        name: Side(run, places[rows["set"] == name], run.evidence(file))
        for name, file in files.items()
    }


def coded(case: Case, values: pd.Series) -> np.ndarray:
    """Classes as their numbers; numbers as they are."""
    is_text = values.dtype.kind not in "fi"
    return pd.Index(case.classes).get_indexer(values) if is_text else values.to_numpy()


def _columns(case: Case) -> dict[str, np.ndarray]:
    table = case.table
    columns = {
        name: table[name].to_numpy()
        for name in ("region", "amount", "sex", "customer")
        if name in table
    }
    for outcome, price in case.contract["metrics"].get("value", {}).items():
        by_row = price["times"] * table[price["column"]] if isinstance(price, dict) else price
        columns[outcome] = np.broadcast_to(by_row, len(case))
    if len(case.history):
        columns |= series.forecast_columns(case)
        columns["naive"] = np.asarray(table.get("last_guess", columns["naive 1"]))
    elif case.chosen["metric"] == "relative_mae":
        keys = [case.in_test_file, *([table["customer"]] if "customer" in table else [])]
        columns["naive"] = table.get("last_guess", table["y"].groupby(keys).shift()).to_numpy()
    return columns


def _score(metric: str, rows: Rows, by_level: bool) -> float:
    pooled = formulas.score(metric, rows) if len(rows.y) else np.nan
    if not by_level or np.isnan(pooled):
        return pooled
    region = rows.columns["region"]
    scores = np.array([formulas.score(metric, rows.take(region == each)) for each in set(region)])
    return np.nan if np.isnan(scores).all() else np.nanmean(scores)


def _on_whole_list(metric: str, rows: Rows, folds: np.ndarray, inside: np.ndarray) -> float:
    """Scores a segment by its cases at the head of each fold's whole list."""
    size = metric.partition("@")[2]
    share = float(size[:-1]) / 100 if size.endswith("%") else int(size) / rows.table_rows
    rivals = (folds == folds[inside, None]) * rows.w
    ahead, tied = (
        (rivals * is_so(rows.scores, rows.scores[inside, None])).sum(axis=1)
        for is_so in (np.greater, np.equal)
    )
    y, w = rows.y[inside], rows.w[inside]
    listed = w * np.clip((share * rivals.sum(axis=1) - ahead) / tied, 0, 1).round(9)
    with np.errstate(invalid="ignore"):
        recall, precision = listed @ y / (w @ y), listed @ y / listed.sum()
        found = precision, recall, precision * w.sum() / (w @ y)
    return float(found[_OF_A_LIST.index(formulas.key_of(metric))])


def agree(found: float | None, expected: float) -> bool:
    if found is None:
        return bool(np.isnan(expected))
    return abs(found - expected) <= 1e-9 + 1e-7 * abs(expected)


def scores_equal_an_independent_calculation(run: Run) -> Iterator[str]:
    for set_name, side in sides(run).items():
        records: dict[str, Any] = run.records
        if set_name == "test":
            records = {name: {"metrics": m} for name, m in run.result["test"]["metrics"].items()}
        for name, record in records.items():
            seeds = side.seeds(name)
            levels = record.get("strata", {}).get("region", {})
            for level, figures in {None: record, **levels}.items():
                for metric, figure in figures["metrics"].items():
                    if metric == "cost":  # a measure, which graded.py calculates
                        continue
                    is_known = seeds and getattr(seeds[0], formulas.reads(metric)) is not None
                    if (level and metric in _GROUP_METRICS) or (
                        name == "baseline" and not is_known
                    ):
                        continue
                    if formulas.key_of(metric) in formulas.NEED_PROBABILITIES and (
                        run.records[name]["output"] in ("score", "label")
                    ):
                        expected = [np.nan]
                    else:
                        expected = [side.score(metric, seeds, side.folds, level)]
                    # A segment that is thin in some fold is scored over whole repeats.
                    if level and not agree(figure["score"], expected[0]):
                        expected.append(side.score(metric, seeds, side.repeats, level))
                    if not any(agree(figure["score"], each) for each in expected):
                        where = f"{set_name} rows" + (f" of {level}" if level else "")
                        yield f"{name} has {metric} {figure['score']} on {where}, not {expected}"


def no_constant_beats_the_default_baseline(run: Run) -> Iterator[str]:
    """With no folds, the baseline is found on the very rows that it is scored on.

    On `ece` the prior is as good as perfect, so the baseline is a random guess instead.
    """
    case, metric = run.case, run.decision["primary"]
    is_default = case.chosen["baseline"] == "default" and case.chosen["threshold"] != "capacity"
    if is_default and (len(case.history) or formulas.key_of(metric) in series.OF_LISTS):
        side = sides(run)["development"]
        described = run.records["baseline"]["description"]
        options = series.default_baselines(side.seeds("strong")[0], metric, described)
        best = max if run.result["metrics"][metric]["higher_is_better"] else min
        expected = best(side.score(metric, [each], side.folds, None) for each in options)
        if not agree(found := run.decision["baseline_score"], expected):
            yield f"the baseline has {metric} {found}, not {expected}"
        return
    has_folds = case.is_fitted or case.chosen["folds"] == "column"
    if has_folds or case.task == "scored" or not is_default or metric == "ece":
        return
    side, info = sides(run)["development"], run.result["metrics"][metric]
    rows, ones = side.seeds("strong")[0], np.ones(len(side.places), dtype=int)
    if formulas.reads(metric) == "decided":
        values = range(rows.classes) or np.quantile(rows.y, np.linspace(0.05, 0.95, 19))
        constants = [replace(rows, decided=value * ones) for value in values]
    elif case.task == "binary":
        constants = [replace(rows, scores=value * ones) for value in np.linspace(0.05, 0.95, 19)]
    else:
        shares = np.random.default_rng(0).dirichlet([20] * rows.classes, 19)
        constants = [replace(rows, scores=np.outer(ones, each)) for each in shares]
    found, sign = run.decision["baseline_score"], 1 if info["higher_is_better"] else -1
    for score in (side.score(metric, [each], side.folds, None) for each in constants):
        # One that is perfect, as flagging everyone is on recall, is passed over.
        is_better = found is None or sign * (score - found) > 1e-3 * abs(found) + 1e-4
        if is_better and not np.isnan(score) and not agree(info["best"], score):
            yield f"a constant has {metric} {score}, and the baseline {found}"


def evidence_holds_the_given_predictions(run: Run) -> Iterator[str]:
    case = run.case
    given = {
        name: [np.column_stack([coded(case, case.table[c]) for c in each]) for each in seeds]
        for name, seeds in case.imported.items()
    }
    if "last_guess" in case.table:
        given["baseline"] = [coded(case, case.table["last_guess"])]
    if case.model:
        values = getattr(case.model, "predict_proba", case.model.predict)(case.table)
        given["strong"] = [values[:, 1] if case.task == "binary" else values]
    for set_name, side in sides(run).items():
        for name in given.keys() & (run.result["test"]["metrics"] if set_name == "test" else given):
            seeds = side.seeds(name)
            if len(seeds) != len(given[name]):
                yield f"{name} has {len(seeds)} seeds on the {set_name} rows"
            for rows, values in zip(seeds, given[name], strict=False):
                stored = rows.scores if values.dtype.kind == "f" and case.classes else rows.decided
                if not np.allclose(stored.ravel(), values[side.places].ravel(), 1e-9, 1e-9):
                    yield f"{name}'s predictions for the {set_name} rows are not those given"


def decisions_follow_the_threshold(run: Run) -> Iterator[str]:
    case, rule = run.case, run.case.chosen["threshold"]
    if not case.classes or rule == "tuned":
        return
    for set_name, side in sides(run).items():
        for name, spec in case.contract["candidates"].items():
            cut = spec.get("threshold", case.contract["design"].get("threshold", 0.5))
            for rows in side.seeds(name):
                if rows.scores is None:
                    continue
                if rule == "capacity":
                    folds = (rows.take(side.folds == fold) for fold in set(side.folds))
                    is_right = all(map(_flags_the_top, folds))
                elif rows.classes > 2:
                    is_right = (
                        rows.scores[np.arange(len(rows.y)), rows.decided] == rows.scores.max(axis=1)
                    ).all()
                else:
                    is_right = ((rows.decided == (rows.scores > cut)) | (rows.scores == cut)).all()
                if not is_right:
                    yield f"{name}'s decisions on the {set_name} rows do not follow {cut}"


def _flags_the_top(rows: Rows) -> bool:
    flagged = rows.decided == 1
    is_full = abs(flagged.sum() - 0.3 * len(flagged)) <= 1
    return is_full and rows.scores[flagged].min() >= rows.scores[~flagged].max()


def splits_keep_units_and_time_apart(run: Run) -> Iterator[str]:
    table, rows = run.case.table, run.evidence("rows")
    places = pd.Index(table["id"]).get_indexer(rows["id"])  # the table has a row for each day
    development, test = (places[rows["set"] == name] for name in ("development", "test"))
    splits = {"the test split": (development, test)}
    for name, uses in run.evidence("splits").items():
        splits[name] = development[uses == 1], development[uses == 2]
    calendar = run.case.chosen["calendar"]
    for name, (trains, scored) in splits.items():
        if not (len(trains) and len(scored)):
            continue
        unit = table.get("customer", table["id"]).to_numpy()
        if set(unit[trains]) & set(unit[scored]):
            yield f"a unit is on both sides of {name}"
        is_fold = name != "the test split"
        gap = 7 if calendar == "gap" and is_fold else 1
        if calendar != "none" and scored.min() - trains.max() < gap:
            yield f"{name} trains on rows that are too late"
        if calendar == "window" and is_fold and np.ptp(trains) > 140:
            yield f"{name} trains on more than the window"
