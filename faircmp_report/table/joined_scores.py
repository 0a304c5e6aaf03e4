"""Joins the scores and measures of a candidate's own file or log to the table's rows."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from faircmp_report.contract import LoadedContract
from faircmp_report.contract.fields import listed
from faircmp_report.metrics.case_scores import (
    lacking_column,
    measure_column,
    score_columns,
    scores_in,
)
from faircmp_report.reading.ids import is_among, joined_ids
from faircmp_report.reading.labels import as_passes
from faircmp_report.reading.logs.files import GRADE, USE
from faircmp_report.reading.reads import Reads
from faircmp_report.result.data import FileReading
from faircmp_report.table.logged_cases import CASE, TASK, CandidateLog, candidate_logs
from faircmp_report.table.prediction_files import read_predictions
from faircmp_report.table.rows import FileRows
from faircmp_report.table.table import Table
from faircmp_report.utils.errors import suggest
from faircmp_report.utils.wording import count, listing, series


@dataclass
class JoinedScores:
    columns: dict[str, np.ndarray] = field(default_factory=dict)  # NaN where a log has no value
    reading: list[FileReading] = field(default_factory=list)


def join_scores(
    source: LoadedContract, reads: Reads, files: list[FileRows], frame: pd.DataFrame | None
) -> JoinedScores:
    contract, joined = source.contract, JoinedScores()
    names = [n for n, s in contract.candidates.items() if s.module == "scored" and s.has_own_rows]
    if names and not contract.data.id:
        hint = "Set data.id to the column that names a case in both files."
        raise source.error(f"candidates.{names[0]}", "its scores need an id to be joined on.", hint)
    if names and contract.reads_logs:
        cases = pd.Index(pd.concat([rows.ids.iloc[rows.kept, 0] for rows in files]))
        logs = candidate_logs(source, reads)
        attempts = {
            n: each.attempts[is_among(each.attempts[CASE], cases)] for n, each in logs.items()
        }
        _require_same_cases(source, attempts, len(cases))
        for name in names:
            _add_log(joined, source, name, logs, attempts[name], cases)
    else:
        for name in names:
            _add_file(joined, source, reads, name, files, frame)
    return joined


def without_ungraded(source: LoadedContract, table: Table, rows: FileRows) -> Table:
    """Leaves out, for every candidate, the cases in which any has no grade."""
    ungraded = np.isnan(sum(scores_in(table.targets).values(), np.zeros(len(table))))
    if ungraded.all():
        raise source.error("candidates", "no case has a grade in every log.", "Evaluate again.")
    if not ungraded.any():
        return table
    rows.leave_out("lack a grade in some log", ungraded)
    graded, left_out = (
        table.take(np.flatnonzero(~ungraded)),
        table.targets.take(np.flatnonzero(ungraded)),
    )
    return replace(
        graded, targets=replace(graded.targets, table_rows=len(graded), ungraded=left_out)
    )


def _require_same_cases(
    source: LoadedContract, attempts: dict[str, pd.DataFrame], total: int
) -> None:
    cases = {name: set(each[CASE]) for name, each in attempts.items()}
    if (shared := len(set.intersection(*cases.values()))) == total:
        return
    sizes = series(f"'{name}' has {len(each):,}" for name, each in cases.items())
    raise source.error(
        "candidates",
        f"the logs do not hold the same cases: {sizes}, of which {shared:,} are shared and "
        f"{total - shared:,} are not.",
        "Evaluate every candidate on the same cases. If their text was changed on purpose, name "
        "the field that says which case is which, as in `data: {id: id}`.",
    )


def _add_log(
    joined: JoinedScores,
    source: LoadedContract,
    name: str,
    logs: dict[str, CandidateLog],
    attempts: pd.DataFrame,
    cases: pd.Index,
) -> None:
    spec, key, log = source.contract.candidates[name], f"candidates.{name}", logs[name]

    def add(column: str, values: pd.Series, scorer: str | None) -> None:
        if unreadable := int(np.isinf(values).sum()):
            problem = f"{scorer} has {count(unreadable, 'grade')} that cannot be read."
            hint = "A grade is C, P, I or N, yes or no, true or false, or a number."
            raise source.error(f"{key}.log", problem, hint)
        # Sorted, so that the order in which the repeats ended cannot change the last digit.
        means = values.sort_values().groupby(attempts[CASE]).mean().reindex(cases).to_numpy()
        joined.columns[column] = np.where(np.isnan(means), np.nan, means)
        if scorer and values.hasnans:
            lacking = values.isna().groupby(attempts[CASE]).mean().reindex(cases)
            joined.columns[lacking_column(column)] = lacking.to_numpy()

    by_task = {task: log.main[task] for task in attempts[TASK].unique()}
    grades = pd.concat(attempts[GRADE + s][attempts[TASK] == t] for t, s in by_task.items())
    scorers = listing(dict.fromkeys(by_task.values()))
    add(score_columns(name, spec)[0], grades, scorers)
    for measure in source.contract.measures:
        column = log.column(typed := spec.measures.get(measure, measure))
        if column is None and (
            measure in spec.measures or not any(o.column(measure) for o in logs.values())
        ):
            problem = f"the log of '{name}' has no '{typed}'."
            raise source.error(f"metrics.measures.{measure}", problem, suggest(typed, log.offered))
        values = attempts.get(column, pd.Series(np.nan, attempts.index))
        add(
            measure_column(measure, name),
            values,
            None if str(column).startswith(USE) else f"'{typed}'",
        )
    facts = {
        "Candidate": name,
        "Scorer": scorers,
        "Repeats": len(attempts) > len(cases) and f"{len(attempts):,} samples, averaged by case",
        "Samples without a grade": (n := grades.isna().sum()) and f"{n:,} left out",
        "Cached replies": (n := attempts["cached"].sum()) and f"{n:,}, whose latency is left out",
    }
    file = source.path(str(spec.log)).name
    joined.reading.append(FileReading(file=file, facts={k: v for k, v in facts.items() if v}))


def _add_file(
    joined: JoinedScores,
    source: LoadedContract,
    reads: Reads,
    name: str,
    files: list[FileRows],
    frame: pd.DataFrame | None,
) -> None:
    spec, key, data = source.contract.candidates[name], f"candidates.{name}", source.contract.data
    id_columns, repeat = listed(spec.id or data.id), listed(spec.seed_column)
    columns = dict(zip(score_columns(name, spec), spec.score, strict=True))
    columns |= {measure_column(m, name): spec.measures.get(m, m) for m in source.contract.measures}
    lines, reading = read_predictions(
        source,
        reads,
        key,
        spec.file or frame,
        spec.read if spec.file else data.read,
        ids=id_columns,
        text=repeat,
        required=list(columns.values()),
        where=spec.where if spec.file else data.where | spec.where,
    )
    ids = joined_ids(lines[id_columns])
    cases = pd.Index(pd.concat([joined_ids(rows.ids.take(rows.kept)) for rows in files]))
    known = pd.concat([joined_ids(rows.ids) for rows in files])
    absent, extra = (
        int((~is_among(cases, ids)).sum()),
        ids[~is_among(ids, known)].nunique(dropna=False),
    )
    if absent or extra:
        problem = f"it lacks {absent:,} of the table's {count(len(cases), 'case')}"
        problem += f", and has {extra:,} that the table lacks."
        hint = "Grade every candidate on the same cases, or leave some out with `data.where`."
        raise source.error(key, problem, hint)
    wanted = is_among(ids, cases)
    lines, ids = lines[wanted], ids[wanted]
    if repeated := ids[lines.duplicated([*id_columns, *repeat])].nunique():
        hint = "Pick its rows with `where`, or name the column of its repeats as `seed_column`."
        raise source.error(key, f"it has several rows for {count(repeated, 'case')}.", hint)
    for column, own in columns.items():
        values = lines[own] if lines[own].dtype.kind == "f" else as_passes(lines[own])
        if blank := int(values.isna().sum()):
            problem = f"'{own}' is blank or no grade in {count(blank, 'row')} of {reading.file}."
            hint = "A grade is a number, pass or fail, yes or no, or true or false. "
            hint += "Fill it in, or leave those cases out for everyone with `data.where`."
            raise source.error(key, problem, hint)
        joined.columns[column] = values.groupby(ids).mean().reindex(cases).to_numpy(np.float64)
    joined.reading.append(reading)
