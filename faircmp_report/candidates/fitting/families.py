"""The model families: what each needs, its defaults, its search space and its ratings."""

import importlib
import inspect
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from faircmp_report.contract.candidates import Dimension
from faircmp_report.contract.fields import Level, TaskName
from faircmp_report.contract.goals import RATINGS
from faircmp_report.task.kinds import Task

Preparation = Literal["scaled", "encoded", "native", "categories", "none"]


class Preprocessing(NamedTuple):
    kind: Preparation
    flags_missing: bool = False  # adds a 0/1 column for each number or date that it imputes


@dataclass(frozen=True)
class Family:
    description: str
    bets_on: str
    classifier: str | None  # below `sklearn.`; imported when it is first needed
    regressor: str | None
    preparation: Preparation
    levels: tuple[Level, Level, Level]  # in the order of RATINGS
    effort: int  # roughly how long a fit takes; the longest jobs start first
    defaults: dict[str, Any] = field(default_factory=dict)
    space: dict[str, Dimension] = field(default_factory=dict)
    iterative: bool = False  # takes `design.max_steps`
    scales_target: bool = False

    @property
    def ratings(self) -> dict[str, Level]:
        return dict(zip(RATINGS, self.levels, strict=True))

    def serves(self, task: TaskName) -> bool:
        return (self.regressor if task == "regression" else self.classifier) is not None

    def estimator_class(self, task: TaskName) -> Any:
        path = self.regressor if task == "regression" else self.classifier
        module, _, name = f"sklearn.{path}".rpartition(".")
        return getattr(importlib.import_module(module), name)

    def estimator(self, task: TaskName, params: dict[str, Any]) -> Any:
        kind = self.estimator_class(task)
        if "C" in params and "alpha" in inspect.signature(kind).parameters:
            # From 1.10 scikit-learn's logistic regression takes 1 / C. A contract serves both.
            params = {"alpha": 1 / params["C"]} | {k: v for k, v in params.items() if k != "C"}
        return kind(**params)


def _log(start: float, end: float) -> Dimension:
    return Dimension.model_validate({"from": start, "to": end, "log": True})


def _any_of(*values: Any) -> Dimension:
    return Dimension(values=list(values))


def families(task: TaskName, rows: int) -> dict[str, Family]:
    """Returns the built-in families, sized for `rows` development rows.

    A small table gets small leaves and a small k.
    """
    few = max(1, rows // 20)
    return {
        "logistic": Family(
            "logistic regression",
            "Each feature pushes the odds one way, by a steady amount.",
            "linear_model.LogisticRegression", None, "scaled", ("high", "high", "high"), 1,
            {"C": 1.0}, {"C": _log(1e-3, 1e3)}, iterative=True,
        ),
        "ridge": Family(
            "ridge regression",
            "Effects add up in straight lines, and many are small.",
            "linear_model.RidgeClassifier", "linear_model.Ridge",
            "scaled", ("high", "high", "high"), 1, {"alpha": 1.0}, {"alpha": _log(1e-3, 1e4)},
        ),
        "linear": Family(
            "least squares",
            "Effects add up in straight lines, and there are rows enough to fix each.",
            None, "linear_model.LinearRegression", "scaled", ("high", "high", "high"), 1,
        ),
        "knn": Family(
            "k-nearest neighbours",
            "Cases that look alike turn out alike.",
            "neighbors.KNeighborsClassifier", "neighbors.KNeighborsRegressor",
            "scaled", ("medium", "low", "medium"), 3,
            {"n_neighbors": min(10 if task == "regression" else 15, few), "weights": "uniform"},
            {
                "n_neighbors": _log(1, max(2, min(100, 2 * few))),
                "weights": _any_of("uniform", "distance"),
            },
        ),
        "tree": Family(
            "a decision tree",
            "A few yes-or-no questions separate the cases.",
            "tree.DecisionTreeClassifier", "tree.DecisionTreeRegressor",
            "encoded", ("high", "high", "medium"), 2,
            # Leaves grow with the table: one stays readable, and its shares are usable.
            {"min_samples_leaf": max(min(5 if task == "regression" else 10, few), rows // 100)},
            {"min_samples_leaf": _log(1, max(2, few)), "max_depth": _any_of(3, 5, 8, None)},
        ),
        "forest": Family(
            "a random forest",
            "Interactions and thresholds matter, and averaging many trees tames their noise.",
            "ensemble.RandomForestClassifier", "ensemble.RandomForestRegressor",
            "encoded", ("low", "medium", "medium"), 8,
            {"n_estimators": 100, "min_samples_leaf": int(min(20, max(1, rows // 1000)))},
            {"min_samples_leaf": _log(1, 30), "max_features": _any_of("sqrt", 0.5, 1.0)},
        ),
        "boosting": Family(
            "gradient boosting",
            "Many small trees, each mending the last one's errors, capture fine structure.",
            "ensemble.HistGradientBoostingClassifier", "ensemble.HistGradientBoostingRegressor",
            "native", ("low", "medium", "medium"), 6,
            {"max_iter": 100, "early_stopping": False, "min_samples_leaf": min(20, few)},
            {
                "learning_rate": _log(0.02, 0.3),
                "max_leaf_nodes": _log(4, 64),
                "max_iter": _any_of(50, 100, 200),
            },
        ),
        "svm": Family(
            "a support vector machine",
            "A smooth curved boundary, set by the cases nearest to it, fits the data.",
            "svm.SVC", "svm.SVR", "scaled", ("low", "medium", "medium"), 9,
            {"C": 1.0}, {"C": _log(0.1, 100.0), "gamma": _log(1e-3, 1.0)}, scales_target=True,
        ),
        "mlp": Family(
            "a neural network",
            "Smooth combinations of the features matter, and there are rows enough to learn them.",
            "neural_network.MLPClassifier", "neural_network.MLPRegressor",
            "scaled", ("low", "medium", "low"), 10,
            {"hidden_layer_sizes": [64], "alpha": 1.0, "learning_rate_init": 0.003},
            {"alpha": _log(1e-3, 10.0), "hidden_layer_sizes": _any_of([32], [64], [64, 32])},
            iterative=True, scales_target=True,
        ),
    }  # fmt: skip


# Past these development rows, a default candidate would hold up the whole run.
_MOST_ROWS = {"svm": 10_000, "knn": 50_000, "forest": 100_000}


def default_lineup(task: Task, rows: int) -> tuple[list[str], list[str]]:
    """The families that compete when the contract names none, and those too slow at this size."""
    usual = [task.linear_family, "knn", "tree", "forest", "boosting", "svm"]
    too_slow = [name for name in usual if rows > _MOST_ROWS.get(name, rows)]
    return [name for name in usual if name not in too_slow], too_slow
