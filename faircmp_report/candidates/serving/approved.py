"""The model that a document approves, with its reading, labels and threshold."""

import io
import pickle
import platform
import sys
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from importlib import metadata
from itertools import takewhile
from pathlib import Path
from traceback import walk_stack
from typing import Any, Literal, NamedTuple, TypeAlias, cast

import numpy as np
import pandas as pd
from pydantic import ValidationError

from faircmp_report.candidates.predictor import Predictor
from faircmp_report.candidates.serving import scorer
from faircmp_report.candidates.serving.capacity import ranked, rule_for_batch
from faircmp_report.candidates.serving.clean_columns import CleanColumns
from faircmp_report.candidates.serving.inputs import read_columns, read_inputs, unseen_levels
from faircmp_report.candidates.serving.model_input import ModelInput
from faircmp_report.candidates.serving.outputs import ModelOutput, TrainedPredictor
from faircmp_report.candidates.serving.packaged import Packaged
from faircmp_report.candidates.serving.probe_rows import ProbeRows
from faircmp_report.candidates.serving.process import ModelError, ScorerProcess
from faircmp_report.candidates.serving.rows import open_rows, rows_left_out
from faircmp_report.contract.candidates import ModelFormat
from faircmp_report.contract.data import ReadOptions
from faircmp_report.contract.fields import Record, TaskName, listed
from faircmp_report.contract.model import Cutoff, TopThreshold
from faircmp_report.predictions import Output, decide
from faircmp_report.reading.files import Located
from faircmp_report.reading.ids import read_ids
from faircmp_report.reading.reader import ColumnReader
from faircmp_report.table.table import Table
from faircmp_report.task.targets import Targets
from faircmp_report.utils.errors import InputError
from faircmp_report.utils.own_code import StoredModules, modules_of
from faircmp_report.utils.string_dtype import string_dtype
from faircmp_report.utils.wording import count, series

Rows: TypeAlias = str | Path | pd.DataFrame
CHANGED = (
    "A library, or a file that its code reads, has changed. Restore it, or approve the model again."
)
_PICKLED_FUNCTION = b"_make_function"  # how cloudpickle rebuilds one from bytecode
_PICKLED_ESTIMATOR = b"_sklearn_version"


class VersionConflict(NamedTuple):
    library: str
    needed: str
    here: str


def version_conflict(content: bytes, made_with: dict[str, str]) -> VersionConflict | None:
    """Finds a version among `made_with` that the pickle needs and this environment lacks.

    Another Python's bytecode can crash this one, and another scikit-learn can predict otherwise.
    """
    python = _minor(platform.python_version())
    if _PICKLED_FUNCTION in content and (made := _minor(made_with.get("Python", python))) != python:
        return VersionConflict("Python", made, python)
    if _PICKLED_ESTIMATOR in content and "scikit-learn" in made_with:
        made, here = made_with["scikit-learn"], metadata.version("scikit-learn")
        return VersionConflict("scikit-learn", made, here) if made != here else None
    return None


def _minor(version: str) -> str:
    return ".".join(version.split(".")[:2])


class TrainedFile(Record):
    format: ModelFormat
    output: ModelOutput
    trust: list[str] = []
    python: str | None = None
    prepare: str | None = None
    """As `module:function`."""
    columns: list[str] = []
    """The names of the model's inputs, where it may not store them itself."""


class ModelCard(Record):
    """All that it takes to get the document's predictions from a model's bytes."""

    format: Literal[2] = 2
    name: str
    target: str
    task: TaskName
    classes: list[str]
    threshold: Cutoff
    inputs: list[ModelInput]
    id: str | list[str] | None
    read: ReadOptions
    unnamed_columns: list[str] | None
    """Every column of a file that has no header."""
    python_version: str | None
    seen: list[int] = []
    """For a model that was fitted here, the classes that its training rows had."""
    file: TrainedFile | None = None
    signed_cutoff: float | None = None
    """For a capacity, the score from which the document's rows were flagged."""
    code: dict[str, tuple[str, str]] | None = None
    """The path and the text of each of the user's modules. Earlier releases stored none."""
    probes: ProbeRows | None = None

    @property
    def probe_threshold(self) -> Cutoff:
        """The threshold for the probe rows. A capacity would rank them against each other."""
        return None if isinstance(self.threshold, TopThreshold) else self.threshold

    def replay(self, predict: Callable[[pd.DataFrame], Output]) -> str | None:
        """Says how the answers for the probe rows differ from the stored ones, if they do."""
        names = [each.name for each in self.inputs]
        return self.probes.difference(predict(self.probes.frame(names))) if self.probes else None

    @classmethod
    def of(cls, name: str, data: Any, table: Table, **own: Any) -> "ModelCard":
        """Describes a model of this table. `data` is the contract's section of that name."""
        return cls(
            name=name,
            target=data.target,
            task=table.targets.task_name,
            classes=list(table.targets.classes),
            id=data.id,
            read=data.read,
            unnamed_columns=None if table.has_header else sorted(table.columns, key=int),
            python_version=_minor(platform.python_version()),
            **own,
        )


class ApprovedModel:
    """Predicts from raw rows exactly as the document's model did.

    Get one from `faircmp_report.load_model`. Each method takes a path, a list of paths, or a
    table of pandas, polars or Arrow, with the columns in any order. A missing column or another
    unit raises `InputError`. Unseen levels, gaps and values far outside the approved range are
    counted in a warning.

    Attributes:
        classes_: The table's own labels, in the order of the columns of `predict_proba`.
        feature_names_in_: The columns that it reads.
        threshold: The probability from which a case is positive, where one was set or tuned.
    """

    def __init__(self, card: str, content: bytes) -> None:
        self.card, self.content = ModelCard.model_validate_json(card), content
        self.warn: Callable[[str], None] = _warn_caller
        self.python = self.card.file and self.card.file.python
        self.home: Path | None = None  # the contract's folder, where its code may read files

    def __reduce__(self) -> tuple[Any, ...]:
        return ApprovedModel, (self.card.model_dump_json(), self.content)

    @property
    def threshold(self) -> float | None:
        return self.card.threshold if isinstance(self.card.threshold, float) else None

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array([each.name for each in self.card.inputs], dtype=object)

    @cached_property
    def classes_(self) -> np.ndarray:
        labels = pd.Series(self.card.classes, dtype=object)
        numbers = pd.to_numeric(labels, errors="coerce")
        if set(labels) == {"True", "False"}:
            return (labels == "True").to_numpy()
        return (numbers if list(numbers.astype(str)) == list(labels) else labels).to_numpy()

    @property
    def steps(self) -> Any:
        """The steps of the pipeline inside, for inspection."""
        return self.estimator.steps

    @cached_property
    def estimator(self) -> Any:
        """The model inside. It takes typed columns, and knows neither labels nor threshold."""
        if self.card.file:
            return self._scorer.model
        made_with = {"Python": self.card.python_version} if self.card.python_version else {}
        if conflict := version_conflict(self.content, made_with):
            problem = f"The model holds code that was compiled by Python {conflict.needed}."
            raise InputError(problem, f"This is {conflict.here}: load it with that version.")
        return self._attempt(scorer.unpickled, io.BytesIO(self.content))

    @string_dtype()
    def predict(self, rows: Rows) -> np.ndarray:
        """The label of each row at the approved threshold, or else its number."""
        return self.labelled(self._output_for(rows))

    def labelled(self, output: Output) -> np.ndarray:
        if (decided := output.decided) is None:
            raise InputError(
                "This model gives scores, and has no threshold.", "Use `faircmp predict`."
            )
        return self.classes_[decided] if self.card.classes else decided

    @string_dtype()
    def predict_proba(self, rows: Rows) -> np.ndarray:
        """The probabilities of each row, in a column for each of `classes_`."""
        return self.probabilities(self.read(rows))

    def probabilities(self, frame: pd.DataFrame) -> np.ndarray:
        kind, scores = self._attempt(self._predictor.scores, frame)
        if kind != "probability":
            raise InputError("This model gives no probabilities.", "Use `predict`.")
        return scores if scores.ndim == 2 else np.column_stack([1 - scores, scores])

    @string_dtype()
    def replay(self) -> str | None:
        """Says how its answers for the probe rows differ from the stored ones, if they do."""

        def predict(rows: pd.DataFrame) -> Output:
            predictor = self._predictor.with_threshold(self.card.probe_threshold)
            return self._attempt(predictor.predict, rows)

        return self.card.replay(predict)

    def open(self, rows: Rows | Located, inputs: list[ModelInput] | None = None) -> ColumnReader:
        card, ids = self.card, listed(self.card.id)
        return open_rows(
            rows, card.read, inputs or card.inputs, ids, card.target, card.unnamed_columns
        )

    @string_dtype()
    def read(self, rows: Rows) -> pd.DataFrame:
        """Gives the rows as the model takes them, and warns of what is unusual in them."""
        inputs, unnamed = self.card.inputs, self.card.unnamed_columns
        is_named = isinstance(rows, pd.DataFrame) and not (unnamed and set(rows) - set(unnamed))
        columns = self._clean.of(rows) if is_named else {}
        if not columns:
            return self.frame(self.open(rows))
        if rest := [each for each in inputs if each.name not in columns]:
            columns |= read_columns(self.open(rows), rest, inputs)
        self._count_doubts(columns, rest)
        return pd.DataFrame({each.name: columns[each.name] for each in inputs})

    def id_columns(self, reader: ColumnReader) -> list[str]:
        """The columns of the model's id, or none unless these rows have them all."""
        names = listed(self.card.id)
        return names if reader.grid.columns.keys() >= set(names) else []

    def output(self, reader: ColumnReader, only: np.ndarray | None = None) -> Output:
        frame, card = self.frame(reader, only), self.card
        output, rule = self._attempt(self._predictor.predict, frame), card.threshold
        if not isinstance(rule, TopThreshold) or output.scores is None:
            return cast(Output, output)
        if only is None:
            rule = rule_for_batch(rule, card.signed_cutoff, len(frame), self.warn)
        if isinstance(rule, float):
            return replace(output, decided=decide(output.scores, self._predictor.targets, rule))
        ids = read_ids(reader, names) if (names := self.id_columns(reader)) else None
        return ranked(output, rule, frame, ids if ids is None or only is None else ids.take(only))

    @cached_property
    def own_modules(self) -> StoredModules:
        """Within it, the model's modules take the place of the process's of the same names."""
        code, file = self.card.code, self.card.file
        unstored = scorer.archived_modules(self.content, file.format) if file else set()
        return modules_of(code, self.home, unstored)

    def frame(self, reader: ColumnReader, only: np.ndarray | None = None) -> pd.DataFrame:
        frame = read_inputs(reader, self.card.inputs)
        frame = frame if only is None else frame.take(only).reset_index(drop=True)
        if left_out := rows_left_out(reader.grid):
            self.warn(f"Rows that are not scored: {series(left_out, 6)}.")
        self._count_doubts(frame, self.card.inputs)
        return frame

    def _output_for(self, rows: Rows) -> Output:
        if isinstance(self.card.threshold, TopThreshold):  # its ties go by the rows' ids
            return self.output(self.open(rows))
        return cast(Output, self._attempt(self._predictor.predict, self.read(rows)))

    @cached_property
    def _clean(self) -> CleanColumns:
        def read(rows: pd.DataFrame, each: ModelInput) -> pd.Series:
            return read_inputs(self.open(rows, [each]), [each])[each.name]

        return CleanColumns(self.card.inputs, self.card.read, read)

    @cached_property
    def _predictor(self) -> Predictor:
        card = self.card
        targets = Targets(card.task, tuple(card.classes), np.zeros(0))
        rule: dict[str, Any] = {"targets": targets, "threshold": card.threshold}
        if card.file:
            is_plain = not self.python and scorer.takes_most_probable(self._scorer.model)
            return TrainedPredictor(self._scorer, card.file.output, card.inputs, is_plain, **rule)
        # It loads scikit-learn, which a trained model may not need.
        from faircmp_report.candidates.fitting.fitted_model import FittedPredictor

        return FittedPredictor.of_pipeline(self.estimator, card.seen, **rule)

    @cached_property
    def _scorer(self) -> Any:
        file = self.card.file
        assert file
        model = self.content, file.format, file.trust
        if not self.python:
            return self._attempt(Packaged, *model, file.prepare, file.columns)
        process = self._attempt(ScorerProcess, self.python, None)
        own = file.prepare, file.columns, self.card.code or {}
        self._attempt(process.load, *model, self.home or Path.cwd(), *own)
        return process

    def _attempt(self, call: Callable[..., Any], *arguments: Any) -> Any:
        try:
            with self.own_modules:
                return call(*arguments)
        except scorer.Refusal as refusal:
            hint = "Use the versions that the document's appendix lists."
            raise InputError(f"The model '{self.card.name}': {refusal.args[0]}", hint) from None
        except Exception as error:  # the user's code and each library fail in their own ways
            parts = error.args if isinstance(error, ModelError) else (type(error).__name__, error)
            problem = ": ".join(map(str, parts))
            raise InputError(
                f"The model '{self.card.name}' cannot score these rows: {problem}"
            ) from error

    def _count_doubts(self, columns: Any, unchecked: list[ModelInput]) -> None:
        """Warns of unusual values. Only the `unchecked` inputs can have unseen levels."""
        gaps, far = {}, {}
        for each in self.card.inputs:
            gaps[each.name] = np.count_nonzero(pd.isna(values := columns[each.name]))
            far[each.name] = np.count_nonzero(each.usual.far(values))
        counts: dict[str, Any] = {
            "Unseen levels": unseen_levels(columns, unchecked),
            "Values far outside the approved range": far,
            "Missing values": gaps,
        }
        for what, found in counts.items():
            if places := [
                f"{count(rows, 'row')} of '{name}'" for name, rows in found.items() if rows
            ]:
                self.warn(f"{what}: {series(places, 6)}.")


def _warn_caller(text: str) -> None:
    """Warns at the line of the user's code that asked for predictions."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe()))
    ours = takewhile(lambda name: name.startswith(("faircmp_report", "contextlib")), modules)
    warnings.warn(text, stacklevel=1 + len(list(ours)))


ApprovedModel.__module__ = "faircmp_report"  # the name that pickles hold


class _PackageReader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) != ("faircmp_report", "ApprovedModel"):
            raise pickle.UnpicklingError(name)
        return ApprovedModel


def unpacked(content: bytes) -> ApprovedModel | None:
    """Opens what `pickled` wrote, and runs none of its code. None for any other file."""
    if not (content.startswith(pickle.PROTO) and b"ApprovedModel" in content[:64]):
        return None
    try:
        return cast(ApprovedModel, _PackageReader(io.BytesIO(content)).load())
    except (pickle.UnpicklingError, EOFError):
        return None
    except ValidationError:
        raise InputError("A later release stored this model.", "Upgrade faircmp-report.") from None


def reading_of(card: ModelCard) -> Callable[[pd.DataFrame], object]:
    """How a model with this card reads rows, for timing it on rows that have lost their units."""
    inputs = [each.model_copy(update={"unit": None}) for each in card.inputs]
    return partial(_read_quietly, card.model_copy(update={"inputs": inputs}).model_dump_json())


def _read_quietly(card: str, rows: pd.DataFrame) -> pd.DataFrame:
    return _quiet_model(card).read(rows)


@lru_cache(maxsize=1)  # the candidates of a run share one, and what it has learnt of the levels
def _quiet_model(card: str) -> ApprovedModel:
    model = ApprovedModel(card, b"")
    model.warn = lambda text: None
    return model


def pickled(card: ModelCard, content: bytes) -> bytes:
    return pickle.dumps(ApprovedModel(card.model_dump_json(), content), scorer.PROTOCOL)
