"""The folder of frozen models: those that were delivered, kept for replays and monitoring."""

import hashlib
import pickle
from dataclasses import replace

from faircmp_report.candidates.fitted import FittedCandidates
from faircmp_report.candidates.lineup import Lineup
from faircmp_report.candidates.serving.approved import ApprovedModel
from faircmp_report.contract import LoadedContract
from faircmp_report.holdout.entries import FrozenModel
from faircmp_report.holdout.versions import unloadable, versions_here
from faircmp_report.predictions import Delivery, Failure, Predicted, Predictions
from faircmp_report.reading.files import locate_table
from faircmp_report.reading.reads import Reads
from faircmp_report.table.table import Table
from faircmp_report.utils.errors import InputError
from faircmp_report.utils.files import write_whole


def describe(delivery: Delivery) -> FrozenModel:
    card = pickle.loads(delivery.pickle).card
    return FrozenModel(
        format=2,
        sha256=hashlib.sha256(delivery.pickle).hexdigest(),
        features=[each.name for each in card.inputs],
        classes=card.classes,
        threshold=card.threshold,
        versions=versions_here(),
    )


def freeze(source: LoadedContract, delivery: Delivery) -> FrozenModel:
    frozen, folder = describe(delivery), source.frozen_folder
    folder.mkdir(exist_ok=True)
    (folder / ".gitignore").write_text("*\n")  # a model can hold rows
    write_whole(folder / f"{frozen.sha256}.pkl", delivery.pickle)
    return frozen


def read_frozen(source: LoadedContract, frozen: FrozenModel | None) -> bytes | None:
    """Only the very bytes that the ledger vouches for, since they will be unpickled."""
    path = source.frozen_folder / f"{frozen.sha256}.pkl" if frozen else None
    content = path.read_bytes() if path and path.is_file() else b""
    return content if frozen and hashlib.sha256(content).hexdigest() == frozen.sha256 else None


def predict_frozen(
    source: LoadedContract, lineup: Lineup, name: str, frozen: FrozenModel | None, rows: Table
) -> Predicted | Failure:
    content = read_frozen(source, frozen)
    if frozen is None or content is None:
        return Failure("its model is not in the folder faircmp-frozen")
    if set(frozen.features) - set(rows.frame) or frozen.classes != list(rows.targets.classes):
        return Failure("the table no longer has its columns and classes")
    model = pickle.loads(content) if frozen.format == 2 else None  # its estimator stays bytes
    has_own_interpreter = model and model.python
    if not has_own_interpreter and (refusal := unloadable(frozen, content)):
        return refusal
    if model and model.card.file:
        return _from_the_file(source, lineup[name].reads, model, rows)
    kind = next(each for each in lineup.kinds if isinstance(each, FittedCandidates))
    bare = model.content if model else content
    found = kind.predict_with(bare, name, rows.frame[frozen.features], frozen.threshold)
    return (
        replace(found, model=Delivery(content)) if model and isinstance(found, Predicted) else found
    )


def _from_the_file(
    source: LoadedContract, reads: Reads, model: ApprovedModel, rows: Table
) -> Predicted | Failure:
    """A trained model takes the cells as they are written, which the table no longer holds."""
    contract, model.warn = source.contract, lambda text: None
    test = contract.design.test
    is_supplied = isinstance(test, str) and rows.targets.time is not None
    try:
        table = locate_table(source, reads, "data.path", str(test) if is_supplied else None)
        return Predicted(Predictions((model.output(model.open(table), rows.numbers - 1),)))
    except InputError as error:
        return Failure("its frozen model cannot score these rows", error.problem)
