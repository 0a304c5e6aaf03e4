"""The things that a constraint or a criterion can name."""

from faircmp_report.contract.fields import parse_number
from faircmp_report.result.candidate import ScoredCandidate
from faircmp_report.result.decision import MetricInfo

COSTS = (
    "fit_seconds", "latency_p50_ms", "latency_p95_ms", "latency_p99_ms",
    "rows_per_second", "size_bytes", "peak_memory_mb",
)  # fmt: skip
LOSSES = ("noise_loss", "missing_loss")
OTHER_MEASURES = (*COSTS, *LOSSES, "stability", "complexity")
LEVEL_VALUES = {"low": 0.0, "medium": 0.5, "high": 1.0}


def default_margin(info: MetricInfo) -> float | str:
    if info.margin is not None:
        return info.margin
    return 0.005 if info.best == 1 and info.higher_is_better and not info.total else "1%"


def in_units(margin: float | str, score: float) -> float:
    """Turns a margin such as "1%" of `score` into the metric's own units."""
    return parse_number(margin) * abs(score) if isinstance(margin, str) else margin


def measure_of(candidate: ScoredCandidate, name: str, primary: str) -> float | str | None:
    """Looks up a metric, cost or rating of a candidate. None where it is unknown."""
    if name in candidate.metrics:
        return candidate.metrics[name].score
    if name in COSTS or name in LOSSES:
        return getattr(candidate.cost if name in COSTS else candidate.robustness, name, None)
    if name == "stability":
        return getattr(candidate.metrics.get(primary), "sd", None)
    if name == "complexity":
        return getattr(candidate.complexity, "value", None)
    return getattr(candidate.ratings.get(name), "level", None)
