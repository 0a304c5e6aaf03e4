"""What a user's own metric is given."""

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics as sk
from support.boards import binary, numbers
from support.runs import binary_table, scored_table

from faircmp_report import compare
from faircmp_report.metrics import own_calls
from faircmp_report.metrics.own import own_metric
from faircmp_report.predictions import Output
from faircmp_report.task.targets import Targets
from faircmp_report.utils.errors import InputError
from faircmp_report.utils.progress import Progress

RNG = np.random.default_rng(0)
TWO = binary(RNG.random(200) < 0.3)
GRADES = Targets("multiclass", tuple(map(str, range(1, 11))), np.resize(np.arange(10), 200))
GUESS = (GRADES.truth + RNG.integers(-2, 3, 200)).clip(0, 9)


@pytest.mark.parametrize(
    ("function", "needs", "assumed"),
    [
        (lambda y, y_pred: 2 * sk.roc_auc_score(y, y_pred) - 1, "ranking", False),
        (lambda y, y_pred: y[np.argsort(-y_pred)[: len(y) // 3]].mean(), "ranking", False),
        (lambda y, y_pred: sk.log_loss(y, y_pred), "probability", False),
        (lambda y, y_pred: sk.f1_score(y, y_pred), "decision", False),
        (lambda y, y_pred: (10 * (y > y_pred) + (y < y_pred)).mean(), "decision", False),
        (lambda y, y_pred: (y == y_pred.round()).mean(), "decision", False),
        (lambda y, y_pred: ((y - y_pred) ** 2).mean(), "decision", True),
        (lambda y, y_pred: (y * y_pred).sum() / y.sum(), "decision", True),
        (lambda y, y_prob: ((y - y_prob) ** 2).mean(), "probability", False),
    ],
)
def test_two_classes(function, needs, assumed):
    metric = own_metric("m.py:f", function, TWO)
    assert (metric.needs, metric.input_is_assumed) == (needs, assumed)


def kappa(y_true, y_pred):
    return sk.cohen_kappa_score(y_true, y_pred, weights="quadratic")


def costly_tens(ten):
    return lambda y_true, y_pred: ((y_true != y_pred) * (1 + 4 * (y_true == ten))).mean()


@pytest.mark.parametrize(
    ("function", "on_numbers"),
    [
        (kappa, kappa),
        (lambda y, y_pred: abs(y - y_pred).mean(), sk.mean_absolute_error),
        (costly_tens("10"), costly_tens(10)),
        (costly_tens(10), costly_tens(10)),
    ],
)
def test_grades_come_as_the_function_reads_them(function, on_numbers):
    found = own_metric("m.py:f", function, GRADES).score(GRADES, Output("label", GUESS))
    assert found == approx(on_numbers(GRADES.truth + 1, GUESS + 1))


def test_a_deviance_is_accepted_on_a_target_with_zeros():
    metric = own_metric("m.py:f", sk.mean_poisson_deviance, numbers(RNG.poisson(0.5, 100)))
    assert not metric.higher_is_better


def test_a_slow_metric_reports_progress(monkeypatch):
    said, progress = [], Progress()
    progress.say = said.append
    scorer = own_metric("m.py:slow", sk.accuracy_score, TWO).scorer(TWO, TWO.truth)
    monkeypatch.setattr(own_calls, "SECONDS_BETWEEN_NOTICES", 0)
    with own_calls.reporting_slow_metrics(progress):
        scorer(np.ones((2, 200)))
    scorer(np.ones((2, 200)))
    assert [line.split()[1] for line in said] == ["slow", "slow"]


def test_functions_read_columns_and_may_only_describe(tmp_path, monkeypatch):
    def missed(y_true, y_pred, columns):
        return (columns["amount"].to_numpy() * (y_true > y_pred)).mean()

    def flag_rate(y_true, y_pred):
        return y_pred.mean()

    monkeypatch.chdir(tmp_path)
    missed.columns, table = ["amount"], scored_table(200, p=1).assign(amount=RNG.random(200))
    contract = {"data": {"target": "y"}, "candidates": {"m": {"column": "p"}}}
    result = compare(contract | {"metrics": {"secondary": [flag_rate, missed]}}, table)
    names = {info.label: name for name, info in result.metrics.items()}
    expected = (table.amount * table.y * (table.p <= 0.5)).mean()
    assert result.candidates["m"].score(names["missed"]) == approx(expected)
    assert result.contract.decision.criteria.keys() & set(names.values()) == {
        "roc_auc",
        names["missed"],
    }
    assert "missed" in (result.save("out", ["html"])[0].parent / "report.html").read_text()
    with pytest.raises(InputError, match="only describes"):
        compare(contract | {"metrics": {"primary": flag_rate}}, table)


def test_a_lambda_tunes_a_model_in_a_worker_process(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    contract = {
        "data": {"target": "y"},
        "design": {"folds": 2, "repeats": 1, "inner_folds": 2, "budget": 2},
        "metrics": {"primary": lambda y, y_pred: (y == y_pred).mean(), "secondary": "accuracy"},
        "candidates": ["logistic"],
    }
    result = compare(contract, binary_table(), jobs=1)
    model = result.candidates["logistic"]
    assert model.score(result.decision.primary) == approx(model.score("accuracy"))
