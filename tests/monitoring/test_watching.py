"""Nights with a model in use: what wakes a person, and how often."""

import datetime
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import forecasts
from support.runs import QUICK, faircmp, naming, report_of, setup_of, write_contract

from faircmp_report import document
from faircmp_report.document.claims.health import concerns, health
from faircmp_report.utils import clock
from faircmp_report.utils.errors import InputError

pytestmark = pytest.mark.usefixtures("without_documents")
IMPORTED = {
    "design": {"test": 0.2},
    "candidates": {"m": {"column": "m"}},
    "metrics": {"primary": "accuracy", "secondary": []},
}
FITTED = {"candidates": ["logistic"], "design": QUICK, "metrics": {"secondary": []}}
DATED = {"id": "id", "time": "day"}


def days(first, count, accuracy=0.85, a_day=20):
    """Rows of an imported model `m` with that accuracy, and of features that predict `y`."""
    rng, size = np.random.default_rng(first), count * a_day
    y, place = rng.integers(2, size=size), first * a_day + np.arange(size)
    said = np.where(rng.random(size) < accuracy, y, 1 - y)
    return pd.DataFrame(
        {
            "id": [f"k{n * 7919 % 1000003}" for n in place],
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(place // a_day, "D"),
            "a": (1.5 * y + rng.normal(size=size)).round(4),
            "b": rng.normal(size=size).round(4),
            "sex": rng.choice(["f", "m"], size),
            "m": (0.6 * said + rng.uniform(0.1, 0.3, size)).round(4),
            "y": pd.array(y, dtype="Int64"),
        }
    )


class Team:
    def __init__(self, folder, table, **sections):
        self.folder, self.table, self.sections = folder, table, sections
        self.approved = report_of(folder, table, **sections)
        assert self.approved.decision.ready

    def look(self, *rows, **changed):
        self.table = pd.concat([self.table, *rows], ignore_index=True)
        sections = self.sections | changed
        return report_of(self.folder, self.table, options={"nightly": True}, **sections)

    def night(self, *rows):
        """Returns the alerts about the model in use."""
        self.table = pd.concat([self.table, *rows], ignore_index=True)
        contract = write_contract(self.folder, self.table, **self.sections)
        ran = faircmp("nightly", contract, "--history", self.folder / "history", "--jobs", 1)
        said = [line for line in ran.stdout.splitlines() if line.startswith("A person is needed")]
        assert ran.exit_code == (4 if said else 0), ran.output
        return [line for line in said if "The frozen" in line]


def raised(report):
    return [each.key.split(" ", 1)[1] for each in concerns(report) if each.text]


@pytest.mark.slow
def test_a_bad_month_after_a_good_year_wakes_the_owner_once_and_again_after_it_ended(tmp_path):
    settings = {"window": "30 days", "owner": "Credit risk", "action": "Fall back"}
    team = Team(tmp_path, days(0, 50), data=DATED, monitoring=settings, **IMPORTED)
    assert team.night(days(50, 300)) == []
    (alert,) = team.night(bad := days(350, 30, 0.6))
    assert f"{((bad.m > 0.5) == bad.y).mean():.3f} on the latest 600" in alert
    assert alert.endswith("Owner: Credit risk. Action: Fall back.")
    assert team.night(days(380, 30, 0.79)) == []  # past the limit by no more than chance
    assert team.night(days(410, 30, 0.6)) == []
    assert team.night(days(440, 60, 0.9)) == []
    assert len(team.night(days(500, 30, 0.6))) == 1

    nights = sorted(tmp_path.glob("history/runs/*/night.json"))
    plotted = sorted((json.loads(path.read_text()) for path in nights), key=lambda n: n["number"])
    assert [n["health"]["score"] < n["health"]["limit"] for n in plotted] == [0, 1, 1, 1, 0, 1]
    assert "The model in use</h2>" in (tmp_path / "history/index.html").read_text()
    summary = (tmp_path / "history/latest/summary.md").read_text()
    assert summary.splitlines()[2].startswith("**The model in use needs a person.**")


def test_recent_forecasts_are_those_of_the_latest_dates_at_every_horizon(tmp_path):
    history = forecasts.walks(length=60).eval("y = y / size").assign(size=1)  # none dominates MAE
    rows = forecasts.backtest(history, range(10, 59))
    rows["good"] = rows.y + (rows.good - rows.y) * (rows.ds - rows.cutoff) / 5
    terms = {"metrics": {"primary": "mae"}, "monitoring": {"window": "3"}, "design": {"test": 0.3}}
    sections = forecasts.sections(
        tmp_path, history, candidates={"good": {"column": "good"}}, **terms
    )
    team = Team(tmp_path, rows[rows.cutoff <= 44], **sections)
    (primary, *_) = team.look(rows[rows.cutoff > 44]).test.monitoring.judged
    latest = rows[rows.ds > 56]
    assert primary.recent.rows == len(latest) == 36 * 3 * 4
    assert primary.recent.score == pytest.approx((latest.good - latest.y).abs().mean())


def test_with_no_time_column_rows_are_dated_by_their_night_and_labels_fall_due(
    tmp_path, monkeypatch
):
    def on_day(number):
        day = datetime.date(2031, 1, 1) + datetime.timedelta(number)
        monkeypatch.setattr(clock, "today", lambda: day)

    on_day(0)
    team = Team(tmp_path, days(0, 50), data={"id": "id", "ignore": "day"}, **IMPORTED)
    on_day(10)
    assert team.night(days(50, 300)) == []
    on_day(41)
    (alert,) = team.night(days(350, 20, 0.6))
    assert "on the latest" in alert
    on_day(86)  # the longest wait was 31 days, and half as much again is allowed
    assert team.night() == []
    on_day(87)
    (alert,) = team.night()
    assert "labels have stopped" in alert
    on_day(88)
    assert team.night() == []


@pytest.mark.parametrize("data", [DATED, {"id": "id", "ignore": ["day"]}])
def test_unlabelled_rows_are_checked_for_drift_in_inputs_and_scores(tmp_path, data):
    old = days(0, 40).drop(columns="m")
    old.loc[:99, ["a", "y"]] = [50, pd.NA]  # there at approval, so they are no news
    team = Team(tmp_path, old, data=data, **FITTED)
    calm = team.look(days(40, 10).drop(columns="m").assign(y=pd.NA))
    assert (raised(calm), calm.test.monitoring.unlabelled_rows) == ([], 200)
    assert "not yet judged" in health(calm).label
    moved = team.look(days(50, 25).drop(columns="m").eval("a = 100 * a").assign(y=pd.NA))
    assert sorted(raised(moved)) == ["drift ", "drift a"]


def test_one_row_with_a_mistyped_year_does_not_empty_the_window(tmp_path):
    team = Team(tmp_path, days(0, 50), data=DATED, monitoring={"window": "30 days"}, **IMPORTED)
    mistyped = days(50, 1).head(1).assign(day=pd.Timestamp("2030-02-20"))
    assert raised(team.look(mistyped, days(51, 200), days(251, 12, 0.4))) == ["limit 0"]


def test_labels_that_stop_or_hold_one_class_wake_a_person(tmp_path):
    team = Team(tmp_path, days(0, 50), data=DATED, **IMPORTED | {"metrics": {}})
    assert raised(team.look(days(50, 40).assign(y=0))) == ["undefined 0"]
    assert "labels" not in raised(team.look(days(90, 40).assign(y=pd.NA)))
    assert "labels" in raised(team.look(days(130, 10).assign(y=pd.NA)))


def test_rows_younger_than_the_label_delay_are_not_scored_and_count_as_recent(tmp_path):
    data = DATED | {"label_delay": "60 days"}
    team = Team(tmp_path, days(0, 110), data=data, **IMPORTED)
    assert (team.approved.data.rows, team.approved.recent.rows) == (50 * 20, 60 * 20)
    young = days(110, 60)
    young.loc[(young.y == 0) | (young.m > 0.5), "y"] = pd.NA  # only the missed defaults are known
    report = team.look(young)
    assert (report.test.monitoring.rows, raised(report)) == (60 * 20, [])
    assert team.look(data=DATED).test.monitoring.rows == 60 * 20 + young.y.count()


@pytest.mark.parametrize(
    ("sections", "key"),
    [
        ({"data": {"label_delay": "60 days"}}, "data.label_delay"),
        ({"data": DATED | {"label_delay": "60"}}, "data.label_delay"),
        ({"data": DATED | {"label_delay": "9 years"}}, "data.label_delay"),
        ({"monitoring": {"window": 30}}, "monitoring.window"),
        ({"monitoring": {"window": "0 days"}}, "monitoring.window"),
    ],
)
def test_a_length_that_cannot_serve_is_refused(tmp_path, sections, key):
    with pytest.raises(InputError, match=naming(key)):
        setup_of(tmp_path, days(0, 10), **sections, **IMPORTED)


def test_a_snapshot_has_new_rows_but_an_edit_has_none_and_no_row_changes_sides(tmp_path):
    data = {"id": "id", "ignore": ["day"]}
    team = Team(tmp_path, first := days(0, 50), data=data, **IMPORTED)
    team.table = first.eval("b = b + 1")
    assert team.look().test.monitoring.rows == 0
    team.table = first.assign(y=np.where(first.index < 60, 1 - first.y, first.y))
    assert team.look().test.monitoring.rows == 0

    team.table = days(50, 50, 0.3).assign(id=first.id)
    for _ in range(2):
        report = team.look()
        assert (report.test.monitoring.rows, raised(report)[0]) == (800, "limit 0")
    assert (report.test.opened_rows, report.data.test_rows, report.test.openings) == (200, 200, 1)
    team.table = days(100, 50).assign(id=first.id)
    assert raised(team.look()) == []


def test_group_limits_and_guardrails_hold_as_approved_on_a_night_that_chooses_no_model(tmp_path):
    def both(rows):
        return rows.assign(old=np.where(rows.index % 10 == 0, 1 - rows.m, rows.m))

    rules = [
        {"metric": "selection_ratio", "by": "sex", "min": 0.7},
        {"metric": "recall", "in": {"sex": "f"}, "max_loss": 0.05},
    ]
    sections = IMPORTED | {"candidates": {"m": {"column": "m"}, "old": {"column": "old"}}}
    data = DATED | {"protected": "sex"}
    team = Team(
        tmp_path, both(days(0, 80)), data=data, incumbent="old", constraints=rules, **sections
    )
    assert raised(team.look(both(days(80, 40)))) == []
    unfair = both(days(120, 40))
    unfair.loc[(unfair.sex == "f") & (unfair.index % 4 > 0), "m"] = 0.2
    impossible = [{"metric": "accuracy", "min": 0.99}]
    report = team.look(unfair, incumbent=None, constraints=impossible, **IMPORTED)
    assert report.decision.selected is None
    assert report.test.monitoring.limits == team.approved.monitoring_plan.limits
    assert {"limit 1", "limit 2"} <= set(raised(report))


@pytest.mark.parametrize(("then", "now"), [(FITTED, IMPORTED), (IMPORTED, FITTED)])
def test_tonights_candidates_may_be_of_another_kind(tmp_path, then, now):
    data = DATED | {"ignore": ["m"] * (then is FITTED)}
    team = Team(tmp_path, days(0, 30), data=data, **then)
    new, changed = days(30, 15), {"candidates": now["candidates"], "design": QUICK}
    found = team.look(new, data=DATED, **changed).test.monitoring
    expected = roc_auc_score(new.y, new.a) if then is FITTED else ((new.m > 0.5) == new.y).mean()
    assert found.judged[0].overall.score == pytest.approx(expected, abs=0.02)


def test_a_model_that_can_no_longer_be_monitored_wakes_a_person_once(tmp_path):
    team = Team(tmp_path, days(0, 30), data=DATED, **IMPORTED | {"design": {"test": 0}})
    assert team.night() == []
    team.table = days(30, 30)  # no row is one that the ledger knows
    (alert,) = team.night()
    assert "no longer monitored" in alert
    assert team.night(days(60, 5)) == []


def test_cases_that_have_their_scores_are_monitored(tmp_path):
    def graded(first, share):
        rows = days(first, 20)[["id"]]
        return rows.assign(passed=(np.random.default_rng(first).random(len(rows)) < share) * 1)

    sections = {"data": {"id": "id", "target": ""}, "design": {"test": 0.2}}
    team = Team(tmp_path, graded(0, 0.8), candidates={"p": {"score": "passed"}}, **sections)
    assert raised(team.look(graded(20, 0.8))) == []
    assert "limit 0" in raised(team.look(graded(40, 0.2)))


def test_a_night_with_no_test_set_is_not_ready_while_its_choice_has_collapsed(tmp_path):
    team = Team(tmp_path, days(0, 100), data=DATED, **IMPORTED | {"design": {"test": 0}})
    assert team.look(days(100, 10)).decision.ready
    report = team.look(days(110, 30, 0.55))
    assert (report.decision.selected, report.decision.ready) == ("m", False)
    assert document.readiness(report).startswith("Under review")
