"""Findings about models that came already trained."""

from dataclasses import replace

from faircmp_report.checks.leak import check_target_leak
from faircmp_report.checks.status import blocked, not_applicable, passed, warning
from faircmp_report.contract import Contract
from faircmp_report.result.candidate import CandidateFacts, ModelFacts
from faircmp_report.result.data import FEATURE_ROLES, Check
from faircmp_report.table.table import Table
from faircmp_report.utils.errors import listing
from faircmp_report.utils.wording import count, series

_CODES = ("training_rows", "model_inputs", "unseen_levels")
_NOTICEABLE = 0.01  # of the rows


def check_trained(
    contract: Contract, facts: dict[str, CandidateFacts], table: Table
) -> list[Check]:
    models = {name: each.model for name, each in facts.items() if each.model}
    if not models:
        return [not_applicable(code, "No candidate is a trained model.") for code in _CODES]
    checks = [
        _training_rows(contract, models),
        _inputs(contract, models, table),
        _levels(models, table),
    ]
    if contract.fits_models:
        return checks
    read = {name for model in models.values() for name in model.columns}
    columns = {n: c for n, c in table.columns.items() if n in read or c.role not in FEATURE_ROLES}
    return [*checks, check_target_leak(replace(table, columns=columns), contract)]


def _training_rows(contract: Contract, models: dict[str, ModelFacts]) -> Check:
    specs = {name: contract.candidates[name] for name in models}
    if silent := [
        n for n, spec in specs.items() if not (spec.trained_on or spec.declared.held_out)
    ]:
        message = (
            f"Nothing says which rows {listing(silent)} was trained on, and its scores on those "
            "would be too good. Give `trained_on`, or `declared: {held_out: true}` if it saw none."
        )
        return blocked("training_rows", message, [])
    return passed("training_rows", "The contract says which rows each trained model saw.")


def _inputs(contract: Contract, models: dict[str, ModelFacts], table: Table) -> Check:
    findings, columns = [], []
    for name, model in models.items():
        if barred := [column for column in model.columns if column in contract.data.ignore]:
            findings.append(f"'{name}' reads {listing(barred)}, which the contract ignores.")
            columns += barred
        if model.columns_by_place:
            findings.append(f"'{name}' names no column, and got the features in the file's order.")
        if model.classes_by_order and table.targets.task.is_multiclass:
            findings.append(f"'{name}' numbers its classes, which were matched in sorted order.")
    if not findings:
        return passed("model_inputs", "Each trained model got the columns that it names.")
    fix = "Confirm this, or set its `features` and `classes`."
    return warning("model_inputs", " ".join([*findings, fix]), columns, headline=True)


def _levels(models: dict[str, ModelFacts], table: Table) -> Check:
    found = [(n, c, rows) for n, model in models.items() for c, rows in model.unseen_levels.items()]
    if not found:
        return passed(
            "unseen_levels", "No level is new to a trained model that records its levels."
        )
    places = series([f"{count(rows, 'row')} of '{c}' for '{n}'" for n, c, rows in found], 6)
    message = f"Some levels were not in a model's training data: {places}."
    many = max(rows for *_, rows in found) > _NOTICEABLE * len(table)
    return warning("unseen_levels", message, [*{c: 1 for _, c, _ in found}], headline=many)
