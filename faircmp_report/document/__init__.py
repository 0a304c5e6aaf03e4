"""The decision document, made from the result alone."""

from faircmp_report.document.rendering import (
    comparison_rows,
    headline,
    history_plot,
    pdf_problem,
    readiness,
    render,
    summary,
)

__all__ = [
    "comparison_rows",
    "headline",
    "history_plot",
    "pdf_problem",
    "readiness",
    "render",
    "summary",
]
