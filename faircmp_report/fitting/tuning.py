"""Chooses a configuration and a threshold on the inner folds, never on the scored rows."""

from dataclasses import dataclass, replace

import numpy as np

from faircmp_report.fitting.bench import Bench, Log, private
from faircmp_report.fitting.neighbours import Neighbours
from faircmp_report.fitting.recipe import Recipe
from faircmp_report.fitting.redaction import in_full, public_error
from faircmp_report.fitting.search import Configuration
from faircmp_report.metrics.thresholds import best_threshold
from faircmp_report.predictions import Output, decide
from faircmp_report.splits.plan import Fold


@dataclass(frozen=True)
class Choice:
    configuration: Configuration
    threshold: float | None
    inner_score: float | None = None  # optimistic: it is the best of several


def choose(bench: Bench, recipe: Recipe, fold: Fold, log: Log) -> Choice:
    fixed = recipe.fixed_threshold
    if not recipe.is_nested:
        return Choice(recipe.configurations[0], fixed)
    tried: list[Choice] = []
    failure: Exception | None = None
    trials = [_Trials(bench, recipe, inner, log) for inner in fold.inner]
    for configuration in recipe.configurations:
        try:
            outputs = [each.output(configuration) for each in trials]
        except Exception as error:  # such as more neighbours than rows; the others still compete
            failure = error
            log.note(f"A configuration could not be fitted: {public_error(error)}", in_full(error))
        else:
            tried.append(_judged(bench, recipe, Choice(configuration, fixed), fold, outputs))
    log.trial_scores += [choice.inner_score for choice in tried]
    if failure and not tried:
        raise failure
    sign = bench.primary.sign
    return max(tried, key=lambda c: -np.inf if c.inner_score is None else sign * c.inner_score)


class _Trials:
    """One candidate's configurations on one inner fold."""

    def __init__(self, bench: Bench, recipe: Recipe, inner: Fold, log: Log) -> None:
        self._bench, self._recipe, self._log = bench, recipe, log
        self._data = bench.prepared(inner, recipe.preparation)
        self._neighbours = Neighbours.on(bench, recipe, self._data)

    def output(self, configuration: Configuration) -> Output:
        bench, recipe, data = self._bench, self._recipe, self._data
        if self._neighbours and (found := self._neighbours.output(configuration)):
            self._log.fits += 1
            return found
        learned = bench.fit(recipe, configuration, bench.seeds[0], data, self._log)
        return learned.output(private(recipe, data.scored), bench.cases, recipe.fixed_threshold)


def _judged(
    bench: Bench, recipe: Recipe, choice: Choice, fold: Fold, outputs: list[Output]
) -> Choice:
    if bench.threshold_metric and recipe.tunes_threshold and outputs[0].kind == "probability":
        pooled = bench.cases.take(np.concatenate([inner.scored for inner in fold.inner]))
        probabilities = np.concatenate([np.asarray(output.scores) for output in outputs])
        cut = best_threshold(bench.threshold_metric, pooled, probabilities)
        outputs = [replace(o, decided=decide(np.asarray(o.scores), pooled, cut)) for o in outputs]
        choice = replace(choice, threshold=cut)
    equal_by = bench.contract.equal_by
    score = np.mean(
        [
            bench.primary.score(bench.cases.take(inner.scored), output, equal_by)
            for inner, output in zip(fold.inner, outputs, strict=True)
        ]
    )
    scale = bench.cases.weights.sum() if bench.primary.total else 1
    return replace(choice, inner_score=float(score * scale) if np.isfinite(score) else None)
