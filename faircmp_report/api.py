"""The Python API."""

import html
import warnings
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import PrivateAttr

from faircmp_report import document, pipeline
from faircmp_report.contract import load_contract
from faircmp_report.errors import InputError
from faircmp_report.result import Report
from faircmp_report.storage import output
from faircmp_report.utils.progress import Progress


class Result(Report):
    """What `compare` returns. Its attributes are the fields of `result.json`."""

    _run: output.Run = PrivateAttr()

    def save(self, folder: str | Path, formats: Collection[str] = output.FORMATS) -> list[Path]:
        """Writes the output folder, and returns the paths of the files at its top.

        Args:
            folder: Made if it is missing. An earlier run in it is replaced, or set aside if signed.
            formats: "html", "pdf" or both.
        """
        progress = _Warnings()
        usable = output.usable_formats(formats, progress)
        return output.save(self._run, Path(folder), usable, progress)

    def table(self) -> pd.DataFrame:
        """A line for each candidate: its scores, gain, costs and matrix score."""
        lines = {
            name: {
                "status": record.status,
                "eligible": record.eligible,
                "selected": name == self.decision.selected,
                **{metric: score.score for metric, score in record.metrics.items()},
                "sd": getattr(record.metrics.get(self.decision.primary), "sd", None),
                "gain": record.gain,
                **{
                    c: getattr(record.cost, c, None)
                    for c in ("fit_seconds", "latency_p50_ms", "size_bytes")
                },
                "matrix": self.decision.scores.get(name),
            }
            for name, record in self.candidates.items()
        }
        return pd.DataFrame(list(lines.values()), index=pd.Index(lines, name="candidate"))

    def __repr__(self) -> str:
        return f"<Result: {document.headline(self)} {document.readiness(self)}>"

    __str__ = __repr__

    def _repr_html_(self) -> str:
        # In a frame, so that the document's style sheet and the notebook's stay apart.
        page = document.render(self._run.report, ["html"], self._run.templates)["report.html"]
        return (
            f'<iframe title="{html.escape(self.title)}" srcdoc="{html.escape(page.decode())}" '
            'style="width: 100%; height: 720px; border: 0"></iframe>'
        )


class _Warnings(Progress):
    def warn(self, message: str) -> None:
        warnings.warn(message, stacklevel=2)


def compare(
    contract: str | Path | Mapping[str, Any],
    data: pd.DataFrame | None = None,
    candidates: Mapping[str, Any] | None = None,
    *,
    draft: bool | None = None,
    reopen: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: bool = True,
) -> Result:
    """Compares the candidates under a contract. `Result.save` then writes the document.

    Args:
        contract: The path of a YAML file, or a mapping with the same keys.
        data: The table, in place of `data.path`.
        candidates: Unfitted scikit-learn estimators by name, which join those of the contract.
            A trained one is given as `{"model": fitted, "declared": {"held_out": True}}`.
        draft: Whether the test set stays closed. By default it does, unless `reopen` is given.
        reopen: The reason for opening test rows that were opened before. The document shows it.
        jobs: The number of worker processes; by default, one for each core.
        scheduler: The address of a Dask scheduler to run the fits on.
        cache: Whether fits and measured costs are stored and reused.

    Raises:
        InputError: The contract, the table or an argument is wrong.
        EnvironmentFailure: The disk, the network or a library failed.

    Example:
        >>> from sklearn.datasets import load_diabetes
        >>> contract = {"data": {"target": "target"}, "candidates": ["ridge", "knn"]}
        >>> result = compare(contract, load_diabetes(as_frame=True).frame)
        >>> result.decision.selected
        'ridge'
    """
    if data is not None and not isinstance(data, pd.DataFrame):
        raise InputError(f"`data` is a {type(data).__name__}.", "Pass a pandas DataFrame.")
    for name, estimator in (candidates or {}).items():
        is_model = hasattr(estimator, "fit") or hasattr(estimator, "predict")
        if not (is_model or isinstance(estimator, Mapping)) or isinstance(estimator, type):
            raise InputError(
                f"The candidate '{name}' is no estimator.", "Pass an object with `fit`."
            )
    source = load_contract(contract, has_frame=data is not None, objects=candidates)
    draft = reopen is None if draft is None else draft
    options = pipeline.Options(
        draft=draft, reopen=reopen, jobs=jobs, scheduler=scheduler, cache=cache
    )
    run = pipeline.run(source, options, _Warnings(), data)
    result = Result.model_construct(**dict(run.report))
    result._run = run
    return result
