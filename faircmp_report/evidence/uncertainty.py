"""How sure a score or a paired difference is, by the method that suits the sample."""

from dataclasses import replace

import numpy as np

from faircmp_report.evidence.estimate import Estimate
from faircmp_report.evidence.sample import Sample
from faircmp_report.result.candidate import Interval, Score, SeedSpread
from faircmp_report.stats import intervals
from faircmp_report.stats.contrast import (
    NO_VARIATION,
    Contrast,
    chance_se,
    combined,
    corrected_se,
    refit_se,
)
from faircmp_report.stats.mcnemar import McNemar

Spread = tuple[float, float]  # a standard error and its degrees of freedom
_MOST_UNDEFINED_DRAWS = 0.01
_AUC_CASES_PER_ROW = 4  # the AUC of normal scores is as sure as a share of about this many cases
_RANGES = {
    "share": (0, 1),
    "correlation": (-1, 1),
    "error": (0, np.inf),
    "explained": (-np.inf, 1),
    "free": (-np.inf, np.inf),
}


def contrast(a: Estimate, b: Estimate) -> Contrast:
    """a against b on the same rows; above 0 is better for a."""
    found = _a_minus_b(a, b)
    too_small = None if a.sample.uses_corrected_t else a.sample.too_small
    withheld = too_small or found.withheld or (None if found.varies else "no_variation")
    found = replace(found, withheld=withheld, one_error_effect=a.one_error_effect)
    return found if a.metric.higher_is_better else found.negated()


def _a_minus_b(a: Estimate, b: Estimate) -> Contrast:
    if a.sample.uses_corrected_t:
        return _by_corrected_t(a, b)
    if a.right is not None and b.right is not None:
        return McNemar.of(a.right, b.right)
    seeds = [*_over_seeds(a), *_over_seeds(b)]
    if a.placements and b.placements:
        rows = a.placements - b.placements
        se, df = combined((rows.se, np.inf), *seeds)
        return Contrast(a.score - b.score, se, df, "delong", cautious_df=rows.cautious_df)
    return _by_bootstrap(a, b, seeds)


def _by_corrected_t(a: Estimate, b: Estimate) -> Contrast:
    sample, by_fold = a.sample, a.by_part - b.by_part
    # An error charges a model for the noise that it learned, which keeps luck in check.
    charged = a.metric.scale in ("error", "explained")
    on_noise = 0 if charged else chance_se(by_fold, sample.scored_over_training)
    spread = _over_folds(sample, by_fold)
    refit = over_refits(a, b) if sample.plan.repeats > 1 else 0.0
    return Contrast(a.score - b.score, *spread, "corrected_t", chance_se=on_noise, refit_se=refit)


def over_refits(a: Estimate, b: Estimate) -> float:
    """The noise of training. Without repeats, it cannot be told from the rest of the folds'."""
    by_fold = a.by_part - b.by_part
    if a.sample.plan.repeats == 1:
        return _se_of_mean(by_fold)
    again = a.by_part_refitted - b.by_part_refitted
    return refit_se(by_fold, again, a.sample.scored_over_training)


def _by_bootstrap(a: Estimate, b: Estimate, seeds: list[Spread]) -> Contrast:
    sample, draws = a.sample, a.draws - b.draws
    often_undefined = sample.resampling.undefined_share(draws) > _MOST_UNDEFINED_DRAWS
    se, df = combined(_over_draws(sample, draws, a.by_part - b.by_part), *seeds)
    return Contrast(
        a.score - b.score,
        se,
        df,
        "block_bootstrap" if sample.in_time_blocks else "bootstrap",
        "undefined_draws" if often_undefined else None,
        skew=sample.resampling.skew(draws, se),
    )


def _over_folds(sample: Sample, by_fold: np.ndarray) -> Spread:
    # Repeats add splits, not units.
    df = max(1, min(len(by_fold), sample.units) - 1)
    return corrected_se(by_fold, sample.scored_over_training), df


def _over_seeds(estimate: Estimate) -> list[Spread]:
    scores = estimate.by_seed
    return [(_se_of_mean(scores), len(scores) - 1)] if len(scores) > 1 else []


def _se_of_mean(values: np.ndarray) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))


def _over_draws(sample: Sample, draws: np.ndarray, by_part: np.ndarray) -> Spread:
    se, df = sample.resampling.spread(draws)
    # A backtest refits for each window, and blocks within a window cannot show that variation.
    if sample.by_fold and _se_of_mean(by_part) > se:
        return _se_of_mean(by_part), len(by_part) - 1
    return se, df


def summarise(estimate: Estimate, confidence: float) -> Score:
    if estimate.undefined:
        return Score(score=None, undefined=estimate.undefined)
    sample, score = estimate.sample, estimate.score
    se, df = _own_spread(estimate)
    folds = estimate.by_part if sample.by_fold else None
    return Score(
        score=score,
        se=se,
        interval=_interval(estimate, se, df, confidence),
        sd=None if folds is None else float(folds.std(ddof=1)),
        folds=[] if folds is None else folds.tolist(),
        range=None if folds is None else (folds.min(), folds.max()),
        seeds=_seed_spread(estimate, confidence),
        per_1000=1000 * score / sample.total_weight if estimate.metric.total else None,
    )


def _own_spread(estimate: Estimate) -> Spread:
    sample = estimate.sample
    if sample.uses_corrected_t:
        return _over_folds(sample, estimate.by_part)
    if estimate.right is not None:
        targets = len(estimate.right)
        return float(estimate.right.std() / np.sqrt(targets)), max(1, targets - 1)
    if estimate.placements:
        se, df = estimate.placements.se, np.inf
    elif estimate.is_constant and estimate.metric.ignores_class_shares:
        se, df = 0.0, 1.0  # its draws differ only in which rare classes they happen to hold
    else:
        se, df = _over_draws(sample, estimate.draws, estimate.by_part)
        if estimate.one_error_effect and sample.is_mostly_single_rows:
            df = np.inf  # Wilson's interval already allows for a few mistakes
    return combined((se, max(1, min(df, sample.units_in_rarest_class - 1))), *_over_seeds(estimate))


def _interval(estimate: Estimate, se: float, df: float, confidence: float) -> Interval | None:
    score, scale, sample = estimate.score, estimate.metric.scale, estimate.sample
    if se <= NO_VARIATION * max(1, abs(score)):
        # No mistake in n cases does not prove that there is none.
        if scale != "share" or min(score, 1 - score) > NO_VARIATION or estimate.is_constant:
            return None
        return intervals.of_share(round(score), 0, df, confidence, max(1, estimate.cases_counted))
    if not sample.uses_corrected_t:
        se = max(se, _least_se(estimate))
    if sample.uses_corrected_t or scale == "free":
        low, high = np.clip(intervals.symmetric(score, se, df, confidence), *_RANGES[scale])
        return float(low), float(high)
    if scale in ("error", "explained"):
        skew = sample.resampling.skew(estimate.draws, se)
        if scale == "error":
            return intervals.of_error(score, se, df, confidence, skew)
        low, high = intervals.of_error(1 - score, se, df, confidence, -skew)
        return 1 - high, 1 - low
    floor = _RANGES[scale][0]
    share, width = (score - floor) / (1 - floor), 1 - floor
    low, high = intervals.of_share(share, se / width, df, confidence, sample.units)
    return floor + width * low, floor + width * high


def _least_se(estimate: Estimate) -> float:
    """A few cases that happen to be easy must not make a score look sure."""
    sample = estimate.sample
    if estimate.metric.paired_test == "delong":
        targets = _AUC_CASES_PER_ROW * sample.rows_in_rarest_class
        return float(np.sqrt(max(0, estimate.score * (1 - estimate.score)) / targets))
    if estimate.right is not None or not estimate.one_error_effect:
        return 0.0
    # The SD of a count that expects one mistake, among the rows of the smallest class.
    smallest = min(filter(None, np.bincount(sample.targets.truth[sample.rows])))
    return float(estimate.one_error_effect * np.sqrt(max(0.25, 1 - 1 / smallest)))


def _seed_spread(estimate: Estimate, confidence: float) -> SeedSpread | None:
    scores = estimate.by_seed
    if len(scores) == 1:
        return None
    interval = intervals.symmetric(estimate.score, *_over_seeds(estimate)[0], confidence)
    return SeedSpread(scores=scores.tolist(), sd=float(scores.std(ddof=1)), interval=interval)
