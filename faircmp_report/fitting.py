"""Migrates the models of format 1, which are bare pipelines, to the pickle of an `ApprovedModel`.

Their pickles name our parts by this module's path, so it can neither move nor be renamed.
"""

import sys
from pathlib import Path

from faircmp_report.candidates.fitting.model_steps import KeepMissing, date_parts
from faircmp_report.candidates.fitting.model_steps import ModelChain as _Chain
from faircmp_report.candidates.lineup import Lineup
from faircmp_report.candidates.serving import scorer
from faircmp_report.candidates.serving.approved import ApprovedModel, ModelCard, pickled
from faircmp_report.candidates.serving.model_input import ModelInput
from faircmp_report.contract.model import Cutoff
from faircmp_report.result import Report

__all__ = ["KeepMissing", "_Chain", "date_parts", "migrate_delivered", "migrate_frozen"]

_FORMS = {"numeric": "number", "categorical": "text", "date": "date"}

for _name in ("preparation", "cost"):
    sys.modules[f"{__name__}.{_name}"] = sys.modules[__name__]


def migrate_frozen(
    content: bytes, name: str, features: list[str], threshold: Cutoff, lineup: Lineup
) -> bytes:
    """Migrates a frozen model. What its ledger entry does not say follows from today's table."""
    return pickled(lineup.fitted_card(name, features, threshold), content)


def migrate_delivered(content: bytes, report: Report, home: Path) -> bytes:
    """Migrates the model of an output folder. Its card follows from the result."""
    data, name, columns = report.contract.data, str(report.decision.selected), report.data.columns
    inputs = [
        ModelInput.model_validate({"name": n, "form": _FORMS[c.role], "had_gaps": c.missing > 0})
        for n, c in columns.items()
        if c.role in _FORMS
    ]
    card = ModelCard(
        name=name,
        target=data.target,
        task=report.data.task,
        classes=list(report.data.classes),
        threshold=getattr(report.candidates[name].threshold, "value", None),
        inputs=inputs,
        id=data.id,
        read=data.read,
        unnamed_columns=list(columns) if all(map(str.isdigit, columns)) else None,
        python_version=".".join(report.environment.versions["Python"].split(".")[:2]),
        seen=[place for place, rows in enumerate(report.data.classes.values()) if rows],
    )
    model = ApprovedModel(card.model_dump_json(), content)
    model.home = home
    if hasattr(model.estimator, "steps"):
        about = scorer.Scorer(model.estimator).describe()
        levels = {about["columns"][at]: found for at, found in about["levels"].items()}
        inputs = [each.model_copy(update={"levels": levels.get(each.name)}) for each in inputs]
        card = card.model_copy(update={"inputs": inputs})
    return pickled(card, content)
