"""One decision over several tables: each is compared alone, and the rule is applied once.

Every table is developed, then every table is checked under the common choice, and only then is any
test set opened. Between those steps a table holds no worker and no fitted model.
"""

import contextlib
import datetime
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from faircmp_report.contract import Contract, LoadedContract
from faircmp_report.contract.marks import changed
from faircmp_report.contract.publishing import published, without_secrets
from faircmp_report.contract.several import expand
from faircmp_report.decision.several import with_common_choice
from faircmp_report.decision.ungraded import WorstCase
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.evidence.shared_cases import ScoredRows, correlation_between
from faircmp_report.holdout.judging import is_blocked
from faircmp_report.holdout.ledger import Ledger
from faircmp_report.holdout.life import record_failure
from faircmp_report.pipeline import assembly, pooled
from faircmp_report.pipeline.phases import Development, Examined, Options, develop, examine, finish
from faircmp_report.reading.reads import Reads
from faircmp_report.result import read_report
from faircmp_report.result.report import BASELINE
from faircmp_report.result.tables import PartOf
from faircmp_report.storage.output import Run, templates_of
from faircmp_report.storage.spool import Spool
from faircmp_report.table.groups import row_hashes
from faircmp_report.table.levels import levels_of
from faircmp_report.table.logged_cases import with_log_defaults
from faircmp_report.table.table import identifiers_of
from faircmp_report.utils import limits
from faircmp_report.utils.errors import InputError, LedgerError, visible
from faircmp_report.utils.progress import Progress

# What stands in for the files: one table, or one for each entry of `tables`.
Frames: TypeAlias = pd.DataFrame | dict[str, pd.DataFrame] | None


def tables_of(
    source: LoadedContract, reads: Reads, frame: Frames = None, *, nightly: bool = False
) -> dict[str, LoadedContract]:
    """Gives each table's contract, or none for a contract on one table.

    With `data.each`, `reads` then holds the file for all.
    """
    source = with_log_defaults(source, reads)
    if not source.contract.data.each:
        return expand(source)
    reads.shared = {}
    earlier = [] if nightly else _earlier_tables(source)  # a night alerts, and watches the rest
    own = None if isinstance(frame, dict) else frame
    return expand(source, levels_of(source, reads, own, earlier))


def _earlier_tables(source: LoadedContract) -> list[str]:
    """Names the tables of this decision's last result that could be signed, or that lacked one."""
    found: dict[str, None] = {}
    for folder in dict.fromkeys([*source.outputs, source.folder / "report"]):
        with contextlib.suppress(InputError, OSError):
            last, now = read_report(folder), source.contract.data
            is_same = (last.contract.data.each, last.contract.data.target) == (now.each, now.target)
            if is_same and (last.decision.ready or any(not t.folder for t in last.tables.values())):
                found |= dict.fromkeys(last.tables)
    return list(found)


def run(
    source: LoadedContract, options: Options, progress: Progress, frame: Frames, reads: Reads
) -> Run:
    logo, templates = assembly.read_logo(source), templates_of(source)
    tables = tables_of(source, reads, frame, nightly=options.nightly)
    developed = _develop_all(tables, options, progress, frame, reads)
    failed = [name for name in tables if name not in developed]
    contract = _whole_contract(source, developed, reads)
    assessments = {name: each.assessment for name, each in developed.items()}
    correlation = _correlation(contract, developed.values())
    selected = pooled.common_decision(contract, assessments, correlation).decision.selected

    progress.say("Checking each table under the common choice.")
    survives = _survives_ungraded(contract, developed, selected, correlation)
    examined = {
        name: _examine(developed.pop(name), selected, len(tables), survives) for name in assessments
    }
    barred = bool(failed) or any(is_blocked(each.checks) for each in examined.values())

    ledgers = {each.development.setup.source.ledger_folder for each in examined.values()}
    started = datetime.datetime.now(datetime.UTC)
    runs, results = Spool[Run](), {}
    for name, own in _finish_all(examined, replace(options, barred=barred)):
        part = {"part_of": PartOf(table=name, title=str(contract.title)), "logo": None}
        runs[name] = own = replace(own, report=own.report.model_copy(update=part))
        results[name] = pooled.PooledTable(own.report, assessments[name])
    in_order = {name: results[name] for name in assessments}
    report = pooled.compose(contract, in_order, failed, correlation, logo=logo)
    for folder in ledgers if report.test.failed else ():
        record_failure(report, Ledger.read(folder), started)
    return Run(report, None, templates, runs)


@dataclass
class _InTable(Progress):
    """Says which table a warning is about."""

    shown: Progress
    table: str

    def say(self, message: str) -> None:
        self.shown.say(message)

    def warn(self, message: str) -> None:
        self.shown.warn(f"In the table '{visible(self.table)}': {message}")

    def begin(self, stage: str, jobs: int) -> None:
        self.shown.begin(stage, jobs)

    def update(self, done: int, running: list[str]) -> None:
        self.shown.update(done, running)

    def end(self) -> None:
        self.shown.end()


def _develop_all(
    tables: Mapping[str, LoadedContract],
    options: Options,
    progress: Progress,
    frame: Frames,
    reads: Reads,
) -> dict[str, Development]:
    """Develops each table that can be. If none can, the fault is the contract's, and is raised."""
    developed: dict[str, Development] = {}
    errors: dict[str, InputError] = {}
    for place, (name, source) in enumerate(tables.items(), 1):
        progress.say(f"Table {place} of {len(tables)}: {visible(name)}.")
        own = frame.get(name) if isinstance(frame, dict) else frame
        own = own if source.contract.data.path == "DataFrame" else None
        try:
            with develop(source, options, _InTable(progress, name), own, reads) as found:
                _require_enough_units(found)
                developed[name] = _without_draws(found)
        except LedgerError:
            raise
        except InputError as error:
            errors[name] = error
            continue
        _require_alike(developed, name)
    reads.shared, reads.prediction_files = None, {}
    if not developed:
        name, first = next(iter(errors.items()))
        raise InputError(f"In the table '{name}': {first.problem}", first.hint)
    for name, each in errors.items():
        blocks = "cannot be compared, which blocks the decision"
        progress.warn(f"The table '{visible(name)}' {blocks}: {each}")
    return developed


def _without_draws(development: Development) -> Development:
    """Drops the bootstrap draws, which are larger than the table, and can be drawn again."""
    board, contract = development.board, development.setup.source.contract
    return replace(development, board=Scoreboard(contract, board.targets, board.plan))


def _require_enough_units(table: Development) -> None:
    """Refuses a table so small that its figures would describe single cases."""
    if table.board.sample.units < limits.SMALLEST_STRATUM:
        problem = f"It has fewer than {limits.SMALLEST_STRATUM} independent cases to compare on."
        raise InputError(problem, "Join it to another table, or leave it out.")


def _require_alike(developed: Mapping[str, Development], name: str) -> None:
    """Refuses a table whose defaults came out otherwise than the first's, as it would not pool."""
    first = next(iter(developed))
    setups = developed[first].setup, developed[name].setup
    same_classes = setups[0].summary.classes.keys() == setups[1].summary.classes.keys()
    by_key: dict[str, list[object]] = {
        "metrics.primary": [each.source.contract.primary for each in setups],
        "metrics.margin": [each.source.contract.metrics.margin for each in setups],
        "data.positive": [each.summary.positive if same_classes else None for each in setups],
    }
    for key, (theirs, own) in by_key.items():
        if theirs != own and not all(key in each.source.given for each in setups):
            problem = f"it would be '{theirs}' in the table '{first}', and '{own}' in '{name}'."
            hint = "State it in the contract, and check that the tables have the same task."
            raise setups[1].source.error(key, problem, hint)


def _whole_contract(
    source: LoadedContract, developed: Mapping[str, Development], reads: Reads
) -> Contract:
    """Gives the contract as it is published, with the defaults that its tables resolved."""
    setups = {name: each.setup for name, each in developed.items()}
    resolved = {name: each.source.contract for name, each in setups.items()}
    contract, first = source.contract, next(iter(resolved.values()))
    design = {key: getattr(first.design, key) for key in ("training_seeds", "repeats")}
    design["test"] = first.design.test if contract.design.test is None else contract.design.test
    # A default family that is too slow for one table is no candidate for all.
    in_all = [n for n in first.candidates if all(n in c.candidates for c in resolved.values())]
    tasks = {each.data.task for each in resolved.values()}
    contract = changed(
        contract,
        title=first.title,
        data=changed(
            contract.data, task=first.data.task if len(tasks) == 1 else contract.data.task
        ),
        tables={
            name: changed(data, task=resolved[name].data.task) if name in resolved else data
            for name, data in contract.tables.items()
        },
        design=changed(contract.design, **design),
        metrics=first.metrics,
        decision=first.decision,
        candidates=contract.candidates or {name: first.candidates[name] for name in in_all},
        goals={
            name: changed(first.goals[name], constraints=goal.constraints)
            for name, goal in contract.goals.items()
        },
    )
    identifiers = {name for each in setups.values() for name in identifiers_of(each.development)}
    return without_secrets(published(contract, identifiers), reads.common_values)


def _correlation(contract: Contract, developed: Collection[Development]) -> float:
    """Measures it for each candidate against the incumbent, or else against the first."""
    tables = [_scored_rows(each) for each in developed]
    named = dict.fromkeys([contract.incumbent or "", *contract.candidates])
    scored = [name for name in named if all(name in each.outputs for each in tables)]
    rivals = scored[1:] or [BASELINE]
    return correlation_between(tables, [(first, name) for first in scored[:1] for name in rivals])


def _scored_rows(development: Development) -> ScoredRows:
    """Knows a case by its unit, or else by its id, or else by its place in the file."""
    setup, span = development.setup, development.setup.plan.repeat_spans[0]
    table, data, rows = setup.development, setup.source.contract.data, setup.plan.rows[span]
    columns = [data.unit] if data.unit else data.id_columns
    names = table.frame[[c for c in columns if c in table.frame and table.frame[c].nunique() > 1]]
    cases = row_hashes(names) if names.shape[1] else table.numbers.astype(np.uint64)
    outputs = {
        n: each.seeds[0].take(span) for n, each in development.assessment.predictions.items()
    }
    return ScoredRows(table.targets.take(rows), cases[rows], outputs)


def _survives_ungraded(
    contract: Contract,
    developed: Mapping[str, Development],
    selected: str | None,
    correlation: float,
) -> bool:
    """Whether the common choice would stand, were the grades that its logs lack the worst."""
    if not (selected and contract.reads_logs):
        return True
    tables = {}
    for name, each in developed.items():
        own, targets = each.setup.source.contract, each.board.targets
        worst = WorstCase(own, targets, each.evaluations, each.metrics_for, selected)
        tables[name] = worst.assessed() if worst.affected else each.assessment
    return pooled.common_decision(contract, tables, correlation).decision.selected == selected


def _examine(
    development: Development, selected: str | None, tables: int, survives: bool
) -> Examined:
    contract = development.setup.source.contract
    decision = with_common_choice(contract, development.assessment, selected, tables).decision
    with development.setup.lineup:
        examined = examine(development, decision, survives)
    return replace(examined, development=_without_draws(examined.development))


def _finish_all(examined: dict[str, Examined], asked: Options) -> Iterator[tuple[str, Run]]:
    """Opens the test sets, and lets go of each table as it yields it.

    Those that were opened before come first. If one of them must stay closed, nothing can be
    signed, so no fresh test set is spent.
    """
    spent = {name for name, each in examined.items() if each.development.setup.sealed.openings}
    is_stuck = False
    for name in sorted(examined, key=lambda name: name not in spent):
        table = examined.pop(name)
        own = replace(asked, barred=True) if is_stuck and name not in spent else asked
        with table.development.setup.lineup:
            done = finish(table, own)
        is_stuck |= done.report.test.closed_because == "changed"
        yield name, done
