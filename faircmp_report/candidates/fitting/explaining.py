"""The jobs that ask a finalist's fitted models what they rely on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from faircmp_report.candidates.fitting.context import FitContext, Log
from faircmp_report.candidates.fitting.fitted_model import innermost
from faircmp_report.candidates.fitting.jobs import (
    Facts,
    Job,
    Outcome,
    SavedModel,
    any_predictor_for,
)
from faircmp_report.candidates.fitting.tuning import Choice
from faircmp_report.candidates.predictor import Predictor
from faircmp_report.insight.permutation import (
    ModelInspector,
    PermutationResults,
    Shuffled,
    held_out_rows,
)
from faircmp_report.insight.terms import linear_terms, tree_terms
from faircmp_report.result.insight import Effect, ModelTerms
from faircmp_report.table.columns import some_rows

_TRAINING_ROWS = 4000


class ShuffleFacts(Facts):
    rows: list[int]
    training_rows: list[int]


class TermsFacts(Facts):
    terms: ModelTerms | None
    effects: dict[str, Effect]


def rows_to_shuffle(context: FitContext) -> dict[int, np.ndarray]:
    seed = context.contract.design.seed
    return held_out_rows(context.plan, context.targets, context.features.shape[1], seed)


@dataclass(frozen=True, eq=False)
class ShuffleJob(Job[ShuffleFacts]):
    """Predicts a fold's scored rows with each column shuffled. It refits a model not at hand."""

    choice: Choice
    saved: SavedModel | None
    reports = ShuffleFacts

    def run(self, context: FitContext) -> Outcome[ShuffleFacts]:
        assert self.outer is not None
        fold, by_fold = context.enter(self.outer), rows_to_shuffle(context)
        model = any_predictor_for(context, self, self.choice, self.saved)
        inspector = _inspector(context, model)
        shuffled = inspector.shuffled(by_fold[self.outer], context.plan)
        most = max(_TRAINING_ROWS // len(by_fold), len(shuffled.rows))
        training = some_rows(fold.train, most, [inspector.seed, self.outer])
        facts = ShuffleFacts(
            log=Log(), rows=shuffled.rows.tolist(), training_rows=training.tolist()
        )
        outputs = [shuffled.clean, inspector.predict(inspector.rows(training))]
        return Outcome(facts, outputs, shuffled.by_column)


@dataclass(frozen=True, eq=False)
class TermsJob(Job[TermsFacts]):
    """Reads the final model, which is fitted again only if its pickle is not at hand."""

    choice: Choice
    saved: SavedModel | None
    shuffled: Shuffled  # of a fold, which gives the rows and columns for the effects
    reports = TermsFacts

    def run(self, context: FitContext) -> Outcome[TermsFacts]:
        model = any_predictor_for(context, self, self.choice, self.saved)
        inspector = _inspector(context, model)
        *steps, last = _steps(model.estimator)

        def encode(rows: Any) -> Any:
            for step in steps:
                rows = step.transform(rows) if hasattr(step, "transform") else rows
            return rows

        terms = None
        if hasattr(last, "tree_"):
            terms = tree_terms(inspector, encode, last.tree_, model.seen)
        elif any(hasattr(innermost(model.estimator), name) for name in ("coef_", "tree_")):
            terms = linear_terms(inspector)
        return Outcome(TermsFacts(log=Log(), terms=terms, effects=inspector.effects(self.shuffled)))


def shuffled_of(fold: Outcome[ShuffleFacts]) -> Shuffled:
    return Shuffled(np.array(fold.facts.rows), fold.outputs[0], fold.stressed)


def probe_of(
    folds: list[Outcome[ShuffleFacts]], columns: int, final: Outcome[TermsFacts] | None
) -> PermutationResults:
    return PermutationResults(
        list(map(shuffled_of, folds)),
        columns,
        final.facts.effects if final else {},
        final.facts.terms if final else None,
        [(np.array(each.facts.training_rows), each.outputs[1]) for each in folds],
    )


def _inspector(context: FitContext, model: Predictor) -> ModelInspector:
    seed = context.contract.design.seed
    inspector = model.inspector(context.features, context.layout.categorical, seed)
    return replace(inspector, group=context.targets.group)


def _steps(estimator: Any) -> list[Any]:
    if not hasattr(estimator, "steps"):
        return [estimator]
    *first, last = (step for _, step in estimator.steps)
    return [*first, *_steps(last)]
