"""One candidate's score on one metric, with all that a paired comparison needs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faircmp_report.evidence.sample import Sample, ScoredPart
from faircmp_report.metrics.groups import GroupMetric
from faircmp_report.metrics.metric import ByUnit, Metric, Scorer
from faircmp_report.predictions import Predictions

_OWN_DRAWS_ON_FOLDS = 100  # each one calls the user's function once for each fold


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

    @cached_property
    def by_part(self) -> np.ndarray:
        return self.by_seed_and_part.mean(axis=0)

    @property
    def by_seed(self) -> np.ndarray:
        return self.by_seed_and_part.mean(axis=1)

    @property
    def by_repeat(self) -> np.ndarray:
        return self.by_part.reshape(self.sample.plan.repeats, -1).mean(axis=1)

    @cached_property
    def score(self) -> float:
        return float(self.by_part.mean())

    @cached_property
    def is_constant(self) -> bool:
        by_part = map(self._values, self.sample.parts)
        return all((values == values[0]).all() for seeds in by_part for values in seeds)

    @cached_property
    def draws(self) -> np.ndarray:
        """Scores by kind of unit, repeat and draw. A fold counts by how much of it is drawn."""
        sample, count = self.sample, self.sample.resampling.draws
        if self.metric.own and sample.by_fold:
            count = min(count, _OWN_DRAWS_ON_FOLDS)
        scores = np.array([self._drawn(part, count) for part in sample.parts])
        shape = sample.plan.repeats, -1, sample.resampling.kinds, count
        if sample.by_fold:
            shares = sample.drawn_shares[..., :count].reshape(scores.shape) * ~np.isnan(scores)
            totals = np.nansum((scores * shares).reshape(shape), axis=1, keepdims=True)
            with np.errstate(invalid="ignore"):
                scores = totals / shares.reshape(shape).sum(axis=1, keepdims=True)
        return scores.reshape(shape)[:, 0].swapaxes(0, 1)

    def by_part_without(self, left_out: list[np.ndarray]) -> np.ndarray:
        """A line of scores for each set of rows that is left out."""
        kept = np.ones((len(left_out), len(self.sample.targets)), dtype=np.uint8)
        for line, rows in zip(kept, left_out, strict=True):
            line[rows] = 0
        return np.array(
            [
                self._under(self._scorers(part), [kept[:, part.rows]], part.targets.weight)
                for part in self.sample.parts
            ]
        ).T

    @cached_property
    def one_error_effect(self) -> float:
        """For a metric of decided classes or a pass rate, what one wrong row moves it by."""
        targets, plan = self.sample.targets, self.sample.plan
        if not targets.task.has_target and self.metric.scale == "share":
            (values, *_) = self._values(self.sample.parts[0])
            known = values[np.isfinite(values)]
            return 1 / len(known) if len(known) and np.isin(known, (0, 1)).all() else 0.0
        reads_groups = isinstance(self.metric, GroupMetric)  # which stand-in rows lack
        if self.metric.needs != "decision" or not targets.classes or reads_groups:
            return 0.0
        parts, classes = (
            self.sample.parts[: len(self.sample.parts) // plan.repeats],
            targets.classes,
        )
        codes = [p.targets.truth * len(classes) + self._values(p)[0].astype(int) for p in parts]
        counts = np.bincount(np.concatenate(codes), minlength=len(classes) ** 2)
        # A further row of each of the two largest classes, decided rightly and then wrongly.
        a, b = np.argsort(counts.reshape(len(classes), -1).sum(axis=1), kind="stable")[-2:]
        further = np.array([a, a, b, b]) * len(classes) + [a, b, b, a]
        cells = np.union1d(np.flatnonzero(counts), further)
        truth, decided = np.divmod(cells, len(classes))
        weight = self.sample.mean_weight_by_class[truth]
        scorer = self.metric.scorer(targets.typical(truth, weight), decided)
        right, wrong = (
            scorer((counts[cells] + (cells == further[:, None])) * weight).reshape(2, 2).T
        )
        return self._scale * float(np.nan_to_num(np.abs(right - wrong)).max())

    @property
    def _scale(self) -> float:
        return self.sample.total_weight if self.metric.total else 1.0

    def _values(self, part: ScoredPart) -> list[np.ndarray]:
        seeds = self.predictions.seeds
        return [np.asarray(self.metric.values_in(output))[part.places] for output in seeds]

    def _scorers(self, part: ScoredPart) -> list[ByUnit]:
        return [self.metric.scorer(part.targets, v, self.equal_by) for v in self._values(part)]

    def _drawn(self, part: ScoredPart, count: int) -> np.ndarray:
        """A part's score in each draw, for one kind of unit after another."""
        scorers, rows, scores = self._scorers(part), len(part.rows), []
        for drawn in self.sample.drawn(part, count):
            unit = np.arange(rows) if drawn.unit is None else drawn.unit
            quick = [
                found
                for each in scorers
                if drawn.units <= rows
                and (found := each.by_unit(unit, part.targets.weights, drawn.units))
            ]
            if len(quick) == len(scorers):
                scores.append(self._under(quick, (1.0 * each for each in drawn.by_unit()), None))
            else:
                scores.append(self._under(scorers, drawn.by_row(), part.targets.weight))
        return np.hstack(scores)

    def _under(
        self, scorers: Sequence[Scorer], sets: Iterable[np.ndarray], weight: np.ndarray | None
    ) -> np.ndarray:
        """The seeds' mean score under each set of counts, which come a few at a time."""
        needs_floats, scores = self.metric.own or self.metric.needs != "ranking", []
        for times in sets:
            weights = times.astype(np.float64, copy=False) if needs_floats else times
            weights = weights if weight is None else weights * weight
            scores.append(sum(scorer(weights) for scorer in scorers) / len(scorers))
        return self._scale * np.hstack(scores)
