"""The author's Markdown commentary as blocks. HTML, links and images in it stay text."""

from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from faircmp_report.document.blocks import Block, TableBlock, TextBlock, row
from faircmp_report.document.words import named, plain

_AS_TEXT = ["html_block", "html_inline", "link", "image", "autolink", "reference"]


def note_blocks(markdown: str) -> list[Block]:
    parser = MarkdownIt("commonmark").enable("table").disable(_AS_TEXT)
    nodes = SyntaxTreeNode(parser.parse(markdown)).children
    return [_block(node) for node in nodes if node.type != "hr"]


def _block(node: SyntaxTreeNode) -> Block:
    if node.type == "table":
        found = (line for line in node.walk() if line.type == "tr")
        head, *lines = ([_text(cell) for cell in line.children] for line in found)
        return TableBlock("", head, [row(*line) for line in lines or [head]], "", "l" * len(head))
    if node.type == "bullet_list":
        return TextBlock("", bullets=[_text(item) for item in node.children])
    if node.type == "ordered_list":
        items = enumerate(node.children, int(node.attrs.get("start", 1)))
        return TextBlock("", [f"{number}. {_text(item)}" for number, item in items])
    if node.type in ("fence", "code_block"):
        return TextBlock("", [plain(line) for line in node.content.splitlines() if line.strip()])
    # Its headings are set as bold lines, so that none passes for one of the report's findings.
    return TextBlock("", [named(plain(_text(node))) if node.type == "heading" else _text(node)])


def _text(node: SyntaxTreeNode) -> str:
    return "".join(_pieces(node)).strip()


def _pieces(node: SyntaxTreeNode) -> Iterator[str]:
    for child in node.children:
        if child.type in ("strong", "em"):
            yield named(plain("".join(_pieces(child))))
        elif child.type == "code_inline":
            yield f"`{plain(child.content)}`"
        elif child.type == "list_item":
            yield f"– {_text(child)} "
        elif child.children:
            yield "".join(_pieces(child)) + " "
        else:
            yield plain(child.content) or " " * child.type.endswith("break")
