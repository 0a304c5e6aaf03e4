"""The shared search answers as scikit-learn does, or stands aside."""

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from faircmp_report.candidates.fitting.context import Prepared
from faircmp_report.candidates.fitting.neighbours import Neighbours
from faircmp_report.splits.plan import Fold
from faircmp_report.task.targets import Targets

CLASSES = {"binary": ("a", "b"), "multiclass": ("a", "b", "c"), "regression": ()}
TRIED = [{"n_neighbors": k, "weights": w} for k in (1, 2, 7, 30) for w in ("uniform", "distance")]


def shared_search(task, features, truth, tried=TRIED):
    fold = Fold(np.arange(80), np.arange(80, 90))
    context = SimpleNamespace(targets=Targets(task, CLASSES[task], truth), on_fit=lambda: None)
    recipe = SimpleNamespace(
        spec=SimpleNamespace(family="knn"), params={}, configurations=tried, fixed_threshold=None
    )
    return Neighbours.on(context, recipe, Prepared(fold, None, features[:80], features[80:]))


@pytest.mark.parametrize("task", CLASSES)
@pytest.mark.parametrize("columns", [3, 20])  # a tree, and brute force
@pytest.mark.parametrize("ties", ["none", "copies", "grid"])
def test_it_equals_a_search_for_each_k(task, columns, ties):
    answered = 0
    for seed in range(5):
        rng = np.random.default_rng(seed)
        features = rng.normal(size=(90, columns))
        truth = rng.integers(0, len(CLASSES[task]) or 50, 90)
        if ties == "copies":
            features[:12], truth[:9] = features[12:24], truth[12:21]
        features = (3 * features).round() if ties == "grid" else features
        search = shared_search(task, features, truth)
        for settings in TRIED:
            if (found := search.output(settings)) is None:
                continue
            answered += 1
            kind = KNeighborsClassifier if CLASSES[task] else KNeighborsRegressor
            plain = kind(**settings).fit(features[:80], truth[:80])
            assert found.decided == pytest.approx(plain.predict(features[80:]), abs=1e-12)
            if CLASSES[task]:
                expected = plain.predict_proba(features[80:])[
                    :, 1 if task == "binary" else slice(3)
                ]
                assert found.scores == pytest.approx(expected, abs=1e-12)
    assert answered == 40 if ties == "none" else answered >= 20


@pytest.mark.parametrize("other", [{"p": 1}, {"n_neighbors": 79}, {"n_neighbors": 2.5}])
def test_any_other_setting_takes_the_plain_path(other):
    features, truth = np.zeros((90, 2)), np.zeros(90)
    assert shared_search("regression", features, truth, [TRIED[0], TRIED[0] | other]) is None
