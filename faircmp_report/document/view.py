"""The result, with the ranking of its candidates and the formatting of names and figures."""

import unicodedata
from collections.abc import Iterable
from functools import cached_property
from statistics import median
from typing import Any

from faircmp_report.document import numbers
from faircmp_report.document.columns import text_width
from faircmp_report.document.methods_versions import methods_of
from faircmp_report.document.words import capital, named, plain
from faircmp_report.result.candidate import CandidateResult, Interval, Score
from faircmp_report.result.decision import Difference, Pair
from faircmp_report.result.report import BASELINE, Report
from faircmp_report.result.tables import TableResult
from faircmp_report.utils.wording import series

LONGEST_NAME = 15  # ems, or about 30 letters
_MIRRORED = {"better": "worse", "worse": "better"}


class View:
    def __init__(self, report: Report, stored: bytes | None = None) -> None:
        self.report = report
        self._stored = stored
        self.contract = report.contract
        self.decision = report.decision
        self.test = report.test
        self.primary = report.decision.primary
        self.metric = self.label(self.primary)
        self.higher_is_better = report.metrics[self.primary].higher_is_better
        self.sign = 1 if self.higher_is_better else -1
        self.is_total = report.metrics[self.primary].total
        self.confidence = numbers.as_written(report.contract.metrics.confidence * 100) + "%"
        self.has_folds = report.splits.kind != "single"
        self.methods = methods_of(report.methods_version)
        # Cases that come with a score have no rule to beat, unless the contract names one.
        self.baseline_is_floor = not report.contract.data.target and "baseline" in report.defaults
        self.blocked = [check for check in report.checks if check.status == "blocked"]
        self.row_noun = "row" if report.contract.data.target else "case"
        self._decimals: dict[str, int] = {}

    @cached_property
    def result_json(self) -> bytes:
        """The bytes of result.json: as stored, since writing it again could add later fields."""
        return self._stored or self.report.to_json()

    @cached_property
    def scored(self) -> list[str]:
        """The candidates that have a primary score, the best first."""
        means = {name: self.score(name).score for name in self.report.candidates}
        ranks = {name: -self.sign * mean for name, mean in means.items() if mean is not None}
        return sorted(ranks, key=lambda name: (ranks[name], name != self.decision.leader, name))

    @cached_property
    def unscored(self) -> list[str]:
        return [name for name in self.report.candidates if name not in self.scored]

    @cached_property
    def everyone(self) -> list[str]:
        return self.scored + self.unscored

    @cached_property
    def eligible(self) -> list[str]:
        return [name for name in self.scored if self.decision.standings[name].eligible]

    @cached_property
    def challenger(self) -> str | None:
        """The best eligible candidate, other than an incumbent that is kept."""
        kept = self.decision.selected if self.decision.outcome == "keep_incumbent" else None
        return next((name for name in self.eligible if name != kept), None)

    @cached_property
    def focus(self) -> str | None:
        """The candidate that the others are compared with: the choice, or else the best."""
        known = [self.decision.selected, self.decision.leader, *self.scored]
        return next((name for name in known if name in self.scored), None)

    @cached_property
    def rival(self) -> str | None:
        """The candidate that `focus` is compared with: the incumbent, or else the best other."""
        known = [self.contract.incumbent, *self.eligible, *self.scored]
        return next((name for name in known if name in self.scored and name != self.focus), None)

    @cached_property
    def finalists(self) -> list[str]:
        """The finalists that have a score, with `focus` first."""
        known = dict.fromkeys([self.focus, *self.report.finalists])
        return [name for name in known if name and name in self.scored]

    def featured(self, most: int, favoured: Iterable[str] = ()) -> list[str]:
        """Picks the candidates that matter most to the decision, in the order of their scores."""
        wanted = [self.focus, self.rival, self.decision.leader, *favoured]
        wanted += [*self.decision.passed, *self.scored]
        kept = list(dict.fromkeys(name for name in wanted if name in self.scored))[:most]
        return [name for name in self.scored if name in kept]

    def candidate(self, name: str) -> CandidateResult:
        return self.report.candidates.get(name, self.report.baseline)

    def score(self, name: str, metric: str | None = None) -> Score:
        return self.candidate(name).metrics.get(metric or self.primary, Score(score=None))

    def tested(self, name: str, metric: str | None = None) -> Score:
        """A test score. A total is scaled to the development rows, so that it has one scale."""
        metric = metric or self.primary
        score = self.test.metrics.get(name, {}).get(metric, Score(score=None))
        return score.times(self.test_scale(metric)) if self.report.metrics[metric].total else score

    def tested_against(self, name: str) -> Difference | None:
        """The choice minus the incumbent or the baseline on the test rows, scaled as `tested`."""
        found, scale = self.test.versus.get(name), self.test_scale(self.primary)
        if found is None:
            return None
        scaled = Score(score=found.difference, interval=found.interval).times(scale)
        return found.model_copy(update={"difference": scaled.score, "interval": scaled.interval})

    def test_scale(self, metric: str) -> float:
        data, expected = self.report.data, self.test.expectation
        if not (self.report.metrics[metric].total and data.test_rows):
            return 1
        # The expectation allows for the rows' weights.
        if self.is_total and expected and expected.validation:
            return (self.score(self.decision.selected or "").score or 0) / expected.validation
        return data.development_rows / data.test_rows

    def share_of_possible_gain(self, name: str) -> float | None:
        """How far a candidate gets from the baseline to a perfect score."""
        score, baseline = self.score(name).score, self.score(BASELINE).score
        best = self.report.metrics[self.primary].best
        if score is None or baseline is None or best is None or best == baseline:
            return None
        threshold = self.candidate(name).threshold
        if self.is_total and threshold and threshold.policy == "top":
            return None  # a perfect total takes more flags than the capacity allows
        return (score - baseline) / (best - baseline)

    def pair(self, first: str, second: str) -> Pair | None:
        """Finds the comparison of two candidates, turned so that `first` is its `a`."""
        for pair in self.report.pairs:
            if (pair.a, pair.b) == (first, second):
                return pair
            if (pair.b, pair.a) == (first, second):
                return _turned(pair)
        return None

    @cached_property
    def _short_names(self) -> dict[str, str]:
        short = {name: _abridged(plain(name)) for name in self.report.candidates}
        taken = list(short.values())
        return {
            name: f"{text} ({place})" if taken.count(text) > 1 else text
            for place, (name, text) in enumerate(short.items(), 1)
        }

    def short(self, name: str) -> str:
        """A name that fits a sentence or a figure, and is no other candidate's."""
        return self._short_names.get(name, plain(name))

    def in_figure(self, name: str) -> str:
        """A candidate's name for a figure, or its number if its script needs shaping.

        The PDF sets a figure letter by letter, which would garble Arabic, Hebrew or Hindi.
        """
        short = unicodedata.normalize("NFC", self.short(name))
        if _needs_shaping(short):
            return f"candidate {list(self.report.candidates).index(name) + 1}"
        return short

    def name(self, name: str | None) -> str:
        return named(self.short(name or ""))

    def names(self, names: Iterable[str], most: int = 3) -> str:
        return series(map(self.name, names), most)

    def row_name(self, name: str) -> str:
        return "Baseline" if name == BASELINE else self.short(name)

    def label(self, metric: str) -> str:
        info = self.report.metrics.get(metric)
        return info.label if info else metric

    def heading(self, metric: str) -> str:
        info = self.report.metrics.get(metric)
        text = capital(info.label) if info and not info.own else self.label(metric)
        return f"{text} ({self.currency})" if info and info.total and self.currency else text

    @cached_property
    def currency(self) -> str:
        value = self.contract.metrics.value
        return plain(value.currency or "") if value else ""

    def money(self, amount: float | None, decimals: int = 0, *, signed: bool = False) -> str:
        """Gives "EUR 12,300", or the bare amount where the contract names no currency."""
        figure = numbers.fixed(amount, decimals, signed=signed)
        return f"{self.currency} {figure}" if self.currency and amount is not None else figure

    def decimals(self, metric: str | None = None) -> int:
        metric = metric or self.primary
        if metric not in self._decimals:
            scores = [self.score(name, metric) for name in self.scored or [BASELINE]]
            margin = self.decision.margin if metric == self.primary else 0
            # A score on one set of rows is exact for them, and may be checked by hand.
            coarse = self.has_folds and coarse_decimals(scores, margin)
            self._decimals[metric] = coarse or supported_decimals(scores, margin)
        return self._decimals[metric]

    def decimals_per_1000(self, metric: str | None = None) -> int:
        """The decimals for a total scaled to 1,000 rows, whose noise shrinks with it."""
        shrunk = numbers.places_for(1000 / self.report.data.development_rows)
        decimals = self.decimals(metric)
        return decimals if decimals >= 0 else min(0, decimals + max(0, shrunk))

    def number(self, value: float | None, metric: str | None = None) -> str:
        return numbers.fixed(value, self.decimals(metric))

    def span(self, interval: Interval | None, metric: str | None = None) -> str:
        return numbers.span(interval, self.decimals(metric))

    def estimate(self, score: Score, metric: str | None = None) -> str:
        """Gives "0.995 (95% confidence interval 0.990 to 1.000)"."""
        interval = f" ({self.confidence} confidence interval {self.span(score.interval, metric)})"
        figure, info = (
            self.number(score.score, metric),
            self.report.metrics.get(metric or self.primary),
        )
        if info and info.total:
            figure = self.money(score.score, self.decimals(metric))
        return figure + (interval if score.interval else "")

    def gap(self, found: Difference) -> tuple[str, str]:
        """A difference and its interval, with enough digits to show which side of zero it is on."""
        decimals = numbers.decimals_apart(found.interval or (), 0, self.decimals())
        return (
            numbers.fixed(found.difference, decimals, signed=True),
            numbers.span(found.interval, decimals),
        )

    @cached_property
    def margin(self) -> str:
        written = self.contract.metrics.margin
        if isinstance(written, float):
            return numbers.as_written(written)
        return numbers.rough(self.decision.margin)

    @cached_property
    def the_margin(self) -> str:
        """Names the margin, and never passes our default off as one that somebody chose."""
        return f"the {'default' if self.is_default('metrics.margin') else 'agreed'} margin"

    @cached_property
    def eligible_prefix(self) -> str:
        """Qualifies "candidate" or "rival", where not everyone is eligible."""
        return "" if all(s.eligible for s in self.decision.standings.values()) else "eligible "

    @cached_property
    def compared(self) -> dict[str, TableResult]:
        """Of several tables, those that could be compared."""
        return {name: each for name, each in self.report.tables.items() if each.folder}

    @property
    def in_ratios(self) -> bool:
        return self.primary in self.report.ratios

    @property
    def references(self) -> str:
        """What a candidate must beat in order to be of any use."""
        return "chance" if self.baseline_is_floor else "both the baseline and chance"

    def tables_where(self, **facts: object) -> list[str]:
        tables = self.report.tables.items()
        return [n for n, each in tables if all(getattr(each, k) == v for k, v in facts.items())]

    def tables_named(self, names: Iterable[str], most: int = 4) -> str:
        """Names tables in a sentence. A bare number would read as a count, so it gets its noun."""
        names = list(names)
        listed = series((named(self._short_tables.get(name, name)) for name in names), most)
        if any(character.isalpha() for character in "".join(names)):
            return listed
        return f"{'tables' if names[1:] else 'table'} {listed}"

    @cached_property
    def _short_tables(self) -> dict[str, str]:
        """Abridges the tables' names, unless that would make two alike."""
        short = {name: _abridged(plain(name)) for name in self.report.tables}
        return short if len(set(short.values())) == len(short) else {}

    def table_in_figure(self, name: str) -> str:
        place = list(self.report.tables).index(name) + 1
        return f"table {place}" if _needs_shaping(name) else self._short_tables.get(name, name)

    def decimals_in(self, table: str) -> int:
        """The decimals of one table's scores, whose scale is its own where ratios are pooled."""
        scores = [Score(score=each) for each in self.compared[table].scores.values()]
        return supported_decimals(scores) if self.in_ratios else self.decimals()

    def in_table(self, table: str, name: str) -> str:
        found = self.compared[table]
        score = found.baseline if name == BASELINE else found.scores.get(name)
        return numbers.fixed(score, self.decimals_in(table))

    def is_default(self, key: str) -> bool:
        return key in self.report.defaults


def supported_decimals(scores: list[Score], margin: float = 0) -> int:
    """Returns decimals for one or two digits of a typical half-width.

    One more is added where the margin, or the narrowest interval, would round to nothing.
    """
    sizes = [abs(score.score) for score in scores if score.score]
    widths = _half_widths(scores)
    if not sizes:
        return 3
    if not widths:
        return numbers.decimals_for(median(sizes), 3)
    decimals = max(numbers.decimals_for(median(widths) / 3), numbers.decimals_for(max(sizes), 2))
    decimals = min(decimals, numbers.decimals_for(max(sizes), 4))
    finest = max(map(numbers.decimals_for, (margin, 2 * min(widths))))
    return max(decimals, min(finest, decimals + 1))


def coarse_decimals(scores: list[Score], margin: float = 0) -> int:
    """Returns negative decimals where even the units are noise, and else 0.

    Every score keeps three digits.
    """
    sizes, widths = [abs(score.score) for score in scores if score.score], _half_widths(scores)
    if not sizes or not widths:
        return 0
    needs = [numbers.places_for(median(widths) / 3), numbers.places_for(min(sizes), 3)]
    return min(0, max(needs + [numbers.places_for(margin)] * bool(margin)))


def _half_widths(scores: list[Score]) -> list[float]:
    widths = ((s.interval[1] - s.interval[0]) / 2 for s in scores if s.interval)
    return [width for width in widths if width > 1e-12]


def _abridged(name: str) -> str:
    """Shortens a long name in the middle, since long names tend to differ at the end."""
    if text_width(name) <= LONGEST_NAME:
        return name
    shorter = (f"{name[: 2 * n].rstrip()}…{name[-n:].lstrip()}" for n in range(12, 0, -1))
    return next(text for text in shorter if text_width(text) <= LONGEST_NAME - 1)


def _needs_shaping(name: str) -> bool:
    return any(
        unicodedata.bidirectional(letter) in ("R", "AL") or unicodedata.category(letter)[0] == "M"
        for letter in name
    )


def _inverted(ratios: Interval | None) -> Interval | None:
    return ratios and (1 / ratios[1], 1 / ratios[0])


def _turned(pair: Pair) -> Pair:
    ahead = pair.prediction_interval
    mirrored = {
        "a": pair.b,
        "b": pair.a,
        "difference": -pair.difference,
        "interval": pair.interval and (-pair.interval[1], -pair.interval[0]),
        "verdict": _MIRRORED.get(pair.verdict, pair.verdict),
        "wins": pair.losses,
        "losses": pair.wins,
        "prediction_interval": ahead and (-ahead[1], -ahead[0]),
        "ratio": pair.ratio and 1 / pair.ratio,
        "ratio_interval": _inverted(pair.ratio_interval),
        "ratio_prediction_interval": _inverted(pair.ratio_prediction_interval),
    }
    return pair.model_copy(update=mirrored)


def for_templates(report: Report, mode: str = "json") -> dict[str, Any]:
    """The result as templates read it. Each condition is a sentence, however it was written."""
    result = report.model_dump(mode=mode)
    result["contract"]["conditions"] = [str(each) for each in report.contract.conditions]
    return result
