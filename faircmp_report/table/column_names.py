"""The contract's column names, spelt as the file has them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from faircmp_report.contract import Contract, LoadedContract
from faircmp_report.contract.candidates import CandidateSpec
from faircmp_report.contract.data import Data
from faircmp_report.contract.fields import Record
from faircmp_report.contract.rules import Acceptance, Baseline, Constraint, Goal, Metrics
from faircmp_report.reading.grid import Grid
from faircmp_report.reading.labels import MISSING_LEVEL, find_label, find_name
from faircmp_report.utils.errors import InputError, suggest
from faircmp_report.utils.wording import listing

Section = TypeVar("Section", bound=Record)
Aggregated = TypeVar("Aggregated", Metrics, Goal)


def changed(section: Section, **values: Any) -> Section:
    """A copy in which only what differs counts as set."""
    differing = {key: value for key, value in values.items() if getattr(section, key) != value}
    return section.model_copy(update=differing)


@dataclass(frozen=True)
class ColumnResolver:
    source: LoadedContract
    grid: Grid

    def name(self, key: str, typed: str) -> str:
        found = find_name(typed, self.grid.columns)
        if found is None:
            raise self._unknown(key, typed)
        return found

    def names(self, key: str, typed: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(self.name(key, name) for name in typed))

    def keys(self, key: str, mapping: dict[str, Any]) -> dict[str, Any]:
        return {self.name(f"{key}.{name}", name): value for name, value in mapping.items()}

    def _unknown(self, key: str, typed: str) -> InputError:
        request, names = self.grid.request, self.grid.columns
        hint = suggest(typed, names)
        if not self.grid.has_header:
            hint = (
                f"It was read with no header, so its columns are named 1 to {len(names)}. "
                f"If the first row is one, set {request.option('header')} to true."
            )
        elif len(names) == 1:
            hint += f" If it has more columns than one, set {request.option('separator')}."
        elif uses := [
            name for name in names if name.startswith(f"{typed} (") and name[-2].isdigit()
        ]:
            hint = f"The name is repeated. Use one of {listing(uses)}."
        return self.source.error(key, f"{request.file} has no column '{typed}'.", hint)


def resolve_columns(source: LoadedContract, grid: Grid) -> Contract:
    resolver, contract = ColumnResolver(source, grid), source.contract
    data = _data(resolver, contract.data)
    spelt = changed(
        contract,
        metrics=_value(resolver, "metrics", _aggregate(resolver, "metrics", contract.metrics)),
        baseline=_baseline(resolver, "baseline", contract.baseline),
        constraints=_constraints(resolver, "constraints", contract.constraints),
        goals={
            name: _goal(resolver, f"goals.{name}", goal) for name, goal in contract.goals.items()
        },
        accept=[_acceptance(resolver, at, entry) for at, entry in enumerate(contract.accept)],
        candidates={
            name: _candidate(resolver, f"candidates.{name}", spec)
            for name, spec in contract.candidates.items()
        },
    )
    strata = list(dict.fromkeys([*data.strata, *_implied_strata(spelt)]))
    return changed(spelt, data=changed(data, strata=strata))


def resolve_levels(source: LoadedContract, levels: dict[str, list[str]]) -> Contract:
    """Spells the level in each constraint's `in`, once the strata are known."""

    def spell(key: str, constraint: Constraint) -> Constraint:
        if constraint.stratum is None:
            return constraint
        column, typed = constraint.stratum
        level = find_label(typed or MISSING_LEVEL, levels[column])
        if level is None:
            problem = f"no row has '{typed}' in the column '{column}'."
            raise source.error(f"{key}.in", problem, suggest(typed, levels[column]))
        return changed(constraint, within={column: level})

    def spell_all(key: str, section: Any) -> Any:
        constraints = enumerate(section.constraints or [])
        spelt = [spell(f"{key}constraints.{at}", constraint) for at, constraint in constraints]
        return changed(section, constraints=spelt) if spelt else section

    goals = {
        name: spell_all(f"goals.{name}.", goal) for name, goal in source.contract.goals.items()
    }
    return changed(spell_all("", source.contract), goals=goals)


def _data(resolver: ColumnResolver, data: Data) -> Data:
    single = {key: getattr(data, key) for key in ("target", "id", "unit", "time", "weight")}
    lists = {
        key: getattr(data, key) for key in ("ignore", "categorical", "text", "strata", "protected")
    }
    return changed(
        data,
        **{
            key: resolver.name(f"data.{key}", name)
            for key, name in single.items()
            if name is not None and (name or key != "target")
        },
        **{key: resolver.names(f"data.{key}", names) for key, names in lists.items()},
        where=resolver.keys("data.where", data.where),
        read=changed(
            data.read,
            numeric=resolver.names("data.read.numeric", data.read.numeric),
            replace=resolver.keys("data.read.replace", data.read.replace),
        ),
    )


def _aggregate(resolver: ColumnResolver, key: str, section: Aggregated) -> Aggregated:
    if section.aggregate is None:
        return section
    column = resolver.name(f"{key}.aggregate.equal", section.aggregate.equal)
    return changed(section, aggregate=changed(section.aggregate, equal=column))


def _value(resolver: ColumnResolver, key: str, section: Aggregated) -> Aggregated:
    if section.value is None:
        return section
    amounts = {
        name: changed(amount, column=resolver.name(f"{key}.value.{name}", amount.column))
        for name, amount in section.value.by_row.items()
    }
    return changed(section, value=changed(section.value, **amounts))


def _baseline(resolver: ColumnResolver, key: str, baseline: Baseline | None) -> Baseline | None:
    if baseline is None or baseline.column is None:
        return baseline
    return changed(baseline, column=resolver.name(f"{key}.column", baseline.column))


def _constraints(
    resolver: ColumnResolver, key: str, constraints: list[Constraint]
) -> list[Constraint]:
    return [
        changed(
            constraint,
            within=resolver.keys(f"{key}.{at}.in", constraint.within),
            by=constraint.by and resolver.name(f"{key}.{at}.by", constraint.by),
        )
        for at, constraint in enumerate(constraints)
    ]


def _goal(resolver: ColumnResolver, key: str, goal: Goal) -> Goal:
    if goal.constraints:
        spelt = _constraints(resolver, f"{key}.constraints", goal.constraints)
        goal = changed(goal, constraints=spelt)
    goal = changed(goal, baseline=_baseline(resolver, f"{key}.baseline", goal.baseline))
    return _value(resolver, key, _aggregate(resolver, key, goal))


def _acceptance(resolver: ColumnResolver, position: int, entry: Acceptance) -> Acceptance:
    return changed(entry, columns=resolver.names(f"accept.{position}.columns", entry.columns))


def _candidate(resolver: ColumnResolver, key: str, spec: CandidateSpec) -> CandidateSpec:
    if not spec.prediction_columns or spec.file:
        return spec
    return changed(
        spec,
        column=spec.column and resolver.name(f"{key}.column", spec.column),
        columns=[resolver.name(f"{key}.columns", name) for name in spec.columns],
        score=[resolver.name(f"{key}.score", name) for name in spec.score],
        probabilities={
            label: [resolver.name(f"{key}.probabilities.{label}", name) for name in names]
            for label, names in spec.probabilities.items()
        },
        where=resolver.keys(f"{key}.where", spec.where),
        seed_column=spec.seed_column and resolver.name(f"{key}.seed_column", spec.seed_column),
    )


def _implied_strata(contract: Contract) -> list[str]:
    goals = list(contract.goals.values())
    aggregates = [contract.metrics.aggregate, *(goal.aggregate for goal in goals)]
    constraints = [*contract.constraints, *(c for goal in goals for c in goal.constraints or [])]
    equal = [aggregate.equal for aggregate in aggregates if aggregate]
    return [*equal, *(column for constraint in constraints for column in constraint.within)]
