"""The situations that the study covers."""

from dataclasses import dataclass

from benchmarks.accuracy.learners import Discriminant, Learner, LeastSquares, Stump
from benchmarks.accuracy.worlds import World

_BINARY = (
    "roc_auc", "average_precision", "accuracy", "balanced_accuracy", "precision", "recall",
    "f1", "log_loss",
)  # fmt: skip
_REGRESSION = ("rmse", "mae", "r2")
_USED_TO_FIX_THE_METHOD = {
    "stable", "unstable", "grouped", "time order", "imported, near-copies", "imported, few units",
    "imported, skewed errors", "imported, time order", "imported, units in time",
}  # fmt: skip


@dataclass(frozen=True)
class Scenario:
    name: str
    world: World
    learner: type[Learner] | None = None  # None: finished predictions, on one evaluation set
    primary: str = "roc_auc"
    equals: int = 2
    tuned: bool = False
    seeds: int = 1
    test: float = 0.2
    repeats: int | None = None

    @property
    def held_out(self) -> bool:
        """It played no part in choosing the method."""
        return self.name not in _USED_TO_FIX_THE_METHOD

    @property
    def metrics(self) -> tuple[str, ...]:
        """Those whose test intervals are checked."""
        return _REGRESSION if self.world.positives is None else _BINARY

    @property
    def guarded(self) -> str:
        """The metric of the guardrail in a stratum."""
        return "mae" if self.world.positives is None else "recall"

    @property
    def strong(self) -> list[str]:
        return [f"strong{n}" for n in range(self.equals)]

    @property
    def weak(self) -> list[str]:
        return ["weak0", "weak1"]

    @property
    def blind(self) -> list[str]:
        """They see pure noise."""
        return [f"blind{n}" for n in range(self.equals)]

    @property
    def strengths(self) -> dict[str, float]:
        return (
            dict.fromkeys(self.strong, self.world.strong)
            | dict.fromkeys(self.weak, self.world.weak)
            | dict.fromkeys(self.blind, 0.0)
        )


def _finished(rows: int, weak: float, strong: float = 1.5, **more: float | None) -> World:
    return World(rows, width=1, strong=strong, weak=weak, **{"shared": 0.5} | more)


SCENARIOS = [
    Scenario("stable", World(400, weak=0.43), Discriminant, equals=4),
    Scenario("unstable", World(400, strong=1.3, weak=0.62), Stump, equals=4),
    Scenario("one repeat", World(400, weak=0.35), Discriminant, repeats=1),
    Scenario("tuned", World(400, weak=0.42), Discriminant, tuned=True),
    Scenario("grouped", World(600, weak=0.35, unit_rows=8), Discriminant),
    Scenario("time order", World(600, weak=0.28, memory=0.7), Discriminant),
    Scenario("5% positives", World(1000, positives=0.05, weak=0.35), Discriminant),
    Scenario("regression", World(400, positives=None, weak=0.62), LeastSquares, "rmse"),
    Scenario("imported, 3 seeds", _finished(400, 0.9), seeds=3),
    Scenario("imported, 5% positives", _finished(800, 0.85, positives=0.05), test=0.25),
    Scenario("imported, near-copies", _finished(500, 1.26, shared=0.999), primary="accuracy"),
    Scenario(
        "imported, near-copies, 5% positives",
        _finished(800, 0.85, positives=0.05, shared=0.99),
        primary="balanced_accuracy",
    ),
    Scenario("imported, few units", _finished(500, 0.9, unit_rows=10), test=0.25),
    Scenario(
        "imported, skewed errors", _finished(750, 1.23, positives=None, skew=0.5), primary="rmse"
    ),
    Scenario(
        "imported, time order", _finished(750, 1.14, positives=None, memory=0.7), primary="rmse"
    ),
    Scenario(
        "imported, units in time",
        _finished(1600, 1.03, positives=None, memory=0.7, unit_rows=30),
        primary="mae",
    ),
]
