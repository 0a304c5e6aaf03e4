"""One declaration is all that a check needs."""

import runpy
from pathlib import Path

import pytest
from support import runs

from faircmp_report.checks import registry
from faircmp_report.checks.context import CLASSES, AfterScoring, BeforeFitting
from faircmp_report.checks.registry import blocked, check, not_applicable, passed, warning
from faircmp_report.result.checks import TITLES


@pytest.fixture
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_DECLARED", dict(registry.declarations()))
    registry.declarations.cache_clear()
    yield
    registry.declarations.cache_clear()


def test_the_manual_s_table_is_current():
    command = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "update_checks.py"))
    page = command["PAGE"].read_text(encoding="utf-8")
    assert command["updated"](page) == page, "Run `python docs/update_checks.py`."


def test_one_function_adds_a_check_that_is_run_and_can_be_accepted(tmp_path, own_registry):
    check("open_to_reason", AfterScoring)(lambda run: blocked(f"It chose {run.selected}."))
    check("strict", AfterScoring, acceptable=False)(lambda run: blocked("No evidence."))
    check("of_classes", BeforeFitting, CLASSES)(lambda run: 1 / 0)
    frame = runs.regression_table(200).eval("model = 1000 + 300 * a")
    accept = [{"check": code, "because": "It is known."} for code in ("open_to_reason", "strict")]
    report = runs.report_of(
        tmp_path, frame, candidates={"model": {"column": "model"}}, accept=accept
    )

    assert [each.code for each in report.checks if each.code in TITLES] == list(TITLES)
    assert {each.code: each.status for each in report.checks if each.code not in TITLES} == {
        "of_classes": "not_applicable",
        "open_to_reason": "accepted",
        "strict": "blocked",
    }
    assert runs.check_of(report, "open_to_reason").message == "It chose model."


@pytest.mark.parametrize(
    ("findings", "kept"),
    [
        ([passed("a"), blocked("b"), warning("c")], "bc"),
        ([not_applicable("a"), passed("b"), passed("c")], "b"),
        ([not_applicable("a"), not_applicable("b")], "a"),
    ],
)
def test_a_finding_hides_a_pass_and_a_pass_hides_not_applicable(own_registry, findings, kept):
    declared = check("several", BeforeFitting)(lambda run: findings)
    assert "".join(each.message for each in declared.run(None)) == kept
