"""Tells what an upgrade of this package changed from what the user did.

A new release may fit its families, set its defaults and decide in other ways. So between releases,
runs are compared by what went into them, and not by their fingerprints.
"""

import math
import re
from collections.abc import Iterator

from faircmp_report.approval.fields import differing
from faircmp_report.contract.fields import Record
from faircmp_report.contract.query_text import is_same_query
from faircmp_report.contract.rules import is_own
from faircmp_report.result import Report
from faircmp_report.result.candidate import CandidateResult

_TOLERANCE = 1e-6  # above another processor's rounding
# Releases differ in which groups are large enough to count.
_OF_GROUPS = {"selection_ratio", "equalized_odds_gap"}


def only_upgraded(old: Report, new: Report) -> bool:
    """Whether a later release made `new`, from all that `old` was made from."""
    return (
        _release(old) < _release(new)
        and old.digests.data == new.digests.data  # it covers the trained models' files
        and old.test.openings == new.test.openings
        and not any(_edited_keys(old, new))
        and all(
            _same_code(old.candidates[name], new.candidates[name])
            for name in old.candidates.keys() & new.candidates.keys()
        )
    )


def _release(report: Report) -> tuple[int, ...]:
    version = report.environment.versions.get("faircmp-report", "")
    return report.methods_version, *map(int, re.findall(r"\d+", version)[:3])


def _edited_keys(old: Report, new: Report) -> Iterator[str]:
    """Yields the keys that differ and that the user wrote; the rest are the release's defaults."""
    written = {*_written(old), *_written(new)}
    before, after = (run.contract.model_dump(mode="json") for run in (old, new))
    for key, was, now in differing(before, after):
        if is_same_query(was, now):  # an earlier release withheld less of it
            continue
        parts = key.split(".")
        if written & {parts[0], ".".join(parts[:2])}:
            yield key


def _written(report: Report) -> set[str]:
    """The keys that the user wrote, which leaves out those that the run's release did not know."""
    keys = set()
    for section in report.contract.model_fields_set:
        value = getattr(report.contract, section)
        if not isinstance(value, Record):
            keys.add(section)
            continue
        keys |= {f"{section}.{key}" for key in value.model_fields_set}
        keys |= {section} if type(report.contract).model_fields[section].default is None else set()
    return keys - set(report.defaults)


def _same_code(old: CandidateResult, new: CandidateResult) -> bool:
    """Whether the user's code for a candidate seems unchanged.

    A result holds no digest of the user's estimators and metrics, so scores stand for them.
    """
    moved = [
        metric
        for metric in (old.metrics.keys() & new.metrics.keys()) - _OF_GROUPS
        if (before := old.score(metric)) is not None
        and (after := new.score(metric)) is not None
        and not math.isclose(before, after, rel_tol=_TOLERANCE, abs_tol=1e-12)
    ]
    # An own metric that moves alone was edited, unless no other metric could show a new fit.
    is_edited = all(map(is_own, moved)) and not all(map(is_own, new.metrics))
    predicts_otherwise = new.origin == "family" and not is_edited
    return old.status == new.status and (not moved or predicts_otherwise)
