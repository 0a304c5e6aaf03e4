"""Fetches a model's bytes from a file or from MLflow. Nothing here loads a model."""

import hashlib
import io
import json
import re
import tempfile
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from faircmp_report.candidates.serving.scorer import MAIN_FILE
from faircmp_report.contract.candidates import ModelFormat
from faircmp_report.utils import limits
from faircmp_report.utils.errors import EnvironmentFailure, FaircmpError, InputError, require

_FORMATS: dict[str, ModelFormat] = {
    ".skops": "skops", ".onnx": "onnx", ".cbm": "catboost", ".cb": "catboost", ".txt": "lightgbm",
    ".lgb": "lightgbm", ".json": "xgboost", ".ubj": "xgboost", ".xgb": "xgboost",
}  # fmt: skip
# In an MLmodel file: the flavours that are one file, and the key that names it.
_FLAVOURS = {
    "sklearn": "pickled_model", "lightgbm": "data", "xgboost": "data",
    "catboost": "data", "onnx": "data",
}  # fmt: skip
# In an ONNX file: the entry that says where a tensor is kept, up to the length of that name.
_EXTERNAL_DATA = re.compile(rb"\n\x08location\x12([\x01-\x7f])")
_ALIAS = re.compile(r"models:/([^/@]+)@([^/@]+)")
_STAGE = re.compile(r"models:/([^/@]+)/(?!\d+$)(\w+)")


@dataclass(frozen=True)
class ModelFile:
    content: bytes
    format: ModelFormat
    source: str  # a file's name, or an MLflow URI with any alias resolved to its version
    trust: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()  # the inputs that an MLflow signature names

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


def is_mlflow_uri(text: str) -> bool:
    return text.startswith(("models:/", "runs:/"))


def read_model_file(path: Path) -> ModelFile:
    content = _read([path])[path]
    kind = _FORMATS.get(path.suffix.lower(), "pickle")
    if kind == "xgboost" and re.match(rb'\s*\{\s*"(ctr_data|features_info)"', content):
        kind = "catboost"
    parts = _external_data(path, content) if kind == "onnx" else []
    return ModelFile(_zipped(path.parent, parts, path) if parts else content, kind, path.name)


def _read(paths: list[Path]) -> dict[Path, bytes]:
    if sum(path.stat().st_size for path in paths) > limits.MODEL_BYTES:
        raise InputError(f"{paths[0].name} is over the limit of {limits.MODEL_BYTES:,} bytes.")
    return {path: path.read_bytes() for path in paths}


def _external_data(path: Path, content: bytes) -> list[Path]:
    """The files beside an ONNX file that hold its large tensors."""
    names = {content[m.end() : m.end() + m[1][0]] for m in _EXTERNAL_DATA.finditer(content)}
    return [each for each in path.parent.iterdir() if each.name.encode() in names]


def fetch_from_mlflow(uri: str) -> ModelFile:
    mlflow = require("mlflow", "mlflow", "An MLflow model")
    try:
        uri = _pinned(mlflow.MlflowClient(), uri)
        with tempfile.TemporaryDirectory() as folder:
            return _in_folder(Path(mlflow.artifacts.download_artifacts(uri, dst_path=folder)), uri)
    except FaircmpError:
        raise
    except Exception as error:  # the client of each artifact store has errors of its own
        raise mlflow_error(error, f"{uri} cannot be fetched") from None


def mlflow_error(error: Any, what: str) -> InputError | EnvironmentFailure:
    code = getattr(error, "error_code", None)
    is_ours = code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")
    message = re.sub(r"//[^/@\s]+@", "//", (str(error) or repr(error)).splitlines()[0])
    hint = "Check the name, and MLFLOW_TRACKING_URI."
    if isinstance(error, ImportError):
        hint = "Install the library that its store needs, such as boto3 for S3."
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
    about = YAML(typ="safe").load(folder / "MLmodel")
    if "faircmp" in about["flavors"]:  # the whole package, which is what MLflow serves
        return ModelFile(read_model_file(folder / "model.pkl").content, "pickle", uri)
    for name, key in _FLAVOURS.items():
        facts = about["flavors"].get(name, {})
        if key in facts and (path := folder / Path(facts[key]).name).is_file():
            found, trust = read_model_file(path), tuple(facts.get("skops_trusted_types") or ())
            if facts.get("code") and found.format != "onnx":
                found = replace(found, content=_zipped(folder, folder.glob("code/**/*"), path))
            kind = facts.get("file_format", found.format)
            return ModelFile(found.content, kind, uri, trust, _signature_columns(about))
    return ModelFile(_zipped(folder, folder.rglob("*")), "mlflow", uri)


def _signature_columns(about: dict[str, Any]) -> tuple[str, ...]:
    inputs = json.loads((about.get("signature") or {}).get("inputs") or "[]")
    names = tuple(each.get("name") for each in inputs if each.get("type") != "tensor")
    return names if all(isinstance(name, str) for name in names) else ()


def _zipped(folder: Path, paths: Iterable[Path], main: Path | None = None) -> bytes:
    """Zips files without dates or the registry's notes, so that one model has one hash.

    `main` is the file to load, where the others only serve it.
    """
    kept = [path for path in paths if path.is_file() and path.name != "registered_model_meta"]
    kept = [*([main] if main else []), *sorted(kept, key=lambda path: path.parts)]
    files = {path.relative_to(folder).as_posix(): read for path, read in _read(kept).items()}
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in (files | ({MAIN_FILE: main.name.encode()} if main else {})).items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, on any system
            archive.writestr(entry, content)
    return stream.getvalue()
