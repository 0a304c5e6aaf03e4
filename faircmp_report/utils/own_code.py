"""Finds the user's own modules behind a model, and imports them again from the stored text.

It also runs in a model's own environment, so it imports nothing of ours and keeps to Python 3.8.
"""

from __future__ import annotations

import ast
import contextlib
import importlib.machinery
import importlib.util
import sys
import sysconfig
import threading
import tokenize
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

_SWAPPING = threading.RLock()  # sys.modules belongs to the whole process


def own_modules(
    names: Iterable[str], home: Path, skipped: Path | None = None
) -> dict[str, tuple[str, str]]:
    """Gives the path and the text of the user's modules among `names`, and of all they import.

    An import inside a function counts, whether or not it has run. Paths are relative to `home`.
    """
    found: dict[str, tuple[str, str]] = {}
    pending, seen, is_own = list(names), set(), {}
    while pending:
        name = pending.pop()
        top = name.partition(".")[0]
        if top not in is_own:
            is_own[top] = _is_own(top, skipped)
        if name in seen or not is_own[top]:
            continue
        seen.add(name)
        pending.append(name.rpartition(".")[0] or name)
        file, folders = _place_of(name)
        if file and file.suffix == ".py":
            with tokenize.open(file) as stream:
                text = stream.read()
            found[name] = _relative(file, name, home.resolve()), text
            pending += _imports(text, name if folders else name.rpartition(".")[0])
    return dict(sorted(found.items()))


def _is_own(top: str, skipped: Path | None) -> bool:
    """Whether a top-level module is plain Python that no installer put where it is."""
    if top in ("", "__main__", "__mp_main__", "faircmp_report"):
        return False
    file, folders = _place_of(top)
    places = folders or ([file] if file else [])
    if not places or any(_is_installed(each) or skipped in each.parents for each in places):
        return False
    loaded = (each for name, each in sys.modules.copy().items() if name.partition(".")[0] == top)
    return all((getattr(each, "__file__", None) or ".py").endswith(".py") for each in loaded)


def _is_installed(place: Path) -> bool:
    return (
        Path(sysconfig.get_path("stdlib")).resolve() in place.parents
        or not {"site-packages", "dist-packages"}.isdisjoint(place.parts)
        or any(place.name in _listed(each) for each in place.parent.glob("*.dist-info/RECORD"))
        or not place.exists()  # in an archive, or built in
    )


def _listed(record: Path) -> set[str]:
    lines = record.read_text("utf-8").splitlines()
    return {line.partition(",")[0].partition("/")[0] for line in lines}


def _place_of(name: str) -> tuple[Path | None, list[Path]]:
    """Finds a module's file and, for a package, its folders, without importing it."""
    parent, _, last = name.rpartition(".")
    file: Any = None
    folders: Any = None
    if name in sys.modules:
        known = getattr(sys.modules[name], "__dict__", {})
        file, folders = known.get("__file__"), known.get("__path__")
    elif parent:
        for folder in _place_of(parent)[1]:
            if (folder / last / "__init__.py").is_file():
                return folder / last / "__init__.py", [folder / last]
            if (folder / f"{last}.py").is_file():
                return folder / f"{last}.py", []
        folders = [each / last for each in _place_of(parent)[1] if (each / last).is_dir()]
    elif spec := importlib.util.find_spec(name):
        file, folders = spec.has_location and spec.origin, spec.submodule_search_locations
    return Path(file).resolve() if file else None, [Path(each).resolve() for each in folders or ()]


def _relative(file: Path, name: str, home: Path) -> str:
    if home in file.parents:
        return file.relative_to(home).as_posix()
    depth = name.count(".") + 1 + (file.name == "__init__.py")
    return "/".join(file.parts[-depth:])


def _imports(text: str, package: str) -> Iterator[str]:
    with contextlib.suppress(SyntaxError):  # importing it would fail, so nothing does
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                with contextlib.suppress(ImportError, ValueError):
                    written = "." * node.level + (node.module or "")
                    base = importlib.util.resolve_name(written, package)
                    yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def shadowed_modules(home: Path) -> set[str]:
    """Names the modules in `home` for which a plain import would find another of the user's."""
    files = [*home.glob("*.py"), *home.glob("*/__init__.py")]
    names = {file.stem if file.parent == home else file.parent.name: file for file in files}
    return {
        name
        for name, file in names.items()
        if name.isidentifier() and _place_of(name)[0] != file.resolve() and _is_own(name, None)
    }


class StoredModules:
    """Within `with`, these modules are imported from their stored text, whatever is on disk.

    The process's own modules of the same names are put back afterwards, so two models can hold two
    versions of one module. `home` holds the data files that they read. The modules named in
    `unstored` come from a folder that the model adds to the path, or else from `home`.
    """

    def __init__(
        self,
        modules: dict[str, tuple[str, str]],
        home: Path | None = None,
        unstored: Iterable[str] = (),
    ) -> None:
        self._stored, self._home = modules, [str(home)] if home else []
        self._tops = {name.partition(".")[0] for name in (*modules, *unstored)}
        self._aside: dict[str, Any] = {}
        self._path_before: list[str] = []
        self._path_added: list[str] = []
        self._depth = 0

    def __enter__(self) -> None:
        if self._tops:
            _SWAPPING.acquire()
            self._depth += 1
            if self._depth == 1:
                self._swap()
                self._path_before = list(sys.path)
                sys.path[:0] = self._path_added
                sys.meta_path.insert(0, self)

    def __exit__(self, *_: object) -> None:
        if self._tops:
            self._depth -= 1
            if self._depth == 0:
                sys.meta_path.remove(self)
                self._path_added = self._added()
                sys.path[:] = [each for each in sys.path if each not in self._path_added]
                self._swap()
            _SWAPPING.release()

    def _added(self) -> list[str]:
        """The folders of its modules that the model has put on the path."""
        new = (each for each in sys.path if each not in self._path_before)
        find = importlib.machinery.PathFinder.find_spec
        return [each for each in new if any(find(top, [each]) for top in self._tops)]

    def _swap(self) -> None:
        names = [name for name in list(sys.modules) if name.partition(".")[0] in self._tops]
        taken = {name: sys.modules.pop(name) for name in names}
        sys.modules.update(self._aside)
        self._aside = taken

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name in self._stored:
            relative, text = self._stored[name]
            file = self._on_disk(relative)
            folders = [str(file.parent)] if file.name == "__init__.py" else None
            loader = _TextLoader(name, str(file), text)
            return importlib.util.spec_from_file_location(
                name, file, loader=loader, submodule_search_locations=folders
            )
        if any(each.startswith(f"{name}.") for each in self._stored):  # it had no __init__.py
            return importlib.machinery.ModuleSpec(name, None, is_package=True)
        if name in self._tops:
            return importlib.machinery.PathFinder.find_spec(name, self._added() + self._home)
        return None

    def _on_disk(self, relative: str) -> Path:
        """Says where a module's file would be, since its code may read data beside it."""
        places = [Path(folder, relative).absolute() for folder in self._home + sys.path]
        fallback = Path(*self._home, relative).absolute()
        return next((each for each in places if each.exists()), fallback)


def modules_of(
    code: dict[str, tuple[str, str]] | None, home: Path | None, unstored: Iterable[str] = ()
) -> StoredModules:
    """Gives a model's modules. One from before they were stored takes those in `home`."""
    shadowed = shadowed_modules(home) if code is None and home else set()
    return StoredModules(code or {}, home, {*unstored, *shadowed})


class _TextLoader(importlib.machinery.SourceFileLoader):
    def __init__(self, name: str, path: str, text: str) -> None:
        super().__init__(name, path)
        self._text = text

    def get_code(self, fullname: str) -> Any:
        return compile(self._text, self.path, "exec", dont_inherit=True)

    def get_source(self, fullname: str) -> str:
        return self._text
