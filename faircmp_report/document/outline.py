"""The document's parts: each section's facts, worded by its template, in the contract's order."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from faircmp_report.contract.document import PARTS
from faircmp_report.document.blocks import Block, Cell, Section, TableBlock, TextBlock, row
from faircmp_report.document.claims.alerts import alerts
from faircmp_report.document.notes import note_blocks
from faircmp_report.document.section_context import SectionWriter
from faircmp_report.document.sections import (
    appendix,
    costs,
    decision,
    drift,
    drivers,
    errors,
    hurdles,
    matrix,
    monitoring,
    plan,
    scores,
    segments,
)
from faircmp_report.document.sections.cells import Facts
from faircmp_report.document.view import View

# Each is named after its section. A section without one needs only the result.
_FACTS: dict[str, Callable[[View], Facts]] = {
    facts.__name__: facts
    for facts in (
        plan.terms, plan.candidates, plan.checks, plan.controls,
        scores.scores, scores.variability, scores.differences, scores.seeds,
        errors.errors, errors.curves, errors.thresholds, errors.residuals, errors.overfitting,
        errors.calibration, drivers.drivers, drivers.effects, drivers.model,
        segments.segments, segments.weak_segments, segments.groups, segments.segment_metrics,
        drift.drift, drift.robustness, hurdles.constraints, hurdles.shortlist,
        costs.costs, costs.rubric, matrix.matrix, matrix.sensitivity, matrix.goals,
        decision.recommendation, decision.holdout, decision.limits, monitoring.monitoring,
        appendix.methods, appendix.pairs, appendix.provenance, appendix.dictionary,
    )
}  # fmt: skip


class Outline:
    def __init__(self, view: View, writer: SectionWriter) -> None:
        self._view, self._writer = view, writer
        self._look, self._titles = view.contract.document, dict(writer.lines("parts", {}))
        self._numbers = Counter[str]()
        body = self._look.ordered([part for part in PARTS if part != "appendix"])
        self.parts = [part for part in map(self._part, body) if part.blocks]
        self.appendix = self._part("appendix")

    def all_alerts(self) -> Section:
        """Makes a section of all the alerts, for when page 1 had to abridge them."""
        rows = [row(Cell(alert.topic, tone=alert.tone), alert.text) for alert in alerts(self._view)]
        return Section("alerts", self._title("alerts"), [TableBlock("", [], rows, align="ll")])

    def _title(self, part: str) -> str:
        return self._titles.get(part, part)

    def _part(self, part: str) -> Section:
        blocks: list[Block] = []
        for section in self._look.ordered(PARTS[part]):
            facts = None if self._look.omits(section) else self._facts(section)
            if facts is not None:
                blocks += self._writer.blocks(section, facts)
            blocks += self._notes(section)
        blocks += self._notes(part)
        return Section(part, self._title(part), list(map(self._numbered, blocks)))

    def _facts(self, section: str) -> Facts:
        return _FACTS[section](self._view) if section in _FACTS else {}

    def _notes(self, after: str) -> Iterator[Block]:
        for note in self._look.notes:
            if note.after == after:
                yield from self._writer.blocks("note", {"title": note.title})
                yield from note_blocks(note.text or "")

    def _numbered(self, block: Block) -> Block:
        """Numbers a table or a figure.

        A list of labelled facts reads as text, and takes no number.
        """
        if isinstance(block, TextBlock) or (isinstance(block, TableBlock) and not block.head):
            return block
        self._numbers[block.kind] += 1
        return replace(block, label=f"{block.kind.capitalize()} {self._numbers[block.kind]}")
