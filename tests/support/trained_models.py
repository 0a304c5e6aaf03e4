"""Small trained models of every format and wrapper, each with its own call.

`trained(name)` builds one on first use, and keeps it for the session. No expected value passes
through the product: `own` calls the model as its library documents.
"""

import atexit
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import cloudpickle
import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from faircmp_report.candidates.serving import process, scorer
from faircmp_report.candidates.serving.packaged import Packaged

NUMBERS = ["rate", "income", "age"]  # in another order than the table's
COLUMNS = [*NUMBERS, "plan"]
TARGETS = {"churned": ("no", "yes"), "grade": ("high", "low", "mid"), "spend": ()}
BANDS = ["young", "middle", "old"]
Tuned = partial(TunedThresholdClassifierCV, cv=2, thresholds=20)


class Own(NamedTuple):
    """What a model says by itself."""

    scores: np.ndarray | None  # of "yes", or a column for each grade in sorted order
    decisions: np.ndarray  # the table's labels, or the predicted numbers


@dataclass(frozen=True)
class Trained:
    candidate: dict  # its entry under `candidates`
    target: str
    own: Callable[[pd.DataFrame], Own]

    @property
    def data(self):
        """The contract's section of that name, but for the path."""
        return {"target": self.target, "id": "id", "ignore": sorted({*TARGETS} - {self.target})}


def customers(rows=200, seed=1):
    """Rows that no model saw, with a column for each of `TARGETS`."""
    rng = np.random.default_rng(seed)
    age, income = rng.integers(18, 80, rows), rng.integers(10, 60, rows)
    rate, plan = rng.random(rows).round(3), rng.choice(["basic", "gold", "plus"], rows)
    signal = (age - 50) / 25 + (income - 35) / 12 + 2 * rate + (plan == "gold") - 2.5
    noisy = signal + rng.logistic(size=rows)
    return pd.DataFrame(
        {
            "id": [f"C{seed}-{n:04}" for n in range(rows)],
            "age": age,
            "plan": plan,
            "income": income,
            "band": np.array(BANDS)[np.digitize(age, [35, 60])],
            "rate": rate,
            "churned": np.where(noisy > 0, "yes", "no"),
            "grade": np.array(["low", "mid", "high"])[np.digitize(noisy, [-2, 0])],
            "spend": (50 + 10 * noisy).round(2),
        }
    )


TRAIN = customers(300, seed=0)
FLAGS = (TRAIN.churned == "yes").astype(int)
MODELS = {}  # by name, the target and the function that builds it


@cache
def home():
    folder = Path(tempfile.mkdtemp(prefix="trained-models-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def tracking_uri():
    """The value of MLFLOW_TRACKING_URI under which the models in `IN_MLFLOW` are found."""
    return f"sqlite:///{home()}/mlflow.db"


@cache
def trained(name):
    target, build = MODELS[name]
    candidate, own = build(home() / name)
    candidate = candidate if isinstance(candidate, dict) else {"model": candidate}
    candidate |= {"model": str(candidate["model"]), "declared": {"held_out": True}}
    return Trained(candidate, target, own)


class ScorerInProcess(process.ScorerProcess):
    """Takes the place of `binding.ScorerProcess`, to save a test one interpreter for each model."""

    def __init__(self, python, seconds):
        self.close = lambda: None

    def _call(self, method, arguments):
        try:
            if method == "load":
                content, kind, trust, _, prepare, columns, _ = arguments
                self._scorer = Packaged(content, kind, trust, prepare, columns)
                return self._scorer.describe()
            if method == "own_code":  # it would find the modules of the tests
                return {}
            return scorer._answer(self._scorer, method, arguments)
        except scorer.Refusal:
            raise
        except Exception as error:
            raise process.ModelError(type(error).__name__, str(error)) from error


def _model(target="churned"):
    def register(build):
        MODELS[build.__name__] = target, build
        return build

    return register


def _words(flags):
    return np.where(np.asarray(flags).ravel().astype(float) == 1, "yes", "no")


def _pickled(path, model):
    path.with_suffix(".pkl").write_bytes(cloudpickle.dumps(model))
    return path.with_suffix(".pkl")


def _pipeline(last):
    encoder = OneHotEncoder(handle_unknown="ignore")
    prepare = make_column_transformer((StandardScaler(), NUMBERS), (encoder, ["plan"]))
    return make_pipeline(prepare, last)


def _call(model, inputs=lambda rows: rows[COLUMNS]):
    """The own call of a model with scikit-learn's methods."""

    def own(rows):
        given, scores = inputs(rows), None
        decisions = np.asarray(model.predict(given)).ravel()
        if hasattr(model, "predict_proba"):
            scores = model.predict_proba(given)
            scores = scores[:, 1] if scores.shape[1] == 2 else scores
        elif hasattr(model, "decision_function"):
            scores = model.decision_function(given)
        return Own(scores, _words(decisions) if decisions.dtype.kind in "ib" else decisions)

    return own


def _chances(predict):
    """The own call of a model that gives only the probability of "yes"."""
    return lambda rows: Own(np.asarray(predict(rows)), _words(predict(rows) > 0.5))


def _estimator(name, make, target="churned", outcomes=None):
    def build(path):
        model = make().fit(TRAIN[COLUMNS], TRAIN[target] if outcomes is None else outcomes)
        return _pickled(path, model), _call(model)

    MODELS[name] = target, build


def _xgboost(**settings):
    import xgboost

    return xgboost.XGBClassifier(n_estimators=8, max_depth=2, n_jobs=1, **settings)


def _linear():
    return _pipeline(LogisticRegression())


_OF_NO = make_scorer(f1_score, pos_label="no")
_estimator("pipeline", _linear)
_estimator("search", lambda: GridSearchCV(_linear(), {"logisticregression__C": [0.1, 1]}, cv=2))
_estimator("calibrated", lambda: CalibratedClassifierCV(_pipeline(LinearSVC()), cv=2))
_estimator("margins", lambda: _pipeline(LinearSVC()))
_estimator("fixed_cutoff", lambda: FixedThresholdClassifier(_linear(), threshold=0.2))
_estimator("tuned_xgboost", lambda: _pipeline(Tuned(_xgboost())), outcomes=FLAGS)
_estimator("tuned_for_first_class", lambda: Tuned(_linear(), scoring=_OF_NO))
_estimator("tuned_log_odds", lambda: Tuned(_linear(), response_method="decision_function"))
_estimator("tuned_margins", lambda: Tuned(_pipeline(LinearSVC())))
_estimator("three_classes", _linear, "grade")
_estimator("ridge", lambda: _pipeline(Ridge()), "spend")


@_model()
def own_class(path):
    class ByPlan:
        """It stores no names, lists "yes" first, and has a cut-off for each plan."""

        def __init__(self, inner):
            self.inner = inner

        def predict_proba(self, rows):
            return self.inner.predict_proba(rows[["rate", "income", "age", "plan"]])[:, ::-1]

        def predict(self, rows):
            cuts = np.where(rows["plan"] == "gold", 0.25, 0.4)
            return np.where(self.predict_proba(rows)[:, 0] > cuts, "yes", "no")

    model = ByPlan(_linear().fit(TRAIN[COLUMNS], TRAIN.churned))
    candidate = {"model": _pickled(path, model), "features": COLUMNS}
    return candidate, lambda rows: Own(model.predict_proba(rows)[:, 0], model.predict(rows))


@_model()
def skops_file(path):
    import skops.io

    model = _linear().fit(TRAIN[COLUMNS], TRAIN.churned)
    skops.io.dump(model, path.with_suffix(".skops"))
    return path.with_suffix(".skops"), _call(model)


def _categories(rows):
    plans = pd.CategoricalDtype(["basic", "gold", "plus"])
    bands = pd.CategoricalDtype(BANDS, ordered=True)
    return rows[["band", *COLUMNS]].astype({"plan": plans, "band": bands})


def _plans(rows):
    return _categories(rows)[COLUMNS]


def _lightgbm(path, inputs, outcomes, **settings):
    import lightgbm

    rows = lightgbm.Dataset(inputs(TRAIN), outcomes)
    booster = lightgbm.train({"verbose": -1, "learning_rate": 0.3, **settings}, rows, 8)
    booster.save_model(path.with_suffix(".txt"))
    return path.with_suffix(".txt"), lambda rows: booster.predict(inputs(rows))


@_model()
def lightgbm_text(path):
    file, predict = _lightgbm(path, _plans, FLAGS, objective="binary")
    return file, _chances(predict)


@_model()
def lightgbm_ordered_levels(path):
    file, predict = _lightgbm(
        path, lambda rows: _categories(rows).drop(columns="age"), FLAGS, objective="binary"
    )
    return file, _chances(predict)


@_model()
def lightgbm_wrapper(path):
    import lightgbm

    model = lightgbm.LGBMClassifier(n_estimators=8, learning_rate=0.3, verbose=-1, n_jobs=1)
    model.fit(_categories(TRAIN), TRAIN.churned)
    return _pickled(path, model), _call(model, _categories)


@_model("grade")
def lightgbm_one_against_all(path):
    grades = np.array(TARGETS["grade"])
    codes = np.searchsorted(grades, TRAIN.grade)
    file, predict = _lightgbm(path, _plans, codes, objective="multiclassova", num_class=3)
    return file, lambda rows: Own(predict(rows), grades[predict(rows).argmax(axis=1)])


@_model()
def xgboost_file(path):
    model = _xgboost(enable_categorical=True).fit(_plans(TRAIN), FLAGS)
    model.save_model(path.with_suffix(".ubj"))
    return path.with_suffix(".ubj"), _call(model, _plans)


@_model()
def xgboost_logistic_regressor(path):
    import xgboost

    rows = xgboost.DMatrix(TRAIN[NUMBERS], FLAGS)
    booster = xgboost.train({"objective": "reg:logistic", "max_depth": 2, "nthread": 1}, rows, 8)
    booster.save_model(path.with_suffix(".json"))
    own = _chances(lambda rows: booster.predict(xgboost.DMatrix(rows[NUMBERS])))
    return path.with_suffix(".json"), own


def _catboost(columns, outcomes, cutoff=None):
    from catboost import CatBoostClassifier

    texts = [name for name in columns if name == "plan"]
    quiet = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
    model = CatBoostClassifier(8, 0.5, 3, cat_features=texts, **quiet).fit(TRAIN[columns], outcomes)
    model.set_probability_threshold(cutoff)
    return model, _call(model, lambda rows: rows[columns])


@_model()
def catboost_cutoff(path):
    model, own = _catboost(COLUMNS, TRAIN.churned, 0.25)
    model.save_model(str(path.with_suffix(".cbm")))
    return path.with_suffix(".cbm"), own


@_model()
def catboost_pickle(path):
    model, own = _catboost(COLUMNS, FLAGS, 0.25)
    return _pickled(path, model), own


@_model()
def catboost_json(path):
    model, own = _catboost(NUMBERS, FLAGS)
    model.save_model(str(path.with_suffix(".json")), format="json")
    return path.with_suffix(".json"), own


def _onnx(path, model, target, scores, apart=False, **options):
    import onnx
    import onnxruntime
    from skl2onnx import to_onnx

    def inputs(rows):
        return rows[NUMBERS].to_numpy(np.float32)

    model = make_pipeline(StandardScaler(), model).fit(inputs(TRAIN), TRAIN[target])
    graph, file = to_onnx(model, inputs(TRAIN)[:1], options=options), path.with_suffix(".onnx")
    for tensor in graph.graph.initializer if apart else ():
        if tensor.data_type == onnx.TensorProto.FLOAT:  # only raw bytes are saved apart
            tensor.CopyFrom(
                onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor), tensor.name)
            )
    onnx.save(
        graph, file, save_as_external_data=apart, location=f"{path.name}.data", size_threshold=0
    )
    session = onnxruntime.InferenceSession(file)

    def own(rows):
        labels, values = session.run(None, {"X": inputs(rows)})
        return Own(scores(pd.DataFrame(values)).to_numpy(), np.asarray(labels))

    return {"model": file, "features": NUMBERS}, own


def _voting():
    members = [("a", LogisticRegression()), ("b", DecisionTreeClassifier(max_depth=2))]
    return VotingClassifier(members, voting="soft", flatten_transform=False)


@_model()
def onnx_linear(path):
    return _onnx(path, LogisticRegression(), "churned", lambda found: found["yes"])


@_model()
def onnx_reversed_margins(path):
    return _onnx(path, SVC(), "churned", lambda found: found.iloc[:, 0])


@_model()
def onnx_voting_in_two_files(path):
    return _onnx(path, _voting(), "churned", lambda found: found["yes"], apart=True)


@_model("grade")
def onnx_voting_without_zipmap(path):
    return _onnx(path, _voting(), "grade", lambda found: found, zipmap=False)


@_model()
def statsmodels_formula(path):
    import statsmodels.formula.api as smf

    rows = TRAIN.assign(flag=FLAGS)
    model = smf.logit("flag ~ rate + I(income / 10) + age + C(plan)", rows).fit(disp=0)
    return _pickled(path, model), _chances(model.predict)


@_model()
def statsmodels_outcome_in_words(path):
    import statsmodels.api as sm

    model = sm.GLM.from_formula("churned ~ rate + age", TRAIN, family=sm.families.Binomial()).fit()
    return _pickled(path, model), _chances(lambda rows: 1 - model.predict(rows))  # of "no"


@_model("spend")
def statsmodels_with_constant(path):
    import statsmodels.api as sm

    def inputs(rows):
        return sm.add_constant(rows[NUMBERS], has_constant="add")

    model = sm.OLS(TRAIN.spend, inputs(TRAIN)).fit()
    return _pickled(path, model), lambda rows: Own(None, model.predict(inputs(rows)).to_numpy())


def _registered(path):
    """Registers the MLflow model in a folder, and gives its URI."""
    import mlflow

    client = mlflow.MlflowClient(tracking_uri(), tracking_uri())
    client.create_registered_model(path.name)
    client.create_model_version(path.name, path.as_uri())
    return f"models:/{path.name}/1"


@_model()
def mlflow_signature(path):
    import mlflow.sklearn

    model = LogisticRegression(max_iter=500).fit(TRAIN[NUMBERS].to_numpy(), TRAIN.churned)
    signature = mlflow.models.infer_signature(TRAIN[NUMBERS])
    mlflow.sklearn.save_model(model, path, signature=signature, pip_requirements=[])
    return _registered(path), _call(model, lambda rows: rows[NUMBERS].to_numpy())


@_model()
def mlflow_with_code(path):
    import mlflow.sklearn
    from sklearn.preprocessing import FunctionTransformer

    module = home() / "code" / "tenths.py"
    module.parent.mkdir()
    module.write_text("def tenths(rows):\n    return rows / 10\n")
    sys.path.append(str(module.parent))
    step = FunctionTransformer(__import__("tenths").tenths)
    model = make_pipeline(step, LogisticRegression()).fit(TRAIN[NUMBERS], TRAIN.churned)
    how = {"code_paths": [str(module)], "serialization_format": "pickle", "pip_requirements": []}
    mlflow.sklearn.save_model(model, path, **how)
    sys.path.pop(), sys.modules.pop("tenths")  # only the registry has it now
    return _registered(path), _call(model, lambda rows: rows[NUMBERS])


@_model()
def mlflow_pyfunc(path):
    import mlflow.pyfunc

    class Scorer(mlflow.pyfunc.PythonModel):
        """It reads its files at each call, and gives a table."""

        def predict(self, context, model_input, params=None):
            inner = cloudpickle.loads(Path(context.artifacts["inner"]).read_bytes())
            chances = inner.predict_proba(model_input)[:, 1]
            return pd.DataFrame({"probability": chances, "prediction": 1 * (chances > 0.3)})

    def inputs(rows):
        return rows[COLUMNS].astype({"age": "int32", "income": "float64"})

    inner = _linear().fit(TRAIN[COLUMNS], FLAGS)
    mlflow.pyfunc.save_model(
        path,
        python_model=Scorer(),
        artifacts={"inner": str(_pickled(path, inner))},
        signature=mlflow.models.infer_signature(inputs(TRAIN)),
        pip_requirements=[],
    )
    loaded = mlflow.pyfunc.load_model(str(path))

    def own(rows):
        found = loaded.predict(inputs(rows))
        return Own(found.probability.to_numpy(), _words(found.prediction))

    return _registered(path), own


IN_MLFLOW = [name for name in MODELS if name.startswith("mlflow")]
