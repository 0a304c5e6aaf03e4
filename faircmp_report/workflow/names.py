"""Refuses a contract whose sections name things that do not exist."""

from collections.abc import Iterator
from typing import get_args

from faircmp_report import limits
from faircmp_report.contract import Contract, Source
from faircmp_report.contract.fields import Level
from faircmp_report.contract.goals import RATINGS, for_goal
from faircmp_report.contract.model import TunedThreshold
from faircmp_report.decision.measures import OTHER_MEASURES
from faircmp_report.errors import suggest
from faircmp_report.metrics.catalogue import ALL_NAMES, built_in
from faircmp_report.metrics.lookup import find_metric, is_metric, is_own
from faircmp_report.result.report import BASELINE
from faircmp_report.table import Cases


def check_names(source: Source, cases: Cases) -> None:
    contract = source.contract
    _check_candidates(source)
    _check_policies(source, cases)
    aims = {f"goals.{name}.": for_goal(contract, name) for name in contract.goals}
    for goal, aim in {"": contract, **aims}.items():
        for key, name, others in _named_metrics(aim, goal):
            if name not in others:
                _check_metric(source, aim, cases, key, name, others)
        _check_constraints(source, aim, goal)
        _check_criteria(source, aim, goal)
    if len(contract.metrics.secondary or ()) >= limits.METRICS:
        problem = f"there are more than {limits.METRICS} metrics."
        raise source.error("metrics.secondary", problem, "Keep those that bear on the decision.")


def _ratings(contract: Contract) -> list[str]:
    own = (name for spec in contract.candidates.values() for name in spec.ratings)
    return list(dict.fromkeys([*RATINGS, *contract.decision.rubric, *own]))


def _named_metrics(aim: Contract, goal: str) -> Iterator[tuple[str, str, list[str]]]:
    """Each key that names a metric, with the other names that it may take."""
    yield f"{goal or 'metrics.'}primary", aim.primary, []
    for name in aim.metrics.secondary or ():
        if not goal or name != "net_value":
            yield f"{goal or 'metrics.'}secondary", name, []
    if isinstance(aim.design.threshold, TunedThreshold):
        yield "design.threshold.tune", aim.design.threshold.tune, []
    for place, rule in enumerate(aim.constraints):
        if rule.metric:
            plain_limit = rule.max_loss is None and not rule.stratum
            yield (
                f"{goal}constraints.{place}",
                rule.metric,
                [*OTHER_MEASURES] if plain_limit else [],
            )
    for name in aim.decision.criteria or ():
        yield f"{goal or 'decision.'}criteria.{name}", name, [*OTHER_MEASURES, *_ratings(aim)]


def _check_metric(
    source: Source, aim: Contract, cases: Cases, key: str, name: str, others: list[str]
) -> None:
    known = built_in(cases.task, aim.metrics.value)
    if name == "net_value" and name not in known and cases.task == "binary":
        hint = "Add them, as in metrics.value: {true_positive: 500, flagged: -100}."
        raise source.error(key, "net_value needs the value of each outcome.", hint)
    if name in ALL_NAMES and name not in known:
        raise source.error(key, f"{name} does not suit a {cases.task} task.", suggest("", known))
    if name in OTHER_MEASURES:
        problem = f"'{name}' has no interval and no strata, so it cannot stand here."
        raise source.error(
            key, problem, "Use it as a criterion, or in a limit with `min` or `max`."
        )
    if not is_metric(name):
        raise source.error(key, f"'{name}' is not known here.", suggest(name, [*known, *others]))
    try:
        metric = find_metric(name, aim, cases, source.folder)
    except Exception as error:  # only the user's own metric can raise
        problem = f"cannot use '{name}': {type(error).__name__}: {error}"
        raise source.error(key, problem, "Write it as def name(y_true, y_pred) -> float.") from None
    if key.endswith(".tune") and metric.needs != "decision":
        raise source.error(key, f"{name} does not depend on a threshold.", "Use f1 or net_value.")
    if key.endswith("primary") and name == "mape" and (cases.truth == 0).any():
        raise source.error(key, "MAPE is undefined, since the target holds zeros.", "Use mae.")


def _check_candidates(source: Source) -> None:
    contract = source.contract
    if BASELINE in contract.candidates:
        hint = "Rename it. To compare with a model in use, name it as `incumbent`."
        raise source.error(f"candidates.{BASELINE}", "that name is the baseline's own.", hint)
    if "" in contract.candidates:
        raise source.error("candidates", "a candidate has no name.")
    if contract.incumbent:
        _require_candidate(source, "incumbent", contract.incumbent)
    if len({role.casefold().replace(".", "_") for role in contract.signoff}) < len(
        contract.signoff
    ):
        raise source.error(
            "signoff", "a role is repeated.", "Give each signer a role of their own."
        )
    if clash := [
        n for n in _ratings(contract) if n in OTHER_MEASURES or n in ALL_NAMES or is_own(n)
    ]:
        raise source.error(
            "candidates", f"the rating '{clash[0]}' has a measure's name.", "Rename it."
        )


def _require_candidate(source: Source, key: str, name: str) -> None:
    candidates = source.contract.candidates
    if name not in candidates:
        raise source.error(key, f"'{name}' is not a candidate.", suggest(name, candidates))


def _check_policies(source: Source, cases: Cases) -> None:
    contract = source.contract
    thresholds = {f"candidates.{n}.threshold": s.threshold for n, s in contract.candidates.items()}
    for key, threshold in {"design.threshold": contract.design.threshold, **thresholds}.items():
        if threshold is not None and cases.task != "binary":
            raise source.error(key, f"a {cases.task} task has no threshold.", "Remove it.")
    if contract.design.class_weight and not cases.classes:
        raise source.error("design.class_weight", "regression has no classes.", "Remove it.")
    seeds = contract.design.training_seeds or []
    if len(set(seeds)) < len(seeds):
        raise source.error("design.training_seeds", "a seed is repeated.", "List each once.")


def _check_constraints(source: Source, aim: Contract, goal: str) -> None:
    for place, rule in enumerate(aim.constraints):
        key = f"{goal}constraints.{place}"
        if rule.max_loss is not None and not aim.incumbent:
            problem = "`max_loss` is a loss against the incumbent, and there is none."
            raise source.error(key, problem, "Name the `incumbent`, or use `min` or `max`.")
        if rule.rating and rule.rating not in _ratings(aim):
            raise source.error(
                key, f"nobody is rated on '{rule.rating}'.", suggest(rule.rating, _ratings(aim))
            )
        for name in rule.met_by or ():
            _require_candidate(source, key, name)


def _check_criteria(source: Source, aim: Contract, goal: str) -> None:
    criteria, key = aim.decision.criteria or {}, f"{goal or 'decision.'}criteria"
    if not any(criterion.weight for criterion in criteria.values()):
        raise source.error(
            key, "no criterion has any weight.", "Give at least one a weight above 0."
        )
    for name in criteria.keys() & set(_ratings(aim)):
        if criteria[name].worst is not None or criteria[name].best is not None:
            levels = ", ".join(get_args(Level))
            raise source.error(
                f"{key}.{name}", f"a rating runs over {levels}.", "Give only its weight."
            )
