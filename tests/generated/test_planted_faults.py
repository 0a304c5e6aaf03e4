"""The invariants and the rates catch a fault that is put there on purpose."""

import json
from copy import deepcopy
from dataclasses import replace

import pytest

import faircmp_report
from benchmarks.soak import invariants, product, rates
from benchmarks.soak.experiments import EXPERIMENTS, FALL, NOISE, Experiment
from benchmarks.soak.features import build
from benchmarks.soak.trial import ACCEPTED, try_case
from benchmarks.soak.variants import VARIANTS

CHOSEN = {
    "task": "regression",
    "metric": "mae",
    "weights": "fractions",
    "segments": "levels",
    "twin": "identical",
    "incumbent": "rival",
    "test": "file",
    "goals": "same",
}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return product.run(build(1, CHOSEN), tmp_path_factory.mktemp("sound"))


def broken_by(run):
    return {each.__name__ for each in invariants.INVARIANTS if list(each(run))}


def with_changed(run, path, value):
    result = record = deepcopy(run.result)
    *parents, last = (int(key) if key.isdecimal() else key for key in path.split("."))
    for key in parents:
        record = record[key]
    record[last] = value(record[last]) if callable(value) else value
    return replace(run, result=result)


def a_little_more(score):
    return score * 1.00001


def test_the_sound_run_breaks_none(sound):
    assert (sound.decision["outcome"], sound.result["test"]["status"]) == ("adopt", "opened")
    assert broken_by(sound) == set()


@pytest.mark.parametrize(
    ("path", "value", "start"),
    [
        ("candidates.rival.metrics.mae.score", a_little_more, "scores_equal"),
        ("candidates.rival.metrics.mae.score", None, "scores_equal"),
        ("candidates.rival.strata.region.north.metrics.r2.score", a_little_more, "scores_equal"),
        ("test.metrics.baseline.mae.score", a_little_more, "scores_equal"),
        ("decision.baseline_score", lambda score: 1.02 * score, "no_constant_beats"),
        ("decision.standings.rival.eligible", False, "constraints_follow"),
        ("test.versus.baseline.interval", [1, 2], "the_test_follows"),
        ("pairs.0.interval", [90, 91], "intervals_hold"),
        ("checks.0.status", "blocked", "a_sound_table"),
        ("decision.scores.twin", a_little_more, "identical_candidates"),
        ("decision.outcome", "keep_incumbent", "the_choice_follows"),
        ("decision.shortlist", ["rival"], "the_choice_follows"),
        ("decision.left_out", {"mae": ["strong"]}, "the_choice_follows_the_matrix"),
        ("goals.same.selected", "rival", "goals_follow"),
        ("decision.ready", False, "the_status_agrees"),
        ("test.outcome", "unconfirmed", "the_summary_agrees"),
        ("test.failed", True, "the_summary_agrees"),
    ],
)
def test_a_wrong_figure_is_caught(sound, path, value, start):
    assert any(name.startswith(start) for name in broken_by(with_changed(sound, path, value)))


def test_a_headline_that_awaits_an_opened_test_set_is_caught(sound):
    summary = sound.summary.replace(": ", ", subject to the test set: ", 1)
    assert broken_by(replace(sound, summary=summary)) == {"the_summary_agrees_with_the_result"}


def test_predictions_of_other_rows_are_caught(sound):
    case = deepcopy(sound.case)
    case.table["rival_0_0"] = case.table["rival_0_0"].to_numpy()[::-1]
    assert broken_by(replace(sound, case=case)) == {"evidence_holds_the_given_predictions"}


def test_a_delivered_model_that_predicts_otherwise_is_caught(tmp_path):
    run = product.run(build(1, {"task": "binary", "kind": "trained", "test": "file"}), tmp_path)
    assert broken_by(run) == set()
    run.case.table["a"] *= -1
    assert "predict_repeats_the_test_predictions" in broken_by(run)


@pytest.mark.parametrize("name", VARIANTS)
def test_each_variant_catches_a_changed_choice(sound, name, tmp_path, monkeypatch):
    if not VARIANTS[name].applies(sound):
        pytest.skip("the planted case is of another kind")
    real = product.run

    def keeping(case, folder):
        return with_changed(real(case, folder), "decision.outcome", "keep_incumbent")

    monkeypatch.setattr(product, "run", keeping)
    assert any("keep_incumbent" in breach for breach in VARIANTS[name](sound, tmp_path))


@pytest.mark.parametrize(
    ("change", "invariant"),
    [
        ({"weight": None}, "scores_equal_an_independent_calculation"),
        ({"weight": "absent"}, ACCEPTED),
    ],
)
def test_a_product_that_misreads_the_contract_is_caught(change, invariant, tmp_path, monkeypatch):
    real = faircmp_report.compare

    def misreading(path, **options):
        contract = json.loads(path.read_text())
        contract["data"] |= change
        path.write_text(json.dumps(contract))
        return real(path, **options)

    monkeypatch.setattr(faircmp_report, "compare", misreading)
    assert invariant in try_case(build(1, CHOSEN), tmp_path).broken


@pytest.mark.parametrize(
    ("claim", "one_in", "missed"),
    [(NOISE, 5, [False]), (NOISE, 25, []), (FALL, 5, [True]), (FALL, 2, [])],
)
def test_a_rate_misses_its_target_only_when_that_is_shown(claim, one_in, missed):
    planted = Experiment(claim, "planted", lambda seed, *_: (seed % one_in == 0, []), 25, 25)
    found = rates.measure([planted], 1, 0, map)
    assert [effect for _, line, effect in found.misses if line == "planted"] == missed
    assert ("**missed**" in "".join(found.tables())) == bool(missed)


@pytest.mark.parametrize("line", ["mae, equal", "one near-copy", "a limit", "imported, one set"])
def test_an_experiment_tells_its_effect_from_none(line):
    experiment = next(each for each in EXPERIMENTS if each.line.startswith(line))

    def hits(effect):
        return sum(bool(rates.attempt((experiment, effect, number))[0]) for number in range(5))

    assert hits(False) < hits(True)
