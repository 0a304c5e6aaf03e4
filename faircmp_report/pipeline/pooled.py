"""Assembles the result of one decision over several tables from the tables' own."""

import datetime
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeVar

from faircmp_report.contract import Contract
from faircmp_report.contract.canonical import canonical
from faircmp_report.contract.goals import for_goal
from faircmp_report.contract.several import folders_of
from faircmp_report.decision.assessment import Assessment
from faircmp_report.decision.several import Judged, PooledDecision, decide_over
from faircmp_report.holdout.judging import is_blocked, is_ready
from faircmp_report.holdout.pooled import pooled_test
from faircmp_report.pipeline.choice_facts import facts_of
from faircmp_report.result import Report
from faircmp_report.result.candidate import CandidateResult, Threshold
from faircmp_report.result.data import STRADDLING, Check, ComparisonControl, DataSummary, Exclusion
from faircmp_report.result.holdout import Revisions, SinceApproval
from faircmp_report.result.insight import Confusion, Overfitting
from faircmp_report.result.report import BASELINE, Digests, decision_digest
from faircmp_report.result.tables import Lead, TableResult
from faircmp_report.stats.contrast import Contrast
from faircmp_report.utils.digest import digest
from faircmp_report.utils.wording import series

FAILED_TABLE = "failed_table"
_CONTROLS_GRAVEST_FIRST = ("not_met", "unknown", "declared", "verified")
_Item = TypeVar("_Item")
_Leads = Mapping[str, Mapping[str, Contrast]]  # by rival and table


class PooledTable(NamedTuple):
    """A table's result, and the assessment that it was made from."""

    report: Report
    assessment: Assessment


def common_decision(
    contract: Contract, tables: Mapping[str, Assessment], correlation: float
) -> PooledDecision:
    judged = {name: Judged(each.evidence, each.decision) for name, each in tables.items()}
    return decide_over(contract, judged, correlation)


def conclusions(
    contract: Contract,
    tables: Mapping[str, PooledTable],
    failed: Collection[str],
    correlation: float,
) -> dict[str, Any]:
    """Gives the fields of the report that follow from the tables, which `verify` repeats.

    `failed` names the tables that could not be compared.
    """
    reports = {name: each.report for name, each in tables.items()}
    own = {name: each.assessment for name, each in tables.items()}
    made = common_decision(contract, own, correlation)
    main, evidence, metrics = made.decision, made.pooled.evidence, made.pooled.metrics
    checks, test = _checks(reports, failed), pooled_test(contract, made, reports)
    if test.closed_because == "no_choice" and is_blocked(checks):
        test = test.model_copy(update={"closed_because": "blocked"})
    watched = filter(None, (report.test.monitoring for report in reports.values()))
    ready, goals = is_ready(main, checks, test) and not any(m.refutes(main) for m in watched), {}
    for goal in contract.goals:
        if all(goal in each.goal_evidence for each in own.values()):
            judged = {n: Judged(a.goal_evidence[goal], a.goals[goal]) for n, a in own.items()}
            theirs = decide_over(for_goal(contract, goal), judged, correlation)
            is_same = theirs.decision.selected == main.selected
            goals[goal] = theirs.decision.model_copy(update={"ready": ready and is_same})
            metrics = metrics | {k: v for k, v in theirs.pooled.metrics.items() if k not in metrics}
    folders = folders_of([*tables, *failed])
    focus, scored = _focus(made), [n for n, s in main.standings.items() if s.score is not None]
    leads = {n: made.pooled.by_table(focus, n) for n in scored if focus and n != focus}
    results = {n: _table(n, report, folders[n], made, leads) for n, report in reports.items()}
    return {
        "metrics": metrics,
        "ratios": [key for key, scale in made.pooled.scales.items() if scale.as_ratios],
        "candidates": {
            name: CandidateResult(
                **dict(record)
                | _shared_facts(name, [r.candidates[name] for r in reports.values()], made),
                eligible=main.standings[name].eligible,
            )
            for name, record in evidence.candidates.items()
        },
        "baseline": CandidateResult(**dict(evidence.baseline)),
        "pairs": made.pairs,
        "decision": main.model_copy(update={"ready": ready}),
        "goals": goals,
        "checks": checks,
        "test": test,
        "finalists": list(filter(None, dict.fromkeys([_focus(made), contract.incumbent]))),
        "tables": results | {name: TableResult(status="failed") for name in failed},
    }


def compose(
    contract: Contract,
    tables: Mapping[str, PooledTable],
    failed: Collection[str],
    correlation: float,
    **facts: Any,
) -> Report:
    """Makes the whole's report. `facts` are those of its fields that no table knows."""
    reports = {name: each.report for name, each in tables.items()}
    first, concluded = (
        next(iter(reports.values())),
        conclusions(contract, tables, failed, correlation),
    )
    digests = digests_of(contract, reports, concluded)
    revisions = [report.revisions for report in reports.values()]
    changed = dict.fromkeys(part for each in revisions for part in each.changed_after_results)
    return Report(
        title=str(contract.title),
        created=datetime.datetime.now(datetime.UTC).replace(microsecond=0),
        fingerprint=digests.fingerprint,
        digests=digests,
        command=first.command,
        contract=contract,
        defaults=first.defaults,
        data=_data([report.data for report in reports.values()]),
        splits=first.splits,
        table_correlation=correlation,
        pareto={},
        fairness=_controls(reports),
        revisions=Revisions(
            designs_seen=max(each.designs_seen for each in revisions),
            changed_after_results=list(changed),
            since_approval=_since_approval(revisions),
        ),
        environment=first.environment,
        **concluded | facts,
    )


def _since_approval(tables: list[Revisions]) -> SinceApproval | None:
    """Gives the last approval, with the inputs that any table has added or removed since."""
    found = [each.since_approval for each in tables if each.since_approval]
    inputs = {
        key: list(dict.fromkeys(name for each in found for name in getattr(each, key)))
        for key in ("inputs_added", "inputs_removed")
    }
    return max(found, key=lambda e: e.approved_on).model_copy(update=inputs) if found else None


def digests_of(
    contract: Contract, reports: Mapping[str, Report], concluded: Mapping[str, Any]
) -> Digests:
    of_tables = {
        key: digest({name: getattr(report.digests, key) for name, report in reports.items()})
        for key in ("data", "splits", "predictions")
    }
    decided = decision_digest(concluded["decision"], concluded["test"])
    return Digests(contract=digest(canonical(contract)), decision=decided, **of_tables)


def _shared_facts(
    name: str, records: list[CandidateResult], made: PooledDecision
) -> dict[str, Any]:
    """Gives what holds of a candidate in every table, as the tables publish it."""
    first = records[0]
    training = first.training and first.training.model_copy(
        update={"steps": None, "warnings": [], "hidden_blanks": [], "tuning": None}
    )
    model = first.model if len({r.model and r.model.sha256 for r in records}) == 1 else None
    fits = {
        key: made.pooled.primary.typical(name, [getattr(r.overfitting, key, None) for r in records])
        for key in Overfitting.model_fields
    }
    return {
        "declared": first.declared,
        "confusion": _added_up([record.confusion for record in records]),
        "training": training,
        "model": model,
        "threshold": first.threshold and Threshold(policy=first.threshold.policy),
        "overfitting": None if None in fits.values() else Overfitting.model_validate(fits),
    }


def _added_up(tables: list[Confusion]) -> Confusion:
    """Sums confusion matrices, if every table has one over the same classes."""
    classes = list(tables[0])
    if any(set(each) != set(classes) for each in tables):
        return {}
    return {a: {p: sum(t[a].get(p, 0) for t in tables) for p in classes} for a in classes}


def _focus(made: PooledDecision) -> str | None:
    """Names the candidate that the others are compared with: the choice, or else the best."""
    decision = made.decision
    known = [decision.selected, decision.leader, *(pair.a for pair in made.pairs)]
    return next((n for n in known if n and decision.standings[n].score is not None), None)


def _table(
    name: str, report: Report, folder: str, made: PooledDecision, leads: _Leads
) -> TableResult:
    decision, test, chosen = report.decision, report.test, str(made.decision.selected)
    names, confidence = list(made.decision.standings), report.contract.metrics.confidence
    sign = 1 if report.metrics[decision.primary].higher_is_better else -1
    scores = {each: decision.standings[each].score for each in names}
    eligible = [each for each in names if decision.standings[each].eligible]
    eligible.sort(key=lambda each: (-sign * (scores[each] or 0), each != decision.leader))
    best, beats = next(iter(eligible), None), partial(made.pooled.is_shown_better, name)
    record = report.candidates.get(chosen, report.baseline)
    losses = {c: i.loss for c, i in record.importance.items() if (i.interval or (i.loss,))[0] > 0}
    failures: dict[Any, object] = {
        "no_score": test.error,
        "baseline": test.behind,
        "validation": test.expectation and test.expectation.contradicted,
        "constraint": any(row.results[chosen].status == "failed" for row in test.limits),
    }
    return TableResult(
        status="blocked" if is_blocked(report.checks) else "ok",
        folder=folder,
        fingerprint=report.fingerprint,
        rows=report.data.rows,
        test_rows=report.data.test_rows,
        scores=scores,
        baseline=decision.baseline_score,
        alone=decision.common.alone if decision.common else decision.selected,
        best=best,
        tied=[each for each in eligible[1:] if not beats(eligible[0], each)],
        ineligible=[each for each in names if each not in eligible and scores[each] is not None],
        better=[each for each in eligible if beats(each, chosen)],
        below_baseline=[each for each in names if beats(BASELINE, each)],
        relies_on=max(losses, key=losses.__getitem__, default=None),
        overtaken_by=record.overtaken.by if record.overtaken else None,
        leads={
            rival: Lead(
                difference=each[name].difference + 0.0,
                interval=each[name].interval(confidence) if each[name].varies else None,
            )
            for rival, each in leads.items()
        },
        test_failures=[reason for reason, found in failures.items() if found],
        test_closed_because=test.closed_because,
        test_outcome=test.outcome,
        test_declined=bool(test.expectation and test.expectation.declined),
        test_scores={each: found[decision.primary] for each, found in test.metrics.items()},
        test_versus=test.versus,
        model_sha256=report.model.sha256 if report.model else None,
        monitoring=test.monitoring,
        **facts_of(report),
    )


def _grouped(
    found: Iterable[tuple[str, _Item]], key: Callable[[_Item], Any]
) -> list[dict[str, _Item]]:
    """Groups what the tables found, keeping each table's first item of a kind."""
    groups: dict[Any, dict[str, _Item]] = {}
    for table, item in found:
        groups.setdefault(key(item), {}).setdefault(table, item)
    return list(groups.values())


def _quoting(group: Mapping[str, Check] | Mapping[str, ComparisonControl], total: int) -> str:
    """Quotes the first table's message, and says in which tables the same was found."""
    (first, item), *others = group.items()
    is_same = all(each.message == item.message for _, each in others)
    where = "every table" if len(group) == total > 1 else series((f"'{n}'" for n in group), 4)
    example = "" if is_same else f", as in '{first}'"
    return f"In {where}{example}: {item.message}"


def _checks(reports: Mapping[str, Report], failed: Collection[str]) -> list[Check]:
    found = [(name, check) for name, report in reports.items() for check in report.checks]
    findings = [each for each in found if each[1].status not in ("passed", "not_applicable")]
    merged = []
    for group in _grouped(findings, lambda c: (c.code, c.status, c.headline, *c.columns)):
        told = {"message": _quoting(group, len(reports)), "tables": list(group)}
        merged.append(next(iter(group.values())).model_copy(update=told))
    quiet = {check.code for _, check in found if check.status == "passed"}
    quiet -= {check.code for check in merged}
    passed = [
        Check(code=code, status="passed", message="No table has this finding.")
        for code in dict.fromkeys(check.code for _, check in found if check.code in quiet)
    ]
    return [*map(failed_table, failed), *merged, *passed]


def failed_table(name: str) -> Check:
    message = (
        f"The table '{name}' is missing or could not be compared, so nothing is known of any model "
        "there. `faircmp check` gives the cause. Mend the table, or leave it out in `tables` or "
        "`data.where`."
    )
    return Check(code=FAILED_TABLE, status="blocked", message=message, tables=[name])


def _controls(reports: Mapping[str, Report]) -> list[ComparisonControl]:
    """Gives each control as it stands in the tables where it is weakest."""
    found = [(name, item) for name, report in reports.items() for item in report.fairness]
    controls = []
    for group in _grouped(found, lambda item: item.code):
        status = min((each.status for each in group.values()), key=_CONTROLS_GRAVEST_FIRST.index)
        weakest = {name: each for name, each in group.items() if each.status == status}
        doubted = dict.fromkeys(name for each in weakest.values() for name in each.candidates)
        told = {"message": _quoting(weakest, len(reports)), "candidates": list(doubted)}
        controls.append(next(iter(weakest.values())).model_copy(update=told))
    return controls


def _data(tables: list[DataSummary]) -> DataSummary:
    """Adds up the tables' rows. Columns and classes are described in each table's own result."""
    sizes: dict[str, Any] = {
        key: sum(getattr(data, key) for data in tables)
        for key in ("rows", "development_rows", "test_rows")
    }
    positives = {data.positive for data in tables}
    straddling = sum(e.rows for data in tables for e in data.excluded if e.reason == STRADDLING)
    return DataSummary(
        task=tables[0].task,
        classes={},
        positive=positives.pop() if len(positives) == 1 else None,
        units=None,
        columns={},
        excluded=[Exclusion(reason=STRADDLING, rows=straddling)] if straddling else [],
        reading=[],
        **sizes,
    )
