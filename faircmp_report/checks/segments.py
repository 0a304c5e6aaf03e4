"""Checks on who is treated differently: protected groups, and segments."""

from collections.abc import Iterator

from faircmp_report.checks.context import (
    PROTECTED_COLUMN,
    PROXIES,
    AfterScoring,
)
from faircmp_report.checks.registry import (
    Finding,
    check,
    not_applicable,
    passed,
    quoted,
    warning,
)
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.metrics import groups
from faircmp_report.result.data import FEATURE_ROLES
from faircmp_report.utils.wording import series

_STRONG_PROXY = 0.5
_SMALLEST_LOSS = 0.05  # of a secondary metric, as a share of the incumbent's score
_NAMED = 3


@check("protected_input", AfterScoring, PROTECTED_COLUMN)
def check_protected_input(run: AfterScoring) -> Finding:
    """Warns when a trained model reads a protected column.

    Retrain without it.
    """
    protected, candidates = run.contract.data.protected, run.candidates
    read = {
        name: columns
        for name, each in candidates.items()
        if each.model and (columns := [c for c in protected if c in each.model.columns])
    }
    if read:
        facts = series([f"{name} reads {quoted(columns)}" for name, columns in read.items()], 6)
        message = (
            f"A trained model uses a protected column: {facts}. "
            "Train it again without, or accept this with the reason that allows it."
        )
        columns = [c for c in protected if any(c in each for each in read.values())]
        return warning(message, columns, headline=run.selected in read)
    unseen = [name for name, each in candidates.items() if each.origin == "imported"]
    if len(unseen) == len(candidates):
        return not_applicable("Imported predictions do not show what their models read.")
    but = f" What {series(unseen, 6)} read cannot be seen in predictions." if unseen else ""
    return passed(f"No model that was run here reads {quoted(protected)}.{but}")


@check("protected_proxy", AfterScoring, PROXIES)
def check_proxies(run: AfterScoring) -> Finding:
    """Warns when a feature stands in for a protected column.

    Consider a limit on `selection_ratio`.
    """
    strong = {
        column: names
        for column, proxies in run.data.proxies.items()
        if (names := [each.column for each in proxies if each.strength >= _STRONG_PROXY])
    }
    if not strong:
        return passed("No single feature was found to stand in for a protected column.")
    facts = "; ".join(f"'{c}' can largely be told from {quoted(n)}" for c, n in strong.items())
    message = f"{facts}. Leaving a protected column out does not hide it: read the group rates."
    return warning(message, list(dict.fromkeys(n for each in strong.values() for n in each)))


@check("segment_feature", AfterScoring)
def check_segment_feature(run: AfterScoring) -> Finding:
    """Warns when the chosen model reads a column of `data.strata`.

    If it must not, list the column in `data.protected`.
    """
    segments, choice = run.contract.data.strata, run.candidates.get(run.selected or "")
    if not segments or choice is None or choice.origin == "imported":
        return not_applicable("No segment is declared, or no model with known inputs chosen.")
    features = [name for name, column in run.data.columns.items() if column.role in FEATURE_ROLES]
    both = [c for c in segments if c in (choice.model.columns if choice.model else features)]
    if not both:
        return passed("The chosen model reads no column that is audited as a segment.")
    message = (
        f"The chosen model reads {quoted(both)}, by which it is also audited. "
        "If it must not, list the column in `data.protected`."
    )
    return warning(message, both)


@check("segment_worse", AfterScoring)
def check_segment_worse(run: AfterScoring) -> Finding:
    """Warns when the choice is clearly worse than the incumbent for a segment or group.

    Add a guardrail.
    """
    contract, board, decision = run.contract, run.board, run.decision
    incumbent, selected = contract.incumbent, run.selected
    columns = list(dict.fromkeys([*contract.data.strata, *contract.data.protected]))
    new, old = (run.evaluations[n].predictions if n else None for n in (selected, incumbent))
    if not (columns and new and old) or selected == incumbent:
        return not_applicable("No segment is declared, or no incumbent is replaced.")
    tests = [
        (where, metric, contrast)
        for where in _segments(board, columns)
        for name, metric in run.metrics.items()
        if not (metric.descriptive or name in groups.NAMES)
        and (name == decision.primary or not (metric.measure and metric.scale == "error"))  # a cost
        and (contrast := board.contrast(metric, new, old, None, where))
        and not contrast.withheld
    ]
    if not tests:
        return not_applicable("No segment has rows enough to compare with the incumbent.")
    worse: dict[tuple[str, str], str] = {}
    for where, metric, contrast in sorted(tests, key=lambda test: test[2].difference / test[2].se):
        if contrast.difference >= 0 or contrast.p * len(tests) >= 1 - board.confidence:
            continue
        after, before = (
            board.scores([metric], each, None, where)[metric.name].score or 0 for each in (new, old)
        )
        by_margin = metric.name == decision.primary and not metric.total
        if -contrast.difference > (decision.margin if by_margin else _SMALLEST_LOSS * abs(before)):
            change = f"{metric.label} goes from {_figure(before)} to {_figure(after)}"
            level = board.names(where[0])[where[1]]
            worse.setdefault(where, f"Where {where[0]} is {level}, {change}.")
    if not worse:
        return passed(f"No segment is clearly worse under {selected} than under {incumbent}.")
    more = f" It is worse in {len(worse) - _NAMED} more." if len(worse) > _NAMED else ""
    message = (
        f"{selected} is clearly worse than {incumbent} in "
        f"{f'{len(worse)} segments' if len(worse) > 1 else 'a segment'}. "
        f"{' '.join(list(worse.values())[:_NAMED])}{more} "
        "Accept this loss, or return the model."
    )
    return warning(message, list(dict.fromkeys(c for c, _ in worse)), headline=True)


def _segments(board: Scoreboard, columns: list[str]) -> Iterator[tuple[str, str]]:
    return ((column, level) for column in columns for level in board.levels(column))


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
