"""All the candidates of a run, whatever their kinds."""

from dataclasses import replace
from importlib import import_module
from typing import Self, cast

from faircmp_report.candidates.fitted import FittedCandidates
from faircmp_report.candidates.fitting.pool import Workers
from faircmp_report.candidates.kind import CandidateKind, Drifts
from faircmp_report.candidates.serving.approved import ApprovedModel, ModelCard
from faircmp_report.contract import Contract, ResolvedContract
from faircmp_report.contract.candidates import KINDS
from faircmp_report.contract.model import Cutoff
from faircmp_report.insight.permutation import PermutationResults
from faircmp_report.predictions import Evaluation, Failure, Predicted
from faircmp_report.reading.reads import Reads
from faircmp_report.splits.plan import SplitPlan
from faircmp_report.table.table import Dataset, RecentRows, Table
from faircmp_report.utils.progress import Progress


def _kinds(contract: Contract) -> dict[type[CandidateKind], list[str]]:
    return {
        import_module(f"{__package__}.{module}").KIND: [
            name for name, spec in contract.candidates.items() if spec.module == module
        ]
        for module in KINDS
    }


def with_inputs(dataset: Dataset) -> Dataset:
    kinds = _kinds(dataset.source.contract).items()
    inputs = {
        n: each for kind, names in kinds for n, each in kind.read_inputs(dataset, names).items()
    }
    recent = dataset.recent and replace(dataset.recent, file=None)
    return replace(dataset, table=replace(dataset.table, inputs=inputs), recent=recent)


class Lineup:
    """Sends each request to the kind that it concerns. On exit, it ends their processes."""

    def __init__(self, source: ResolvedContract, development: Table, reads: Reads) -> None:
        self._names = list(source.contract.candidates)
        self.kinds = [
            k(source, names, development, reads) for k, names in _kinds(source.contract).items()
        ]
        self._by_module = dict(zip(KINDS, self.kinds, strict=True))

    def __getitem__(self, name: str) -> CandidateKind:
        return next(kind for kind in self.kinds if name in kind.names)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for kind in self.kinds:
            kind.close()

    @property
    def fits(self) -> int:
        return sum(kind.fits for kind in self.kinds)

    def evaluate(
        self, plan: SplitPlan, workers: Workers, progress: Progress
    ) -> dict[str, Evaluation]:
        by_kind = {kind: kind.evaluate(plan, workers, progress) for kind in self.kinds}
        return {name: by_kind[self[name]][name] for name in self._names}

    def drifts(self, evaluations: dict[str, Evaluation], recent: RecentRows) -> Drifts:
        return {n: each for k in self.kinds for n, each in k.drifts(evaluations, recent).items()}

    def probe(self, names: list[str], plan: SplitPlan) -> dict[str, PermutationResults | Failure]:
        asked = {kind: [name for name in names if name in kind.names] for kind in self.kinds}
        return {n: p for k, own in asked.items() if own for n, p in k.probe(own, plan).items()}

    def predict_frozen(self, model: ApprovedModel, rows: Table) -> Predicted | Failure:
        """Predicts with an earlier run's model, whatever its candidate has since become."""
        kind = self._by_module["trained" if model.card.file else "fitted"]
        return kind.predict_frozen(model, rows)

    def fitted_card(self, name: str, features: list[str], threshold: Cutoff) -> ModelCard:
        """Describes a pipeline that was fitted on these columns of the development rows."""
        return cast(FittedCandidates, self._by_module["fitted"]).card(name, features, threshold)
