"""The appendix: methods, the figures behind the verdicts, provenance and the data dictionary."""

from faircmp_report.document import labels, numbers
from faircmp_report.document.blocks import row
from faircmp_report.document.sections.cells import Facts
from faircmp_report.document.sections.scores import verdict_of
from faircmp_report.document.view import View
from faircmp_report.result.insight import Distribution
from faircmp_report.utils.digest import sha256_of

MOST_PAIRS = 28
MOST_COLUMNS, MOST_LEVELS = 100, 4


def methods(view: View) -> Facts:
    hurdles = [standing.baseline for standing in view.decision.standings.values()]
    used = dict.fromkeys(found.method for found in [*view.report.pairs, *hurdles] if found)
    return {
        "used": {method: labels.METHODS[method] for method in used},
        "intervals_decide": view.methods.intervals_decide,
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
    return {"rows": rows, "how_intervals_hold": view.methods.how_intervals_hold}


def provenance(view: View) -> Facts:
    return {"result_hash": sha256_of(view.result_json)}


def dictionary(view: View) -> Facts:
    data = view.report.data
    described = [name for name in data.columns if name in data.distributions][:MOST_COLUMNS]
    by_role: dict[str, list[str]] = {}
    for name, column in data.columns.items():
        if name not in described:
            by_role.setdefault(column.role, []).append(name)
    found = {name: _described(data.distributions[name]) for name in described}
    numeric = [n for n in found if data.columns[n].role == "numeric" and not data.columns[n].note]
    return {
        "numeric": [(name, found[name]) for name in numeric],
        "described": {name: facts for name, facts in found.items() if name not in numeric},
        "by_role": by_role,
    }


def _described(found: Distribution) -> Facts:
    quantiles = found.quantiles
    largest = max(map(abs, quantiles.values()), default=0)
    whole = all(at.is_integer() for at in quantiles.values())
    decimals = 0 if whole else numbers.decimals_for(largest, 3)
    shown = {key: numbers.fixed(at, decimals) for key, at in quantiles.items()}
    if largest < 10_000:  # which may be years
        shown = {key: text.replace(",", "") for key, text in shown.items()}
    return {
        "missing": numbers.percent(found.missing_share),
        "quantiles": shown,
        "levels": list(found.levels.items())[:MOST_LEVELS],
        "period": found.period,
    }
