import numpy as np
import pandas as pd
import pytest
from support.tables import (
    cells,
    check_reading,
    excluded,
    finding,
    load,
    noisy_table,
    resolved,
    roles,
)

from faircmp_report.reading.labels import encode_labels, find_label
from faircmp_report.utils.errors import InputError


def with_target(values):
    return pd.DataFrame({"x": np.sqrt(np.arange(len(values)) + 2), "y": values})


@pytest.mark.parametrize(
    ("values", "task", "classes"),
    [
        ([10, 20, 30, 40], "regression", ()),
        (list(range(40)) * 5, "regression", ()),
        ([0.5, 1.5, 2.5] * 9, "regression", ()),
        (["$10", "$20", "$35"], "regression", ()),
        (["36 months", "36 months", "60 months"], "binary", ("36 months", "60 months")),
        ([9, 10, 11] * 3, "multiclass", ("9", "10", "11")),
        (["None", "Mild", "Severe"], "multiclass", ("Mild", "None", "Severe")),
        (["NA", "EU", "APAC"], "multiclass", ("APAC", "EU", "NA")),
        ([1.0, 1.0, 0.0], "binary", ("0", "1")),
        (["YES", "YES", "NO"], "binary", ("NO", "YES")),
        (["good", "good", "bad", "NA"], "binary", ("good", "bad")),
    ],
)
def test_the_task_and_the_positive_class_are_inferred(values, task, classes):
    dataset = load(with_target(values))
    assert (dataset.table.targets.task.name, dataset.table.targets.classes) == (task, classes)
    data = resolved(dataset).data
    assert (data.task, data.positive) == (task, classes[1] if task == "binary" else None)


def test_a_typed_positive_class_is_coded_as_one():
    assert load(with_target([0.0, 1.0, 1.0]), positive="0.0").table.targets.truth.tolist() == [
        1,
        0,
        0,
    ]
    assert load(with_target(["a", "B", "B"]), positive="b").table.targets.truth.tolist() == [
        0,
        1,
        1,
    ]


def test_a_doubtful_task_is_said_and_the_contract_settles_it():
    grades = with_target([3, 4, 5] * 5)
    assert finding(check_reading(load(grades)), "task").status == "warning"
    for settled in ({"task": "regression"}, {"sections": {"metrics": {"primary": "mae"}}}):
        dataset = load(grades, **settled)
        assert dataset.table.targets.truth.tolist() == [3.0, 4.0, 5.0] * 5
        assert finding(check_reading(dataset), "task").status == "passed"


@pytest.mark.parametrize(
    ("values", "data", "message"),
    [
        (["a", "a"], {}, "is 'a' in every row"),
        ([None, None], {}, "have no target"),
        (["a", "b", "c"], {"positive": "a"}, "needs two classes"),
        (["a", "b", "c"], {"task": "binary"}, "has 3 values"),
        (["a", "b"], {"task": "regression"}, "not a number: 'a', 'b'"),
        (["good", "bad"], {"positive": "bda"}, "Did you mean 'bad'"),
        (["Yes", "Yes", "yes", "No"], {}, '{"yes": "Yes"}'),
        ([f"c{at}" for at in range(101)], {}, "the limit is 100"),
        (["a", "b"], {"ignore": ["y"]}, "is the target"),
        (["a", "b"], {"ignore": ["x"]}, "no column left"),
        (["a", "b"], {"strata": ["xx"]}, "(?s)data.strata.*Did you mean 'x'"),
    ],
)
def test_a_contract_that_does_not_fit_the_table_is_refused(values, data, message):
    with pytest.raises(InputError, match=message):
        load(with_target(values), **data)


def test_unusable_rows_are_left_out_once_and_counted():
    frame = pd.DataFrame(
        {
            "key": list("abcdefg"),
            "kind": ["staff", *["Contract"] * 6],
            "on": ["2026-01-01", None, None, *["2026-01-02"] * 2, "2026-01-03", "2026-01-02"],
            "w": [1, 1, 1, 0, 2, 3, 1],
            "x": np.arange(7) / 2,
            "y": [None, None, 1.5, 2.5, 3.5, 4.5, 6.5],
        }
    )
    dataset = load(frame, id="key", time="on", weight="w", where={"kind": "contract"})
    assert excluded(dataset) == {
        "are outside the population, by kind": 1,
        "have no target": 1,
        "have no time": 1,
        "have a weight of 0": 1,
    }
    assert dataset.excluded_ids == set("abcd")
    assert dataset.table.numbers.tolist() == [5, 6, 7]
    assert dataset.table.targets.weight.tolist() == [2, 3, 1]
    assert np.diff(dataset.table.targets.time).tolist() == [86400, -86400]
    assert list(dataset.table.features) == ["x"]
    assert finding(check_reading(dataset), "missing_target").status == "warning"


PEOPLE = pd.DataFrame(
    {
        "plan": ["basic", "premium", None, "basic", "premium"],
        "age": [17, 18, 65, 66, None],
        "seen": ["2025-12-31", "2026-01-01", "2026-01-31 23:00", "2026-02-01", None],
        "x": [0.5, 1.5, 2.5, 3.5, 4.5],
        "y": [0.1, 0.2, 0.3, 0.4, 0.5],
    }
)


@pytest.mark.parametrize(
    ("where", "numbers"),
    [
        ({"PLAN": ["premium", "retired"]}, [2, 5]),
        ({"plan": {"not": ["basic"]}}, [2, 3, 5]),
        ({"plan": {"not": [""]}}, [1, 2, 4, 5]),
        ({"age": ["17.0", 66]}, [1, 4]),
        ({"age": {"from": 18, "to": 65}}, [2, 3]),
        ({"seen": {"from": "2026-01-01", "to": "2026-01-31"}}, [2, 3]),
        ({"seen": ["2026-01"]}, [2, 3]),
        ({"seen": {"from": 2026}, "age": {"to": 65}}, [2, 3]),
    ],
)
def test_where_keeps_the_population(where, numbers):
    assert load(PEOPLE, where=where).table.numbers.tolist() == numbers


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"plan": {"not": ["premum"]}}, "Did you mean 'premium'"),
        ({"plan": ["gold"]}, "keeps no row"),
        ({"age": {"from": "adult"}}, "holds numbers"),
        ({"seen": {"from": "01/02/2026"}}, "holds dates"),
    ],
)
def test_a_where_that_cannot_be_meant_is_refused(where, message):
    with pytest.raises(InputError, match=message):
        load(PEOPLE, where=where)


@pytest.mark.parametrize(
    ("key", "values", "message"),
    [
        ("weight", [1, -1, None, 1, 1], "row 2, column 'k': the weight is negative.* in 2 rows"),
        ("id", list("aabbc"), r"(?s)2 ids over 4 rows: 'a', 'b'.*data\.unit.*where"),
        ("id", ["a", None, "b", "c", "d"], "missing in 1 row of the DataFrame, such as row 2"),
        ("unit", ["a", None, None, "b", "b"], "missing in 2 rows"),
        ("time", list("abcde"), "not a date"),
    ],
)
def test_a_faulty_key_column_is_refused(key, values, message):
    with pytest.raises(InputError, match=message):
        load(PEOPLE.assign(k=values), **{key: "k"})


def test_names_are_spelt_as_the_file_has_them():
    frame = PEOPLE.assign(Score=[1, 2, 3, 4, 5], Band=[1.0, 1.0, 2.0, 2.0, None])
    sections = {
        "metrics": {"aggregate": {"equal": "PLAN"}},
        "candidates": {"old": {"column": "score"}, "tree": {}},
        "goals": {"g": {"constraints": [{"metric": "mae", "in": {"band": "2.0"}, "max": 1}]}},
        "accept": [{"check": "target_leak", "columns": ["X"], "because": "Known."}],
    }
    dataset = load(frame, target="Y", ignore=["BAND"], sections=sections)
    contract = dataset.source.contract
    assert (contract.data.target, contract.data.strata) == ("y", ["plan", "Band"])
    assert resolved(dataset).goals["g"].constraints[0].stratum == ("Band", "2")
    assert (contract.candidates["old"].column, contract.accept[0].columns) == ("Score", ["x"])
    assert list(dataset.table.features) == ["plan", "age", "seen", "x"]
    assert roles(dataset)["Score"] == "prediction"
    assert dataset.table.targets.strata["Band"].tolist() == ["1", "1", "2", "2", "(missing)"]


def test_identifiers_are_kept_out_and_measurements_are_not():
    rng = np.random.default_rng(0)
    frame = noisy_table(300).assign(
        n=rng.permutation(300),
        ticket=np.sort(rng.choice(600, 300, replace=False)) + 5000,
        name=[f"person {at}" for at in range(300)],
        customer_id=rng.choice(10**9, 300, replace=False),
        blank=None,
        same=1,
        income=np.sort(rng.choice(10**6, 300, replace=False)),
        dose=np.arange(300) * 5,
        year=np.arange(1700, 2000),
        paid=rng.choice(10**6, 300, replace=False),
        flag=[1, None] * 150,
    )
    dataset = load(frame)
    assert list(dataset.table.features) == ["a", "b", "income", "dose", "year", "paid", "flag"]
    assert dataset.table.counters == ("n", "ticket")
    assert finding(check_reading(dataset), "identifiers").columns == [
        "n",
        "ticket",
        "name",
        "customer_id",
    ]
    assert finding(check_reading(dataset), "constant_columns").columns == ["blank", "same"]
    insisted = load(frame, categorical=["name"], read={"numeric": ["n"]})
    assert {"n", "name"} <= set(insisted.table.features)


def test_a_tiny_table_or_a_lone_feature_is_no_counter():
    tiny = pd.DataFrame({"x": [1, 2, 3, 4], "city": list("abcd"), "y": [10, 20, 30, 40]})
    assert list(load(tiny).table.features) == ["x", "city"]
    assert list(load(pd.DataFrame({"x": range(50), "y": range(50)})).table.features) == ["x"]


@pytest.mark.parametrize("copied", [20, 400])
def test_copies_share_a_group_whatever_the_row_order(copied):
    originals = np.concatenate([np.arange(200), np.arange(copied) % 200])
    frame = noisy_table().take(originals)
    dataset = load(frame)
    group = dataset.table.targets.group
    assert (dataset.table.grouped_by, len(dataset.table)) == ("copies", 200 + copied)
    assert len(set(group)) == 200
    assert (group == group[originals]).all()
    assert (load(frame[::-1]).table.targets.group[::-1] == group).all()
    assert f"in {copied} rows" in finding(check_reading(dataset), "copied_rows").message


def test_rows_that_repeat_by_nature_are_not_grouped():
    frame = noisy_table(400).assign(a=lambda rows: rows.a.round(), b=lambda rows: rows.b.round())
    dataset = load(frame)
    assert dataset.table.targets.group is None
    assert finding(check_reading(dataset), "copied_rows").status == "passed"


def test_units_keep_their_rows_and_their_copies_together():
    frame = noisy_table().assign(person=[f"p{at // 2}" for at in range(200)])
    frame.loc[[10, 20, 30], ["a", "b"]] = frame.loc[0, ["a", "b"]].to_numpy()
    frame.loc[[198, 100], "person"] = None
    dataset = load(frame, unit="person")
    group = dataset.table.targets.group
    assert dataset.table.grouped_by == "unit"
    assert np.flatnonzero(group == group[0]).tolist() == [0, 1, 10, 11, 20, 21, 30, 31]
    assert np.flatnonzero(group == group[100]).tolist() == [100, 198]
    assert finding(check_reading(dataset), "missing_unit").status == "warning"


LONG = pd.DataFrame(
    {
        "case": list("aabbcc"),
        "model": ["old", "new"] * 3,
        "p": [0.1, 0.2, 0.7, 0.8, 0.4, 0.5],
        "y": [0, 0, 1, 1, 0, 0],
    }
)
BY_MODEL = {"candidates": {m: {"column": "p", "where": {"model": m}} for m in ("old", "new")}}


def test_long_form_keeps_one_row_for_each_case():
    dataset = load(LONG, id="case", sections=BY_MODEL)
    assert cells(dataset.table.frame["case"]) == ["a", "b", "c"]
    assert excluded(dataset) == {"repeat a case for another model or seed": 3}
    assert dataset.excluded_ids == set()
    assert dataset.table.features.shape == (3, 0)


def test_long_form_needs_an_id_whose_rows_agree():
    with pytest.raises(InputError, match=r"data\.id: is needed"):
        load(LONG, sections=BY_MODEL)
    with pytest.raises(InputError, match=r"agree on 'y'.* 1 id where they differ: 'c'"):
        load(LONG.assign(y=[0, 0, 1, 1, 0, 1]), id="case", sections=BY_MODEL)
    unfiltered = {"candidates": BY_MODEL["candidates"] | {"both": {"column": "p"}}}
    with pytest.raises(InputError, match="agree on 'p'"):
        load(LONG, id="case", sections=unfiltered)


def test_labels_match_as_numbers_or_in_any_case():
    assert encode_labels(pd.Series([1.0, 0.0, np.nan, 2.0]), ["0", "1"]).tolist() == [1, 0, -1, -1]
    assert encode_labels(pd.Series(["YES", None, "no"]), ["no", "Yes"]).tolist() == [1, -1, 0]
    assert find_label("1.0", ["0", "1"]) == "1"
    assert find_label("ab", ["Ab", "aB"]) is None
    assert find_label("Ab", ["Ab", "aB"]) == "Ab"
