"""Counts of how often something happened, with their sampling error."""

from collections import defaultdict
from dataclasses import dataclass

from scipy.stats import binomtest


@dataclass
class Rate:
    hits: int = 0
    trials: int = 0

    @property
    def share(self) -> float:
        return self.hits / self.trials

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        low, high = binomtest(self.hits, self.trials).proportion_ci(method="wilson")
        return float(low), float(high)

    def __str__(self) -> str:
        low, high = self.interval
        return f"{100 * self.share:.1f} ({100 * low:.1f}–{100 * high:.1f})"


class Tally:
    """Rates by claim, then line, then column."""

    def __init__(self) -> None:
        self.rates: dict[str, dict[str, dict[str, Rate]]] = defaultdict(dict)

    def include(self, other: "Tally") -> None:
        """Adds the lines of other scenarios."""
        for claim, lines in other.rates.items():
            self.rates[claim] |= lines

    def add(self, claim: str, line: str, outcomes: dict[str, bool | None]) -> None:
        """None is a case to which that column does not apply."""
        for column, happened in outcomes.items():
            if happened is not None:
                rate = self.rates[claim].setdefault(line, {}).setdefault(column, Rate())
                rate.hits += bool(happened)
                rate.trials += 1
