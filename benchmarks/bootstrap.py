"""A paired bootstrap of ROC AUC on 100,000 rows."""

import time
from collections.abc import Iterator

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.measure import Line, Settings, medians
from faircmp_report.evidence.estimate import Estimate
from faircmp_report.evidence.sample import Sample
from faircmp_report.metrics.catalogue import built_in
from faircmp_report.predictions import Output, Predictions
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.table.targets import Targets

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
        return np.subtract(*(Estimate(sample, metric, each).draws for each in outputs))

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
