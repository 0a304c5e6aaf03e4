"""Runs every fitted candidate through the plan: folds, then costs, then rows from outside."""

from collections.abc import Callable, Sequence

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
    shuffled_of,
)
from faircmp_report.candidates.fitting.jobs import (
    F,
    FinalFacts,
    FinalJob,
    FoldFacts,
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
from faircmp_report.candidates.fitting.timing import CostJob
from faircmp_report.candidates.fitting.tuning import Choice, only_choice
from faircmp_report.contract import ResolvedContract
from faircmp_report.insight.permutation import PermutationResults
from faircmp_report.predictions import Delivery, Evaluation, Failure, Output, Predicted, Predictions
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.table.table import Table
from faircmp_report.utils.errors import require_installed
from faircmp_report.utils.progress import Progress

_BYTES_KEPT_WHEN_CLOSED = 2_000_000
_Done = dict[tuple[str, int | None], Outcome[F]]  # by candidate and fold


def _cluster(context: FitContext, address: str) -> Executor:
    require_installed("distributed", "dask", "--scheduler")
    from faircmp_report.candidates.fitting.cluster import Cluster

    return Cluster(context, address)


def _by_fold(done: dict[Job, Outcome], jobs: Sequence[Job[F]]) -> _Done[F]:
    return {(job.candidate, job.outer): done[job] for job in jobs if job in done}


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
        self._progress = progress
        self._keys = Keys(self._context, table)
        self._cache = Cache(source.cache_folder if workers.cache else None)
        self._local = Pool(self._context, workers.jobs or machine.cores(), fork=workers.fork)
        self._for_folds = (
            _cluster(self._context, workers.scheduler) if workers.scheduler else self._local
        )
        self._failures: dict[str, str] = {}
        self._choices: dict[tuple[str, int | None], Choice] = {}
        self._models: dict[tuple[str, int | None], SavedModel] = {}
        self.seen = self._classes_in(None)

    def close(self) -> None:
        """Ends the workers and drops large models. A later request fits what it needs again."""
        self._local.close()
        self._cache.trim()
        held = sorted(self._models.items(), key=lambda item: len(item[1].content))
        sizes = np.cumsum([len(model.content) for _, model in held])
        self._models = dict(held[: np.searchsorted(sizes, _BYTES_KEPT_WHEN_CLOSED)])

    def evaluations(self, read: Callable[[pd.DataFrame], object]) -> dict[str, Evaluation]:
        """Fits and measures every candidate. `read` is how a delivered model reads its rows."""
        context, outers = self._context, range(len(self._context.plan.folds))
        folds, finals = self._cross_validate()
        self._choices = {key: outcome.facts.choice for key, outcome in folds.items()}
        last, untested = outers[-1], [n for n in self._standing if not context.recipes[n].family]
        tests = [LearningTestJob(name, last, self._choices[name, last]) for name in untested]
        rest = [FinalJob(n, None, self._choices[n, None]) for n in self._standing]
        rest = [job for job in rest if (job.candidate, None) not in finals]
        tested, later = self._run_with_finals("Fitting the final models", tests, rest)
        finals |= later
        self._models = {
            key: SavedModel(outcome.model, self._classes_in(key[1]))
            for key, outcome in (folds | finals).items()
            if outcome.model
        }
        timed = [
            CostJob(n, None, *self._model_of(n, None), finals[n, None].facts, read)
            for n in self._standing
        ]
        costs = self._run("Measuring cost", timed, self._local, alone=True)
        return {
            name: Evaluation(records.unscored(recipe, self._failures[name]))
            if name in self._failures
            else records.evaluation_of(
                context,
                recipe,
                [folds[name, outer] for outer in outers],
                folds[name, None],
                finals[name, None],
                costs[name, None].facts.cost,
                tested.get((name, last)),
                self._progress.say,
            )
            for name, recipe in context.recipes.items()
        }

    def _cross_validate(self) -> tuple[_Done[FoldFacts], _Done[FinalFacts]]:
        """Runs the folds, and beside them the final fits that wait for no result."""
        context, outers = self._context, range(len(self._context.plan.folds))
        recipes, shuffled = [context.recipes[n] for n in self._standing], rows_to_shuffle(context)
        jobs = [FoldJob(r.name, at, at in shuffled) for at in (None, *outers) for r in recipes]
        last, own = outers[-1], [r.name for r in recipes if self._keys.runs_user_code(r)]
        first = [job for job in jobs if job.candidate not in own or job.outer == last]
        early = [FinalJob(r.name, None, c) for r in recipes if r.family and (c := only_choice(r))]
        done, finals = self._run_with_finals("Fitting", first, early)
        for name in set(own) & set(self._standing):
            self._keys.observe(name, done[name, last])
        rest = [job for job in jobs if job not in first and job.candidate in self._standing]
        return done | self._run("Fitting own models", rest, self._for_folds), finals

    def drifts(
        self, evaluations: dict[str, Evaluation], recent: pd.DataFrame
    ) -> dict[str, tuple[Output, Output]]:
        """Predicts the first fold's scored rows and `recent` with its model, which saw neither."""
        jobs = [PredictJob(name, 0, *self._model_of(name, 0), recent) for name in self._standing]
        done = self._run("Scoring recent rows", jobs, self._local, fatal=False)
        first_fold = self._context.plan.spans[0]
        return {
            name: (predictions.seeds[0].take(first_fold), done[name, 0].outputs[0])
            for name in self._standing
            if (name, 0) in done and (predictions := evaluations[name].predictions)
        }

    def probes(self, names: list[str]) -> dict[str, PermutationResults | Failure]:
        outers = list(rows_to_shuffle(self._context))
        jobs = [ShuffleJob(n, outer, *self._model_of(n, outer)) for outer in outers for n in names]
        done = self._run("Measuring importance", jobs, self._for_folds, fatal=False)
        folds = {n: [done[n, outer] for outer in outers if (n, outer) in done] for n in names}
        whole = {name: found for name, found in folds.items() if len(found) == len(outers)}
        finals = [
            TermsJob(n, None, *self._model_of(n, None), shuffled_of(found[0]))
            for n, found in whole.items()
        ]
        read = self._run("Reading the models", finals, self._local, fatal=False)
        columns, failed = self._context.features.shape[1], Failure("it failed on shuffled rows")
        return {
            n: probe_of(whole[n], columns, read.get((n, None))) if n in whole else failed
            for n in names
        }

    def final_choice(self, name: str) -> Choice:
        return self._choices[name, None]

    def predict(self, name: str, frame: pd.DataFrame) -> Predicted | Failure:
        """Predicts with the model that was fitted on all development rows, and hands it over."""
        return self.run_here(PredictJob(name, None, *self._model_of(name, None), frame))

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
        """The candidates that have not failed, with the slowest first."""
        recipes = [r for r in self._context.recipes.values() if r.name not in self._failures]
        return [
            r.name for r in sorted(recipes, key=lambda r: -(r.family.effort if r.family else 9))
        ]

    def _model_of(self, name: str, outer: int | None) -> tuple[Choice, SavedModel | None]:
        return self._choices[name, outer], self._models.get((name, outer))

    def _classes_in(self, outer: int | None) -> list[int]:
        targets, plan = self._context.targets, self._context.plan
        rows = plan.final_rows(len(targets)) if outer is None else plan.folds[outer].train
        return np.unique(targets.truth[rows]).tolist() if targets.classes else []

    def _run_with_finals(
        self, stage: str, jobs: Sequence[Job[F]], finals: list[FinalJob]
    ) -> tuple[_Done[F], _Done[FinalFacts]]:
        """Runs both at once if it can. A final fit stays here, and a large one gets the memory."""
        alone = self._context.is_large
        if self._for_folds is self._local and not alone:
            done = self._outcomes(stage, [*finals, *jobs], self._local, alone=False, fatal=True)
            return _by_fold(done, jobs), _by_fold(done, finals)
        first = self._run(stage, jobs, self._for_folds)
        finals = [job for job in finals if job.candidate in self._standing]
        return first, self._run("Fitting the final models", finals, self._local, alone=alone)

    def _run(
        self,
        stage: str,
        jobs: Sequence[Job[F]],
        executor: Executor,
        *,
        alone: bool = False,
        fatal: bool = True,
    ) -> _Done[F]:
        return _by_fold(self._outcomes(stage, jobs, executor, alone=alone, fatal=fatal), jobs)

    def _outcomes(
        self, stage: str, jobs: Sequence[Job], executor: Executor, *, alone: bool, fatal: bool
    ) -> dict[Job, Outcome]:
        keys: dict[Job, str | None] = {job: self._keys.of(job) for job in jobs}
        stored = {job: self._cache.get(key, job.reports) for job, key in keys.items()}
        done = {job: found for job, found in stored.items() if found}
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
                    done.update(dict.fromkeys(waiting[job], outcome))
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
