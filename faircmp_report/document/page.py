"""Sets the document as one HTML page, for the screen or for print."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from faircmp_report.document import numbers
from faircmp_report.document.blocks import Drawing, Figure
from faircmp_report.document.brand import brand
from faircmp_report.document.claims import verdict
from faircmp_report.document.claims.alerts import alerts
from faircmp_report.document.cover import Cover, CoverLayout, cover
from faircmp_report.document.environment import environment, fill
from faircmp_report.document.outline import Outline
from faircmp_report.document.own_templates import SUMMARY, overridden
from faircmp_report.document.section_context import SectionWriter
from faircmp_report.document.view import View, for_templates
from faircmp_report.document.words import clipped


@dataclass(frozen=True)
class Signer:
    role: str
    box: str
    """The id of the element that the signature field covers."""


class Page:
    def __init__(self, view: View, templates: Path | None) -> None:
        self.view = view
        self.signers = [
            Signer(role, f"signature-{n}") for n, role in enumerate(view.contract.signoff, 1)
        ]
        self.overridden = [name for name in overridden(templates) if name != SUMMARY]
        self.writer = SectionWriter(view, templates)
        self.status = verdict.status(view)
        self.outline = Outline(view, self.writer, alerts(view))
        self._environment = environment(templates)
        self._covers: dict[CoverLayout, Cover] = {}

    @cached_property
    def drawings(self) -> list[Drawing]:
        """Those of every page after the first."""
        sections = [*self.outline.body(), self.outline.appendix]
        figures = (each for part in sections for each in part.blocks if isinstance(each, Figure))
        return [each.svg for each in figures if isinstance(each.svg, Drawing)]

    def cover(self, layout: CoverLayout) -> Cover:
        if layout not in self._covers:
            self._covers[layout] = cover(self.view, self.writer, layout)
        return self._covers[layout]

    def html(
        self, medium: Literal["screen", "print"], layout: CoverLayout, *, whole: bool = True
    ) -> str:
        """Renders the document as HTML, or page 1 alone if `whole` is false."""
        front = self.cover(layout)
        context = {
            "medium": medium,
            "cover": front,
            "sections": self.outline.body(register_first=front.abridged),
            "whole": whole,
            "terms": self.writer.lines("glossary", {}) if medium == "screen" else [],
        }
        return fill(self._environment, "report.html", self._shared | context)

    @cached_property
    def _shared(self) -> dict[str, Any]:
        report = self.view.report
        return {
            # Plain values: a record's own methods could read files.
            "result": for_templates(report),
            "date": numbers.day(report.created),
            "short_title": clipped(report.title, 70),
            "status": self.status,
            "links": self.outline.links,
            "brand": brand(report),
            "signers": self.signers,
            "appendix": self.outline.appendix,
        }
