"""Makes the documents, in this process or in one that loads its libraries while the fits run."""

import contextlib
import gc
import importlib
import math
import multiprocessing
import os
import sys
from collections.abc import Callable, Collection
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

from faircmp_report import document
from faircmp_report.document.environment import compile_templates
from faircmp_report.result import Report
from faircmp_report.utils.child_process import ChildProcess
from faircmp_report.utils.errors import EnvironmentFailure, FaircmpError
from faircmp_report.utils.progress import Progress

Files = dict[str, bytes]
_MOST_FORKS = 8


class Renderer:
    def pdf_problem(self) -> str | None:
        return document.pdf_problem()

    def render(
        self,
        report: Report,
        formats: Collection[str],
        templates: Path | None,
        progress: Progress,
        beside: dict[str, str],
    ) -> Files:
        return document.render(report, formats, templates, progress, beside=beside)

    def render_each(
        self, reports: list[Report], formats: Collection[str], templates: Path | None
    ) -> list[Files]:
        """Makes the documents of a decision's tables, which have no PDF."""
        return [document.render(report, formats, templates) for report in reports]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Does nothing, since this renderer has no process to end."""


def start_renderer(formats: Collection[str]) -> Renderer:
    """Starts the renderer.

    Call it early, and only in a process that is ours to fork.
    """
    gains = sys.platform == "linux" and "pdf" in formats and "weasyprint" not in sys.modules
    return _ForkedRenderer() if gains else Renderer()


class _ForkedRenderer(Renderer):
    def __init__(self) -> None:
        self._child = ChildProcess("fork", _serve)
        self._problem = cache(partial(_answer, self._child))  # the first thing that it sends

    def pdf_problem(self) -> str | None:
        return self._problem()

    def render(
        self,
        report: Report,
        formats: Collection[str],
        templates: Path | None,
        progress: Progress,
        beside: dict[str, str],
    ) -> Files:
        files, warnings = self._ask(_render, report, formats, templates, beside)
        for message in warnings:
            progress.warn(message)
        return dict(files)

    def render_each(
        self, reports: list[Report], formats: Collection[str], templates: Path | None
    ) -> list[Files]:
        return list(self._ask(_render_on_every_core, reports, formats, templates))

    def _ask(self, work: Callable[..., Any], *arguments: Any) -> Any:
        self._problem()
        self._child.connection.send(partial(work, *arguments))
        return _answer(self._child)

    def __exit__(self, *_: object) -> None:
        self._child.stop()


def _answer(child: ChildProcess) -> Any:
    try:
        answer = child.connection.recv()
    except EOFError:
        raise EnvironmentFailure("The process that makes the documents crashed.") from None
    if isinstance(answer, Exception):
        raise answer
    return answer


def _reply(connection: Any, *works: Callable[[], Any]) -> None:
    try:
        for work in works:
            connection.send(work())
    except (FaircmpError, OSError, MemoryError) as error:
        connection.send(error)


def in_a_fork(*works: Callable[[], Any]) -> list[Callable[[], Any]]:
    """Runs the functions in turn in a fork, and gives for each one a function that awaits it."""
    multiprocessing.current_process().daemon = False  # its child watches for its end
    child = ChildProcess("fork", _reply, *works)

    @cache
    def answer(place: int) -> Any:
        if place:  # they come in order
            answer(place - 1)
        return _answer(child)

    return [partial(answer, place) for place in range(len(works))]


class _Gathered(Progress):
    def __init__(self) -> None:
        self.warnings: list[str] = []

    def warn(self, message: str) -> None:
        self.warnings.append(message)


def _serve(connection: Any) -> None:
    gc.disable()  # it makes one document, nearly all of whose objects last until the end
    connection.send(problem := document.pdf_problem())
    importlib.import_module(f"faircmp_report.document.{'page' if problem else 'pdf'}")
    compile_templates()
    with contextlib.suppress(EOFError):
        while work := connection.recv():
            _reply(connection, work)


def _render(
    report: Report, formats: Collection[str], templates: Path | None, beside: dict[str, str]
) -> tuple[Files, list[str]]:
    progress = _Gathered()
    files = document.render(report, formats, templates, progress, beside=beside, start=in_a_fork)
    return files, progress.warnings


def _render_on_every_core(
    reports: list[Report], formats: Collection[str], templates: Path | None
) -> list[Files]:
    def share(some: list[Report]) -> list[Files]:
        gc.freeze()
        gc.enable()
        return Renderer().render_each(some, formats, templates)

    size = math.ceil(len(reports) / min(_MOST_FORKS, len(os.sched_getaffinity(0))))
    shares = (reports[start : start + size] for start in range(0, len(reports), size))
    started = [in_a_fork(partial(share, some))[0] for some in shares]
    return [files for result in started for files in result()]
