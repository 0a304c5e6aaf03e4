"""One candidate's score on one metric, with all that a paired comparison needs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from faircmp_report.evidence.sample import Sample, ScoredPart
from faircmp_report.metrics.metric import Metric, Scorer
from faircmp_report.predictions import Predictions
from faircmp_report.stats.delong import Placements
from faircmp_report.table.targets import Targets


@dataclass(frozen=True, eq=False)
class Estimate:
    sample: Sample
    metric: Metric
    predictions: Predictions
    equal_by: str | None = None

    @cached_property
    def undefined(self) -> str | None:
        """Why there is no score. One undefined fold is never averaged away."""
        if self.metric.values_in(self.predictions.seeds[0]) is None:
            return self.metric.lacking
        bad = int(np.isnan(self.by_seed_and_part).any(axis=0).sum())
        where = f" in {bad} of {len(self.sample.parts)} folds" if self.sample.by_fold else ""
        level = f", for a level of {self.equal_by}" if self.equal_by else ""
        return f"{self.metric.undefined_when}{where}{level}" if bad else None

    @cached_property
    def by_seed_and_part(self) -> np.ndarray:
        scores = [
            [scorer(part.targets.weights[None])[0] for scorer in self._scorers(part)]
            for part in self.sample.parts
        ]
        return np.array(scores).T * self._scale

    @property
    def by_part(self) -> np.ndarray:
        return self.by_seed_and_part.mean(axis=0)

    @cached_property
    def by_part_refitted(self) -> np.ndarray:
        """Each part's rows, as the next repeat's models predicted them."""
        places = self.sample.plan.in_next_repeat
        parts = [replace(part, places=places[part.places]) for part in self.sample.parts]
        return replace(self, sample=replace(self.sample, parts=parts)).by_part

    @property
    def by_seed(self) -> np.ndarray:
        return self.by_seed_and_part.mean(axis=1)

    @property
    def score(self) -> float:
        return float(self.by_part.mean())

    @property
    def is_constant(self) -> bool:
        return all(
            np.ptp(values, axis=0).max() == 0 for values in self._values(self.sample.parts[0])
        )

    @cached_property
    def draws(self) -> np.ndarray:
        """The score under each set of the resampling: parts count by how much of them is in it."""
        scores, shares = map(np.array, zip(*map(self._drawn, self.sample.parts), strict=True))
        shares = np.where(np.isnan(scores), 0, shares)
        with np.errstate(invalid="ignore"):
            return self._scale * np.nansum(scores * shares, axis=0) / shares.sum(axis=0)

    @cached_property
    def placements(self) -> Placements | None:
        """Where DeLong's method applies."""
        part = self.sample.parts[0]
        if (
            not self._is_plain
            or self.metric.paired_test != "delong"
            or not part.targets.task.is_binary
        ):
            return None
        if np.bincount(part.targets.truth, minlength=2).min() < 2:
            return None
        return Placements.of(part.targets.truth == 1, self._values(part))

    @cached_property
    def right(self) -> np.ndarray | None:
        """Where the metric is a share of rows decided rightly, and McNemar's method applies."""
        part = self.sample.parts[0]
        truth, binary = part.targets.truth, part.targets.task.is_binary
        counted_class = {"positives": 1, "negatives": 0}.get(self.metric.among) if binary else None
        applies = self.metric.paired_test == "mcnemar" and (binary or self.metric.among == "all")
        if not applies or not self._is_plain or len(self.predictions.seeds) > 1:
            return None
        right = self._values(part)[0] == truth
        return right if counted_class is None else right[truth == counted_class]

    @cached_property
    def one_error_effect(self) -> float:
        """For a metric of decided classes, what it costs to decide one unit wrongly."""
        task, classes = self.sample.targets.task_name, self.sample.targets.classes
        if self.metric.needs != "decision" or not classes:
            return 0.0
        totals, of_one = self.sample.class_weights
        each = np.arange(len(classes))
        # One right and one wrong row of each class stand for all, by their weights.
        targets = Targets(task, classes, np.tile(each, 2))
        scorer = self.metric.scorer(targets, np.concatenate([each, np.roll(each, 1)]))
        wrong = np.vstack([np.zeros(len(classes)), np.diag(of_one)])
        flawless, *flawed = scorer(np.hstack([np.maximum(0, totals - wrong), wrong]))
        return self._scale * float(np.nan_to_num(np.abs(flawless - flawed)).max())

    @property
    def cases_counted(self) -> int:
        """The independent cases behind a share."""
        if self.right is not None:
            return len(self.right)
        sample = self.sample
        if self.metric.among != "flagged" or not sample.targets.task.is_binary:
            return sample.units_in_rarest_class
        flagged = [part.rows[self._values(part)[0] == 1] for part in sample.parts]
        return sample.units_among(np.unique(np.concatenate(flagged)))

    @property
    def _is_plain(self) -> bool:
        return self.sample.is_independent_rows and self.equal_by is None

    @property
    def _scale(self) -> float:
        return self.sample.total_weight if self.metric.total else 1.0

    def _values(self, part: ScoredPart) -> list[np.ndarray]:
        seeds = self.predictions.seeds
        return [np.asarray(self.metric.values_in(output))[part.places] for output in seeds]

    def _scorers(self, part: ScoredPart) -> list[Scorer]:
        return [self.metric.scorer(part.targets, v, self.equal_by) for v in self._values(part)]

    def _drawn(self, part: ScoredPart) -> tuple[np.ndarray, np.ndarray]:
        sample, scorers = self.sample, self._scorers(part)
        alone = len(sample.parts) == 1
        in_order = alone and np.array_equal(sample.rows, part.rows)
        needs_floats = self.metric.own or self.metric.needs != "ranking"
        scores, shares = [], []
        for times in sample.resampling.weights(
            None if in_order else np.searchsorted(sample.rows, part.rows)
        ):
            weights = times.astype(np.float64) if needs_floats else times
            weights = weights if part.targets.weight is None else weights * part.targets.weight
            scores.append(np.mean([scorer(weights) for scorer in scorers], axis=0))
            shares.append(np.ones(len(times)) if alone else times.mean(axis=1))
        return np.concatenate(scores), np.concatenate(shares)
