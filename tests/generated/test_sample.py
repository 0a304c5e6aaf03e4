"""The start of `make soak`. `python -m benchmarks.soak --replay SEED` shows a failure in full."""

import pytest

from benchmarks.soak.covering import features_of
from benchmarks.soak.trial import try_seed

# An own metric that reads columns takes as long as ten other contracts.
SEEDS = [seed for seed in range(20) if features_of(seed)["metric"] != "own_shortfall"]
SEEDS += [730]  # a count, as in `lift@60`, beside rows that wait for their labels


@pytest.mark.parametrize("seed", SEEDS)
def test_no_invariant_is_broken(seed):
    assert try_seed(seed).broken == {}
