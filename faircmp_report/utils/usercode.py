"""Loads the code that a contract names: `package.name` or `file.py:name`."""

import ast
import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from faircmp_report.utils.digest import digest
from faircmp_report.utils.passed_functions import PASSED


def file_of(reference: str, folder: Path) -> Path | None:
    """The file of a `file.py:name` reference."""
    file = reference.rpartition(":")[0]
    return folder / file.replace("\\", "/") if file.endswith(".py") else None


def load(reference: str, folder: Path) -> Any:
    """Loads the object that a reference names. It raises whatever the user's code raises."""
    if reference in PASSED:
        return PASSED[reference]
    file = file_of(reference, folder)
    module_name, _, attribute = reference.rpartition(":" if ":" in reference else ".")
    home = str(file.parent if file else folder)
    if home not in sys.path:
        sys.path.append(home)  # as for a script, its neighbours can be imported
    module = _module_from(file) if file else importlib.import_module(module_name)
    return getattr(module, attribute)


def _module_from(file: Path) -> ModuleType:
    # Under its own name where that is free, so that a saved model loads with a plain import.
    text = file.read_bytes()
    version = digest(str(file), text)
    taken = sys.modules.get(file.stem)
    ours = hasattr(taken, "__faircmp_version__") or _is_importable_as(file)
    name = file.stem if ours else f"faircmp_user_{file.stem}"
    if getattr(sys.modules.get(name), "__faircmp_version__", None) != version:
        module = ModuleType(name)
        module.__file__ = str(file)
        sys.modules[name] = module
        exec(compile(text, str(file), "exec"), module.__dict__)
        module.__dict__["__faircmp_version__"] = version
    return sys.modules[name]


def _is_importable_as(file: Path) -> bool:
    try:
        found = importlib.util.find_spec(file.stem)
    except (ImportError, ValueError):
        return False
    return found is None or Path(found.origin or "").resolve() == file.resolve()


def local_sources(reference: str, folder: Path) -> dict[str, bytes]:
    """The user's own files behind a reference: the one named, and the neighbours it imports."""
    named = file_of(reference, folder)
    home = named.parent if named else folder
    pending = [named] if named else _files_of(reference.replace(":", ".").split(".")[0], home)
    found: dict[str, bytes] = {}
    while pending:
        file = pending.pop()
        name = file.relative_to(home).as_posix()
        if name not in found and file.is_file():
            found[name] = file.read_bytes()
            for module in imported_names(found[name]):
                pending += _files_of(module, home)
    return dict(sorted(found.items()))


def _files_of(module: str, home: Path) -> list[Path]:
    package = sorted((home / module).rglob("*.py")) if (home / module).is_dir() else []
    return [home / f"{module}.py", *package]


def imported_names(source: bytes) -> set[str]:
    """The top-level modules that a file imports."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return set()  # loading the file reports it
    plain = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    froms = [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
    return {name.partition(".")[0] for name in plain + froms}
