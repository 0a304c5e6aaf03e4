"""Every claim that the document makes about a comparison, worded once and no stronger than
its evidence. A function that has nothing to say returns an empty string."""

from faircmp_report.document import labels, numbers
from faircmp_report.document.view import View
from faircmp_report.document.words import clipped, count, sentence, sentences, series
from faircmp_report.result.decision import ConstraintRow, Decision, Difference, MatrixRow, Pair

NOTABLE = 0.0005  # a lead on the matrix that shows in points with one decimal
_MISSED = {"failed": "misses", "not_shown": "is not shown to meet", "unknown": "has no value for"}


def in_brackets(view: View, found: Difference) -> str:
    difference, interval = view.gap(found)
    spread = f", {view.confidence} interval {interval}" if found.interval else ""
    return f"(difference {difference}{spread})"


def finding(view: View, pair: Pair) -> str:
    """A verdict without its figures, fit for a heading."""
    a, b = view.name(pair.a), view.name(pair.b)
    if pair.withheld:
        return f"No verdict is given between {a} and {b}"
    if pair.verdict == "equivalent":
        return f"{a} and {b} are equivalent within the margin of {view.margin}"
    if pair.verdict == "inconclusive":
        return f"The comparison of {a} with {b} is inconclusive"
    slight = f", but by less than the margin of {view.margin}" if pair.within_margin else ""
    return f"{a} scored {pair.verdict} than {b}{slight}"


def comparison(view: View, pair: Pair | None) -> str:
    if pair is None:
        return ""
    if pair.withheld:
        why = labels.WITHHELD[pair.withheld]
        return f"{finding(view, pair)} (difference {view.gap(pair)[0]}), because {why}."
    if pair.verdict != "inconclusive" or pair.interval is None:
        return f"{finding(view, pair)} {in_brackets(view, pair)}."
    low, high = pair.interval
    looks_settled = low > 0 or high < 0 or max(-low, high) < view.decision.margin
    caveat = ", and more once the number of comparisons is allowed for" if looks_settled else ""
    allowed = f"the data allow differences from {view.gap(pair)[1]}"
    return f"{finding(view, pair)}: {allowed}{caveat}."


def main_pair(view: View) -> Pair | None:
    return view.pair(view.focus, view.rival) if view.focus and view.rival else None


def against_baseline(view: View, name: str) -> str:
    hurdle = view.decision.standings[name].baseline
    if hurdle is None:
        return ""
    if hurdle.withheld:
        why = labels.WITHHELD[hurdle.withheld]
        if not hurdle.passed:
            return f"Nothing can be shown against the baseline, because {why}."
        return f"{view.name(name)} scored better than the baseline throughout."
    if hurdle.passed:
        return f"{view.name(name)} scored better than the baseline {in_brackets(view, hurdle)}."
    return _not_better(view, name, "the baseline", hurdle)


def _not_better(view: View, name: str, reference: str, hurdle: Difference) -> str:
    low, high = hurdle.interval or (0, 0)
    looks_better = low > 0 if view.higher_is_better else high < 0
    caveat = ", once the number of candidates is allowed for" if looks_better else ""
    claim = f"{view.name(name)} is not shown to be better than {reference}"
    return f"{claim} {in_brackets(view, hurdle)}{caveat}."


def against_incumbent(view: View, name: str) -> str:
    hurdle = view.decision.standings[name].incumbent
    if hurdle is None:
        return ""
    who, incumbent = view.name(name), f"the incumbent {view.name(view.contract.incumbent)}"
    if hurdle.by == "better":
        return f"{who} scored better than {incumbent} {in_brackets(view, hurdle)}."
    if hurdle.withheld:
        return f"Nothing can be shown against {incumbent}: {labels.WITHHELD[hurdle.withheld]}."
    if hurdle.no_worse:
        return (
            f"{who} is not shown to be better than {incumbent}, but is shown to be at most "
            f"{view.margin} behind it {in_brackets(view, hurdle)}."
        )
    pair = view.pair(name, view.contract.incumbent or "")
    if pair and pair.verdict == "worse":
        return f"{who} scored worse than {incumbent} {in_brackets(view, hurdle)}."
    return _not_better(view, name, incumbent, hurdle)


def missed(view: View, rows: list[ConstraintRow], name: str, most: int = 2) -> str:
    """A predicate: "misses recall at least 0.7"."""
    found = [(row.constraint, row.results[name]) for row in rows if name in row.results]
    misses = [
        f"{_MISSED[result.status]} the constraint “{clipped(labels.constraint(view, rule), 110)}”"
        + (f" ({figures})" if (figures := labels.found_for(view, rule, result)) else "")
        for rule, result in found
        if result.status != "passed"
    ]
    return series(misses, most)


def standing(view: View, name: str, decision: Decision | None = None) -> str:
    """How far a candidate got, in a few words."""
    decision = decision or view.decision
    return {
        "failed": "Failed",
        "undefined": "No score",
        "ineligible": "Not eligible",
        "outside_margin": "Outside the margin",
        "not_above_baseline": "Not shown above baseline",
        "not_above_incumbent": "Not shown above incumbent",
        "incumbent": "Replaced",
        "outscored": "Lower on the matrix",
        "selected": "Kept" if decision.outcome == "keep_incumbent" else "Chosen",
    }[decision.standings[name].stage]


def eligible(view: View) -> list[str]:
    return [name for name in view.scored if view.decision.standings[name].eligible]


def eligibility(view: View) -> str:
    rows = view.decision.constraints
    out = [name for name in view.scored if name not in eligible(view)]
    if not rows or not view.scored:
        return ""
    if not out:
        rules = "the constraint" if len(rows) == 1 else f"all {len(rows)} constraints"
        return f"Every scored candidate meets {rules}."
    reason = f"{view.name(out[0])} is not eligible: it {missed(view, rows, out[0], 1)}."
    others = f"The constraints also rule out {view.names(out[1:], 2)}." if out[1:] else ""
    return sentences(reason, others)


def shortlist(view: View) -> str:
    names = view.decision.shortlist
    if not names or len(view.scored) == 1:
        return ""
    if len(eligible(view)) == 1:
        return f"Only {view.name(names[0])} is eligible."
    if view.contract.decision.shortlist == "all":
        return f"The contract shortlists every eligible candidate: {view.names(names)}."
    best = labels.best_score(view) + (" among the eligible" if view.decision.constraints else "")
    if len(names) == 1:
        return (
            f"{view.name(names[0])} has the {best}, and no other comes within "
            f"the margin of {view.margin}."
        )
    return f"{view.names(names)} are within {view.margin} of the {best}."


def on_matrix(view: View) -> list[str]:
    """Those between whom the matrix chose. It also settles a challenge that is merely no worse."""
    decision, incumbent = view.decision, view.contract.incumbent
    weighed = set(decision.passed)
    for name, standing in decision.standings.items():
        hurdle = standing.incumbent
        if hurdle is None or not hurdle.no_worse or hurdle.by == "better":
            continue
        held_off = decision.outcome == "keep_incumbent" and standing.stage == "not_above_incumbent"
        if decision.incumbent_protected and (held_off or name == decision.selected):
            weighed |= {name, incumbent or ""}
    return [name for name in view.scored if name in weighed and name in decision.scores]


def runner_up(view: View) -> str | None:
    rivals = [name for name in on_matrix(view) if name != view.decision.selected]
    return max(rivals, key=view.decision.scores.__getitem__, default=None)


def matrix_points(view: View, name: str) -> str:
    """Out of 100, with enough digits to part the choice from the runner-up."""
    scores, second = view.decision.scores, runner_up(view)
    lead = scores[view.decision.selected or ""] - scores[second] if second else 0
    decimals = min(3, max(1, numbers.decimals_for(100 * lead)))
    return numbers.fixed(100 * scores[name], decimals)


def advantages(view: View, name: str, other: str, least: float = 1e-9) -> list[MatrixRow]:
    """The criteria on which `name` gains points over `other`, the largest gain first."""

    def lead(row: MatrixRow) -> float:
        return row.cells[name].contribution - row.cells[other].contribution

    return sorted((row for row in view.decision.matrix if lead(row) > least), key=lead)[::-1]


def contrast(view: View, rows: list[MatrixRow], name: str, other: str) -> str:
    """Gives "interpretability (high against low) and size (2 kB against 40 MB)"."""
    parts = []
    for row in rows:
        ours, theirs = (
            labels.criterion_value(view, row.criterion, row.cells[who].raw) for who in (name, other)
        )
        figures = f"both about {ours}" if ours == theirs else f"{ours} against {theirs}"
        parts.append(f"{labels.criterion(view, row.criterion)} ({figures})")
    return series(parts)


def matrix_choice(view: View, reasons: int = 2) -> str:
    chosen, second = view.decision.selected, runner_up(view)
    if chosen is None or second is None:
        return ""
    if not view.decision.matrix:
        return "No criterion of the weighted matrix is known for all, so it cannot choose."
    gains = (
        advantages(view, chosen, second, NOTABLE)[:reasons] or advantages(view, chosen, second)[:1]
    )
    grounds = contrast(view, gains, chosen, second)
    if view.decision.tie or not grounds:
        winner = "the simpler model" if view.decision.tie else "the incumbent"
        return (
            f"{view.name(chosen)} and {view.name(second)} tie on the weighted matrix, "
            f"and a tie goes to {winner}."
        )
    return (
        f"The weighted matrix prefers {view.name(chosen)} to {view.name(second)}, by "
        f"{matrix_points(view, chosen)} points to {matrix_points(view, second)}, "
        f"chiefly for {grounds}."
    )


def sensitivity(view: View) -> str:
    flip = view.decision.flip
    if runner_up(view) is None or view.decision.tie or view.decision.outcome != "adopt":
        return ""
    if flip is None:
        return "No change to any one weight would alter the choice."
    decimals = 0 if abs(flip.tie_weight - flip.weight) >= 0.02 else 1
    now, then = (numbers.percent(weight, decimals) for weight in (flip.weight, flip.tie_weight))
    then = then.replace("> ", "over ").replace("< ", "under ")
    only = "only " if abs(flip.tie_weight - flip.weight) > 0.2 else ""
    return (
        f"{view.name(flip.rival)} would draw level {only}if the weight of "
        f"{labels.criterion(view, flip.criterion)} "
        f"{'rose' if flip.tie_weight > flip.weight else 'fell'} from {now} to {then}."
    )


def regret(view: View) -> str:
    decision = view.decision
    # A blocked check or a failed test voids the confidence.
    if decision.regret is None or view.blocked or view.test.failed:
        return ""
    who, sure = view.name(decision.selected), f"With about {view.confidence} confidence"
    if decision.regret == 0:
        return f"{sure}, no eligible candidate is truly better than {who}."
    if decision.regret <= decision.margin:
        return f"{sure}, {who} is at most {view.margin} behind the best eligible candidate."
    decimals = numbers.decimals_apart([decision.regret], decision.margin, view.decimals())
    return (
        f"The data cannot rule out that {who} trails the truly best eligible candidate "
        f"by up to {numbers.fixed(decision.regret, decimals)}."
    )


def rows_to_settle(view: View) -> str:
    needed, rows = view.decision.rows_needed, view.report.data.development_rows
    if not needed or needed <= rows:
        return ""
    more = f"About {numbers.about(needed)} rows, in place of {rows:,},"
    if _looks_promising(view):
        return f"{more} could settle it."
    return f"{more} would be needed to find a gain as small as the margin."


def _looks_promising(view: View) -> bool:
    """Whether the best challenger's estimate differs by more than the margin where it is open."""
    decision = view.decision
    kept = decision.selected if decision.outcome == "keep_incumbent" else None
    standing = decision.standings[next(name for name in decision.shortlist if name != kept)]
    if kept and standing.incumbent:
        return abs(standing.incumbent.difference) > decision.margin
    sign = 1 if view.higher_is_better else -1
    return standing.baseline is not None and sign * standing.baseline.difference > decision.margin


def choice(view: View) -> str:
    who = view.name(view.decision.selected)
    if view.decision.selected is None:
        return "No model is chosen."
    if view.blocked:
        return f"If the scores could be trusted, the contract's rules would choose {who}."
    if view.decision.outcome == "keep_incumbent":
        return "The incumbent stays until a challenger earns its place."
    if view.test.failed:
        return f"On the validation scores, the contract's rules chose {who}."
    return f"The contract's rules choose {who}."


def resolution(view: View) -> str:
    pair = main_pair(view)
    if pair is None or pair.withheld or pair.verdict != "inconclusive" or not pair.detectable:
        return ""
    found = f"These data would usually detect a true gap of {numbers.rough(pair.detectable)}"
    if pair.rows_needed and pair.rows_needed > view.report.data.development_rows:
        rows = numbers.about(pair.rows_needed)
        return f"{found}; one as small as the margin takes about {rows} rows."
    return f"{found}."


def unscored(view: View, name: str) -> str:
    """Why a candidate has no primary score."""
    candidate = view.candidate(name)
    if candidate.status == "failed":
        return sentence(candidate.reason or "No reason was given")
    return sentence(view.score(name).undefined or f"Its {view.metric} is undefined")


def holdout_result(view: View) -> str:
    test, chosen = view.test, view.decision.selected or ""
    if test.status == "none":
        return "There is no test set: the same rows served both to compare and to report."
    rows = count(view.report.data.test_rows, "test row")
    if test.status == "closed":
        return f"The {rows} stayed closed, because {closed_because(view)}."
    score = test.metrics.get(chosen, {}).get(view.primary)
    if test.error or score is None or score.score is None:
        why = test.error or (score and score.undefined) or "no score could be computed"
        return f"{view.name(chosen)} has no {view.metric} on the {rows}: {sentence(why)}"
    expected = test.expectation
    where = "on as many rows in validation" if view.is_total else "in validation"
    return sentences(
        f"On the {rows}, {view.name(chosen)} scored {view.estimate(score)}"
        + (f", against {view.number(expected.validation)} {where}." if expected else "."),
        f"That fails the choice: {holdout_failure(view)}."
        if test.failed
        else "The choice is not contradicted.",
    )


def holdout_failure(view: View) -> str:
    test = view.test
    limits = missed(view, test.limits, view.decision.selected or "", 1)
    reasons = [
        "it could not be scored on the test rows" if test.error else "",
        "its score is clearly worse than validation led one to expect"
        if test.expectation and test.expectation.contradicted
        else "",
        f"on the test rows it {limits}" if limits else "",
    ]
    return series(filter(None, reasons)) or "its test result is not acceptable"


def closed_because(view: View) -> str:
    return {
        "draft": "a draft was asked for",
        "nightly": "a nightly run never opens them",
        "no_choice": "no model was chosen",
        "blocked": "a check is blocked",
        "changed": "they were opened before, for another design or other data",
    }[view.test.closed_because or "draft"]
