"""`threshold: {top: …}` flags a share or a count of the cases."""

import numpy as np
import pytest
from support.runs import report_of, run, scored_table


@pytest.mark.parametrize("top", [{"top": "10%"}, {"top": 100}, {"top": 5, "of": 50}])
def test_the_highest_scores_are_flagged(tmp_path, top):
    table = scored_table(1000, model=0.5)
    report = report_of(
        tmp_path,
        table,
        data={"id": "id"},
        design={"threshold": top},
        metrics={"primary": "precision", "secondary": ["recall"]},
        candidates={"model": {"column": "model"}},
    )
    found, metrics = table.nlargest(100, "model").y.sum(), report.candidates["model"].metrics
    assert metrics["precision"].score == pytest.approx(found / 100)
    assert metrics["recall"].score == pytest.approx(found / table.y.sum())


@pytest.mark.parametrize(("cost", "flagged"), [(-1, 100), (-9, 0)])
def test_the_baseline_flags_at_random_where_that_earns_more_than_no_action(tmp_path, cost, flagged):
    ran = run(
        tmp_path,
        scored_table(1000, model=0.5),
        design={"threshold": {"top": "10%"}},
        metrics={"primary": "net_value", "value": {"true_positive": 10, "flagged": cost}},
        candidates={"model": {"column": "model"}},
    )
    assert ran.report.baseline.metrics["net_value"].score == pytest.approx(
        flagged * (10 * ran.evidence.targets.truth.mean() + cost), rel=0.35
    )


@pytest.mark.parametrize(
    ("primary", "rate"),
    [("recall", 0.1), ("f1", 0.1), ("precision", 0.1), ("gini", 0.1), ("accuracy", 0), ("mcc", 0)],
)
def test_noise_does_not_beat_the_baseline_under_a_capacity(tmp_path, primary, rate):
    table = scored_table(4000).assign(noise=np.random.default_rng(1).random(4000))
    report = report_of(
        tmp_path,
        table,
        design={"threshold": {"top": "10%"}},
        metrics={"primary": primary, "secondary": ["selection_rate"]},
        candidates={"noise": {"column": "noise"}},
    )
    assert (report.baseline.score("selection_rate"), report.decision.selected) == (rate, None)


def test_the_baseline_keeps_to_the_capacity_where_most_cases_are_positive(tmp_path):
    report = report_of(
        tmp_path,
        scored_table(1000, model=0.5).assign(y=lambda f: 1 - f.y, model=lambda f: 1 - f.model),
        data={"positive": "1"},
        design={"threshold": {"top": "10%"}},
        metrics={"primary": "accuracy", "secondary": ["selection_rate"]},
        candidates={"model": {"column": "model"}},
    )
    assert report.baseline.score("selection_rate") == 0.1
