"""What scoring needs to know about rows: everything but their features."""

from dataclasses import dataclass, field, replace

import numpy as np

from faircmp_report.contract.fields import TaskName
from faircmp_report.table.task import Task, task_of


@dataclass(frozen=True)
class Targets:
    task_name: TaskName
    classes: tuple[str, ...]  # binary: (negative, positive); multiclass: sorted; regression: ()
    truth: np.ndarray  # int64 positions in `classes`, or float64 values
    weight: np.ndarray | None = None  # float64, above 0
    group: np.ndarray | None = None  # int64; rows that share a code stay on one side of a split
    time: np.ndarray | None = None  # float64, later is larger
    strata: dict[str, np.ndarray] = field(default_factory=dict)  # each row's level, as str objects

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def task(self) -> Task:
        return task_of(self.task_name, self.classes)

    def take(self, rows: np.ndarray) -> "Targets":
        def part(values: np.ndarray | None) -> np.ndarray | None:
            return None if values is None else values[rows]

        return replace(
            self,
            truth=self.truth[rows],
            weight=part(self.weight),
            group=part(self.group),
            time=part(self.time),
            strata={name: levels[rows] for name, levels in self.strata.items()},
        )

    @property
    def weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.weight is None else self.weight

    @property
    def written_order(self) -> np.ndarray:
        """Each class's place among the labels as scikit-learn sorts them, whichever is positive."""
        try:
            return np.argsort(np.argsort([float(label) for label in self.classes]))
        except ValueError:
            return np.argsort(np.argsort(self.classes))
