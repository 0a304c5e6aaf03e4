"""Cache keys: all the content that a job's outcome depends on, and nothing else."""

import contextlib

import cloudpickle
import joblib

from faircmp_report.candidates.cost import judges_tail_latency
from faircmp_report.candidates.fitting import machine
from faircmp_report.candidates.fitting.context import FitContext
from faircmp_report.candidates.fitting.explaining import TermsJob
from faircmp_report.candidates.fitting.jobs import FinalJob, FoldFacts, Job, Outcome, PredictJob
from faircmp_report.candidates.fitting.provenance import code_behind, engine
from faircmp_report.candidates.fitting.recipe import Recipe
from faircmp_report.candidates.fitting.timing import CostJob
from faircmp_report.insight.permutation import by_change
from faircmp_report.metrics.lookup import is_own
from faircmp_report.predictions import Predictions
from faircmp_report.splits.plan import Fold, fold_digest
from faircmp_report.table.groups import row_hashes
from faircmp_report.table.table import Table
from faircmp_report.utils.digest import digest


class Keys:
    def __init__(self, context: FitContext, table: Table) -> None:
        self._context = context
        rules = {"seed", "training_seeds", "threshold", "class_weight", "inner_folds"}
        design = context.contract.design.model_dump(mode="json", include=rules)
        design["floor"] = context.floor
        self._shared = digest(engine(), table.fingerprint, context.layout.sparse, design)
        self._tuning = self._tuning_rule()
        self._folds: dict[tuple[int | None, bool], str] = {}
        self._shown: dict[str, str] = {}

    def runs_user_code(self, recipe: Recipe) -> bool:
        metrics = (self._context.primary, self._context.threshold_metric)
        return not recipe.family or (recipe.is_nested and any(m and m.own for m in metrics))

    def observe(self, name: str, fold: Outcome[FoldFacts]) -> None:
        """Records a fresh fit of user code, on which its other keys then rest.

        User code may read anything, so its source alone cannot identify a fit.
        """
        facts, outputs = fold.facts, Predictions((*fold.outputs, *fold.stressed.values()))
        tuning = [repr(facts.choice), facts.log.trial_scores]
        self._shown[name] = digest(outputs.fingerprint, tuning, facts.settings)

    def of(self, job: Job) -> str | None:
        """Returns a job's key, or None if content cannot tell it apart and it is never stored."""
        recipe, shown = self._context.recipes[job.candidate], self._shown.get(job.candidate)
        if self.runs_user_code(recipe) and shown is None:
            return None
        if recipe.instance is not None and not isinstance(job, FinalJob | CostJob):
            return None
        parts = [self._shared, type(job).__name__, recipe.identity, shown, self._fold(job, recipe)]
        if isinstance(job, FinalJob | CostJob):
            contract = self._context.contract
            serving = [contract.deployment.batch_size, judges_tail_latency(contract)]
            model = [job.choice.configuration, _content(recipe)]
            return digest(*parts, model, isinstance(job, CostJob) and serving, machine.processor())
        if isinstance(job, PredictJob):
            choice = job.choice
            return digest(
                *parts, choice.configuration, repr(choice.threshold), row_hashes(job.frame)
            )
        if isinstance(job, TermsJob):
            parts.append(digest(job.shuffled.rows, by_change(job.shuffled)))
        return digest(*parts, self._tuning if recipe.is_nested else None)

    def _fold(self, job: Job, recipe: Recipe) -> str:
        """Hashes the rows of a job's fold.

        Inner folds count only for those who use them, so a tuned newcomer refits nobody.
        """
        plan, key = self._context.plan, (job.outer, recipe.is_nested)
        if key not in self._folds:
            if job.outer is None:
                self._folds[key] = digest(
                    [fold_digest(f) for f in plan.final_inner if key[1]], plan.final_train
                )
            else:
                fold = plan.folds[job.outer]
                used = fold if key[1] else Fold(fold.train, fold.scored)
                self._folds[key] = digest(job.outer, plan.folds_per_repeat, fold_digest(used))
        return self._folds[key]

    def _tuning_rule(self) -> str:
        context = self._context
        rule = context.contract.metrics.model_dump(include={"primary", "aggregate", "value"})
        names = [metric.name for metric in (context.primary, context.threshold_metric) if metric]
        code = [code_behind(name, context.folder) for name in names if is_own(name)]
        equal_by = context.contract.equal_by
        return digest(rule, code, equal_by and context.targets.strata[equal_by].tolist())


def _content(recipe: Recipe) -> str:
    """Hashes an object passed to `compare()`: two that predict alike may differ in cost."""
    for hashed in (joblib.hash, lambda model: digest(cloudpickle.dumps(model))):
        with contextlib.suppress(Exception):  # a lambda needs the second, and a lock defeats both
            return str(hashed(recipe.instance))
    return recipe.name
