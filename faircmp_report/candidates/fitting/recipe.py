"""How to build one candidate's estimator, and what its fits depend on."""

import copy
import inspect
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from sklearn.base import clone

from faircmp_report.candidates.fitting.boosters import library_of, lightgbm_parameters
from faircmp_report.candidates.fitting.families import Family, Preparation, Preprocessing, families
from faircmp_report.candidates.fitting.provenance import code_behind
from faircmp_report.candidates.fitting.search import Configuration, configurations
from faircmp_report.contract import ResolvedContract
from faircmp_report.contract.candidates import CandidateSpec, Dimension
from faircmp_report.contract.environment import expanded, variables_in
from faircmp_report.contract.fields import TaskName
from faircmp_report.contract.model import Cutoff, TopThreshold, TunedThreshold
from faircmp_report.contract.secrets import WITHHELD
from faircmp_report.utils import usercode
from faircmp_report.utils.digest import digest
from faircmp_report.utils.errors import EnvironmentFailure, InputError, suggest


@dataclass(frozen=True)
class Recipe:
    name: str
    spec: CandidateSpec
    task: TaskName
    family: Family | None
    params: Configuration  # the family's defaults under the contract's
    space: dict[str, Dimension]
    configurations: list[Configuration]
    threshold: (
        float | TunedThreshold | TopThreshold | None
    )  # its own cut-off, or else the shared policy
    folder: Path
    instance: Any = None  # an estimator passed to compare()
    code: dict[str, str] = field(default_factory=dict)  # digests and versions of the user's code
    is_bare_booster: bool = False  # it gets a DataFrame, and takes categories but no text

    @property
    def preparation(self) -> Preparation:
        asked = self.spec.preprocess
        if self.family:
            return asked or self.family.preparation
        return "categories" if asked == "native" or self.is_bare_booster else asked or "scaled"

    @property
    def imputes(self) -> bool:
        return self.preparation in ("scaled", "encoded")

    @property
    def preprocessing(self) -> Preprocessing:
        """The preparation, and whether missing values are flagged.

        A user's estimator may count on its columns, so it gets more only if it asks.
        """
        asked = self.spec.flag_missing
        flags = self.family is not None if asked is None else asked
        return Preprocessing(self.preparation, flags and self.imputes)

    @property
    def tunes_threshold(self) -> bool:
        return isinstance(self.threshold, TunedThreshold)

    @property
    def fixed_threshold(self) -> Cutoff:
        if self.threshold is None and self.task == "binary" and not self.family:
            return "own"
        return None if isinstance(self.threshold, TunedThreshold) else self.threshold

    @property
    def is_nested(self) -> bool:
        """Whether anything is chosen on inner folds."""
        return len(self.configurations) > 1 or self.tunes_threshold

    @property
    def identity(self) -> list[Any]:
        """All of the recipe that can change a prediction; its name and ratings cannot."""
        origin = self.spec.family or self.spec.estimator
        settings = [self.params, self.configurations, self.preprocessing, self.spec.threshold]
        settings.append(self.spec.early_stopping)
        return [origin, *settings, self.code, digest(variables_in(settings))]

    @property
    def maker(self) -> Any:
        """The user's class, function or model."""
        if self.instance is not None:
            return self.instance
        return usercode.load(str(self.spec.estimator), self.folder)

    def build(self, configuration: Configuration, seed: int) -> Any:
        params = {key: _revived(value) for key, value in (self.params | configuration).items()}
        params = expanded(params)
        estimator = self._made_with(params)
        settings = settings_of(estimator)
        # The pool is the one level of parallelism, and a seed that the user set wins.
        unset = {key: seed for key in _named(settings, "random_state") if settings[key] is None}
        if not self.family:
            unset |= {key: 1 for key in _named(settings, "n_jobs") if _is_parallel(key, settings)}
        if library_of(estimator) == "catboost":  # it lists only the parameters that were set
            usual: dict[str, Any] = {"thread_count": 1, "allow_writing_files": False}
            usual |= {} if "random_seed" in settings else {"random_state": seed}
            unset |= {key: value for key, value in usual.items() if key not in settings}
        return estimator.set_params(**unset) if unset else estimator

    def _made_with(self, params: Configuration) -> Any:
        if self.family:
            return self.family.estimator(self.task, params)
        maker = self.maker
        if is_model(maker):
            estimator = clone(maker) if hasattr(maker, "get_params") else copy.deepcopy(maker)
            rest = params
        else:
            arguments = {key: value for key, value in params.items() if _takes(maker, key)}
            estimator = maker(**arguments)
            rest = {key: value for key, value in params.items() if key not in arguments}
        return estimator.set_params(**rest) if rest else estimator


def is_model(maker: Any) -> bool:
    return hasattr(maker, "fit") and not isinstance(maker, type)


def settings_of(estimator: Any) -> dict[str, Any]:
    return estimator.get_params(deep=True) if hasattr(estimator, "get_params") else {}


def _named(settings: dict[str, Any], name: str) -> list[str]:
    return [key for key in settings if key.rpartition("__")[2] == name]


def _is_parallel(key: str, settings: dict[str, Any]) -> bool:
    # None is one thread in scikit-learn, and every core in LightGBM and XGBoost.
    siblings = (key.removesuffix("n_jobs") + name for name in ("boosting_type", "booster"))
    if settings[key] is None:
        return any(sibling in settings for sibling in siblings)
    return bool(settings[key] != 1)


def _takes(maker: Any, key: str) -> bool:
    parameters = inspect.signature(maker).parameters
    open_ended = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    return key in parameters or (open_ended and "__" not in key)


def _revived(value: Any) -> Any:
    """Restores what JSON could not hold: infinity, and whole numbers as keys."""
    if isinstance(value, dict):
        return {int(key) if key.isdigit() else key: item for key, item in value.items()}
    return float(value.replace(".", "")) if value in (".inf", "-.inf", ".nan") else value


def recipes_for(source: ResolvedContract, rows: int) -> list[Recipe]:
    """Builds the recipe of each fitted candidate.

    Refuses a family, an import or a parameter that does not exist, before any fit.
    """
    fitted = {
        name: spec for name, spec in source.contract.candidates.items() if spec.module == "fitted"
    }
    return [_recipe(source, name, spec, rows) for name, spec in fitted.items()]


def _recipe(source: ResolvedContract, name: str, spec: CandidateSpec, rows: int) -> Recipe:
    design, task = source.contract.design, source.contract.data.task
    assert task is not None
    family = families(task, rows)[spec.family] if spec.family else None
    if family and not family.serves(task):
        fitting = [key for key, other in families(task, rows).items() if other.serves(task)]
        problem = f"the family '{spec.family}' cannot do a {task} task."
        raise source.error(f"candidates.{name}.family", problem, f"Use {', '.join(fitting)}.")
    params = _family_defaults(family, design.max_steps) | spec.params
    space = _without(family.space, spec.params) if family and not spec.search else spec.search
    tried = configurations(
        space, spec.budget or design.budget, design.seed, with_defaults=not spec.search
    )
    instance = source.objects.get(name)
    code = {}
    if spec.estimator and instance is None:
        _load_or_refuse(source, name, spec.estimator)
        code = code_behind(spec.estimator, source.folder)
    threshold = design.threshold if spec.threshold is None else spec.threshold
    recipe = Recipe(
        name, spec, task, family, params, space, tried, threshold, source.folder, instance, code
    )
    if family and spec.preprocess == "native" and family.preparation != "native":
        problem = f"the family '{spec.family}' takes no native categories."
        raise source.error(f"candidates.{name}.preprocess", problem, "Use scaled or encoded.")
    if spec.flag_missing is not None and not recipe.imputes:
        problem = "this model gets the missing values themselves."
        hint = "Leave it out, or set `preprocess` to scaled or encoded."
        raise source.error(f"candidates.{name}.flag_missing", problem, hint)
    if (
        not family
        and spec.preprocess == "none"
        and library_of(recipe.maker) in ("lightgbm", "xgboost")
    ):
        recipe = replace(recipe, is_bare_booster=True)
    _refuse_unknown_parameters(source, recipe)
    _refuse_missing_values(source, name, spec)
    return recipe


def _family_defaults(family: Family | None, max_steps: int) -> Configuration:
    if family is None:
        return {}
    if family.iterative or "max_iter" in family.defaults:
        return family.defaults | {
            "max_iter": min(max_steps, family.defaults.get("max_iter", max_steps))
        }
    return family.defaults


def _without(space: dict[str, Dimension], fixed: Configuration) -> dict[str, Dimension]:
    return {key: dimension for key, dimension in space.items() if key not in fixed}


def _load_or_refuse(source: ResolvedContract, name: str, reference: str) -> None:
    key = f"candidates.{name}.estimator"
    try:
        usercode.load(reference, source.folder)
    except ModuleNotFoundError as error:
        problem = source.error(key, f"'{reference}' needs '{error.name}', which is not installed.")
        raise EnvironmentFailure(problem.problem, "Install it, or mend the name.") from None
    except Exception as error:
        problem_text = f"cannot load '{reference}': {type(error).__name__}: {error}"
        hint = "Write an import path (lightgbm.LGBMClassifier) or file.py:function."
        raise source.error(key, problem_text, hint) from None


def _refuse_unknown_parameters(source: ResolvedContract, recipe: Recipe) -> None:
    reference = recipe.spec.estimator
    maker = recipe.family.estimator_class(recipe.task) if recipe.family else recipe.maker
    for section in ("params", "search"):
        for key in getattr(recipe.spec, section):
            known = _parameters_unless_taken(maker, key)
            if known is not None:
                place = f"candidates.{recipe.name}.{section}.{key}"
                problem = f"{reference or maker.__name__} has no parameter '{key}'."
                raise source.error(place, problem, suggest(key, known))


def _refuse_missing_values(source: ResolvedContract, name: str, spec: CandidateSpec) -> None:
    values = {f"params.{key}": value for key, value in spec.params.items()}
    values |= {f"search.{key}": dimension.values for key, dimension in spec.search.items()}
    for key, value in values.items():
        place = f"candidates.{name}.{key}"
        if repr(WITHHELD) in repr(value):
            problem = "its value was withheld from this copy of the contract."
            raise source.error(place, problem, "Run the original, or put the value back.")
        try:
            expanded(value)
        except InputError as error:
            raise source.error(place, error.problem, error.hint) from None


def _parameters_unless_taken(maker: Any, key: str) -> list[str] | None:
    if library_of(maker) == "lightgbm":
        known = lightgbm_parameters(maker if isinstance(maker, type) else type(maker))
        return None if key in known else known
    if isinstance(maker, type):
        return None if "__" in key or _takes(maker, key) else [*inspect.signature(maker).parameters]
    settings = settings_of(maker)
    return None if not settings or key in settings else list(settings)
