"""Lays an approved model out as a folder that MLflow loads and serves."""

import json
import re
from pathlib import Path
from typing import Any

from faircmp_report.result import Report

PACKAGE = "model.pkl"
_LOADER = {"loader_module": "faircmp_report", "data": PACKAGE}
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn"}


def write_model(folder: Path, package: bytes, report: Report, inputs: list[str] | None) -> None:
    """Writes the package, its MLmodel and its environment. With `inputs`, it gets a signature."""
    python, needed = report.environment.versions["Python"], _requirements(report)
    environments = {"conda": "conda.yaml", "virtualenv": "python_env.yaml"}
    model: dict[str, Any] = {
        "flavors": {
            "faircmp": {"data": PACKAGE},
            "python_function": _LOADER | {"env": environments, "python_version": python},
        }
    }
    if inputs:  # MLflow converts or refuses a column of any stricter type, before we can read it
        columns = [{"name": name, "type": "any", "required": True} for name in inputs]
        model["signature"] = {"inputs": json.dumps(columns), "outputs": '[{"type": "any"}]'}
    described = {
        "MLmodel": model,
        "conda.yaml": {"dependencies": [f"python={python}", "pip", {"pip": needed}]},
        "python_env.yaml": {"python": python, "dependencies": ["-r requirements.txt"]},
    }
    for name, content in described.items():
        (folder / name).write_text(json.dumps(content, indent=1))
    (folder / "requirements.txt").write_text("".join(f"{line}\n" for line in needed))
    (folder / PACKAGE).write_bytes(package)


def serves(folder: Path, package: bytes) -> bool:
    """Whether MLflow would serve this very package from a downloaded folder, and no other code."""
    try:
        flavour = json.loads((folder / "MLmodel").read_text())["flavors"]["python_function"]
        is_ours = flavour.items() >= _LOADER.items() and not flavour.get("code")
        return is_ours and (folder / PACKAGE).read_bytes() == package
    except (OSError, ValueError, KeyError):  # MLflow's own are YAML
        return False


def _requirements(report: Report) -> list[str]:
    """Pins the libraries of the run, and those of the model unless it has its own interpreter."""
    name = str(report.decision.selected)
    file, versions = report.candidates[name].model, dict(report.environment.versions)
    needed = ["mlflow-skinny"]
    if file and not report.contract.candidates[name].python:
        versions |= file.versions
        needed += {"skops": ["skops"], "onnx": ["onnx"]}.get(file.format, [])
    pinned = {
        _DISTRIBUTIONS.get(library, library): version
        for library, version in versions.items()
        if library != "Python" and re.match(r"\d+\.\d", version)  # the others are hashes
    }
    return [*needed, *(f"{library}=={version}" for library, version in pinned.items())]
