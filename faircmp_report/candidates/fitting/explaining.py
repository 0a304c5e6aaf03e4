"""The jobs that ask a finalist's fitted models what they rely on."""

import pickle
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from faircmp_report.candidates.fitting.context import FitContext, Log
from faircmp_report.candidates.fitting.fitted_model import FittedModel, innermost
from faircmp_report.candidates.fitting.jobs import Facts, Job, Outcome
from faircmp_report.candidates.fitting.model_steps import as_pipeline
from faircmp_report.candidates.fitting.tuning import Choice
from faircmp_report.insight.permutation import (
    ModelInspector,
    PermutationResults,
    Shuffled,
    held_out_rows,
)
from faircmp_report.insight.terms import linear_terms, tree_terms
from faircmp_report.predictions import Output
from faircmp_report.result.insight import Effect, ModelTerms
from faircmp_report.splits.plan import Fold
from faircmp_report.table.columns import some_rows

_TRAINING_ROWS = 4000


class ShuffleFacts(Facts):
    rows: list[int]
    training_rows: list[int]
    effects: dict[str, Effect]
    readable: bool  # it is a linear model or a tree


class TermsFacts(Facts):
    terms: ModelTerms | None


def rows_to_shuffle(context: FitContext) -> dict[int, np.ndarray]:
    seed = context.contract.design.seed
    return held_out_rows(context.plan, context.targets, context.features.shape[1], seed)


@dataclass(frozen=True, eq=False)
class ShuffleJob(Job[ShuffleFacts]):
    """Fits one fold's model again, and predicts its scored rows with each column shuffled."""

    choice: Choice
    reports = ShuffleFacts

    def run(self, context: FitContext) -> Outcome[ShuffleFacts]:
        assert self.outer is not None
        fold, by_fold = context.enter(self.outer), rows_to_shuffle(context)
        model = _fitted(context, self.candidate, self.choice, fold)
        prober = _prober(context, model, self.choice)
        shuffled = prober.shuffled(by_fold[self.outer], context.plan)
        most = max(_TRAINING_ROWS // len(by_fold), len(shuffled.rows))
        training = some_rows(fold.train, most, [prober.seed, self.outer])
        facts = ShuffleFacts(
            log=Log(),
            rows=shuffled.rows.tolist(),
            training_rows=training.tolist(),
            effects=prober.effects(shuffled) if self.outer == next(iter(by_fold)) else {},
            readable=any(hasattr(innermost(model.estimator), n) for n in ("coef_", "tree_")),
        )
        outputs = [shuffled.clean, prober.predict(prober.rows(training))]
        return Outcome(facts, outputs, shuffled.by_column)


@dataclass(frozen=True, eq=False)
class TermsJob(Job[TermsFacts]):
    """Reads the final model, which is fitted again only if its pickle is not at hand."""

    choice: Choice
    model: bytes | None
    reports = TermsFacts

    def run(self, context: FitContext) -> Outcome[TermsFacts]:
        fold = context.enter(None)
        if self.model is None:
            model = _fitted(context, self.candidate, self.choice, fold)
        else:
            context.recipes[self.candidate].build(self.choice.configuration, 0)  # loads its code
            model = FittedModel(
                pickle.loads(self.model), np.unique(context.targets.truth[fold.train])
            )
        prober = _prober(context, model, self.choice)
        *steps, last = _steps(model.estimator)

        def encode(rows: Any) -> Any:
            for step in steps:
                rows = step.transform(rows) if hasattr(step, "transform") else rows
            return rows

        if hasattr(last, "tree_"):
            terms = tree_terms(prober, encode, last.tree_, model.seen)
        else:
            terms = linear_terms(prober)
        return Outcome(TermsFacts(log=Log(), terms=terms))


def probe_of(
    folds: list[Outcome[ShuffleFacts]], columns: int, terms: ModelTerms | None
) -> PermutationResults:
    return PermutationResults(
        [Shuffled(np.array(each.facts.rows), each.outputs[0], each.stressed) for each in folds],
        columns,
        folds[0].facts.effects,
        terms,
        [(np.array(each.facts.training_rows), each.outputs[1]) for each in folds],
    )


def _fitted(context: FitContext, name: str, choice: Choice, fold: Fold) -> FittedModel:
    recipe = context.recipes[name]
    data = context.prepared(fold, recipe.preprocessing)
    model = context.fit(recipe, choice.configuration, context.seeds[0], data, Log())
    return FittedModel(as_pipeline(data.preparer, model.estimator), model.seen)


def _prober(context: FitContext, model: FittedModel, choice: Choice) -> ModelInspector:
    def predict(frame: pd.DataFrame) -> Output:
        context.on_fit()
        return model.output(frame.copy(), context.targets, choice.threshold)

    return ModelInspector(
        predict,
        context.features,
        context.targets.classes,
        context.layout.categorical,
        context.contract.design.seed,
        row_by_row=not hasattr(choice.threshold, "share"),
    )


def _steps(estimator: Any) -> list[Any]:
    if not hasattr(estimator, "steps"):
        return [estimator]
    *first, last = (step for _, step in estimator.steps)
    return [*first, *_steps(last)]
