"""Runs every fitted candidate through the plan: folds, then costs, then rows from outside."""

import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from faircmp_report.contract import Source
from faircmp_report.errors import EnvironmentFailure
from faircmp_report.fitting import machine, records
from faircmp_report.fitting.bench import Bench
from faircmp_report.fitting.cache import Cache
from faircmp_report.fitting.conduct import CONDUCT_FITS
from faircmp_report.fitting.jobs import (
    ConductJob,
    CostJob,
    Failure,
    FoldJob,
    Job,
    Outcome,
    PredictJob,
)
from faircmp_report.fitting.keys import Keys
from faircmp_report.fitting.pool import Pool, Runner
from faircmp_report.fitting.preparation import Layout
from faircmp_report.fitting.recipe import Recipe
from faircmp_report.fitting.tuning import Choice
from faircmp_report.predictions import Entry, Output
from faircmp_report.progress import Progress
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.table.table import Table


@dataclass(frozen=True)
class Workers:
    """Where fits run."""

    jobs: int | None = None
    scheduler: str | None = None
    cache: bool = True
    fork: bool = False


def count_fits(recipes: Sequence[Recipe], source: Source) -> int:
    design = source.contract.design
    folds, seeds = design.folds * design.repeats, len(design.training_seeds or [0])
    inner = [len(r.configurations) * design.inner_folds * r.is_nested for r in recipes]
    tests = CONDUCT_FITS * sum(not recipe.family for recipe in recipes)
    return sum((folds + 1) * fits + folds * seeds + 1 for fits in inner) + tests


def _cluster(bench: Bench, address: str) -> Runner:
    if importlib.util.find_spec("distributed") is None:
        hint = 'Install it with: pip install ".[dask]" (in the checkout).'
        raise EnvironmentFailure("--scheduler needs Dask, which is not installed.", hint)
    from faircmp_report.fitting.cluster import Cluster

    return Cluster(bench, address)


class Contest:
    def __init__(
        self,
        source: Source,
        table: Table,
        plan: SplitPlan,
        recipes: Sequence[Recipe],
        workers: Workers,
        progress: Progress,
    ) -> None:
        by_name = {recipe.name: recipe for recipe in recipes}
        self._bench = Bench(
            table.features,
            table.cases,
            Layout.of(table),
            plan,
            source.contract,
            source.folder,
            by_name,
        )
        self._progress = progress
        self._keys = Keys(self._bench, table)
        self._cache = Cache(source.cache_folder if workers.cache else None)
        self._local = Pool(self._bench, workers.jobs or machine.cores(), fork=workers.fork)
        self._for_folds = (
            _cluster(self._bench, workers.scheduler) if workers.scheduler else self._local
        )
        self._failures: dict[str, str] = {}
        self._choices: dict[tuple[str, int | None], Choice] = {}
        self._models: dict[str, bytes | None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._local.close()
        self._cache.trim()

    def entries(self) -> dict[str, Entry]:
        bench, outers = self._bench, range(len(self._bench.plan.folds))
        by_effort = sorted(
            bench.recipes.values(), key=lambda r: -(r.family.effort if r.family else 9)
        )
        jobs = [FoldJob(recipe.name, outer) for outer in (None, *outers) for recipe in by_effort]
        last, own = outers[-1], [r.name for r in by_effort if self._keys.runs_user_code(r)]
        first = [job for job in jobs if job.candidate not in own or job.outer == last]
        done = self._run("Fitting", first, self._for_folds)
        for name in set(own) & set(self._standing):
            self._keys.observe(name, done[name, last])
        rest = [job for job in jobs if job not in first and job.candidate in self._standing]
        done |= self._run("Fitting own models", rest, self._for_folds)
        self._choices = {key: Choice(**outcome.facts["choice"]) for key, outcome in done.items()}
        untested = [name for name in self._standing if not bench.recipes[name].family]
        tests = [ConductJob(name, last, self._choices[name, last]) for name in untested]
        tested = self._run("Testing own models", tests, self._for_folds)
        measured = self._measure()
        return {
            name: Entry(records.unscored(recipe, self._failures[name]))
            if name in self._failures
            else records.entry_of(
                bench,
                recipe,
                [done[name, outer] for outer in outers],
                done[name, None],
                measured[name, None],
                tested.get((name, last)),
                self._progress.say,
            )
            for name, recipe in bench.recipes.items()
        }

    def drifts(
        self, entries: dict[str, Entry], recent: pd.DataFrame
    ) -> dict[str, tuple[Output, Output]]:
        """What the first fold's model says of its scored rows and of `recent`; it saw neither."""
        jobs = [PredictJob(name, 0, self._choices[name, 0], recent) for name in self._standing]
        done = self._run("Scoring recent rows", jobs, self._local, fatal=False)
        first_fold = self._bench.plan.spans[0]
        return {
            name: (predictions.seeds[0].take(first_fold), done[name, 0].outputs["rows"])
            for name in self._standing
            if (name, 0) in done and (predictions := entries[name].predictions)
        }

    def final_job(self, name: str, frame: pd.DataFrame) -> PredictJob:
        """Predicts with the model that was fitted on all development rows."""
        return PredictJob(name, None, self._choices[name, None], frame, self._models.get(name))

    def run_here(self, job: Job) -> Outcome | Failure:
        """On this machine and past the cache, for rows that must leave no trace."""
        ((_, outcome),) = self._local.run([job], lambda running: None, alone=True)
        return outcome

    @property
    def _standing(self) -> list[str]:
        return [name for name in self._bench.recipes if name not in self._failures]

    def _measure(self) -> dict[tuple[str, int | None], Outcome]:
        jobs = [CostJob(name, None, self._choices[name, None]) for name in self._standing]
        measured = self._run("Measuring cost", jobs, self._local, alone=True)
        self._models = {name: outcome.model for (name, _), outcome in measured.items()}
        return measured

    def _run(
        self,
        stage: str,
        jobs: Sequence[Job],
        runner: Runner,
        *,
        alone: bool = False,
        fatal: bool = True,
    ) -> dict[tuple[str, int | None], Outcome]:
        keys = {job: self._keys.of(job) for job in jobs}
        stored = {job: self._cache.get(key) for job, key in keys.items()}
        done = {(job.candidate, job.outer): found for job, found in stored.items() if found}
        waiting = [job for job, found in stored.items() if not found]
        if not waiting:
            return done
        self._progress.begin(stage, len(jobs))
        try:
            for job, outcome in runner.run(
                waiting, lambda running: self._progress.update(len(done), running), alone=alone
            ):
                if isinstance(outcome, Failure):
                    self._fail(job, outcome, fatal)
                else:
                    self._cache.put(keys[job], outcome.without_messages())
                    done[job.candidate, job.outer] = outcome
            self._progress.update(len(jobs), [])
        finally:
            self._progress.end()
        return done

    def _fail(self, job: Job, failure: Failure, fatal: bool) -> None:
        in_full = failure.detail or failure.reason
        if not fatal:
            self._progress.warn(f"{job.candidate} could not score the recent rows: {in_full}")
        elif job.candidate not in self._failures:
            self._progress.warn(f"{job.candidate} failed: {in_full}")
            self._failures[job.candidate] = failure.reason
