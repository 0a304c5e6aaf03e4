import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score
from support.runs import (
    binary_table,
    faircmp,
    naming,
    regression_table,
    report_of,
    run,
    run_command,
    scored_table,
    status_of,
    write_contract,
)
from support.tables import real_table

from faircmp_report.utils.errors import InputError

VENDOR = {"vendor": {"file": "vendor.csv", "column": "p"}}


def test_the_long_form_forecasts_give_their_published_brier_scores(tmp_path):
    data = {"path": real_table("forecast_results_2018.csv"), "target": "Democrat_Won", "id": "race"}
    published = {"lite": 0.0361, "classic": 0.0317, "deluxe": 0.0284}
    candidates = {
        n: {"column": "Democrat_WinProbability", "where": {"version": n}} for n in published
    }
    contract = write_contract(
        tmp_path, data=data, metrics={"primary": "brier"}, candidates=candidates
    )
    result = run_command(contract).result
    found = {n: round(c["metrics"]["brier"]["score"], 4) for n, c in result["candidates"].items()}
    assert (found, result["data"]["rows"]) == (published, 506)


def test_our_own_predictions_exported_shuffled_and_imported_give_the_same_evidence(tmp_path):
    frame = binary_table().assign(id=[f"r{i}" for i in range(240)])
    keys = {"data": {"id": "id"}, "design": {"folds": 3, "repeats": 2}}
    ran = run(tmp_path, frame, candidates=["logistic", "tree"], **keys)
    assert faircmp("splits", tmp_path / "contract.yaml", "-o", tmp_path / "plan.csv").exit_code == 0
    plan, evidence = pd.read_csv(tmp_path / "plan.csv"), ran.evidence
    ids = evidence.rows.id.to_numpy()[evidence.plan.rows]
    ours = pd.DataFrame({name: p.seeds[0].scores for name, p in evidence.predictions.items()})
    back = plan.merge(ours.assign(id=ids, repeat=np.repeat([1, 2], 192)), how="left").fillna(
        {"logistic": 0.5, "tree": 0.5}
    )
    back.sample(frac=1, random_state=0).to_csv(tmp_path / "back.csv", index=False)
    imported = {name: {"file": "back.csv", "column": name} for name in ours}
    again = report_of(tmp_path, candidates=imported, **keys)
    for name, record in ran.report.candidates.items():
        assert again.candidates[name].metrics == record.metrics
    assert again.pairs == ran.report.pairs
    with pytest.raises(InputError, match=naming("candidates.logistic", "faircmp splits")):
        run(tmp_path, candidates=imported, data=keys["data"], design=keys["design"] | {"seed": 1})


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda v: v.iloc[3:], [3, "missing", "'c00000', 'c00001', 'c00002'"]),
        (
            lambda v: v.assign(p=v.p.mask(v.index == 7)),
            [1, "empty", "'c00007'"],
        ),
        (lambda v: pd.concat([v, v.iloc[:2]]), [2, "repeated", "'c00000', 'c00001'"]),
        (
            lambda v: pd.concat([v, v.iloc[:1].assign(id="x")]),
            [1, "'x'"],
        ),
        (lambda v: v.assign(id=v.id.mask(v.index == 7)), [1, "'id'"]),
        (lambda v: v.assign(p=(v.p > 0.5).astype(int)), ["vendor", "labels"]),
        (lambda v: v.rename(columns={"p": "q"}), ["'p'"]),
    ],
)
def test_a_file_that_does_not_cover_the_table_is_refused(tmp_path, edit, expected):
    frame = scored_table(100, p=1)
    edit(frame[["id", "p"]]).to_csv(tmp_path / "vendor.csv", index=False)
    with pytest.raises(InputError, match=naming(*expected)):
        run(tmp_path, frame[["id", "y"]], data={"id": "id"}, candidates=VENDOR)


def test_rows_outside_the_population_may_stay_in_the_file(tmp_path):
    frame = scored_table(300, p=1).assign(kind=np.resize(["staff", "public", "public"], 300))
    frame[["id", "p"]][::-1].to_csv(tmp_path / "vendor.csv", index=False, sep=";", decimal=",")
    data = {"id": "id", "where": {"kind": ["public"]}}
    report = report_of(tmp_path, frame.drop(columns="p"), data=data, candidates=VENDOR)
    public = frame[frame.kind == "public"]
    assert report.candidates["vendor"].score("roc_auc") == pytest.approx(
        roc_auc_score(public.y, public.p)
    )
    assert [each.rows for each in report.data.excluded] == [100]


def test_seeds_are_scored_apart_in_wide_and_long_form_and_widen_the_interval(tmp_path):
    frame = scored_table(600, s0=0.2, s1=1.5, s2=3, old=1.5)
    frame.melt("id", ["s0", "s1", "s2"], "seed", "p").to_csv(tmp_path / "vendor.csv", index=False)
    candidates = {
        "wide": {"columns": ["s0", "s1", "s2"], "declared": {"steps": 100, "device": "GPU"}},
        "long": VENDOR["vendor"]
        | {"seed_column": "seed", "declared": {"steps": 900, "device": "gpu"}},
        "old": {"column": "old"},
    }
    report = report_of(tmp_path, frame, data={"id": "id"}, candidates=candidates)
    by_seed = [roc_auc_score(frame.y, frame[column]) for column in ("s0", "s1", "s2")]
    wide, long = (report.candidates[name].metrics["roc_auc"] for name in ("wide", "long"))
    assert wide == long
    assert wide.score == pytest.approx(np.mean(by_seed))
    assert wide.se > np.std(by_seed, ddof=1) / np.sqrt(3)
    fairness = {item.code: item for item in report.fairness}
    assert fairness["same_seeds"].status == "not_met"
    assert [fact in fairness["same_conditions"].message for fact in ("steps", "device")] == [
        True,
        False,
    ]
    assert fairness["same_folds"].status == "unknown"


def test_class_probabilities_and_labels(tmp_path):
    rng = np.random.default_rng(0)
    shares = rng.dirichlet([1, 1, 1], 200)
    truth = np.array(["cat", "dog", "eel"])[[rng.choice(3, p=p) for p in shares]]
    frame = pd.DataFrame(shares, columns=["pc", "pd", "pe"]).assign(
        y=truth, said=np.where(np.arange(200) < 150, truth, "cat")
    )
    candidates = {
        "p": {"probabilities": {"eel": "pe", "cat": "pc", "dog": "pd"}},
        "l": {"column": "said"},
    }
    report = report_of(tmp_path, frame, candidates=candidates)
    assert report.candidates["p"].score("log_loss") == pytest.approx(log_loss(truth, shares))
    assert report.candidates["l"].score("accuracy") == pytest.approx((frame.said == truth).mean())


def test_a_flipped_score_blocks_and_is_never_turned_round(tmp_path):
    frame = scored_table(300, new=1, old=0.5).assign(old=lambda f: 1 - f.old)
    report = report_of(
        tmp_path, frame, incumbent="old", candidates={n: {"column": n} for n in ("new", "old")}
    )
    assert (status_of(report, "flipped_score"), report.decision.ready) == ("blocked", False)
    assert report.candidates["old"].score("roc_auc") < 0.3


@pytest.mark.parametrize(
    ("convert", "status"),
    [
        (lambda p: p / 1000, "blocked"),
        (lambda p: np.log(p.abs()), "blocked"),
        (lambda p: p * 2.2, "blocked"),
        (lambda p: p + 90, "passed"),
    ],
)
def test_predictions_in_other_units_block(tmp_path, convert, status):
    frame = regression_table().assign(p=lambda f: convert(1000 + 300 * f.a))
    report = report_of(tmp_path, frame, candidates={"m": {"column": "p"}})
    assert status_of(report, "prediction_units") == status


def test_a_prediction_column_is_never_a_feature_and_its_own_cut_off_is_stated(tmp_path):
    frame = binary_table().assign(oracle=lambda f: np.where(f.y == "yes", 0.9, 0.1))
    candidates = {"logistic": {}, "oracle": {"column": "oracle", "threshold": 0.4}}
    report = report_of(tmp_path, frame, candidates=candidates)
    assert report.data.columns["oracle"].role == "prediction"
    assert report.candidates["logistic"].score("roc_auc") < 0.95
    assert report.candidates["oracle"].metrics["roc_auc"].folds == [1] * 15
    assert status_of(report, "same_threshold") == "not_met"
    assert (report.decision.selected, status_of(report, "near_perfect")) == ("oracle", "blocked")
