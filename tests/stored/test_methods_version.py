"""A signed run outlives changes of method and new fields, and its scores are still checked."""

import json
import re
import shutil
from pathlib import Path

import pytest
from support.approval import faircmp, result_of

from faircmp_report.approval.fields import without_later_fields
from faircmp_report.evidence import scoreboard
from faircmp_report.result import Report, read_report
from faircmp_report.result import report as result_format

RELEASED = sorted(Path(__file__).parent.glob("format-*"))


@pytest.fixture(params=RELEASED, ids=lambda folder: folder.name)
def stored(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "stored", symlinks=True))


@pytest.fixture
def later_methods(monkeypatch):
    """A release whose intervals are others."""
    summarise = scoreboard.summarise
    monkeypatch.setattr(scoreboard, "summarise", lambda estimate, _: summarise(estimate, 0.5))
    monkeypatch.setattr(result_format, "METHODS_VERSION", result_format.METHODS_VERSION + 1)


def test_another_version_of_the_methods_is_no_mismatch(stored, later_methods):
    said = faircmp("verify", "report", "--trust", "signer.pem", "--require-approval").stdout
    assert f"version {result_of(Path('report')).get('methods_version', 1)}" in said


def test_its_scores_are_recomputed_all_the_same(stored, later_methods):
    result = result_of(Path("report"))
    name, metric = result["decision"]["selected"], result["decision"]["primary"]
    score = result["candidates"][name]["metrics"][metric]
    score["score"] += 0.01
    score["folds"] = [*score["folds"][1:], 0.123]
    result["test"]["metrics"][name][metric]["score"] += 0.01
    Path("report/result.json").write_text(json.dumps(result))
    said = faircmp("verify", "report", status=3).stdout.splitlines()
    from_evidence = " ".join(line for line in said if "evidence" in line)
    named = set(re.findall(r"\w+(?:\.\w+)+", from_evidence))
    assert named >= {
        f"candidates.{name}.metrics.{metric}.score",
        f"test.metrics.{name}.{metric}.score",
    }
    assert any(".folds" in key for key in named)


def test_a_new_result_records_todays_version_and_an_old_one_has_the_first(later_methods):
    old = read_report(RELEASED[0] / "report")
    assert (old.format, old.methods_version) == (1, 1)
    new = Report(**{k: v for k, v in old if k not in ("format", "methods_version")})
    assert (new.format, new.methods_version) == (3, result_format.METHODS_VERSION)


def test_only_fields_that_a_later_release_added_are_left_out():
    stored = {"pairs": [{"p": 1}], "goals": {}}
    as_read = {"pairs": [{"p": 1, "new": None}], "goals": {}, "newer": []}
    again = {"pairs": [{"p": 2, "new": 3}], "goals": {"cheap": 4}, "newer": [5]}
    kept = {"pairs": [{"p": 2}], "goals": {"cheap": 4}}
    assert without_later_fields(again, stored, as_read) == kept
