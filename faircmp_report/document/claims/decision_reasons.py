"""How the contract's rules reached the choice, in words: constraints, shortlist and matrix.
A function that has nothing to say returns an empty string."""

from faircmp_report.document import labels, numbers
from faircmp_report.document.claims import comparisons
from faircmp_report.document.view import View
from faircmp_report.document.words import capital, clipped, sentence, sentences, spelt
from faircmp_report.result.decision import ConstraintRow, Decision, MatrixRow
from faircmp_report.utils.wording import series

NOTABLE = 0.0005  # a lead on the matrix that shows in points with one decimal
_MISSED = {"failed": "misses", "not_shown": "is not shown to meet", "unknown": "has no value for"}


def missed(view: View, rows: list[ConstraintRow], name: str, most: int = 2) -> str:
    """Words what a candidate missed, as in "misses recall at least 0.7"."""
    found = [(row.constraint, row.results[name]) for row in rows if name in row.results]
    misses = [
        f"{_MISSED[result.status]} the constraint “{clipped(labels.constraint(view, rule), 110)}”"
        + (f" in {view.tables_named(result.tables, 3)}" if result.tables else "")
        + (f" ({figures})" if (figures := labels.found_for(view, rule, result)) else "")
        + (f", because {labels.WITHHELD[result.withheld]}" if result.withheld else "")
        for rule, result in found
        if result.status != "passed"
    ]
    return series(misses, most)


def standing(view: View, name: str, decision: Decision | None = None) -> str:
    """How far a candidate got, in a few words."""
    decision = decision or view.decision
    if decision.common and name in (decision.selected, decision.common.alone):
        return "Favoured for all tables" if name == decision.selected else "Favoured here alone"
    if decision.common and decision.standings[name].eligible:
        return "In use" if name == view.contract.incumbent else "Eligible"
    return {
        "failed": "Failed",
        "undefined": "No score",
        "ineligible": "Not eligible",
        "outside_margin": "Outside the margin",
        "not_above_baseline": "Too little evidence"
        if view.baseline_is_floor
        else "Not shown above baseline",
        "not_above_chance": "Not shown above chance",
        "not_above_incumbent": "Not shown above incumbent",
        "incumbent": "Replaced",
        "outscored": "Lower on the matrix",
        "selected": "Kept" if decision.outcome == "keep_incumbent" else capital(picked(view)),
    }[decision.standings[name].stage]


def picked(view: View) -> str:
    return "favoured" if view.blocked or view.decision.common else "chosen"


def eligibility(view: View) -> str:
    rows = view.decision.constraints
    out = [name for name in view.scored if name not in view.eligible]
    if not rows or not view.scored:
        return ""
    if not out:
        rules = "the constraint" if len(rows) == 1 else "every constraint"
        return f"Each scored candidate meets {rules}."
    reason = f"{view.name(out[0])} is not eligible: it {missed(view, rows, out[0], 1)}."
    others = f"The constraints also rule out {view.names(out[1:], 2)}." if out[1:] else ""
    return sentences(reason, others)


def shortlist(view: View) -> str:
    names = view.decision.shortlist
    if len(view.scored) == 1 or not view.eligible:
        return ""
    if len(view.eligible) == 1:
        return f"Only {view.name(view.eligible[0])} is eligible."
    passed = f"passed the {_hurdles(view)}"
    if not names:
        return f"No {'challenger' if view.decision.selected else 'candidate'} {passed}."
    # One that failed a hurdle may score as well as those on the shortlist, or better.
    stopped = view.methods.hurdles_come_first and any(
        view.decision.standings[name].stage.startswith(("not_above", "incumbent"))
        for name in view.eligible
    )
    if view.contract.decision.shortlist == "all":
        who = f"candidate that {passed}" if stopped else "eligible candidate"
        return f"The contract shortlists every {who}: {view.names(names)}."
    if stopped and len(names) == 1 and not _outside_margin(view):
        return f"Only {view.name(names[0])} {passed}."
    among = " among the eligible" if view.eligible_prefix else ""
    best = labels.best_score(view) + (f" of those that {passed}" if stopped else among)
    if len(names) == 1:
        return (
            f"{view.name(names[0])} has the {best}, and no other comes within "
            f"the margin of {view.margin}."
        )
    return f"{view.names(names)} are within {view.margin} of the {best}."


def _hurdles(view: View) -> str:
    """Names the hurdles, since page 1 comes before the plan that defines them."""
    standings = view.decision.standings.values()
    faced = {
        "the baseline": not view.baseline_is_floor,
        "chance": view.baseline_is_floor or any(each.shuffled for each in standings),
        "the incumbent": view.decision.incumbent_protected,
    }
    names = [name for name, is_faced in faced.items() if is_faced]
    return f"{'comparisons' if names[1:] else 'comparison'} with {series(names)}"


def _outside_margin(view: View) -> list[str]:
    return [n for n in view.scored if view.decision.standings[n].stage == "outside_margin"]


def no_advantage(view: View) -> str:
    """Says why a challenger that is no worse, and ahead on the matrix, was not adopted."""
    name = view.challenger if view.decision.outcome == "keep_incumbent" else None
    hurdle = view.decision.standings[name].incumbent if name else None
    if hurdle is None or hurdle.advantages != [] or name in on_matrix(view):
        return ""
    return (
        f"{view.name(name)} is no worse, but has no material advantage in cost, in a rating, or "
        "in a metric that the contract weighs."
    )


def on_matrix(view: View) -> list[str]:
    """Lists the candidates between which the matrix chose.

    The matrix also settles a challenge in which the challenger is merely no worse.
    """
    decision, incumbent = view.decision, view.contract.incumbent or ""
    weighed, scores = set(decision.passed), decision.scores
    for name, standing in decision.standings.items():
        hurdle = standing.incumbent
        if not (hurdle and hurdle.no_worse and {name, incumbent} <= scores.keys()):
            continue
        if scores[name] > scores[incumbent] + 1e-12:
            met = name == decision.selected and hurdle.by == "no_worse_and_higher_matrix"
        else:
            met = standing.stage == "not_above_incumbent" and decision.outcome == "keep_incumbent"
        weighed |= {name, incumbent} if met else set()
    return [name for name in view.scored if name in weighed and name in scores]


def runner_up(view: View) -> str | None:
    rivals = [name for name in on_matrix(view) if name != view.decision.selected]
    return max(rivals, key=view.decision.scores.__getitem__, default=None)


def alternative(view: View) -> str | None:
    """The model that page 1 sets beside `focus`: the incumbent, or else the runner-up."""
    return view.rival if view.rival == view.contract.incumbent else runner_up(view) or view.rival


def unbounded_offset(row: MatrixRow) -> float:
    """The amount taken off each value of an unbounded row, so that its best is 1.

    It changes no candidate's lead.
    """
    return max(cell.value for cell in row.cells.values()) - 1 if row.unbounded else 0


def matrix_points(view: View, name: str) -> str:
    """Formats a matrix score, with enough digits to part the choice from the runner-up."""
    scores, second = view.decision.scores, runner_up(view)
    lead = scores[view.decision.selected or ""] - scores[second] if second else 0
    offset = sum(row.weight * unbounded_offset(row) for row in view.decision.matrix)
    return numbers.fixed(100 * (scores[name] - offset), _point_decimals(lead))


def matrix_lead(view: View, name: str, other: str) -> str:
    lead = view.decision.scores[name] - view.decision.scores[other]
    return f"{numbers.fixed(100 * lead, _point_decimals(lead))} points"


def _point_decimals(lead: float) -> int:
    return min(3, max(1, numbers.decimals_for(100 * lead)))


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
    why = contrast(view, gains, chosen, second)
    if view.decision.tie or not why:
        winner = tie_break(view, chosen, second) if view.decision.tie else "the incumbent"
        return (
            f"{view.name(chosen)} and {view.name(second)} tie on the weighted matrix, "
            f"and a tie goes to {winner}."
        )
    return (
        f"The weighted matrix prefers {view.name(chosen)} to {view.name(second)}, by "
        f"{matrix_lead(view, chosen, second)}, "
        f"chiefly for {why}."
    )


def tie_break(view: View, chosen: str, second: str) -> str:
    """Names what settled a tie on the matrix."""
    ours, theirs = (getattr(view.candidate(n).complexity, "value", None) for n in (chosen, second))
    if ours != theirs:
        return "the model whose complexity is known" if theirs is None else "the simpler model"
    is_level = view.score(chosen).score == view.score(second).score
    return "the first by name" if is_level else f"the better {view.metric}"


def close_call(view: View) -> str:
    """Names an unbeaten rival that the matrix prefers, but that missed the shortlist.

    The shortlist goes by the means, so noise can shut out the model that the matrix prefers.
    """
    decision, chosen = view.decision, view.decision.selected or ""
    if decision.outcome != "adopt" or chosen not in decision.scores:
        return ""
    rivals = [
        name
        for name in comparisons.unbeaten(view, chosen)
        if (found := decision.standings[name]).stage == "outside_margin"
        and all(hurdle.passed for hurdle in (found.baseline, found.incumbent) if hurdle)
        and decision.scores.get(name, 0) > decision.scores[chosen] + NOTABLE
    ]
    if not rivals:
        return ""
    rival = max(rivals, key=decision.scores.__getitem__)
    why = contrast(view, advantages(view, rival, chosen)[:1], rival, chosen)
    return (
        f"{view.name(rival)} missed the shortlist, but is not shown to be worse than "
        f"{view.name(chosen)}. The weighted matrix would prefer it, by "
        f"{matrix_lead(view, rival, chosen)}, chiefly for {why}."
    )


def reversal(view: View) -> str:
    for name, goal in view.report.goals.items():
        if goal.selected != view.decision.selected:
            answer = view.name(goal.selected) if goal.selected else "no model"
            return (
                f"Under the goal “{clipped(name, 40)}” the answer is {answer}: "
                "a change of goal, not of evidence."
            )
    return ""


def deciding_ratings(view: View) -> str:
    """What to call the ratings in which the choice and its rival differ."""
    names = view.decision.selected or "", view.decision.without_ratings or ""
    ours, theirs = (view.candidate(name).ratings for name in names)
    differing = [
        rating
        for row in view.decision.matrix
        if (key := row.criterion) in ours and key in theirs and ours[key].level != theirs[key].level
        for rating in (ours[key], theirs[key])
    ]
    return "default ratings" if all(rating.default for rating in differing) else "the ratings"


def on_other_rows(view: View) -> str:
    shares, chosen = view.decision.chosen_shares, view.decision.selected
    if chosen not in shares or view.blocked:
        return ""
    second = max((name for name in shares if name != chosen), key=shares.__getitem__, default="")
    also = (
        f", and {view.name(second)} {numbers.percent(shares[second], 0)}"
        if shares.get(second)
        else ""
    )
    often = numbers.percent(shares[chosen], 0)
    return f"On resampled rows the plan chooses {view.name(chosen)} {often} of the time{also}."


def few_rows(view: View) -> str:
    found = view.decision.deciding_rows
    if found is None or view.blocked:
        return ""
    other = view.name(found.selected)
    cases = f"{spelt(found.rows).lower()} {'case' if found.rows == 1 else 'cases'}"
    result = f"changes the winner to {other}" if found.selected else "leaves no winner"
    return f"Removing {cases} of {view.report.data.development_rows:,} {result}."


def sensitivity(view: View) -> str:
    flip = view.decision.flip
    if runner_up(view) is None or view.decision.tie or view.decision.outcome != "adopt":
        return ""
    if rival := view.decision.without_ratings:
        ratings = capital(deciding_ratings(view))
        result = "draw level" if _level_without_ratings(view, rival) else "win"
        return f"{ratings} decided this: without them {view.name(rival)} would {result}."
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


def _level_without_ratings(view: View, rival: str) -> bool:
    measured = [row.cells for row in view.decision.matrix if not isinstance(row.worst, str)]
    chosen = view.decision.selected or ""
    return sum(cells[rival].contribution - cells[chosen].contribution for cells in measured) < 1e-12


def choice(view: View) -> str:
    who = view.name(view.decision.selected)
    if view.decision.selected is None:
        return "No model is chosen."
    if view.blocked:
        return f"If the scores could be trusted, we would recommend {who}."
    if view.decision.outcome == "keep_incumbent":
        return "Under the evaluation plan, the incumbent stays until a challenger earns its place."
    if view.test.failed:
        return f"On the validation scores, the evaluation plan chose {who}."
    return f"Under the evaluation plan, we recommend {who}."


def unscored(view: View, name: str) -> str:
    """Why a candidate has no primary score."""
    candidate = view.candidate(name)
    if candidate.status == "failed":
        return sentence(candidate.reason or "No reason was given")
    return sentence(view.score(name).undefined or f"Its {view.metric} is undefined")
