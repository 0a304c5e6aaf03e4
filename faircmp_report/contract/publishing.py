"""The contract as it stands in files that are safe to attach: no outside path, id or secret."""

import re
from collections.abc import Collection
from pathlib import PurePath
from typing import Any

from faircmp_report.contract.candidates import CandidateSpec
from faircmp_report.contract.data import RowRule, Where
from faircmp_report.contract.fields import Record
from faircmp_report.contract.marks import Mark, Marked, Rewrites, Section, rewritten
from faircmp_report.contract.model import Contract
from faircmp_report.contract.query_text import without_values
from faircmp_report.contract.secrets import (
    WITHHELD,
    published_declared,
    published_params,
    published_query,
    published_space,
    published_url,
)
from faircmp_report.contract.tables import is_query

_ABSOLUTE = re.compile(r"(~|[A-Za-z]:|[/\\][^/\\ ]*)[/\\].*[^/\\]")
_AN_ID, _COUNTED = "(an id)", re.compile(r"\([\d,]+ listed in the contract\)")


def published(contract: Contract, identifiers: Collection[str]) -> Contract:
    """Removes outside paths, ids and the database's address. This form is hashed.

    `identifiers` are the columns whose values name a case.
    """

    def rows(found: Marked) -> Where:
        is_population = not isinstance(found.holder, CandidateSpec)
        return _without_ids(found.value, identifiers) if is_population else found.value

    rewrites: Rewrites = {
        Mark.FILE: lambda found: _inside(found.value),
        Mark.CODE: lambda found: _inside(found.value),
        Mark.STORE: lambda found: None,
        Mark.QUERY: lambda found: published_query(found.value),
        Mark.URL: lambda found: published_url(found.value),
        Mark.PARAMETERS: lambda found: _last_parts(found.value),
        Mark.SEARCH_SPACE: lambda found: _last_parts(found.value),
        Mark.PROSE: lambda found: _last_parts(found.value),
        Mark.ROWS: rows,
    }
    return rewritten(contract, rewrites)


def without_secrets(contract: Contract, common: Collection[tuple[str, str]]) -> Contract:
    """Withholds what may be a secret or a person, as the second step after `published`.

    `common` holds the values that `where` and a query may show.
    """

    def rows(found: Marked) -> Where:
        names = contract.candidates if isinstance(found.holder, CandidateSpec) else ()
        return _without_rare_values(found.value, common, names)

    def query(found: Marked) -> Any:
        def is_shown(column: str, value: str) -> bool:
            return value in contract.candidates or (column.casefold(), value) in common

        is_sql = found.key == "data.query" or is_query(found.value)
        return without_values(found.value, is_shown) if is_sql else found.value

    rewrites: Rewrites = {
        Mark.QUERY: query,
        Mark.FILE: query,
        Mark.PARAMETERS: lambda found: published_params(found.value, found.holder),
        Mark.SEARCH_SPACE: lambda found: published_space(found.value, found.holder),
        Mark.PROSE: lambda found: published_declared(found.value),
        Mark.ROWS: rows,
    }
    return rewritten(contract, rewrites)


def without_paths(record: Section, *keys: str) -> Section:
    """Cuts each absolute path under these keys, such as a checkpoint's, to its last part."""
    return record.model_copy(update={key: _last_parts(getattr(record, key)) for key in keys})


def _last_parts(value: Any) -> Any:
    if isinstance(value, Record):
        return without_paths(value, *type(value).model_fields)
    if isinstance(value, dict):
        return {key: _last_parts(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_last_parts(part) for part in value]
    is_path = isinstance(value, str) and _ABSOLUTE.fullmatch(value.rstrip("/\\"))
    return _as_path(value).name if is_path else value


def _as_path(text: str) -> PurePath:
    return PurePath(text.replace("\\", "/"))


def _inside(value: Any) -> Any:
    """Cuts a path that leaves the contract's folder to its last part."""
    if isinstance(value, list):
        return [_inside(each) for each in value]
    if not isinstance(value, str):
        return value
    if is_query(value):
        return published_query(value)
    leaves = _ABSOLUTE.match(value) or {"..", "/"} & set(_as_path(value).parts)
    return _as_path(value).name if leaves else value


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
