"""The values that are typed into a SQL query, any of which may point to a person."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from faircmp_report.contract.secrets import WITHHELD

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|\#\s[^\n]*|/\*.*?\*/)
    |(?P<text>'(?:[^'\\]|''|\\'(?![\s,;)]|$)|\\)*'|(?P<tag>\$\w*\$).*?(?P=tag))
    |(?P<quoted>"(?:[^"]|"")*")
    |(?P<number>0x[0-9a-f]+|\d+(?:\.\d+)?(?:e[-+]?\d+)?)(?!\w)
    |(?P<word>\w+|`[^`]*`)
    |(?P<sign>[<>=!]+|\S)""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_RANGES = {"<", ">", "<=", ">=", "between"}
_MATCHES = {"=", "==", "<>", "!=", "in", "like", "ilike", "glob"}
_CLAUSES = {
    "select", "from", "where", "on", "having", "and", "or", "when", "then", "else", "end", "as",
    "by", "limit", "offset", "union", "join", "values",
}  # fmt: skip
_NOT_COLUMNS = {"not", "is", "date", "timestamp", "interval", "any", "all", "array", "n", "e"}
_MEASURE = re.compile(
    r"-?[\d.]+(e[-+]?\d+)?|\d{4}-\d\d(-\d\d)?([ T][\d:.+Z-]+)?|[-+]?\d+ (day|week|month|year)s?"
)
_SHORT_NUMBER = re.compile(r"\d{1,4}(\.\d+)?")


class QueryValue(NamedTuple):
    column: str  # the one that it is compared with, or "" for none
    value: str
    is_measure: bool  # the end of a range of numbers or dates, or a short number


def compared_values(query: str) -> list[QueryValue]:
    return [value for _, value in _values(query) if value]


def without_values(query: str, is_shown: Callable[[str, str], bool]) -> str:
    """Withholds every comment, and every value but those shown for their column.

    The quotes go too, so that the published query fails rather than selects other rows.
    """
    for token, found in reversed([*_values(query)]):
        if found is None or (found.value and not is_shown(found.column, found.value)):
            text = WITHHELD if found else f"/* {WITHHELD} */"
            query = query[: token.start()] + text + query[token.end() :]
    return query


def is_same_query(earlier: object, published: object) -> bool:
    """Whether a published query may be an earlier one with more of it withheld."""
    if not (isinstance(earlier, str) and isinstance(published, str) and WITHHELD in published):
        return False

    def bare(query: str) -> str:
        query = query.replace(f"/* {WITHHELD} */", "/**/").replace(WITHHELD, "'?'")
        return without_values(query, lambda column, value: False)

    shown = {each.value for each in compared_values(published)}
    return bare(earlier) == bare(published) and shown <= {e.value for e in compared_values(earlier)}


def _values(query: str) -> Iterator[tuple[re.Match[str], QueryValue | None]]:
    """Yields each value with what it is compared with, and None for each comment."""
    column = operator = ""
    is_counting = False  # after LIMIT or OFFSET
    for token in _TOKEN.finditer(query):
        text, word = token[0], token[0].lower()
        following = query[token.end() : token.end() + 20].lstrip()[:1]
        before = query[token.start() - 1 : token.start()]
        # SQLite and MySQL also take double quotes for text.
        is_text = token["text"] or (token["quoted"] and operator and "." not in (following, before))
        if token["comment"]:
            yield token, None
        elif is_text or token["number"]:
            value = text[1:-1].replace("''", "'") if is_text else text
            is_end = (operator in _RANGES or is_counting) and _MEASURE.fullmatch(value)
            is_short = token["number"] and _SHORT_NUMBER.fullmatch(value)
            yield token, QueryValue(column, value, bool(is_end or is_short))
        elif word == "and" and operator == "between":
            operator = "<="
        elif word in _CLAUSES:
            column, operator, is_counting = "", "", word in ("limit", "offset")
        elif word in _RANGES | _MATCHES:
            operator = word
        elif (token["word"] or token["quoted"]) and not operator and following != "(":
            column = column if column and word in _NOT_COLUMNS else text.strip('`"')
