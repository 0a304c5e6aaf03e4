"""Each input is read in one way, fixed at approval. test_agreement.py crosses the forms of file."""

import pickle
import warnings

import cloudpickle
import joblib
import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support.packages import typed_pipeline
from support.runs import binary_table, faircmp, naming, run, run_command, setup_of, write_contract
from support.table_forms import FORMS, typed_table

from faircmp_report import InputError, load_model
from faircmp_report.candidates.serving.usual_values import usual_values

pytestmark = pytest.mark.filterwarnings("ignore:Missing values", "ignore:Unseen levels")
SMALL = {"folds": 2, "repeats": 1, "test": 0.3}
HELD_OUT = {"declared": {"held_out": True}}
TABLE = typed_table()


def catboost(*categories):
    return CatBoostClassifier(20, cat_features=categories, verbose=0, allow_writing_files=False)


def delivered(folder, frame, model=None, **sections):
    """Compares one model, by default a fitted one. Gives it as served, and the run."""
    if hasattr(model, "predict"):
        joblib.dump(model, folder / "m.joblib")
        model = "m.joblib"
    spec = {"model": model, **HELD_OUT} if model else {"family": "logistic"}
    sections = {"design": SMALL, "metrics": {"secondary": []}} | sections
    ran = run(folder, frame, candidates={"m": spec}, **sections)
    return pickle.loads(ran.evidence.model), ran


def on_test_set(ran):
    rows = ran.evidence.rows
    return rows.row[rows.set == "test"].to_numpy() - 1, ran.evidence.test_predictions["m"].seeds[0]


def said(call, rows):
    with warnings.catch_warnings(record=True, action="always") as caught:
        found = call(rows)
    return found, " ".join(str(each.message) for each in caught)


@pytest.fixture(scope="module", params=["fitted", "trained"])
def approved(request, tmp_path_factory):
    """An output folder for a German file, with its test rows and their stored predictions."""
    folder, spec = tmp_path_factory.mktemp(request.param), {"family": "logistic"}
    if request.param == "trained":
        joblib.dump(typed_pipeline(), folder / "m.joblib")
        spec = {"model": "m.joblib", **HELD_OUT}
    data = {"path": FORMS["german"](TABLE, folder).name, "id": "id", "read": {"decimal": ","}}
    data["read"] |= {"separator": ";"}
    ran = run_command(write_contract(folder, data=data, design=SMALL, candidates={"m": spec}))
    assert ran.status == 0, ran.stdout + ran.stderr
    sides = pd.read_parquet(ran.folder / "evidence/rows.parquet")
    rows = TABLE.iloc[sides.row[sides.set == "test"] - 1].reset_index(drop=True)
    stored = pd.read_parquet(ran.folder / "evidence/test_predictions.parquet")
    return ran.folder, rows.drop(columns="y"), stored["m/seed 1/score 0"].to_numpy()


def test_a_warning_points_at_the_users_line(approved):
    with pytest.warns(UserWarning, match="Missing values") as caught:
        load_model(approved[0]).predict(approved[1])
    assert {each.filename for each in caught if each.category is UserWarning} == {__file__}


def test_an_odd_row_changes_no_other_row(approved, tmp_path):
    folder, rows, scores = approved
    odd = rows[:1].assign(zip="SW1A", income=np.nan, plan="GOLD", autopay=np.nan, rate=900.0)
    given = FORMS["plain"](pd.concat([odd, rows]), tmp_path)
    found, warned = said(load_model(folder).predict_proba, given)
    assert found[1:, 1] == pytest.approx(scores, abs=1e-12)
    assert "Unseen levels: 1 row of 'zip'." in warned
    assert "approved range: 1 row of 'rate'." in warned


def test_predict_numbers_the_files_rows_and_replaces_only_its_own_output(approved, tmp_path):
    folder, rows, scores = approved
    given = FORMS["title rows"](rows[:4].drop(columns="id").reindex([0, 1, -1, 3]), tmp_path)
    out = tmp_path / "out.csv"
    for _ in range(2):
        assert "empty" in faircmp("predict", folder, given, "-o", out).stderr
    assert list(pd.read_csv(out).row) == [1, 2, 4]
    assert list(pd.read_csv(out).probability) == pytest.approx(scores[[0, 1, 3]])
    for path in (out, tmp_path / "vendor.csv"):
        path.write_text(theirs := "row,prediction,probability\n1,no,0.5\n")
        assert faircmp("predict", folder, given, "-o", path).exit_code == 2
        assert path.read_text() == theirs


def test_one_date_in_another_order_does_not_swap_the_others(approved):
    folder, rows, _ = approved
    if "since" not in (model := load_model(folder)).feature_names_in_:
        pytest.skip("the trained model reads no date")
    with pytest.raises(InputError, match=naming("row 3", "'since'")):
        model.predict(rows[:3].assign(since=["01.02.2021", "03.04.2021", "02.13.2021"]))


@pytest.mark.parametrize("codes", [str, pytest.param(int, marks=pytest.mark.slow)])
def test_a_model_that_hides_its_levels_gets_codes_as_it_learned_them(tmp_path, codes):
    X = TABLE[["income", "zip"]].assign(
        zip=TABLE.zip.map(codes), visits=TABLE.visits.fillna(0).astype(int)
    )
    own = catboost("zip", "visits").fit(X, TABLE.y)
    table = TABLE[["income", "zip", "y"]].assign(visits=X.visits)
    model, ran = delivered(tmp_path, table, own)
    rows, output = on_test_set(ran)
    expected = own.predict_proba(X)[:, 1]
    assert output.scores == pytest.approx(expected[rows], abs=1e-12)
    # pandas drops the zeros, and one gap turns a column of whole numbers into floats.
    given = pd.read_csv(tmp_path / "table.csv").assign(income=X.income.mask(X.index == 0))
    assert model.predict_proba(given)[1:, 1] == pytest.approx(expected[1:], abs=1e-12)


def test_a_model_that_parses_its_own_text_keeps_getting_it(tmp_path):
    def parsed(rows):
        amounts = rows["sum"].astype(str).str.replace(".", "").str.replace(",", ".").astype(float)
        return pd.DataFrame({"sum": amounts / 1000, "month": rows.since.str[3:5].astype(int)})

    amounts = TABLE.income.map(lambda value: f"{value:,}".replace(",", ".") + ",5")
    X = pd.DataFrame({"sum": amounts, "since": TABLE.since.dt.strftime("%d.%m.%Y")})
    own = make_pipeline(FunctionTransformer(parsed), LogisticRegression()).fit(X, TABLE.y)
    (tmp_path / "m.pkl").write_bytes(cloudpickle.dumps(own))
    model, _ = delivered(tmp_path, X.assign(y=TABLE.y), "m.pkl")
    assert model.predict_proba(X.assign(since=TABLE.since)) == pytest.approx(own.predict_proba(X))
    with pytest.raises(InputError, match=naming("'sum'", "as text")):
        model.predict(X.assign(sum=TABLE.income + 0.5))


def test_the_ledgers_hash_of_a_trained_models_rows_is_still_that_of_pandas(tmp_path):
    table = binary_table().assign(a=lambda rows: rows.a / 3)[["a", "y"]]
    joblib.dump(LogisticRegression().fit(table[["a"]], table.y), tmp_path / "m.joblib")
    setup = setup_of(tmp_path, table, candidates={"m": {"model": "m.joblib", **HELD_OUT}})
    parsed = pd.read_csv(tmp_path / "table.csv")[["a"]]  # older pandas can miss the last digit
    expected = pd.util.hash_pandas_object(parsed, index=False).to_numpy()
    assert list(setup.development.inputs["m"].hashes) == list(
        expected[setup.development.numbers - 1]
    )


def test_a_code_for_missing_stays_for_a_model_that_takes_no_gap(tmp_path):
    table = TABLE[["rate", "visits", "y"]].fillna(-9)
    own = LogisticRegression().fit(table[["rate", "visits"]], table.y)
    model, _ = delivered(tmp_path, table, own, data={"read": {"missing": [-9]}})
    assert model.predict_proba(table) == pytest.approx(own.predict_proba(table[["rate", "visits"]]))


PLAIN = pd.DataFrame(
    {"weight": (TABLE.rate * 25).round(1), "share": TABLE.index % 29 + 1, "sum": TABLE.income}
)
WITH_UNITS = pd.DataFrame(
    {
        "weight": PLAIN.weight.map("{} kg".format),
        "share": PLAIN.share.map("{}%".format),
        "sum": PLAIN["sum"].map("${:,}".format),
        "y": TABLE.y,
    }
)


@pytest.mark.parametrize("trained", [False, True])
def test_another_unit_is_refused_and_another_spelling_is_not(tmp_path, trained):
    bare = PLAIN.assign(share=PLAIN.share / 100)
    own = LogisticRegression(max_iter=999).fit(bare, TABLE.y) if trained else None
    model, _ = delivered(tmp_path, WITH_UNITS, own)
    expected = own.predict_proba(bare) if trained else model.predict_proba(WITH_UNITS)
    respelt = WITH_UNITS.assign(
        weight=PLAIN.weight.map("{}kg".format).str.replace(".", ","),
        sum=PLAIN["sum"].map("{:,} USD".format).str.replace(",", "."),
    )
    for same in (bare, respelt, respelt[:1]):
        assert model.predict_proba(same) == pytest.approx(expected[: len(same)])
    for name, cell in {"weight": "176 lb", "share": 7, "sum": "¥5,000"}.items():
        with pytest.raises(InputError, match=naming(f"'{name}'", "another unit")):
            model.predict(WITH_UNITS[:1].assign(**{name: cell}))
    assert "400 rows of 'sum'" in said(model.predict, bare.assign(sum=bare["sum"] * 150))[1]


@pytest.mark.slow
@pytest.mark.parametrize("trained", [False, True])
def test_monitoring_refuses_a_table_that_changed_its_unit(tmp_path, trained):
    own = LogisticRegression().fit(PLAIN[["weight"]], TABLE.y) if trained else None
    table = WITH_UNITS[["weight", "y"]].assign(id=TABLE.id)
    keys = {"data": {"id": "id"}}
    delivered(tmp_path, table[:300], own, **keys)
    spec = {"model": "m.joblib", **HELD_OUT} if trained else {"family": "logistic"}
    keys |= {"design": SMALL, "metrics": {"secondary": []}, "candidates": {"m": spec}}
    pounds = table.assign(weight=(PLAIN.weight * 2.2).map("{:.1f} lb".format))
    watched = run(tmp_path, pounds, options={"nightly": True}, **keys).report.test.monitoring
    assert (watched.metrics, bool(watched.unavailable)) == ({}, True)


@pytest.mark.parametrize("capacity", [{"top": "10%"}, {"top": 60, "of": 600}])
def test_a_capacity_gives_single_rows_the_documents_decisions(tmp_path, capacity):
    table = binary_table(600)
    own = LogisticRegression().fit(table[["a", "b"]], table.y) if "of" in capacity else None
    model, ran = delivered(tmp_path, table, own, design=SMALL | {"threshold": capacity})
    rows, output = on_test_set(ran)
    near = np.argsort(-output.scores)[15:21]  # 18 of the 180 test rows are flagged
    found = [said(model.predict, table.iloc[[rows[at]]]) for at in near]
    assert [labels[0] for labels, _ in found] == ["yes"] * 3 + ["no"] * 3
    assert all("signed cut-off" in warned for _, warned in found)
    assert (model.predict(table) == "yes").sum() == 60
    model.card = model.card.model_copy(update={"signed_cutoff": None})  # as 0.2.0 stored it
    with pytest.raises(InputError, match="too small to rank"):
        model.predict(table[:1])
    assert model.predict_proba(table[:1]).shape == (1, 2)


def test_usual_values_hold_nothing_of_one_person():
    people = np.repeat(np.arange(80), 12)
    incomes = pd.Series(np.where(people == 0, 9_876_543, 20_011 + 503 * people), dtype=float)
    usual = usual_values(incomes, people)
    # The tenth lowest person has 25,041, and the tenth highest 55,724.
    assert usual.range == (25_000, 56_000)
    assert not usual.far(incomes).any()
    assert list(usual.far(np.array([25.0, 1e9]))) == [True, True]
    texts = pd.Series(np.where(people < 9, people.astype(str), "common"))
    assert usual_values(texts, people).levels == ["common"]
