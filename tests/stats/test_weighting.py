"""The weighted matrix and its sensitivity, and the effective size of weighted rows."""

import numpy as np
import pandas as pd
from pytest import approx

from faircmp_report.shift.reweighting import recent_weights
from faircmp_report.stats.weighting import (
    anchored,
    effective_rows,
    first_rank_shares,
    smallest_flip,
)

WEIGHTS = np.array([0.5, 0.3, 0.2])
VALUES = np.array([[0.9, 0.4, 0.5], [0.7, 0.8, 0.6], [0.5, 0.6, 1.0]])


def test_anchored_scores_by_hand():
    models = [(0.941, 10), (0.943, 12), (0.850, 11)]
    scores = [0.6 * anchored(auc, 0.8, 1) + 0.4 * anchored(ms, 50, 0) for auc, ms in models]
    assert scores == approx([0.743, 0.733, 0.462])


def test_anchors_can_be_logarithmic():
    values = [anchored(ms, 10_000, 100, log=True) for ms in (10, 100, 1000, 10_000, 1e6)]
    assert values == approx([1.5, 1, 0.5, 0, -1])


def test_the_smallest_flip_by_hand():
    assert smallest_flip(VALUES, WEIGHTS, 1) == (1, approx(2 / 9), 0)
    assert smallest_flip(VALUES[1:], WEIGHTS, 0) == (2, approx(1 / 3), 1)


def test_no_weight_flips_a_winner_that_is_ahead_on_everything():
    assert smallest_flip(np.array([VALUES[1], VALUES[1] - 0.1]), WEIGHTS, 0) is None


def test_first_places_near_the_declared_weights():
    shares = first_rank_shares(VALUES, WEIGHTS, np.zeros(3, bool), 0)
    assert shares == approx([0.246, 0.680, 0.074], abs=0.02)


def test_a_lead_of_one_rating_level_is_lost_when_either_rating_moves():
    values = np.array([[0.90, 1.0], [0.91, 0.5]])
    # The first stays ahead if it keeps "high" and the other does not rise, or if both fall.
    expected = 3 / 4 * 3 / 4 + 1 / 4 * 1 / 4
    shares = first_rank_shares(values, np.array([0.5, 0.5]), np.array([False, True]), 0)
    assert shares[0] == approx(expected, abs=0.02)


def test_reweighting_two_strata_to_an_even_mix():
    assert effective_rows(np.repeat([0.625, 2.5], [80, 20])) == approx(64)
    sides = (pd.DataFrame({"x": np.repeat(["a", "b"], n)}) for n in ([800, 200], [500, 500]))
    assert recent_weights(*sides)[[0, -1]] == approx([0.625, 2.5], rel=0.01)
