"""Constructors for a check of each status."""

from faircmp_report.result.data import Check
from faircmp_report.utils.wording import series


def passed(code: str, message: str) -> Check:
    return Check(code=code, status="passed", message=message)


def not_applicable(code: str, message: str = "No model is fitted here.") -> Check:
    return Check(code=code, status="not_applicable", message=message)


def warning(code: str, message: str, columns: list[str], headline: bool = False) -> Check:
    return Check(code=code, status="warning", message=message, columns=columns, headline=headline)


def blocked(code: str, message: str, columns: list[str]) -> Check:
    return Check(code=code, status="blocked", message=message, columns=columns)


def quoted(names: list[str]) -> str:
    return series([f"'{name}'" for name in names], 6)
