"""Rewrites matplotlib's SVG as the same picture in less markup, which WeasyPrint draws sooner.

Every pattern stays within a tag. A label cannot hold one, since its `<` is escaped.
"""

import re

_HAS_ATTRIBUTE = re.compile(r"(fill|stroke)(-\w+)?|opacity|font-(size|family|weight)|text-anchor")
_DEFAULT_STYLE = re.compile(r"\s*<defs>\s*<style[^>]*>\*\{([^}]*)\}</style>\s*</defs>")
_LINE_OF_ONE_POINT = re.compile(r'\s*<path d="M [-\d.]+ [-\d.]+\s*"[^>]*/>')
_NO_ROTATION = re.compile(r' transform="rotate\(-?0 [^"]*"')


def simplified(document: str) -> str:
    svg = _LINE_OF_ONE_POINT.sub("", _ungrouped(document[document.index("<svg") :]))
    if default := _DEFAULT_STYLE.search(svg):  # or its rule would outrank the attributes
        svg = svg.replace(default[0], "", 1).replace("<svg", f'<svg style="{default[1]}"', 1)
    return re.sub(r"<[^>]*>", _tag, svg)


def _ungrouped(svg: str) -> str:
    """Drops the groups that have only an id, which would repeat on a page."""
    kept: list[bool] = []

    def tag(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0] if kept.pop() else ""
        is_kept = not re.fullmatch(r' id="[^"]*"/?', found[1])
        kept.extend([] if found[1].endswith("/") else [is_kept])
        return found[0] if is_kept else ""

    return re.sub(r"\s*(?:<g\b([^>]*)>|</g>)", tag, svg)


def _tag(found: re.Match[str]) -> str:
    tag = _NO_ROTATION.sub("", " ".join(found[0].split()))
    return re.sub(r'style="([^"]*)"', _as_attributes, tag)


def _as_attributes(style: re.Match[str]) -> str:
    """Writes a style as attributes, which need no CSS parser."""
    given = (each.strip().partition(": ") for each in style[1].split(";"))
    rules = {name: value for name, _, value in given if name}
    plain = [f'{name}="{rules.pop(name)}"' for name in [*rules] if _HAS_ATTRIBUTE.fullmatch(name)]
    rest = "; ".join(f"{name}: {value}" for name, value in rules.items())
    return " ".join([*plain, *[f'style="{rest}"'] * bool(rest)])
