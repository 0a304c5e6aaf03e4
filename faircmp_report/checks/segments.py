"""Who is treated differently: protected columns, and segments against the incumbent."""

from collections.abc import Iterator

from faircmp_report.checks.status import not_applicable, passed, quoted, warning
from faircmp_report.contract import Contract
from faircmp_report.evidence.scoreboard import Scoreboard
from faircmp_report.metrics import groups
from faircmp_report.metrics.metric import Metric
from faircmp_report.predictions import Evaluation
from faircmp_report.result.candidate import ScoredCandidate
from faircmp_report.result.data import FEATURE_ROLES, Check, DataSummary
from faircmp_report.result.decision import Decision
from faircmp_report.utils.wording import series

SEGMENT_CODES = ("protected_input", "protected_proxy", "segment_feature", "segment_worse")
_STRONG_PROXY = 0.5
_SMALLEST_LOSS = 0.05  # of a secondary metric, as a share of the incumbent's score
_NAMED = 3
_NONE_PROTECTED = "No column is protected."


def check_protected_input(
    contract: Contract, candidates: dict[str, ScoredCandidate], selected: str | None
) -> Check:
    code, protected = "protected_input", contract.data.protected
    if not protected:
        return not_applicable(code, _NONE_PROTECTED)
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
        return warning(code, message, columns, headline=selected in read)
    unseen = [name for name, each in candidates.items() if each.origin == "imported"]
    if len(unseen) == len(candidates):
        return not_applicable(code, "Imported predictions do not show what their models read.")
    but = f" What {series(unseen, 6)} read cannot be seen in predictions." if unseen else ""
    return passed(code, f"No model that was run here reads {quoted(protected)}.{but}")


def check_proxies(data: DataSummary) -> Check:
    code = "protected_proxy"
    if not data.proxies:
        return not_applicable(code, _NONE_PROTECTED)
    strong = {
        column: names
        for column, proxies in data.proxies.items()
        if (names := [each.column for each in proxies if each.strength >= _STRONG_PROXY])
    }
    if not strong:
        return passed(code, "No single feature was found to stand in for a protected column.")
    facts = "; ".join(f"'{c}' can largely be told from {quoted(n)}" for c, n in strong.items())
    message = f"{facts}. Leaving a protected column out does not hide it: read the group rates."
    return warning(code, message, list(dict.fromkeys(n for each in strong.values() for n in each)))


def check_segment_feature(
    contract: Contract, data: DataSummary, choice: ScoredCandidate | None
) -> Check:
    code, segments = "segment_feature", contract.data.strata
    if not segments or choice is None or choice.origin == "imported":
        return not_applicable(code, "No segment is declared, or no model with known inputs chosen.")
    features = [name for name, column in data.columns.items() if column.role in FEATURE_ROLES]
    both = [c for c in segments if c in (choice.model.columns if choice.model else features)]
    if not both:
        return passed(code, "The chosen model reads no column that is audited as a segment.")
    message = (
        f"The chosen model reads {quoted(both)}, by which it is also audited. "
        "If it must not, list the column in `data.protected`."
    )
    return warning(code, message, both, headline=True)


def check_segment_worse(
    contract: Contract,
    board: Scoreboard,
    evaluations: dict[str, Evaluation],
    decision: Decision,
    metrics: dict[str, Metric],
) -> Check:
    code, incumbent, selected = "segment_worse", contract.incumbent, decision.selected
    columns = list(dict.fromkeys([*contract.data.strata, *contract.data.protected]))
    new, old = (evaluations[n].predictions if n else None for n in (selected, incumbent))
    if not (columns and new and old) or selected == incumbent:
        return not_applicable(code, "No segment is declared, or no incumbent is replaced.")
    tests = [
        (where, metric, contrast)
        for where in _segments(board, columns)
        for name, metric in metrics.items()
        if not (metric.descriptive or name in groups.NAMES)
        and (contrast := board.contrast(metric, new, old, None, where))
        and not contrast.withheld
    ]
    if not tests:
        return not_applicable(code, "No segment has rows enough to compare with the incumbent.")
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
            worse.setdefault(where, f"where {where[0]} is {where[1]}, {change}")
    if not worse:
        return passed(code, f"No segment is clearly worse under {selected} than under {incumbent}.")
    more = f"; and in {len(worse) - _NAMED} more" if len(worse) > _NAMED else ""
    message = (
        f"{selected} is clearly worse than {incumbent} in a segment: "
        f"{'; '.join(list(worse.values())[:_NAMED])}{more}. "
        "If that is not acceptable, add a constraint with `in` and `max_loss`."
    )
    return warning(code, message, list(dict.fromkeys(c for c, _ in worse)), headline=True)


def _segments(board: Scoreboard, columns: list[str]) -> Iterator[tuple[str, str]]:
    return ((column, level) for column in columns for level in board.levels(column))


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
