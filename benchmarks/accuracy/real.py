"""What the default rule loses against the truly best model, on small samples of real tables."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from benchmarks.accuracy.stages import Fitting, Judges, generator
from faircmp_report.candidates.fitting.families import default_lineup
from faircmp_report.candidates.fitting.preparation import FeatureLayout
from faircmp_report.contract import LoadedContract, load_contract
from faircmp_report.contract.candidates import CandidateSpec
from faircmp_report.decision.assessment import metric_finder
from faircmp_report.decision.rule import decide
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.predictions import Evaluation
from faircmp_report.result.candidate import Cost
from faircmp_report.table.loading import load_dataset
from faircmp_report.table.table import Dataset
from faircmp_report.validation.defaults import resolve

TABLES: dict[str, dict[str, Any]] = {
    "Telco-Customer-Churn.csv": {"target": "Churn"},
    "bank-additional.csv": {"target": "y"},
    "credit-g.csv": {"target": "class"},
    "adult.data": {"target": "15", "read": {"header": False}},
    "winequality-white.csv": {"target": "quality", "task": "regression"},
    "ENB2012_data.xlsx": {"target": "Y1", "ignore": ["Y2"]},
}
_SAMPLE_ROWS = 300
_UNSEEN_ROWS = 3000
_TREES = 30


@dataclass(frozen=True)
class Loss:
    """Behind the model that is best on unseen rows, in the primary metric's units."""

    of_rule: float
    of_top_mean: float
    margin: float


def study(path: Path, samples: int) -> dict[str, str]:
    dataset = load_dataset(load_contract({"data": {"path": str(path), **TABLES[path.name]}}))
    return _summary([_loss_on_sample(dataset, number) for number in range(samples)])


def _loss_on_sample(dataset: Dataset, number: int) -> Loss | None:
    """None where the rule adopts nothing."""
    order = generator(number).permutation(len(dataset.table))
    sample = dataset.table.take(order[:_SAMPLE_ROWS])
    unseen = dataset.table.take(order[_SAMPLE_ROWS:][:_UNSEEN_ROWS])
    targets = sample.targets
    source = resolve(_with_lineup(dataset), targets, folded=True)
    contract, metrics_for = source.contract, metric_finder(targets, source.folder)
    fitting = Fitting(source, sample.features, targets, FeatureLayout.of(sample))
    finals = {name: fitting.predict(name, unseen.features) for name in fitting.evaluations}
    evaluations = {
        name: _sized(fitting.evaluations[name], final.model) for name, final in finals.items()
    }
    judges = Judges(Scoreboard(contract, targets, fitting.plan), evaluations, metrics_for)
    decision, _ = decide(contract, judges.evidence(contract, list(evaluations)))
    if not decision.selected or not decision.leader:
        return None
    primary = metrics_for(contract, [contract.primary])[contract.primary]
    merit = {
        name: primary.sign * primary.score(unseen.targets, final.outputs[0])
        for name, final in finals.items()
    }
    best = max(merit.values())
    return Loss(best - merit[decision.selected], best - merit[decision.leader], decision.margin)


def _with_lineup(dataset: Dataset) -> LoadedContract:
    """The default five, with a smaller forest."""
    source = dataset.source
    names, _ = default_lineup(dataset.table.targets.task, _SAMPLE_ROWS)
    specs = {name: CandidateSpec(family=name) for name in names}
    specs["forest"] = CandidateSpec(family="forest", params={"n_estimators": _TREES})
    return source.with_contract(source.contract.model_copy(update={"candidates": specs}))


def _sized(evaluation: Evaluation, model: bytes | None) -> Evaluation:
    """Latency is left out of the matrix, where all these models are past its best anchor."""
    cost = Cost(source="measured", size_bytes=len(model or b""))
    return replace(evaluation, facts=evaluation.facts.model_copy(update={"cost": cost}))


def _summary(samples: list[Loss | None]) -> dict[str, str]:
    losses = [loss for loss in samples if loss]
    excess = np.array([loss.of_rule - loss.of_top_mean for loss in losses])
    reach = stats.t.ppf(0.975, len(excess) - 1) * stats.sem(excess)
    return {
        "adopted": f"{len(losses)} of {len(samples)}",
        "loss of faircmp": f"{np.mean([loss.of_rule for loss in losses]):.4f}",
        "loss of top mean": f"{np.mean([loss.of_top_mean for loss in losses]):.4f}",
        "excess": f"{excess.mean():.4f} ± {reach:.4f}",
        "margin": f"{np.mean([loss.margin for loss in losses]):.4f}",
    }
