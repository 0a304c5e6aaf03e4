"""The simplified SVG is the picture that matplotlib wrote."""

import io
from xml.etree import ElementTree

import pdfplumber
import pytest
from matplotlib.backends.backend_svg import FigureCanvasSVG
from PIL import ImageChops

from faircmp_report import document
from faircmp_report.document.environment import svg_uri
from faircmp_report.document.figures import canvas

LABEL = 'a  <b> style="fill: red" transform="rotate(0 1)"'


def drawing():
    looks = canvas.looks("abc")
    with canvas.canvas(120, list(looks.items())) as figure:
        axes = canvas.labelled_rows(figure, [LABEL, "b", "c"], ["1", "2", "3"], chosen=1)
        axes.set_xlim(0, 4)
        axes.axvspan(1, 2, color=canvas.BAND, linewidth=0)
        canvas.upright(axes, 3, **canvas.REFERENCE)
        for place, look in enumerate(looks.values()):
            canvas.whisker(axes, place, 1 + place, (place, 5), look)
        canvas.x_axis(axes, canvas.ticks(0, 4), "score")
        simple, stream = canvas.as_svg(figure), io.StringIO()
        FigureCanvasSVG(figure).print_svg(stream)
    return simple, stream.getvalue()[stream.getvalue().index("<svg") :]


def test_a_label_that_looks_like_markup_stays_as_it_is():
    simple, written = drawing()
    texts = [
        [each.text for each in ElementTree.fromstring(svg).findall(".//{*}text")]
        for svg in (simple, written)
    ]
    assert texts[0] == texts[1]
    assert any('style="fill: red"' in text for text in texts[0])
    assert len(simple) < len(written)


@pytest.mark.skipif(bool(document.pdf_problem()), reason="needs Pango")
def test_both_give_the_same_pixels():
    from weasyprint import HTML

    def pixels(svg):
        pdf = HTML(string=f'<img style="width: 100%" src="{svg_uri(svg)}">').write_pdf()
        return pdfplumber.open(io.BytesIO(pdf)).pages[0].to_image(150).original

    simple, written = map(pixels, drawing())
    assert len(simple.getcolors(2**24)) > 4
    assert ImageChops.difference(simple, written).getbbox() is None
