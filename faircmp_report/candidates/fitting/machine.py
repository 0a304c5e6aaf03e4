"""The machine and the libraries that a run used."""

import platform
from functools import cache
from importlib import metadata
from pathlib import Path

import joblib
import psutil

from faircmp_report.candidates.fitting.provenance import LIBRARIES
from faircmp_report.result.report import Environment
from faircmp_report.utils.version import __version__


@cache
def processor() -> str:
    described = Path("/proc/cpuinfo")
    for line in described.read_text().splitlines() if described.is_file() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


@cache
def _library_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in LIBRARIES}


def cores() -> int:
    return int(joblib.cpu_count())


def environment(other_versions: dict[str, str]) -> Environment:
    versions = {"faircmp-report": __version__, "Python": platform.python_version()}
    return Environment(
        hardware=processor(),
        cores=cores(),
        memory_gb=round(psutil.virtual_memory().total / 2**30),
        system=f"{platform.system()} {platform.machine()}",
        threads_per_fit=1,
        versions=versions | _library_versions() | other_versions,
    )
