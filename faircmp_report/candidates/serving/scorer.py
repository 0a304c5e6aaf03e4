"""Loads a model file and predicts with it. As a script, it does so for another process.

It also runs in the model's own environment, so it imports nothing of ours, keeps to Python 3.8,
and exchanges only built-in types.
"""

from __future__ import annotations

import json
import os
import pickle
import re
import sys
import tempfile
import time
import tracemalloc
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

PROTOCOL = 4
_LIBRARIES = ("sklearn", "lightgbm", "xgboost", "catboost", "onnxruntime", "numpy", "pandas")
_TRUSTED = ("sklearn.", "numpy.", "scipy.", "lightgbm.", "xgboost.", "collections.OrderedDict")
_ONNX_TYPES = {"tensor(float)": "float32", "tensor(double)": "float64", "tensor(string)": "object"}


class Refusal(Exception):
    """Our own words on why a model cannot be used: the problem, then the fix."""


class Scorer:
    """A model with scikit-learn's methods. Subclasses adapt the others."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.columns: list[str] | None = None  # None: it knows its inputs only by place
        self.width: int | None = None
        self.classes: list[str] | None = None
        self.levels: dict[int, list[Any]] = {}  # by the input's place
        self.categorical: list[int] = []  # inputs that it takes as pandas categories
        self.numeric: list[int] = []  # inputs that are known to be numbers
        self.threshold: float | None = None  # on the probability of its second class
        self.gives = "unknown"
        self._generated: list[str] | None = None  # names that the library made up
        self._inspect()
        if self.columns:
            self.width = len(self.columns)
            if all(re.fullmatch(f"(Column_)?{at}", name) for at, name in enumerate(self.columns)):
                self._generated, self.columns = self.columns, None

    def describe(self) -> dict[str, Any]:
        kind = type(self.model)
        modules = {name: sys.modules[name] for name in _LIBRARIES if name in sys.modules}
        return {
            "description": f"{kind.__module__.partition('.')[0]}.{kind.__name__}",
            "versions": {name: str(module.__version__) for name, module in modules.items()},
            "levels": {at: [_plain(v) for v in found] for at, found in self.levels.items()},
            **{k: getattr(self, k) for k in ("columns", "width", "classes", "numeric", "gives")},
            "threshold": self.threshold,
        }

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """Returns the model's raw output. `frame` holds the inputs in order, under any names."""
        frame = frame.copy(deep=False)
        frame.columns = self.columns or self._generated or range(frame.shape[1])
        for place in self.categorical:
            name, known = frame.columns[place], self.levels[place]
            frame[name] = pd.Categorical(frame[name].where(frame[name].isin(known)), known)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return np.asarray(self._predict(frame))

    def seconds(self, frame: pd.DataFrame) -> float:
        started = time.perf_counter()
        self.predict(frame)
        return time.perf_counter() - started

    def memory(self, frame: pd.DataFrame) -> int:
        tracemalloc.start()
        try:
            self.predict(frame)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    def _inspect(self) -> None:
        model, first = self.model, _first_step(self.model)
        if not hasattr(model, "predict") and not hasattr(model, "predict_proba"):
            raise Refusal(f"it holds a {type(model).__name__}, which cannot predict.", "")
        names = [
            _attribute(m, a)
            for m in (model, first)
            for a in ("feature_names_in_", "feature_names_")
        ]
        self.columns = next(([str(n) for n in found] for found in names if found is not None), None)
        self.width = _attribute(model, "n_features_in_") or _attribute(first, "n_features_in_")
        classes = _attribute(model, "classes_")
        self.classes = (
            [str(_plain(c)) for c in classes] if classes is not None and len(classes) else None
        )
        methods = (("predict_proba", "probability"), ("decision_function", "score"))
        usable = [gives for name, gives in methods if hasattr(model, name)]
        if usable[:1] == ["score"] and len(self.classes or "..") > 2:
            usable = []
        self.gives = (usable or ["label" if self.classes else "number"])[0]
        self.threshold = own_threshold(model)
        self._inspect_inputs(first)

    def _inspect_inputs(self, first: Any) -> None:
        if hasattr(first, "booster_"):
            self._like(_LightGBM(first.booster_))
        elif hasattr(first, "get_booster"):
            self._like(_XGBoost(first.get_booster()))
        elif hasattr(first, "get_cat_feature_indices"):
            text = [*first.get_cat_feature_indices(), *first.get_text_feature_indices()]
            self.numeric = [at for at in range(len(self.columns or ())) if at not in text]
        elif self.columns and hasattr(first, "transformers_"):
            self._inspect_transformers(first, self.columns)
        else:
            self.levels = dict(enumerate(_categories(first)))
            library = type(first).__module__.startswith("sklearn")
            takes_text = (
                self.levels or hasattr(first, "transform") or hasattr(first, "_preprocessor")
            )
            self.numeric = list(range(self.width or 0)) if library and not takes_text else []

    def _inspect_transformers(self, transformer: Any, names: list[str]) -> None:
        places = getattr(transformer, "_transformer_to_input_indices", {})
        steps = [
            (key, step, keys) for key, step, keys in transformer.transformers_ if step != "drop"
        ]
        used = sorted({place for key, _, _ in steps for place in places.get(key, ())})
        # With names, it finds its columns wherever they stand, and needs none that it drops.
        self.columns = [names[place] for place in used] if used else names
        for key, step, _ in steps:
            found, own = _categories(step), places.get(key, ())
            if len(found) == len(own):
                self.levels.update({used.index(at): found[k] for k, at in enumerate(own)})

    def _like(self, booster: Scorer) -> None:
        self.levels, self.categorical = booster.levels, booster.categorical
        self.numeric = booster.numeric

    def _predict(self, frame: pd.DataFrame) -> Any:
        method = {"probability": "predict_proba", "score": "decision_function"}
        named = self.columns or self._generated or self.categorical or len(set(frame.dtypes)) > 1
        return getattr(self.model, method.get(self.gives, "predict"))(
            frame if named else frame.to_numpy()
        )


class _LightGBM(Scorer):
    def _inspect(self) -> None:
        booster, self.columns = self.model, self.model.feature_name()
        self.width, header = len(self.columns), booster.model_to_string(num_iteration=1)
        objective = re.search(r"objective=(\w+)", header)
        is_chance = objective and objective[1].startswith(("binary", "multiclass", "cross_entropy"))
        self.gives = "probability" if is_chance else "number"
        listed = re.search(r"\[categorical_feature: ([\d,]+)\]", header)
        places = sorted(map(int, listed[1].split(","))) if listed else []
        levels = booster.pandas_categorical or []
        if levels and len(levels) != len(places):
            problem = "it does not record which of its inputs were pandas categories."
            raise Refusal(problem, "Save it inside a pipeline that encodes them.")
        self.levels = {places[at]: found for at, found in enumerate(levels)}
        self.categorical = list(self.levels)
        self.numeric = [at for at in range(self.width) if at not in self.levels]

    def _predict(self, frame: pd.DataFrame) -> Any:
        return self.model.predict(frame)


class _XGBoost(Scorer):
    def _inspect(self) -> None:
        booster = self.model
        self.columns, self.width = booster.feature_names, booster.num_features()
        objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
        kinds = {"binary:logistic": "probability", "multi:softprob": "probability"}
        self.gives = {**kinds, "multi:softmax": "label"}.get(objective, "number")
        self.categorical = [
            at for at, kind in enumerate(booster.feature_types or ()) if kind == "c"
        ]
        self.numeric = [at for at in range(self.width or 0) if at not in self.categorical]
        if self.categorical:
            try:
                found = booster.get_categories(export_to_arrow=True).to_arrow()
                self.levels = {at: found[at][1].to_pylist() for at in self.categorical}
            except (AttributeError, IndexError, TypeError, ValueError):
                problem = "it has categorical inputs, but does not record their levels."
                raise Refusal(problem, "Train it with XGBoost 3.1 or later.") from None

    def _predict(self, frame: pd.DataFrame) -> Any:
        import xgboost

        # As the class that saved it would: only scikit-learn's wrapper stops at the best round.
        facts = self.model.attributes()
        rounds = int(facts.get("best_iteration", -1)) + 1 if "scikit_learn" in facts else 0
        rows = xgboost.DMatrix(frame, enable_categorical=True)
        return self.model.predict(rows, iteration_range=(0, rounds), validate_features=False)


class _CatBoost(Scorer):
    def _inspect(self) -> None:
        super()._inspect()
        self.gives = "probability" if self.classes else "number"

    def _predict(self, frame: pd.DataFrame) -> Any:
        if self.classes:
            return self.model.predict(frame, prediction_type="Probability")
        is_logarithm = self.model.get_all_params()["loss_function"].startswith(
            ("Poisson", "Tweedie")
        )
        return self.model.predict(frame, "Exponent" if is_logarithm else "RawFormulaVal")


class _Onnx(Scorer):
    def __init__(self, path: Path) -> None:
        import onnx
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", 0))
        attributes = [a for node in onnx.load(path).graph.node for a in node.attribute]
        labels = next((a for a in attributes if a.name.startswith("classlabels")), None)
        self._labels = ([s.decode() for s in labels.strings] or list(labels.ints)) if labels else []
        super().__init__(onnxruntime.InferenceSession(str(path), options))

    def _inspect(self) -> None:
        inputs = self.model.get_inputs()
        self.width = inputs[0].shape[-1] if len(inputs) == 1 and len(inputs[0].shape) > 1 else 1
        if len(inputs) > 1 or self.width == 1:
            self.columns = [each.name for each in inputs]
        elif not isinstance(self.width, int):
            self.width = None
        kinds = (
            [each.type for each in inputs] if self.columns else [inputs[0].type] * (self.width or 0)
        )
        self.numeric = [at for at, kind in enumerate(kinds) if kind != "tensor(string)"]
        self.classes = [str(label) for label in self._labels] if self._labels else None

    def _predict(self, frame: pd.DataFrame) -> Any:
        feed = {}
        for each in self.model.get_inputs():
            values = frame[[each.name]] if self.columns else frame
            kind = _ONNX_TYPES.get(each.type, each.type[len("tensor(") : -1])
            array = (values.fillna("").astype(str) if kind == "object" else values).to_numpy(kind)
            feed[each.name] = array.ravel() if len(each.shape) == 1 else array
        found = self.model.run(None, feed)[-1]  # a classifier's labels come before its chances
        return (
            [[row[c] for c in self._labels] for row in found] if isinstance(found, list) else found
        )


class _Pyfunc(Scorer):
    def _inspect(self) -> None:
        schema = self.model.metadata.get_input_schema()
        if schema and schema.has_input_names():
            self.columns = schema.input_names()
            kinds = [np.dtype(kind).kind for kind in schema.numpy_types()]
            self.numeric = [at for at, kind in enumerate(kinds) if kind in "fiu"]

    def _predict(self, frame: pd.DataFrame) -> Any:
        return self.model.predict(frame)


def own_threshold(model: Any) -> float | None:
    """The cut-off that a model applies to the probability of its second class, if it has one."""
    while hasattr(model, "steps") or hasattr(model, "best_estimator_"):
        model = model.steps[-1][1] if hasattr(model, "steps") else model.best_estimator_
    is_ours = type(model).__name__ in ("FixedThresholdClassifier", "ApprovedModel")
    cut = _attribute(model, "best_threshold_") or (is_ours and _attribute(model, "threshold"))
    if not isinstance(cut, float) or getattr(model, "response_method", "") == "decision_function":
        return None
    label = getattr(model, "pos_label", None)
    return 1 - cut if label is not None and label == model.classes_[0] else float(cut)


def _attribute(model: Any, name: str) -> Any:
    try:
        return getattr(model, name)
    except Exception:  # a property may raise anything where it does not apply
        return None


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _first_step(model: Any) -> Any:
    """The part that meets the raw rows, inside pipelines, searches and calibration."""
    if hasattr(model, "steps"):
        return _first_step(model.steps[0][1])
    if hasattr(model, "calibrated_classifiers_"):
        return _first_step(model.calibrated_classifiers_[0].estimator)
    names = (
        "best_estimator_",
        "regressor_",
        *["estimator_"] * ("Threshold" in type(model).__name__),
    )
    inner = next((getattr(model, name) for name in names if name in vars(model)), None)
    return model if inner is None else _first_step(inner)


def _categories(step: Any) -> list[list[Any]]:
    """An encoder's levels, where nothing but an imputer comes before it."""
    for _, part in getattr(step, "steps", [("", step)]):
        if hasattr(part, "categories_"):
            return [[v for v in found if not pd.isna(v)] for found in part.categories_]
        if type(part).__name__ != "SimpleImputer":
            break
    return []


def unpickled(path: Any) -> Any:
    """Loads a pickle, unless another version of a library saved it and may predict otherwise."""
    import joblib

    return _checked(lambda: joblib.load(path))


def _checked(load: Any) -> Any:
    hint = "Name the interpreter of its own environment, as in `python: envs/old/bin/python`."
    failure = model = None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            model = load()
        except Exception as error:  # old pickles fail with errors of every type
            failure = error
    for each in caught:
        text = " ".join(str(each.message).split())
        if found := re.search(r"from version (\S+) when using version (\S+?)\.? ", text):
            problem = f"it was saved with scikit-learn {found[1]}, and this is {found[2]}."
            raise Refusal(problem, hint)
        if "loading a serialized model" in text:
            raise Refusal("it was pickled with another version of XGBoost.", hint)
    if failure:
        problem = f"it cannot be loaded: {type(failure).__name__}: {failure}"
        raise Refusal(problem, f"If it was saved with other libraries: {hint}")
    return model


def _from_skops(path: Path, trust: list[str]) -> Any:
    import skops.io

    needed = skops.io.get_untrusted_types(file=path)
    if unknown := [name for name in needed if not name.startswith(_TRUSTED) and name not in trust]:
        problem = f"it holds types that are not trusted: {', '.join(unknown)}."
        raise Refusal(problem, "If you trust them, list them under `trust`.")
    return _checked(lambda: skops.io.load(path, trusted=needed))


def load(content: bytes, kind: str, trust: list[str]) -> Scorer:
    with tempfile.TemporaryDirectory() as folder:
        # XGBoost reads the format from the name. UBJSON gives a length where JSON has a quote.
        is_json = content[1:20].lstrip()[:1] == b'"'
        path = Path(folder, "model.json" if is_json else "model.ubj")
        path.write_bytes(content)
        return _loaded(path, kind, trust)


def _loaded(path: Path, kind: str, trust: list[str]) -> Scorer:
    if kind == "onnx":
        return _Onnx(path)
    if kind == "lightgbm":
        import lightgbm

        return _LightGBM(lightgbm.Booster(model_file=str(path)))
    if kind == "xgboost":
        import xgboost

        return _XGBoost(xgboost.Booster(model_file=str(path)))
    if kind == "catboost":
        import catboost

        return _CatBoost(catboost.CatBoost().load_model(str(path)))
    if kind == "mlflow":
        import mlflow.pyfunc

        zipfile.ZipFile(path).extractall(path.with_suffix(""))
        return _Pyfunc(_checked(lambda: mlflow.pyfunc.load_model(str(path.with_suffix("")))))
    model = _from_skops(path, trust) if kind == "skops" else unpickled(path)
    boosters = {"lightgbm": _LightGBM, "xgboost": _XGBoost}
    library = type(model).__module__.partition(".")[0] if type(model).__name__ == "Booster" else ""
    return boosters.get(library, Scorer)(model)


def pack(frame: pd.DataFrame) -> list[tuple[str, Any]]:
    """A frame in built-in types, which any version of pandas can take."""
    arrays = (column.to_numpy() for _, column in frame.items())
    return [
        (a.dtype.str, a.tobytes())
        if a.dtype != object
        else ("", pd.Series(a).where(pd.notna(a), np.nan).tolist())
        for a in arrays
    ]


def unpack(columns: list[tuple[str, Any]]) -> pd.DataFrame:
    def series(kind: str, data: Any) -> pd.Series:
        if kind:
            return pd.Series(np.frombuffer(data, kind).copy())
        found = pd.Series(data)
        return found.astype(object) if found.isna().all() else found

    return pd.DataFrame({place: series(*column) for place, column in enumerate(columns)})


def _answer(scorer: Scorer, method: str, columns: Any) -> Any:
    found = getattr(scorer, method)(unpack(columns))
    return pack(pd.DataFrame(found.reshape(len(found), -1))) if method == "predict" else found


def _serve() -> None:
    requests, replies = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # a library's log must not enter the replies
    scorer: Any = None
    while requests.peek(1):
        method, arguments = pickle.load(requests)
        try:
            if method == "load":
                sys.path.append(arguments[0])  # for the classes that a pickle names
                scorer = load(*arguments[1:])
            reply = (
                "",
                scorer.describe() if method == "load" else _answer(scorer, method, arguments),
            )
        except Refusal as refusal:
            reply = ("Refusal", refusal.args)
        except Exception as error:  # whatever the model raises goes back as text
            reply = (type(error).__name__, str(error))
        pickle.dump(reply, replies, PROTOCOL)
        replies.flush()


if __name__ == "__main__":
    _serve()
