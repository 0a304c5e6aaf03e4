"""Fills in every default, so that the contract is complete before any fit."""

from typing import Any

from faircmp_report.candidates.fitting.families import default_lineup
from faircmp_report.contract import Contract, LoadedContract
from faircmp_report.contract.calendar import RollingTest
from faircmp_report.contract.candidates import CandidateSpec
from faircmp_report.contract.goals import default_criteria
from faircmp_report.contract.rules import Baseline, Goal, is_own
from faircmp_report.decision.measures import default_margin
from faircmp_report.metrics.catalogue import built_in, is_priced, tasks_of
from faircmp_report.metrics.lookup import describe, find_metric
from faircmp_report.reading.labels import find_label
from faircmp_report.task.targets import Targets
from faircmp_report.utils.errors import listing
from faircmp_report.validation.references import check_references
from faircmp_report.validation.signs_and_units import check_signs_and_units


def test_of(contract: Contract, *, folded: bool) -> float | str | RollingTest:
    return (0.2 if folded else 0.0) if contract.design.test is None else contract.design.test


def resolve(source: LoadedContract, targets: Targets, *, folded: bool) -> LoadedContract:
    """`targets` are the development rows."""
    contract = source.contract
    design = {
        "test": test_of(contract, folded=folded),
        "training_seeds": contract.design.training_seeds or [contract.design.seed],
        "repeats": contract.design.repeats if targets.time is None else 1,  # time has one order
    }
    primary, secondary = _metrics(contract, targets)
    criteria, weighed = contract.decision.criteria, _weighable(source, secondary, targets)
    lineup, _ = default_lineup(targets.task, len(targets))
    subject = f" for {contract.data.target}" if contract.data.target else ""
    goals = {
        name: _goal(source, goal, primary, secondary, targets)
        for name, goal in contract.goals.items()
    }
    contract = _with(
        contract,
        design=design,
        metrics={"primary": primary, "secondary": secondary},
        decision={"criteria": default_criteria(primary, weighed) if criteria is None else criteria},
    ).model_copy(
        update={
            "title": contract.title or f"Choice of a model{subject}",
            "candidates": contract.candidates
            or {n: CandidateSpec.model_validate({"family": n}) for n in lineup},
            "baseline": _baseline(source, contract.baseline, targets),
            "goals": goals,
        }
    )
    check_references(source.with_contract(contract), targets)
    check_signs_and_units(source.with_contract(contract), targets)
    if contract.metrics.margin is None:
        info = describe(find_metric(primary, contract, targets, source.folder), targets)
        contract = _with(contract, metrics={"margin": default_margin(info)})
    return source.with_contract(contract)


def _with(contract: Contract, **sections: dict[str, Any]) -> Contract:
    changed = {key: getattr(contract, key).model_copy(update=new) for key, new in sections.items()}
    return contract.model_copy(update=changed)


def _metrics(contract: Contract, targets: Targets) -> tuple[str, list[str]]:
    usual, given = targets.task.usual_metrics, contract.metrics
    primary = given.primary or usual[0]
    usual = usual if targets.task.has_target else ()  # a mean score and a mean loss are opposites
    priced = [name for name in built_in(targets.task.name, given.value) if is_priced(name)]
    secondary = [*usual, *priced] if given.secondary is None else given.secondary
    return primary, [name for name in dict.fromkeys(secondary) if name != primary]


def _weighable(source: LoadedContract, names: list[str], targets: Targets) -> list[str]:
    def is_descriptive(name: str) -> bool:
        if not is_own(name) and (is_priced(name) or not tasks_of(name)):
            return False
        try:
            return find_metric(name, source.contract, targets, source.folder).descriptive
        except Exception:  # `check_references` says why
            return False

    return [name for name in names if not is_descriptive(name)]


def _goal(
    source: LoadedContract, goal: Goal, primary: str, secondary: list[str], targets: Targets
) -> Goal:
    update: dict[str, Any] = {"baseline": _baseline(source, goal.baseline, targets)}
    if goal.primary and goal.primary != primary and goal.criteria is None:
        named = secondary if goal.secondary is None else goal.secondary
        if (weighed := _weighable(source, named, targets)) != named:
            update["criteria"] = default_criteria(goal.primary, weighed)
    return goal.model_copy(update=update)


def _baseline(
    source: LoadedContract, baseline: Baseline | None, targets: Targets
) -> Baseline | None:
    if baseline is None or baseline.constant is None:
        return baseline
    if label := find_label(baseline.constant, targets.classes):
        return Baseline(constant=label)
    try:
        number = float(baseline.constant)
    except ValueError:
        number = float("nan")
    is_probability = targets.task.is_binary and 0 <= number <= 1
    if is_probability or (not targets.task.has_classes and abs(number) < 1e300):
        return baseline
    wanted = f"one of {listing(targets.classes)}" if targets.task.has_classes else "a number"
    also = ", or a probability" if targets.task.is_binary else ""
    problem = f"'{baseline.constant}' cannot be predicted."
    raise source.error("baseline.constant", problem, f"Use {wanted}{also}.")


def defaulted_keys(source: LoadedContract) -> list[str]:
    keys = []
    for section, values in source.contract.model_dump().items():
        is_record = hasattr(getattr(source.contract, section), "model_dump")
        keys += [section, *(f"{section}.{key}" for key in values)] if is_record else [section]
    return [key for key in keys if key not in source.given]
