"""Scores given predictions through the product's scoreboard, with no table or fit."""

from pathlib import Path

import numpy as np

from faircmp_report.contract import load_contract
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.metrics.lookup import find_metric
from faircmp_report.predictions import Output, Predictions
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.table.cases import Cases

CONTRACT = load_contract({"data": {"path": "table.csv", "target": "y"}}).contract


def binary(truth, **more):
    return Cases("binary", ("0", "1"), np.asarray(truth, dtype=np.int64), **more)


def numbers(truth, **more):
    return Cases("regression", (), np.asarray(truth, dtype=np.float64), **more)


def metric(name, cases):
    return find_metric(name, CONTRACT, cases, Path())


def predicted(cases, values):
    """One row of `values` for each seed: numbers, or the positive class's probabilities."""
    seeds = np.atleast_2d(np.asarray(values, dtype=np.float64))
    if not cases.classes:
        return Predictions(tuple(Output("number", seed) for seed in seeds))
    return Predictions(tuple(Output("probability", (s > 0.5).astype(np.int64), s) for s in seeds))


def _board(cases, plan):
    return Scoreboard(CONTRACT, cases, plan or SplitPlan.single(len(cases)))


def score_of(name, cases, values, plan=None):
    return _board(cases, plan).scores([metric(name, cases)], predicted(cases, values), None)[name]


def contrast_of(name, cases, a, b, plan=None):
    pair = (predicted(cases, values) for values in (a, b))
    return _board(cases, plan).contrast(metric(name, cases), *pair, None)
