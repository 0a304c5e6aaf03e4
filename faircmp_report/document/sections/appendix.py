"""The methods, the figures behind the verdicts, and what it takes to reproduce the run."""

import hashlib
from collections.abc import Iterator

from faircmp_report.contract.candidates import Dimension
from faircmp_report.document import claims, labels, numbers
from faircmp_report.document.blocks import Section, TableBlock, facts, row
from faircmp_report.document.sections import strata
from faircmp_report.document.sections.scores import verdict_of
from faircmp_report.document.view import View
from faircmp_report.document.words import capital, count, sentence, sentences, series, setting
from faircmp_report.result.candidate import Training, Tuning
from faircmp_report.result.data import Column

MOST_PAIRS, MOST_FOLDS, MOST_COLUMNS = 28, 50, 200
_PREPROCESSING = {
    "scaled": "Gaps filled, categories one-hot coded, numbers standardised.",
    "encoded": "Gaps filled, categories one-hot coded.",
    "native": "Gaps and categories handled by the model itself.",
    "none": "The table as read.",
}
_INTERVALS = (
    "Each is a t interval. Those of all pairs hold together (Bonferroni), as do those against the "
    "baseline. “Better” means that the interval leaves out zero, and “equivalent” that it lies "
    "inside the margin."
)
_FIRST_METHODS = (
    "An earlier release made this result. Its verdicts come from tests with Holm's adjustment and "
    "an allowance for training noise, and its baseline hurdle from an adjusted one-sided test."
)


def section(view: View) -> Section:
    blocks = [
        facts("Methods", _methods(view)),
        _pairs(view),
        _settings(view),
        _fold_scores(view),
        *strata.other_metrics(view),
        facts("The data", _data(view)),
        _openings(view),
        facts("Reproducing this run", _provenance(view)),
    ]
    return Section("appendix", "Appendix", blocks)


def _methods(view: View) -> Iterator[tuple[str, str]]:
    splits = view.report.splits
    if view.has_folds:
        yield (
            "Folds",
            f"An average fold trains on {splits.training_rows:,} rows and scores "
            f"{splits.scored_rows:,} others. The seed is {view.contract.design.seed}.",
        )
    hurdles = [standing.baseline for standing in view.decision.standings.values()]
    used = dict.fromkeys(found.method for found in [*view.report.pairs, *hurdles] if found)
    if used:
        yield (
            "Differences",
            sentences(
                f"{capital(series(labels.METHODS[method] for method in used))}.",
                "It allows, approximately, for the folds' shared training rows."
                if "cv_bootstrap" in used
                else "",
                _INTERVALS if view.intervals_decide else _FIRST_METHODS,
            ),
        )
    if view.test.expectation:
        yield (
            "Test set",
            "It fails the choice if a limit is missed, or if the score is worse than in "
            "validation by more than the margin and the noise of both. "
            "A small test set misses much.",
        )
    meanings = [
        f"{view.heading(key)}: {sentence(info.meaning)}"
        for key, info in view.report.metrics.items()
        if key != view.primary
    ]
    yield "Other metrics", " ".join(meanings)


def _pairs(view: View) -> TableBlock:
    pairs = every = view.report.pairs
    if len(every) > MOST_PAIRS:
        pairs = [pair for pair in every if view.focus in (pair.a, pair.b)]
    bounds = [bound for pair in pairs if pair.verdict == "better" for bound in pair.interval or ()]
    decimals = numbers.decimals_apart(bounds, 0, view.decimals())
    rows = [
        row(
            view.short(pair.a),
            view.short(pair.b),
            numbers.fixed(pair.difference, decimals, signed=True),
            numbers.span(pair.interval, decimals),
            verdict_of(pair),
        )
        for pair in sorted(
            pairs, key=lambda p: (view.everyone.index(p.a), view.everyone.index(p.b))
        )
    ]
    head = ["A", "B", "A − B", f"{view.confidence} interval", "Verdict on A"]
    caption = sentences(
        claims.how_intervals_hold(view),
        f"All {len(every)} pairs are in result.json." if len(pairs) < len(every) else "",
    )
    return TableBlock(f"Paired differences in {view.metric}", head, rows, caption, "llrrl")


def _settings(view: View) -> TableBlock:
    trained = ((name, view.candidate(name).training) for name in view.everyone)
    found = [(view.short(name), _training(view, name, known)) for name, known in trained if known]
    return facts("How each was trained", found)


def _training(view: View, name: str, training: Training) -> str:
    params = ", ".join(f"{key} = {setting(value)}" for key, value in training.params.items())
    threshold = view.candidate(name).threshold
    return sentences(
        _PREPROCESSING[training.preprocess],
        params and f"Settings: {params}.",
        training.tuning and _search(training.tuning),
        f"Threshold {numbers.rough(threshold.value, 3)}."
        if threshold and threshold.value and threshold.policy not in ("most_probable", "top")
        else "",
        "It has its own rule for stopping." if training.own_stopping else "",
        "It runs a search of its own." if training.searches_inside else "",
        *(f"Warning: {sentence(warning)}" for warning in training.warnings),
    )


def _search(tuning: Tuning) -> str:
    parts = [
        f"{key} over {_dimension(dimension)}"
        + (f", choosing {setting(tuning.chosen[key])}" if key in tuning.chosen else "")
        + (" (at the edge)" if key in tuning.on_edge else "")
        for key, dimension in tuning.space.items()
    ]
    return f"Searched {'; '.join(parts)}."


def _dimension(dimension: Dimension) -> str:
    if dimension.values is not None:
        return "{" + ", ".join(map(setting, dimension.values)) + "}"
    scale = " on a log scale" if dimension.log else ""
    return f"{setting(dimension.start)} to {setting(dimension.end)}{scale}"


def _fold_scores(view: View) -> TableBlock:
    size, repeats = view.report.splits.folds, view.report.splits.repeats

    def listed(folds: list[float]) -> str:
        by_repeat = (folds[start : start + size] for start in range(0, len(folds), size))
        return " | ".join("; ".join(map(view.number, repeat)) for repeat in by_repeat)

    names = view.scored if 0 < size * repeats <= MOST_FOLDS else []
    rows = [(view.short(name), listed(view.score(name).folds)) for name in names]
    caption = "In the order of the plan; a bar parts the repeats." if repeats > 1 else ""
    return facts(f"{view.heading(view.primary)} in each fold", rows, caption)


def _data(view: View) -> Iterator[tuple[str, str]]:
    data = view.report.data
    for reading in data.reading:
        how = "; ".join(f"{key.lower()}: {text}" for key, text in reading.facts.items())
        yield "File", sentences(sentence(reading.file), sentence(capital(how)))
    classes = "; ".join(f"{label} ({rows:,})" for label, rows in data.classes.items())
    yield "Development rows by class", classes
    by_role: dict[str, list[str]] = {}
    for name, column in data.columns.items():
        by_role.setdefault(column.role, []).append(_column(name, column))
    for role, columns in by_role.items():
        rest = len(columns) - MOST_COLUMNS
        more = f"; and {rest:,} more, in result.json" if rest > 0 else ""
        label = f"{capital(role)} column" + (f"s ({len(columns):,})" if len(columns) > 1 else "")
        yield label, "; ".join(columns[:MOST_COLUMNS]) + more
    skipped = [labels.check(c.code) for c in view.report.checks if c.status == "not_applicable"]
    yield "Checks that do not apply", capital("; ".join(skipped))


def _column(name: str, column: Column) -> str:
    notes = [
        column.levels and count(column.levels, "level"),
        column.missing and f"{column.missing:,} missing",
        column.note and column.note.rstrip("."),
    ]
    known = ", ".join(note for note in notes if note)
    return f"{name} ({known})" if known else name


def _openings(view: View) -> TableBlock:
    history = view.test.history if view.test.openings > 1 else []
    rows = [
        row(numbers.day(opening.date), view.short(opening.selected), opening.reason or "None given")
        for opening in history
    ]
    return TableBlock("Openings of the test set", ["Date", "Model", "Reason"], rows, align="lll")


def _provenance(view: View) -> Iterator[tuple[str, str]]:
    report, machine = view.report, view.report.environment
    yield "Command", report.command
    yield (
        "Machine",
        f"{machine.hardware}; {count(machine.cores, 'core')}, "
        f"{numbers.rough(machine.memory_gb)} GB; "
        f"{machine.system}; {count(machine.threads_per_fit, 'thread')} for each fit",
    )
    yield "Versions", ", ".join(f"{name} {version}" for name, version in machine.versions.items())
    for part, digest in report.digests.model_dump().items():
        yield f"Digest of the {part}", digest
    yield "SHA-256 of result.json", hashlib.sha256(view.result_json).hexdigest()
