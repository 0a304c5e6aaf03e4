import json
import pickle

import cloudpickle
import pytest
from sklearn.linear_model import Ridge
from support import runs
from support.approval import faircmp

from faircmp_report.candidates.fitting.machine import environment
from faircmp_report.candidates.serving.approved import version_conflict

CODE, ESTIMATOR = cloudpickle.dumps(lambda: 1), pickle.dumps(Ridge())
OWN_CODE = """
from sklearn.linear_model import LogisticRegression

class Ours(LogisticRegression):
    def predict_proba(self, X):
        return super().predict_proba(X)
"""
THIS_PYTHON = environment({}).versions["Python"].rpartition(".")[0]


@pytest.mark.parametrize(
    ("content", "versions", "needs"),
    [
        (CODE, {"Python": "3.9.1"}, ("Python", "3.9")),
        (CODE, {"Python": f"{THIS_PYTHON}.99", "scikit-learn": "1.0"}, None),
        (CODE, {}, None),
        (ESTIMATOR, {"Python": "3.9.1"}, None),
        (ESTIMATOR, {"scikit-learn": "1.0"}, ("scikit-learn", "1.0")),
    ],
    ids=range(5),
)
def test_a_model_is_refused_only_where_its_versions_matter(content, versions, needs):
    conflict = version_conflict(content, versions)
    assert (conflict and (conflict.library, conflict.needed)) == needs


def test_a_night_under_another_python_names_the_one_it_needs(tmp_path, without_documents):
    table = runs.binary_table(300)
    (tmp_path / "own_frozen.py").write_text(OWN_CODE)
    candidates = {"ours": {"estimator": "own_frozen.py:Ours"}}
    design = {**runs.QUICK, "test": 0.25, "ledger": "ledger"}
    contract = runs.write_contract(tmp_path, table[:240], candidates=candidates, design=design)
    faircmp("run", contract, "-o", tmp_path / "report", "--jobs", 1, "--format", "html")
    (path,) = tmp_path.glob("ledger/*-result.json")
    entry = json.loads(path.read_text())
    assert entry["model"]["versions"] == environment({}).versions
    entry["model"]["versions"]["Python"] = "3.9.1"
    path.write_text(json.dumps(entry))
    table.to_csv(tmp_path / "table.csv", index=False)
    night = faircmp("nightly", contract, "--history", tmp_path / "history", "--jobs", 1, status=4)
    assert "needs Python 3.9" in night.stdout
