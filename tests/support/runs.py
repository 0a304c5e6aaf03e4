"""Runs the product as a user does, on small tables."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

from faircmp_report.cli.group import main
from faircmp_report.contract import load_contract
from faircmp_report.pipeline import stages
from faircmp_report.pipeline.setup import set_up
from faircmp_report.utils.progress import Progress

QUICK = {"folds": 3, "repeats": 1}


def faircmp(*arguments, **how):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **how)


def write_contract(folder, frame=None, name="contract.yaml", **sections):
    """The table is table.csv and its target is `y`, unless `data` says otherwise."""
    folder = Path(folder)
    if frame is not None:
        frame.to_csv(folder / "table.csv", index=False)
    sections["data"] = {"path": "table.csv", "target": "y", **sections.get("data", {})}
    (folder / name).write_text(json.dumps(sections, default=str, indent=1))
    return folder / name


@dataclass
class Ran:
    status: int
    stdout: str
    stderr: str
    folder: Path

    @property
    def result(self):
        return json.loads((self.folder / "result.json").read_text())


def run_command(contract, *options, out="out"):
    folder = Path(contract).parent / out
    ran = faircmp("run", contract, "-o", folder, "--format", "html", "--quiet", *options)
    return Ran(ran.exit_code, ran.stdout, ran.stderr, folder)


def run(folder, frame=None, *, objects=None, options=None, **sections):
    """A whole run without the documents; returns its report and its row-level evidence."""
    source = load_contract(write_contract(folder, frame, **sections), objects=objects)
    return stages.run(source, stages.Options(**{"fork": True, **(options or {})}), Progress())


def report_of(folder, frame=None, **sections):
    return run(folder, frame, **sections).report


def setup_of(folder, frame=None, **sections):
    """A run up to its first fit: the sides, the plan and the data checks."""
    return set_up(load_contract(write_contract(folder, frame, **sections)))


def check_of(report, code):
    return next(each for each in (*report.checks, *report.fairness) if each.code == code)


def status_of(report, code):
    return check_of(report, code).status


def numbers_in(text):
    return [float(n.replace(",", "")) for n in re.findall(r"(?<![\w.])\d[\d,]*(?:\.\d+)?", text)]


def naming(*parts):
    """A pattern for a message that holds each part, whole and in any order."""
    return "(?s)" + "".join(rf"(?=.*(?<!\w){re.escape(str(part))}(?!\w))" for part in parts)


def binary_table(rows=240, seed=0, strength=1.5):
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(size=(3, rows)).round(5)
    outcome = strength * (a + 0.5 * b) + rng.logistic(size=rows) > 0.5
    return pd.DataFrame({"a": a, "b": b, "c": c, "y": np.where(outcome, "yes", "no")})


def regression_table(rows=240, seed=0):
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(size=(3, rows)).round(5)
    target = 1000 + 300 * a - 200 * b + 150 * rng.normal(size=rows)
    return pd.DataFrame({"a": a, "b": b, "c": c, "y": target.round(3)})


def scored_table(rows=1000, seed=0, **noise):
    """An outcome, and for each keyword a model's probability with that much noise."""
    rng = np.random.default_rng(seed)
    signal = 1.5 * rng.normal(size=rows) - 0.5
    outcome = (signal + rng.logistic(size=rows) > 0).astype(int)
    scores = {n: 1 / (1 + np.exp(-signal - sd * rng.normal(size=rows))) for n, sd in noise.items()}
    return pd.DataFrame({"id": [f"c{i:05}" for i in range(rows)], "y": outcome, **scores}).round(6)
