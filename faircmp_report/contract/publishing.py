"""The contract as it stands in files that are safe to attach: no outside path, and no id."""

import re
from collections.abc import Collection
from pathlib import PurePath
from typing import Any, TypeVar

from faircmp_report.contract.data import RowRule, Where
from faircmp_report.contract.fields import Record
from faircmp_report.contract.model import Contract

Kind = TypeVar("Kind", bound=Record)
_ABSOLUTE = re.compile(r"(~|[A-Za-z]:|[/\\][^/\\ ]*)[/\\].*[^/\\]")


def published(contract: Contract, identifiers: Collection[str]) -> Contract:
    """`identifiers` are the columns whose values name a case."""
    candidates = {
        name: _inside(without_paths(spec, "params", "search", "declared"), "file", "estimator")
        for name, spec in contract.candidates.items()
    }
    data = _inside(contract.data, "path", "recent")
    design = _inside(contract.design, "test")
    return contract.model_copy(
        update={
            "data": data.model_copy(update={"where": _without_ids(data.where, identifiers)}),
            "design": design.model_copy(update={"ledger": None, "cache": None}),
            "document": _inside(contract.document, "logo", "templates"),
            "candidates": candidates,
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

    paths = {key: text for key in keys if isinstance(text := getattr(record, key), str)}
    return record.model_copy(update={k: _as_path(p).name for k, p in paths.items() if leaves(p)})


def _without_ids(where: Where, identifiers: Collection[str]) -> Where:
    def counted(ids: list[str] | None) -> list[str] | None:
        return [f"({len(ids):,} listed in the contract)"] if ids and any(ids) else ids

    def hidden(rule: RowRule) -> RowRule:
        ends = {key: "(an id)" for key in ("start", "end") if getattr(rule, key)}
        lists = {"values": counted(rule.values), "excluded": counted(rule.excluded)}
        return rule.model_copy(update=lists | ends)

    return {name: hidden(rule) if name in identifiers else rule for name, rule in where.items()}
