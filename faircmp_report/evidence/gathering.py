"""Scores and paired differences for one goal."""

import itertools
from dataclasses import replace

from faircmp_report.comparison import Evidence
from faircmp_report.contract import Contract
from faircmp_report.evidence import diagnostics
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.metrics.lookup import describe
from faircmp_report.metrics.metric import Metric
from faircmp_report.metrics.naive import baseline_predictions, describe_baseline
from faircmp_report.predictions import Entry, Predictions
from faircmp_report.result.candidate import Candidate, StrataGap, Stratum
from faircmp_report.result.report import BASELINE
from faircmp_report.stats.contrast import Contrast


def baseline_entry(contract: Contract, board: Scoreboard) -> Entry:
    predictions = baseline_predictions(contract, board.cases, board.plan)
    description = describe_baseline(contract)
    record = Candidate(status="ok", origin="baseline", description=description)
    return Entry(record, predictions)


def gather(
    contract: Contract, board: Scoreboard, metrics: dict[str, Metric], entries: dict[str, Entry]
) -> Evidence:
    """`entries` includes the baseline."""
    primary = metrics[contract.primary]
    records = {name: scored(contract, board, metrics, entry) for name, entry in entries.items()}
    baseline = records.pop(BASELINE)
    for name, record in records.items():
        facts = _gain(record, baseline, primary) | {"strata_gaps": _gaps(record, primary)}
        facts["robustness"] = diagnostics.robustness(board.cases, primary, entries[name])
        records[name] = record.model_copy(update={k: v for k, v in facts.items() if v is not None})
    predictions = {name: entry.predictions for name, entry in entries.items() if entry.predictions}
    return Evidence(
        metrics={name: describe(metric, board.cases) for name, metric in metrics.items()},
        candidates=records,
        baseline=baseline,
        contrasts=_contrasts(contract, board, primary, predictions),
        guardrails=_guardrails(contract, board, metrics, predictions),
        rows=len(board.cases),
        units=board.sample.units,
        units_in_rarest_class=board.sample.units_in_rarest_class,
    )


def scored(
    contract: Contract, board: Scoreboard, metrics: dict[str, Metric], entry: Entry
) -> Candidate:
    """Scores that the record already has stay, unless they are computed again."""
    record, predictions, chosen = entry.record, entry.predictions, list(metrics.values())
    if predictions is None:
        return record

    def stratum(column: str, level: str) -> Stratum:
        found = board.stratum(chosen, predictions, (column, level))
        earlier = record.strata.get(column, {}).get(level, found)
        return found.model_copy(update={"metrics": earlier.metrics | found.metrics})

    strata = {
        column: {level: stratum(column, level) for level in board.levels(column)}
        for column in contract.data.strata
    }
    scores = record.metrics | board.scores(chosen, predictions, contract.equal_by)
    return record.model_copy(update={"metrics": scores, "strata": strata})


def _gain(record: Candidate, baseline: Candidate, primary: Metric) -> dict[str, object]:
    own, naive = (each.score(primary.name) for each in (record, baseline))
    if own is None or naive is None:
        return {}
    gain = primary.sign * (own - naive)
    return {"gain": gain, "improvement": gain / abs(naive) if abs(naive) > 1e-12 else None}


def _gaps(record: Candidate, primary: Metric) -> dict[str, StrataGap]:
    gaps = {}
    for column, levels in record.strata.items():
        found = {level: each.metrics.get(primary.name) for level, each in levels.items()}
        merit = {
            level: primary.sign * (score.score if score.per_1000 is None else score.per_1000)
            for level, score in found.items()
            if score and score.score is not None
        }
        if len(merit) > 1:
            worst, *_, best = sorted(merit, key=merit.__getitem__)
            gaps[column] = StrataGap(worst=worst, best=best, gap=merit[best] - merit[worst])
    return gaps


def _contrasts(
    contract: Contract, board: Scoreboard, primary: Metric, predictions: dict[str, Predictions]
) -> dict[tuple[str, str], Contrast]:
    found = {}
    for a, b in itertools.combinations(sorted(predictions), 2):
        if contrast := board.contrast(primary, predictions[a], predictions[b], contract.equal_by):
            found[a, b], found[b, a] = contrast, contrast.negated()
    return found


def _guardrails(
    contract: Contract,
    board: Scoreboard,
    metrics: dict[str, Metric],
    predictions: dict[str, Predictions],
) -> dict[tuple[int, str], Contrast]:
    incumbent = predictions.get(contract.incumbent or "")
    found = {}
    for place, rule in enumerate(contract.constraints):
        if incumbent is None or rule.max_loss is None:
            continue
        metric, equal_by = metrics[str(rule.metric)], None if rule.stratum else contract.equal_by
        for name in predictions.keys() - {BASELINE, contract.incumbent}:
            contrast = board.contrast(metric, predictions[name], incumbent, equal_by, rule.stratum)
            if contrast:
                found[place, name] = replace(contrast.cautious, guards=True)
    return found
