"""What must hold of any one run. Each invariant yields a sentence for each breach."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any
from xml.etree import ElementTree

from benchmarks.soak import backtests, delivered, graded, recalculation, series
from benchmarks.soak.product import Run, command

Invariant = Callable[[Run], Iterator[str]]


def records_in(value: Any, path: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """Every mapping inside a part of the result, with its path."""
    if isinstance(value, dict):
        yield path, value
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from records_in(inner, f"{path}.{key}".lstrip("."))


def intervals_hold_their_estimates(run: Run) -> Iterator[str]:
    for path, record in records_in(run.result):
        estimates = [record.get(key) for key in ("score", "difference", "value", "loss")]
        estimate = next((each for each in estimates if isinstance(each, float)), None)
        if record.get("interval") and estimate is not None:
            (low, high), slack = record["interval"], 1e-9 * max(1, abs(estimate))
            if not low - slack <= estimate <= high + slack:
                yield f"{path} is {estimate}, outside {record['interval']}"


def _incumbent_flags_nothing(run: Run) -> bool:
    """Such a model has no precision, so the run is rightly blocked and nothing can replace it."""
    record = run.records.get(run.case.contract.get("incumbent", ""), {})
    has_no_flags = bool(record.get("counts")) and record["counts"]["flagged"] == 0
    return has_no_flags and run.decision["primary"] == "precision"


def _keeps_a_model_that_is_no_better_than_none(run: Run) -> bool:
    decision = run.decision
    if decision["outcome"] != "keep_incumbent" or decision["baseline_score"] is None:
        return False
    sign = 1 if run.result["metrics"][decision["primary"]]["higher_is_better"] else -1
    kept = decision["standings"][decision["selected"]]["score"]
    return kept is not None and sign * (kept - decision["baseline_score"]) <= 0


def a_sound_table_is_not_blocked(run: Run) -> Iterator[str]:
    if _incumbent_flags_nothing(run):
        return
    due = {"beaten_by_constant"} if _keeps_a_model_that_is_no_better_than_none(run) else set()
    for check in run.result["checks"]:
        if check["status"] == "blocked" and check["code"] not in due:
            yield f"{check['code']}: {check['message']}"
    for name, record in run.result["candidates"].items():
        if record["status"] != "ok":
            yield f"{name} failed: {record['reason']}"


def identical_candidates_are_not_ranked_apart(run: Run) -> Iterator[str]:
    decision, records = run.decision, run.records
    for copy, original in run.case.copies.items():
        if records[copy]["metrics"] != records[original]["metrics"]:
            yield f"{copy} and {original} have different scores"
        points = [decision["scores"].get(name) for name in (copy, original)]
        if points[0] != points[1]:
            yield f"{copy} and {original} have the matrix scores {points}"
        for pair in run.result["pairs"]:
            if {pair["a"], pair["b"]} == {copy, original} and pair["verdict"] in (
                "better",
                "worse",
            ):
                yield f"{pair['a']} is called {pair['verdict']} than {pair['b']}"
        incumbent = run.case.contract.get("incumbent")
        if incumbent != original:
            if (copy in decision["shortlist"]) != (original in decision["shortlist"]):
                yield f"only one of {copy} and {original} is on the shortlist"
        elif decision["selected"] == copy and run.case.chosen["replace_if"] != "no_worse":
            yield f"{copy} replaces the incumbent, of which it is a copy"


def _room(run: Run, rule: dict[str, Any], values: list[float]) -> list[float]:
    """How far each value is on the good side of a limit or a guardrail."""
    if rule["max_loss"] is not None:
        sign = 1 if run.result["metrics"][rule["metric"]]["higher_is_better"] else -1
        return [sign * value + rule["max_loss"] for value in values]
    return [rule["max"] - v if rule["min"] is None else v - rule["min"] for v in values]


def constraints_follow_their_figures(run: Run) -> Iterator[str]:
    rows = run.decision["constraints"]
    if len(rows) != len(run.case.contract["constraints"]):
        yield f"{len(rows)} constraints are judged"
    for name, standing in run.decision["standings"].items():
        judged = [
            (row["constraint"], row["results"][name]) for row in rows if name in row["results"]
        ]
        for rule, found in judged:
            if name == run.case.contract.get("incumbent") and rule["max_loss"] is not None:
                continue
            figures = found["interval"] if rule["max_loss"] is not None else [found["value"]]
            if figures is None and found["value"] == 0 and run.case.copies:
                figures = [0]  # a copy of the incumbent loses nothing, and has no interval
            is_met = None not in (figures or [None]) and min(_room(run, rule, figures)) >= 0
            if is_met != (found["status"] == "passed"):
                yield f"{name} has {found} on {rule['metric']}"
        meets_all = all(found["status"] == "passed" for _, found in judged)
        if standing["score"] is not None and standing["eligible"] != meets_all:
            yield f"eligible is {standing['eligible']} for {name}"


def the_test_follows_its_intervals(run: Run) -> Iterator[str]:
    test, decision = run.result["test"], run.decision
    if test["status"] != "opened":
        return
    sign = 1 if run.result["metrics"][decision["primary"]]["higher_is_better"] else -1
    leads = {
        name: sorted(sign * end for end in lead["interval"])
        for name, lead in test["versus"].items()
        if lead["interval"] and not lead["withheld"]
    }
    behind = {name for name, (_, high) in leads.items() if high < 0}
    missed = any(
        found["interval"] and max(_room(run, row["constraint"], found["interval"])) < 0
        for row in test["limits"]
        for found in row["results"].values()
    )
    is_certain = missed or (test["expectation"] or {}).get("contradicted") or "baseline" in behind
    hurdle = decision["standings"][decision["selected"]]["incumbent"]
    had_to_win = hurdle and hurdle["by"] == "better" and run.case.chosen["replace_if"] != "no_worse"
    if behind and decision["incumbent_protected"] and had_to_win:
        is_certain = True
    if is_certain and not test["failed"]:
        yield f"it does not fail, with the leads {leads} and {missed=}"
    if test["failed"] and not (is_certain or behind or test["error"]):
        yield f"it fails for no reason, with the leads {leads}"
    if test.get("outcome") == "confirmed" and leads.get("baseline", [0])[0] <= 0:
        yield f"it confirms a choice with the leads {leads}"


def proven(run: Run) -> list[str]:
    """The eligible challengers that passed every hurdle that they met."""
    found = []
    for name, standing in run.decision["standings"].items():
        hurdles = list(filter(None, map(standing.get, ("baseline", "shuffled", "incumbent"))))
        is_challenger = name != run.case.contract.get("incumbent") and standing["eligible"]
        if is_challenger and standing["baseline"] and all(hurdle["passed"] for hurdle in hurdles):
            found.append(name)
    return found


def the_choice_follows_the_matrix(run: Run) -> Iterator[str]:
    for decision in (run.decision, *run.result["goals"].values()):
        points = {
            name: sum(row["weight"] * row["cells"][name]["value"] for row in decision["matrix"])
            for name in decision["shortlist"]
        }
        if points and points.get(decision["selected"], -math.inf) < max(points.values()) - 1e-9:
            yield f"{decision['selected']} is selected, with the points {points}"
        if points and decision["primary"] in decision["left_out"]:
            yield "the matrix leaves out the primary metric"
    stages = {standing["stage"] for standing in run.decision["standings"].values()}
    if run.case.chosen["shortlist"] == "all" and "outside_margin" in stages:
        yield "a candidate is outside the margin, though all are shortlisted"


def goals_follow_the_same_rule(run: Run) -> Iterator[str]:
    for name, goal in run.result["goals"].items():
        for key in ("outcome", "selected", "standings", "scores", "margin") * (name == "same"):
            if goal[key] != run.decision[key]:
                yield f"a goal that restates the contract differs in {key}"
        for who, standing in goal["standings"].items():
            if standing["score"] != run.records[who]["metrics"][goal["primary"]]["score"]:
                yield f"{who} has another score under the goal {name}"
        if goal["ready"] and not (
            run.decision["ready"] and goal["selected"] == run.decision["selected"]
        ):
            yield f"the goal {name} is ready, though its choice is not"


def the_choice_follows_the_hurdles(run: Run) -> Iterator[str]:
    outcome, selected = run.decision["outcome"], run.decision["selected"]
    incumbent = run.case.contract.get("incumbent")
    if outcome != {incumbent: "keep_incumbent", None: "none"}.get(selected, "adopt"):
        yield f"the outcome is {outcome}, with {selected} selected"
    if outcome != "adopt" and proven(run) and not _incumbent_flags_nothing(run):
        yield f"the outcome is {outcome}, though {proven(run)} passed every hurdle"
    if outcome == "adopt":
        standing = run.decision["standings"][selected]
        # An incumbent that misses a constraint is no hurdle.
        needed = [
            "baseline",
            "shuffled",
            *["incumbent"] * bool(run.decision["incumbent_protected"]),
        ]
        missed = [name for name in needed if standing.get(name) and not standing[name]["passed"]]
        if missed or not standing["eligible"]:
            yield f"{selected} is adopted, but missed {missed or 'a constraint'}"
        if selected not in run.decision["shortlist"]:
            yield f"{selected} is adopted from outside the shortlist"


def the_status_agrees_with_the_result(run: Run) -> Iterator[str]:
    test, decision, chosen = run.result["test"], run.decision, run.case.chosen
    blocked = any(check["status"] == "blocked" for check in run.result["checks"])
    can_open = chosen["draft"] == "no" and decision["selected"] and not blocked
    status = "none" if chosen["test"] == "none" else "opened" if can_open else "closed"
    if test["status"] != status:
        yield f"the test set is {test['status']}, not {status}"
    outcomes = {"confirmed", "unconfirmed", "failed"} if test["status"] == "opened" else {None}
    if test.get("outcome") not in outcomes or test["failed"] != (test.get("outcome") == "failed"):
        yield f"a test set that is {test['status']} has the outcome {test.get('outcome')}"
    is_sound = bool(decision["selected"]) and not blocked and not test["failed"]
    # A draft with no test set has nothing to wait for, so either answer is open to it.
    is_open = is_sound and status == "none" and chosen["draft"] == "yes"
    if not is_open and decision["ready"] != (is_sound and status != "closed"):
        yield f"ready is {decision['ready']}"
    if run.status == 3 and decision["ready"]:
        yield "the exit status is 3 for a document that is ready"
    if run.status == 0 and not decision["ready"] and chosen["draft"] == "no":
        yield "the exit status is 0 for a document that is not ready"


def the_summary_agrees_with_the_result(run: Run) -> Iterator[str]:
    test, decision, text = run.result["test"], run.decision, run.summary
    headline, status = text.split("\n\n")[1:3]
    blocked = any(check["status"] == "blocked" for check in run.result["checks"])
    stands = not blocked and not test["failed"]
    outcome, name = test.get("outcome"), re.escape(f"`{decision['selected']}`")
    declined = bool((test["expectation"] or {}).get("declined")) and not test["failed"]
    exactly_when = [
        (headline, rf"^Adopt {name}", stands and decision["outcome"] == "adopt"),
        (headline, rf"^Keep {name}", stands and decision["outcome"] == "keep_incumbent"),
        (headline, "^(Adopt no model|No model)", decision["outcome"] == "none"),
        (headline, "failed", test["failed"]),
        (
            headline,
            "subject to the test",
            stands and decision["selected"] and test["status"] == "closed",
        ),
        (status, r"^\*\*Ready for sign-off", decision["ready"]),
        (status, r"^\*\*Blocked", blocked),
        (text, r"\*\*Not confirmed by the test set", outcome == "unconfirmed"),
        (text, r"\*\*Worse on the test set", declined),
        (
            text,
            r"\*\*No test set|no separate one",
            test["status"] == "none" and decision["selected"],
        ),
    ]
    only_when = [
        (text, r"(?<!not )(passed the holdout|test (set|rows) confirm)", outcome == "confirmed"),
        (text, "test rows? stayed closed|to open them", test["status"] == "closed"),
        (headline, "no challenger is shown", not proven(run)),
        (headline, "is shown to beat", decision["baseline_score"] is not None),
        (headline, "trade-off", decision["matrix"]),
        (text, r"\b(nan|None|inf)\b(?! of)", False),
    ]
    for part, pattern, is_true in exactly_when + only_when:
        if not is_true and (said := re.search(pattern, part)):
            yield f"it wrongly says '{said[0]}': {headline} {status}"
    for part, pattern, is_true in exactly_when:
        if is_true and not re.search(pattern, part):
            yield f"it does not say '{pattern}': {headline} {status}"


def junit_agrees_with_the_status(run: Run) -> Iterator[str]:
    if run.status is None:
        return
    cases = ElementTree.parse(run.folder.parent / "junit.xml").findall("*/testcase")
    failed = [case.get("name") for case in cases if case.find("failure") is not None]
    listed = len(run.result["checks"]) + len(run.decision["constraints"]) + 1
    if len(cases) != listed + (run.decision["selected"] is None):
        yield f"there are {len(cases)} test cases"
    if (run.status == 3 and not failed) or (run.decision["ready"] and failed):
        yield f"the exit status is {run.status}, with the failures {failed}"


def verify_agrees(run: Run) -> Iterator[str]:
    status, said = command("verify", run.folder)
    if status:
        yield said.strip()


INVARIANTS: list[Invariant] = [
    recalculation.scores_equal_an_independent_calculation,
    recalculation.no_constant_beats_the_default_baseline,
    recalculation.evidence_holds_the_given_predictions,
    recalculation.decisions_follow_the_threshold,
    recalculation.splits_keep_units_and_time_apart,
    series.folds_are_the_users_and_see_no_later_outcome,
    graded.measures_equal_an_independent_calculation,
    graded.grades_from_elsewhere_score_alike,
    *backtests.INVARIANTS,
    delivered.predict_repeats_the_test_predictions,
    intervals_hold_their_estimates,
    a_sound_table_is_not_blocked,
    identical_candidates_are_not_ranked_apart,
    constraints_follow_their_figures,
    the_choice_follows_the_hurdles,
    the_choice_follows_the_matrix,
    goals_follow_the_same_rule,
    the_test_follows_its_intervals,
    the_status_agrees_with_the_result,
    the_summary_agrees_with_the_result,
    junit_agrees_with_the_status,
]
