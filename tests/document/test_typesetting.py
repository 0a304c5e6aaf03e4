import datetime

import pytest
from markdown_it import MarkdownIt

from faircmp_report.document import columns, numbers, words
from faircmp_report.document.blocks import TableBlock, row
from faircmp_report.document.brand import contrast_with_white
from faircmp_report.document.view import coarse_decimals, supported_decimals
from faircmp_report.result.candidate import Score
from faircmp_report.utils.wording import series


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (numbers.fixed(-0.0123, 3), "−0.012"),
        (numbers.fixed(-0.0004, 3), "0.000"),
        (numbers.fixed(0.0004, 3, signed=True), "0.000"),
        (numbers.fixed(0.02, 2, signed=True), "+0.02"),
        (numbers.fixed(14000.4), "14,000"),
        (numbers.fixed(-3.21e20), "−3.21e+20"),
        (numbers.fixed(4.5e-12, 13), "4.50e−12"),
        (numbers.fixed(None), "–"),
        (numbers.rough(0.0996), "0.10"),
        (numbers.rough(9.97), "10"),
        (numbers.about(1201), "1,300"),
        (numbers.about(87), "87"),
        (numbers.as_written(0.00001), "0.00001"),
        (numbers.as_written(200.0), "200"),
        (numbers.percent(0.004), "< 1%"),
        (numbers.percent(0.998), "> 99%"),
        (numbers.percent(1), "100%"),
        (numbers.percent(0.75, signed=True), "+75%"),
        (numbers.p_value(0.0004), "< 0.001"),
        (numbers.byte_size(2_450_001), "2.5 MB"),
        (numbers.day(datetime.date(2026, 3, 7)), "7 March 2026"),
    ],
)
def test_numbers(written, expected):
    assert written == expected


def test_a_column_aligns_on_the_point():
    assert numbers.column([12.34, 0.456, None]) == ["12.34", "0.46", "–"]
    assert numbers.column([3.0, 0.00001]) == ["3.000", "< 0.001"]


@pytest.mark.parametrize(
    ("value", "limit", "shown"),
    [(0.6996, 0.7, "0.6996"), (0.7004, 0.7, "0.7004"), (0.7, 0.7, "0.70"), (0.75, 0.7, "0.75")],
)
def test_rounding_never_puts_a_value_on_the_limit_that_it_misses(value, limit, shown):
    assert numbers.fixed(value, numbers.decimals_apart([value], limit, 2)) == shown


@pytest.mark.parametrize(
    ("score", "half_width", "margin", "decimals"),
    [
        (0.81, 0.08, 0, 2),
        (0.81, 0.08, 0.005, 3),
        (0.81, 0.08, 0.000001, 3),
        (0.9951, 0.004, 0.005, 3),
        (2.5, 9.0, 0, 1),
        (14000, 3000, 140, 0),
    ],
)
def test_digits_follow_the_uncertainty(score, half_width, margin, decimals):
    scores = [Score(score=score, interval=(score - half_width, score + half_width))]
    assert supported_decimals(scores, margin) == decimals


def test_a_poor_rivals_wide_interval_does_not_round_a_good_one_to_a_point():
    good, poor = Score(score=0.09, interval=(0.06, 0.13)), Score(score=1.6, interval=(0.8, 3.1))
    assert supported_decimals([good, poor]) == 2


@pytest.mark.parametrize(
    ("score", "half_width", "margin", "shown"),
    [
        (166_433, 15_000, 1_664, "166,000"),
        (166_433, 15_000, 50, "166,430"),
        (166_433, 20, 1_664, "166,433"),
        (11_500, 9_000, 0, "11,500"),
        (10_200, 9_000, 0, "10,200"),
        (647, 400, 0, "647"),
    ],
)
def test_a_large_mean_loses_the_digits_that_are_noise(score, half_width, margin, shown):
    scores = [Score(score=score, interval=(score - half_width, score + half_width))]
    assert numbers.fixed(score, coarse_decimals(scores, margin)) == shown


def test_series():
    assert [series("abcde"[:size], 3) for size in range(6)] == [
        "", "a", "a and b", "a, b and c", "a, b, c and d", "a, b, c and 2 more",
    ]  # fmt: skip


def test_names_stay_text_in_html():
    text = f"{words.named('<b>`x`')} & <i>"
    assert words.as_html(text) == '<b class="name">&lt;b&gt;`x`</b> &amp; &lt;i&gt;'


def test_clipping_never_leaves_a_name_open():
    text = words.clipped(f"See {words.named('one two three four')} now", 16)
    assert words.as_html(text) == 'See<b class="name"> one two…</b>'


@pytest.mark.parametrize(
    "text",
    [
        "<b>", "@team", "#12", "*a*", "_x_", "[a](b)", "$5-$10", "/close", "a\n/close", "![i](u)",
        "https://example.org", "`", "``@team", "`a``@team`", "`a`@team`", "\\`@team`", "~~a~~",
    ],
)  # fmt: skip
@pytest.mark.parametrize("as_name", [False, True])
def test_markdown_holds_only_text_and_code(text, as_name):
    inner = words.named(text) if as_name else text
    written = words.as_markdown(f"{inner} beats {inner}{inner}.")
    opening, line, _ = MarkdownIt("commonmark").enable("strikethrough").parse(written)
    assert opening.type == "paragraph_open"
    assert {token.type for token in line.children} <= {"text", "code_inline"}
    prose = "".join(token.content for token in line.children if token.type == "text")
    assert not set(prose) & set("@#$/")


def test_a_wide_table_is_split_and_loses_no_cell():
    head = ["Candidate", *(f"Metric {n}" for n in range(15))]
    rows = [row(name, *(f"0.{n:03} ± 0.{n:03}" for n in range(15))) for name in ("a", "b" * 80)]
    parts = columns.parts(TableBlock("", head, rows))
    assert len(parts) > 1
    assert all(part.head[0] == "Candidate" for part in parts)
    assert [cell for part in parts for cell in part.rows[1].cells[1:]] == rows[1].cells[1:]


def test_contrast_is_wcags():
    assert contrast_with_white([0, 0, 0]) == pytest.approx(21)
    assert contrast_with_white([0x76] * 3) == pytest.approx(4.54, abs=0.005)
