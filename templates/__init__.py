"""The Jinja templates and style sheets, installed as `faircmp_report.templates`."""
