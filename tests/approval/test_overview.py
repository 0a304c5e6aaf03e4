"""One page over many folders."""

import datetime
import html
import re
import shutil
import subprocess
import sys
from urllib.parse import unquote

import pytest
from support import keys
from support.approval import OWNER, VALIDATOR, faircmp, scored_rows, sign, write_contract

from faircmp_report.utils import clock

NOW, SOON, NONE = "Needs a person", "Waiting, or due soon", "Nothing to do"
TODAY = clock.today()


def overview(tmp_path, *arguments):
    """Maps each row's folder to its heading and its text, in the page's order."""
    faircmp("overview", *arguments, "-o", tmp_path / "all.html")
    rows = {}
    for part in (tmp_path / "all.html").read_text().split("<h2>")[1:]:
        for row in part.split("<article>")[1:]:
            place = re.search(r'"caption">([^<·\n]*)', row)[1].strip()
            text = html.unescape(" ".join(re.sub("<[^>]*>", " ", row).split()))
            rows[html.unescape(place)] = part.partition("<")[0], text
    return rows


def in_days(monkeypatch, days):
    monkeypatch.setattr(clock, "today", lambda: TODAY + datetime.timedelta(days))


def test_what_needs_a_person_comes_first_and_damage_is_a_row(tmp_path, approved, original, people):
    for name in ("a approved", "edited", "torn"):
        shutil.copytree(approved, tmp_path / name)
    for name in ("b unsigned", "half", "rejected"):
        shutil.copytree(original, tmp_path / name)
    sign(tmp_path / "half/report.pdf", OWNER, people.ana)
    sign(
        tmp_path / "rejected/report.pdf",
        OWNER,
        people.ana,
        "--verdict",
        "reject",
        "--because",
        "<b>No",
    )
    (tmp_path / "edited/report.html").write_text("")
    (tmp_path / "torn/result.json").write_text("[")
    (tmp_path / "empty").mkdir()
    rows = overview(tmp_path, *sorted(tmp_path.iterdir()), tmp_path / "gone")
    assert [*rows.items()][-1][0] == "a approved"
    assert {name: heading for name, (heading, _) in rows.items()} == {
        **dict.fromkeys(["edited", "torn", "rejected", "empty", "gone"], NOW),
        **dict.fromkeys(["b unsigned", "half"], SOON),
        "a approved": NONE,
    }
    assert f"awaits the verdict of {VALIDATOR}" in rows["half"][1]
    assert "“<b>No”" in rows["rejected"][1]
    assert "Review drift (monthly)." in rows["a approved"][1]
    page = (tmp_path / "all.html").read_text()
    assert str(tmp_path) not in page and "<script" not in page
    links = re.findall(r'<a href="([^"]*)"', page)
    assert links and all((tmp_path / unquote(link)).is_file() for link in links)


def test_a_signature_is_trusted_only_once_it_was_checked(tmp_path, approved, people):
    def row(*options):
        (found,) = overview(tmp_path, approved, *options).values()
        return found

    assert row()[1].count("not checked") == 2
    assert "trusted" not in (tmp_path / "all.html").read_text().partition("<body>")[2]
    heading, text = row("--trust", people.bank.pem)
    assert (heading, text.count(", trusted)")) == (NONE, 2)
    heading, text = row("--trust", keys.Identity(tmp_path, "Stranger").pem)
    assert (heading, text.count(", not trusted)"), ", trusted)" in text) == (NOW, 2, False)


def test_an_expiry_is_announced_and_then_needs_a_person(tmp_path, report, people, monkeypatch):
    sign(report / "report.pdf", OWNER, people.ana, "--expires", TODAY + datetime.timedelta(40))
    sign(report / "report.pdf", VALIDATOR, people.ben)
    for days, heading in ((10, NONE), (11, SOON), (40, SOON), (41, NOW)):
        in_days(monkeypatch, days)
        assert overview(tmp_path, report)["report"][0] == heading, days


def test_a_rejection_on_a_copy_elsewhere_is_known_from_the_ledger(tmp_path, original, people):
    report = shutil.copytree(original.parent, tmp_path / "job") / "report"
    copy = shutil.copy(report / "report.pdf", report.parent / "copy.pdf")
    sign(report / "report.pdf", OWNER, people.ana)
    sign(report / "report.pdf", VALIDATOR, people.ben)
    assert overview(tmp_path, report)["job/report"][0] == NONE
    sign(copy, VALIDATOR, people.ben, "--verdict", "reject", "--because", "It drifts.")
    heading, text = overview(tmp_path, report)["job/report"]
    assert (heading, "It drifts" in text) == (NOW, True)


def test_a_history_is_only_read_and_a_job_that_stopped_shows(
    tmp_path, approved, without_pdf, monkeypatch
):
    scored_rows().to_csv(tmp_path / "rows.csv", index=False)
    history, options = tmp_path / "history", ("--signed", approved / "report.pdf", "--jobs", 1)
    faircmp("nightly", write_contract(tmp_path), "--history", history, *options)
    (history / ".tonight.partial").mkdir()  # of a job that is at work
    index = history / "index.html"
    later = f"{TODAY + datetime.timedelta(3)} 02:00 UTC"
    index.write_text(re.sub(r"(?<=Last checked )[^.]*", later, index.read_text()))
    before = {path: path.stat().st_mtime_ns for path in history.rglob("*")}
    in_days(monkeypatch, 10)
    heading, text = overview(tmp_path, history)["history"]
    assert (heading, later in text, f"{OWNER}: approve" in text) == (NONE, True, True)
    in_days(monkeypatch, 11)
    heading, text = overview(tmp_path, history)["history"]
    assert (heading, "No night has finished since" in text) == (NOW, True)
    assert before == {path: path.stat().st_mtime_ns for path in history.rglob("*")}


@pytest.mark.parametrize("name", ["report.html", "result.json", "evidence"])
def test_it_replaces_no_file_but_its_own(report, name):
    assert "is not a page" in faircmp("overview", report, "-o", report / name, status=2).output


def test_it_loads_no_heavy_library(tmp_path, approved):
    program = (
        "import sys; from faircmp_report.cli.group import main; main(standalone_mode=False); "
        "heavy = {'pandas', 'sklearn', 'scipy', 'matplotlib', 'weasyprint', 'pyhanko'}; "
        "print(heavy & {*sys.modules})"
    )
    command = [sys.executable, "-c", program, "overview", approved, "-o", tmp_path / "all.html"]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert said.endswith("Of 1 model, none needs a person.\nset()\n")
