"""Puts the sections in order and sets them as one HTML page, for the screen or for print."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from faircmp_report.document import numbers, verdict
from faircmp_report.document.alerts import alerts
from faircmp_report.document.blocks import Block, Cell, Section, TableBlock, row
from faircmp_report.document.brand import brand
from faircmp_report.document.cover import Cover, Room, cover
from faircmp_report.document.environment import environment, fill
from faircmp_report.document.own_templates import SUMMARY, overridden
from faircmp_report.document.sections import (
    appendix,
    changes,
    contract,
    costs,
    decision,
    fairness,
    goals,
    hurdles,
    matrix,
    outcomes,
    scores,
    shift,
    strata,
)
from faircmp_report.document.view import View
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
        self._environment = environment(templates)
        self._covers: dict[Room, Cover] = {}

    def html(self, medium: Literal["screen", "print"], room: Room, *, whole: bool = True) -> str:
        """Without `whole`, page 1 alone."""
        if room not in self._covers:
            self._covers[room] = cover(self.view, room)
        front = self._covers[room]
        sections = [_in_full(self.view)] * front.abridged + self._sections
        context = {"medium": medium, "cover": front, "sections": sections, "whole": whole}
        return fill(self._environment, "report.html", self._shared | context)

    @cached_property
    def _shared(self) -> dict[str, Any]:
        report = self.view.report
        return {
            # Plain values: a record's own methods could read files.
            "result": report.model_dump(mode="json"),
            "date": numbers.day(report.created),
            "short_title": clipped(report.title, 70),
            "status": verdict.status(self.view),
            "brand": brand(report),
            "signers": self.signers,
            "appendix": _filled(appendix.section(self.view)),
        }

    @cached_property
    def _sections(self) -> list[Section]:
        view = self.view
        sections = [
            changes.section(view),
            contract.section(view),
            fairness.section(view),
            Section("evidence", "Evidence", _evidence(view)),
            Section("trade-off", "Trade-off", _trade_off(view)),
            decision.section(view),
        ]
        return [section for section in map(_filled, sections) if section.blocks]


def _evidence(view: View) -> list[Block]:
    return [block for part in (scores, outcomes, strata, shift) for block in part.blocks(view)]


def _trade_off(view: View) -> list[Block]:
    parts = (
        hurdles.constraints,
        hurdles.progress,
        costs.blocks,
        matrix.table,
        matrix.sensitivity,
        goals.blocks,
    )
    return [block for part in parts for block in part(view)]


def _in_full(view: View) -> Section:
    rows = [row(Cell(alert.topic, tone=alert.tone), alert.text) for alert in alerts(view)]
    return Section("alerts", "Know before signing", [TableBlock("", [], rows, align="ll")])


def _filled(section: Section) -> Section:
    blocks = [block for block in section.blocks if not isinstance(block, TableBlock) or block.rows]
    return replace(section, blocks=blocks)
