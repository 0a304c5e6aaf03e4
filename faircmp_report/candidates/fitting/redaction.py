"""What a document may say of an exception or a warning: its type, and the words of its source.

A message can hold a cell or a secret in any form, so nothing that was computed is published. The
statement that raised it is read instead, and its literal text is kept.
"""

import ast
import linecache
import re
import traceback
import warnings
from functools import lru_cache

from faircmp_report.contract.environment import masked
from faircmp_report.contract.secrets import published_prose

_LONGEST = 300
_GAP = "…"
_PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[-+#\d.]*[a-z]|\{[^{}]*\}")
_PATH = re.compile(r"(?:[A-Za-z]:\\|(?<![\w)\]…:/])/)[^\s'\"]*[/\\]([^\s'\"/\\]*)")
# Common messages that compiled code raises, or that a library words far from its `raise`.
_KNOWN = re.compile(
    r"could not convert string to float|invalid literal for int\(\)|Input X contains NaN"
    r"|Input X contains infinity|division by zero|No module named|Connection refused|timed out"
    r"|No such file or directory|got an unexpected keyword argument|Unable to allocate"
    r"|(?:overflow|invalid value|divide by zero) encountered"
)


def public_error(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    place = (frames[-1].filename, frames[-1].lineno or 0) if frames else ("", 0)
    return _public(type(error), str(error), *place)


def public_warning(warning: warnings.WarningMessage) -> str:
    return _public(warning.category, str(warning.message), warning.filename, warning.lineno)


def in_full(error: BaseException | str, kind: type | None = None) -> str:
    """Words an error in full, for the terminal alone."""
    return masked(f"{(kind or type(error)).__name__}: {error}")


def _public(kind: type, message: str, file: str, line: int) -> str:
    linecache.checkcache(file)
    literal = _literal_at("".join(linecache.getlines(file)), line)
    pieces = [piece for piece in literal.split(_GAP) if piece.strip()]
    if not re.search(r"[^\W\d]{2}", literal) or not all(piece in message for piece in pieces):
        known = _KNOWN.search(message)
        return f"{kind.__name__}: {known[0]}" if known else kind.__name__
    text = published_prose(_PATH.sub(r"\1", literal.strip().splitlines()[0]))
    return f"{kind.__name__}: {text[:_LONGEST]}{_GAP * (len(text) > _LONGEST)}"


@lru_cache(maxsize=64)
def _literal_at(source: str, line: int) -> str:
    """The message of the `raise` or `warn` on this line, with a gap for each computed part."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # compiled code names a source in another language
        return ""
    for call in filter(None, map(_signalling_call, nodes)):
        if call.args and call.lineno <= line <= (call.end_lineno or 0):
            message = call.args[0]
            if isinstance(message, ast.Name):
                text = _last_assigned(message.id, nodes, line)
                return text if " " in text else ""  # one word may be a value, not a message
            return _literal(message)
    return ""


def _signalling_call(node: ast.AST) -> ast.Call | None:
    if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
        return node.exc
    if isinstance(node, ast.Call) and ast.unparse(node.func) in ("warn", "warnings.warn"):
        return node
    return None


def _last_assigned(name: str, nodes: list[ast.AST], line: int) -> str:
    values = {
        node.lineno: node.value
        for node in nodes
        if isinstance(node, ast.Assign) and node.lineno < line
        if getattr(node.targets[0], "id", None) == name
    }
    return _literal(values[max(values)]) if values else ""


def _literal(node: ast.expr) -> str:
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.JoinedStr(values=parts):
            return "".join(map(_literal, parts))
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return _literal(left) + _literal(right)
        case (
            ast.BinOp(left=template, op=ast.Mod())
            | ast.Call(func=ast.Attribute(value=template, attr="format"))
        ):
            return _PLACEHOLDER.sub(_GAP, _literal(template))
    return _GAP
