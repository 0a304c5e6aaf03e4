import io
import re

import docx
import pytest
from support.documents import changed, html_of, report_of, section_of, text_of
from support.runs import faircmp, run_command, scored_table, write_contract

import faircmp_report
from faircmp_report import document
from faircmp_report.storage.output import usable_formats
from faircmp_report.utils.errors import EnvironmentFailure, InputError
from faircmp_report.utils.progress import Progress


def test_it_has_the_headings_tables_and_figures_of_the_page_and_says_it_is_a_copy():
    report = changed(report_of("adopt"), title="<b>\x00 & Größe")
    page = html_of(report)
    file = docx.Document(io.BytesIO(document.render(report, ["docx"])["report.docx"]))
    headings = [p.text for p in file.paragraphs if p.style.name == "Heading 2"]
    titles = re.findall(r"<h3[^>]*>(.*?)(?:<span.*?)?</h3>", page)
    assert headings == list(map(text_of, titles))
    assert len(file.inline_shapes) == page.count("plot wide")
    in_word = {
        " ".join(" ".join(cell.text for cell in line.cells).split())
        for table in file.tables
        for line in table.rows
    }
    rows = re.findall(r"<tr\b.*?</tr>", page.replace(section_of(page, "signoff"), ""), re.S)
    assert len(rows) > 50
    assert [row for row in map(text_of, rows) if row not in in_word] == []
    assert "not the signed record" in file.sections[0].header.paragraphs[0].text


def test_comments_in_the_copy_break_no_check_and_are_never_overwritten(tmp_path):
    contract = write_contract(tmp_path, scored_table(200, p=0.5), candidates={"m": {"column": "p"}})
    folder = run_command(contract, "--jobs", 1, "--format", "docx").folder
    written = (folder / "report.docx").read_bytes()
    (folder / "report.docx").write_bytes(written + b"a comment")
    assert faircmp("verify", folder).exit_code == 0
    refused = run_command(contract, "--jobs", 1)
    assert (refused.status, "report.docx" in refused.stderr) == (2, True)
    (folder / "report.docx").write_bytes(written)
    run_command(contract, "--jobs", 1)
    assert not (folder / "report.docx").exists()


def test_an_unknown_format_is_refused_in_python(tmp_path):
    contract = write_contract(tmp_path, scored_table(200, p=0.5), candidates={"m": {"column": "p"}})
    with pytest.raises(InputError, match="'word'"):
        faircmp_report.compare(contract, jobs=1).save(tmp_path / "out", ["html", "word"])
    assert not (tmp_path / "out").exists()


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(EnvironmentFailure) as raised:
        usable_formats(["docx"], Progress())
    assert "faircmp-report[docx]" in f"{raised.value} {raised.value.hint}"


def test_a_repeated_format_option_adds_up(tmp_path):
    contract = write_contract(tmp_path, scored_table(200, p=0.5), candidates={"m": {"column": "p"}})
    faircmp("run", contract, "--format", "html", "--format", "docx")
    assert {path.name for path in tmp_path.glob("report/report.*")} == {
        "report.html",
        "report.docx",
    }
