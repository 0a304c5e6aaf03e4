"""What a section is made of. Templates set these blocks and calculate nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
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


class Drawing:
    """A figure's SVG. It is drawn when it is first shown, so another process can draw it."""

    def __init__(self, draw: Callable[[bool], str]) -> None:
        self._draw = draw  # takes whether it is for a phone

    @cached_property
    def wide(self) -> str:
        return self._draw(False)

    @cached_property
    def narrow(self) -> str:
        return self._draw(True)

    def __str__(self) -> str:
        return self.wide


@dataclass(frozen=True)
class Figure:
    kind: ClassVar[str] = "figure"
    title: str
    svg: Drawing | str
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


def is_exhibit(block: Block) -> bool:
    """Whether it is a figure, or a table with a head. A list of labelled facts reads as text."""
    return isinstance(block, Figure) or (isinstance(block, TableBlock) and bool(block.head))


@dataclass(frozen=True)
class Option:
    label: str
    text: str
    preset: bool


@dataclass(frozen=True)
class Choices:
    """Texts of which a screen shows the one that its reader picks."""

    title: str
    caption: str
    options: list[Option]


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    blocks: list[Block]
    choices: Choices | None = None

    @property
    def topics(self) -> list[list[Block]]:
        """The blocks, grouped under each heading."""
        groups: list[list[Block]] = []
        for block in self.blocks:
            if block.title or not groups:
                groups.append([])
            groups[-1].append(block)
        return groups
