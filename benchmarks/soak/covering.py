"""Chooses each seed's features. The first seeds cover every valid pair; the rest are drawn."""

import random
from collections.abc import Callable
from functools import cache
from itertools import combinations

from benchmarks.soak.features import FEATURES

Choice = tuple[str, str]  # a feature and its value
Pair = frozenset[Choice]
_Rank = Callable[[dict[str, str], str, str], object]


def pairs_of(chosen: dict[str, str]) -> set[Pair]:
    return set(map(frozenset, combinations(chosen.items(), 2)))


def features_of(seed: int) -> dict[str, str]:
    return dict(covering()[seed]) if seed < len(covering()) else drawn(seed, {})


def drawn(seed: int, fixed: dict[str, str]) -> dict[str, str]:
    """Random values beside the fixed ones, which may each name several."""
    rng = random.Random(seed)
    chosen = complete(fixed, lambda _, name, value: _lot(rng, name, value))
    if chosen is None:
        raise ValueError(f"No valid contract has {fixed}.")
    return chosen


@cache
def covering() -> list[dict[str, str]]:
    """Each contract starts from a pair that is left, and takes in as many more as it can."""
    rng, covered, found = random.Random(0), set(), []
    choices = [(name, value) for name, each in FEATURES.items() for value in each.values]
    pairs = [(a, b) for a, b in combinations(choices, 2) if a[0] != b[0]]
    rng.shuffle(pairs)

    def rank(chosen: dict[str, str], name: str, value: str) -> tuple[int, float]:
        known = sum(frozenset((other, (name, value))) in covered for other in chosen.items())
        return known, _lot(rng, name, value)

    for pair in pairs:
        if frozenset(pair) not in covered and (chosen := complete(dict(pair), rank)):
            found.append(chosen)
            covered |= pairs_of(chosen)
    return found


def complete(fixed: dict[str, str], rank: _Rank = lambda *_: 0) -> dict[str, str] | None:
    """A valid value for every feature, the lowest in rank first; None if there is none."""
    left = {name: frozenset(each.values) for name, each in FEATURES.items()}
    left |= {name: frozenset(values.split()) for name, values in fixed.items()}
    chosen = _search({}, left, rank)
    return chosen and {name: chosen[name] for name in FEATURES}


def _lot(rng: random.Random, name: str, value: str) -> float:
    """The lowest of these falls to each value in proportion to its weight."""
    return rng.expovariate(FEATURES[name].values[value].weight)


def _search(
    chosen: dict[str, str], left: dict[str, frozenset[str]], rank: _Rank
) -> dict[str, str] | None:
    def urgency(name: str) -> tuple[bool, bool, int]:
        # A dead end shows soonest among the features that others have limited.
        size = len(FEATURES[name].values)
        return len(left[name]) == 1, len(left[name]) < size, size

    if len(chosen) == len(FEATURES):
        return chosen
    name = max((name for name in FEATURES if name not in chosen), key=urgency)
    for value in sorted(sorted(left[name]), key=lambda value: rank(chosen, name, value)):
        for needs in FEATURES[name].values[value].needs:
            limited = {other: left[other] & values for other, values in needs.items()}
            after = left | limited | {name: frozenset([value])}
            if all(limited.values()) and (found := _search(chosen | {name: value}, after, rank)):
                return found
    return None
