"""The contract as it stands in files that are safe to attach: no outside path, id or secret."""

import re
from collections.abc import Collection
from pathlib import PurePath
from typing import Any, TypeVar

from faircmp_report.contract.candidates import CandidateSpec
from faircmp_report.contract.data import RowRule, Where
from faircmp_report.contract.fields import Record
from faircmp_report.contract.model import Contract
from faircmp_report.contract.secrets import (
    WITHHELD,
    published_declared,
    published_params,
    published_query,
    published_space,
    published_url,
)
from faircmp_report.contract.tables import is_query

Kind = TypeVar("Kind", bound=Record)
_ABSOLUTE = re.compile(r"(~|[A-Za-z]:|[/\\][^/\\ ]*)[/\\].*[^/\\]")
_FILES = ("file", "estimator", "model", "python")
_AN_ID, _COUNTED = "(an id)", re.compile(r"\([\d,]+ listed in the contract\)")


def published(contract: Contract, identifiers: Collection[str]) -> Contract:
    """`identifiers` are the columns whose values name a case."""
    candidates = {
        name: _inside(without_paths(spec, "params", "search", "declared"), *_FILES).model_copy(
            update={"trained_on": spec.trained_on and _inside(spec.trained_on, "ids")}
        )
        for name, spec in contract.candidates.items()
    }
    data = _inside(contract.data, "path", "recent")
    if data.query:
        url = data.url and published_url(data.url)
        data = data.model_copy(update={"query": published_query(data.query), "url": url})
    design = _inside(contract.design, "test")
    return contract.model_copy(
        update={
            "data": data.model_copy(update={"where": _without_ids(data.where, identifiers)}),
            "design": design.model_copy(update={"ledger": None, "cache": None}),
            "document": _inside(contract.document, "logo", "templates"),
            "candidates": candidates,
        }
    )


def without_secrets(contract: Contract, common: Collection[tuple[str, str]]) -> Contract:
    """The second step after `published`. `common` holds the values that `where` may show."""

    def candidate(spec: CandidateSpec) -> CandidateSpec:
        return spec.model_copy(
            update={
                "params": published_params(spec.params, spec),
                "search": published_space(spec.search, spec),
                "declared": published_declared(spec.declared),
                "where": _without_rare_values(spec.where, common, contract.candidates),
            }
        )

    where = _without_rare_values(contract.data.where, common, ())
    return contract.model_copy(
        update={
            "data": contract.data.model_copy(update={"where": where}),
            "candidates": {name: candidate(spec) for name, spec in contract.candidates.items()},
        }
    )


def without_paths(record: Kind, *keys: str) -> Kind:
    """An absolute path under these keys, such as a checkpoint's, keeps only its last part."""

    def cleaned(value: Any) -> Any:
        if isinstance(value, Record):
            return value.model_copy(update={key: cleaned(part) for key, part in value})
        if isinstance(value, dict):
            return {key: cleaned(part) for key, part in value.items()}
        if isinstance(value, list):
            return [cleaned(part) for part in value]
        is_path = isinstance(value, str) and _ABSOLUTE.fullmatch(value.rstrip("/\\"))
        return _as_path(value).name if is_path else value

    return record.model_copy(update={key: cleaned(getattr(record, key)) for key in keys})


def _as_path(text: str) -> PurePath:
    return PurePath(text.replace("\\", "/"))


def _inside(record: Kind, *keys: str) -> Kind:
    def leaves(text: str) -> bool:
        return bool(_ABSOLUTE.match(text)) or bool({"..", "/"} & set(_as_path(text).parts))

    def shown(value: Any) -> Any:
        if isinstance(value, list):
            return [shown(each) for each in value]
        if is_query(value):
            return published_query(value)
        return _as_path(value).name if isinstance(value, str) and leaves(value) else value

    changes = {key: shown(getattr(record, key)) for key in keys}
    return record.model_copy(update={k: v for k, v in changes.items() if v != getattr(record, k)})


def _without_ids(where: Where, identifiers: Collection[str]) -> Where:
    def counted(ids: list[str] | None) -> list[str] | None:
        return [_counted(ids)] if ids and any(ids) else ids

    def hidden(rule: RowRule) -> RowRule:
        ends = {key: _AN_ID for key in ("start", "end") if getattr(rule, key)}
        lists = {"values": counted(rule.values), "excluded": counted(rule.excluded)}
        return rule.model_copy(update=lists | ends)

    return {name: hidden(rule) if name in identifiers else rule for name, rule in where.items()}


def _counted(values: list[str]) -> str:
    return f"({len(values):,} listed in the contract)"


def _without_rare_values(
    where: Where, common: Collection[tuple[str, str]], candidates: Collection[str]
) -> Where:
    def is_shown(column: str, value: str | None) -> bool:
        is_hidden_already = not value or value == _AN_ID or _COUNTED.fullmatch(value)
        return bool(
            is_hidden_already or value in candidates or (column.casefold(), value) in common
        )

    def listed(column: str, values: list[str] | None) -> list[str] | None:
        rare = [value for value in values or () if not is_shown(column, value)]
        shown = [value for value in values or () if is_shown(column, value)]
        return [*shown, _counted(rare)] if rare else values

    def hidden(column: str, rule: RowRule) -> RowRule:
        ends = {k: WITHHELD for k in ("start", "end") if not is_shown(column, getattr(rule, k))}
        lists = {key: listed(column, getattr(rule, key)) for key in ("values", "excluded")}
        return rule.model_copy(update=lists | ends)

    return {column: hidden(column, rule) for column, rule in where.items()}
