"""Compares a candidate with its own predictions shuffled, which know nothing of the outcomes.

Noise beats every constant on some metrics, such as recall, KS and average precision.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from faircmp_report.evidence.estimate import Estimate
from faircmp_report.evidence.rates import Decided, Mean, independent_units
from faircmp_report.evidence.sample import Sample
from faircmp_report.evidence.uncertainty import contrast, summarise
from faircmp_report.metrics.metric import perfect_output
from faircmp_report.predictions import Predictions
from faircmp_report.stats.contrast import Contrast

# Further shuffles, and the lead that is then plain, in widths of the score's interval.
_ROUNDS = ((2, 2.0), (8, 1.25), (54, np.inf))
_CELLS = 20_000_000  # shuffles × predictions
_PLAIN_CONFIDENCE = 0.9999


def against_chance(model: Estimate, baseline: Estimate, comparisons: float = 1) -> Contrast | None:
    """Gives the model's lead over the mean of its shuffles.

    None where that adds nothing to the baseline: the lead is plain, the shuffles do no better
    than a constant baseline, or the metric does not pair predictions with outcomes.
    """
    sign, shuffles = model.metric.sign, enumerate(_shuffles(model))
    low, high = summarise(model, 0.95).interval or (-np.inf, np.inf)
    affordable = max(4, _CELLS // len(model.sample.plan.rows))
    merits: list[float] = []
    for place, (count, plain_lead) in enumerate(_ROUNDS):
        for number, each in islice(shuffles, min(count, affordable)):
            if not (scored := _one_repeat(each, number)).undefined:
                one = each
                merits.append(sign * scored.score)
        if merits and sign * model.score - np.mean(merits) > plain_lead * (high - low):
            return None
        if not place and (_ignores_pairing(model) or _follows_the_target(model)):
            return None
    if len(merits) < 2:
        return None
    mean, noise = np.mean(merits), np.std(merits, ddof=1) / np.sqrt(len(merits))
    if baseline.is_constant and mean - 2 * noise <= sign * baseline.score:
        return None
    # Where the model knows nothing, it and one shuffle each bring half of this variance.
    paired = contrast(model, one)
    return replace(
        paired,
        difference=float(sign * model.score - mean),
        se=paired.se * float(np.sqrt((1 + 1 / len(merits)) / 2)),
        comparisons=comparisons,
    )


def _shuffles(model: Estimate) -> Iterator[Estimate]:
    """Rotates the predictions along the rows, so that those of one unit or period stay together.

    A row takes the predictions of the same other row in every repeat.
    """
    sample, plan = model.sample, model.sample.plan
    rng = np.random.RandomState(sample.seed)  # its stream is fixed, which `verify` counts on
    order = _dependent_rows_together(sample, rng)
    places = np.zeros((plan.repeats, len(sample.targets)), dtype=np.int64)
    for line, span in zip(places, plan.repeat_spans, strict=True):
        line[plan.rows[span]] = np.arange(span.start, span.stop)
    while True:
        moved = np.roll(order, round(rng.uniform(0.1, 0.9) * len(order)))
        taken = np.empty(len(plan.rows), dtype=np.int64)
        taken[places[:, order]] = places[:, moved]
        seeds = tuple(output.take(taken) for output in model.predictions.seeds)
        yield replace(model, predictions=Predictions(seeds))


def _one_repeat(estimate: Estimate, number: int) -> Estimate:
    """Scores the repeats in turn, since one tells as much about chance as all of them."""
    sample, size = estimate.sample, estimate.sample.plan.folds_per_repeat
    start = number % sample.plan.repeats * size
    return replace(estimate, sample=replace(sample, parts=sample.parts[start : start + size]))


def _dependent_rows_together(sample: Sample, rng: np.random.RandomState) -> np.ndarray:
    rows, unit, time = sample.rows, sample.targets.group, sample.targets.time
    keys = [rng.permutation(len(rows))]
    keys += [] if time is None else [time[rows]]
    keys += [] if unit is None else [rng.permutation(unit.max() + 1)[unit[rows]]]
    return rows[np.lexsort(keys)]


def _follows_the_target(model: Estimate) -> bool:
    """Whether predicted numbers plainly rise with the target. A bias can hide that from MAE."""
    sample = model.sample
    if sample.targets.classes:
        return False
    decided = Decided.of(sample.targets, sample.plan, model.predictions)
    assert decided, "a number is always decided"
    rows = decided.targets
    first, second = (
        each - np.average(each, weights=rows.weights) for each in (decided.predicted, rows.truth)
    )
    covariance = Mean.of(first * second, rows.weights, independent_units(rows))
    return (covariance.interval(_PLAIN_CONFIDENCE) or (0, 0))[0] > 0


def _ignores_pairing(model: Estimate) -> bool:
    """Whether perfect predictions lose nothing by a shuffle, as on an error of the total."""
    targets = model.sample.targets
    if not targets.task.has_target:
        return True
    perfect = perfect_output(targets)
    mixed = perfect.take(np.random.RandomState(0).permutation(len(targets)))
    before, after = (model.metric.score(targets, each) for each in (perfect, mixed))
    return bool(np.isclose(before, after, rtol=1e-9, atol=1e-12))
