"""The terms of the comparison, and its candidates."""

from faircmp_report.contract.data import RowRule
from faircmp_report.contract.model import TopThreshold, TunedThreshold
from faircmp_report.contract.rules import RowValue, Value
from faircmp_report.document import labels, numbers
from faircmp_report.document.blocks import Row, Section, TableBlock, row
from faircmp_report.document.view import View
from faircmp_report.document.words import (
    capital,
    count,
    named,
    sentence,
    sentences,
    series,
    uncapital,
)
from faircmp_report.result.data import FEATURE_ROLES


def section(view: View) -> Section:
    rows = [_term(view, *term) for term in _terms(view) if term[1]]
    caption = (
        "A term marked (default) was not written in the contract: nobody chose it for this case."
    )
    terms = TableBlock("", [], rows, caption if view.report.defaults else "", "ll")
    return Section("contract", "Contract", [terms, _candidates(view)])


def _term(view: View, label: str, text: str | None, key: str = "") -> Row:
    return row(f"{label} (default)" if view.is_default(key) else label, sentence(text or ""))


def _terms(view: View) -> list[tuple[str, str | None, str]]:
    contract, baseline = view.contract, capital(view.report.baseline.description)
    return [
        ("Purpose", contract.purpose or "Not stated", ""),
        ("Prediction", _prediction(view), ""),
        ("Population", _population(view), ""),
        ("Design", _design(view), ""),
        ("Primary metric", _metric(view), "metrics.primary"),
        ("Margin", _margin(view), "metrics.margin"),
        ("Value of a case", values(contract.metrics.value), ""),
        ("Baseline", f"{baseline}; it uses no feature", "baseline"),
        ("Incumbent", contract.incumbent and view.name(contract.incumbent), ""),
        ("Threshold", _threshold(view), "design.threshold"),
        ("Deployment", _deployment(view), ""),
        ("Selection rule", _rule(view), "decision.shortlist"),
    ]


def _prediction(view: View) -> str:
    data, target = view.report.data, named(view.contract.data.target)
    features = sum(column.role in FEATURE_ROLES for column in data.columns.values())
    source = f", from {count(features, 'feature')}" if view.contract.fits_models else ""
    if not view.contract.data.target:
        return "Nothing: each case comes with a score for each candidate"
    if not data.has_classes:
        return f"The number {target}{source}"
    if not data.is_binary:
        return f"Which of {len(data.classes)} classes {target} takes{source}"
    share = data.classes.get(data.positive or "", 0) / max(1, sum(data.classes.values()))
    return (
        f"Whether {target} is “{data.positive}”{source}. "
        f"It is in {numbers.percent(share, 0 if share > 0.1 else 1)} of the development rows"
    )


def _population(view: View) -> str:
    data, terms = view.report.data, view.contract.data
    rules = [f"{named(name)} {_kept(rule)}" for name, rule in terms.where.items()]
    left_out = series(f"{item.rows:,} that {item.reason}" for item in data.excluded)
    return sentences(
        sentence(terms.population or ""),
        f"{count(data.rows, 'row')} of {terms.path}"
        + (f", where {series(rules)}." if rules else "."),
        left_out and f"Rows left out: {left_out}.",
        _unit(view),
        terms.weight and f"Rows are weighted by {named(terms.weight)}.",
    )


def _kept(rule: RowRule) -> str:
    parts = [
        rule.values and f"is {series(rule.values, 8, 'or')}",
        rule.excluded and f"is not {series(rule.excluded, 8, 'or')}",
        rule.start and f"is at least {rule.start}",
        rule.end and f"is at most {rule.end}",
    ]
    return series(part for part in parts if part)


def _unit(view: View) -> str:
    unit, units = view.contract.data.unit, view.report.data.units
    groups = f" ({count(units, 'group')} among the development rows)" if units else ""
    if unit:
        return f"The rows of one {named(unit)} count as one unit and stay together{groups}."
    if view.report.splits.grouped_by == "copies":
        return f"Identical rows count as one unit and stay together{groups}."
    return "" if view.contract.data.time else "Each row is taken to be an independent case."


def _design(view: View) -> str:
    data, time = view.report.data, view.contract.data.time
    ordered = time and view.report.splits.kind == "time"
    return sentences(
        f"Every candidate is scored on {labels.design(view)}.",
        f"Each fold trains on the past and scores the future, by {named(time or '')}."
        if ordered
        else "",
        f"A further {count(data.test_rows, 'row is', 'rows are')} held back to test the choice."
        if data.test_rows
        else "No rows are held back for a test.",
    )


def _metric(view: View) -> str:
    info, terms = view.report.metrics[view.primary], view.contract.metrics
    return sentences(
        f"{view.heading(view.primary)}."
        if "is better" in info.meaning
        else f"{view.heading(view.primary)}; {labels.direction(view)}.",
        sentence(info.meaning),
        "Each class counts the same." if info.macro else "",
        terms.aggregate and f"Each level of {named(terms.aggregate.equal)} counts the same.",
        terms.because and f"Why: {sentence(terms.because)}",
    )


def _margin(view: View) -> str:
    written = view.contract.metrics.margin
    share = f" ({written} of the best score)" if isinstance(written, str) else ""
    return f"{view.margin}{share}: the smallest difference in {view.metric} that matters"


def values(value: Value | None) -> str:
    listed = (f"{key.replace('_', ' ')} {_amount(at)}" for key, at in value or () if at)
    return capital(", ".join(listed))


def _amount(amount: float | RowValue) -> str:
    if not isinstance(amount, RowValue):
        return numbers.as_written(amount)
    times = "" if amount.times == 1 else f"{numbers.as_written(amount.times)} × "
    return f"{times}the case's {named(amount.column)}"


def _threshold(view: View) -> str:
    design = view.contract.design
    if not view.report.data.has_classes:
        return ""
    if isinstance(design.threshold, TunedThreshold):
        policy = f"Tuned for {view.label(design.threshold.tune)} on inner folds only."
    elif isinstance(design.threshold, TopThreshold):
        top = design.threshold
        among = (
            f"{top.top:,} of every {top.of:,}"
            if top.of
            else f"{numbers.as_written(100 * top.top)}% of"
        )
        policy = f"The {among} cases with the highest scores are flagged."
    elif design.threshold is None:
        policy = "Each case goes to its most probable class."
    else:
        policy = f"A case is flagged from a probability of {numbers.as_written(design.threshold)}."
    own = [
        name
        for name, candidate in view.report.candidates.items()
        if candidate.threshold and candidate.threshold.policy.startswith("own")
    ]
    return sentences(
        policy,
        f"An own cut-off or own labels apply to {view.names(own)}." if own else "",
        design.class_weight and "Classes are weighted to balance in training.",
    )


def _deployment(view: View) -> str:
    deployment = view.contract.deployment
    notes = "; ".join(f"{key}: {text}" for key, text in deployment.notes.items())
    batch = count(deployment.batch_size, "row")
    return sentences(
        f"Latency is measured on {batch} at a time."
        if view.contract.fits_models or view.contract.loads_models
        else "",
        notes and f"Stated, not enforced: {sentence(notes)}",
    )


def _rule(view: View) -> str:
    everyone = view.contract.decision.shortlist == "all"
    return sentences(
        "Candidates that miss a constraint drop out." if view.contract.constraints else "",
        "All eligible candidates are shortlisted."
        if everyone
        else "Those within the margin of the best are shortlisted.",
        "Each must be shown better than the baseline"
        + (", and must earn its place against the incumbent." if view.contract.incumbent else "."),
        "A weighted matrix chooses among those who pass.",
        "The test set can then fail the choice, but never picks another."
        if view.report.data.test_rows
        else "",
    )


def _candidates(view: View) -> TableBlock:
    rows = []
    for name, candidate in view.report.candidates.items():
        is_import_path = candidate.origin == "estimator"
        what = candidate.description if is_import_path else capital(candidate.description)
        text = sentences(
            sentence(what),
            candidate.model
            and f"From {named(candidate.model.source)}, SHA-256 {candidate.model.sha256[:16]}.",
            candidate.bets_on and f"Its bet: {sentence(uncapital(candidate.bets_on))}",
        )
        aliases = [
            f"“{alias}”"
            for alias in dict.fromkeys([view.short(name), view.in_figure(name)])
            if alias != name
        ]
        rows.append(row(name, sentences(text, aliases and f"Also shown as {series(aliases)}.")))
    title = "The candidates, by default" if view.is_default("candidates") else "The candidates"
    return TableBlock(title, [], rows, align="ll")
