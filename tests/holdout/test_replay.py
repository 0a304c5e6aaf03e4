"""A design is known by what its models predict, not by how they are written."""

import pytest
from support.approval import faircmp
from support.runs import QUICK, binary_table, report_of, run, status_of, write_contract

from faircmp_report.cli import comparison

pytestmark = pytest.mark.usefixtures("without_documents")
TABLE = binary_table(400)
MODELS = """
import os
import numpy as np
from sklearn.neighbors import KNeighborsClassifier

class Configured:
    def fit(self, X, y):
        k = int(os.environ["FINAL_K" if len(y) == 320 else "K"])
        self.model = KNeighborsClassifier(k).fit(X, y)

    def predict_proba(self, X):
        return self.model.predict_proba(X)

class Unseeded(Configured):
    def fit(self, X, y):
        kept = np.random.default_rng().random(len(y)) < 0.8
        super().fit(X[kept], y[kept])
"""


@pytest.fixture
def own(tmp_path, monkeypatch):
    (tmp_path / "models.py").write_text(MODELS)
    for name in ("K", "FINAL_K"):
        monkeypatch.setenv(name, "31")
    return tmp_path


def keys(name="ours", model="Configured"):
    return {
        "design": QUICK,
        "candidates": {name: {"estimator": f"models.py:{model}"}, "tree": {}},
        "constraints": [{"requirement": "Runs on premises", "met_by": [name]}],
    }


def standing(report):
    return report.test.status, report.test.openings


def test_a_comment_a_name_and_the_order_of_columns_are_no_new_design(own):
    first = run(own, TABLE, **keys())
    (own / "models.py").write_text(MODELS + "# tidied\n")
    again = run(own, TABLE.iloc[:, ::-1], **keys("renamed"))
    assert standing(again.report) == ("opened", 1)
    assert again.report.test.metrics["renamed"] == first.report.test.metrics["ours"]
    assert again.report.revisions == first.report.revisions
    assert again.evidence.model == first.evidence.model


@pytest.mark.parametrize("setting", ["K", "FINAL_K"])
def test_a_model_that_now_predicts_otherwise_is_never_scored_under_the_old_opening(
    own, monkeypatch, setting
):
    first = report_of(own, TABLE, **keys())
    monkeypatch.setenv(setting, "9")
    for options in ({}, {"nightly": True}):
        later = report_of(own, options=options, **keys())
        assert standing(later) == ("closed", 1)
        assert (later.test.metrics, later.test.changed) == ({}, ["design"])
    reopened = report_of(own, options={"reopen": "k was wrong"}, **keys())
    assert standing(reopened) == standing(report_of(own, **keys())) == ("opened", 2)
    monkeypatch.setenv(setting, "31")
    assert report_of(own, **keys()).test.metrics == first.test.metrics


def test_an_unseeded_model_is_named_and_gets_one_opening(own):
    first = report_of(own, TABLE, **keys(model="Unseeded"))
    assert (standing(first), status_of(first, "same_seeds")) == (("opened", 1), "not_met")
    assert standing(report_of(own, **keys(model="Unseeded"))) == ("closed", 1)


def test_a_night_runs_the_users_code_to_see_whether_it_changed(own, monkeypatch):
    night = ("nightly", write_contract(own, TABLE, **keys()), "--history", own / "h", "--jobs", 1)
    for k, runs in (("31", 1), ("31", 1), ("29", 2)):
        monkeypatch.setenv("K", k)
        faircmp(*night)
        assert len(list((own / "h/runs").iterdir())) == runs


def test_only_the_rows_that_were_opened_count_as_opened(tmp_path):
    grown, plain = binary_table(600), {"design": QUICK, "candidates": ["logistic"]}
    report_of(tmp_path, grown[:400], **plain)
    later = report_of(tmp_path, grown, **plain)
    assert later.test.opened_rows == 80 < later.data.test_rows


def test_at_a_terminal_a_table_alone_opens_nothing_without_a_yes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(comparison, "_is_interactive", lambda: True)
    TABLE.to_csv("t.csv", index=False)
    faircmp("init", "t.csv", "--target", "y", "-o", "report/contract.yaml")
    with (tmp_path / "report/contract.yaml").open("a") as contract:
        contract.write("candidates: [logistic]\n")
    command = ("run", "t.csv", "--target", "y", "--format", "html", "--jobs", 1)
    for answer, openings in (("\n", 0), ("y\n", 1), ("", 1)):
        faircmp(*command, input=answer)
        assert len(list(tmp_path.rglob("*-opening.json"))) == openings
