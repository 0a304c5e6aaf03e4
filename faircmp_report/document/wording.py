"""Runs a section's template, and reads what it writes as blocks.

A template writes a small part of Markdown: `###` headings, paragraphs, `-` bullets and `|` tables.
Only the template's own text counts as markup: a value that it prints is always text.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import jinja2
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream

from faircmp_report.document.blocks import Block, Cell, Figure, Row, TableBlock, TextBlock

# Noncharacters, as in `words`: a value's bar, the start of a value, an object, a blank line.
_BAR, _VALUE, _OBJECT, _BREAK = "\ufdd2", "\ufdd3", "\ufdd4", "\ufdd5"
_OBJECTS = "_objects"
_RULE = re.compile(r"\|[-:| ]+")


class BlankLines(Extension):
    """Marks the template's blank lines, to tell them from those that its tags leave."""

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        for token in stream:
            is_text = token.type == "data"
            marked = re.sub(r"\n[ \t]*\n", f"\n{_BREAK}\n", token.value) if is_text else token.value
            yield Token(token.lineno, token.type, marked)


@jinja2.pass_context
def as_value(context: jinja2.runtime.Context, value: Any) -> str:
    if isinstance(value, TableBlock | Figure | Cell):
        context[_OBJECTS].append(value)
        mark = f"{_OBJECT}{len(context[_OBJECTS]) - 1}{_OBJECT}"
        return mark if isinstance(value, Cell) else f"\n{mark}\n"
    text = "" if value is None else str(value)
    return _VALUE + re.sub(f"[\n\r{_OBJECT}{_BREAK}]", " ", text).replace("|", _BAR)


def with_objects(context: Mapping[str, Any], objects: list[Any]) -> dict[str, Any]:
    """Adds `objects` to a context, to gather the tables, figures and cells that are printed."""
    return {**context, _OBJECTS: objects}


@dataclass
class _Pending:
    """A heading and text, which are a table's or figure's title and caption if one follows."""

    title: str = ""
    paragraphs: list[str] = field(default_factory=list)
    bullets: list[str] = field(default_factory=list)

    def alone(self) -> list[Block]:
        has_text = self.paragraphs or self.bullets
        return [TextBlock(self.title, self.paragraphs, self.bullets)] if has_text else []

    def before(self, block: TableBlock | Figure) -> list[Block]:
        is_empty = isinstance(block, TableBlock) and not block.rows
        if self.bullets or not self.title:
            return self.alone() + [block] * (not is_empty)
        titled = replace(block, title=self.title, caption=" ".join(self.paragraphs))
        return [] if is_empty else [titled]


def read_blocks(written: str, objects: list[Any]) -> list[Block]:
    blocks: list[Block] = []
    pending = _Pending()
    for item in _items(written, objects):
        if not isinstance(item, str):
            blocks, pending = blocks + pending.before(item), _Pending()
        elif item.startswith("#"):
            blocks, pending = blocks + pending.alone(), _Pending(_text(item.lstrip("#")))
        elif item.startswith("- "):
            pending.bullets += filter(None, [_text(item[2:])])
        elif _text(item):
            if pending.bullets:
                blocks, pending = blocks + pending.alone(), _Pending()
            pending.paragraphs.append(_text(item))
    return blocks + pending.alone()


def _items(written: str, objects: list[Any]) -> Iterator[str | TableBlock | Figure]:
    rows: list[str] = []
    for line in [*_whole_lines(written), ""]:
        if line.startswith("|"):
            rows.append(line)
            continue
        if rows:
            yield _table(rows, objects)
            rows = []
        found = _object(line, objects)
        yield line if found is None else _text(found.text) if isinstance(found, Cell) else found


def _whole_lines(written: str) -> list[str]:
    """Joins the lines of each paragraph, bullet or table row, up to a blank line or markup."""
    lines = [_BREAK]
    for line in filter(None, map(str.strip, written.split("\n"))):
        starts = line.startswith(("#", "- ", "|", _OBJECT, _BREAK))
        if starts or lines[-1].startswith(("#", _OBJECT, _BREAK)):
            lines.append(line)
        else:
            lines[-1] += f" {line}"
    return lines


def _table(lines: list[str], objects: list[Any]) -> TableBlock:
    """Reads a table. One without a head is a list of labelled facts, less the empty ones."""

    def cells(line: str, size: int) -> list[Cell]:
        parts = (line.split("|")[1:] + [""] * size)[:size]
        return [_object(part.strip(), objects) or Cell(_text(part)) for part in parts]

    if not (lines[1:] and _RULE.fullmatch(lines[1])):
        facts = [Row(cells(line, 2)) for line in lines]
        return TableBlock("", [], [fact for fact in facts if fact.cells[1].text], align="ll")
    rules = lines[1].replace("|", " ").split()
    align = "".join("r" if re.fullmatch("-+:", rule) else "l" for rule in rules)
    rows = [Row(cells(line, len(rules))) for line in lines[2:]]
    head = [cell.text for cell in cells(lines[0], len(rules))]
    return TableBlock("", head, rows, align=align, peers=":-:" in rules)


def _object(text: str, objects: list[Any]) -> Any:
    found = re.fullmatch(rf"{_OBJECT}(\d+){_OBJECT}", text)
    return objects[int(found[1])] if found else None


def _text(text: str) -> str:
    joined = re.sub(" +", " ", re.sub(f"[{_VALUE}{_BREAK}]", "", text).replace(_BAR, "|"))
    return joined.strip()
