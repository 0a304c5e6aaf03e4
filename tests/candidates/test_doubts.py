"""Finished predictions that would mislead if they were taken at their word."""

import numpy as np
import pandas as pd
import pytest
from support.runs import naming, report_of, scored_table, status_of

from faircmp_report.utils.errors import InputError

TABLE = scored_table(200, old=1, new=0.8)
PAIR = {"candidates": {name: {"column": name} for name in ("old", "new")}, "incumbent": "old"}


def test_a_customer_in_every_month_blocks_until_it_is_the_unit(tmp_path):
    monthly = pd.concat([TABLE.assign(month=m) for m in range(6)]).rename(
        columns={"id": "customer_id"}
    )
    assert status_of(report_of(tmp_path, monthly, **PAIR), "undeclared_unit") == "blocked"
    grouped = report_of(tmp_path, **PAIR, data={"unit": "customer_id"})
    once = report_of(tmp_path, TABLE, **PAIR)
    assert status_of(once, "undeclared_unit") == "passed"
    assert grouped.pairs[0].interval == pytest.approx(once.pairs[0].interval, abs=0.005)


def test_copied_rows_count_as_one_case(tmp_path):
    rng = np.random.default_rng(0)
    frame = TABLE.drop(columns="id").assign(**dict(zip("abc", rng.random((3, 200)), strict=True)))
    assert report_of(tmp_path, pd.concat([frame] * 5), **PAIR).data.units == 200


@pytest.mark.parametrize(
    ("old", "spec", "expected"),
    [
        (TABLE.old.mask(TABLE.index < 40, -1), {}, ["'-1'", 40]),
        (100 * TABLE.old, {"threshold": 0.5}, ["threshold", 0.5]),
    ],
)
def test_what_is_nearly_a_probability_needs_its_kind(tmp_path, old, spec, expected):
    with pytest.raises(InputError, match=naming("candidates.old", "kind: score", *expected)):
        report_of(tmp_path, TABLE.assign(old=old), candidates={"old": {"column": "old", **spec}})
    report = report_of(tmp_path, candidates={"old": {"column": "old", "kind": "score", **spec}})
    assert report.candidates["old"].output == "score"


def test_a_file_whose_own_outcomes_show_a_wrong_join_is_refused(tmp_path):
    sections = {"data": {"id": "id"}, "candidates": {"old": {"file": "old.csv", "column": "old"}}}
    TABLE.assign(y=TABLE.y.mask(TABLE.index < 4, 1)).to_csv(tmp_path / "old.csv", index=False)
    assert report_of(tmp_path, TABLE[["id", "y"]], **sections).decision.selected == "old"
    TABLE.assign(id=TABLE.id[::-1].to_numpy()).to_csv(tmp_path / "old.csv", index=False)
    with pytest.raises(InputError, match=naming("candidates.old", "'y'")):
        report_of(tmp_path, **sections)


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({}, "passed"),
        ({"old": np.roll(TABLE.old, 1)}, "warning"),
        ({"new": TABLE.y * 0.9}, "warning"),
    ],
)
def test_a_flawless_model_and_an_incumbent_at_chance_are_pointed_out(tmp_path, change, status):
    assert (
        status_of(report_of(tmp_path, TABLE.assign(**change), **PAIR), "imported_skill") == status
    )


@pytest.mark.parametrize(("measured_on", "status"), [(1, "unknown"), (1000, "passed")])
def test_a_latency_declared_for_a_smaller_call_meets_no_limit(tmp_path, measured_on, status):
    declared = {"latency_p99_ms": 14, "latency_batch_size": measured_on}
    report = report_of(
        tmp_path,
        TABLE,
        candidates={"new": {"column": "new", "declared": declared}},
        deployment={"batch_size": 1000},
        constraints=[{"metric": "latency_p99_ms", "max": 20}],
    )
    assert report.decision.constraints[0].results["new"].status == status
