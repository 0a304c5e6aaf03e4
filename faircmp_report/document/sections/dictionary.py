"""The data dictionary."""

from faircmp_report.document import numbers
from faircmp_report.document.sections.cells import Facts
from faircmp_report.document.view import View
from faircmp_report.result.insight import Distribution

MOST_COLUMNS, MOST_LEVELS = 100, 4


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
    return {
        "missing": numbers.percent(found.missing_share),
        "quantiles": {key: numbers.fixed(at, decimals) for key, at in quantiles.items()},
        "levels": list(found.levels.items())[:MOST_LEVELS],
        "period": found.period,
    }
