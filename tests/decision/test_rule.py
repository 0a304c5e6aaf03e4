import numpy as np
import pandas as pd
import pytest
from support.runs import report_of, scored_table

from faircmp_report.utils.errors import InputError

# `twin` and `good` differ by far less than the margin; `poor` is clearly behind.
TABLE = scored_table(3000, good=0.3, twin=0.3, poor=2).assign(
    twin=lambda f: (f.good + np.random.default_rng(1).normal(0, 0.01, 3000)).clip(0.001, 0.999),
    band=np.resize(["new", "old", "old"], 3000),
)
CLEAR, OPAQUE = ({"ratings": {"interpretability": level}} for level in ("high", "low"))


@pytest.fixture
def decide(tmp_path):
    def decision(candidates, table=TABLE, **sections):
        specs = {name: {"column": name} | keys for name, keys in candidates.items()}
        return report_of(
            tmp_path, table, candidates=specs, **{"metrics": {"secondary": []}} | sections
        )

    return decision


def stages(report):
    return {name: standing.stage for name, standing in report.decision.standings.items()}


def test_the_matrix_chooses_only_within_the_margin(decide):
    report = decide(
        {"good": OPAQUE, "twin": {"ratings": {"interpretability": "medium"}}, "poor": CLEAR}
    )
    assert stages(report) == {"good": "outscored", "twin": "selected", "poor": "outside_margin"}
    auc = report.candidates["twin"].score("roc_auc")
    assert report.decision.scores["twin"] == pytest.approx(
        (5 * (auc - 0.5) / 0.005 + 10 * 0.5) / 45
    )
    assert "latency_p50_ms" in report.decision.left_out
    assert [pair.within_margin for pair in report.pairs] == [True, False, False]


def test_with_everyone_shortlisted_a_choice_shown_worse_is_flagged(decide):
    rule = {
        "shortlist": "all",
        "criteria": {"roc_auc": {"weight": 1, "best": 1}, "interpretability": 1},
    }
    decision = decide({"good": OPAQUE, "poor": CLEAR}, decision=rule).decision
    assert (decision.selected, decision.leader, decision.worse_than_leader) == (
        "poor",
        "good",
        True,
    )
    gap = decision.matrix[0].cells["good"].value - decision.matrix[0].cells["poor"].value
    tie_weight = {"interpretability": gap / (1 + gap), "roc_auc": 1 / (1 + gap)}
    assert decision.flip.tie_weight == pytest.approx(tie_weight[decision.flip.criterion])


def test_another_candidate_changes_no_matrix_score(decide):
    two = decide({"good": OPAQUE, "twin": CLEAR}).decision.scores
    three = decide({"good": OPAQUE, "twin": CLEAR, "poor": {}}).decision.scores
    assert two == three


def test_an_exact_tie_goes_to_the_simpler_model(decide):
    sizes = {"a": 900, "b": 20, "c": 400}
    decision = decide(
        {n: {"column": "good", "declared": {"parameters": p}} for n, p in sizes.items()}
    ).decision
    assert (decision.selected, decision.tie) == ("b", True)


@pytest.mark.parametrize(
    "constraint",
    [
        {"metric": "latency_p99_ms", "max": 20},
        {"rating": "vendor_support", "min": "medium"},
        {"requirement": "Gives reasons", "met_by": ["poor"]},
    ],
)
def test_constraints_come_first_and_an_unknown_value_meets_no_limit(decide, constraint):
    known = {"declared": {"latency_p99_ms": 14}, "ratings": {"vendor_support": "medium"}}
    report = decide({"good": {}, "poor": known}, constraints=[constraint])
    assert stages(report) == {"good": "ineligible", "poor": "selected"}
    assert report.decision.leader == "poor"


@pytest.mark.parametrize(
    ("candidates", "outcome", "by"),
    [
        ({"poor": {}, "good": {}}, "adopt", "better"),
        ({"good": OPAQUE, "twin": CLEAR}, "adopt", "no_worse_and_higher_matrix"),
        ({"good": CLEAR, "twin": OPAQUE}, "keep_incumbent", None),
        ({"good": OPAQUE, "poor": CLEAR}, "keep_incumbent", None),
    ],
)
def test_a_challenger_must_earn_its_place(decide, candidates, outcome, by):
    incumbent, challenger = candidates
    decision = decide(candidates, incumbent=incumbent).decision
    assert (decision.outcome, decision.standings[challenger].incumbent.by) == (outcome, by)
    assert decision.selected == (challenger if by else incumbent)


def test_an_unproven_rival_with_a_better_mean_does_not_shut_out_a_proven_one(decide):
    rng = np.random.default_rng(3)
    y, error, other = rng.normal(100, 30, 400), rng.normal(0, 10, 400), rng.normal(size=400)
    other *= 0.93 * error.std() / other.std()
    table = pd.DataFrame({"y": y, "old": y + error, "new": y + 0.95 * error, "vendor": y + other})
    report = decide({name: {} for name in ("old", "new", "vendor")}, table, incumbent="old")
    assert stages(report) == {
        "old": "incumbent",
        "new": "selected",
        "vendor": "not_above_incumbent",
    }
    assert (report.decision.leader, report.decision.shortlist) == ("vendor", ["new"])


@pytest.mark.parametrize("column", ["twin", "good"])
@pytest.mark.parametrize(
    ("old", "new", "advantages"),
    [
        ({"latency_p50_ms": 10}, {"latency_p50_ms": 9}, []),
        ({"latency_p50_ms": 0.9}, {"latency_p50_ms": 0.3}, []),
        ({"latency_p50_ms": 10}, {"latency_p50_ms": 2}, ["latency_p50_ms"]),
        ({"size_bytes": 10**8}, {"size_bytes": 10**6}, ["size_bytes"]),
    ],
)
def test_no_worse_takes_a_material_advantage_in_cost(decide, column, old, new, advantages):
    usual = {"latency_p50_ms": 5}
    candidates = {
        "old": {"column": "good", "declared": usual | old},
        "new": {"column": column, "declared": usual | new},
    }
    limit = [{"metric": "latency_p50_ms", "max": 20}]
    decision = decide(candidates, incumbent="old", constraints=limit).decision
    assert decision.standings["new"].incumbent.advantages == advantages
    assert decision.selected == ("new" if advantages else "old")


@pytest.mark.parametrize(
    ("rule", "selected"), [({}, "squashed"), ({"criteria": {"roc_auc": 1, "brier": 1}}, "good")]
)
def test_another_metric_is_a_reason_only_where_the_contract_weighs_it(decide, rule, selected):
    table = TABLE.assign(squashed=0.4 + TABLE.good / 5)  # the same ranking, badly calibrated
    sections = {"incumbent": "squashed", "metrics": {"secondary": ["brier"]}, "decision": rule}
    assert decide({"squashed": {}, "good": {}}, table, **sections).decision.selected == selected


@pytest.mark.parametrize(("challenger", "selected"), [("twin", "twin"), ("poor", "good")])
def test_a_routine_retrain_need_only_be_no_worse(decide, challenger, selected):
    candidates, rule = {"good": CLEAR, challenger: OPAQUE}, {"replace_if": "no_worse"}
    assert decide(candidates, incumbent="good", decision=rule).decision.selected == selected


def test_the_same_grades_on_a_few_cases_are_not_shown_to_be_no_worse(tmp_path):
    frame = pd.DataFrame({"a": [0, 1] * 25, "b": [0, 1] * 25})
    sections = {"data": {"target": None}, "incumbent": "a", "decision": {"replace_if": "no_worse"}}
    report = report_of(tmp_path, frame, candidates={n: {"score": n} for n in "ab"}, **sections)
    assert report.decision.selected == "a"


@pytest.mark.parametrize(
    ("declared", "selected"), [({}, "good"), ({"latency_p99_ms": 500}, "poor")]
)
def test_the_incumbent_loses_its_protection_only_by_a_known_miss(decide, declared, selected):
    candidates = {"good": {"declared": declared}, "poor": {"declared": {"latency_p99_ms": 5}}}
    limit = [{"metric": "latency_p99_ms", "max": 20}]
    assert decide(candidates, incumbent="good", constraints=limit).decision.selected == selected


def test_a_guardrail_is_passed_failed_or_not_shown(decide):
    table = TABLE.assign(
        harms_new=TABLE.good.where(TABLE.band == "old", 1 - TABLE.good),
    )
    table["unsure"] = scored_table(3000, _=0, unsure=2).unsure
    rule = {"metric": "roc_auc", "in": {"band": "new"}, "max_loss": 0.001}
    report = decide(
        {n: {} for n in ("poor", "good", "harms_new", "unsure")},
        table,
        incumbent="poor",
        constraints=[rule],
    )
    found = {name: each.status for name, each in report.decision.constraints[0].results.items()}
    assert found == {
        "poor": "passed",
        "good": "passed",
        "harms_new": "failed",
        "unsure": "not_shown",
    }
    assert [record.eligible for record in report.candidates.values()] == [True, True, False, False]


def test_an_undefined_primary_says_why_and_is_not_ranked(decide):
    report = decide({"good": {}, "twin": {"threshold": 1}}, metrics={"primary": "precision"})
    assert report.candidates["twin"].metrics["precision"].undefined == "nothing is flagged"
    assert stages(report) == {"good": "selected", "twin": "undefined"}
    assert report.baseline.score("precision") == pytest.approx(TABLE.y.mean())


def test_the_default_margin_of_an_error_is_a_share_of_the_best(decide):
    report = decide({"good": {}, "poor": {}}, metrics={"primary": "brier", "secondary": []})
    best = ((TABLE.good - TABLE.y) ** 2).mean()
    assert report.decision.margin == pytest.approx(0.01 * best)
    (pair,) = report.pairs
    assert (pair.a, pair.verdict) == ("good", "better")
    assert pair.difference == pytest.approx(best - ((TABLE.poor - TABLE.y) ** 2).mean())
    assert pair.interval[0] < pair.difference < pair.interval[1] < 0


@pytest.mark.parametrize(
    ("sections", "expected"),
    [
        ({"metrics": {"primary": "roc_acu"}}, "Did you mean 'roc_auc'"),
        (
            {"metrics": {"primary": "rmse"}, "data": {"task": "binary"}},
            "does not suit a binary task",
        ),
        ({"metrics": {"primary": "net_value"}}, "metrics.value"),
        ({"incumbent": "god"}, "Did you mean 'good'"),
        ({"constraints": [{"metric": "recall", "max_loss": 0.1}]}, "there is none"),
        ({"decision": {"criteria": {"interpretabilty": 5}}}, "Did you mean 'interpretability'"),
        ({"decision": {"criteria": {"f1": 0}}}, "no criterion has any weight"),
        ({"baseline": {"constant": "maybe"}}, "cannot be predicted"),
        ({"design": {"threshold": {"tune": "f1"}}}, "no rows to tune a threshold on"),
        ({"accept": [{"check": "target_leek", "because": "Known."}]}, "Did you mean 'target_leak'"),
    ],
)
def test_a_name_that_means_nothing_is_refused(decide, sections, expected):
    with pytest.raises(InputError, match=expected):
        decide({"good": {}}, **sections)
