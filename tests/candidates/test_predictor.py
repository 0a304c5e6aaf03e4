"""One model gives one output, whether it is taken as fitted here or as trained elsewhere."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from faircmp_report.candidates.fitting.fitted_model import FittedPredictor
from faircmp_report.candidates.robustness import under_stress
from faircmp_report.candidates.serving.outputs import ModelOutput, TrainedPredictor
from faircmp_report.candidates.serving.scorer import Scorer
from faircmp_report.contract.model import TopThreshold
from faircmp_report.task.targets import Targets

ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["a", "b"])
BINARY = Targets("binary", ("no", "yes"), np.zeros(0))


def fitted(model, places, targets):
    return FittedPredictor(model, np.array(places), targets=targets)


def trained(model, places, targets):
    layout = ModelOutput(kind="probability", labels=["0", "1"], places=places)
    return TrainedPredictor(Scorer(model), layout, targets=targets)


@pytest.fixture(params=[fitted, trained])
def make(request):
    return request.param


@pytest.fixture
def model():
    return LogisticRegression().fit(ROWS, (ROWS.a > 0).astype(int))


def test_the_threshold_decides_on_the_models_own_probabilities(make, model):
    predictor, own = make(model, [0, 1], BINARY), model.predict_proba(ROWS)[:, 1]
    assert predictor.predict(ROWS).scores.tolist() == own.tolist()
    assert predictor.predict(ROWS).decided.tolist() == model.predict(ROWS).tolist()
    assert predictor.with_threshold(0.8).predict(ROWS).decided.tolist() == (own >= 0.8).tolist()
    flagged = predictor.with_threshold(TopThreshold(top=0.1)).predict(ROWS).decided
    assert set(np.flatnonzero(flagged)) == set(np.argsort(own)[-4:])


def test_a_class_that_the_model_never_saw_has_no_probability(make, model):
    targets = Targets("multiclass", ("x", "y", "z"), np.zeros(0))
    scores = make(model, [0, 2], targets).predict(ROWS).scores
    assert scores[:, [0, 2]].tolist() == model.predict_proba(ROWS).tolist()
    assert not scores[:, 1].any()


@pytest.mark.parametrize(
    ("answer", "problem"), [(np.full((40, 2), np.nan), "NaN"), (np.zeros((3, 2)), "each row")]
)
def test_an_unusable_output_is_refused(make, model, answer, problem):
    model.predict_proba = lambda rows: answer
    predictor = make(model, [0, 1], BINARY)
    with pytest.raises(predictor.error, match=problem):
        predictor.predict(ROWS)


def test_a_model_that_refuses_gaps_keeps_its_other_robustness_figures(make, model):
    perturbations = {"missing": ROWS.mask(ROWS > 1), "noise": ROWS + 0.1}
    assert list(under_stress(make(model, [0, 1], BINARY), perturbations)) == ["noise"]
