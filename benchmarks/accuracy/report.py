"""The figures as Markdown tables."""

from collections.abc import Iterator, Mapping

from benchmarks.accuracy.tally import Rate, Tally

_HEADINGS = {
    "better": '"Better" among equal candidates',
    "limit": '"Equivalent", or a guardrail passed, at the limit',
    "noise": "`adopt` on pure noise",
    "coverage": "Coverage of test-set intervals",
    "alarm": "False alarms",
    "power": "A gap of the detectable size is found",
}
_OURS = {
    "faircmp", "equivalent", "guardrail", "guardrail in a stratum", "test failed", "shift flagged",
    "found",
}  # fmt: skip


def table(heading: str, first: str, lines: Mapping[str, Mapping[str, str]]) -> str:
    columns = list(dict.fromkeys(column for cells in lines.values() for column in cells))
    rows = [[name, *(cells.get(column, "") for column in columns)] for name, cells in lines.items()]
    head = [[first, *columns], ["---"] * (1 + len(columns))]
    return "\n".join([f"### {heading}", "", *(f"| {' | '.join(r)} |" for r in head + rows), ""])


def tables(tally: Tally, gap_ratios: dict[str, float]) -> Iterator[str]:
    for claim, heading in _HEADINGS.items():
        lines = tally.rates[claim]
        cells = {
            name: _coverage(rates) if claim == "coverage" else _shares(rates)
            for name, rates in lines.items()
        }
        if claim == "power":
            for name, ratio in gap_ratios.items():
                cells[name]["the world's gap ÷ stated size"] = f"{ratio:.2f}"
        yield table(heading, "Scenario", cells)


def _shares(rates: dict[str, Rate]) -> dict[str, str]:
    """The product's own figures come with their intervals."""
    return {
        column: str(rate) if column in _OURS else f"{100 * rate.share:.0f}"
        for column, rate in rates.items()
    }


def _coverage(rates: dict[str, Rate]) -> dict[str, str]:
    default, *_ = rates
    lowest = min(rates, key=lambda metric: rates[metric].share)
    return {
        "default metric": str(rates[default]),
        "lowest": str(rates[lowest]),
        "lowest on": f"`{lowest}`",
        "highest": f"{100 * max(rate.share for rate in rates.values()):.0f}",
    }
