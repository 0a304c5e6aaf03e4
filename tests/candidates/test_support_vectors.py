import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.svm import SVC, SVR

from faircmp_report.candidates.fitting.support_vectors import _doubtful, quicken


@pytest.mark.parametrize(
    ("model", "classes", "scale"),
    [
        (SVC(), 2, 1),
        (SVC(C=10, gamma=0.5), 4, 1),
        (SVC(decision_function_shape="ovo"), 3, 1e6),
        (SVC(gamma=1.0), 2, 1e6),
        (SVC(kernel="poly"), 2, 1),
        (SVR(), 9, 1),
        (SVR(epsilon=99), 9, 1),
    ],
)
def test_it_gives_libsvms_values_keeps_ties_and_is_stored_plain(model, classes, scale):
    rng = np.random.default_rng(0)
    rows, y = rng.normal(5, size=(150, 4)) * scale, rng.integers(classes, size=150)
    asked = np.tile(np.r_[rows[:20] + 0.1, rng.normal(5, size=(17, 4)) * scale], (3, 1))
    quicken(quick := clone(model))
    plain, quick = model.fit(rows, y), clone(quick).fit(rows, y)
    stored = pickle.loads(pickle.dumps(quick))
    method = "predict" if isinstance(model, SVR) else "decision_function"
    expected, found, again = (getattr(each, method)(asked) for each in (plain, quick, stored))
    assert type(stored) is type(plain) is not type(quick)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-11)
    np.testing.assert_array_equal(again, expected)
    np.testing.assert_array_equal(found, np.concatenate([found[:37]] * 3))


@pytest.mark.parametrize("seed", range(8))
def test_a_fit_on_the_whole_kernel_is_libsvms_own_bit_for_bit(seed):
    rng = np.random.default_rng(seed)
    rows = np.c_[rng.normal(size=(700, 1 + seed)), rng.integers(2, size=(700, 5 * seed))]
    rows[:100] = rows[100:200]
    y = np.digitize(rows[:, 0] + rng.normal(size=700), [0, 1, 2][: 1 + seed % 3])
    weights = [None, rng.uniform(0.2, 3, 700), None, rng.poisson(2, 700)][seed % 4]
    model = SVR(C=3) if seed > 5 else SVC(C=1 + seed, class_weight=[None, "balanced"][seed % 2])
    quicken(quick := clone(model), fit=True)
    plain, quick = model.fit(rows, y, weights), quick.fit(rows, y, weights)
    stored = pickle.loads(pickle.dumps(quick))
    assert type(stored) is type(plain)
    for part in ("support_", "support_vectors_", "dual_coef_", "intercept_", "n_iter_"):
        np.testing.assert_array_equal(getattr(stored, part), getattr(plain, part))
    np.testing.assert_array_equal(stored.predict(rows), plain.predict(rows))


def test_the_kernel_values_that_could_round_either_way_are_found():
    below = np.random.default_rng(0).uniform(0.001, 1, 50).astype(np.float32)
    middle = (below.astype(float) + np.nextafter(below, np.float32(2))) / 2
    values = np.r_[middle * (1 - 5e-13), middle * (1 + 5e-13), middle * (1 + 1e-11), below]
    np.testing.assert_array_equal(_doubtful(values), np.arange(100))
