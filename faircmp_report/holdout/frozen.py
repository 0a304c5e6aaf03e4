"""The folder of frozen models: those that were delivered, kept for replays and monitoring."""

import hashlib
import pickle
from dataclasses import replace

from faircmp_report import fitting
from faircmp_report.candidates.fitting.machine import environment
from faircmp_report.candidates.lineup import Lineup
from faircmp_report.candidates.serving.approved import ApprovedModel, version_conflict
from faircmp_report.contract import ResolvedContract
from faircmp_report.holdout.entries import FrozenModel
from faircmp_report.predictions import Delivery, Failure, Predicted
from faircmp_report.table.table import Table
from faircmp_report.utils.files import write_whole


def describe(delivery: Delivery) -> FrozenModel:
    card = pickle.loads(delivery.pickle).card
    return FrozenModel(
        format=2,
        sha256=hashlib.sha256(delivery.pickle).hexdigest(),
        features=[each.name for each in card.inputs],
        classes=card.classes,
        threshold=card.threshold,
        versions=environment({}).versions,
    )


def freeze(source: ResolvedContract, delivery: Delivery) -> FrozenModel:
    frozen, folder = describe(delivery), source.frozen_folder
    folder.mkdir(exist_ok=True)
    (folder / ".gitignore").write_text("*\n")  # a model can hold rows
    write_whole(folder / f"{frozen.sha256}.pkl", delivery.pickle)
    return frozen


def read_frozen(source: ResolvedContract, frozen: FrozenModel | None) -> bytes | None:
    """Reads a frozen model, if its hash is the ledger's: the bytes will be unpickled."""
    path = source.frozen_folder / f"{frozen.sha256}.pkl" if frozen else None
    content = path.read_bytes() if path and path.is_file() else b""
    return content if frozen and hashlib.sha256(content).hexdigest() == frozen.sha256 else None


def file_digest(source: ResolvedContract, frozen: FrozenModel | None) -> str | None:
    """The SHA-256 of a frozen trained model's original file."""
    if not (frozen and frozen.format > 1 and (content := read_frozen(source, frozen))):
        return None
    model: ApprovedModel = pickle.loads(content)
    return Delivery(content, model.content).sha256 if model.card.file else None


def predict_frozen(
    source: ResolvedContract, lineup: Lineup, name: str, frozen: FrozenModel | None, rows: Table
) -> Predicted | Failure:
    content = read_frozen(source, frozen)
    if frozen is None or content is None:
        return Failure("its model is not in the folder faircmp-frozen")
    if set(frozen.features) - set(rows.frame) or frozen.classes != list(rows.targets.classes):
        return Failure("the table no longer has its columns and classes")
    if frozen.format == 1:
        content = fitting.migrate_frozen(content, name, frozen.features, frozen.threshold, lineup)
    model: ApprovedModel = pickle.loads(content)  # its estimator stays bytes
    if not model.python and (conflict := version_conflict(content, frozen.versions)):
        library, needed, here = conflict
        return Failure(f"it needs {library} {needed}, which froze it, and this is {here}")
    found = lineup.predict_frozen(model, rows)
    if isinstance(found, Failure):
        return found
    return replace(found, model=Delivery(content, model.content if model.card.file else None))
