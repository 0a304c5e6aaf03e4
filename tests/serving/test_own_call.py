"""For every format and wrapper, the document and the delivered model say what the model says."""

import numpy as np
import pytest
from support.runs import run_command, write_contract
from support.trained_models import (
    IN_MLFLOW,
    MODELS,
    TARGETS,
    ScorerInProcess,
    customers,
    tracking_uri,
    trained,
)

from faircmp_report import load_model
from faircmp_report.storage.evidence_files import read_evidence

pytestmark = pytest.mark.filterwarnings("ignore")
ROWS = customers()
PRIMARY = {"churned": "roc_auc", "grade": "accuracy", "spend": "rmse"}
QUICK = [
    "tuned_xgboost", "tuned_for_first_class", "tuned_margins", "own_class", "catboost_cutoff",
    "lightgbm_ordered_levels", "lightgbm_one_against_all", "onnx_reversed_margins",
    "statsmodels_formula", "statsmodels_with_constant",
]  # fmt: skip
CUTOFFS = {"fixed_cutoff": 0.2, "catboost_cutoff": 0.25, "catboost_pickle": 0.25, "margins": 0}


def assert_same(found, own):
    if np.asarray(own).dtype.kind == "f":
        np.testing.assert_allclose(found, own, rtol=1e-6, atol=1e-7)
    else:
        assert list(found) == list(own)


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[] if n in QUICK else pytest.mark.slow) for n in MODELS]
)
def test_the_evidence_and_the_delivered_model_agree_with_its_own_call(
    name, tmp_path, monkeypatch, without_documents
):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri())
    if name not in IN_MLFLOW:
        monkeypatch.setattr(
            "faircmp_report.candidates.serving.binding.ScorerProcess", ScorerInProcess
        )
    model = trained(name)
    keys = {"data": model.data, "metrics": {"primary": PRIMARY[model.target]}}
    ran = run_command(write_contract(tmp_path, ROWS, candidates={"m": model.candidate}, **keys))
    assert ran.status == 0, ran.stdout + ran.stderr

    own, evidence = model.own(ROWS), read_evidence(ran.folder / "evidence", opened=False)
    order = np.argsort(evidence.rows.row.to_numpy()[evidence.plan.rows])
    output, classes = evidence.predictions["m"].seeds[0].take(order), TARGETS[model.target]
    assert_same(np.array(classes)[output.decided] if classes else output.decided, own.decisions)
    if own.scores is not None:
        assert_same(output.scores, own.scores)

    facts = ran.result["candidates"]["m"]
    assert (facts["model"]["columns_by_place"], facts["model"]["variation"]) == (False, None)
    if name in CUTOFFS or name.startswith("tuned"):
        cutoff = facts["threshold"]["value"]
        assert cutoff == CUTOFFS.get(name, cutoff)
        assert_same(own.scores.astype(float) >= cutoff, own.decisions == "yes")

    delivered, other = load_model(ran.folder), customers(60, seed=2)
    for rows in (other, other[::-1], other[:1]):
        assert_same(delivered.predict(rows), model.own(rows).decisions)
    if output.kind == "probability":
        chances = delivered.predict_proba(other)
        assert_same(chances[:, 1] if len(classes) == 2 else chances, model.own(other).scores)
