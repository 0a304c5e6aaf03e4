"""The approved thing is the model with its `prepare`, its own code and its decision rule."""

import importlib
import pickle
import shutil
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support.runs import QUICK, check_of, faircmp, run, run_command, write_contract

from faircmp_report import InputError, load_model
from faircmp_report.approval.typed_secrets import typed_secrets
from faircmp_report.candidates.serving.packaged import Packaged
from faircmp_report.candidates.serving.probe_rows import made_up, probe_rows
from faircmp_report.contract.candidates import CandidateSpec
from faircmp_report.contract.secrets import WITHHELD, published_params
from faircmp_report.predictions import Output
from faircmp_report.utils.own_code import StoredModules, own_modules

STORED = Path(__file__).parents[1] / "stored"
HELD_OUT = {"declared": {"held_out": True}}
FEATURES = """
from pathlib import Path
import pandas as pd

def build(rows):
    from team.rates import ratio

    scale = float(Path(__file__).with_name("scale.txt").read_text())
    month = pd.to_datetime(rows["opened"]).dt.month
    return pd.DataFrame({"late": month > 6, "ratio": scale * ratio(rows)}).sort_values("ratio")
"""
pytestmark = pytest.mark.usefixtures("without_documents")


@pytest.fixture(autouse=True)
def _forget_the_users_modules(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    for name in [n for n in sys.modules if n.split(".")[0] in ("team", "loan_code", "loan_models")]:
        del sys.modules[name]


def loans(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(365, size=rows), "D")
    table = pd.DataFrame({"income": rng.uniform(1, 4, rows), "debt": rng.uniform(0.5, 3, rows)})
    table = table.round(3).assign(opened=days.strftime("%Y-%m-%d"), noise=rng.random(rows).round(3))
    return table.assign(y=(4 * table.debt / table.income - 4 + rng.logistic(size=rows) > 0) * 1)


def by_hand(table):
    return pd.DataFrame({"ratio": table.debt / table.income, "late": table.opened >= "2020-07"})


def write_team(folder, formula="rows.debt / rows.income"):
    (folder / "team").mkdir(exist_ok=True)
    (folder / "team/rates.py").write_text(f"def ratio(rows):\n    return {formula}\n")
    importlib.invalidate_caches()


@pytest.mark.parametrize(
    "own", [{}, pytest.param({"python": sys.executable}, marks=pytest.mark.slow)]
)
def test_prepare_is_stored_and_the_package_comes_back_as_it_is_served(tmp_path, own):
    table, later = loans(), loans(seed=1)
    model = LogisticRegression().fit(by_hand(loans(seed=2)), loans(seed=2).y)
    joblib.dump(model, tmp_path / "m.joblib")
    (tmp_path / "loan_code.py").write_text(FEATURES)
    (tmp_path / "scale.txt").write_text("1")
    write_team(tmp_path)
    spec = {"model": "m.joblib", "prepare": "loan_code.py:build", "threshold": 0.2, **HELD_OUT}
    ran = run_command(write_contract(tmp_path, table, candidates={"m": spec | own}))
    assert ran.status == 0, ran.stderr
    facts = ran.result["candidates"]["m"]["model"]
    assert facts["columns"] == ["income", "debt", "opened"]
    assert list(facts["code"]) == ["loan_code.py", "team/rates.py"]

    write_team(tmp_path, "rows.income / rows.debt")
    expected = model.predict_proba(by_hand(later))[:, 1]
    served = load_model(ran.folder)
    assert served.predict_proba(later.drop(columns="noise"))[:, 1] == pytest.approx(expected)
    assert "team" not in sys.modules

    champion = {"old": {"model": "out/evidence/model.pkl", **HELD_OUT}}
    again = run(tmp_path, later, candidates=champion, design={"threshold": 0.6})
    assert check_of(again.report, "varying_answers").status == "passed"
    evidence = again.evidence
    rows = evidence.rows.row.to_numpy()[evidence.plan.rows] - 1
    assert list(evidence.predictions["old"].seeds[0].decided) == list(expected[rows] >= 0.2)

    (tmp_path / "scale.txt").write_text("2")
    with pytest.raises(InputError, match=r"stored answers for \d+ of its 128 probe rows"):
        load_model(ran.folder)


@pytest.mark.slow
@pytest.mark.parametrize("data", ["new.csv", "ne*.csv"])
def test_code_that_changes_the_working_folder_moves_no_path_of_predict(tmp_path, monkeypatch, data):
    monkeypatch.chdir(tmp_path)
    joblib.dump(LogisticRegression().fit(by_hand(loans(seed=2)), loans(seed=2).y), "m.joblib")
    Path("loan_code.py").write_text(f"import os\nos.chdir({str(tmp_path)!r})\n{FEATURES}")
    Path("scale.txt").write_text("1")
    write_team(tmp_path)
    spec = {"model": "m.joblib", "prepare": "loan_code.py:build", **HELD_OUT}
    ran = run_command(write_contract(tmp_path, loans(), candidates={"m": spec}))
    (week := tmp_path / "week").mkdir()
    loans(70).to_csv(week / "new.csv", index=False)
    loans(9).to_csv("new.csv", index=False)
    Path("out.csv").write_text("mine")
    monkeypatch.chdir(week)
    assert faircmp("predict", f"../{ran.folder.name}", data, "-o", "out.csv").exit_code == 0
    assert (len(pd.read_csv(week / "out.csv")), (tmp_path / "out.csv").read_text()) == (70, "mine")


@pytest.mark.parametrize("family", ["logistic", "knn", "forest"])
def test_the_effects_are_those_of_the_delivered_model(tmp_path, family):
    table = loans().eval("ratio = debt / income")[["ratio", "y"]]
    ran = run_command(write_contract(tmp_path, table, candidates=[family], design=QUICK))
    effect = ran.result["candidates"][family]["effects"]["ratio"]
    served = load_model(ran.folder).predict_proba(pd.DataFrame({"ratio": effect["values"]}))
    assert effect["predictions"] == pytest.approx(served[:, 1])


@pytest.mark.slow
def test_the_model_in_use_goes_by_the_name_that_its_file_has_tonight(tmp_path, without_documents):
    table = loans().eval("ratio = debt / income")[["ratio", "y"]]
    for name, penalty in {"first": 1, "second": 100}.items():
        model = LogisticRegression(C=penalty).fit(table[["ratio"]], table.y)
        joblib.dump(model, tmp_path / f"{name}.joblib")

    def contract(incumbent=None, **files):
        candidates = {name: {"model": f"{file}.joblib", **HELD_OUT} for name, file in files.items()}
        more = {"candidates": candidates, "incumbent": incumbent, "design": {"test": 0.3}}
        return write_contract(tmp_path, table, **more)

    assert run_command(contract(challenger="first")).result["test"]["status"] == "opened"
    later = contract("current", current="first", challenger="second")
    said = faircmp("nightly", later, "--history", tmp_path / "history").stdout
    assert "The model in use is current, earlier named challenger," in said
    assert "The frozen `current`" in (tmp_path / "history/latest/summary.md").read_text()


def test_an_edit_to_a_module_that_a_pickle_imports_changes_no_decision(tmp_path):
    (tmp_path / "loan_code.py").write_text("def build(d): return d.assign(r=d.debt / d.income)")
    sys.path.append(str(tmp_path))
    code, table = importlib.import_module("loan_code"), loans().drop(columns=["opened", "noise"])
    model = make_pipeline(FunctionTransformer(code.build), LogisticRegression())
    expected = model.fit(table[["income", "debt"]], table.y).predict(table[["income", "debt"]])
    joblib.dump(model, tmp_path / "m.joblib")
    candidates = {"m": {"model": "m.joblib", **HELD_OUT}}
    ran = run_command(write_contract(tmp_path, table, candidates=candidates))
    (tmp_path / "loan_code.py").write_text("def build(d): return d.assign(r=d.income)")
    importlib.reload(code)
    assert list(load_model(ran.folder).predict(table)) == list(expected)
    assert sys.modules["loan_code"] is code


@pytest.mark.slow
def test_an_estimators_modules_are_stored_and_its_frozen_model_is_replayed(tmp_path):
    (tmp_path / "loan_models.py").write_text("""
from pathlib import Path
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
import team.rates

def inputs(rows):
    scale = float(Path(__file__).with_name("scale.txt").read_text())
    return rows.assign(ratio=scale * team.rates.ratio(rows))

def build():
    return make_pipeline(FunctionTransformer(inputs), LogisticRegression())
""")
    (tmp_path / "scale.txt").write_text("1")
    write_team(tmp_path)
    table = loans(600).drop(columns="opened").assign(more=np.sin(np.arange(600)).round(3))
    keys = {"design": QUICK | {"threshold": 0.3}}
    candidates = {"m": {"estimator": "loan_models.py:build", "preprocess": "none"}}
    ran = run_command(write_contract(tmp_path, table[:500], candidates=candidates, **keys))
    expected = load_model(ran.folder).predict(table)

    write_team(tmp_path, "-rows.debt")
    del sys.modules["team"], sys.modules["team.rates"], sys.modules["loan_models"]
    assert list(load_model(ran.folder).predict(table)) == list(expected)
    (tmp_path / "next").mkdir()
    champion = {"old": {"model": str(ran.folder / "evidence/model.pkl"), **HELD_OUT}}
    evidence = run(tmp_path / "next", table, candidates=champion).evidence
    rows = evidence.rows.row.to_numpy()[evidence.plan.rows] - 1
    assert list(evidence.predictions["old"].seeds[0].decided) == list(expected[rows])

    (tmp_path / "scale.txt").write_text("2")
    for rows in (table[:500], table):
        night = run(tmp_path, rows, candidates=candidates, options={"nightly": True}, **keys)
        assert "probe rows" in night.report.test.monitoring.unavailable


def packaged(tmp_path, body, columns=("a", "b")):
    (tmp_path / "loan_code.py").write_text(f"import pandas as pd\ndef build(d): return {body}")
    sys.path.append(str(tmp_path))
    rows = pd.DataFrame(np.eye(2, len(columns)), columns=list(columns))
    content = pickle.dumps(LogisticRegression().fit(rows, [0, 1]))
    return Packaged(content, "pickle", [], "loan_code:build", [])


RAW = pd.DataFrame({"a": np.arange(3000.0), "b": np.arange(3000.0) % 7, "c": ["x", "y"] * 1500})
RAW.loc[1234, "b"] = np.nan


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("d.fillna(0).sort_values('b')", []),
        ("d.assign(a=d.a - d.a.mean())", ["a"]),
        ("d.assign(b=d.b.fillna(d.b.median()))", ["b"]),
        ("d.assign(a=d.a.clip(upper=d.a.quantile(0.999)))", ["a"]),
        ("d.assign(a=d.c.astype('category').cat.codes)", ["a"]),
        ("d.assign(b=d.a.shift())", ["b"]),
        ("pd.get_dummies(d).drop(columns='a').rename(columns={'c_x': 'a'})", ["a"]),
    ],
)
def test_an_input_that_depends_on_other_rows_is_found(tmp_path, body, expected):
    assert packaged(tmp_path, body).row_dependence(RAW) == expected


def test_a_column_that_matters_to_one_row_is_kept(tmp_path):
    rows = RAW.assign(fix=(RAW.index == 2) * 1)
    model = packaged(tmp_path, "d.assign(a=d.a + d.get('fix', 0))")
    assert "fix" in model.raw_inputs(rows)["columns"]
    assert model.raw_inputs(RAW)["columns"] == ["a", "b"]


@pytest.mark.slow
def test_a_prepare_that_reads_other_rows_blocks_and_one_that_reads_the_target_fails(tmp_path):
    table = loans()
    joblib.dump(LogisticRegression().fit(table[["debt"]], table.y), tmp_path / "m.joblib")
    (tmp_path / "code.py").write_text(
        "def centred(d): return d[['debt']] - d.debt.mean()\n"
        "def leaky(d): return d.assign(debt=d['y'])\n"
    )
    spec = {"model": "m.joblib", "prepare": "code.py:centred", **HELD_OUT}
    ran = run_command(write_contract(tmp_path, table, candidates={"m": spec}))
    assert (
        ran.status == 3
        and "inputs that depend on other rows" in (ran.folder / "summary.md").read_text()
    )
    accept = [{"check": "row_dependence", "because": "It always gets the whole book."}]
    found = check_of(run(tmp_path, candidates={"m": spec}, accept=accept).report, "row_dependence")
    assert found.status == "accepted" and "'debt'" in found.message
    with pytest.raises(InputError, match="`prepare` fails: KeyError: 'y'"):
        run(tmp_path, candidates={"m": spec | {"prepare": "code.py:leaky"}})


def test_only_imported_modules_are_stored_and_two_versions_keep_apart(tmp_path):
    write_team(tmp_path, "1")
    (tmp_path / "team/__init__.py").write_text("import json, numpy\nfrom . import rates")
    (tmp_path / "team/unused.py").write_text("")
    sys.path.append(str(tmp_path))
    first = own_modules(["team", "pandas"], tmp_path)
    assert [path for path, _ in first.values()] == ["team/__init__.py", "team/rates.py"]
    write_team(tmp_path, "2")
    versions = [StoredModules(first), StoredModules(own_modules(["team"], tmp_path))]
    (tmp_path / "team/rates.py").unlink()
    for stored, expected in zip(versions * 2, [1, 2, 1, 2], strict=True):
        with stored:
            assert importlib.import_module("team").rates.ratio(None) == expected
    assert "team" not in sys.modules


def test_probe_rows_copy_nothing_that_few_people_hold_and_can_still_be_parsed():
    rng = np.random.default_rng(0)
    people = loans(80).assign(
        email=[f"{''.join(rng.choice(list('abcdefgh'), 7))}@example.org" for _ in range(80)],
        plan=["gold", "basic"] * 39 + ["rare", None],
        seen=lambda rows: pd.to_datetime(rows.opened),
        age=rng.integers(20, 90, 80),
    )
    visits = people.loc[people.index.repeat(12)]
    rows = made_up(visits, visits.index.to_numpy())
    assert len(rows) == 128 and list(rows.dtypes) == list(visits.dtypes)
    assert not {*rows.email} & {*people.email} and not {*rows.income} & {*people.income}
    assert set(rows.plan.dropna()) == {"gold", "basic"} and rows.plan.hasnans
    assert pd.to_datetime(rows.opened, format="%Y-%m-%d").notna().all()
    assert rows.age.between(20, 90).all()


def test_probe_rows_leave_out_what_the_model_refuses_and_need_a_steady_model():
    rows, rng = loans()[["income"]], np.random.default_rng(0)
    highest = made_up(rows, None).income.max()

    def choosy(rows):
        return None if rows.income.max() == highest else Output("number", rows.income.to_numpy())

    probes = probe_rows(rows, None, choosy)
    answers = probes.frame(["income"]).income.to_numpy()
    assert len(answers) == 120
    assert probes.difference(Output("number", answers.astype(np.float32))) is None
    assert "1 of its 120" in probes.difference(Output("number", answers + np.eye(120)[0] / 1000))
    assert probe_rows(rows, None, lambda rows: Output("number", rng.random(len(rows)))) is None


@pytest.mark.parametrize(
    ("params", "code", "expected"),
    [
        ({"api_key": "hunter2hunter2"}, "", ["params.api_key"]),
        ({"client": {"password": "hunter2"}}, "", ["params.client.password"]),
        ({"source": "postgresql://ann:hunter2@db/x"}, "", ["params.source"]),
        ({"api_key": "${KEY}", "prompt": "Is it spam?", "pad_token": "[PAD]"}, "", []),
        ({}, "import os\nTOKEN = 'hunter2hunter2'", ["m.py, line 2"]),
        ({}, "connect(user='ann', password='hunter2')", ["m.py, line 1"]),
        ({}, "token = os.environ['TOKEN']\nsort_key = 'income'\nURL = 'https://a.org/b'", []),
    ],
)
def test_typed_secrets_are_found(params, code, expected):
    spec = CandidateSpec(estimator="m.py:build", params=params)
    spec = spec.model_copy(update={"params": published_params(params, spec)})
    assert not expected or code or WITHHELD in repr(spec.params)
    assert typed_secrets(spec, pickle.dumps(params), {"m.py": code}) == expected


@pytest.mark.parametrize(
    ("release", "warns"), [("format-1-fitted", True), ("format-2-trained", False)]
)
def test_the_gate_says_what_an_older_signature_does_not_cover(tmp_path, release, warns):
    home = shutil.copytree(STORED / release, tmp_path / "home", symlinks=True)  # the gate writes
    gate = ("--require-approval", "--trust", home / "signer.pem", "--allow-shared-key")
    ran = faircmp("predict", home / "report", home / "later.csv", "-o", tmp_path / "p.csv", *gate)
    if "scikit-learn" in ran.stderr:
        pytest.skip("another version of scikit-learn stored the model")
    assert ran.exit_code == 0, ran.output
    assert ("No signature covers evidence/model.pkl" in ran.stderr) == warns
