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
    """A finished comparison. Its attributes are the fields of `result.json`."""

    _run: output.Run = PrivateAttr()

    def save(self, folder: str | Path, formats: Collection[str] = output.FORMATS) -> list[Path]:
        """Writes the output folder, and returns the paths of its documents."""
        progress = _Warnings()
        return output.save(
            self._run, Path(folder), output.usable_formats(formats, progress), progress
        )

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
    """Runs a comparison.

    `data` stands in for `data.path`. `candidates` maps names to estimators, which join those of
    the contract. It makes a draft, which leaves the test set closed, unless `draft=False` or
    `reopen` is given. The other arguments are the options of `faircmp run`.
    """
    if data is not None and not isinstance(data, pd.DataFrame):
        raise InputError(f"`data` is a {type(data).__name__}.", "Pass a pandas DataFrame.")
    for name, estimator in (candidates or {}).items():
        if not hasattr(estimator, "fit") or isinstance(estimator, type):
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
