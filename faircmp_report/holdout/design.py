"""A design is all that could move the selection. The ledger knows which ones were shown."""

from dataclasses import dataclass
from typing import Any

from faircmp_report.contract import Contract
from faircmp_report.contract.goals import default_criteria
from faircmp_report.decision.rule import default_margin
from faircmp_report.digest import digest
from faircmp_report.holdout.entries import DesignShown
from faircmp_report.holdout.ledger import Ledger
from faircmp_report.result.decision import MetricInfo
from faircmp_report.result.outlook import Revisions

_WHERE_KEPT = {"file", "read", "id"}  # the predictions themselves count, not the file's name


@dataclass(frozen=True)
class Design:
    fingerprint: str
    rules: dict[str, str]

    @classmethod
    def of(cls, contract: Contract, primary: MetricInfo, code: dict[str, Any]) -> "Design":
        """`code` identifies what stands behind each candidate and own metric."""
        rules = {name: digest(part) for name, part in _rules(contract, primary).items()}
        candidates = {
            name: spec.model_dump(mode="json", exclude=_WHERE_KEPT, exclude_defaults=True)
            for name, spec in contract.candidates.items()
        }
        design = contract.design.model_dump(exclude={"test", "ledger", "cache", "time_limit"})
        deciding = [sorted(contract.decision.criteria or ()), contract.incumbent]
        return cls(
            digest(rules, candidates, design, deciding, contract.deployment.batch_size, code), rules
        )


def _rules(contract: Contract, primary: MetricInfo) -> dict[str, Any]:
    """A default that merely follows a new metric is not a change of its own."""
    written = contract.model_dump(mode="json")
    metrics = written["metrics"]
    usual = default_criteria(contract.primary, contract.metrics.secondary or [])
    margin = None if metrics["margin"] == default_margin(primary) else metrics["margin"]
    criteria = None if contract.decision.criteria == usual else written["decision"]["criteria"]
    return {
        "metric": [metrics["primary"], metrics["aggregate"], metrics["value"], written["baseline"]],
        "margin": [margin, metrics["confidence"], contract.decision.shortlist],
        "weights": criteria,
        "constraints": sorted(map(digest, written["constraints"])),
    }


def record_showing(ledger: Ledger, table: str, design: Design) -> Revisions:
    """Says which rules differ from a design whose results were shown before this one's were."""
    with ledger.locked():
        shown = [entry for entry in ledger.all(DesignShown) if entry.table == table]
        known = [entry.design for entry in shown]
        if design.fingerprint not in known:
            ledger.append(DesignShown(table=table, design=design.fingerprint, rules=design.rules))
    earlier = shown[: known.index(design.fingerprint)] if design.fingerprint in known else shown
    changed = [
        rule for rule, now in design.rules.items() if any(e.rules[rule] != now for e in earlier)
    ]
    others = len(set(known) - {design.fingerprint})
    return Revisions.model_validate({"designs_seen": others, "changed_after_results": changed})
