"""A user's estimator behaves as it does in scikit-learn, or is refused with the reason."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import StackingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support.runs import binary_table, naming, report_of, run, setup_of

from faircmp_report import InputError
from faircmp_report.candidates.fitting import boosters
from faircmp_report.candidates.fitting.weights import recoded_labels, weight_argument

DESIGN = {"folds": 2, "repeats": 1, "test": 0}
NUMBERS = ["a", "b", "c"]


class Plain:
    def fit(self, X, y):
        self.model = LogisticRegression().fit(X, y)
        return self

    def predict_proba(self, X):
        return self.model.predict_proba(X)


class ReadsText(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.model_ = make_pipeline(CountVectorizer(), LogisticRegression()).fit(X["note"], y)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(X["note"])


def own(**objects):
    return {"objects": objects, "candidates": {name: {"estimator": name} for name in objects}}


def score(report, name, metric="roc_auc"):
    return report.candidates[name].metrics[metric].score


def test_weights_thresholds_and_plain_classes_give_what_scikit_learn_gives(tmp_path):
    table = binary_table(300)
    table["w"] = np.where(table.a > 0, 5.0, 1.0)
    given = own(
        searched=GridSearchCV(LogisticRegression(), {"C": [1.0]}, cv=2),
        eager=FixedThresholdClassifier(LogisticRegression(), threshold=0.1),
        by_label=LogisticRegression(class_weight={"no": 9, "yes": 1}),
        plain=Plain(),
    )
    ran = run(tmp_path, table, data={"weight": "w"}, design=DESIGN, **given)
    fold = setup_of(tmp_path, table, data={"weight": "w"}, design=DESIGN).plan.folds[0]
    train, scored = table.iloc[fold.train], table.iloc[fold.scored]

    def by_hand(weights, **params):
        model = make_pipeline(StandardScaler(), LogisticRegression(**params))
        model.fit(train[NUMBERS], train.y, logisticregression__sample_weight=weights)
        return model.predict_proba(scored[NUMBERS])[:, 1]

    got = {name: ran.evidence.predictions[name].seeds[0] for name in given["objects"]}
    rows = slice(len(scored))
    assert got["searched"].scores[rows] == pytest.approx(by_hand(train.w), abs=1e-6)
    assert got["plain"].scores[rows] == pytest.approx(by_hand(None), abs=1e-6)
    weighted = by_hand(train.w, class_weight={"no": 9, "yes": 1})
    assert got["by_label"].scores[rows] == pytest.approx(weighted, abs=1e-6)
    assert (got["eager"].decided[rows] == (by_hand(train.w) >= 0.1)).all()
    assert ran.report.candidates["eager"].threshold.policy == "own_rule"


@pytest.mark.parametrize(
    ("classes", "written", "expected"),
    [
        (("1", "0"), {0: 10, 1: 1}, {0: 1, 1: 10}),
        (("kept", "lost"), {"Lost": 5}, {0: 1, 1: 5}),
        (("kept", "lost"), {0: 1, 1: 5}, None),
    ],
)
def test_class_weights_follow_the_labels_of_the_table(classes, written, expected):
    recoded = recoded_labels({"model__class_weight": written}, classes, np.arange(2))
    assert recoded.get("model__class_weight") == expected


def test_a_stack_takes_weights_only_if_every_member_does():
    assert weight_argument(StackingClassifier([("a", LogisticRegression())])) == "sample_weight"
    assert weight_argument(make_pipeline(StandardScaler(), Plain())) is None


@pytest.mark.parametrize("name", ["num_leafs", "num_leaf", "eta"])
def test_a_parameter_that_lightgbm_would_ignore_is_refused(tmp_path, name):
    candidate = {"estimator": "lightgbm.LGBMClassifier", "search": {name: [2, 8]}}
    with pytest.raises(InputError, match=naming(name)):
        report_of(tmp_path, binary_table(), design=DESIGN, candidates={"model": candidate})


def test_lightgbm_keeps_the_aliases_that_it_reads():
    from lightgbm import LGBMClassifier

    assert {"min_data_in_leaf", "lambda_l2"} < set(boosters.lightgbm_parameters(LGBMClassifier))


def test_boosters_take_categories_and_stop_early(tmp_path):
    rng = np.random.default_rng(0)
    shop = rng.integers(8, size=600)
    y = (shop % 2) ^ (rng.random(600) < 0.1)
    table = pd.DataFrame({"shop": [f"shop {n}" for n in shop], "x": rng.random(600), "y": y})
    native = {"preprocess": "native", "early_stopping": 0.2, "params": {"n_estimators": 500}}
    libraries = {"light": "lightgbm.LGBMClassifier", "extreme": "xgboost.XGBClassifier"}
    if pytest.importorskip("catboost"):
        libraries["cat"] = "catboost.CatBoostClassifier"
    candidates = {name: {"estimator": path, **native} for name, path in libraries.items()}
    report = report_of(tmp_path, table, design=DESIGN, candidates=candidates)
    for name in libraries:  # the best possible is 0.9
        assert score(report, name) == pytest.approx(0.9, abs=0.04)
    assert max(report.candidates["light"].training.steps) < 500


def test_a_text_column_is_a_feature_and_reaches_an_own_model_whole(tmp_path):
    rng = np.random.default_rng(0)
    y, filler = rng.integers(2, size=200), [f"word{n}" for n in range(60)]
    notes = [" ".join([*rng.choice(filler, 6), ["thanks", "refund"][each]]) for each in y]
    table = pd.DataFrame({"note": notes, "x": rng.random(200), "y": y ^ (rng.random(200) < 0.1)})
    candidates = {name: {"family": name} for name in ("logistic", "boosting")}
    candidates["reader"] = {"estimator": "reader", "preprocess": "none"}
    given = {"candidates": candidates, "objects": {"reader": ReadsText()}}
    report = report_of(tmp_path, table, data={"text": ["note"]}, design=DESIGN, **given)
    assert min(score(report, name) for name in candidates) > 0.8
