"""Rewrites the manual's table of checks from the registry: `python docs/update_checks.py`."""

import inspect
from pathlib import Path

from faircmp_report.checks.registry import Declaration, declarations

PAGE = Path(__file__).parent / "reference" / "checks.md"
BEGIN, END = "<!-- checks: begin -->", "<!-- checks: end -->"


def row(check: Declaration) -> str:
    paragraphs = (inspect.getdoc(check.function) or "").split("\n\n")
    summary, remedy = (" ".join(each.split()) for each in paragraphs)
    effect, finds = summary.split(" when ", 1)
    if not check.acceptable:
        remedy += " This cannot be accepted."
    return f"| `{check.code}` | {finds[0].upper()}{finds[1:]} | {effect} | {remedy} |"


def updated(page: str) -> str:
    before, after = page.split(BEGIN)[0], page.split(END)[1]
    header = ["| Code | Finds | Effect | What to do |", "|---|---|---|---|"]
    return before + "\n".join([BEGIN, *header, *map(row, declarations().values()), END]) + after


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
