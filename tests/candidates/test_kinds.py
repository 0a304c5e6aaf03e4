"""What every kind of candidate must do. A new kind adds its example to `EXAMPLES`."""

import json
from dataclasses import replace

import joblib
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from support.runs import QUICK, binary_table, write_contract

from faircmp_report.candidates.fitting.pool import Workers
from faircmp_report.contract import load_contract
from faircmp_report.contract.candidates import KINDS
from faircmp_report.pipeline.setup import set_up
from faircmp_report.utils.progress import Progress

TABLE = binary_table(300).assign(p=lambda rows: 1 / (1 + np.exp(-rows.a)))


def saved(folder):
    rows = binary_table(seed=1)
    joblib.dump(LogisticRegression().fit(rows[["a", "b"]], rows.y), folder / "m.joblib")
    return {"model": "m.joblib"}


EXAMPLES = {
    "trained": saved,
    "fitted": lambda folder: {"family": "logistic"},
    "imported": lambda folder: {"column": "p"},
}


def test_every_kind_has_an_example():
    # Scored cases have no target to predict; tests/metrics/test_columns.py has them.
    assert {*EXAMPLES, "scored"} == KINDS.keys()


@pytest.mark.parametrize("module", EXAMPLES)
def test_a_kind_predicts_the_plan_and_other_rows_without_their_targets(tmp_path, module):
    candidates, design = {"m": EXAMPLES[module](tmp_path)}, QUICK | {"test": 0.3}
    contract = write_contract(tmp_path, TABLE, candidates=candidates, design=design)
    setup = set_up(load_contract(contract))
    test, truth = setup.sealed.test, setup.development.targets.truth
    blind = replace(test, targets=replace(test.targets, truth=np.zeros(len(test), int)))
    with setup.lineup as lineup:
        evaluation = lineup.evaluate(setup.plan, Workers(jobs=1, fork=True), Progress())["m"]
        whole, some = (lineup["m"].predict("m", rows) for rows in (test, blind.take([5, 2])))
        identity = lineup["m"].identity("m", evaluation)

    assert (evaluation.facts.status, evaluation.facts.output) == ("ok", "probability")
    assert roc_auc_score(truth[setup.plan.rows], evaluation.predictions.seeds[0].scores) > 0.7
    scores = whole.predictions.seeds[0].scores
    assert roc_auc_score(test.targets.truth, scores) > 0.7
    assert some.predictions.seeds[0].scores == pytest.approx(scores[[5, 2]])
    assert json.loads(json.dumps(identity)) == identity
