"""Finds credentials that were typed into a model's settings or its stored code."""

import ast
import contextlib
import re
from collections.abc import Iterator
from typing import Any

from faircmp_report.contract.candidates import CandidateSpec
from faircmp_report.contract.secrets import WITHHELD, words_of

# Narrower than what a document withholds, since a false alarm here stops a promotion.
_NAME = re.compile(
    r"(.* )?(password|passwd|passphrase|pwd|secret|apikey|credentials?|authori[sz]ation"
    r"|(api|access|secret|private|account|auth|licen[cs]e|subscription) key"
    r"|(?<!pad )(?<!unk )(?<!oov )(?<![be]os )(?<!sep )(?<!cls )(?<!mask )token)"
)
_VALUE = re.compile(
    r"://[\w.%-]+:(?!pass(?:word)?@)[^\s/@{}$<>\x00-\x1f]{3,}@|-----BEGIN [A-Z ]*PRIVATE KEY"
    r"|\b(?:sk|gh[pousr]|hf|glpat|xox.)[-_](?=[\w-]*\d)[\w-]{16}|\bAKIA[A-Z0-9]{16}",
    re.ASCII,
)
_NO_SECRET = re.compile(r".{0,5}|[A-Z_]+|[<\[].*[>\]]|.*[{}].*|\w+ \w+ .*")  # such as API_KEY


def typed_secrets(spec: CandidateSpec, package: bytes, code: dict[str, str]) -> list[str]:
    """Names their places. `spec` is as the document has it, and `code` maps a path to its text."""
    settings = {f"params.{key}": value for key, value in spec.params.items()}
    settings |= {f"search.{key}": each.values for key, each in spec.search.items()}
    withheld = [key for key, value in _leaves(settings) if value == WITHHELD]
    in_code = [f"{path}, line {n}" for path, text in code.items() for n in _lines(text)]
    found = [key for key in withheld if _is_credential(key)] + in_code
    # Under another name, such as `url`, only the value shows it.
    return found or (withheld if withheld and _VALUE.search(package.decode("latin-1")) else [])


def _leaves(settings: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _leaves({f"{key}.{name}": part for name, part in value.items()})
        elif isinstance(value, list):
            yield from (leaf for part in value for leaf in _leaves({key: part}))
        else:
            yield key, value


def _is_credential(name: str) -> bool:
    return bool(_NAME.fullmatch(" ".join(words_of(name))))


def _lines(text: str) -> list[int]:
    found = set()
    with contextlib.suppress(SyntaxError):  # it is for another version of Python
        for node in ast.walk(ast.parse(text)):
            named = [value for name, value in _bindings(node) if _is_credential(name)]
            for value in (node, *named):
                if isinstance(value, ast.Constant) and isinstance(value.value, str):
                    is_named = value is not node and not _NO_SECRET.fullmatch(value.value)
                    found |= {value.lineno} if is_named or _VALUE.search(value.value) else set()
    return sorted(found)


def _bindings(node: ast.AST) -> list[tuple[str, ast.expr | None]]:
    """The names to which a node gives a value, each with that value."""
    match node:
        case ast.Assign(targets=[target, *_], value=value) | ast.AnnAssign(target, _, value):
            return [(ast.unparse(target), value)]
        case ast.keyword(arg=str(name), value=value):
            return [(name, value)]
        case ast.Dict(keys=keys, values=values):
            return [(ast.unparse(k), v) for k, v in zip(keys, values, strict=True) if k]
        case ast.arguments(args=names, defaults=values):
            return [(n.arg, v) for n, v in zip(names[::-1], values[::-1], strict=False)]
    return []
