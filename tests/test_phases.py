"""The two phases of a run can be called apart."""

import pytest
from sklearn.metrics import roc_auc_score
from support.runs import scored_table, write_contract

from faircmp_report.contract import load_contract
from faircmp_report.pipeline import phases
from faircmp_report.utils.progress import Progress


def test_the_test_set_opens_only_in_the_second_phase_and_for_the_given_choice(tmp_path):
    frame = scored_table(900, best=0.2, simple=1)
    frame[600:].to_csv(tmp_path / "test.csv", index=False)
    contract = write_contract(
        tmp_path,
        frame[:600],
        design={"test": "test.csv"},
        candidates={name: {"column": name} for name in ("best", "simple")},
        goals={"legal": {"constraints": [{"requirement": "Gives reasons", "met_by": "simple"}]}},
    )
    options = phases.Options()
    with phases.develop(load_contract(contract), options, Progress()) as development:
        assert development.assessment.decision.selected == "best"
        assert not list(tmp_path.glob("faircmp-ledger/*-opening.json"))
        report = phases.conclude(development, development.assessment.goals["legal"], options).report
    assert (report.decision.selected, list(report.test.metrics)) == (
        "simple",
        ["simple", "baseline"],
    )
    expected = roc_auc_score(frame.y[600:], frame.simple[600:])
    assert report.test.metrics["simple"]["roc_auc"].score == pytest.approx(expected)
