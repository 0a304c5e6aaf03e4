"""What a signature shows on the sign-off page. Import it after `require_pyhanko`."""

import importlib.util
import textwrap
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTFont
from fontTools.ttLib.scaleUpem import scale_upem
from pyhanko.pdf_utils.font.opentype import GlyphAccumulatorFactory
from pyhanko.pdf_utils.layout import AxisAlignment, Margins, SimpleBoxLayoutRule
from pyhanko.pdf_utils.text import TextBoxStyle
from pyhanko.stamp import TextStampStyle

_FONT_SIZE = 7
_COLUMNS = 54
_MOST_LINES = 7  # the text shrinks to fit the field, and with more lines nobody could read it
_UNKNOWN = "\N{REPLACEMENT CHARACTER}"


def stamp_style(paragraphs: list[str], scratch: Path) -> TextStampStyle:
    """Makes the style of a signature's stamp.

    `scratch` holds the font, and must last until the signature is made.
    """
    font = TTFont(_font_file())
    known = font.getBestCmap() or {}
    # PDF/A forbids the glyph that stands in for a missing one.
    lines = [
        "".join(c if ord(c) in known else _UNKNOWN for c in line) for line in _wrap(paragraphs)
    ]
    _save_for_embedding(font, "".join(lines), scratch / "stamp.ttf")
    factory = GlyphAccumulatorFactory(str(scratch / "stamp.ttf"), font_size=_FONT_SIZE)
    corner = (AxisAlignment.ALIGN_MIN, AxisAlignment.ALIGN_MID)
    return TextStampStyle(
        stamp_text="\n".join(lines).replace("%", "%%"),
        border_width=0,
        text_box_style=TextBoxStyle(
            font=factory,
            font_size=_FONT_SIZE,
            leading=_FONT_SIZE + 2,
            box_layout_rule=SimpleBoxLayoutRule(*corner, margins=Margins.uniform(0)),
        ),
        inner_content_layout=SimpleBoxLayoutRule(*corner, margins=Margins.uniform(2)),
    )


def _wrap(paragraphs: list[str]) -> list[str]:
    lines = [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, _COLUMNS)]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 1 :] = ["… The signature's details hold the full text."]
    return lines


def _font_file() -> Path:
    """DejaVu Sans, which matplotlib ships, can spell names in most alphabets."""
    spec = importlib.util.find_spec("matplotlib")
    assert spec and spec.origin
    return Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"


def _save_for_embedding(font: TTFont, text: str, path: Path) -> None:
    subsetter = subset.Subsetter(subset.Options(hinting=False, drop_tables=["MATH", "FFTM"]))
    subsetter.populate(text=text)
    subsetter.subset(font)
    scale_upem(font, 1000)  # pyHanko's glyph widths agree with the font's only at this scale
    font.save(path)
