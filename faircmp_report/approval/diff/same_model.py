"""Whether two runs choose the same model, which is what keeps an approval current."""

from typing import Any

from faircmp_report.result import Report
from faircmp_report.result.data import FEATURE_ROLES

# Where a model is kept, and what is said of it, do not make it another.
_NOT_OF_THE_MODEL = {"model", "python", "file", "read", "id", "declared", "ratings", "trained_on"}
_RECORDS_PACKAGES = 3  # the first format with a model's code, and with every own cut-off


def same_choice(old: Report, new: Report) -> bool:
    """Whether `new` chooses the model that `old` chose, whatever the rows and their labels.

    A trained model is its file, own code and cut-off, under any name, version number or alias. A
    fitted one stays the same until its settings or features change, or a new fit of it meets the
    test set.
    """
    if not (old.decision.selected and new.decision.selected):
        return False
    if _identity(old) != _identity(new):
        return False
    if min(old.format, new.format) >= _RECORDS_PACKAGES and _package(old) != _package(new):
        return False
    is_retested = new.test.status == "opened" and old.model and new.model
    return not is_retested or old.model == new.model or same_file(old, new)


def same_file(old: Report, new: Report) -> bool:
    return _file(old) is not None and _file(old) == _file(new)


def _file(report: Report) -> str | None:
    chosen = report.candidates.get(report.decision.selected or "")
    return chosen.model.sha256 if chosen and chosen.model else None


def _package(report: Report) -> tuple[Any, ...]:
    """What a trained model's file leaves open. A tuned cut-off and a share follow the rows."""
    chosen = report.candidates[str(report.decision.selected)]
    if not chosen.model:
        return ()
    rule = chosen.threshold
    cutoff = rule.value if rule and rule.policy in ("fixed", "own_cutoff") else None
    return sorted(chosen.model.code.values()), cutoff, bool(rule and rule.policy == "top")


def _identity(report: Report) -> tuple[Any, ...]:
    name = str(report.decision.selected)
    spec = report.contract.candidates[name]
    settings = spec.model_dump(exclude=_NOT_OF_THE_MODEL), report.contract.data.target
    if file := _file(report):
        return file, settings
    features = {key for key, column in report.data.columns.items() if column.role in FEATURE_ROLES}
    return name, settings, features if spec.module == "fitted" else None
