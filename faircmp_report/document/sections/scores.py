"""The evidence on the scores themselves: means, folds, paired differences and seeds."""

from collections.abc import Iterator

from faircmp_report.document import claims, decision_reasons, labels, numbers
from faircmp_report.document.blocks import Block, Cell, Figure, TableBlock, TextBlock
from faircmp_report.document.figures import curves, intervals
from faircmp_report.document.sections.cells import (
    MOST_PLOTTED,
    candidate_row,
    candidate_rows,
    known_columns,
    left_off,
)
from faircmp_report.document.view import View
from faircmp_report.document.words import count, sentence, sentences, series
from faircmp_report.result.decision import Pair
from faircmp_report.result.report import BASELINE


def blocks(view: View) -> Iterator[Block]:
    if view.scored:
        yield _primary(view)
    if unscored := view.unscored:
        reasons = [
            f"{view.name(name)}: {decision_reasons.unscored(view, name)}" for name in unscored
        ]
        yield TextBlock(
            f"{count(len(unscored), 'candidate has', 'candidates have')} no score", [], reasons
        )
    if view.scored:
        yield from _secondary(view)
        yield from _variability(view)
        yield from _differences(view)
        yield from _fold_by_fold(view)
        yield from _seeds(view)
        yield from _optimism(view)


def _primary(view: View) -> TableBlock:
    names = [*view.scored, BASELINE]
    scores = [view.score(name) for name in names]
    records = [view.candidate(name) for name in view.scored]
    gains = [numbers.fixed(record.gain, view.decimals(), signed=True) for record in records]
    shares = [numbers.percent(record.improvement, signed=True) for record in records]
    columns = known_columns({
        "Mean" if view.has_folds else "Score": [view.number(score.score) for score in scores],
        "Per 1,000 rows": [numbers.fixed(s.per_1000, view.decimals_per_1000()) for s in scores],
        "± SD": [view.number(score.sd) for score in scores],
        f"{view.confidence} interval": [view.span(score.interval) for score in scores],
        "Range of folds": [view.span(score.range if score.sd else None) for score in scores],
        "Gain over baseline": [*gains, numbers.UNKNOWN],
        "Relative gain": [*shares, numbers.UNKNOWN],
    })  # fmt: skip
    best = view.scored[0]
    level = [name for name in view.scored if view.score(name).score == scores[0].score]
    title = f"{view.names(level)} {'share' if level[1:] else 'has'} the {labels.best_score(view)}"
    caption = sentences(
        f"{view.heading(view.primary)} on {labels.design(view)}; {labels.direction(view)}.",
        "The order alone proves nothing: the paired differences below say which gaps are real."
        if len(view.scored) > 1
        else "",
    )
    rows = candidate_rows(view, names, columns.values())
    title = title if len(view.scored) > 1 else f"{view.name(best)} against the baseline"
    return TableBlock(title, ["Candidate", *columns], rows, caption)


def _secondary(view: View) -> Iterator[Block]:
    metrics = [metric for metric in view.report.metrics if metric != view.primary]
    names = [*view.scored, BASELINE]
    if not metrics:
        return
    rows = [
        candidate_row(view, name, (_mean_and_spread(view, name, metric) for metric in metrics))
        for name in names
    ]
    infos = [view.report.metrics[metric] for metric in metrics]
    lower = series(info.label for info in infos if not info.higher_is_better)
    macro = series(info.label for info in infos if info.macro)
    caption = sentences(
        "Mean ± SD over the folds." if view.has_folds else f"With {view.confidence} intervals.",
        lower and f"Lower is better for {lower}.",
        macro and f"Each class counts the same (macro average) in {macro}.",
        *_undefined(view, names, metrics),
    )
    yield TableBlock("The other metrics", ["Candidate", *map(view.heading, metrics)], rows, caption)


def _mean_and_spread(view: View, name: str, metric: str) -> Cell:
    score = view.score(name, metric)
    mean = view.number(score.score, metric)
    if score.score is not None and score.sd is not None:
        return Cell(f"{mean} ± {view.number(score.sd, metric)}")
    return Cell(mean, view.span(score.interval, metric) if score.interval else "")


def _undefined(view: View, names: list[str], metrics: list[str]) -> Iterator[str]:
    by_reason: dict[str, tuple[dict[str, None], dict[str, None]]] = {}
    for name in names:
        for metric in metrics:
            if reason := view.score(name, metric).undefined:
                who, what = by_reason.setdefault(reason, ({}, {}))
                who[name] = what[view.label(metric)] = None
    for reason, (who, what) in by_reason.items():
        yield f"No {series(what, 4, 'or')} for {view.names(who)}: {sentence(reason)}"


def _variability(view: View) -> Iterator[Block]:
    names = [name for name in view.featured(MOST_PLOTTED) if view.score(name).folds]
    if not names:
        return
    focus = view.score(view.focus or names[0])
    title = f"From fold to fold, {view.name(view.focus)} ranges from {view.span(focus.range)}"
    caption = sentences(
        "Each point is one fold, and the bar is the mean. Folds share their training rows, "
        "so this spread is not a confidence interval.",
        left_off(view, len(names)),
    )
    alt = f"Every fold's {view.metric} for {count(len(names), 'candidate')}. {title}."
    yield Figure(title, intervals.folds(view, names), alt, caption)


def verdict_of(pair: Pair) -> str:
    if pair.withheld:
        return "no verdict"
    slight = pair.within_margin and pair.verdict != "equivalent"
    return f"{pair.verdict}, within margin" if slight else pair.verdict


def _who_wins(pair: Pair) -> str:
    """Beside a rival's name, a bare "better" would seem to be said of the rival."""
    if pair.withheld or pair.verdict not in ("better", "worse"):
        return verdict_of(pair)
    side = "behind" if pair.verdict == "better" else "ahead"
    return f"{side}, within margin" if pair.within_margin else f"shown to be {side}"


def _differences(view: View) -> Iterator[Block]:
    found = [view.pair(view.focus or "", name) for name in view.featured(MOST_PLOTTED)]
    pairs, main = [pair for pair in found if pair], claims.main_pair(view)
    if not pairs or main is None:
        return
    caption = sentences(
        f"{view.name(view.focus)} minus each rival on the same rows, with {view.confidence} "
        f"intervals. The band is the margin of ±{view.margin}.",
        claims.how_intervals_hold(view),
        claims.resolution(view),
        left_off(view, MOST_PLOTTED),
    )
    alt = " ".join(claims.comparison(view, pair) for pair in pairs[:6])
    svg = intervals.differences(view, pairs, [_who_wins(pair) for pair in pairs])
    yield Figure(claims.finding(view, main), svg, alt, caption)


def _fold_by_fold(view: View) -> Iterator[Block]:
    if not (view.focus and view.rival and view.score(view.focus).folds):
        return
    folds = zip(view.score(view.focus).folds, view.score(view.rival).folds, strict=True)
    leads = [view.sign * (ours - theirs) for ours, theirs in folds]
    ahead, behind = sum(lead > 1e-12 for lead in leads), sum(lead < -1e-12 for lead in leads)
    if not ahead and not behind:
        return
    first, second = (view.focus, view.rival) if ahead >= behind else (view.rival, view.focus)
    won, lost = max(ahead, behind), min(ahead, behind)
    title = f"{view.name(first)} is ahead of {view.name(second)} in " + (
        f"all {won} folds"
        if won == len(leads)
        else f"{won} of {len(leads)} folds, and behind in {lost or 'none'}"
    )
    caption = "Lines that rise and fall together show how much of the spread comes from the fold."
    yield Figure(title, curves.fold_by_fold(view, [view.focus, view.rival]), f"{title}.", caption)


def _seeds(view: View) -> Iterator[Block]:
    rows = []
    for name in view.scored:
        if seeds := view.score(name).seeds:
            extremes = view.span((min(seeds.scores), max(seeds.scores)))
            sd = numbers.fixed(seeds.sd, view.decimals() + 1)
            cells = [str(len(seeds.scores)), extremes, sd, view.span(seeds.interval)]
            rows.append(candidate_row(view, name, cells))
    if rows:
        head = ["Candidate", "Seeds", "Range of seeds", "SD", f"{view.confidence} interval"]
        caption = (
            f"{view.heading(view.primary)} over the training seeds. The interval covers seed noise "
            "alone. Every other score here is the mean over the seeds, never the best seed."
        )
        yield TableBlock("How much the training seed matters", head, rows, caption)


def _optimism(view: View) -> Iterator[Block]:
    rows = []
    for name in view.scored:
        training, honest = view.candidate(name).training, view.score(name).score
        chose = training.tuning.selection_score if training and training.tuning else None
        if chose is not None and honest is not None:
            gap = numbers.fixed(chose - honest, view.decimals(), signed=True)
            rows.append(candidate_row(view, name, [view.number(chose), view.number(honest), gap]))
    if rows:
        head = ["Candidate", "Score that chose it", "Score on unseen folds", "Difference"]
        caption = (
            "The best of several configurations tends to look better than it is, so only the "
            "score on unseen folds counts. Inner folds train on fewer rows, which can mask this."
        )
        yield TableBlock("The score that tuned a model is not its performance", head, rows, caption)
