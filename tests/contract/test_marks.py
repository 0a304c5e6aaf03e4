from typing import Annotated

import pandas as pd
import pytest
from support.tables import load

from faircmp_report.contract import ResolvedContract, load_contract
from faircmp_report.contract.fields import Record, parse_number
from faircmp_report.contract.marks import Mark, marked, rewritten
from faircmp_report.validation.resolution import resolve

TABLE = pd.DataFrame({"Id": range(6), "X": [1.5, 2, 4, 3, 9, 7], "P": 0.5, "y": [0, 1] * 3})


class Part(Record):
    path: Annotated[str | None, Mark.FILE] = None
    name: str = ""


class Whole(Record):
    parts: dict[str, list[Part]]


def test_a_marked_key_is_found_and_rewritten_at_any_depth():
    whole = Whole(parts={"north": [Part(name="a"), Part(path="b.csv", name="b")]})
    assert [(each.key, each.value) for each in marked(whole, Mark.FILE)] == [
        ("parts.north.1.path", "b.csv")
    ]
    upper = rewritten(whole, {Mark.FILE: lambda found: found.value.upper()})
    assert upper == Whole(parts={"north": [Part(name="a"), Part(path="B.CSV", name="b")]})


def test_every_file_that_a_run_reads_is_marked():
    contract = {
        "data": {"path": "a", "target": "y", "recent": "b"},
        "design": {"test": "c", "ledger": "written", "cache": "written"},
        "candidates": {"m": {"column": "p", "file": "d", "trained_on": {"ids": "e"}}},
        "document": {"logo": "f", "templates": "g"},
    }
    found = marked(load_contract(contract).contract, Mark.FILE)
    assert [each.value for each in found] == list("abcdefg")


def test_columns_of_a_candidates_own_file_are_not_looked_for_in_the_table():
    candidates = {
        "here": {"columns": ["p", "p"]},
        "there": {"column": "q", "file": "q.csv", "read": {"numeric": "q"}, "where": {"m": "a"}},
    }
    contract = load(TABLE, ignore=["x", "X"], sections={"candidates": candidates}).source.contract
    assert (contract.data.ignore, contract.candidates["here"].columns) == (["X"], ["P", "P"])
    assert contract.candidates["there"].column == "q"


def test_only_resolution_fills_the_contract_in():
    dataset = load(TABLE, sections={"design": {"threshold": {"top": 2}}})
    whole = dataset.table.targets
    resolved = resolve(dataset.source, whole.take([0, 1, 2, 3]), folded=True, whole=whole)
    assert isinstance(resolved, ResolvedContract)
    assert (resolved.contract.data.task, resolved.contract.design.threshold.of) == ("binary", 6)
    assert not isinstance(dataset.source, ResolvedContract)
    written = dataset.source.contract
    assert (written.data.task, written.design.threshold.of) == (None, None)


def test_a_percentage_keeps_the_bits_that_stored_hashes_cover():
    contract = {
        "data": {"path": "a", "target": "y"},
        "design": {"test": "33.3%"},
        "constraints": [{"metric": "recall", "min": "33.3 %"}],
    }
    loaded = load_contract(contract).contract
    assert loaded.design.test == 33.3 / 100 != 0.333 == loaded.constraints[0].min
    with pytest.raises(ValueError):
        parse_number("5%%")
