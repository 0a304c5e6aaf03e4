"""Writes the overview page."""

import datetime
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from faircmp_report.approval.overview.entries import OverviewEntry, Urgency, entry_for
from faircmp_report.approval.stored import require_pyhanko
from faircmp_report.approval.verify import verify
from faircmp_report.document.brand import PLAIN
from faircmp_report.document.environment import environment
from faircmp_report.document.numbers import moment
from faircmp_report.utils import clock
from faircmp_report.utils.errors import InputError
from faircmp_report.utils.files import write_whole
from faircmp_report.utils.wording import count

_MARK = b'<meta name="generator" content="faircmp overview">'
_MARK_WITHIN = 500  # bytes from the start
_HEADINGS = {
    Urgency.NOW: "Needs a person",
    Urgency.SOON: "Waiting, or due soon",
    Urgency.NONE: "Nothing to do",
}


def write_overview(folders: Sequence[Path], output: Path, **trust: Any) -> str:
    """Writes the page and returns its headline. `trust` holds the options of `verify`."""
    _require_ours(output)
    check = partial(verify, **trust) if _is_checking(trust) else None
    distinct = {folder.resolve(): folder for folder in folders}.values()
    entries = [entry_for(folder, clock.today(), check) for folder in distinct]
    entries.sort(key=lambda entry: (entry.title.casefold(), entry.folder))
    groups = {level: [e for e in entries if e.urgency == level] for level in Urgency}
    headline = _headline(groups)
    page = (
        environment()
        .get_template("overview.html")
        .render(
            brand=PLAIN,
            medium="screen",
            made=moment(datetime.datetime.now(datetime.UTC)),
            headline=headline,
            is_checked=check is not None,
            groups={_HEADINGS[level]: found for level, found in groups.items() if found},
            place=partial(_place, start=output),
            link=partial(_link, start=output),
        )
    )
    output.parent.mkdir(parents=True, exist_ok=True)
    write_whole(output, page.encode(errors="replace"))  # a folder's name may not be text
    return headline


def _require_ours(output: Path) -> None:
    if not (output.exists() or output.is_symlink()):
        return
    if output.is_file() and not output.is_symlink():
        with output.open("rb") as stream:
            if _MARK in stream.read(_MARK_WITHIN):
                return
    problem = f"{output} exists, and is not a page that `faircmp overview` wrote."
    raise InputError(problem, "Give -o another file's name.")


def _is_checking(trust: dict[str, Any]) -> bool:
    """Whether signatures are to be checked. A bad certificate stops here, not in every row."""
    if not trust["trust"]:
        if any(trust.values()):
            raise InputError(
                "The options on signatures need --trust.", "Name the signers' authority."
            )
        return False
    require_pyhanko("Checking signatures")
    from faircmp_report.approval.trust import Trust

    Trust.read(trust["trust"], trust["trust_timestamps"], trust["crls"])
    return True


def _headline(groups: dict[Urgency, list[OverviewEntry]]) -> str:
    now, soon, total = (
        len(groups[Urgency.NOW]),
        len(groups[Urgency.SOON]),
        sum(map(len, groups.values())),
    )
    needing = (
        f"Of {count(total, 'model')}, {now or 'none'} {'need' if now > 1 else 'needs'} a person"
    )
    return (
        f"{needing}, and {count(soon, 'is', 'are')} waiting or due soon." if soon else f"{needing}."
    )


def _place(path: Path, start: Path) -> str:
    """The way from the page to a path, which stays right if both are moved together."""
    try:
        return Path(os.path.relpath(path.resolve(), start.resolve().parent)).as_posix()
    except ValueError:  # another drive
        return path.resolve().as_posix()


def _link(path: Path, start: Path) -> str:
    place = _place(path, start)
    return path.resolve().as_uri() if Path(place).is_absolute() else quote(os.fsencode(place))
