import json
import textwrap

import jsonschema
import pytest
from support.runs import faircmp

from faircmp_report.contract import load_contract
from faircmp_report.contract.canonical import canonical
from faircmp_report.contract.yaml_text import to_yaml
from faircmp_report.utils.digest import digest
from faircmp_report.utils.errors import InputError

HEAD = "data:\n  path: t.csv\n  target: y\n"
EVERY_KEY = """\
title: "Größe: <b>"
data:
  path: churn.csv
  read: {sheet: Data, separator: ";", decimal: ",", header: false, missing: ["?", null]}
  target: Churn
  positive: yes
  where: {kind: [contract], region: {not: [007]}, day: {from: 2026-01-01}}
  strata: channel
design: {test: 20%, threshold: {tune: F1}, class_weight: balanced, training_seeds: [1, 2]}
metrics: {primary: ROC_AUC, margin: 1%, aggregate: {equal: channel}, value: {flagged: -100}}
deployment: {notes: {feature freshness: 5 s}}
baseline: {constant: 25}
candidates:
  logistic:
  forest: {params: {max_depth: None, max_features: 1e-1}, search: {min_samples_leaf: [1, 5]}}
  svm: {family: svm, search: {C: {from: 1e-3, to: 10, log: true}, gamma: [scale, "0.1"]}}
  net: {columns: [s0, s1], declared: {trials: 12, checkpoint: lowest loss}}
constraints:
  - {metric: recall, in: {band: 010}, max_loss: 0.02}
  - {rating: interpretability, min: medium}
  - {requirement: Gives reasons, met_by: []}
decision: {criteria: {roc_auc: {weight: 35, worst: 0.5, best: 1}, f1: 15}}
goals: {screening: {primary: precision, constraints: []}}
accept: [{check: target_leak, columns: [flag], because: It is known.}]
"""


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "c.yaml").write_bytes(textwrap.dedent(text).encode(encoding))
    return load_contract(tmp_path / "c.yaml").contract


def test_labels_stay_as_typed_and_parameters_are_numbers(tmp_path):
    contract = load(tmp_path, EVERY_KEY)
    assert contract.data.positive == "yes"
    assert contract.data.read.missing == ["?", "null"]
    assert contract.data.where["region"].excluded == ["007"]
    assert contract.constraints[0].stratum == ("band", "010")
    assert contract.design.test == 0.2
    assert contract.candidates["logistic"].family == "logistic"
    assert contract.candidates["forest"].params == {"max_depth": None, "max_features": 0.1}
    assert contract.candidates["svm"].search["C"].start == 0.001
    assert contract.candidates["svm"].search["gamma"].values == ["scale", "0.1"]
    assert contract.goals["screening"].constraints == []


def test_a_written_contract_reads_back_the_same(tmp_path):
    contract = load(tmp_path, EVERY_KEY)
    assert load(tmp_path, to_yaml(contract)) == contract


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_a_contract_saved_on_windows_is_the_same(tmp_path, encoding, line_end):
    saved = load(tmp_path, EVERY_KEY.replace("\n", line_end), encoding)
    assert saved == load(tmp_path, EVERY_KEY)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (HEAD + "design:\n  fold: 5\n", ["line 5", "'fold'", "'folds'"]),
        ("data:\n  path: t.csv\n  traget: y\n", ["line 3", "'target'"]),
        (HEAD + "candidates:\n  a: {family: knn, parms: {}}\n", ["line 5", "'params'"]),
        (HEAD + "constraints:\n- {metric: f1, mni: 1}\n", ["line 5", "'min'"]),
        (HEAD + "design:\n  threshold: {tuen: f1}\n", ["line 5", "'tune'"]),
        (HEAD + "  target: z\n", ["line 4", "repeated", "line 3"]),
        (HEAD + "  positive: >50K\n", ["line 4", '">50K"']),
        (HEAD + "design: {folds: many}\n", ["line 4", "design.folds", "'many'"]),
        (HEAD + "design: {test: 20}\n", ["line 4", "design.test"]),
        (HEAD + "candidates:\n  a: {family: forrest}\n", ["line 5", "'forest'", "'forrest'"]),
        (HEAD + "candidates:\n  a: {family: knn, column: p}\n", ["line 5", "candidates.a"]),
        (HEAD + "constraints:\n- {metric: f1}\n", ["line 5", "`min`", "`max`"]),
        (HEAD + "metrics: {margin: .nan}\n", ["line 4", "margin"]),
        ("data:\n\tpath: t.csv\n", ["line 2", "spaces"]),
        ("data: {path: t.csv}\n", ["data.target"]),
        ("a,b,y\n1,2,3\n", ["--target"]),
        ("", ["c.yaml"]),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, text, expected):
    with pytest.raises(InputError) as raised:
        load(tmp_path, text)
    for part in expected:
        assert part in str(raised.value)


@pytest.mark.parametrize(
    "text",
    [
        "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
        + "".join(f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]\n" for i in range(1, 12)),
        "conditions: &loop [*loop]\n",
        "# " + "x" * 1_000_001,
        "candidates:\n" + "".join(f"  m{i}: {{family: knn}}\n" for i in range(51)),
    ],
    ids=["aliases", "loop", "bytes", "candidates"],
)
def test_a_contract_past_a_limit_is_refused(tmp_path, text):
    with pytest.raises(InputError, match="limit"):
        load(tmp_path, HEAD + text)


def test_the_schema_takes_what_the_loader_takes_and_refuses_a_stray_key(tmp_path):
    schema = json.loads(faircmp("schema", "contract").stdout)
    written = {
        "data": {"path": "t.csv", "target": "y", "where": {"kind": ["a"]}, "strata": "channel"},
        "design": {"threshold": {"tune": "f1"}, "test": "test.csv"},
        "metrics": {"margin": "1%", "aggregate": "pooled"},
        "baseline": {"constant": 25},
        "candidates": ["logistic", "knn"],
        "decision": {"criteria": {"f1": 15}},
    }
    assert load_contract(written).contract.baseline.constant == "25"
    jsonschema.validate(written, schema)
    jsonschema.validate(load(tmp_path, EVERY_KEY).model_dump(mode="json"), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(written | {"desing": {}}, schema)


def test_a_contract_hashes_alike_once_stored_and_read_back():
    contract = load_contract({"data": {"path": "t.csv", "target": "y"}}).contract
    again = type(contract).model_validate_json(contract.model_dump_json())
    assert digest(canonical(contract)) == digest(canonical(again))
