"""Nested tuning as scikit-learn's guide has it. Arguments: the contract and the number of jobs."""

import json
import sys
import time
from pathlib import Path

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

contract, jobs = json.loads(Path(sys.argv[1]).read_text()), int(sys.argv[2])
data = contract["data"]
separator = ";" if ";" in Path(data["path"]).read_text()[:200] else ","
features = pd.read_csv(data["path"], sep=separator, na_values=" ", index_col=data.get("id"))
truth = features.pop(data["target"]).str.lower() == "yes"
numeric = list(features.select_dtypes("number"))
categorical = [name for name in features if name not in numeric]
MODELS = {
    "logistic": LogisticRegression(max_iter=1000),
    "knn": KNeighborsClassifier(),
    "tree": DecisionTreeClassifier(random_state=0),
}


def pipeline(name: str) -> Pipeline:
    scaling = [] if name == "tree" else [StandardScaler()]
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), *scaling), numeric),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), categorical),
    )
    return Pipeline([("prepare", prepare), ("model", MODELS[name])])


def nested_scores(name: str) -> list[float]:
    grid = {
        f"model__{key}": values for key, values in contract["candidates"][name]["search"].items()
    }
    inner, outer = (StratifiedKFold(k, shuffle=True, random_state=0) for k in (3, 5))
    search = GridSearchCV(pipeline(name), grid, scoring="roc_auc", cv=inner, n_jobs=jobs)
    return cross_validate(search, features, truth, scoring="roc_auc", cv=outer)[
        "test_score"
    ].tolist()


for name in MODELS:  # starts the workers, whose imports are not fitting
    cross_validate(pipeline(name), features, truth, cv=max(2, jobs), n_jobs=jobs)
started = time.perf_counter()
scores = {name: nested_scores(name) for name in MODELS}
print(json.dumps({"seconds": time.perf_counter() - started, "scores": scores}))
