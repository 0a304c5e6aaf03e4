"""No secret and no personal value reaches a file that is safe to attach."""

import pickle
import warnings

import numpy as np
import pytest
from support.runs import QUICK, binary_table, report_of, run_command, write_contract

from faircmp_report.candidates.fitting.redaction import public_error, public_warning
from faircmp_report.contract import load_contract
from faircmp_report.contract.candidates import CandidateSpec
from faircmp_report.contract.environment import expanded, masked
from faircmp_report.contract.secrets import WITHHELD, published_params, published_prose
from faircmp_report.utils.errors import InputError

MODELS = """
import warnings
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression

class Api(BaseEstimator):
    def __init__(self, token=None, url=None, extra=None, mode=None):
        self.token, self.url, self.extra, self.mode = token, url, extra, mode
    def fit(self, X, y):
        assert self.token.startswith("fromenv")
        warnings.warn(f"slow answer from {self.url} with {self.token[2:]}")
        self.model = LogisticRegression().fit(X[["a", "b"]], y)
        self.classes_ = self.model.classes_
        return self
    def predict_proba(self, X):
        return self.model.predict_proba(X[["a", "b"]])

class Lookup(Api):
    def fit(self, X, y):
        return {}[X["shop"].iloc[0].lower()[:-1] + self.token]
"""
OWN = CandidateSpec(estimator="models.py:Api")


def api(word):
    params = {"token": "${TOKEN}", "url": f"postgresql://bob:{word}@db/x", "mode": "fast"}
    search = {"extra": [{"p": word}, {"p": [word + "2"]}]}
    return {"estimator": "models.py:Api", "preprocess": "none", "params": params, "search": search}


def test_a_run_publishes_no_secret_and_a_rotation_changes_nothing(tmp_path, monkeypatch):
    (tmp_path / "models.py").write_text(MODELS)
    frame = binary_table().assign(
        shop=[f"CANARY{n % 60}" for n in range(240)],
        region=np.resize(["north", "south", "west"], 240),
        score=np.random.default_rng(0).random(240),
    )
    lookup = {
        "estimator": "models.py:Lookup",
        "preprocess": "none",
        "params": {"token": "${TOKEN}"},
    }
    old = {"column": "score", "declared": {"runtime": "https://bob:canary@host/v1?key=canary"}}
    where = {"shop": {"not": ["CANARY7"]}, "region": {"not": ["west"]}, "a": {"from": -9}}

    def ran(token, typed, *options):
        monkeypatch.setenv("TOKEN", token)
        candidates = {"api": api(typed), "lookup": lookup, "old": old}
        design = QUICK | {"budget": 2, "inner_folds": 2}
        contract = write_contract(
            tmp_path, frame, data={"where": where}, design=design, candidates=candidates
        )
        return run_command(contract, "--jobs", 1, *options)

    first = ran("fromenv-one", "canary")
    result = first.result
    for name in ("report.html", "result.json", "summary.md", "contract.resolved.yaml"):
        assert "canary" not in (first.folder / name).read_text().lower(), name
    assert result["test"]["status"] == "opened"
    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        assert b"omenv-one" not in path.read_bytes(), path
    assert ("canary" in first.stderr, "fromenv" in first.stderr) == (True, False)
    shown = result["candidates"]["api"]["training"]
    assert (shown["params"]["token"], shown["params"]["mode"]) == ("${TOKEN}", "fast")
    assert shown["warnings"] == ["UserWarning: slow answer from … with …"]
    assert result["candidates"]["lookup"]["reason"] == "KeyError"
    kept = result["contract"]["data"]["where"]
    assert (kept["region"]["not"], kept["a"]["from"]) == (["west"], "-9")

    second = ran("fromenv-two", "rotated").result
    assert second["digests"]["contract"] == result["digests"]["contract"]
    assert (second["test"]["status"], second["test"]["openings"]) == ("opened", 1)


def test_a_candidates_where_shows_no_rare_value(tmp_path):
    frame = binary_table().assign(id=[f"r{n}" for n in range(240)])
    scores = frame[["id"]].assign(p=np.linspace(0, 1, 240), rater="CANARY@x.org")
    scores.to_csv(tmp_path / "p.csv", index=False)
    spec = {"file": "p.csv", "column": "p", "where": {"rater": "CANARY@x.org"}}
    report = report_of(tmp_path, frame, data={"id": "id"}, candidates={"m": spec})
    assert report.candidates["m"].status == "ok"
    assert "CANARY" not in report.model_dump_json()


@pytest.mark.parametrize("value", ["${UNSET_HERE}", ["a", {"b": "x${UNSET_HERE}"}], WITHHELD])
def test_a_missing_value_is_an_error_at_its_key(tmp_path, value):
    with pytest.raises(InputError, match=r"candidates\.logistic\.params\.solver"):
        report_of(tmp_path, binary_table(), candidates={"logistic": {"params": {"solver": value}}})


def test_an_unquoted_reference_in_braces_is_explained(tmp_path):
    (tmp_path / "c.yaml").write_text("candidates: {m: {params: {token: ${TOKEN}}}}")
    with pytest.raises(InputError, match=r"\$\{NAME\}"):
        load_contract(tmp_path / "c.yaml")


def test_a_pickle_reads_the_variable_anew_and_messages_are_masked(monkeypatch):
    monkeypatch.setenv("DB", "sql://bob:Pa%2Fss@db")
    value = expanded({"to": ["${DB}/x", "$${DB}"]})
    assert value == {"to": ["sql://bob:Pa%2Fss@db/x", "${DB}"]}
    assert masked("refused pa/ss") == "refused ${DB}"
    stored = pickle.dumps(value)
    monkeypatch.setenv("DB", "another")
    assert pickle.loads(stored)["to"][0] == "another/x"


def test_only_known_options_and_plain_numbers_are_shown():
    shown = {
        "clf__solver": "lbfgs", "objective": "binary:logistic", "model_id": "gpt-4o-mini",
        "max_tokens": 100, "class_weight": {"yes": 2}, "depth": None, "limit": ".inf",
    }  # fmt: skip
    assert published_params(shown, OWN) == shown
    hidden = {
        "x": "swordfish", "pin": 1234, "dbPassword": 123456, "key_file": "a.pem",
        "model": "https://host/a", "mode": "a8Fk2Lq9Zx7Bn4Tw", "map": {"bob@x.org": 1},
    }  # fmt: skip
    assert set(published_params(hidden, OWN).values()) == {WITHHELD}


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("AdamW, lr=3e-4, token dropout, EfficientNetB0, best recall@10", None),
        ("s3://bucket/run/last.ckpt?sig=abc", "s3://bucket/…/last.ckpt"),
        ("mysql://bob:p@ss/w@db", "mysql://db"),
        ("Server=db;Pwd=fish", f"Server=db;Pwd={WITHHELD}"),
        ("Authorization: Bearer fish", f"Authorization: Bearer {WITHHELD}"),
        ("called with a8Fk2Lq9Zx7Bn4Tw", f"called with {WITHHELD}"),
    ],
)
def test_declared_text_keeps_its_plain_words(typed, shown):
    assert published_prose(typed) == (shown or typed)


def test_a_message_keeps_only_the_words_of_its_source():
    cell = "Ashford-12"

    def named():
        message = "no town %s here" % cell[::-1]  # noqa: UP031
        raise LookupError(message)

    def computed():
        raise ValueError(cell.upper())

    reasons = []
    for action in (named, computed, lambda: int(cell.split("-")[0])):
        with pytest.raises((LookupError, ValueError)) as caught:
            action()
        reasons.append(public_error(caught.value))
    assert reasons == [
        "LookupError: no town … here",
        "ValueError",
        "ValueError: invalid literal for int()",
    ]
    with warnings.catch_warnings(record=True, action="always") as caught:
        warnings.warn("unknown " + cell.lower(), stacklevel=1)
    assert public_warning(caught[0]) == "UserWarning: unknown …"
