"""What a trained model's own answers show of it, and what is refused."""

import json
import os
import pickle
import sys
import zipfile
from pathlib import Path

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from support.runs import check_of, naming, report_of, setup_of
from support.trained_models import FLAGS, NUMBERS, TRAIN, ScorerInProcess, customers, trained

from faircmp_report import EnvironmentFailure, InputError
from faircmp_report.candidates.fitting.complexity import complexity_of
from faircmp_report.candidates.fitting.weights import weight_argument
from faircmp_report.candidates.serving import files, scorer
from faircmp_report.candidates.serving.outputs import ModelOutput, TrainedPredictor, output_of
from faircmp_report.candidates.serving.process import ScorerProcess
from faircmp_report.task.targets import Targets

ROWS = customers()
DATA = {"target": "churned", "id": "id", "ignore": ["grade", "spend"]}
BINARY = Targets("binary", ("no", "yes"), np.zeros(0))
CHANCES = np.linspace(0.02, 0.6, 30)
FLAGGED = CHANCES > 0.3


@pytest.fixture(autouse=True)
def _in_process(monkeypatch):
    monkeypatch.setattr("faircmp_report.candidates.serving.binding.ScorerProcess", ScorerInProcess)


def sections(folder, model, **keys):
    content = model if isinstance(model, bytes) else cloudpickle.dumps(model)
    (folder / "m.pkl").write_bytes(content)
    candidate = {"model": "m.pkl", "declared": {"held_out": True}, **keys}
    return {"data": DATA, "candidates": {"m": candidate}}


@pytest.mark.parametrize(
    ("outputs", "scores"),
    [
        ([CHANCES, 1 * FLAGGED], CHANCES),
        ([np.where(FLAGGED, "yes", "no"), CHANCES], CHANCES),
        ([FLAGGED, 1 - CHANCES], CHANCES),
        ([CHANCES, 1 - CHANCES, 1 * FLAGGED], CHANCES),
        ([600 + 100 * CHANCES, CHANCES, 1 * FLAGGED], CHANCES),
        ([np.where(FLAGGED, 0.55 + CHANCES / 3, 1 - CHANCES), 1 * FLAGGED], None),  # its confidence
    ],
)
def test_its_labels_show_which_output_is_which(outputs, scores):
    raw, task = np.asarray(pd.DataFrame(dict(enumerate(outputs)))), BINARY.task
    layout = output_of(raw, None, {"gives": "unknown", "classes": None}, [], task)
    assert layout.own_classes(raw, task).tolist() == FLAGGED.tolist()
    assert layout.kind == ("label" if scores is None else "probability")
    if scores is not None:
        assert layout.values(raw, task) == pytest.approx(scores)


def test_two_outputs_that_could_be_its_labels_are_refused():
    raw = np.column_stack([FLAGGED, CHANCES > 0.1, CHANCES])
    with pytest.raises(scorer.Refusal, match="no single one"):
        output_of(raw, None, {"gives": "unknown", "classes": None}, [], BINARY.task)


def test_a_threshold_in_the_contract_overrides_its_own_and_the_document_says_so(tmp_path):
    model = trained("fixed_cutoff")
    keys = {"data": DATA, "candidates": {"m": model.candidate}, "design": {"threshold": 0.6}}
    report = report_of(tmp_path, ROWS, **keys)
    assert report.candidates["m"].counts.flagged == (model.own(ROWS).scores >= 0.6).sum()
    assert "overrides the own cut-off of 'm'" in check_of(report, "same_threshold").message


def test_a_stored_number_that_is_not_its_cut_off_is_not_reported(tmp_path):
    class Cautious(LogisticRegression):
        threshold = 0.4

        def predict(self, rows):
            return 1 * (self.predict_proba(rows)[:, 1] > 0.15)

    model = Cautious(max_iter=500).fit(TRAIN[NUMBERS], FLAGS)
    record = report_of(tmp_path, ROWS, **sections(tmp_path, model)).candidates["m"]
    assert (record.threshold.policy, record.threshold.value) == ("own_rule", None)
    assert record.counts.flagged == model.predict(ROWS[NUMBERS]).sum()


def test_a_model_stored_before_its_labels_decided_keeps_the_signed_rule():
    model = trained("catboost_cutoff")
    loaded = scorer.load(Path(model.candidate["model"]).read_bytes(), "catboost", [])
    stored = '{"kind": "probability", "labels": ["no", "yes"], "places": [0, 1], "assumed": false}'
    predictor = TrainedPredictor(loaded, ModelOutput.model_validate_json(stored), targets=BINARY)
    own, decided = model.own(ROWS), predictor.predict(ROWS[loaded.columns]).decided
    assert decided.tolist() == (own.scores > 0.5).tolist() != (own.decisions == "yes").tolist()


class Noisy:
    def predict(self, rows):
        return rows[:, 0] + np.random.default_rng().normal(0, 0.1, len(rows))


class Centred:
    def predict(self, rows):
        return 1 / (1 + np.exp(rows[:, 0].mean() - rows[:, 0]))


class Steady:
    def predict(self, rows):
        return np.nan_to_num(rows[:, 0], nan=0.5)


@pytest.mark.parametrize(
    ("kind", "words"), [(Noisy, "asked twice"), (Centred, "another batch"), (Steady, None)]
)
def test_different_answers_for_the_same_rows_are_a_finding(tmp_path, monkeypatch, kind, words):
    monkeypatch.setattr(kind, "__module__", "__main__")  # so that it is pickled by value
    report = report_of(tmp_path, ROWS, **sections(tmp_path, kind(), features=["rate"]))
    found = check_of(report, "varying_answers")
    assert found.status == ("warning" if words else "passed")
    assert (words or "same answers") in found.message


def test_a_blank_that_it_fails_on_is_a_finding_and_in_the_table_is_named(tmp_path):
    keys = {"data": DATA, "candidates": {"m": trained("pipeline").candidate}}
    report = report_of(tmp_path, ROWS, **keys)
    assert set(report.candidates["m"].model.fails_on_blanks) == set(NUMBERS)  # `plan` is encoded
    assert check_of(report, "blank_inputs").status == "warning"
    with pytest.raises(InputError, match="blanks in 'rate'"):
        report_of(tmp_path, ROWS.assign(rate=ROWS.rate.mask(ROWS.index == 5)), **keys)


def test_a_new_level_of_an_ordered_category_is_counted(tmp_path):
    rows = ROWS.assign(band=ROWS.band.mask(ROWS.index < 4, "child"))
    candidates = {"m": trained("lightgbm_ordered_levels").candidate}
    facts = report_of(tmp_path, rows, data=DATA, candidates=candidates).candidates["m"].model
    assert (facts.unseen_levels, facts.fails_on_blanks) == ({"band": 4}, [])


@pytest.mark.parametrize(
    ("model", "named"),
    [
        ({"model": LogisticRegression(), "features": NUMBERS}, ["dictionary", "'features'"]),
        (b"c__main__\nthousands\n.", ["'thousands'", "script"]),
    ],
)
def test_a_file_that_cannot_predict_is_refused_with_the_cause(tmp_path, model, named):
    with pytest.raises(InputError, match=naming(*named)):
        setup_of(tmp_path, ROWS, **sections(tmp_path, model))


def test_a_blank_is_never_cast_to_an_integer():
    from skl2onnx import to_onnx

    ages = TRAIN[["age", "income"]].to_numpy()
    graph = to_onnx(LogisticRegression().fit(ages, FLAGS), ages[:1])
    loaded = scorer.load(graph.SerializeToString(), "onnx", [])
    with pytest.raises(ValueError, match="no blank"):
        loaded.predict(pd.DataFrame({"age": [30, np.nan], "income": [20, 20]}))


def test_the_models_process_has_no_telemetry_and_leaves_no_files(tmp_path, monkeypatch):
    class Environment:
        def predict(self, rows):
            names = ("MLFLOW_DISABLE_TELEMETRY", "ORT_DISABLE_TELEMETRY", "TMPDIR")
            return [os.environ[name] for name in names]

    monkeypatch.delenv("MLFLOW_DISABLE_TELEMETRY")
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    process = ScorerProcess(None, 60)
    process.load(cloudpickle.dumps(Environment()), "pickle", [], tmp_path)
    *switches, folder = process.predict(ROWS[NUMBERS][:3]).ravel()
    assert (switches, len([*Path(folder).iterdir()])) == (["true", "1"], 1)
    process.close()
    assert not Path(folder).exists()


def test_an_mlflow_folder_has_one_hash_on_every_system(tmp_path, monkeypatch):
    (tmp_path / "MLmodel").write_text(json.dumps({"flavors": {"python_function": {}}}))
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(None))
    here = files._in_folder(tmp_path, "models:/m/1")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        assert zipfile.ZipInfo("x").create_system == 0
        assert files._in_folder(tmp_path, "models:/m/1").sha256 == here.sha256


@pytest.mark.slow
def test_a_store_whose_library_is_missing_is_an_error_with_advice(monkeypatch):
    def download(*_, **__):
        raise ModuleNotFoundError("No module named 'boto3'")

    monkeypatch.setattr("mlflow.MlflowClient", object)
    monkeypatch.setattr("mlflow.artifacts.download_artifacts", download)
    with pytest.raises(EnvironmentFailure, match="boto3"):
        files.fetch_from_mlflow("models:/m/1")


def test_rounds_after_the_best_are_not_counted_as_leaves():
    import xgboost

    settings = {"max_depth": 3, "learning_rate": 0.8, "n_jobs": 1}
    early = xgboost.XGBClassifier(early_stopping_rounds=5, **settings)
    early.fit(TRAIN[NUMBERS], FLAGS, eval_set=[(ROWS[NUMBERS], ROWS.churned == "yes")], verbose=0)
    short = xgboost.XGBClassifier(n_estimators=early.best_iteration + 1, **settings)
    nodes = short.fit(TRAIN[NUMBERS], FLAGS).get_booster().trees_to_dataframe()
    assert complexity_of(early, None).value == (nodes.Feature == "Leaf").sum()


def test_calibration_takes_weights_only_if_the_model_inside_does():
    assert weight_argument(CalibratedClassifierCV(KNeighborsClassifier())) is None
    assert weight_argument(CalibratedClassifierCV(LogisticRegression())) == "sample_weight"
