"""`threshold: {top: …}` flags a share or a count of the cases."""

import pytest
from support.runs import report_of, scored_table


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
