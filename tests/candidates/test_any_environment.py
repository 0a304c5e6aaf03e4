"""What must hold with the oldest libraries that we support, and with the newest."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from support.runs import binary_table, regression_table, report_of

import faircmp_report
from faircmp_report.candidates.fitting.families import families

DESIGN = {"folds": 2, "repeats": 1, "test": 0}


@pytest.mark.parametrize(
    ("task", "table"), [("binary", binary_table), ("regression", regression_table)]
)
def test_no_family_draws_a_library_warning(tmp_path, task, table):
    names = [name for name, family in families(task, 120).items() if family.serves(task)]
    report = report_of(tmp_path, table(120), design=DESIGN | {"max_steps": 30}, candidates=names)
    assert {name: report.candidates[name].training.warnings for name in names} == {
        name: [] for name in names
    }
    assert all(report.candidates[name].complexity for name in names)


def test_a_plain_logistic_regression_is_the_family_and_c_is_its_penalty(tmp_path):
    candidates = {
        "family": {"family": "logistic"},
        "plain": {"estimator": "sklearn.linear_model.LogisticRegression"},
        "tight": {"family": "logistic", "params": {"C": 1e-6}},
    }
    found = report_of(tmp_path, binary_table(), design=DESIGN, candidates=candidates).candidates
    assert found["plain"].score("roc_auc") == pytest.approx(found["family"].score("roc_auc"))
    assert found["plain"].complexity.value == pytest.approx(found["family"].complexity.value)
    assert found["tight"].complexity.value == pytest.approx(1, abs=0.01)  # the intercept alone


class HardToMeasure:
    """Its `coef_` is no array, and it cannot predict a single row."""

    coef_ = None

    def fit(self, X, y):
        self.model = LogisticRegression().fit(X, y)
        return self

    def predict_proba(self, X):
        assert len(X) > 1
        return self.model.predict_proba(X)


def test_a_figure_that_cannot_be_measured_fails_no_candidate(tmp_path):
    own = {"candidates": {"odd": {"estimator": "odd"}}, "objects": {"odd": HardToMeasure()}}
    report = report_of(tmp_path, binary_table(), design=DESIGN, **own)
    odd = report.candidates["odd"]
    assert (report.decision.selected, odd.cost.latency_p50_ms) == ("odd", None)
    assert odd.cost.rows_per_second > 0


@pytest.mark.skipif(pd.__version__ >= "3", reason="pandas 3 always has its string dtype")
def test_compare_reads_text_and_leaves_the_options_of_pandas_2_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pd.option_context("future.infer_string", False):
        table = binary_table(strength=0)
        table["colour"] = np.where(table.y == "yes", "red", "blue").astype(object)
        table.loc[::3, "colour"] = None
        contract = {"data": {"target": "y"}, "design": DESIGN, "candidates": ["logistic"]}
        result = faircmp_report.compare(contract, data=table)
        assert not pd.get_option("future.infer_string")
    colour = result.data.columns["colour"]
    assert (colour.role, colour.missing) == ("categorical", 80)
