"""Makes a library's message safe for a document: no cells, no ids, no paths."""

import re

import pandas as pd

_LONGEST = 300
_PATH = re.compile(r"(?:[A-Za-z]:\\|(?<![\w)\]])/)[^\s'\"]*[/\\]([^\s'\"/\\]*)")
_QUOTED = re.compile(r"(?<!\w)'([^']*)'|\"([^\"]*)\"")
_ARRAY = re.compile(r"\[[^\]]*,[^\]]*,[^\]]*\]?|\[\[.*|\[[^\],]* [^\],]* [^\]]*\]?")
_NUMBER = re.compile(r"(?<![\w.])-?(?:\d+\.\d+|\d{4,})(?![\w])")


def redacted(message: str, frame: pd.DataFrame) -> str:
    text = next((line.strip() for line in message.splitlines() if line.strip()), "")[: 3 * _LONGEST]
    text = _ARRAY.sub("[…]", _PATH.sub(r"\1", text))
    cells = _cells_in(text, frame)

    def quoted(match: re.Match[str]) -> str:
        name = match[1] or match[2] or ""
        is_name = name in frame.columns or (name.isidentifier() and name not in cells)
        return match[0] if is_name else "'…'"

    text = _QUOTED.sub(quoted, text)
    for cell in sorted((cell for cell in cells if len(cell) > 2), key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(cell)}(?!\w)", "…", text)
    numbers = frame.select_dtypes("number")
    text = _NUMBER.sub(lambda m: "…" if (numbers == float(m[0])).any(axis=None) else m[0], text)
    return text if len(text) <= _LONGEST else text[:_LONGEST] + "…"


def _cells_in(text: str, frame: pd.DataFrame) -> set[str]:
    columns = (column for _, column in frame.select_dtypes(exclude="number").items())
    return {cell for c in columns for cell in c.dropna().astype(str).unique() if cell in text}
