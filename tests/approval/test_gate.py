"""`--expect`, `--junit` and `--no-record`."""

from xml.etree import ElementTree

import pytest
from support.approval import faircmp, result_of, scored_rows, write_contract

pytestmark = pytest.mark.usefixtures("without_documents")
LIMITS = [{"metric": "roc_auc", "min": 0.8}, {"metric": "roc_auc", "min": 0.8}]


def gate(folder, *options, status=0, **keys):
    keys = {"design": {"test": 0.25}} | keys
    if not (folder / "rows.csv").exists():
        scored_rows().to_csv(folder / "rows.csv", index=False)
    junit = ["--junit", folder / "out/junit.xml"]
    contract = write_contract(folder, **keys)
    return faircmp("run", contract, "--format", "html", *junit, *options, status=status)


def cases(folder):
    """Each case's outcome by its name. The totals must be those of the cases."""
    root = ElementTree.parse(folder / "out/junit.xml").getroot()
    found = {case.get("name"): case[0].tag for case in root.findall("testsuite/testcase")}
    totals = [int(root.get(key)) for key in ("tests", "failures", "errors", "skipped")]
    outcomes = list(found.values())
    assert totals == [len(found), *map(outcomes.count, ("failure", "error", "skipped"))]
    return found


def failures(folder):
    return [name for name, outcome in cases(folder).items() if outcome == "failure"]


def ledger(folder):
    return {path: path.read_bytes() for path in folder.glob("faircmp-*/**/*.json")}


def test_a_worse_challenger_fails_the_gate_and_a_better_one_passes(tmp_path):
    keys = {"incumbent": "sharp", "constraints": LIMITS, "title": "<a> & \x01"}
    said = gate(tmp_path, "--draft", "--expect", "blunt", status=3, **keys).stderr
    assert "Expected blunt to be chosen. Keep sharp" in said
    assert failures(tmp_path) == [
        "blunt is chosen, and nothing blocks it",
        "ROC AUC at least 0.8",
        "ROC AUC at least 0.8 (2)",
    ]
    assert cases(tmp_path)["holdout test"] == "skipped"
    gate(tmp_path, "--expect", "sharp", **keys | {"incumbent": "blunt"})
    found, checks = cases(tmp_path), result_of(tmp_path / "report")["checks"]
    assert (failures(tmp_path), found["holdout test"]) == ([], "system-out")
    assert len(found) == 1 + len(checks) + len(LIMITS) + 1
    skipped = {check["code"] for check in checks if check["status"] == "not_applicable"}
    assert skipped == {name for name, outcome in found.items() if outcome == "skipped"}


def test_a_blocked_draft_fails_the_gate(tmp_path):
    scored_rows(skills=(12, 0.7)).to_csv(tmp_path / "rows.csv", index=False)
    assert "cannot go ahead" in gate(tmp_path, "--draft", "--expect", "sharp", status=3).stderr
    assert failures(tmp_path)[1:] == ["near_perfect"]


def test_a_draft_does_not_hide_that_its_choice_failed_the_test(tmp_path):
    scored_rows(skills=(-1, 0.7), start=400).to_csv(tmp_path / "test.csv", index=False)
    gate(tmp_path, status=3, design={"test": "test.csv"})
    assert failures(tmp_path) == ["holdout test"]
    gate(tmp_path, "--no-record", "--expect", "sharp", status=3, design={"test": "test.csv"})
    assert failures(tmp_path)[1:] == ["holdout test"]


def test_a_slip_in_the_name_costs_no_test_set_and_leaves_no_old_result(tmp_path):
    gate(tmp_path, "--draft", "--expect", "sharp")
    before = ledger(tmp_path)
    assert "Did you mean 'sharp'" in gate(tmp_path, "--expect", "shapr", status=2).stderr
    assert (list(cases(tmp_path).values()), ledger(tmp_path)) == (["error"], before)


def test_another_tools_results_are_not_replaced(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/junit.xml").write_text("<testsuites/>")
    assert "not a file that --junit wrote" in gate(tmp_path, status=2).stderr
    assert (tmp_path / "out/junit.xml").read_text() == "<testsuites/>"


def test_no_record_only_reads_the_ledger_and_keeps_to_its_split(tmp_path):
    assert "does not hold this split" in gate(tmp_path, "--no-record", status=2).stderr
    gate(tmp_path, "--draft")
    before = ledger(tmp_path)
    answer = [{"check": "earlier_rejection", "because": "Mended."}]
    said = gate(tmp_path, "--no-record", constraints=LIMITS, accept=answer).stdout
    assert "--no-record" in said and "--no-record" in (tmp_path / "report/summary.md").read_text()
    result = result_of(tmp_path / "report")
    assert (result["test"]["status"], result["data"]["test_rows"]) == ("closed", 100)
    for share in (0, 0.1):
        gate(tmp_path, "--no-record", status=2, design={"test": share})
    gate(tmp_path, "--no-record", "--reopen", "Why not", status=2)
    assert ledger(tmp_path) == before
