import numpy as np
import pytest

from faircmp_report.task.kinds import task_of

BINARY, THREE = task_of("binary", ("yes", "no")), task_of("multiclass", ("2", "10", "9"))
NUMBERS, SCORED = task_of("regression"), task_of("scored")
TRUTH = np.array([0, 1, 1])


def test_classes_are_stratified_in_sorted_order_and_numbers_are_not():
    assert BINARY.stratify_by(TRUTH).tolist() == [1, 0, 0]
    assert THREE.stratify_by(TRUTH).tolist() == [0, 2, 2]
    assert NUMBERS.stratify_by(TRUTH) is None
    assert SCORED.stratify_by(TRUTH) is None


def test_a_fold_of_one_class_cannot_be_scored_but_one_of_equal_numbers_can():
    assert not BINARY.can_score(TRUTH[1:])
    assert NUMBERS.can_score(TRUTH[1:])
    assert THREE.class_sizes(TRUTH) == {"2": 1, "10": 2, "9": 0}


@pytest.mark.parametrize(
    ("number", "tasks"), [(0.3, [BINARY, NUMBERS, SCORED]), (-2, [NUMBERS, SCORED]), (np.nan, [])]
)
def test_which_numbers_a_baseline_may_give(number, tasks):
    every = (BINARY, THREE, NUMBERS, SCORED)
    assert [task for task in every if task.can_predict(np.array([number]))] == tasks


def test_an_error_is_a_distance_or_a_wrong_class():
    decided = np.array([2, 1, 0])
    assert NUMBERS.errors(TRUTH, decided).tolist() == [2, 0, 1]
    assert THREE.errors(TRUTH, decided).tolist() == [1, 0, 1]
