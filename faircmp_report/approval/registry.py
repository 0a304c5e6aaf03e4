"""Puts a document on its model's version in MLflow's registry, and moves aliases."""

import contextlib
import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from faircmp_report.approval.stored import Stored, open_stored, require_intact
from faircmp_report.candidates.serving.files import fetch_from_mlflow, is_mlflow_uri, mlflow_error
from faircmp_report.storage import manifest
from faircmp_report.storage.model_loading import MODEL, checked_model
from faircmp_report.utils.digest import sha256_of
from faircmp_report.utils.errors import InputError, require
from faircmp_report.utils.progress import Progress

_EXPERIMENT = "faircmp"
_FILE = "evidence/model.bin"
_HASH, _FINGERPRINT, _DOCUMENT = "faircmp.sha256", "faircmp.fingerprint", "faircmp.document"


class Registry:
    """A registered model. It contacts nobody until `attach`, and never loads a model."""

    def __init__(self, address: str) -> None:
        system, _, self.name = (part.strip() for part in address.partition(":"))
        if system.lower() != "mlflow" or not re.fullmatch(r"[\w. -]+", self.name):
            hint = "Write it as mlflow:NAME, in letters, digits, spaces and . _ -"
            raise InputError(f"'{address}' does not name a registered model.", hint)

    def preview(self, folder: Path) -> str:
        stored, sha256 = _delivered(folder)
        return (
            f"Would put the document {stored.report.fingerprint[:16]} on the version of "
            f"{self.name} whose SHA-256 is {sha256}, registering the model if there is none."
        )

    def attach(self, folder: Path, progress: Progress) -> str:
        with self._client() as client:
            return f"The document is on version {self._attached(client, folder)} of {self.name}."

    def promote(self, folder: Path, alias: str) -> str:
        """Moves an alias to the folder's model. The caller must have verified its approval."""
        with self._client() as client:
            version = self._attached(client, folder)
            client.set_registered_model_alias(self.name, alias, version)
        return f"{self.name}@{alias} is now version {version}."

    @contextlib.contextmanager
    def _client(self) -> Iterator[Any]:
        mlflow = require("mlflow", "mlflow", "The model registry")
        try:
            yield mlflow.MlflowClient()
        except mlflow.MlflowException as error:
            raise mlflow_error(error, f"MLflow refused {self.name}") from None

    def _attached(self, client: Any, folder: Path) -> str:
        stored, sha256 = _delivered(folder)
        version = self._holding(client, stored, sha256) or self._registered(client, folder, stored)
        pdf = stored.pdf.content if stored.pdf else b""
        place = f"faircmp/{sha256_of(pdf)[:16]}"
        if not version.tags.get(_DOCUMENT, "").endswith(f"{place}/report.pdf"):
            run = version.run_id or _new_run(client, stored)
            with tempfile.TemporaryDirectory() as staging:
                Path(staging, "report.pdf").write_bytes(pdf)
                Path(staging, "result.json").write_bytes(stored.result_json)
                client.log_artifacts(run, staging, place)
            # The document's tag comes last: it shows that the rest was done.
            tags = {_HASH: sha256, _FINGERPRINT: stored.report.fingerprint}
            for key, value in (tags | {_DOCUMENT: f"runs:/{run}/{place}/report.pdf"}).items():
                client.set_model_version_tag(self.name, version.version, key, value)
        return str(version.version)

    def _holding(self, client: Any, stored: Stored, sha256: str) -> Any:
        """Finds the version whose bytes are the model's. A tag only says where to look first."""

        def is_likely(version: Any) -> bool:
            named = _source(stored) == f"models:/{self.name}/{version.version}"
            return bool(named or version.tags.get(_HASH) == sha256)

        versions = client.search_model_versions(f"name = '{self.name}'")
        for version in sorted(versions, key=lambda v: (not is_likely(v), -int(v.version))):
            with contextlib.suppress(InputError):  # its files may have been deleted
                if fetch_from_mlflow(f"models:/{self.name}/{version.version}").sha256 == sha256:
                    return version
        return None

    def _registered(self, client: Any, folder: Path, stored: Stored) -> Any:
        if not client.search_registered_models(f"name = '{self.name}'"):
            client.create_registered_model(self.name)
        run, record = (
            _new_run(client, stored),
            stored.report.candidates[str(stored.report.decision.selected)],
        )
        files = [MODEL, _FILE] if record.model else [MODEL]
        flavours = {
            "faircmp": {
                "data": Path(files[-1]).name,
                "file_format": getattr(record.model, "format", "pickle"),
            },
            "python_function": {"loader_module": "faircmp_report", "data": Path(MODEL).name},
        }
        for name in files:
            client.log_artifact(run, str(folder / name), "model")
        client.log_text(run, json.dumps({"flavors": flavours}, indent=1), "model/MLmodel")
        source = f"{client.get_run(run).info.artifact_uri}/model"
        return client.create_model_version(self.name, source, run)


def _delivered(folder: Path) -> tuple[Stored, str]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.", "The registry needs the run's model too.")
    stored = open_stored(folder)
    require_intact(stored, folder, "attached")
    report, _ = checked_model(folder)
    if not stored.pdf:
        raise InputError(f"{folder} holds no report.pdf.", "Make it with `faircmp render`.")
    if altered := manifest.altered_files(folder):
        raise InputError(f"{folder}: {altered[0]}", "`faircmp verify` lists what differs.")
    if not report.model:
        hint = "Run its contract again, which replays the test result, and sign the new document."
        raise InputError(f"The document in {folder} does not name its model's hash.", hint)
    return stored, report.model.sha256


def _source(stored: Stored) -> str | None:
    file = stored.report.candidates[str(stored.report.decision.selected)].model
    return file.source if file and is_mlflow_uri(file.source) else None


def _new_run(client: Any, stored: Stored) -> str:
    found = client.get_experiment_by_name(_EXPERIMENT)
    experiment = found.experiment_id if found else client.create_experiment(_EXPERIMENT)
    run = client.create_run(experiment, tags={_FINGERPRINT: stored.report.fingerprint}).info.run_id
    client.set_terminated(run)
    return str(run)
