"""Was it fair? Each condition is verified, merely declared, or not met."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from faircmp_report.contract import Contract
from faircmp_report.errors import listing
from faircmp_report.result.candidate import Candidate, Training
from faircmp_report.result.data import Fairness, SplitSummary
from faircmp_report.result.outlook import Holdout

# Declared facts that are conditions of the contest. The others, such as size, are its results.
_CONDITIONS = (
    "steps", "batch_size", "optimiser", "schedule", "checkpoint", "preprocessing", "augmentation",
    "sampling", "feature_freshness", "runtime", "latency_batch_size", "precision", "device",
)  # fmt: skip
_RESOURCES = ("parameters", "peak_memory_mb", "latency_p50_ms", "latency_p95_ms", "latency_p99_ms")


def judge_fairness(
    contract: Contract, candidates: dict[str, Candidate], splits: SplitSummary, test: Holdout
) -> list[Fairness]:
    field = _Field(contract, {n: c for n, c in candidates.items() if c.status == "ok"})
    found = {
        "same_rows": ("verified", "Every candidate and the baseline were scored on the same rows."),
        "same_folds": field.folds(splits),
        "same_metric": ("verified", "One calculation scored every candidate's predictions."),
        "preprocessing": field.preprocessing(),
        "same_budget": field.budget(),
        "same_seeds": field.seeds(),
        "same_stopping": field.stopping(),
        "same_threshold": field.threshold(),
        "same_weights": field.weights(),
        "same_conditions": field.conditions(),
        "test_untouched": _untouched(test, field.imported),
    }
    return [
        Fairness.model_validate({"code": code, "status": finding[0], "message": finding[1]})
        for code, finding in found.items()
        if finding
    ]


Finding = tuple[str, str] | None


def _differences(by_name: Mapping[str, Any]) -> str | None:
    """Who has which value, where they are not all the same."""
    groups = defaultdict(list)
    for name, value in by_name.items():
        groups[f"{value:,}" if isinstance(value, int) else str(value)].append(name)
    if len({value.casefold() for value in groups}) < 2:
        return None
    return "; ".join(f"{value} for {listing(names, 4)}" for value, names in groups.items())


class _Field:
    def __init__(self, contract: Contract, candidates: dict[str, Candidate]) -> None:
        self.contract, self.candidates = contract, candidates
        self.trained: dict[str, Training] = {
            n: c.training for n, c in candidates.items() if c.training
        }
        self.imported = [name for name in candidates if name not in self.trained]

    def folds(self, splits: SplitSummary) -> Finding:
        unseen = f"It is declared that {listing(self.imported, 4)} never saw the scored rows."
        if splits.kind == "single":
            return "declared", f"There is one evaluation set. {unseen}"
        shared = f"All share one plan of {splits.folds * splits.repeats} folds."
        return ("declared", f"{shared} {unseen}") if self.imported else ("verified", shared)

    def preprocessing(self) -> Finding:
        inside = "Imputing, encoding and scaling were learned inside each training fold."
        if not self.imported:
            return "verified", inside
        outside = f"The preprocessing of {listing(self.imported, 4)} cannot be seen from here."
        return "declared", f"{inside} {outside}" if self.trained else outside

    def budget(self) -> Finding:
        trials = {name: c.trials for name, c in self.candidates.items() if c.trials is not None}
        unequal = _differences(trials)
        inside = [name for name, training in self.trained.items() if training.searches_inside]
        problems = (
            [f"Tuning effort was unequal. Configurations tried: {unequal}."] if unequal else []
        )
        if inside:
            problems.append(f"The budget does not count the search inside {listing(inside, 4)}.")
        if problems:
            return "not_met", " ".join(problems)
        if silent := [name for name in self.candidates if name not in trials]:
            return "declared", f"No number of trials is declared for {listing(silent, 4)}."
        count = next(iter(trials.values()), 1)
        equal = f"Each candidate tried {count:,} configuration{'' if count == 1 else 's'}."
        if count < self.contract.design.budget:
            equal += f" The budget of {self.contract.design.budget} is more than their spaces hold."
        return "declared" if self.imported else "verified", equal

    def seeds(self) -> Finding:
        counts = {name: record.seeds for name, record in self.candidates.items()}
        shared = self.contract.design.training_seeds or []
        own = [name for name, training in self.trained.items() if training.seeds != shared]
        if len(shared) > 1:
            counts |= dict.fromkeys(own, 1)
        if unequal := _differences(counts):
            return "not_met", f"The number of training seeds differs: {unequal}."
        count = next(iter(counts.values()), 1)
        message = (
            f"Each score is the mean over {count} seeds." if count > 1 else "Each has one seed."
        )
        if own:
            return "declared", f"{message} The user set the `random_state` of {listing(own, 4)}."
        return "declared" if self.imported else "verified", message

    def stopping(self) -> Finding:
        if own := [name for name, training in self.trained.items() if training.own_stopping]:
            return (
                "not_met",
                f"The shared rule for when to stop does not hold for {listing(own, 4)}.",
            )
        if not any(training.steps for training in self.trained.values()):
            return None
        limit = self.contract.design.max_steps
        return (
            "verified",
            f"Iterative families take at most {limit:,} steps, and hold no rows back.",
        )

    def threshold(self) -> Finding:
        policies = {n: c.threshold for n, c in self.candidates.items() if c.threshold}
        shared = self.contract.design.threshold

        def worded(policy: str, value: float | None) -> str:
            if policy == "own_labels":
                # With no threshold asked for, a model's own label is its most probable class.
                return "the most probable class" if shared is None else "its own labels"
            words = {"most_probable": "the most probable class", "tuned": "tuned on training rows"}
            return words.get(policy, f"a cut-off of {value or 0:g}")

        rules = {name: worded(t.policy, t.value) for name, t in policies.items()}
        if unequal := _differences(rules):
            return "not_met", f"Threshold policies differ: {unequal}."
        if not rules:
            return None
        labelled = any(policies[name].policy == "own_labels" for name in self.imported)
        if labelled:
            return "declared", "Imported labels follow a rule that cannot be seen from here."
        return "verified", f"One rule turns scores into decisions: {next(iter(rules.values()))}."

    def weights(self) -> Finding:
        contract = self.contract
        kinds = ["balanced class weights"] if contract.design.class_weight else []
        kinds += ["row weights"] if contract.data.weight else []
        if not kinds or not self.trained:
            return None
        which = " and ".join(kinds)
        if unable := [
            name for name, training in self.trained.items() if not training.takes_weights
        ]:
            return "not_met", f"{listing(unable, 4)} cannot take {which}, and trained without."
        return "verified", f"Every fitted candidate trained with the same {which}."

    def conditions(self) -> Finding:
        facts = {name: dict(self.candidates[name].declared) for name in self.imported}
        for name, record in self.candidates.items():
            if name in self.trained and any(
                "latency_batch_size" in each for each in facts.values()
            ):
                facts[name] = {"latency_batch_size": getattr(record.cost, "batch_size", None)}

        def differing(keys: tuple[str, ...]) -> list[str]:
            by_key = {key: {n: f[key] for n, f in facts.items() if key in f} for key in keys}
            return [key.replace("_", " ") for key, values in by_key.items() if _differences(values)]

        if not any(facts.values()):
            return None
        conditions, resources = differing(_CONDITIONS), differing(_RESOURCES)
        if conditions:
            return "not_met", f"The declared facts differ in {', '.join(conditions + resources)}."
        rest = f" They differ in {', '.join(resources)}." if resources else ""
        return "declared", f"The training conditions that are declared agree.{rest}"


def _untouched(test: Holdout, imported: list[str]) -> Finding:
    if test.status == "none":
        return None  # page 1 says that there is no test set
    often = "twice" if test.openings == 2 else f"{test.openings} times"
    problems = [f"The test rows were opened {often}."] if test.openings > 1 else []
    if test.status == "closed" and test.openings == 1:
        problems.append("The test rows were opened once before.")
    if test.seen_before:
        problems.append(f"{test.seen_before:,} test rows had been seen before.")
    if problems:
        return "not_met", " ".join(problems)
    if test.lookalike_opened:
        return "declared", "The ledger cannot tell whether these rows were opened in another form."
    kept = "No test row was used before the choice was made."
    return (
        ("declared", f"{kept} For imported models that is declared.")
        if imported
        else ("verified", kept)
    )
