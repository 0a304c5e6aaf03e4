"""Ways in which an estimator steps outside the treatment that all candidates share."""

from dataclasses import dataclass
from typing import Any

from faircmp_report.candidates.fitting.recipe import Recipe, settings_of
from faircmp_report.candidates.fitting.search import Configuration
from faircmp_report.candidates.fitting.weights import weight_argument
from faircmp_report.utils.digest import digest

_STOPPING = ("early_stopping", "early_stopping_rounds", "early_stopping_round")
_SEARCHING = ("param_grid", "param_distributions", "search_spaces", "Cs", "alphas")


@dataclass(frozen=True)
class Traits:
    """What a candidate does in its own way. The fields are those of `Training`."""

    seeds: list[int]
    own_stopping: bool
    searches_inside: bool
    takes_weights: bool


def traits_of(recipe: Recipe, configuration: Configuration, seeds: list[int]) -> Traits:
    estimator = recipe.build(configuration, seeds[0])
    settings = [(key.rpartition("__")[2], value) for key, value in settings_of(estimator).items()]
    holds_rows_back = any(
        key in _STOPPING and value not in (None, False, 0) for key, value in settings
    )
    own_limit = bool(recipe.family and recipe.family.iterative and "max_iter" in recipe.spec.params)
    return Traits(
        seeds=_seeds_used(recipe, configuration, seeds),
        own_stopping=holds_rows_back or own_limit or bool(recipe.spec.early_stopping),
        searches_inside=any(key in _SEARCHING for key, _ in settings),
        takes_weights=weight_argument(estimator) is not None,
    )


def _seeds_used(recipe: Recipe, configuration: Configuration, seeds: list[int]) -> list[int]:
    """Returns the shared seeds, unless the user's own `random_state` overrides them."""

    def states(seed: int) -> list[Any]:
        settings = settings_of(recipe.build(configuration, seed))
        return [value for key, value in settings.items() if key.endswith("random_state")]

    own = states(0)
    if own and own == states(1) and isinstance(own[-1], int):
        return [own[-1]]
    return seeds


def plain_settings(estimator: Any) -> str:
    """A digest of its hyperparameters that are numbers or text, wherever they were read from."""
    plain = (bool, int, float, str)
    return digest({k: repr(v) for k, v in settings_of(estimator).items() if isinstance(v, plain)})
