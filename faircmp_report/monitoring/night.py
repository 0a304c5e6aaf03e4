"""One night's look at the model in use."""

import contextlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from faircmp_report.candidates.importing.values import read_values
from faircmp_report.candidates.serving.probe_rows import ProbesDiffer
from faircmp_report.decision.assessment import MetricsFor
from faircmp_report.holdout.entries import Monitored, Terms, pack, serials_in
from faircmp_report.holdout.frozen import file_digest
from faircmp_report.holdout.life import Life
from faircmp_report.holdout.opening import Finalists
from faircmp_report.holdout.sealed_test_set import SealedTestSet
from faircmp_report.metrics.metric import Metric
from faircmp_report.monitoring.drift import judge_drift
from faircmp_report.monitoring.limits import Budget, PredictedRows, judge
from faircmp_report.monitoring.new_rows import NewRows
from faircmp_report.monitoring.retraining import retraining_gain
from faircmp_report.monitoring.terms import primary_limit, terms_of
from faircmp_report.predictions import Failure, Output, Predictions, one_number, output_from
from faircmp_report.result.holdout import Monitoring
from faircmp_report.table.table import Table
from faircmp_report.task.targets import DATE
from faircmp_report.utils import clock
from faircmp_report.utils.errors import InputError
from faircmp_report.utils.limits import SMALLEST_STRATUM


@dataclass(frozen=True)
class Look:
    sealed: SealedTestSet
    finalists: Finalists
    metrics_for: MetricsFor
    life: Life
    table: Table  # every labelled row
    unlabelled: Table | None

    def monitor(self) -> Monitoring:
        """Holds the model to its limits as they were at approval."""
        life, new = self.life, self._new
        known: dict[str, Any] = {
            "selected": self._name_tonight(),
            "model": life.number,
            "frozen_on": life.frozen_on,
            "rows": len(new.labelled),
            "unlabelled_rows": len(new.unlabelled),
            "labels_stopped": new.labels_stopped,
            "labels_due": None if new.labels_stopped else new.labels_due,
            "expired_after": life.expired_after(clock.today()),
            "limits": primary_limit(life, self.finalists) + self._terms.limits,
            "metrics": {},
        }
        others = len(self._terms.limits) + len(self._terms.drift_columns) + 1
        budget = Budget(others, new.window.days, 1 + len(self.finalists.source.siblings))
        predicted = self._predict_labelled() if len(new.labelled) else self._replay()
        known |= self._drift(predicted, budget)
        if isinstance(predicted, Failure):
            return Monitoring.model_validate(known | {"unavailable": predicted.reason})
        if predicted is None or len(new.labelled) < SMALLEST_STRATUM:
            return Monitoring(**known)
        self._note_as_seen()
        contract, targets = self.finalists.source.contract, self.table.targets
        rows = PredictedRows(contract, targets.take(new.labelled.rows), predicted)
        rarest = np.bincount(targets.truth).min() / len(targets) if targets.classes else 1
        metrics = self._metrics([limit.metric for limit in known["limits"]])
        # Forecasts go by their dates, since the latest cutoffs have only short horizons yet.
        in_window = new.window.holds(rows.targets.derived.get(DATE, new.labelled.time))
        shown = list(self.finalists.metrics.values())
        known["metrics"] = rows.board.scores(shown, predicted, contract.equal_by)
        return Monitoring(
            **known,
            judged=judge(known["limits"], metrics, rows, in_window, budget, rarest),
            retraining=retraining_gain(self.sealed, self.finalists, life, new.is_new),
        )

    def _name_tonight(self) -> str:
        """A trained model is its file: last round's challenger may now be the incumbent."""
        source, then = self.finalists.source, self.life.name
        file, records = file_digest(source, self.life.model), self.finalists.assessment.candidates
        same = [name for name, each in records.items() if each.model and each.model.sha256 == file]
        return next((n for n in (then, source.contract.incumbent, *same) if n in same), then)

    @cached_property
    def _new(self) -> NewRows:
        contract = self.finalists.source.contract
        return NewRows(contract, self.sealed, self.life, self.table, self.unlabelled)

    @cached_property
    def _terms(self) -> Terms:
        earlier = self.table.take(np.flatnonzero(~self._new.is_new))
        return terms_of(self.sealed, self.life, self.finalists, earlier)

    def _metrics(self, names: list[str]) -> dict[str, Metric]:
        """Finds those that can still be computed under tonight's contract."""
        found: dict[str, Metric] = {}
        for name in names:
            with contextlib.suppress(InputError, ValueError):
                found |= self.metrics_for(self.finalists.source.contract, [name])
        return found

    def _replay(self) -> Failure | None:
        """Replays the model's probe rows when no new row would. Every prediction does so first."""
        found = self._predict(self.table.take(np.arange(2))) if self.life.model else None
        return found if isinstance(found, ProbesDiffer) else None

    def _predict_labelled(self) -> Predictions | Failure:
        """Predicts each file's rows apart, since a trained model reads them from the file."""
        rows, test = self._new.labelled.rows, self.finalists.source.contract.design.test
        file = test if isinstance(test, str) else None
        supplied = np.isin(rows, self.sealed.assignment.test) & bool(file)  # they come last
        parts = []
        for some, name in ((rows[~supplied], None), (rows[supplied], file)):
            if len(some):
                found = self._predict(replace(self.table.take(some), file=name))
                if isinstance(found, Failure):
                    return found
                parts.append(found.seeds)
        return Predictions(tuple(map(Output.joined, zip(*parts, strict=True))))

    def _predict(self, rows: Table) -> Predictions | Failure:
        life, spec = self.life, self.finalists.source.contract.candidates.get(self.life.name)
        if self._terms.columns:
            return self._read_columns(rows)
        if life.model:
            found = self.finalists.predict_frozen(life.name, life.model, rows)
        elif spec and (
            spec.module == "scored" or (spec.module == "imported" and life.name in rows.inputs)
        ):
            found = self.finalists.predict(life.name, rows)
        else:
            found = Failure("its predictions are no longer among the candidates")
        return found if isinstance(found, Failure) else found.predictions

    def _read_columns(self, rows: Table) -> Predictions | Failure:
        spec, source, name = self._terms.columns, self.finalists.source, self.life.name
        if not spec or set(spec.prediction_columns) - set(rows.frame):
            return Failure("the table no longer has its predictions")
        contract = source.contract.model_copy(update={"candidates": {name: spec}})
        try:
            kind, seeds = read_values(
                replace(source, contract=contract), name, rows.frame, rows.targets
            )
        except InputError as error:
            return Failure("its predictions cannot be read", error.problem)
        if not np.isfinite(seeds).all():
            return Failure("it has no predictions for some of these rows")
        threshold = self._terms.threshold
        return Predictions(tuple(output_from(kind, s, rows.targets, threshold) for s in seeds))

    def _drift(self, predicted: Predictions | Failure | None, budget: Budget) -> dict[str, Any]:
        """Measures drift on the window of all new rows, labelled or not."""
        new, terms = self._new, self._terms
        recent = new.window.holds(np.concatenate([new.labelled.time, new.unlabelled.time]))
        labelled, unlabelled = np.split(recent, [len(new.labelled)])
        parts, scored, scores, found = [self.table.take(new.labelled.rows[labelled])], [], [], {}
        if isinstance(predicted, Predictions):
            scores.append(one_number(predicted.seeds[0])[labelled])
            scored.append(parts[0])
        if self.unlabelled is not None and unlabelled.any():
            rows = self.unlabelled.take(new.unlabelled.rows[unlabelled])
            parts.append(rows)
            if terms.columns:  # a row may be in the table before it is scored
                given = rows.frame.reindex(columns=terms.columns.prediction_columns).notna()
                rows = rows.take(np.flatnonzero(given.all(axis=1)))
            later = self._predict(rows) if len(rows) else None
            if isinstance(later, Predictions):
                scores.append(one_number(later.seeds[0]))
                scored.append(rows)
            elif later and self.life.model:
                found["unavailable"] = later.reason
        frame = pd.concat([part.frame for part in parts], ignore_index=True)
        columns: dict[str | None, pd.Series] = dict(frame.items())
        columns[None] = pd.Series(np.concatenate([[], *scores]))
        limited = [None, *terms.drift_columns]
        weights = dict.fromkeys(columns, _weights(parts)) | {None: _weights(scored)}
        drift = judge_drift(terms.distributions, columns, limited, budget.level(), weights)
        return found | {"drift": drift, "drift_rows": int(recent.sum())}

    def _note_as_seen(self) -> None:
        sides, ledger = self.sealed.assignment, self.sealed.ledger
        serials = sides.identity.serials[np.intersect1d(self._new.labelled.rows, sides.test)]
        with ledger.locked():
            for entry in ledger.all(Monitored):
                serials = np.setdiff1d(serials, serials_in(entry.rows))
            if len(serials):
                ledger.append(Monitored(table=sides.identity.table, rows=pack(np.sort(serials))))


def _weights(parts: list[Table]) -> np.ndarray | None:
    """The weights of these rows, if all of them have one."""
    found = [part.targets.weight for part in parts if part.targets.weight is not None]
    return np.concatenate(found) if found and len(found) == len(parts) else None
