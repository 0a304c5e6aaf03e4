"""Fills in every default, so that the contract is complete before any fit."""

from typing import Any

from faircmp_report.contract import Contract, Source
from faircmp_report.contract.candidates import CandidateSpec
from faircmp_report.contract.goals import default_criteria
from faircmp_report.contract.rules import Baseline
from faircmp_report.decision.rule import default_margin
from faircmp_report.errors import listing
from faircmp_report.fitting.families import default_lineup
from faircmp_report.metrics.lookup import describe, find_metric
from faircmp_report.table import Cases, find_label
from faircmp_report.workflow.names import check_names
from faircmp_report.workflow.slips import refuse_slips

# The first is the primary; the next is the one that the matrix weighs.
_USUAL_METRICS = {
    "binary": ["roc_auc", "f1", "balanced_accuracy", "brier"],
    "multiclass": ["balanced_accuracy", "f1", "accuracy", "log_loss"],
    "regression": ["rmse", "mae", "r2"],
}


def test_of(contract: Contract, *, folded: bool) -> float | str:
    return (0.2 if folded else 0.0) if contract.design.test is None else contract.design.test


def resolve(source: Source, cases: Cases, *, folded: bool) -> Source:
    """`cases` are the development rows."""
    contract = source.contract
    design = {
        "test": test_of(contract, folded=folded),
        "training_seeds": contract.design.training_seeds or [contract.design.seed],
        "repeats": contract.design.repeats if cases.time is None else 1,  # time has one order
    }
    primary, secondary = _metrics(contract, cases)
    criteria = contract.decision.criteria
    lineup, _ = default_lineup(cases.task, len(cases))
    goals = {
        name: goal.model_copy(update={"baseline": _baseline(source, goal.baseline, cases)})
        for name, goal in contract.goals.items()
    }
    contract = _with(
        contract,
        design=design,
        metrics={"primary": primary, "secondary": secondary},
        decision={
            "criteria": default_criteria(primary, secondary) if criteria is None else criteria
        },
    ).model_copy(
        update={
            "title": contract.title or f"Choice of a model for {contract.data.target}",
            "candidates": contract.candidates
            or {n: CandidateSpec.model_validate({"family": n}) for n in lineup},
            "baseline": _baseline(source, contract.baseline, cases),
            "goals": goals,
        }
    )
    check_names(source.with_contract(contract), cases)
    refuse_slips(source.with_contract(contract), cases)
    if contract.metrics.margin is None:
        info = describe(find_metric(primary, contract, cases, source.folder), cases)
        contract = _with(contract, metrics={"margin": default_margin(info)})
    return source.with_contract(contract)


def _with(contract: Contract, **sections: dict[str, Any]) -> Contract:
    changed = {key: getattr(contract, key).model_copy(update=new) for key, new in sections.items()}
    return contract.model_copy(update=changed)


def _metrics(contract: Contract, cases: Cases) -> tuple[str, list[str]]:
    usual, given = _USUAL_METRICS[cases.task], contract.metrics
    primary = given.primary or usual[0]
    priced = ["net_value"] if given.value and cases.task == "binary" else []
    secondary = [*usual, *priced] if given.secondary is None else given.secondary
    return primary, [name for name in dict.fromkeys(secondary) if name != primary]


def _baseline(source: Source, baseline: Baseline | None, cases: Cases) -> Baseline | None:
    if baseline is None:
        return None
    if label := find_label(baseline.constant, cases.classes):
        return Baseline(constant=label)
    try:
        number = float(baseline.constant)
    except ValueError:
        number = float("nan")
    if abs(number) < 1e300 if not cases.classes else cases.task == "binary" and 0 <= number <= 1:
        return baseline
    wanted = f"one of {listing(cases.classes)}" if cases.classes else "a number"
    also = ", or a probability" if cases.task == "binary" else ""
    problem = f"'{baseline.constant}' cannot be predicted."
    raise source.error("baseline.constant", problem, f"Use {wanted}{also}.")


def defaulted_keys(source: Source) -> list[str]:
    keys = []
    for section, values in source.contract.model_dump().items():
        is_record = hasattr(getattr(source.contract, section), "model_dump")
        keys += [section, *(f"{section}.{key}" for key in values)] if is_record else [section]
    return [key for key in keys if key not in source.given]
