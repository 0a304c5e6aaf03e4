"""Cases small enough to work out by hand, through the command line."""

import numpy as np
import pandas as pd
import pytest
from support.runs import run_command, write_contract

A_AND_B = {name: {"column": name} for name in "AB"}


def accounts(positives, **flags):
    """For each model, how many it flags and how many of those are positive."""
    row = np.arange(1000)
    columns = {
        name: ((row < true) | ((row >= positives) & (row < positives + flagged - true))).astype(int)
        for name, (flagged, true) in flags.items()
    }
    return pd.DataFrame({"y": (row < positives).astype(int), **columns})


def scores(result, metric):
    return [result["candidates"][name]["metrics"][metric]["score"] for name in "AB"]


def test_four_rows_have_a_leader_and_prove_nothing(tmp_path):
    frame = pd.DataFrame({"y": [10, 20, 30, 40], "A": [12, 18, 33, 37], "B": [9, 23, 27, 41]})
    keys = {"metrics": {"primary": "mae"}, "baseline": {"constant": 25}, "candidates": A_AND_B}
    ran = run_command(write_contract(tmp_path, frame, **keys))
    result = ran.result
    assert [result["baseline"]["metrics"]["mae"]["score"], *scores(result, "mae")] == [10, 2.5, 2]
    assert [result["candidates"][name]["improvement"] for name in "AB"] == [0.75, 0.8]
    decision = result["decision"]
    assert (decision["leader"], decision["outcome"], decision["selected"]) == ("B", "none", None)
    assert (result["pairs"][0]["verdict"], ran.status) == ("inconclusive", 3)
    assert decision["rows_needed"] >= 30


def test_net_value_with_the_counts_behind_it(tmp_path):
    metrics = {"primary": "net_value", "value": {"true_positive": 500, "flagged": -100}}
    frame = accounts(100, A=(260, 80), B=(160, 70))
    result = run_command(
        write_contract(tmp_path, frame, metrics=metrics, incumbent="A", candidates=A_AND_B)
    ).result
    assert scores(result, "net_value") == pytest.approx([14_000, 19_000])
    challenger = result["candidates"]["B"]
    assert (challenger["counts"]["flagged"], challenger["counts"]["true_positive"]) == (160, 70)
    assert (challenger["gain"], challenger["improvement"]) == (pytest.approx(19_000), None)
    assert challenger["disagreement"] == {
        "rows": 100,
        "share": 0.1,
        "challenger_right": 90,
        "incumbent_right": 10,
    }


def test_one_document_shows_a_reversal_as_a_change_of_goal(tmp_path):
    profit = {
        "primary": "net_value",
        "value": {"true_positive": 200, "flagged": -20},
        "constraints": [],
    }
    contract = write_contract(
        tmp_path,
        accounts(120, A=(390, 90), B=(175, 75)),
        metrics={"primary": "precision", "secondary": ["recall"]},
        constraints=[{"metric": "recall", "min": 0.7}],
        goals={"profit": profit},
        candidates=A_AND_B,
    )
    ran = run_command(contract)
    result, goal = ran.result, ran.result["goals"]["profit"]
    assert scores(result, "recall") == [0.75, 0.625]
    assert [result["candidates"][name]["eligible"] for name in "AB"] == [True, False]
    assert (result["decision"]["selected"], goal["selected"]) == ("A", "B")
    assert [goal["standings"][name]["score"] for name in "AB"] == pytest.approx([10_200, 11_500])
    page = (ran.folder / "report.html").read_text()
    assert "11,500" in page
    assert "10,200" in page
