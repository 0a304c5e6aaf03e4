"""No file that is safe to attach names a person, or gives a figure for a few of them."""

import io
import sqlite3
import zipfile
from contextlib import closing

import joblib
import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from support.runs import faircmp, write_contract

from faircmp_report import disclosure
from faircmp_report.contract.query_text import compared_values, is_same_query, without_values
from faircmp_report.result import read_report
from faircmp_report.table.columns import quantiles

CANARIES = ("canary", "77777", "86421")
QUERY = """select * from visits -- without Mrs Canary
where email <> 'canary0@example.org' and village not in ('canary1', "canary2")
and ward <> 'east' and phone > 77777000 and a between -9 and 9.5"""


def visits(seed):
    """120 patients with 10 visits each. Every planted value moves the outcome."""
    rng, who = np.random.default_rng(seed), np.repeat(np.arange(120), 10)
    a, doctor = rng.normal(size=len(who)).round(3), who % 4
    risk = a + 1.5 * (doctor == 0) + 3 * (who < 8) + (who % 3 == 0) - 1
    return pd.DataFrame(
        {
            "patient": [f"canary-p{n}" for n in who],
            "email": [f"canary{n}@example.org" for n in who],
            "contact": [f"canary{n % 2}@example.org" for n in who],
            "doctor": [f"Dr Canary {'ABCD'[n]}" for n in doctor],
            "village": [f"canary{n // 4}" if n < 8 else f"large{n % 2}" for n in who],
            "faith": ["canary" if n < 5 else "ab"[n % 2] for n in who],
            "ward": np.array(["north", "south", "east"])[who % 3],
            "phone": 77777001 + who % 7 * 3,
            "dose": np.where(who < 7, 86421.0, rng.normal(size=len(who)).round(2)),
            "a": a,
            "y": (risk + rng.logistic(size=len(who)) > 0).astype(int),
        }
    )


def texts_of(path):
    content = path.read_bytes()
    if path.suffix == ".pdf":
        pdf = PdfReader(io.BytesIO(content))
        files = [each.decode() for found in pdf.attachments.values() for each in found]
        return [*(page.extract_text() for page in pdf.pages), *files]
    if path.suffix == ".docx":
        with zipfile.ZipFile(path) as file:
            return [file.read(name).decode() for name in file.namelist() if name.endswith(".xml")]
    return [content.decode()]


def ran(folder, formats, **sections):
    options = ["--format", ",".join(formats)]
    contract = write_contract(folder, **sections)
    done = faircmp("run", contract, "-o", folder / "out", "--jobs", 1, "-q", *options)
    assert done.exit_code in (0, 3), done.output
    files = [path for path in (folder / "out").iterdir() if path.is_file()]
    assert len(files) >= 4 + len(formats)
    for path in files:
        for text in texts_of(path):
            # A long fraction, a digest or a font may hold the digits by chance.
            words = text.lower().replace(",", "").replace('"', " ").replace(">", " ").split()
            found = [w for w in words if "canary" in w or w.startswith(CANARIES[1:])]
            assert not found, (path.name, found[:3])
    assert faircmp("verify", folder / "out").exit_code == 0
    return read_report(folder / "out")


@pytest.mark.parametrize(
    ("seed", "formats"),
    [(0, ["html"]), pytest.param(1, ["html", "pdf", "docx"], marks=pytest.mark.slow)],
)
def test_no_planted_value_reaches_a_file_that_is_safe_to_attach(tmp_path, seed, formats):
    data = {
        "unit": "patient",
        "strata": ["doctor", "village", "patient"],
        "protected": ["faith"],
        "where": {"village": {"not": ["canary1"]}},
    }
    tree = {"estimator": "sklearn.tree:DecisionTreeClassifier", "params": {"max_depth": 4}}
    report = ran(
        tmp_path,
        formats,
        frame=visits(seed),
        data=data,
        design={"folds": 3, "repeats": 1, "budget": 1},
        candidates={"logistic": {}, "tree": tree},
    )
    # What names nobody is still there.
    logistic = report.candidates["logistic"]
    assert {"a", "ward"} <= {each.column for each in logistic.terms.coefficients}
    assert report.data.distributions["ward"].levels.keys() == {"north", "south", "east"}
    assert [*logistic.strata["doctor"]] == [f"(withheld {n})" for n in (1, 2, 3, 4)]
    assert all(each.metrics for each in logistic.strata["doctor"].values())
    assert [*logistic.strata["village"]] == ["large0", "large1", "(too small to name)"]
    assert logistic.groups["faith"].levels.keys() == {"a", "b"}


def test_nor_does_one_from_a_query_or_a_trained_model(tmp_path):
    pytest.importorskip("sqlalchemy")
    with closing(sqlite3.connect(tmp_path / "d.db")) as database:
        visits(2).to_sql("visits", database, index=False)
    levels = ["patient", "doctor", "village"]
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), levels), ("passthrough", ["a"])
    )
    training = visits(3)
    model = make_pipeline(columns, LogisticRegression()).fit(training[[*levels, "a"]], training.y)
    joblib.dump(model, tmp_path / "m.joblib")
    report = ran(
        tmp_path,
        ["html"],
        data={"path": "d.db", "query": QUERY.replace("<> 'east'", "= 'north'"), "unit": "patient"},
        candidates={"m": {"model": "m.joblib", "declared": {"held_out": True}}},
    )
    assert "a" in report.candidates["m"].effects
    assert report.contract.data.query.endswith(
        "ward = 'north' and phone > (withheld) and a between -9 and 9.5"
    )


@pytest.mark.parametrize(
    ("query", "published"),
    [
        ("where t.name = 'O''Neil' limit 50000", "where t.name = (withheld) limit 50000"),
        ("where name = 'O\\'Neil' or x = 1", "where name = (withheld) or x = 1"),
        ("where 'Jo' = lower(name)", "where (withheld) = lower(name)"),
        ("where n in (123456, $$Jo$$)", "where n in ((withheld), (withheld))"),
        (
            "where d >= date '2026-01-01' /* Jo's */",
            "where d >= date '2026-01-01' /* (withheld) */",
        ),
        ("where d = '1980-02-03' and s <> ''", "where d = (withheld) and s <> ''"),
        ('select "a" from t2 on "t"."a" = "u"."a"', 'select "a" from t2 on "t"."a" = "u"."a"'),
    ],
)
def test_a_query_keeps_only_its_measures(query, published):
    measures = {each[:2] for each in compared_values(query) if each.is_measure}
    assert without_values(query, lambda *each: each in measures) == published
    assert is_same_query(query, published) == (query != published)
    assert not is_same_query(query + " or 1", published)


def test_personal_columns_are_told_by_name():
    personal = "email PhoneNumber first_name doctor birth_date date_of_birth store_id store_owner"
    others = "age product_name country_of_birth years_at_address checking_account PhoneService"
    assert all(map(disclosure.is_personal, personal.split()))
    assert not any(map(disclosure.is_personal, others.split()))
    assert disclosure.may_name("student", "Yes")


@pytest.mark.parametrize("units", [3, 12, 200])
def test_both_forms_of_the_rule_count_as_a_set_does(units):
    rng = np.random.default_rng(units)
    group, codes = rng.integers(units, size=400), rng.geometric(0.15, 400) - 2
    expected = [
        code
        for code in range(codes.max() + 1)
        if (codes == code).sum() >= 10 and len({*group[codes == code]}) >= min(10, len({*group}))
    ]
    assert disclosure.large_levels(codes, group) == expected != []
    assert [
        c for c in range(codes.max() + 1) if disclosure.is_enough(codes == c, group)
    ] == expected


def test_a_quantile_has_ten_units_on_each_side():
    group = np.repeat(np.arange(50), 20)
    assert [*quantiles(1.0 * group, (0.05, 0.25, 0.95), None)] == [0.05, 0.25, 0.95]
    assert [*quantiles(1.0 * group, (0.05, 0.25, 0.95), group)] == [0.25]
