"""Which configurations a budget buys."""

import itertools
import math
from typing import Any

import numpy as np

from faircmp_report.contract.candidates import Dimension

Configuration = dict[str, Any]
_LARGEST_LISTED_GRID = 100_000


def configurations(
    space: dict[str, Dimension], budget: int, seed: int, *, with_defaults: bool
) -> list[Configuration]:
    """The whole space if the budget covers it, else an even seeded sample. {} is the defaults."""
    if budget == 1 or not space:
        return [{}]
    space = dict(sorted(space.items()))  # scikit-learn's grid order, so that ties break alike
    rng = np.random.default_rng(seed)
    first: list[Configuration] = [{}] if with_defaults else []
    wanted = budget - len(first)
    grid = _grid(space)
    if grid is not None and len(grid) <= budget:
        return grid
    if grid is not None and all(dimension.values for dimension in space.values()):
        return first + [grid[i] for i in np.sort(rng.choice(len(grid), wanted, replace=False))]
    found: list[Configuration] = []
    for _ in range(100):  # whole numbers can collide, so a sample may need topping up
        for configuration in _latin_hypercube(space, wanted, rng):
            if configuration not in found and len(found) < wanted:
                found.append(configuration)
        if len(found) == wanted:
            break
    return first + found


def _is_whole(dimension: Dimension) -> bool:
    return isinstance(dimension.start, int) and isinstance(dimension.end, int)


def _grid(space: dict[str, Dimension]) -> list[Configuration] | None:
    if not all(dimension.values or _is_whole(dimension) for dimension in space.values()):
        return None
    axes = [d.values or range(int(d.start or 0), int(d.end or 0) + 1) for d in space.values()]
    if math.prod(len(axis) for axis in axes) > _LARGEST_LISTED_GRID:
        return None
    return [dict(zip(space, values, strict=True)) for values in itertools.product(*axes)]


def _latin_hypercube(
    space: dict[str, Dimension], count: int, rng: np.random.Generator
) -> list[Configuration]:
    places = {name: (rng.permutation(count) + rng.random(count)) / count for name in space}
    return [{name: _at(space[name], places[name][i]) for name in space} for i in range(count)]


def _at(dimension: Dimension, place: float) -> Any:
    if dimension.values:
        return dimension.values[int(place * len(dimension.values))]
    assert dimension.start is not None and dimension.end is not None
    start, end = dimension.start, dimension.end + _is_whole(dimension)
    value = start * (end / start) ** place if dimension.log else start + (end - start) * place
    return int(value) if _is_whole(dimension) else float(f"{value:.4g}")


def on_edge(chosen: Configuration, tried: list[Configuration]) -> list[str]:
    """Parameters whose chosen number is the lowest or the highest of at least three tried."""

    def is_number(value: Any) -> bool:
        return isinstance(value, int | float) and not isinstance(value, bool)

    def at_an_end(name: str) -> bool:
        values = [each[name] for each in tried if name in each]
        numbers = sorted({value for value in values if is_number(value)})
        if len(numbers) < 3 or not is_number(chosen[name]):
            return False
        # Nothing lies below a count of 1, and None stands for "no upper limit".
        lowest = chosen[name] == numbers[0] and not (numbers[0] == 1 and type(numbers[0]) is int)
        return lowest or (chosen[name] == numbers[-1] and None not in values)

    return [name for name in chosen if at_an_end(name)]
