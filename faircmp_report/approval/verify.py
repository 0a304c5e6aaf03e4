"""Checks a document's fingerprints and signatures, and a folder's figures against its evidence."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from faircmp_report.approval.extra import require_pyhanko
from faircmp_report.approval.fields import differing, without_later_fields
from faircmp_report.approval.stored import Pdf, fingerprint_problems
from faircmp_report.approval.text import brief, moment, one_line
from faircmp_report.errors import InputError, listing
from faircmp_report.manifest import altered_files
from faircmp_report.result import Report, read_report

if TYPE_CHECKING:
    from faircmp_report.approval.signatures import Signature

_TOLERANCE = 1e-9
_MOST_FIELDS = 12


@dataclass
class Verification:
    report: Report
    checked: list[str] = field(default_factory=list)
    mismatches: list[str] = field(default_factory=list)
    signatures: list["Signature"] = field(default_factory=list)

    @property
    def obstacles(self) -> list[str]:
        """Why the document is not approved; nothing, if it is."""
        if self.mismatches:
            return ["it does not verify"]
        unready = [] if self.report.decision.ready else ["it is not ready for sign-off"]
        if not self.signatures:
            return [*unready, "nobody has signed it"]
        signed = {signature.field.role for signature in self.signatures}
        unsigned = [f"{role} has not signed" for role in self._roles if role not in signed]
        return [*unready, *filter(None, map(_objection, self.signatures)), *unsigned]

    @property
    def _roles(self) -> list[str]:
        return self.report.contract.signoff

    def lines(self) -> list[str]:
        parts = [
            [self.report.title, f"Fingerprint {self.report.fingerprint}"],
            [f"MISMATCH: {problem}" for problem in self.mismatches] or self.checked,
            [*self._sign_off()],
            [self._conclusion()],
        ]
        return [one_line(line) for part in parts for line in ["", *part]][1:]

    def _sign_off(self) -> Iterator[str]:
        by_role = {signature.field.role: signature for signature in self.signatures}
        for role in dict.fromkeys([*self._roles, *by_role]):
            yield f"{role}: {_standing(by_role[role]) if role in by_role else 'open'}"
        keys = [signature.certificate for signature in self.signatures if signature.certificate]
        if shared := [s.field.role for s in self.signatures if keys.count(s.certificate) > 1]:
            yield f"Note: {listing(shared)} share a signing key."

    def _conclusion(self) -> str:
        if obstacles := self.obstacles:
            return f"NOT APPROVED: {'; '.join(obstacles)}."
        verdicts = [signature.field.verdict for signature in self.signatures]
        conditional = any(verdict and verdict.remarks for verdict in verdicts)
        return f"APPROVED by every role{', with conditions' if conditional else ''}."


def _objection(signature: "Signature") -> str | None:
    role, verdict = signature.field.role, signature.field.verdict
    if not (verdict and verdict.word):
        return f"{role} gave no verdict"
    if not verdict.approves:
        return f"{role} rejected it"
    return f"the signer for {role} is not trusted" if signature.distrust else None


def _standing(signature: "Signature") -> str:
    if signature.broken or not signature.time:
        return f"the signature of {signature.signer} is broken."
    trust = f"Not trusted: {signature.distrust}." if signature.distrust else "Trusted."
    expiry = f" The certificate expired later, on {signature.expired}." if signature.expired else ""
    return (
        f"{signature.field.verdict}. Signed by {signature.signer}, {moment(signature.time)}; "
        f"nothing changed since but signatures. {trust}{'' if signature.distrust else expiry}"
    )


def verify(path: Path, trust: Sequence[Path] = ()) -> Verification:
    if not path.is_dir():
        pdf = Pdf(path)
        found = Verification(pdf.report)
        _check_pdf(found, pdf, trust)
        return found
    found = Verification(read_report(path))
    stored = json.loads((path / "result.json").read_bytes())
    _check_files(found, path)
    if (path / "report.pdf").exists():
        _check_folders_pdf(found, stored, path / "report.pdf", trust)
    _check_evidence(found, stored, path)
    found.mismatches = list(dict.fromkeys(found.mismatches))
    return found


def _check_pdf(found: Verification, pdf: Pdf, trust: Sequence[Path]) -> None:
    found.mismatches += [f"{pdf.path.name}: {problem}" for problem in pdf.problems()]
    found.checked.append("The PDF's pages, embedded files and fingerprint are as they were made.")
    if not pdf.signed:
        return
    require_pyhanko("Checking signatures")
    from faircmp_report.approval import signatures

    found.signatures = signatures.check(pdf, signatures.read_trusted(trust))
    for signature in found.signatures:
        role = signature.field.role
        if signature.broken:
            found.mismatches.append(f"The signature for {role} is broken: {signature.broken}.")
        elif trust and signature.distrust:
            found.mismatches.append(f"The signer for {role} is not trusted: {signature.distrust}.")


def _check_files(found: Verification, folder: Path) -> None:
    found.mismatches += altered_files(folder)
    found.mismatches += fingerprint_problems(found.report, (folder / "result.json").read_bytes())
    found.checked.append("Every file is as it was written.")


def _check_folders_pdf(found: Verification, stored: Any, path: Path, trust: Sequence[Path]) -> None:
    try:
        pdf = Pdf(path)
        found.mismatches += _disagreements(found.report, stored, pdf.report, "the PDF has")
    except InputError as error:
        found.mismatches.append(error.problem)
        return
    _check_pdf(found, pdf, trust)


def _check_evidence(found: Verification, stored: Any, folder: Path) -> None:
    from faircmp_report.recomputation import recompute

    try:
        again = recompute(folder, found.report)
    except InputError as error:
        found.mismatches.append(error.problem)
        return
    for name in again.changed_predictions:
        found.mismatches.append(f"The predictions of {name} in evidence/ do not give its scores.")
    found.mismatches += _disagreements(found.report, stored, again.report, "the evidence gives")
    agreeing = "The scores" if again.scores_only else "The scores and the decision"
    found.checked.append(f"{agreeing}, computed again from evidence/, agree.")
    if again.scores_only:
        found.checked.append(
            "Not recomputed: the intervals, comparisons, decision and test verdict. They were made "
            f"with version {found.report.methods_version} of the methods, which this release lacks."
        )
    if again.not_recomputed:
        found.checked.append(f"Not recomputed, as your own code: {listing(again.not_recomputed)}.")


def _disagreements(report: Report, stored: Any, other: Report, source: str) -> list[str]:
    as_read = report.model_dump(mode="json")
    sides = (as_read, other.model_dump(mode="json"))
    ours, theirs = (without_later_fields(side, stored, as_read) for side in sides)
    found = differing(ours, theirs, _TOLERANCE)
    # A score says more than the folds behind it, so the shallowest fields are named first.
    fields = sorted(found, key=lambda difference: difference.key.count("."))
    lines = [
        f"result.json: {key} is {brief(old)}, but {source} {brief(new)}."
        for key, old, new in fields[:_MOST_FIELDS]
    ]
    rest = len(fields) - _MOST_FIELDS
    return [*lines, f"result.json: {rest:,} more fields differ likewise."] if rest > 0 else lines
