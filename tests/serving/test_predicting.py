"""`predict`, `load_model` and evidence/model.pkl give the document's predictions from raw rows."""

import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.runs import QUICK, binary_table, faircmp, run, run_command, write_contract

from faircmp_report import InputError, load_model

DATA = Path(__file__).parents[3] / "shared/data"
pytestmark = pytest.mark.filterwarnings("ignore:Missing values", "ignore:Unseen levels")
SPELLINGS = {
    "flag": ["FALSE", "TRUE"], "code": ["01", "02"], "spaced": [" a", " b"], "declared": [10, 20],
    "tier": ["None", "Gold"], "region": ["NA", "EU"], "reading": [-200, 3],
    "since": ["13/02/2020", "01/02/2022"],
}  # fmt: skip


def held_out(evidence):
    return evidence.rows.row[evidence.rows.set == "test"].to_numpy() - 1


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("awkward"), np.random.default_rng(0)
    sides = rng.integers(0, 2, (len(SPELLINGS), 500))
    rows = pd.DataFrame(
        {n: np.array(v)[s] for (n, v), s in zip(SPELLINGS.items(), sides, strict=True)}
    )
    rows["x"], rows["id"] = rng.normal(size=500).round(4), [f"{n:05}" for n in range(500)]
    rows["y"] = (sides.sum(axis=0) - 5 + rows.x + rng.logistic(size=500) > 0).astype(int)
    data = {"id": "id", "categorical": "declared", "read": {"missing": [-200]}}
    design = QUICK | {"threshold": 0.2}
    ran = run_command(
        write_contract(folder, rows, data=data, design=design, candidates=["logistic"])
    )
    assert ran.status == 0, ran.stdout
    sides = pd.read_parquet(ran.folder / "evidence/rows.parquet")
    tested = pd.read_parquet(ran.folder / "evidence/test_predictions.parquet")
    return folder, sides.row[sides.set == "test"].to_numpy() - 1, tested


def test_what_pandas_reads_scores_as_the_document_did(awkward):
    folder, rows, tested = awkward
    frame = pd.read_csv(folder / "table.csv").iloc[rows, ::-1]
    bare = pickle.loads((folder / "out/evidence/model.pkl").read_bytes())
    for model in (load_model(folder / "out"), bare):
        assert model.predict_proba(frame)[:, 1] == pytest.approx(tested["logistic/seed 1/score 0"])
        assert list(model.predict(frame)) == list(tested["logistic/seed 1/decided"])
        assert list(model.classes_) == [0, 1]
    one_by_one = [model.predict_proba(frame[at : at + 1])[0, 1] for at in range(8)]
    assert one_by_one == pytest.approx(tested["logistic/seed 1/score 0"][:8])


def test_the_written_file_keeps_ids_as_text_and_spares_other_files(awkward, tmp_path):
    folder, rows, tested = awkward
    written = tmp_path / "scored.csv"
    for _ in range(2):
        assert (
            faircmp("predict", folder / "out", folder / "table.csv", "-o", written).exit_code == 0
        )
    scored = pd.read_csv(written, dtype={"id": str})
    assert (list(scored), scored.id[7]) == (["id", "prediction", "probability"], "00007")
    assert list(scored.probability[rows]) == pytest.approx(list(tested["logistic/seed 1/score 0"]))
    assert list(scored.prediction) == list(scored.probability >= 0.2)
    for options, status in (
        (["-o", folder / "table.csv"], 2),
        (["-o", written, "--require-approval"], 3),
    ):
        assert (
            faircmp("predict", folder / "out", folder / "table.csv", *options).exit_code == status
        )


def test_a_missing_column_is_an_error_and_doubts_are_counted(awkward):
    folder, _, _ = awkward
    model, frame = load_model(folder / "out"), pd.read_csv(folder / "table.csv")[:9]
    with pytest.raises(InputError, match="'tier'"):
        model.predict(frame.drop(columns="tier"))
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.predict(frame.assign(spaced=list("aabbbcccc"), x=np.nan))
    told = " ".join(str(each.message) for each in caught)
    assert "4 rows of 'spaced'" in told
    assert "9 rows of 'x'" in told


def test_a_model_keeps_the_code_that_it_was_approved_with(tmp_path):
    code = (
        "from sklearn.linear_model import LogisticRegression as L\n"
        "class M:\n"
        "    def fit(s, X, y): s.m = L().fit(X, y)\n"
        "    def predict_proba(s, X): return s.m.predict_proba(X)\n"
    )
    (tmp_path / "kept.py").write_text(code)
    keys = {"design": QUICK, "candidates": {"m": {"estimator": "kept.py:M"}}}
    first = run(tmp_path, binary_table(), **keys).evidence
    (tmp_path / "kept.py").write_text(code.replace("proba(X)", "proba(X) ** 2"))
    run(tmp_path, options={"draft": True}, **keys)
    found = pickle.loads(first.model).predict_proba(tmp_path / "table.csv")[held_out(first), 1]
    assert found == pytest.approx(first.test_predictions["m"].seeds[0].scores)


REAL = {
    "Telco-Customer-Churn.csv": {"target": "Churn"},
    "bank-additional.csv": {"target": "y"},
    "credit-g.csv": {"target": "class"},
    "adult.data": {"target": "15"},
    "penguins.csv": {"target": "species"},
    "AmesHousing.tsv": {"target": "SalePrice"},
    "winequality-white.csv": {"target": "quality"},
    "day.csv": {"target": "cnt", "ignore": ["casual", "registered"]},
    "parkinsons_updrs.data": {"target": "total_UPDRS"},
    "AirQualityUCI.csv": {"target": "CO(GT)", "read": {"missing": [-200]}},
    "ENB2012_data.xlsx": {"target": "Y1"},
    "forecast_results_2018.csv": {"target": "Democrat_Won"},
}


@pytest.mark.skipif(not DATA.exists(), reason="needs the real tables")
@pytest.mark.parametrize("file", REAL)
def test_real_files_give_the_test_predictions(tmp_path, monkeypatch, file):
    monkeypatch.setattr("faircmp_report.pipeline.setup.run_checks", lambda *_: [])
    for module in ("test_set_policy", "judging"):
        monkeypatch.setattr(f"faircmp_report.holdout.{module}.is_blocked", lambda _: False)
    keys = {"design": {"folds": 2, "repeats": 1}, "metrics": {"secondary": []}}
    candidates = {"tree": {"params": {"max_depth": 6}}}
    data = REAL[file] | {"path": DATA / file}
    evidence = run(tmp_path, data=data, candidates=candidates, incumbent="tree", **keys).evidence
    model, expected = pickle.loads(evidence.model), evidence.test_predictions["tree"].seeds[0]
    found = model.output(model.open(DATA / file)).take(held_out(evidence))
    for ours, theirs in zip(found.parts, expected.parts, strict=True):
        np.testing.assert_array_equal(ours, theirs)
