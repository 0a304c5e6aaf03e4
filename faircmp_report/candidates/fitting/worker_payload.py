"""What another machine needs to run fold jobs: the development rows and the user's code."""

import pickle
from dataclasses import dataclass, replace
from pathlib import Path

import cloudpickle

from faircmp_report.candidates.fitting.context import FitContext
from faircmp_report.candidates.fitting.provenance import code_behind, engine_parts
from faircmp_report.contract import Contract
from faircmp_report.contract.model import TunedThreshold
from faircmp_report.metrics.lookup import is_own
from faircmp_report.utils import usercode


@dataclass(frozen=True)
class WorkerPayload:
    context: bytes  # a pickle, opened only where the versions agree
    files: dict[str, bytes]
    references: list[str]  # to estimators and own metrics, as they read among `files`
    versions: dict[str, str]

    @classmethod
    def of(cls, context: FitContext) -> "WorkerPayload":
        moved, files = _gathered(_references(context), context.folder)
        recipes = {
            name: replace(recipe, spec=recipe.spec.model_copy(update={"estimator": moved[typed]}))
            if (typed := recipe.spec.estimator) in moved
            else recipe
            for name, recipe in context.recipes.items()
        }
        packed = replace(context, contract=_with_metrics(context.contract, moved), recipes=recipes)
        versions = _versions(list(moved), context.folder)
        return cls(cloudpickle.dumps(packed), files, list(moved.values()), versions)

    def unpack_files(self, folder: Path) -> dict[str, str]:
        """Unpacks the user's files, and returns this machine's counterpart of `versions`."""
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return _versions(self.references, folder)

    def context_in(self, folder: Path) -> FitContext:
        context: FitContext = pickle.loads(self.context)
        recipes = {name: replace(recipe, folder=folder) for name, recipe in context.recipes.items()}
        return replace(context, folder=folder, recipes=recipes)


def _references(context: FitContext) -> list[str]:
    threshold = context.contract.design.threshold
    metrics = [context.contract.primary, getattr(threshold, "tune", "")]
    estimators = [r.spec.estimator for r in context.recipes.values() if r.instance is None]
    return [*filter(is_own, metrics), *filter(None, estimators)]


def _gathered(references: list[str], folder: Path) -> tuple[dict[str, str], dict[str, bytes]]:
    """Each reference rewritten so that it stays inside one folder, and that folder's files."""
    homes = {folder.resolve(): ""}
    moved: dict[str, str] = {}
    files: dict[str, bytes] = {}
    for reference in references:
        file = usercode.file_of(reference, folder)
        home = homes.setdefault(file.parent.resolve(), f"{len(homes)}/") if file else ""
        attribute = reference.rpartition(":")[2]
        moved[reference] = f"{home}{file.name}:{attribute}" if file else reference
        sources = usercode.local_sources(reference, folder)
        files |= {home + name: content for name, content in sources.items()}
    return moved, files


def _with_metrics(contract: Contract, moved: dict[str, str]) -> Contract:
    threshold, primary = contract.design.threshold, contract.primary
    if isinstance(threshold, TunedThreshold):
        threshold = TunedThreshold(tune=moved.get(threshold.tune, threshold.tune))
    design = contract.design.model_copy(update={"threshold": threshold})
    metrics = contract.metrics.model_copy(update={"primary": moved.get(primary, primary)})
    return contract.model_copy(update={"design": design, "metrics": metrics})


def _versions(references: list[str], folder: Path) -> dict[str, str]:
    code = [code_behind(reference, folder) for reference in references]
    return engine_parts() | {name: version for each in code for name, version in each.items()}
