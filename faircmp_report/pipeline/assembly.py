"""Assembles the report, once, from the records that the stages return."""

import base64
import datetime
import mimetypes
import shlex
from dataclasses import dataclass

from faircmp_report.candidates.fitting import machine
from faircmp_report.checks.controls import check_controls
from faircmp_report.contract import LoadedContract
from faircmp_report.contract.candidates import CandidateSpec
from faircmp_report.contract.canonical import canonical
from faircmp_report.contract.publishing import without_paths, without_secrets
from faircmp_report.contract.secrets import published_params, published_space
from faircmp_report.decision.assessment import Assessment
from faircmp_report.holdout.opening import TestResult
from faircmp_report.pipeline.conclusions import conclusions
from faircmp_report.pipeline.setup import Setup
from faircmp_report.pipeline.summaries import split_summary
from faircmp_report.result import Report
from faircmp_report.result.candidate import CandidateResult
from faircmp_report.result.data import Check
from faircmp_report.result.holdout import Revisions
from faircmp_report.result.report import BASELINE, DeliveredModel, Digests, decision_digest
from faircmp_report.shift.analysis import Drift
from faircmp_report.storage.evidence_files import RowEvidence
from faircmp_report.table.groups import row_hashes
from faircmp_report.utils import limits
from faircmp_report.utils.digest import digest

_LOGO_TYPES = ("image/png", "image/jpeg", "image/svg+xml")


@dataclass(frozen=True)
class Findings:
    """What the stages found, each as its own record."""

    assessment: Assessment
    records: dict[str, CandidateResult]  # with the baseline
    drift: Drift
    checks: list[Check]
    test: TestResult
    revisions: Revisions


def row_evidence(setup: Setup, assessment: Assessment, test: TestResult) -> RowEvidence:
    return RowEvidence(
        rows=setup.row_list,
        targets=setup.development.targets,
        plan=setup.plan,
        predictions={n: p for n, p in assessment.predictions.items() if n != BASELINE},
        test_targets=test.rows.targets if test.rows else None,
        test_predictions=test.predictions,
        model=test.model.pickle if test.model else None,
        model_file=test.model.file if test.model else None,
    )


def compose(setup: Setup, found: Findings, evidence: RowEvidence, logo: str | None) -> Report:
    source, assessment, test = setup.source, found.assessment, found.test.record
    contract = without_secrets(setup.published, setup.reads.common_values)
    splits = split_summary(contract, setup.development, setup.plan)
    recent = setup.recent and [row_hashes(setup.recent.frame), setup.recent.truth]
    files = [each.model.sha256 for each in assessment.candidates.values() if each.model]
    delivery, selected = found.test.model, str(assessment.decision.selected)
    records = found.records | {
        name: _published(found.records[name], spec) for name, spec in contract.candidates.items()
    }
    concluded = conclusions(contract, assessment, records, found.checks, test, found.drift.features)
    digests = Digests(
        contract=digest(canonical(contract)),
        data=digest(
            setup.sealed.data_fingerprint({}), evidence.strata_digest, *(recent or ()), *files
        ),
        splits=setup.plan.fingerprint,
        predictions=evidence.predictions_digest,
        decision=decision_digest(concluded["decision"], test),
    )
    libraries = {name: text for kind in setup.lineup.kinds for name, text in kind.versions.items()}
    return Report(
        title=str(contract.title),
        created=datetime.datetime.now(datetime.UTC).replace(microsecond=0),
        fingerprint=digests.fingerprint,
        digests=digests,
        command=_command(source),
        contract=contract,
        defaults=source.defaulted_keys,
        logo=logo,
        data=setup.summary,
        ledger_table=setup.sealed.assignment.identity.table,
        splits=splits,
        shift=found.drift.features,
        recent=found.drift.recent,
        fairness=check_controls(contract, concluded["candidates"], splits, test),
        checks=found.checks,
        model=DeliveredModel(name=selected, sha256=delivery.sha256) if delivery else None,
        revisions=found.revisions,
        environment=machine.environment({name: text[:16] for name, text in libraries.items()}),
        **concluded,
    )


def _published(record: CandidateResult, spec: CandidateSpec) -> CandidateResult:
    record = without_paths(record, "training", "declared")
    if (training := record.training) is None:
        return record
    tuning = training.tuning and training.tuning.model_copy(
        update={
            "space": published_space(training.tuning.space, spec),
            "chosen": published_params(training.tuning.chosen, spec),
            "chosen_by_fold": [published_params(c, spec) for c in training.tuning.chosen_by_fold],
        }
    )
    shown = {"params": published_params(training.params, spec), "tuning": tuning}
    return record.model_copy(update={"training": training.model_copy(update=shown)})


def _command(source: LoadedContract) -> str:
    if source.objects or not source.lines or source.contract.data.path == "DataFrame":
        return "faircmp_report.compare(contract, data, candidates)"
    return f"faircmp run {shlex.quote(source.name)}"


def read_logo(source: LoadedContract) -> str | None:
    """Reads the logo as a data URI, so that the result alone can render the document."""
    if (typed := source.contract.document.logo) is None:
        return None
    path = source.path(typed)
    kind = mimetypes.guess_type(path.name)[0]
    if not path.is_file() or kind not in _LOGO_TYPES or path.stat().st_size > limits.LOGO_BYTES:
        problem = (
            f"'{typed}' is not a PNG, JPEG or SVG file of at most {limits.LOGO_BYTES:,} bytes."
        )
        raise source.error("document.logo", problem, "Its path is relative to the contract.")
    return f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
