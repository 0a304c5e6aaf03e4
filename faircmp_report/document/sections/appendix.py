"""The methods, the figures behind the verdicts, and what it takes to reproduce the run."""

import hashlib

from faircmp_report.document import claims, labels, numbers
from faircmp_report.document.blocks import row
from faircmp_report.document.sections.cells import Facts
from faircmp_report.document.sections.scores import verdict_of
from faircmp_report.document.view import View

MOST_PAIRS = 28


def methods(view: View) -> Facts:
    hurdles = [standing.baseline for standing in view.decision.standings.values()]
    used = dict.fromkeys(found.method for found in [*view.report.pairs, *hurdles] if found)
    return {
        "used": {method: labels.METHODS[method] for method in used},
        "intervals_decide": view.intervals_decide,
    }


def pairs(view: View) -> Facts:
    shown = view.report.pairs
    if len(shown) == 1:  # page 1 and `differences` give it
        return None
    if len(shown) > MOST_PAIRS:
        shown = [pair for pair in shown if view.focus in (pair.a, pair.b)]
    bounds = [bound for pair in shown if pair.verdict == "better" for bound in pair.interval or ()]
    decimals = numbers.decimals_apart(bounds, 0, view.decimals())
    rank = view.everyone.index
    rows = [
        row(
            view.short(pair.a),
            view.short(pair.b),
            numbers.fixed(pair.difference, decimals, signed=True),
            numbers.span(pair.interval, decimals),
            verdict_of(pair),
        )
        for pair in sorted(shown, key=lambda pair: (rank(pair.a), rank(pair.b)))
    ]
    return {"rows": rows, "how_intervals_hold": claims.how_intervals_hold(view)}


def provenance(view: View) -> Facts:
    return {"result_hash": hashlib.sha256(view.result_json).hexdigest()}
