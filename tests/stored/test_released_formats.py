"""What a release stored still opens. Each folder here was written once, and is never rewritten."""

import json
import pickle
import shutil
import sys
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest
from pypdf import PdfReader
from support import runs
from support.approval import faircmp, result_of

RELEASED = sorted(Path(__file__).parent.glob("format-*"))
WITH_A_MODEL = [folder for folder in RELEASED if (folder / "faircmp-frozen").is_dir()]
BARE_PIPELINES = [folder for folder in WITH_A_MODEL if folder.name.startswith("format-1")]


@pytest.fixture(params=RELEASED, ids=lambda folder: folder.name)
def stored(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "stored", symlinks=True))
    monkeypatch.delitem(sys.modules, "models", raising=False)
    same_library = result_of(Path("report"))["environment"]["versions"]["scikit-learn"]
    return version("scikit-learn") == same_library or request.param not in WITH_A_MODEL


@pytest.fixture
def refittable(stored):
    if not stored:
        pytest.skip("another scikit-learn need not load this model, nor fit the same one")


def test_a_signed_run_is_still_approved(stored):
    faircmp("verify", "report", "--trust", "signer.pem", "--require-approval")
    faircmp("diff", "report", "report/report.pdf")


def test_its_result_renders_and_is_embedded_unchanged(stored):
    content = Path("report/result.json").read_bytes()
    faircmp("render", "report")
    assert PdfReader("report/report.pdf").attachments["result.json"] == [content]
    faircmp("verify", "report")


def test_its_ledger_still_knows_the_rows_and_the_opening(refittable, without_documents):
    # Its chosen family now sees the blanks, so the comparison is another design.
    is_refitted = "blanks" in result_of(Path("report"))["title"]
    faircmp("run", "contract.yaml", "-o", "again", "--format", "html", status=3 * is_refitted)
    before, now = result_of(Path("report")), result_of(Path("again"))
    assert now["test"]["history"] == before["test"]["history"]
    assert now["digests"]["data"] == before["digests"]["data"]
    chosen, primary = before["decision"]["selected"], before["decision"]["primary"]
    tested = before["test"]["metrics"][chosen][primary]["score"]
    if is_refitted:
        assert (now["test"]["closed_because"], now["test"]["changed"]) == ("changed", ["design"])
        assert now["test"]["earlier"]["score"]["score"] == tested
    else:
        assert now["test"]["metrics"][chosen][primary]["score"] == pytest.approx(tested, abs=1e-12)
    Path("other.yaml").write_text(Path("contract.yaml").read_text().replace("0.01", "0.02"))
    faircmp("run", "other.yaml", "-o", "other", "--format", "html", status=3)
    assert result_of(Path("other"))["test"]["closed_because"] == "changed"


@pytest.mark.parametrize("stored", RELEASED[:1], indirect=True, ids=lambda folder: folder.name)
def test_its_history_carries_on(stored, without_documents):
    (first,) = Path("history/runs").iterdir()
    Path("rows.csv").write_text("".join(Path("rows.csv").read_text().splitlines(True)[:-5]))
    faircmp("nightly", "contract.yaml", "--history", "history")
    latest = json.loads(Path("history/latest/result.json").read_text())
    assert latest["changes"]["since_fingerprint"] == result_of(first)["fingerprint"]
    assert first.name in Path("history/index.html").read_text()


@pytest.mark.parametrize("stored", BARE_PIPELINES, indirect=True, ids=lambda folder: folder.name)
def test_its_model_loads_and_gives_its_stored_predictions(refittable, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    model = pickle.loads(Path("report/evidence/model.pkl").read_bytes())
    sides = pd.read_parquet("report/evidence/rows.parquet")
    rows = pd.read_csv("rows.csv", parse_dates=["since"]).iloc[sides.row[sides.set == "test"] - 1]
    features = rows[["a", "b", "plan", "since"]]
    stored = pd.read_parquet("report/evidence/test_predictions.parquet")
    if "boosting/seed 1/score 0" in stored:
        found, expected = model.predict_proba(features)[:, 1], stored["boosting/seed 1/score 0"]
    else:
        found, expected = model.predict(features), stored["ours/seed 1/decided"]
    assert found == pytest.approx(expected.to_numpy())


def test_a_new_model_names_none_of_our_modules(tmp_path):
    table = runs.binary_table().assign(since=pd.date_range("2020-01-01", periods=240)[::-1])
    model = runs.run(tmp_path, table, design=runs.QUICK, candidates=["boosting"]).evidence.model
    assert b"date_parts" in model
    assert b"faircmp_report." not in model


@pytest.mark.parametrize("stored", WITH_A_MODEL, indirect=True, ids=lambda folder: folder.name)
def test_its_approved_model_predicts_raw_rows_as_on_the_test_set(refittable):
    signed = result_of(Path("report"))
    sides = pd.read_parquet("report/evidence/rows.parquet")
    stored = pd.read_parquet("report/evidence/test_predictions.parquet")
    # A signature of format 1 does not cover the model.
    approval = ["--require-approval"] * (signed["format"] > 1)
    faircmp("predict", "report", "rows.csv", "-o", "out.csv", "--trust", "signer.pem", *approval)
    scored = pd.read_csv("out.csv").iloc[sides.row[sides.set == "test"] - 1]
    seed = f"{signed['decision']['selected']}/seed 1"
    if signed["contract"]["data"]["task"] == "regression":
        assert list(scored.prediction) == pytest.approx(list(stored[f"{seed}/decided"]))
    else:
        assert list(scored.probability) == pytest.approx(list(stored[f"{seed}/score 0"]))
        assert list(scored.prediction == "left") == list(stored[f"{seed}/decided"] == 1)
