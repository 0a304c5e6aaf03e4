"""Whether a model that is cross-validated knew more than its training rows."""

from faircmp_report.checks.status import blocked, not_applicable, passed
from faircmp_report.result.candidate import ScoredCandidate
from faircmp_report.result.data import Check

CODE = "already_trained"
_SIGNS = {
    "fitted_state": "arrives with a part that is already fitted",
    "ignores_outcomes": "predicts the same whatever outcomes it is trained on",
    "survives_shuffle": "keeps its ranking of cases when trained on shuffled outcomes",
}


def check_prior_knowledge(candidates: dict[str, ScoredCandidate]) -> Check:
    tested = {n: c.training.learning_tests for n, c in candidates.items() if c.training}
    signs = {name: tests.prior_knowledge for name, tests in tested.items() if tests}
    if not signs:
        return not_applicable(CODE, "No model of the user's own was fitted.")
    if not (found := {name: sign for name, sign in signs.items() if sign}):
        return passed(CODE, "No model showed knowledge from outside its training rows.")
    message = (
        "; ".join(f"'{name}' {_SIGNS[sign]}" for name, sign in found.items())
        + ". Cross-validation either refits it, and so judges another model, or scores it on rows "
        "that it may have seen. To compare the method, give an unfitted estimator. To judge the "
        "trained model, give it as `model`, with `trained_on`."
    )
    return blocked(CODE, message, list(found))
