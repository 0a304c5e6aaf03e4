"""Data drift between the development rows and recent ones."""

from typing import Literal

from faircmp_report.contract.fields import Record
from faircmp_report.result.candidate import Interval, Score


class Shift(Record):
    psi: float
    flagged: bool
    """Past 0.1, and more than chance after Holm."""
    band: Literal["small", "moderate", "large"]
    p_adjusted: float
    smoothed: bool = False
    """A bin was empty in one sample, so 0.5 was added to every count."""
    matters: bool = False
    """The column moves the chosen model's predictions, or which model does better."""


class BaseRate(Record):
    """The share of positives, or the mean target."""

    reference: float
    recent: float
    interval: Interval
    """Of recent − reference."""
    changed: bool


class Reweighting(Record):
    """The comparison again, with development rows weighted to look like the recent ones."""

    columns: list[str]
    effective_rows: float
    largest_weight: float
    withheld: Literal["few_effective_rows", "outside_support"] | None
    scores: dict[str, Score] = {}
    outcome: Literal["adopt", "keep_incumbent", "none"] | None = None
    selected: str | None = None
    same_decision: bool = False


class Recent(Record):
    source: Literal["file", "latest_window"]
    rows: int
    reference_rows: int
    scores: dict[str, Shift] = {}
    """Shift in each candidate's predictions."""
    base_rate: BaseRate | None = None
    reweighting: Reweighting | None = None
