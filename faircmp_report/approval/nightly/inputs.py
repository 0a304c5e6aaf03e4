"""One digest of everything that a night reads, taken without loading the engine."""

import hashlib
import importlib.metadata
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from faircmp_report import __version__, usercode
from faircmp_report.contract import Source
from faircmp_report.contract.environment import variables_in
from faircmp_report.digest import digest


def inputs_digest(source: Source) -> str:
    contract = source.contract.model_dump_json()  # in order, which the candidates' colours follow
    files = [_contents(source.path(name)) for name in _named_files(source)]
    code = [_code(reference, source.folder) for reference in _references(source)]
    variables = variables_in(source.contract.model_dump(mode="json"))
    return digest(contract, variables, files, code, _versions(), _openings(source))


def _named_files(source: Source) -> list[str]:
    contract = source.contract
    data, appearance = contract.data, contract.document
    named = [data.path, data.recent, contract.design.test, appearance.logo, appearance.templates]
    named += [candidate.file for candidate in contract.candidates.values()]
    return list(dict.fromkeys(name for name in named if isinstance(name, str)))


def _contents(path: Path) -> Any:
    """None for a missing file, which the engine reports."""
    if path.is_dir():
        return {child.name: _contents(child) for child in path.iterdir()}
    if not path.is_file():
        return None
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _references(source: Source) -> list[str]:
    """Estimators, and own metrics wherever the contract names one."""
    estimators = [spec.estimator for spec in source.contract.candidates.values() if spec.estimator]
    texts = _texts(source.contract.model_dump(mode="json"))
    return sorted({*estimators, *(text for text in texts if usercode.file_of(text, source.folder))})


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts([*value, *value.values()])
    elif isinstance(value, list):
        for part in value:
            yield from _texts(part)


def _code(reference: str, folder: Path) -> str:
    sources = usercode.local_sources(reference, folder)
    modules = {name for text in sources.values() for name in usercode.imported_names(text)}
    if not usercode.file_of(reference, folder):
        modules.add(reference.replace(":", ".").partition(".")[0])
    return digest(*sources.values(), [_editable(module) for module in sorted(modules)])


def _editable(module: str) -> Any:
    """The files of a package that is installed from a checkout, and changes under one version."""
    if not module.isidentifier() or module in sys.stdlib_module_names:
        return None
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError):
        return None
    origin = Path(spec.origin) if spec and spec.origin else None
    if not origin or {"site-packages", "dist-packages"} & set(origin.parts):
        return None
    files: Iterable[Path] = origin.parent.rglob("*.py") if origin.stem == "__init__" else [origin]
    return [_contents(file) for file in sorted(files)]


def _versions() -> list[str]:
    """Every installed distribution, since the user's code may import any of them."""
    found = (distribution.metadata for distribution in importlib.metadata.distributions())
    return [sys.version, __version__, *sorted({f"{d['Name']} {d['Version']}" for d in found})]


def _openings(source: Source) -> list[str]:
    """Only a person adds these; the ledger's other entries are added by nights too."""
    entries = (source.ledger_folder.glob(f"*-{kind}.json") for kind in ("opening", "result"))
    return sorted(
        path.name for paths in (*entries, source.frozen_folder.glob("*")) for path in paths
    )
