"""What `result.json` holds: aggregates only, and enough to render the document."""

from faircmp_report.result.report import FORMAT, Report, parse_report, read_report

__all__ = ["FORMAT", "Report", "parse_report", "read_report"]
