"""Fetches a model's bytes from a file or from MLflow. Nothing here loads a model."""

import hashlib
import io
import re
import tempfile
import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from faircmp_report.contract.candidates import ModelFormat
from faircmp_report.utils import limits
from faircmp_report.utils.errors import EnvironmentFailure, InputError, require

_FORMATS: dict[str, ModelFormat] = {
    ".skops": "skops", ".onnx": "onnx", ".cbm": "catboost", ".cb": "catboost", ".txt": "lightgbm",
    ".lgb": "lightgbm", ".json": "xgboost", ".ubj": "xgboost", ".xgb": "xgboost",
}  # fmt: skip
# In an MLmodel file: the flavours that are one file, and the key that names it.
_FLAVOURS = {
    "faircmp": "data", "sklearn": "pickled_model", "lightgbm": "data", "xgboost": "data",
    "catboost": "data", "onnx": "data",
}  # fmt: skip
_ALIAS = re.compile(r"models:/([^/@]+)@([^/@]+)")
_STAGE = re.compile(r"models:/([^/@]+)/(?!\d+$)(\w+)")


@dataclass(frozen=True)
class ModelFile:
    content: bytes
    format: ModelFormat
    source: str  # a file's name, or an MLflow URI with any alias resolved to its version
    trust: tuple[str, ...] = ()

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


def is_mlflow_uri(text: str) -> bool:
    return text.startswith(("models:/", "runs:/"))


def read_model_file(path: Path) -> ModelFile:
    if path.stat().st_size > limits.MODEL_BYTES:
        raise InputError(f"{path.name} is over the limit of {limits.MODEL_BYTES:,} bytes.")
    return ModelFile(path.read_bytes(), _FORMATS.get(path.suffix.lower(), "pickle"), path.name)


def fetch_from_mlflow(uri: str) -> ModelFile:
    mlflow = require("mlflow", "mlflow", "An MLflow model")
    try:
        uri = _pinned(mlflow.MlflowClient(), uri)
        with tempfile.TemporaryDirectory() as folder:
            return _in_folder(Path(mlflow.artifacts.download_artifacts(uri, dst_path=folder)), uri)
    except mlflow.MlflowException as error:
        raise mlflow_error(error, f"{uri} cannot be fetched") from None


def mlflow_error(error: Any, what: str) -> InputError | EnvironmentFailure:
    is_ours = error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")
    message = re.sub(r"//[^/@\s]+@", "//", str(error).splitlines()[0])
    hint = "Check the name, and MLFLOW_TRACKING_URI."
    return (InputError if is_ours else EnvironmentFailure)(f"{what}: {message}", hint)


def _pinned(client: Any, uri: str) -> str:
    if alias := _ALIAS.fullmatch(uri):
        return f"models:/{alias[1]}/{client.get_model_version_by_alias(*alias.groups()).version}"
    if _STAGE.fullmatch(uri):
        hint = "Write models:/NAME/VERSION or models:/NAME@ALIAS."
        raise InputError(f"{uri} names no single version.", hint)
    return uri


def _in_folder(folder: Path, uri: str) -> ModelFile:
    if folder.is_file():
        found = read_model_file(folder)
        return ModelFile(found.content, found.format, uri)
    if not (folder / "MLmodel").is_file():
        raise InputError(f"{uri} holds no MLmodel file.", "Name the model's own folder.")
    flavours = YAML(typ="safe").load(folder / "MLmodel")["flavors"]
    for name, key in _FLAVOURS.items():
        facts = flavours.get(name, {})
        if key in facts and (path := folder / Path(facts[key]).name).is_file():
            found, trust = read_model_file(path), tuple(facts.get("skops_trusted_types") or ())
            return ModelFile(found.content, facts.get("file_format", found.format), uri, trust)
    return ModelFile(_zipped(folder), "mlflow", uri)


def _zipped(folder: Path) -> bytes:
    """Zips a folder without dates or the registry's notes, so that one model has one hash."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for path in sorted(folder.rglob("*")):
            if path.is_file() and path.name != "registered_model_meta":
                name = zipfile.ZipInfo(path.relative_to(folder).as_posix())
                archive.writestr(name, path.read_bytes())
    return stream.getvalue()
