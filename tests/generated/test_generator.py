"""The generator covers what it claims, and its formulas are scikit-learn's."""

import ast
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import ks_2samp
from sklearn import metrics

from benchmarks.soak import formulas
from benchmarks.soak.covering import complete, covering, features_of, pairs_of
from benchmarks.soak.features import FEATURES, build


def is_valid(chosen):
    return all(
        any(
            all(chosen[other] in values for other, values in needs.items())
            for needs in FEATURES[name].values[value].needs
        )
        for name, value in chosen.items()
    )


def test_the_first_seeds_cover_every_valid_pair():
    first = [features_of(seed) for seed in range(len(covering()))]
    later = [features_of(seed) for seed in range(len(first), 1500)]
    covered = set().union(*map(pairs_of, first))
    choices = [(name, value) for name, each in FEATURES.items() for value in each.values]
    left_out = [
        dict(pair)
        for pair in combinations(choices, 2)
        if len(dict(pair)) == 2 and frozenset(pair) not in covered
    ]

    assert len(first) < 400
    assert all(map(is_valid, first + later))
    assert set().union(*covered) == set(choices)
    assert set().union(*map(pairs_of, later)) <= covered
    assert {"metric": "log_loss", "kind": "labels"} in left_out
    assert [pair for pair in left_out if complete(pair)] == []


def test_a_seed_always_gives_the_same_case():
    first, again, other = (build(seed, features_of(seed)) for seed in (900, 900, 901))
    assert first.contract == again.contract
    assert first.table.equals(again.table)
    assert not first.table.equals(other.table)


def test_it_imports_nothing_internal():
    imported = set()
    for path in Path(formulas.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported |= {getattr(node, "module", each.name) for each in node.names}
    assert {name for name in imported if name.startswith("faircmp")} == {"faircmp_report"}


def rows_of(classes):
    rng = np.random.default_rng(classes)
    weights = rng.integers(1, 5, 90).astype(float)
    if not classes:
        return formulas.Rows(rng.gamma(5, size=90), weights, rng.gamma(5, size=90), None, {}, 0)
    scores = rng.integers(1, 9, (90, classes))  # with ties
    scores = scores / scores.sum(axis=1, keepdims=True)
    truth, decided = rng.integers(0, classes, (2, 90))
    return formulas.Rows(
        truth, weights, decided, scores if classes > 2 else scores[:, 1], {}, classes
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_the_formulas_for_classes_are_those_of_scikit_learn(classes):
    r = rows_of(classes)
    decided, weighted = (r.y, r.decided), {"sample_weight": r.w}
    averaged = weighted | {"average": "binary" if classes == 2 else "macro"}
    ranked = r.y if classes == 2 else np.eye(classes)[r.y], r.scores
    expected = {
        "roc_auc": metrics.roc_auc_score(*ranked, **weighted),
        "average_precision": metrics.average_precision_score(*ranked, **weighted),
        "log_loss": metrics.log_loss(r.y, r.scores, **weighted),
        "accuracy": metrics.accuracy_score(*decided, **weighted),
        "balanced_accuracy": metrics.balanced_accuracy_score(*decided, **weighted),
        "precision": metrics.precision_score(*decided, **averaged),
        "recall": metrics.recall_score(*decided, **averaged),
        "f1": metrics.f1_score(*decided, **averaged),
        "f_beta@2": metrics.fbeta_score(*decided, beta=2, **averaged),
        "mcc": metrics.matthews_corrcoef(*decided, **weighted),
        "kappa": metrics.cohen_kappa_score(*decided, **weighted),
        "quadratic_kappa": metrics.cohen_kappa_score(*decided, weights="quadratic", **weighted),
    }
    if classes == 2:
        by_class = [np.repeat(r.scores[r.y == k], r.w[r.y == k].astype(int)) for k in (0, 1)]
        expected["ks"] = ks_2samp(*by_class, alternative="greater", method="asymp").statistic
        expected["brier"] = metrics.brier_score_loss(r.y, r.scores, **weighted)
        expected["specificity"] = metrics.recall_score(*decided, pos_label=0, **weighted)
    assert {name: formulas.score(name, r) for name in expected} == pytest.approx(expected)


def test_the_formulas_for_numbers_are_those_of_scikit_learn():
    r = rows_of(0)
    repeated = [np.repeat(values, r.w.astype(int)) for values in (r.y, r.decided)]
    expected = {
        "rmse": metrics.mean_squared_error(*repeated) ** 0.5,
        "r2": metrics.r2_score(*repeated),
        "mae": metrics.mean_absolute_error(*repeated),
        "median_ae": metrics.median_absolute_error(*repeated),
        "mape": metrics.mean_absolute_percentage_error(*repeated),
        "pinball@0.8": metrics.mean_pinball_loss(*repeated, alpha=0.8),
        "rmsle": metrics.mean_squared_log_error(*repeated) ** 0.5,
        "poisson_deviance": metrics.mean_poisson_deviance(*repeated),
        "gamma_deviance": metrics.mean_gamma_deviance(*repeated),
        "tweedie_deviance@1.5": metrics.mean_tweedie_deviance(*repeated, power=1.5),
    }
    assert {name: formulas.score(name, r) for name in expected} == pytest.approx(expected)
