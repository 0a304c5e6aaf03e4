import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pypdf import PdfWriter
from pypdf.annotations import FreeText
from pypdf.generic import NameObject
from support.approval import (
    OWNER,
    edit_pdf,
    faircmp,
    result_of,
    scored_rows,
    sign,
    white_out_page_two,
    write_contract,
)
from support.runs import naming

from faircmp_report.approval.verify import verify
from faircmp_report.storage.manifest import altered_files, write_manifest


def mismatches(path):
    found = verify(path)
    assert found.mismatches and found.obstacles
    return found.mismatches


def named(problems, *parts):
    """Whether one of the problems names all the parts."""
    return any(re.match(naming(*parts), problem) for problem in problems)


def fails_for(folder, name):
    """Whether the folder fails because this file is not the one in its manifest."""
    return named(set(altered_files(folder)) & set(mismatches(folder)), name)


def cover_up(folder):
    """What someone would do to hide an edit from the manifest."""
    write_manifest(folder, [p for p in folder.rglob("*.*") if p.name != "manifest.json"])


def test_an_unsigned_run_is_intact_and_not_approved(original):
    for path in (original, original / "report.pdf"):
        assert faircmp("verify", path).stdout.splitlines()[-1].startswith("NOT APPROVED")
    faircmp("verify", original / "report.pdf", "--require-approval", status=3)


def test_the_command_prints_each_mismatch_and_exits_3(report):
    (report / "summary.md").unlink()
    said = faircmp("verify", report, status=3).stdout
    assert all(problem in said for problem in mismatches(report))
    assert said.splitlines()[-1].startswith("NOT APPROVED")


def test_an_edited_result_cannot_be_laundered_by_rendering_it(report, people):
    edited = result_of(report)
    edited["candidates"]["sharp"]["metrics"]["roc_auc"]["score"] = 0.99
    (report / "result.json").write_text(json.dumps(edited))
    assert "result.json" in faircmp("render", report).stderr
    assert named(mismatches(report / "report.pdf"), "result.json", "edited")
    sign(report / "report.pdf", OWNER, people.ana, status=2)


def _add_note(writer):
    writer.add_annotation(0, FreeText(text="0.99", rect=(50, 50, 100, 70)))


def _draw_a_signature(writer):
    field = writer.root_object["/AcroForm"]["/Fields"][0].get_object()
    field["/AP"]["/N"].set_data(b"0 0 m 50 20 l S")


def _swap_contract(writer):
    writer.add_attachment("contract.resolved.yaml", b"title: Another")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (white_out_page_two, "Page 2"),
        (_add_note, "Page 1"),
        (_draw_a_signature, "Page"),
        (lambda writer: writer.remove_page(1), "pages"),
        (_swap_contract, "contract.resolved.yaml"),
        (lambda writer: writer.root_object.pop(NameObject("/FaircmpSeal")), "removed"),
    ],
)
def test_an_edit_to_an_unsigned_pdf_is_named(change, said, report):
    edit_pdf(report / "report.pdf", change)
    assert named(mismatches(report / "report.pdf"), said)


def test_saving_a_pdf_again_is_no_edit(report):
    edit_pdf(report / "report.pdf", lambda writer: None, incremental=False)
    faircmp("verify", report / "report.pdf")


def test_an_edited_number_is_named_by_the_pdf_and_by_the_evidence(report):
    result = result_of(report)
    result["candidates"]["blunt"]["metrics"]["roc_auc"]["score"] = 0.99
    (report / "result.json").write_text(json.dumps(result))
    key = "candidates.blunt.metrics.roc_auc.score"
    assert fails_for(report, "result.json")
    assert named(mismatches(report), key, 0.99, "PDF")
    (report / "report.pdf").unlink()
    cover_up(report)
    assert named(mismatches(report), key, 0.99, "evidence")


def test_an_edited_prediction_is_named(report):
    path = report / "evidence" / "predictions.parquet"
    table = pq.read_table(path)
    place = table.num_columns - 1
    shuffled = table.column(place).to_numpy()[::-1]
    pq.write_table(table.set_column(place, table.field(place), [shuffled]), path)
    assert fails_for(report, "evidence/predictions.parquet")
    cover_up(report)
    found = mismatches(report)
    assert [n for n in ("sharp", "blunt") if named(found, "predictions", n)] == ["blunt"]


def test_an_edited_decision_breaks_the_fingerprint(report):
    result = result_of(report)
    result["decision"]["selected"] = "blunt"
    (report / "result.json").write_text(json.dumps(result))
    said = mismatches(report)
    assert named(said, "decision", "digest")
    assert named(said, "decision.selected", "blunt", "evidence", "sharp")


@pytest.mark.parametrize("name", ["report.html", "summary.md", "contract.resolved.yaml"])
def test_an_edited_or_missing_file_is_named(name, report):
    (report / name).write_bytes((report / name).read_bytes().replace(b"sharp", b"blunt"))
    assert fails_for(report, name)
    (report / name).unlink()
    assert named(mismatches(report), name, "missing")


@pytest.mark.parametrize(
    "name",
    [
        "report.html",
        "summary.md",
        "contract.resolved.yaml",
        "evidence/rows.parquet",
        "evidence/model.pkl",
    ],
)
def test_a_swapped_or_added_file_is_named_whatever_the_manifest_says(name, report):
    (report / name).write_text("another")
    cover_up(report)
    assert named(mismatches(report), name, "report.pdf")


def test_rendering_again_does_not_cover_a_swapped_model(report):
    (report / "report.pdf").unlink()
    (report / "evidence/model.pkl").write_text("another")
    cover_up(report)
    faircmp("render", report, "--format", "html")
    assert named(mismatches(report), "evidence/model.pkl", "result.json")


def test_what_no_signature_covers_is_listed(report, tmp_path):
    def uncovered(folder):
        return set(re.findall(r"'([\w/]+\.\w+)'", faircmp("verify", folder).stdout))

    (report / "notes.txt").write_text("mine")
    assert uncovered(report) == {"notes.txt"}
    stored = Path(__file__).parents[1] / "stored/format-1-fitted"
    home = shutil.copytree(stored, tmp_path / "home", symlinks=True)  # verify writes to the ledger
    assert uncovered(home / "report") == {
        "evidence/model.pkl", "evidence/rows.parquet", "report.html", "summary.md",
    }  # fmt: skip


def _with_facts(facts):
    return lambda table: table.replace_schema_metadata({"faircmp": facts})


def _retyped(value):
    def change(table):
        columns = {name: [value] * len(table) for name in table.column_names}
        return pa.table(columns).replace_schema_metadata(table.schema.metadata)

    return change


@pytest.mark.parametrize("name", ["outcomes", "splits", "predictions"])
def test_damaged_evidence_is_a_mismatch(name, report):
    (report / "report.pdf").unlink()
    path = report / "evidence" / f"{name}.parquet"
    whole = pq.read_table(path)
    for damage in (
        lambda table: table.slice(0, 0), lambda table: table.slice(7),
        lambda table: table.drop_columns(table.column_names[-1]), _retyped("x"), _retyped(None),
        _with_facts("[]"), _with_facts("{}"), _with_facts('{"format": "1"}'),
    ):  # fmt: skip
        pq.write_table(damage(whole), path)
        assert fails_for(report, f"evidence/{name}.parquet")


@pytest.mark.parametrize("content", [b"", b"[]", b'{"format": 2}', b"\xff\xfe{"])
def test_a_damaged_result_is_a_mismatch(content, report):
    (report / "result.json").write_bytes(content)
    assert fails_for(report, "result.json")


def test_a_missing_manifest_is_no_way_out(report):
    (report / "manifest.json").unlink()
    assert fails_for(report, "manifest.json")


def test_a_cut_pdf_fails_its_folder_and_is_refused_alone(report):
    pdf = report / "report.pdf"
    pdf.write_bytes(pdf.read_bytes()[:5000])
    assert fails_for(report, "report.pdf")
    assert str(pdf) in faircmp("verify", pdf, status=2).stderr


def test_what_is_not_ours_is_refused(tmp_path):
    writer = PdfWriter()
    writer.add_blank_page(100, 100)
    writer.write(tmp_path / "other.pdf")
    assert "result.json" in faircmp("verify", tmp_path / "other.pdf", status=2).stderr
    assert "result.json" in faircmp("verify", tmp_path, status=2).stderr
    assert "absent.pdf" in faircmp("verify", tmp_path / "absent.pdf", status=2).stderr


def test_a_folder_rendered_with_other_templates_verifies(report, tmp_path):
    (tmp_path / "ours").mkdir()
    (tmp_path / "ours" / "custom.css").write_text("h1 { color: teal }")
    faircmp("render", report, "--templates", tmp_path / "ours", "--format", "html")
    assert "teal" in (report / "report.html").read_text()
    said = faircmp("verify", report).stdout
    assert "evidence/" in said
    assert "custom.css" in said


def test_an_own_metric_is_reported_and_not_run(tmp_path):
    scored_rows().to_csv(tmp_path / "rows.csv", index=False)
    code = tmp_path / "mine.py"
    code.write_text("def hits(y_true, y_pred):\n    return float((y_true == y_pred).mean())\n")
    contract = write_contract(tmp_path, metrics={"secondary": ["mine.py:hits"]})
    faircmp("run", contract, "-o", tmp_path / "report", "--format", "html")
    code.write_text("raise SystemExit('was run')")
    assert "'mine.py:hits'" in faircmp("verify", tmp_path / "report").stdout


def test_commands_on_a_pdf_load_neither_the_engine_nor_the_renderer(approved):
    script = """
import sys
from faircmp_report.cli.group import main
pdf = sys.argv[1]
for args in (["verify", pdf], ["diff", pdf, pdf], ["attach", pdf, "--to", "jira:A-1", "--dry-run"]):
    assert not main(args, standalone_mode=False)
sys.exit(" ".join({"pandas", "sklearn", "scipy", "matplotlib", "weasyprint"} & {*sys.modules}) or 0)
"""
    ran = subprocess.run(
        [sys.executable, "-c", script, approved / "report.pdf"], capture_output=True
    )
    assert (ran.returncode, ran.stderr) == (0, b"")


def test_recomputing_a_folder_loads_no_scikit_learn(approved):
    script = "import sys; from faircmp_report.cli.group import main\n"
    script += "status = main(['verify', sys.argv[1]], standalone_mode=False)\n"
    script += "sys.exit(status or 'sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script, approved]).returncode == 0
