"""The cost of the bootstrap: a draw of ROC AUC, and all the evidence of a large comparison."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks import scale, tables
from benchmarks.measure import Line, Settings, medians
from faircmp_report.candidates.fitting.pool import Workers
from faircmp_report.contract import load_contract
from faircmp_report.decision.assessment import assess, metric_finder
from faircmp_report.evidence.estimate import Estimate
from faircmp_report.evidence.sample import Sample
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.metrics.catalogue import built_in
from faircmp_report.pipeline.setup import set_up
from faircmp_report.predictions import Output, Predictions
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.task.targets import Targets
from faircmp_report.utils.progress import Progress

_ROWS = 100_000
_PLAIN_DRAWS = 40


def against_resampling(settings: Settings) -> Iterator[Line]:
    rng = np.random.default_rng(0)
    signal = 1.5 * rng.normal(size=_ROWS) - 1
    truth = (signal + rng.logistic(size=_ROWS) > 0).astype(np.int64)
    models = [1 / (1 + np.exp(-signal - sd * rng.normal(size=_ROWS))) for sd in (0.3, 0.5)]
    differences = {}

    def ours() -> np.ndarray:
        sample = Sample.of(Targets("binary", ("0", "1"), truth), SplitPlan.single(_ROWS), seed=0)
        metric = built_in("binary", None)["roc_auc"]
        outputs = (Predictions((Output("probability", None, scores),)) for scores in models)
        return np.subtract(*(Estimate(sample, metric, each).draws.ravel() for each in outputs))

    def plain() -> np.ndarray:
        seeded = np.random.default_rng(0)
        draws = (seeded.integers(0, _ROWS, _ROWS) for _ in range(_PLAIN_DRAWS))
        aucs = [[roc_auc_score(truth[rows], scores[rows]) for scores in models] for rows in draws]
        return np.subtract(*np.transpose(aucs))

    def milliseconds_a_draw(side: str) -> float:
        started = time.perf_counter()
        differences[side] = ours() if side == "ours" else plain()
        return 1000 * (time.perf_counter() - started) / len(differences[side])

    fast, slow = medians(
        settings.rounds,
        ours=lambda _: milliseconds_a_draw("ours"),
        plain=lambda _: milliseconds_a_draw("plain"),
    ).values()
    gap = np.abs(differences["ours"][:_PLAIN_DRAWS] - differences["plain"]).max()
    yield Line(
        "Paired bootstrap of ROC AUC, 100,000 rows",
        f"{fast:.2f} ms a draw, within {gap:.0e}",
        f"`roc_auc_score`: {slow:.1f} ms",
        f"{slow / fast:.0f}×",
        "40×",
        bool(slow / fast >= 40 and gap <= 1e-9),
    )


def evidence_of_a_million_rows(_: Settings) -> Iterator[Line]:
    """From the joined predictions to the decision: every score, interval and stratum."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        written = tables.write_contract(folder, **scale.imported_models(folder, 1_000_000))
        setup = set_up(load_contract(written), record=False)
        with setup.lineup as lineup:
            evaluations = lineup.evaluate(setup.plan, Workers(), Progress())
    contract, targets, started = (
        setup.source.contract,
        setup.development.targets,
        time.perf_counter(),
    )
    board = Scoreboard(contract, targets, setup.plan)
    assess(contract, board, evaluations, metric_finder(targets, folder))
    seconds = time.perf_counter() - started
    work = "The evidence for 1,000,000 rows and five imported models"
    yield Line(work, f"{seconds:.1f} s", target="20 s", met=seconds < 20)
