"""The whole process on the breast-cancer table, from the first import to the last file."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.measure import FAIRCMP, SCRIPTS, Line, Settings, medians, ratio_line, timed
from benchmarks.tables import write_contract
from faircmp_report.candidates.fitting.machine import cores
from faircmp_report.cli.starter import write_demo

_PEERS = {"pycaret": "PyCaret 3.3.2", "skore": "skore 0.28"}


def against_peers(settings: Settings) -> Iterator[Line]:
    with tempfile.TemporaryDirectory() as folder:
        table = write_demo(Path(folder)).with_name("breast_cancer.csv")
        sides = {"ours": partial(_ours, table)}
        for peer in filter(peers.python_of, _PEERS):
            sides |= {f"{peer} {n}": partial(_peer, peer, table, n) for n in {1, cores()}}
        medians(1, **sides)  # fills the caches of files and fonts
        seconds = medians(settings.rounds, **sides)
    ours, work = seconds["ours"], "Breast cancer, five families, HTML and PDF"
    for peer, label in _PEERS.items():
        # Workers can cost a peer more than they save, so it gets its better setting.
        theirs = min((s for side, s in seconds.items() if side.startswith(peer)), default=None)
        if theirs is None:
            yield Line(work, f"{ours:.1f} s", f"{label} could not be installed")
        else:
            yield ratio_line(work, ours, label, theirs, most=0.75 if peer == "pycaret" else 1)


def _ours(table: Path, folder: Path) -> float:
    data = {"path": table, "target": "diagnosis", "positive": "malignant"}
    families = ["logistic", "knn", "tree", "forest", "svm"]
    contract = write_contract(folder, data=data, design={"repeats": 1}, candidates=families)
    seconds = timed([*FAIRCMP, "run", contract], folder).seconds
    if not (folder / "report" / "report.pdf").exists():
        raise SystemExit("No PDF was written, so the time would flatter us. Install Pango.")
    return seconds


def _peer(peer: str, table: Path, jobs: int, folder: Path) -> float:
    return timed([peers.python_of(peer), SCRIPTS / f"with_{peer}.py", table, jobs], folder).seconds


def demo(settings: Settings) -> Iterator[Line]:
    command = [*FAIRCMP, "demo"]
    seconds = medians(settings.rounds, demo=lambda folder: timed(command, folder).seconds)["demo"]
    megabytes = medians(1, demo=lambda f: timed(command, f, memory=True).largest_mb)["demo"]
    yield Line(
        "`faircmp demo`",
        f"{seconds:.1f} s, {megabytes:.0f} MB a process",
        target="15 s, 500 MB",
        met=seconds <= 15 and megabytes < 500,
    )


def help_page(settings: Settings) -> Iterator[Line]:
    command = [*FAIRCMP, "--help"]
    seconds = medians(settings.rounds, help=lambda folder: timed(command, folder).seconds)["help"]
    yield Line("`faircmp --help`", f"{seconds:.2f} s", target="0.3 s", met=seconds <= 0.3)
