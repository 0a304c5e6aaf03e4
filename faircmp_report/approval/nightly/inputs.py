"""One digest of everything that a night reads, taken without loading the engine."""

import importlib.metadata
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from faircmp_report import __version__
from faircmp_report.contract import Contract, LoadedContract
from faircmp_report.contract.environment import variables_in
from faircmp_report.contract.goals import metric_names
from faircmp_report.contract.nearby import ledgers_near
from faircmp_report.contract.rules import is_own
from faircmp_report.storage.manifest import entry_of
from faircmp_report.utils.digest import digest


def inputs_digest(source: LoadedContract) -> str | None:
    """None where the user's code runs: it may read anything, so only running it shows a change."""
    if _runs_user_code(source.contract):
        return None
    contract = source.contract.model_dump_json()  # in order, which the candidates' colours follow
    files = [_contents(source.path(name)) for name in _named_files(source)]
    variables = variables_in(source.contract.model_dump(mode="json"))
    return digest(contract, variables, files, _versions(), _openings(source))


def _named_files(source: LoadedContract) -> list[str]:
    contract = source.contract
    data, appearance = contract.data, contract.document
    named = [data.path, data.recent, contract.design.test, appearance.logo, appearance.templates]
    named += [candidate.file for candidate in contract.candidates.values()]
    named += [spec.trained_on.ids for spec in contract.candidates.values() if spec.trained_on]
    return list(dict.fromkeys(name for name in named if isinstance(name, str)))


def _contents(path: Path) -> Any:
    """None for a missing file, which the engine reports."""
    if path.is_dir():
        return {child.name: _contents(child) for child in path.iterdir()}
    return entry_of(path).sha256 if path.is_file() else None


def _runs_user_code(contract: Contract) -> bool:
    estimators = any(spec.estimator or spec.model for spec in contract.candidates.values())
    return estimators or any(map(is_own, metric_names(contract)))


def _versions() -> list[str]:
    """Of every installed distribution, since the fits and the document depend on many."""
    found = (distribution.metadata for distribution in importlib.metadata.distributions())
    return [sys.version, __version__, *sorted({f"{d['Name']} {d['Version']}" for d in found})]


def _openings(source: LoadedContract) -> list[str]:
    """Only a person adds these; the ledger's other entries are added by nights too."""
    found: list[Path] = []
    for ledger in ledgers_near(source):
        found += [*ledger.glob("*-opening.json"), *ledger.glob("*-result.json")]
        found += replace(source, found_ledger=ledger).frozen_folder.glob("*")
    return sorted(path.name for path in found)
