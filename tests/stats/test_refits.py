"""The allowance for learners whose fits vary with their training rows."""

import numpy as np
import pytest
from support.boards import contrast_of, numbers

from faircmp_report.splits.plan import SplitPlan
from faircmp_report.splits.rule import SplitRule

CASES = numbers(np.zeros(200))
PLAN = SplitPlan("shuffled", tuple(SplitRule(CASES).folds(np.arange(200), 5, 0, 3)), 3)
ERRORS = np.random.default_rng(0).uniform(1, 2, 200)


def against_flawless(errors):
    return contrast_of("mae", CASES, errors, np.zeros(600), PLAN)


def test_predictions_that_no_refit_changes_get_no_allowance():
    found = against_flawless(ERRORS[PLAN.rows])
    assert (found.refit_se, found.cautious.se) == (0, found.se)


def test_it_is_the_variance_that_other_fits_do_not_reproduce():
    luck = np.random.default_rng(1).uniform(0, 0.3, 15)
    by_repeat = np.zeros((3, 200))
    for place, fold in enumerate(PLAN.folds):
        by_repeat[place // 5, fold.scored] = ERRORS[fold.scored] + luck[place]
    own, other = (
        [by_repeat[(j // 5 + step) % 3, f.scored].mean() for j, f in enumerate(PLAN.folds)]
        for step in (0, 1)
    )
    variance = np.var(own, ddof=1)
    unshared = variance - np.clip(np.cov(own, other)[0, 1], 0, None)
    found = against_flawless(ERRORS[PLAN.rows] + np.repeat(luck, 40))
    assert found.se**2 == pytest.approx(variance * (1 / 15 + 1 / 4))
    assert found.cautious.se**2 == pytest.approx(found.se**2 + 2 / 4 * unshared)
    assert unshared > variance / 2
