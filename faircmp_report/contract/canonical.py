"""The form of a contract that is hashed. A key added by a later release does not change it.

So the default of a key must never change: resolve a new default from None instead.
"""

from typing import Any

from faircmp_report.contract.fields import Record

# Format 1 hashed these keys even at their defaults, and stored hashes must stay valid.
# Each line gives the key that holds a record, then that record's keys. Never add to it.
_FORMAT_1 = """
contract: title purpose data design metrics deployment baseline incumbent candidates constraints
contract: decision goals accept conditions signoff document
data: path read target task positive population where id unit time weight ignore categorical
data: strata recent
read: sheet separator decimal encoding header missing not_missing replace numeric date_format
where: values excluded start end
design: seed test folds repeats inner_folds training_seeds budget threshold class_weight
design: max_steps time_limit ledger cache
threshold: tune
metrics: primary because secondary margin confidence aggregate value
aggregate: equal
value: true_positive false_positive false_negative true_negative flagged
deployment: batch_size notes
baseline: constant
candidates: family estimator params search budget preprocess column columns probabilities file
candidates: read id where seed_column kind declared threshold ratings
search: values start end log
declared: trials steps batch_size optimiser schedule checkpoint preprocessing augmentation
declared: sampling feature_freshness runtime parameters fit_seconds size_bytes peak_memory_mb
declared: latency_p50_ms latency_p95_ms latency_p99_ms latency_batch_size precision device
constraints: metric rating requirement min max max_loss within met_by
decision: shortlist criteria rubric
criteria: weight worst best
goals: primary because secondary margin aggregate value baseline constraints shortlist criteria
accept: check columns because
document: organisation logo accent paper templates
"""
_ALWAYS_HASHED = {
    (holder, key)
    for holder, _, keys in (line.partition(": ") for line in _FORMAT_1.splitlines())
    for key in keys.split()
}


def canonical(record: Record, holder: str = "contract") -> Any:
    """Dumps `record` as it is stored, without the later keys that stand at their defaults."""
    return _pruned(record, record.model_dump(mode="json"), holder)


def _pruned(value: Any, stored: Any, holder: str) -> Any:
    if isinstance(value, Record):
        return {
            info.alias or key: _pruned(getattr(value, key), stored[info.alias or key], key)
            for key, info in type(value).model_fields.items()
            if (holder, key) in _ALWAYS_HASHED or getattr(value, key) != info.default
        }
    if isinstance(value, dict):
        pairs = zip(value.values(), stored.items(), strict=True)
        return {key: _pruned(part, inner, holder) for part, (key, inner) in pairs}
    if isinstance(value, list | tuple):
        return [_pruned(part, inner, holder) for part, inner in zip(value, stored, strict=True)]
    return stored
