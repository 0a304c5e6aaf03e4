"""A model that knows more than its training rows is found, however it is wrapped."""

import numpy as np
import pytest
from support.runs import QUICK, binary_table, regression_table, report_of, status_of

MODELS = """
from pathlib import Path
import numpy as np, pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier, StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.random_projection import GaussianRandomProjection

def rows():
    return pd.read_csv(Path(__file__).with_name("table.csv"))

def forest():
    return RandomForestClassifier(10, random_state=0).fit(rows()[list("abc")], rows().y == "yes")

def calibrated():
    return CalibratedClassifierCV(FrozenEstimator(forest()), cv=2)

def stacked():
    return StackingClassifier([("f", FrozenEstimator(forest())), ("l", LogisticRegression())], cv=2)

thrown_away = forest()

class LoadsInFit:
    def fit(self, X, y):
        self.old = forest()
        self.new = LogisticRegression().fit(self.wide(X), y)
    def wide(self, X):
        return np.c_[X, self.old.predict_proba(X)[:, 1]]
    def predict_proba(self, X):
        return self.new.predict_proba(self.wide(X))

def looked_up(X):  # no fitted object holds this knowledge
    known = dict(zip(rows().a, rows().y == "yes"))
    return (0.1 + 0.7 * X.a.map(known) + 0.01 * np.tanh(X.c)).fillna(0.5).to_numpy(float)[:, None]

class Remembers:
    def fit(self, X, y):
        self.ready = True
    def predict_proba(self, X):
        return np.c_[1 - looked_up(X), looked_up(X)] * self.ready

class Blends(Remembers):
    def fit(self, X, y):
        self.ready, self.new = True, LogisticRegression().fit(X, y)
    def predict_proba(self, X):
        return (super().predict_proba(X) + self.new.predict_proba(X)) / 2

def recalibrates():
    return make_pipeline(FunctionTransformer(looked_up), LogisticRegression())

class Weights:
    def __init__(self):
        self.w = np.array([1.5, 0.7, 0])
    def fit(self, X, y):
        self.w = LogisticRegression().fit(X, y).coef_[0]
    def predict_proba(self, X):
        p = 1 / (1 + np.exp(-X @ self.w))
        return np.c_[1 - p, p]

def one_feature():
    return make_pipeline(FunctionTransformer(lambda X: X[["a"]]), LogisticRegression())

def ratio():
    reduced = FunctionTransformer(lambda X: (X.a / (2 + X.b.abs())).to_frame())
    return make_pipeline(reduced, LogisticRegression())

def projected():
    return make_pipeline(GaussianRandomProjection(1, random_state=0), LogisticRegression())

def clusters():
    return make_pipeline(KMeans(4, random_state=0), LogisticRegression())

class Searches:
    def fit(self, X, y):
        self.search = GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2).fit(X, y)
    def predict_proba(self, X):
        return self.search.predict_proba(X)
"""
SIGNS = {
    **dict.fromkeys(["calibrated", "stacked", "thrown_away", "LoadsInFit"], "fitted_state"),
    "Weights": "fitted_state",
    "Remembers": "ignores_outcomes",
    "Blends": "survives_shuffle",
    "recalibrates": "survives_shuffle",
    **dict.fromkeys(["one_feature", "ratio", "projected", "clusters", "Searches"]),
}


def run_on(folder, names, **more):
    (folder / "models.py").write_text(MODELS)
    candidates = {n: {"estimator": f"models.py:{n}", "preprocess": "none"} for n in names}
    return report_of(folder, binary_table(450), design=QUICK, candidates=candidates, **more)


@pytest.mark.long
def test_prior_knowledge_blocks_and_honest_models_pass(tmp_path):
    report = run_on(tmp_path, SIGNS)
    found = {
        n: record.training.learning_tests.prior_knowledge for n, record in report.candidates.items()
    }
    assert found == SIGNS
    assert (status_of(report, "already_trained"), report.test.status) == ("blocked", "closed")
    assert {status_of(report, code) for code in ("same_folds", "test_untouched")} == {"not_met"}


@pytest.mark.parametrize(("name", "budget"), [("Searches", "not_met"), ("one_feature", "unknown")])
def test_the_tuning_inside_own_code_is_never_called_verified(tmp_path, name, budget):
    report = run_on(tmp_path, [name])
    assert (status_of(report, "same_budget"), report.decision.ready) == (budget, True)
    assert status_of(report, "same_folds") == status_of(report, "same_seeds") == "verified"


@pytest.mark.parametrize("seed", [15, 16, 30])  # in which the first shuffle follows the outcomes
def test_skill_that_one_shuffle_keeps_by_chance_blocks_no_honest_model(tmp_path, seed):
    (tmp_path / "models.py").write_text(MODELS)
    frame = binary_table(450, seed)
    frame["w"] = np.exp(1.5 * np.random.default_rng(seed + 999).normal(size=450)).round(3)
    candidates = {
        "bayes": {"estimator": "sklearn.naive_bayes.GaussianNB"},
        "logistic": {"estimator": "sklearn.linear_model.LogisticRegression"},
        "blend": {"estimator": "models.py:Blends", "preprocess": "none"},
    }
    design = QUICK | {"seed": seed, "test": 0}
    report = report_of(tmp_path, frame, data={"weight": "w"}, design=design, candidates=candidates)
    signs = [report.candidates[n].training.learning_tests.prior_knowledge for n in candidates]
    assert signs == [None, None, "survives_shuffle"]


def test_library_regressors_pass(tmp_path):
    paths = ["linear_model.Lasso", "neighbors.KNeighborsRegressor", "dummy.DummyRegressor"]
    candidates = {path: {"estimator": f"sklearn.{path}"} for path in paths}
    report = report_of(tmp_path, regression_table(), design=QUICK, candidates=candidates)
    assert status_of(report, "already_trained") == "passed"
    assert status_of(report, "same_budget") == "unknown"  # an estimator may come tuned


@pytest.mark.parametrize(
    ("declared", "status"), [({}, "unknown"), ({"held_out": True}, "declared")]
)
def test_an_imported_model_is_held_out_only_if_the_contract_says_so(tmp_path, declared, status):
    frame = binary_table()
    frame["p"] = 1 / (1 + np.exp(-frame.a))
    report = report_of(tmp_path, frame, candidates={"m": {"column": "p", "declared": declared}})
    assert status_of(report, "same_folds") == status
