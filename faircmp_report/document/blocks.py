"""What a section is made of. Templates set these blocks and calculate nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""
    """A smaller second line, such as an interval."""
    tone: str = ""
    """good, warn, bad or quiet."""


@dataclass(frozen=True)
class Row:
    cells: list[Cell]
    style: str = ""
    """chosen, reference or total."""


def row(*cells: str | Cell, style: str = "") -> Row:
    return Row([Cell(cell) if isinstance(cell, str) else cell for cell in cells], style)


@dataclass(frozen=True)
class TableBlock:
    kind: ClassVar[str] = "table"
    title: str
    head: Sequence[str]
    """Empty for a list of labelled facts."""
    rows: list[Row]
    caption: str = ""
    align: str = "l"
    """`l` for each column of words and `r` for figures; columns beyond it hold figures."""
    peers: bool = False
    """The columns after the first are of one kind, and share the room alike."""
    whole: bool = False
    """Not split across pages, however long: its last row sums the others."""
    label: str = ""
    """Such as "Table 3"."""


@dataclass(frozen=True)
class Figure:
    kind: ClassVar[str] = "figure"
    title: str
    svg: str
    alt: str
    caption: str = ""
    label: str = ""


@dataclass(frozen=True)
class TextBlock:
    kind: ClassVar[str] = "text"
    title: str
    paragraphs: list[str] = field(default_factory=list)
    bullets: list[str] = field(default_factory=list)
    caption: str = ""


Block = TableBlock | Figure | TextBlock


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    blocks: list[Block]
