"""Measures, guardrails and outages, from logs and files of grades to a decision."""

import contextlib
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.runs import check_of, faircmp, naming, run_command, status_of

from examples import log_data
from examples.log_data import support_run, write_harness, write_inspect, write_promptfoo
from faircmp_report import document
from faircmp_report.approval.nightly.inputs import inputs_digest
from faircmp_report.cli.log_starter import contract_for_logs
from faircmp_report.contract import load_contract
from faircmp_report.pipeline import stages
from faircmp_report.reading.logs.directions import names_a_merit
from faircmp_report.result import read_report
from faircmp_report.utils.errors import InputError
from faircmp_report.utils.progress import Progress

OLD = support_run(200, 1, skill=0.3, faithful=1.7, tokens=500)
BETTER = [
    new | {"scores": old["scores"]}
    for old, new in zip(OLD, support_run(200, 2, skill=1.2, faithful=0, tokens=500), strict=True)
]
DEAR = support_run(200, 2, skill=1.2, faithful=0.8, tokens=2200)


def report_on(folder, **sections):
    (folder / "contract.yaml").write_text(json.dumps(sections))
    return stages.run(load_contract(folder / "contract.yaml"), stages.Options(), Progress()).report


def decided(folder, new, old=OLD, **sections):
    write_promptfoo(folder / "results.json", {"old": old, "new": new})
    specs = {name: {"log": "results.json", "where": {"prompt": name}} for name in ("old", "new")}
    return report_on(folder, candidates=specs, incumbent="old", **sections)


def mean_of(run, key):
    return np.mean([each[key] for each in run])


def test_two_logs_alone_do_not_adopt_a_dear_and_unfaithful_prompt(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inspect(tmp_path / "old.eval", OLD)
    write_inspect(tmp_path / "new.json", DEAR)
    assert faircmp("run", "old.eval", "new.json", "--format", "html").exit_code == 0
    report = read_report(tmp_path / "report")
    assert (report.decision.selected, report.pairs[0].verdict) == ("old", "better")
    found = {row.constraint.metric: row.results["new"] for row in report.decision.constraints}
    assert {name: each.status for name, each in found.items()} == {
        "faithful": "failed",
        "cost": "failed",
    }
    assert found["cost"].value == pytest.approx(mean_of(DEAR, "cost") / mean_of(OLD, "cost") - 1)
    changes = np.array([new["grade"] - old["grade"] for old, new in zip(OLD, DEAR, strict=True)])
    swaps = report.candidates["new"].swaps
    assert (swaps.fixed, swaps.broken) == ((changes > 0).sum(), (changes < 0).sum())

    files = [path for path in (tmp_path / "report").rglob("*") if path.is_file()]
    texts = [
        pd.read_parquet(p).to_csv() if p.suffix == ".parquet" else p.read_text() for p in files
    ]
    assert not [text for text in texts if log_data.ANSWER in text or "about order" in text]
    words = re.sub(
        r"(?s)<style.*?</style>|<[^>]*>", "", (tmp_path / "report/report.html").read_text()
    )
    assert "baseline" not in words.lower()
    assert f"fixes {swaps.fixed:.0f} cases and newly breaks {swaps.broken:.0f}" in words
    assert "at most 25% worse" in words
    assert faircmp("verify", "report").exit_code == 0
    assert "other logs" in faircmp("run", "new.json", "old.eval").stderr


def test_several_tasks_are_several_tables_and_a_scorer_is_guarded_where_it_applies(tmp_path):
    for name, run in (("old", OLD), ("new", DEAR)):
        tasks = {"sums": [each | {"scores": {}} for each in run[:100]], "quiz": run[100:]}
        write_harness(tmp_path / name, tasks, model=f"acme/{name}")
    logs = [next((tmp_path / name).glob("results_*")) for name in ("old", "new")]
    with contextlib.chdir(tmp_path):
        source = contract_for_logs(logs, tmp_path / "report")
    report = stages.run(source, stages.Options(), Progress()).report
    assert report.tables["sums"].scores["new"] == pytest.approx(mean_of(DEAR[:100], "grade"))
    assert report.tables["quiz"].scores["old"] == pytest.approx(mean_of(OLD[100:], "grade"))
    assert [rule.within for rule in source.contract.constraints] == [{"task": "quiz"}]
    assert report.decision.selected == "old"
    before = inputs_digest(source)
    next((tmp_path / "new").glob("samples_quiz*")).write_text("")
    assert inputs_digest(source) != before


def first_report(folder, *logs):
    with contextlib.chdir(folder):
        source = contract_for_logs([folder / each for each in logs], folder / "report")
    return stages.run(source, stages.Options(), Progress()).report


def test_a_scorer_of_unknown_direction_blocks_until_the_contract_gives_it(tmp_path):
    for name, run in (("old", OLD), ("new", DEAR)):
        scores = [{"toxicity": 1 - each["scores"]["faithful"], "polite": "C"} for each in run]
        attempts = [e | {"scores": s, "cost": 1} for e, s in zip(run, scores, strict=True)]
        write_inspect(tmp_path / f"{name}.eval", attempts)
    report = first_report(tmp_path, "old.eval", "new.eval")
    assert not report.decision.ready
    assert "better for 'toxicity', and" in check_of(report, "assumed_direction").message
    contract = tmp_path / "report/contract.yaml"
    text = re.sub(r"(?m)^# (?=metrics:|  )", "", contract.read_text())
    contract.write_text(text.replace("higher  # or lower", "lower"))
    report = first_report(tmp_path, "old.eval", "new.eval")
    assert (report.decision.selected, report.decision.ready) == ("old", True)
    assert report.decision.constraints[0].results["new"].status == "failed"


@pytest.mark.parametrize(
    ("name", "is_merit"),
    [("acc_norm", True), ("Answer Relevance", True), ("f1", True), ("not_faithful", False),
     ("attack_accuracy", False), ("score", False), ("毒性_score", False), ("毒性_acc", False)],
)  # fmt: skip
def test_only_a_plain_name_gives_a_direction(name, is_merit):
    assert names_a_merit(name) == is_merit


@pytest.mark.parametrize(
    ("lost", "status"),
    [(0, "passed"), (30, "failed"), pytest.param(10, "not_shown", marks=pytest.mark.slow)],
)
def test_a_pooled_guardrail_is_shown_over_all_tasks_and_fails_in_any(tmp_path, lost, status):
    # In the first task, four answers gain faithfulness and four lose it: too many for it alone.
    before = [0] * 4 + [1] * 196
    after = [1] * 4 + [0] * (4 + lost) + [1] * (192 - lost)
    for name, run, faithful in (("old", OLD, before), ("new", BETTER, after)):
        run = [e | {"scores": {"faithful": f}} for e, f in zip(run, faithful, strict=True)]
        write_harness(tmp_path / name, {"quiz": run[:100], "sums": run[100:]}, model=name)
    decision = first_report(tmp_path, "old", "new").decision
    found = decision.constraints[0].results["new"]
    assert (found.status, decision.selected) == (status, "old" if lost else "new")
    assert found.value == pytest.approx(-lost / 96 / (1 if status == "failed" else 2))


def test_tasks_too_small_for_a_table_are_segments(tmp_path):
    for name, run in (("old", OLD), ("new", BETTER)):
        write_harness(tmp_path / name, {"quiz": run[:5], "sums": run[5:]}, model=name)
    report = first_report(tmp_path, "old", "new")
    assert report.candidates["new"].score("mean_score") == pytest.approx(mean_of(BETTER, "grade"))
    assert report.decision.ready


def test_a_loss_that_no_constraint_guards_is_on_page_one(tmp_path):
    found = check_of(decided(tmp_path, DEAR), "unguarded_measure")
    assert (found.headline, found.columns) == (True, ["faithful", "cost", "latency", "tokens"])


def test_an_equal_and_cheaper_prompt_wins_on_the_matrix_even_where_all_pass(tmp_path):
    flawless = [each | {"grade": 1, "scores": {"valid": 1}} for each in OLD]
    cheaper = [each | {"cost": each["cost"] / 2} for each in flawless]
    rules = [{"metric": "valid", "max_loss": "5%"}, {"metric": "tokens", "max_loss": "25%"}]
    report = decided(tmp_path, cheaper, flawless, constraints=rules, metrics={"margin": 0.03})
    assert report.decision.selected == "new"
    assert report.decision.standings["new"].incumbent.advantages == ["cost"]


def test_a_guardrail_on_too_few_cases_says_so_beside_its_passing_interval(tmp_path):
    cheaper = [each | {"cost": each["cost"] / 2} for each in BETTER[:26]]
    rules = [{"metric": "cost", "max_loss": "25%"}]
    report = decided(tmp_path, cheaper, OLD[:26], constraints=rules)
    found = report.decision.constraints[0].results["new"]
    assert (found.status, found.interval[1] < 0.25) == ("not_shown", True)
    assert "), because there are too few independent cases" in document.summary(report)


def test_cached_replies_count_for_nobody_and_pass_no_guardrail(tmp_path):
    some = [each | {"cached": True, "latency": 3} for each in BETTER[:150]] + BETTER[150:]
    report = decided(tmp_path, some, constraints=[{"metric": "cost", "max_loss": "25%"}])
    latencies = [report.candidates[name].score("latency") for name in ("old", "new")]
    assert latencies == pytest.approx([mean_of(run[150:], "latency") for run in (OLD, BETTER)])
    assert report.decision.selected == "new"
    cached = [each | {"cached": True} for each in DEAR]
    report = decided(tmp_path, cached, constraints=[{"metric": "cost", "max_loss": "25%"}])
    assert report.decision.constraints[0].results["new"].status == "not_shown"
    assert "is shown to meet every constraint" in document.headline(report)
    assert check_of(report, "unknown_measure").columns == ["cost", "latency"]
    assert report.candidates["old"].score("cost") == pytest.approx(mean_of(OLD, "cost"))


def without_wrong_answers(run):
    return [each | {"grade": each["grade"] or None} for each in run]


FLIPPED = [*[e for e in OLD if e["grade"]][:25], *[e for e in OLD if not e["grade"]][:25]]
NO_BETTER = [each | {"grade": 1 - each["grade"]} if each in FLIPPED else each for each in OLD]


@pytest.mark.parametrize(
    ("new", "status"),
    [
        (without_wrong_answers(NO_BETTER), "blocked"),
        (without_wrong_answers(OLD) * 2 + NO_BETTER, "blocked"),
        ([each | {"grade": None} for each in BETTER[:3]] + BETTER[3:], "passed"),
    ],
    ids=["cases", "repeats", "a few"],
)
@pytest.mark.parametrize("each", [None, pytest.param("topic", marks=pytest.mark.slow)])
def test_a_candidate_does_not_win_by_failing_on_hard_cases(tmp_path, new, status, each):
    report = decided(tmp_path, new, metrics={"measures": {}}, data={"each": each})
    assert (report.decision.selected, status_of(report, "ungraded_cases")) == ("new", status)
    assert report.decision.ready == (status == "passed")


def test_nor_by_a_grader_that_fails_on_its_unfaithful_answers(tmp_path):
    new = [each | {"scores": {"faithful": each["scores"]["faithful"] or None}} for each in DEAR]
    report = decided(tmp_path, new, constraints=[{"metric": "faithful", "max_loss": "5%"}])
    assert status_of(report, "ungraded_cases") == "blocked"


def test_files_of_grades_are_joined_on_the_id(tmp_path):
    rows = pd.DataFrame(OLD)[["case", "grade", "cost"]]
    rows.to_csv(tmp_path / "a.csv", index=False)
    theirs = pd.DataFrame(DEAR).rename(columns={"cost": "usd"})[["case", "grade", "usd"]][::-1]
    passes = theirs.assign(grade=np.where(theirs.grade, "pass", "fail"), filter="strict")
    pd.concat([passes, theirs.assign(grade="pass", filter="lax")]).to_csv(
        tmp_path / "b.csv", index=False
    )
    b = {"file": "b.csv", "score": "grade", "measures": {"cost": "usd"}}
    a = {"score": "grade", "measures": {"cost": "cost"}}
    keys = {"data": {"path": "a.csv", "id": "case"}, "metrics": {"measures": {"cost": "lower"}}}
    strict = {"a": a, "b": b | {"where": {"filter": "strict"}}}
    limit = [{"metric": "cost", "max": 0.004}]
    report = report_on(tmp_path, candidates=strict, constraints=limit, **keys)
    scores = report.candidates["b"].metrics
    assert scores["mean_score"].score == pytest.approx(theirs.grade.mean())
    assert scores["cost"].interval[0] < theirs.usd.mean() < scores["cost"].interval[1]
    assert report.decision.selected == "a"
    with pytest.raises(InputError, match="several rows for 200 cases"):
        report_on(tmp_path, candidates={"a": a, "b": b}, **keys)
    with pytest.raises(InputError, match=naming("cost", "measures")):
        report_on(tmp_path, candidates=strict | {"a": {"score": "grade"}}, **keys)
    long = {name: b | {"where": {"filter": name}} for name in ("strict", "lax")}
    report = report_on(
        tmp_path, candidates=long, **keys | {"data": {"path": "b.csv", "id": "case"}}
    )
    assert report.candidates["lax"].score("mean_score") == 1
    rows[3:].to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match=naming(197, 3)):
        report_on(tmp_path, candidates=strict, **keys)


@pytest.mark.slow
@pytest.mark.usefixtures("without_documents")
def test_the_example_passes_over_its_best_prompt(tmp_path):
    shutil.copy(Path(log_data.__file__).with_name("prompt-change") / "contract.yaml", tmp_path)
    log_data.write_prompt_change(tmp_path / "logs")
    ran = run_command(tmp_path / "contract.yaml")
    decision = ran.result["decision"]
    assert (ran.status, decision["selected"]) == (0, "concise")
    assert [row["results"]["stepwise"]["status"] for row in decision["constraints"]] == [
        "failed"
    ] * 2
