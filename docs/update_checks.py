"""Rewrites the manual's tables of checks from the registry: `python docs/update_checks.py`."""

import inspect
from pathlib import Path

from faircmp_report.checks.registry import Declaration, declarations

PAGE = Path(__file__).parent / "reference" / "checks.md"
BEGIN, END = "<!-- checks: begin -->", "<!-- checks: end -->"
HEADINGS = {
    "Blocks": "Checks that block",
    "Blocks or warns": "Checks that block or warn",
    "Warns": "Checks that warn",
    "Informs or warns": "Checks that warn",
}


def row(check: Declaration) -> tuple[str, str]:
    """Gives the heading that the check stands under, and its row."""
    paragraphs = (inspect.getdoc(check.function) or "").split("\n\n")
    summary, remedy = (" ".join(each.split()) for each in paragraphs)
    effect, finds = summary.split(" when ", 1)
    if not check.acceptable:
        remedy += " This cannot be accepted."
    return HEADINGS[effect], f"| `{check.code}` | {finds[0].upper()}{finds[1:]} | {remedy} |"


def updated(page: str) -> str:
    rows = [row(check) for check in declarations().values()]
    lines = [BEGIN]
    for heading in dict.fromkeys(HEADINGS.values()):
        lines += [f"## {heading}", "", "| Code | Finds | What to do |", "|---|---|---|"]
        lines += [text for under, text in rows if under == heading] + [""]
    return page.split(BEGIN)[0] + "\n".join([*lines, END]) + page.split(END)[1]


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
