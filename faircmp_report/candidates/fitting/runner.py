"""Runs every fitted candidate through the plan: folds, then costs, then rows from outside."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from faircmp_report.candidates.fitting import machine, records
from faircmp_report.candidates.fitting.cache import Cache
from faircmp_report.candidates.fitting.context import FitContext
from faircmp_report.candidates.fitting.explaining import (
    ShuffleJob,
    TermsJob,
    probe_of,
    rows_to_shuffle,
)
from faircmp_report.candidates.fitting.jobs import (
    CostFacts,
    CostJob,
    F,
    FoldJob,
    Job,
    LearningTestJob,
    Outcome,
    PredictJob,
    SavedModel,
)
from faircmp_report.candidates.fitting.keys import Keys
from faircmp_report.candidates.fitting.pool import Executor, Pool, Workers
from faircmp_report.candidates.fitting.preparation import FeatureLayout
from faircmp_report.candidates.fitting.recipe import Recipe
from faircmp_report.candidates.fitting.tuning import Choice
from faircmp_report.contract import ResolvedContract
from faircmp_report.insight.permutation import PermutationResults
from faircmp_report.predictions import Delivery, Evaluation, Failure, Output, Predicted, Predictions
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.table.table import Table
from faircmp_report.utils.errors import require_installed
from faircmp_report.utils.progress import Progress

_ROWS_FOR_PARALLEL_PROBES = 3000


def _cluster(context: FitContext, address: str) -> Executor:
    require_installed("distributed", "dask", "--scheduler")
    from faircmp_report.candidates.fitting.cluster import Cluster

    return Cluster(context, address)


class FitRunner:
    def __init__(
        self,
        source: ResolvedContract,
        table: Table,
        plan: SplitPlan,
        recipes: Sequence[Recipe],
        workers: Workers,
        progress: Progress,
    ) -> None:
        by_name = {recipe.name: recipe for recipe in recipes}
        self._context = FitContext(
            table.features,
            table.targets,
            FeatureLayout.of(table),
            plan,
            source.contract,
            source.folder,
            by_name,
        )
        self._progress, self._forks = progress, workers.fork
        self._keys = Keys(self._context, table)
        self._cache = Cache(source.cache_folder if workers.cache else None)
        self._local = Pool(
            self._context, workers.jobs or machine.cores(), "fork" if workers.fork else "loky"
        )
        self._for_folds = (
            _cluster(self._context, workers.scheduler) if workers.scheduler else self._local
        )
        self._failures: dict[str, str] = {}
        self._choices: dict[tuple[str, int | None], Choice] = {}
        self._models: dict[str, SavedModel] = {}
        final_truth = table.targets.truth[plan.final_rows(len(table))]
        self.seen: list[int] = np.unique(final_truth).tolist() if table.targets.classes else []

    def close(self) -> None:
        self._local.close()
        self._cache.trim()

    def evaluations(self) -> dict[str, Evaluation]:
        context, outers = self._context, range(len(self._context.plan.folds))
        by_effort = sorted(
            context.recipes.values(), key=lambda r: -(r.family.effort if r.family else 9)
        )
        jobs = [FoldJob(recipe.name, outer) for outer in (None, *outers) for recipe in by_effort]
        last, own = outers[-1], [r.name for r in by_effort if self._keys.runs_user_code(r)]
        first = [job for job in jobs if job.candidate not in own or job.outer == last]
        done = self._run("Fitting", first, self._for_folds)
        for name in set(own) & set(self._standing):
            self._keys.observe(name, done[name, last])
        rest = [job for job in jobs if job not in first and job.candidate in self._standing]
        done |= self._run("Fitting own models", rest, self._for_folds)
        self._choices = {key: outcome.facts.choice for key, outcome in done.items()}
        untested = [name for name in self._standing if not context.recipes[name].family]
        tests = [LearningTestJob(name, last, self._choices[name, last]) for name in untested]
        tested = self._run("Testing own models", tests, self._for_folds)
        measured = self._measure()
        return {
            name: Evaluation(records.unscored(recipe, self._failures[name]))
            if name in self._failures
            else records.evaluation_of(
                context,
                recipe,
                [done[name, outer] for outer in outers],
                done[name, None],
                measured[name, None],
                tested.get((name, last)),
                self._progress.say,
            )
            for name, recipe in context.recipes.items()
        }

    def drifts(
        self, evaluations: dict[str, Evaluation], recent: pd.DataFrame
    ) -> dict[str, tuple[Output, Output]]:
        """Predicts the first fold's scored rows and `recent` with its model, which saw neither."""
        jobs = [PredictJob(name, 0, self._choices[name, 0], recent) for name in self._standing]
        done = self._run("Scoring recent rows", jobs, self._local, fatal=False)
        first_fold = self._context.plan.spans[0]
        return {
            name: (predictions.seeds[0].take(first_fold), done[name, 0].outputs[0])
            for name in self._standing
            if (name, 0) in done and (predictions := evaluations[name].predictions)
        }

    def probes(self, names: list[str]) -> dict[str, PermutationResults | Failure]:
        outers, choices = list(rows_to_shuffle(self._context)), self._choices
        # A small table's jobs take less time than another worker's imports.
        alone = not self._forks and len(self._context.targets) < _ROWS_FOR_PARALLEL_PROBES
        jobs = [ShuffleJob(name, outer, choices[name, outer]) for outer in outers for name in names]
        done = self._run("Measuring importance", jobs, self._for_folds, alone=alone, fatal=False)
        folds = {n: [done[n, outer] for outer in outers if (n, outer) in done] for n in names}
        whole = {name: found for name, found in folds.items() if len(found) == len(outers)}
        readable = [name for name, found in whole.items() if found[0].facts.readable]
        finals = [TermsJob(n, None, choices[n, None], self._models.get(n)) for n in readable]
        read = self._run("Reading the models", finals, self._local, alone=alone, fatal=False)
        terms = {name: outcome.facts.terms for (name, _), outcome in read.items()}
        columns, failed = self._context.features.shape[1], Failure("it failed on shuffled rows")
        return {
            n: probe_of(whole[n], columns, terms.get(n)) if n in whole else failed for n in names
        }

    def final_choice(self, name: str) -> Choice:
        return self._choices[name, None]

    def predict(self, name: str, frame: pd.DataFrame) -> Predicted | Failure:
        """Predicts with the model that was fitted on all development rows, and hands it over."""
        choice, model = self._choices[name, None], self._models.get(name)
        return self.run_here(PredictJob(name, None, choice, frame, model))

    def run_here(self, job: PredictJob) -> Predicted | Failure:
        """Runs a job on this machine and past the cache, for rows that must leave no trace."""
        ((_, outcome),) = self._local.run([job], lambda running: None, alone=True)
        if isinstance(outcome, Failure):
            return outcome
        content = job.saved.content if job.saved else outcome.model
        return Predicted(
            Predictions(tuple(outcome.outputs)), Delivery(content) if content else None
        )

    @property
    def _standing(self) -> list[str]:
        return [name for name in self._context.recipes if name not in self._failures]

    def _measure(self) -> dict[tuple[str, int | None], Outcome[CostFacts]]:
        jobs = [CostJob(name, None, self._choices[name, None]) for name in self._standing]
        measured = self._run("Measuring cost", jobs, self._local, alone=True)
        self._models = {
            name: SavedModel(outcome.model, self.seen)
            for (name, _), outcome in measured.items()
            if outcome.model
        }
        return measured

    def _run(
        self,
        stage: str,
        jobs: Sequence[Job[F]],
        executor: Executor,
        *,
        alone: bool = False,
        fatal: bool = True,
    ) -> dict[tuple[str, int | None], Outcome[F]]:
        keys: dict[Job, str | None] = {job: self._keys.of(job) for job in jobs}
        stored = {job: self._cache.get(key, job.reports) for job, key in keys.items()}
        done = {(job.candidate, job.outer): found for job, found in stored.items() if found}
        # Identical candidates share one run of a job, so timing noise cannot rank them apart.
        alike: dict[str | Job, list[Job]] = {}
        for job in (job for job, found in stored.items() if not found):
            alike.setdefault(keys[job] or job, []).append(job)
        waiting = {first: [first, *rest] for first, *rest in alike.values()}
        if not waiting:
            return done
        self._progress.begin(stage, len(jobs))
        try:
            for job, outcome in executor.run(
                list(waiting),
                lambda running: self._progress.update(len(done), running),
                alone=alone,
            ):
                if isinstance(outcome, Failure):
                    for each in waiting[job]:
                        self._fail(each, outcome, fatal)
                else:
                    self._cache.put(keys[job], outcome)
                    done.update({(each.candidate, each.outer): outcome for each in waiting[job]})
            self._progress.update(len(jobs), [])
        finally:
            self._progress.end()
        return done

    def _fail(self, job: Job, failure: Failure, fatal: bool) -> None:
        in_full = failure.detail or failure.reason
        if not fatal:
            what = "score the recent rows" if isinstance(job, PredictJob) else "be explained"
            self._progress.warn(f"{job.candidate} could not {what}: {in_full}")
        elif job.candidate not in self._failures:
            self._progress.warn(f"{job.candidate} failed: {in_full}")
            self._failures[job.candidate] = failure.reason
