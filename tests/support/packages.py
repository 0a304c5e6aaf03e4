"""Whole comparisons of one model each: every trained model, and the ways in which features meet.

Each entry of `PACKAGES` takes a folder, writes what the contract needs there, and describes it.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial

import joblib
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from support.table_forms import FEATURES, typed_table
from support.trained_models import IN_MLFLOW, MODELS, TARGETS, Own, customers, trained

HELD_OUT = {"declared": {"held_out": True}}
SMALL = {"folds": 2, "repeats": 1, "test": 0.3}
PRIMARY = {"churned": "roc_auc", "grade": "accuracy", "spend": "rmse"}
TYPED = typed_table()
PAST = typed_table(seed=1).assign(plan=lambda rows: rows.plan.fillna(np.nan))
PACKAGES = {}


@dataclass(frozen=True)
class Package:
    table: pd.DataFrame
    candidate: dict
    own: Callable[[pd.DataFrame], Own] | None  # None for a model that is fitted in the run
    data: dict = field(default_factory=lambda: {"target": "y", "id": "id"})
    design: dict = field(default_factory=dict)
    primary: str = "roc_auc"
    classes: tuple = ("no", "yes")
    modules: tuple = ()  # the user's own, which it imports
    needs_process: bool = False
    later: pd.DataFrame | None = None  # next month's table, on which it comes back
    left_out: int = 0  # the first rows of the table, on which it was trained


def _of_model(name, _):
    model = trained(name)
    return Package(
        customers(),
        model.candidate,
        model.own,
        model.data,
        primary=PRIMARY[model.target],
        classes=TARGETS[model.target],
        modules=("tenths",) * (name == "mlflow_with_code"),
        needs_process=name in IN_MLFLOW[1:],
    )


PACKAGES |= {name: partial(_of_model, name) for name in MODELS}


def _package(build):
    PACKAGES[build.__name__] = build
    return build


def _saved(folder, model, **keys):
    joblib.dump(model, folder / "m.joblib")
    return {"model": "m.joblib", **HELD_OUT, **keys}


def _cut_at(cutoff, model, inputs=lambda rows: rows.assign(plan=rows.plan.fillna(np.nan))):
    def own(rows):
        chances = model.predict_proba(inputs(rows))[:, 1]
        return Own(chances, None if cutoff is None else np.where(chances >= cutoff, "yes", "no"))

    return own


def _next_month(rows=300):
    return typed_table(rows, seed=2).assign(id=lambda table: "9" + table.id)


def _typed_steps():
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    levels = OneHotEncoder(handle_unknown="ignore")
    return make_column_transformer((numbers, FEATURES[:3]), (levels, FEATURES[3:6]))


@cache
def typed_pipeline():
    return make_pipeline(_typed_steps(), LogisticRegression()).fit(PAST, PAST.y)


@_package
def every_type_fitted(folder):
    design = SMALL | {"threshold": 0.3}
    return Package(TYPED, {"family": "logistic"}, None, design=design, later=_next_month())


@_package
def every_type_trained(folder):
    model = typed_pipeline()
    return Package(TYPED, _saved(folder, model), _cut_at(0.5, model), design={"test": 0.3})


@_package
def threshold_over_own_cutoff(folder):
    model = FixedThresholdClassifier(typed_pipeline(), threshold=0.2).fit(PAST, PAST.y)
    keys = {"design": {"threshold": 0.7}, "later": _next_month()}
    return Package(TYPED, _saved(folder, model), _cut_at(0.7, model), **keys)


def _tied(folder, **design):
    """A tree of four leaves on two columns of levels: most rows tie, and many are alike."""
    levels = make_column_transformer((OneHotEncoder(), ["zip", "plan"]))
    tree = make_pipeline(levels, DecisionTreeClassifier(max_depth=2, random_state=0))
    model = FixedThresholdClassifier(tree, threshold=0.2).fit(PAST, PAST.y)
    keys = {"design": design | {"threshold": {"top": "20%"}}, "later": _next_month()}
    return Package(TYPED, _saved(folder, model), _cut_at(None, model), **keys)


PACKAGES["capacity_with_ties"] = _tied
PACKAGES["capacity_with_ties_tested"] = partial(_tied, test=0.5)


@_package
def capacity_with_ties_fitted(folder):
    design = SMALL | {"threshold": {"top": "20%"}}
    tree = {"family": "tree", "params": {"max_depth": 2}}
    return Package(TYPED, tree, None, design=design, later=_next_month())


@_package
def signed_missing_code(folder):
    """Next month's contract does not mention the code."""
    model, data = typed_pipeline(), {"target": "y", "id": "id", "read": {"missing": [-9]}}
    table, later = (each.fillna({"visits": -9}) for each in (TYPED, _next_month()))

    def inputs(rows):
        return rows.assign(plan=rows.plan.fillna(np.nan), visits=rows.visits.replace(-9, np.nan))

    return Package(table, _saved(folder, model), _cut_at(0.5, model, inputs), data, later=later)


@_package
def trained_on_units(folder):
    """It saw one of the four rows of each of the first 25 households."""
    model, table = typed_pipeline(), TYPED.assign(home=[f"H{at // 4}" for at in TYPED.index])
    table[["id"]][:100:4].to_csv(folder / "seen.csv", index=False)
    candidate = _saved(folder, model, trained_on={"ids": "seen.csv"}, declared={})
    data = {"target": "y", "id": "id", "unit": "home"}
    return Package(table, candidate, _cut_at(0.5, model), data, left_out=100)


_PREPARE = """
from pathlib import Path
import pandas as pd

def build(rows):
    from team_rates import level

    scale = float(Path(__file__).with_name("scale.txt").read_text())
    return pd.DataFrame({
        "level": scale * level(rows),
        "month": pd.to_datetime(rows["since"]).dt.month,
        "east": rows["zip"].astype(str).str.startswith("01"),
        "unknown": rows["autopay"].isna(),
        "first": rows["branch"].astype(str) == "1",
    })
"""


def _prepared(folder, **keys):
    """`prepare` reads a file, a module, a date, a code with a leading zero and a whole number."""

    def with_branch(rows):
        return rows.assign(branch=np.where(rows.plan == "Gold", 1, rows.income % 2 + 2))

    def by_hand(rows):
        made = {"level": 2 * (rows.rate + rows.income / 4000), "month": rows.since.dt.month}
        flags = {"east": rows.zip == "01234", "unknown": rows.autopay.isna()}
        return pd.DataFrame(made | flags | {"first": rows.branch == 1})

    (folder / "team_features.py").write_text(_PREPARE)
    (folder / "team_rates.py").write_text("def level(d): return d.rate + d.income / 4000")
    (folder / "scale.txt").write_text("2")
    model = LogisticRegression(max_iter=999).fit(by_hand(with_branch(PAST)), PAST.y)
    later = with_branch(_next_month())
    return Package(
        with_branch(TYPED),
        _saved(folder, model, prepare="team_features.py:build", threshold=0.4, **keys),
        _cut_at(0.4, model, by_hand),
        modules=("team_features", "team_rates"),
        needs_process=True,
        later=later.assign(branch=later.branch.mask(later.index == 7)),  # one gap
    )


PACKAGES["prepare"] = _prepared


@_package
def prepare_in_own_python(folder):
    return replace(_prepared(folder, python=sys.executable), later=None)
