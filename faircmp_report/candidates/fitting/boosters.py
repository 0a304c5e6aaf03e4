"""What LightGBM, XGBoost and CatBoost need: categories, rows to stop on, and spelt parameters."""

import inspect
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

_PATIENCE = 20  # rounds without a gain, where the user sets none
_ROUNDS = ("early_stopping_rounds", "early_stopping_round", "od_wait")


def library_of(model: Any) -> str | None:
    """Names the library that an estimator or its class comes from."""
    homes = {
        base.__module__.partition(".")[0]
        for base in (model if isinstance(model, type) else type(model)).__mro__
    }
    return next(iter(homes & {"lightgbm", "xgboost", "catboost"}), None)


def lightgbm_parameters(kind: type) -> list[str]:
    """Lists the parameters that LightGBM knows.

    Its constructor takes any keyword, and ignores those that it does not know.
    """
    from lightgbm.basic import _ConfigAliases

    names = list(inspect.signature(kind).parameters)
    # An alias loses to the main name, which the constructor always passes if it has it.
    aliases = _ConfigAliases._get_all_param_aliases()
    read = (each for main, each in aliases.items() if main not in names or main == "objective")
    return [*names, *(name for each in read for name in each)]


def refuse_ignored_parameters(parts: Iterable[Any]) -> None:
    for part in parts:
        if isinstance(part, type) or library_of(part) != "lightgbm" or not hasattr(part, "fit"):
            continue
        if unknown := part.get_params().keys() - set(lightgbm_parameters(type(part))):
            raise ValueError(f"LightGBM would ignore the unknown parameter {min(unknown)}")


def use_categories(estimator: Any, frame: pd.DataFrame) -> None:
    library, names = library_of(estimator), list(frame.select_dtypes("category"))
    if library == "xgboost":
        estimator.set_params(enable_categorical=True)
    elif library == "catboost" and "cat_features" not in estimator.get_params():
        estimator.set_params(cat_features=names)


def require_no_stopping(estimator: Any) -> None:
    needs_rows = library_of(estimator) in ("lightgbm", "xgboost")
    if needs_rows and any(estimator.get_params().get(key) for key in _ROUNDS):
        raise ValueError(
            "early stopping needs rows to stop on. Add `early_stopping: 0.1` to the candidate, "
            "to take them from each training fold, or drop early stopping"
        )


def stopping_arguments(
    estimator: Any, features: Any, target: np.ndarray, weights: np.ndarray | None
) -> dict[str, Any]:
    """The arguments of `fit` that stop it on these rows. It also turns stopping on."""
    library, takes = library_of(estimator), inspect.signature(estimator.fit).parameters
    if library and not any(estimator.get_params().get(key) for key in _ROUNDS):
        estimator.set_params(early_stopping_rounds=_PATIENCE)
    listed = None if weights is None else [weights]
    if library == "lightgbm":
        rows = (
            {"eval_X": features, "eval_y": target}
            if "eval_X" in takes
            else {"eval_set": [(features, target)]}
        )
        return {**rows, "eval_sample_weight": listed}
    if library == "xgboost":
        return {
            "eval_set": [(features, target)],
            "sample_weight_eval_set": listed,
            "verbose": False,
        }
    if library == "catboost":
        from catboost import Pool

        categories = estimator.get_params().get("cat_features")
        return {"eval_set": Pool(features, target, categories, weight=weights)}
    if "X_val" not in takes:
        raise ValueError(
            "`early_stopping` serves LightGBM, XGBoost, CatBoost, and from scikit-learn 1.7 its "
            "histogram boosting, each outside a pipeline"
        )
    estimator.set_params(early_stopping=True)
    return {"X_val": features, "y_val": target, "sample_weight_val": weights}
