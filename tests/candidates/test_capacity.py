"""`threshold: {top: …}` flags a share or a count of the cases."""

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
