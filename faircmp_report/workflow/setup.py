"""All that is settled before the first fit: the rows, the plan, the candidates, the data checks."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from faircmp_report import limits
from faircmp_report.checks.acceptance import require_known_checks
from faircmp_report.checks.contest import CONTEST_CODES, check_lineup
from faircmp_report.checks.data import check_data
from faircmp_report.checks.imported import check_imported
from faircmp_report.checks.performance import PERFORMANCE_CODES
from faircmp_report.checks.sample_size import check_test_size
from faircmp_report.contract import Contract, Source
from faircmp_report.contract.publishing import published
from faircmp_report.fitting.contest import count_fits
from faircmp_report.fitting.families import default_lineup
from faircmp_report.fitting.recipe import Recipe, recipes_for
from faircmp_report.holdout.continuity import assign_in_ledger
from faircmp_report.holdout.entries import RowsSeen
from faircmp_report.holdout.vault import Vault
from faircmp_report.imported.entries import entry_of
from faircmp_report.imported.finished import Finished, read_finished, require_cover
from faircmp_report.metrics.lookup import find_metric
from faircmp_report.predictions import Entry
from faircmp_report.result.data import Check, DataSummary
from faircmp_report.splits.building import build_plan
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.table import Dataset, RecentRows, Table, forget_prediction_files, load_dataset
from faircmp_report.table.findings import identifiers_of
from faircmp_report.workflow.resolution import resolve, test_of
from faircmp_report.workflow.summaries import data_summary, row_list


@dataclass(frozen=True)
class Setup:
    source: Source  # resolved
    development: Table  # it physically lacks the test rows
    vault: Vault
    plan: SplitPlan
    recipes: list[Recipe]
    finished: dict[str, Finished]
    imported: dict[str, Entry]
    recent: RecentRows | None
    summary: DataSummary
    checks: list[Check]
    row_list: pd.DataFrame  # each row's id and side: development rows, then test rows

    @property
    def published(self) -> Contract:
        return published(self.source.contract, identifiers_of(self.development))

    @property
    def fits(self) -> int:
        return count_fits(self.recipes, self.source)

    @property
    def work_ahead(self) -> str:
        data, plan, contract = self.summary, self.plan, self.source.contract
        task = f"{data.task}, positive '{data.positive}'" if data.positive else data.task
        folds = f"{plan.folds_per_repeat} folds × {plan.repeats}"
        return (
            f"Target '{contract.data.target}' ({task}), judged on {contract.primary}. "
            f"{data.development_rows:,} development rows and {data.test_rows:,} test rows.\n"
            f"{len(contract.candidates)} candidates on "
            f"{'one evaluation set' if plan.kind == 'single' else folds}: {self.fits:,} fits."
        )


def set_up(
    source: Source,
    frame: pd.DataFrame | None = None,
    *,
    record: bool = True,
    plan_only: bool = False,
    reopening: bool = False,
) -> Setup:
    """Unless `record`, the ledger is only read. `plan_only` skips predictions and checks."""
    as_written, dataset = source, load_dataset(source, frame)
    finished = [] if plan_only else read_finished(dataset)
    forget_prediction_files()
    folded = plan_only or source.contract.fits_models or any(m.follows_folds for m in finished)
    test = test_of(source.contract, folded=folded)
    dataset, ledger, sides = assign_in_ledger(dataset, test, reopening=reopening)
    first_seen = next(e for e in ledger.all(RowsSeen) if e.table == sides.identity.table)
    dataset = replace(dataset, table=dataset.table.with_features_as_in(first_seen.columns))
    development = dataset.table.take(sides.development)
    source = resolve(dataset.source, development.cases, folded=folded)
    recipes = recipes_for(source, len(development))
    _refuse_too_many_fits(source, recipes)
    nested = any(recipe.is_nested for recipe in recipes)
    plan = build_plan(source, development.cases, folded=folded, nested=nested)
    for model in finished:
        require_cover(dataset, model, plan, sides.development, sides.test)
    on_development = {model.name: model.take(sides.development) for model in finished}
    imported = {n: entry_of(source, m, development.cases, plan) for n, m in on_development.items()}
    _refuse_unscorable(source, development, imported)
    checks = [] if plan_only else _checks(dataset, source, development, sides.test, plan, imported)
    if record and not ledger.keep():  # another run assigned rows meanwhile, and its word stands
        return set_up(as_written, frame, plan_only=plan_only, reopening=reopening)
    on_test = {model.name: model.take(sides.test) for model in finished}
    vault = Vault(ledger, sides, dataset.table.take(sides.test), on_test, development.fingerprint)
    summary = data_summary(dataset, sides, development, finished)
    return Setup(
        source, development, vault, plan, recipes, on_development, imported,
        dataset.recent, summary, checks, row_list(dataset, sides),
    )  # fmt: skip


def _checks(
    dataset: Dataset,
    source: Source,
    development: Table,
    test_rows: np.ndarray,
    plan: SplitPlan,
    imported: dict[str, Entry],
) -> list[Check]:
    _, too_slow = default_lineup(development.cases.task, len(development))
    test = dataset.table.cases.take(test_rows)
    checks = [
        *dataset.checks,
        *check_data(development, source.contract),
        check_test_size(development.cases, len(test), test.group),
        *check_imported(source.contract, imported, development.cases, plan),
        check_lineup([] if dataset.source.contract.candidates else too_slow, len(development)),
    ]
    later = (*CONTEST_CODES, *PERFORMANCE_CODES, "shift", "earlier_test")
    require_known_checks(source, [*(check.code for check in checks), *later])
    return checks


def _refuse_too_many_fits(source: Source, recipes: list[Recipe]) -> None:
    if (fits := count_fits(recipes, source)) > limits.TOTAL_FITS:
        problem = f"it asks for {fits:,} fits, over the limit of {limits.TOTAL_FITS:,}."
        raise source.error("design", problem, "Lower the budget, the repeats or the seeds.")


def _refuse_unscorable(source: Source, development: Table, imported: dict[str, Entry]) -> None:
    contract = source.contract
    primary = find_metric(contract.primary, contract, development.cases, source.folder)
    for name, entry in imported.items():
        if entry.predictions and primary.values_in(entry.predictions.seeds[0]) is None:
            hint = {
                "decision": "Give it a `threshold`. If they are percentages, divide them by 100.",
                "ranking": "Give its scores, or set metrics.primary to a metric such as f1.",
                "probability": "Give probabilities from 0 to 1, or choose another metrics.primary.",
            }[primary.needs]
            problem = f"it cannot be scored on {primary.name}: {primary.lacking}."
            raise source.error(f"candidates.{name}", problem, hint)
