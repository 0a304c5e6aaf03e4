"""What the sections say of a switch, of blanks and of drift, and how their figures are drawn."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from support.documents import challenge_report, changed, compared

from faircmp_report.approval.diff.findings import shift
from faircmp_report.document.blocks import Figure, TableBlock
from faircmp_report.document.figures import canvas
from faircmp_report.document.section_context import SectionWriter
from faircmp_report.document.sections import backtests, data_fit, drift, drivers, switching
from faircmp_report.document.view import View
from faircmp_report.document.words import plain


def first_block(report, facts):
    view = View(report)
    return SectionWriter(view, None).blocks(facts.__name__, facts(view))[0]


def cells_of(table: TableBlock):
    return {line.cells[0].text: [plain(c.text) for c in line.cells[1:]] for line in table.rows}


@cache
def loans():
    """Defaults are far likelier where the debt ratio is blank, and its value says nothing."""
    rng = np.random.default_rng(0)
    blank, late = rng.random(1200) < 0.2, rng.normal(size=1200)
    frame = pd.DataFrame(
        {
            "ratio": np.where(blank, np.nan, rng.normal(34, 8, 1200)),
            "late": np.where(rng.random(1200) < 0.3, np.nan, late),
            "y": 1 * (2.8 * blank + late - 2.3 + rng.logistic(size=1200) > 0),
        }
    ).round(3)
    design = {"folds": 2, "repeats": 1, "test": 0}
    return frame, compared({"design": design, "candidates": ["logistic"]}, frame)


def test_a_blank_is_a_value_in_the_effects_and_the_drivers():
    frame, report = loans()
    record, rates = report.candidates["logistic"], frame.y.groupby(frame.ratio.isna()).mean()
    assert record.effects["ratio"].blank == pytest.approx(rates[True], abs=0.08)
    assert max(record.effects["ratio"].predictions) < 0.2
    assert {n: each.by_blanks for n, each in record.importance.items()} == {
        "ratio": True,
        "late": False,
    }
    said = f"whether it is blank: the outcome is {rates[True]:.0%} there, and {rates[False]:.0%}"
    assert said in first_block(report, drivers.drivers).caption
    assert ">blank<" in first_block(report, drivers.effects).svg.wide
    fit = first_block(report, data_fit.data_fit)
    assert plain(fit.title) == "The outcome differs where ratio is blank"
    assert cells_of(fit)["late"][-1] == "No clear difference"


def test_a_model_that_raises_on_a_blank_is_said_to():
    report = loans()[1]
    record = report.model_dump(mode="json")["candidates"]["logistic"]
    record["robustness"]["missing_loss"] = None
    unscored = first_block(changed(report, candidates={"logistic": record}), drift.robustness)
    assert "cells are blanked" not in unscored.caption
    record["model"] = {
        "source": "m.joblib", "format": "joblib", "sha256": "", "columns": ["ratio"],
        "columns_by_place": False, "classes_by_order": False, "unseen_levels": {}, "versions": {},
        "fails_on_blanks": ["ratio"],
    }  # fmt: skip
    failing = first_block(changed(report, candidates={"logistic": record}), drift.robustness)
    assert plain(failing.title) == "logistic raises an error on a blank cell"
    assert "Fails" in str(cells_of(failing))


def test_the_switch_adds_up_to_the_counts_of_the_two_models():
    report = challenge_report()
    new, old = (report.candidates[name].counts for name in ("new", "old"))
    rows = cells_of(first_block(report, switching.swaps))
    assert list(rows) == ["All cases", "plan: basic", "plan: premium"]
    net = new.true_positive + new.true_negative - old.true_positive - old.true_negative
    assert float(rows["All cases"][-1]) == pytest.approx(net, abs=1)


def test_the_break_even_of_a_value_is_stated():
    report = challenge_report()
    counts = report.candidates["new"].counts
    rows = cells_of(first_block(report, switching.break_even))
    at = 200 * counts.flagged / counts.true_positive
    assert f"At {at:.0f}, flagging no one earns the same" in rows["Value of a true positive"][1]


def test_flagged_drift_is_in_the_monitoring_plan_but_is_not_said_to_be_relied_on():
    report = challenge_report()
    assert report.monitoring_plan.drift_columns == ["c"]
    large = changed(report, shift={"c": report.shift["c"].model_dump() | {"psi": 0.9}})
    assert not any(each.needs_person for each in shift(report, large))


@pytest.mark.parametrize("facts", [backtests.calibration, backtests.net_benefit])
def test_a_figure_marks_the_cut_and_the_choice_and_fits_a_phone(facts):
    figure: Figure = first_block(challenge_report(), facts)
    for svg, width in ((figure.svg.wide, canvas.WIDTH), (figure.svg.narrow, canvas.NARROW)):
        assert f'width="{width}pt"' in svg
        assert "the cut in use, 0.50" in svg
        across = [float(x) for x in re.findall(r'<text[^>]* x="([-\d.]+)"', svg)]
        assert 0 <= min(across) <= max(across) <= width
    looks = canvas.looks_of(View(challenge_report()))
    assert [name for name, look in looks.items() if "markerfacecolor" not in look] == ["new"]
