"""Loads the model that an output folder delivers."""

import hashlib
import pickle
import sys
from pathlib import Path
from typing import TypeVar, cast

from faircmp_report.candidates.fitting.state import module_names
from faircmp_report.candidates.serving.approved import CHANGED, ApprovedModel
from faircmp_report.candidates.serving.by_level import ModelsByLevel
from faircmp_report.contract.several import folders_of
from faircmp_report.result import Report, read_report
from faircmp_report.result.report import was_edited
from faircmp_report.storage import manifest
from faircmp_report.utils.digest import has_digest
from faircmp_report.utils.errors import InputError, listing, suggest
from faircmp_report.utils.own_code import own_modules

MODEL = "evidence/model.pkl"
_Model = TypeVar("_Model", bound=ApprovedModel | ModelsByLevel)
_AGAIN = "Run its contract again, and sign the new document."


def load_model(
    folder: str | Path, *, table: str | None = None, python: str | None = None
) -> ApprovedModel | ModelsByLevel:
    """Loads the chosen model of an output folder, after checking its hash and its probe rows.

    Loading a pickle runs code, so trust the folder as you would a script. The hash shows that
    the model is the document's; `faircmp verify --require-approval` shows that it was approved.

    Args:
        folder: What `faircmp run` or `Result.save` wrote.
        table: For a decision over `tables`, the one whose model is wanted. With `data.each`,
            each row's own level picks its model, and `table` allows only that level.
        python: The interpreter for a model that needs its own environment, if that has moved.

    Returns:
        The model, with `predict`, `predict_proba` and `classes_`.

    Example:
        >>> load_model("report").predict("new_customers.csv")
        array(['No', 'Yes', 'No'], dtype=object)
    """
    return replayed(stored_model(Path(folder), table, python))


def stored_model(
    folder: Path, table: str | None, python: str | None
) -> ApprovedModel | ModelsByLevel:
    """Opens the model after checking its hash. It must be `replayed` before it predicts."""
    report = read_report(folder)
    if part := report.part_of:  # alone, it would score other tables' rows too
        problem = f"{folder} holds the table '{part.table}' of a decision over several tables."
        raise InputError(problem, "Name the decision's own folder, two folders up, and that table.")
    if not report.tables:
        if table is not None:
            raise InputError(f"{folder} is a decision on one table.", "Name no table.")
        return _load_one(folder, python)
    column, names = report.contract.data.each, list(report.tables)
    if table is None and not column:
        problem = f"{folder} has a model for each of its tables: {listing(names)}."
        raise InputError(problem, "Name one with --table, or from Python with `table=`.")
    if table is not None and table not in names:
        raise InputError(f"{folder} has no table '{table}'.", suggest(table, names))
    places = _checked_tables(folder, report, names if table is None else [table])
    models = {name: _load_one(place, python) for name, place in places.items()}
    return ModelsByLevel(column, models) if column else models[str(table)]


def _checked_tables(folder: Path, report: Report, names: list[str]) -> dict[str, Path]:
    """Gives the tables' folders, if their results are the document's. Those name the models."""
    places, edited = folders_of(report.tables), was_edited((folder / "result.json").read_bytes())
    for name in names:
        if f"{places[name]}/{MODEL}" not in report.evidence:
            raise _no_model(folder, report)
        result = f"{places[name]}/result.json"
        is_there = manifest.is_inside(folder, result) and result in report.evidence
        if edited or not (is_there and has_digest(folder / result, report.evidence[result])):
            raise _not_the_documents(folder / places[name])
    return {name: folder / places[name] for name in names}


def _load_one(folder: Path, python: str | None) -> ApprovedModel:
    report, content = checked_model(folder)
    # A pickle may name classes of the user's, which lie beside the contract.
    home = folder.resolve().parents[2] if report.part_of else folder.absolute().parent
    if str(home) not in sys.path:
        sys.path.append(str(home))
    if not report.model:
        from faircmp_report import fitting  # it loads scikit-learn, which other models may not need

        content = fitting.migrate_delivered(content, report, home)
    model = pickle.loads(content)
    model.python, model.home = python or model.python, home
    return cast(ApprovedModel, model)


def replayed(model: _Model) -> _Model:
    """Loads the estimator inside, and refuses it if its probe rows get other answers."""
    for each in model.models.values() if isinstance(model, ModelsByLevel) else [model]:
        if difference := each.replay():
            raise InputError(f"The model '{each.card.name}' is refused: {difference}.", CHANGED)
    return model


def not_covered(folder: Path, model: ApprovedModel | ModelsByLevel) -> list[str]:
    """Says what a signature on the folder's document leaves open about its loaded model."""
    if isinstance(model, ModelsByLevel):
        return sorted(
            {text for each in model.models.values() for text in not_covered(folder, each)}
        )
    card, report = model.card, read_report(folder)
    if not report.evidence:
        return [
            f"No signature covers {MODEL}: the document is of a release that did not record the "
            f"model's hash. {_AGAIN}"
        ]
    if card.code is not None:
        return (
            [] if card.probes else ["The model has no probe rows, so a change in it may not show."]
        )
    if model.python:
        modules = "any module of yours that the model imports"
    else:
        with model.own_modules:
            found = own_modules(module_names(model.estimator), folder.absolute().parent)
        if not found:
            return []
        modules = listing([path for path, _ in found.values()])
    return [f"No signature covers {modules}: an earlier release stored the model alone. {_AGAIN}"]


def checked_model(folder: Path) -> tuple[Report, bytes]:
    """The result and the bytes of its model, which are not loaded."""
    report = read_report(folder)
    listed = report.evidence or manifest.digests(manifest.read_manifest(folder) or {})
    if MODEL not in listed:
        raise _no_model(folder, report)
    content = (folder / MODEL).read_bytes() if manifest.is_inside(folder, MODEL) else b""
    edited = was_edited((folder / "result.json").read_bytes())
    if edited or hashlib.sha256(content).hexdigest() != listed[MODEL]:
        raise _not_the_documents(folder)
    return report, content


def _no_model(folder: Path, report: Report) -> InputError:
    why = "It chose finished predictions, or a model that cannot be pickled."
    hint = why if report.decision.ready else "Only a run that is ready for sign-off has one."
    return InputError(f"{folder} delivers no model.", hint)


def _not_the_documents(folder: Path) -> InputError:
    problem = f"{folder / MODEL} is not the model of the document, and was not loaded."
    return InputError(problem, "`faircmp verify` lists what differs.")


def _load_pyfunc(path: str) -> ApprovedModel:
    """Loads a model that we registered. MLflow calls this by name."""
    return replayed(cast(ApprovedModel, pickle.loads(Path(path).read_bytes())))
