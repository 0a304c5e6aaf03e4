"""Whether the result will hold: shift, the test set, monitoring and changes between runs."""

import datetime
from typing import Literal

from faircmp_report.contract.fields import Record
from faircmp_report.result.candidate import Interval, Score
from faircmp_report.result.decision import ConstraintRow, Difference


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


class Opening(Record):
    date: datetime.date
    selected: str
    reason: str | None
    """Given with `--reopen`."""


class Expectation(Record):
    """The choice's test score against what validation led one to expect."""

    validation: float
    """A total is scaled to the test rows."""
    bound: float
    """A test score worse than this fails the choice."""
    contradicted: bool


class EarlierTest(Record):
    date: datetime.date
    selected: str
    rows: int
    primary: str
    score: Score
    failed: bool


class Monitoring(Record):
    """The frozen model of the last opening, on labelled rows that came after it."""

    selected: str
    frozen_on: datetime.date
    rows: int
    metrics: dict[str, Score]
    unavailable: str | None = None


class Holdout(Record):
    status: Literal["opened", "closed", "none"]
    closed_because: Literal["draft", "nightly", "no_choice", "blocked", "changed"] | None = None
    """`changed`: these rows were opened for another design or other data."""
    changed: list[Literal["design", "data"]] = []
    """Which of them differ from the last opening's."""
    openings: int = 0
    history: list[Opening] = []
    opened_rows: int | None = None
    """How many of today's test rows those openings used."""
    date: datetime.date | None = None
    """Of this result's opening, which a rerun replays."""
    seen_before: int = 0
    """Test rows that another split used for development or opened, or that were monitored."""
    lookalike_opened: bool = False
    """Test rows were opened for a table with these columns, none of whose rows is recognised."""
    unseen_level_rows: int = 0
    """Test rows with a category that no development row has."""
    metrics: dict[str, dict[str, Score]] = {}
    """For the choice, the incumbent and `baseline`."""
    versus: dict[str, Difference] = {}
    """The choice minus the incumbent and minus `baseline`, on the primary metric."""
    expectation: Expectation | None = None
    limits: list[ConstraintRow] = []
    failed: bool = False
    error: str | None = None
    """Why the choice could not be scored."""
    earlier: EarlierTest | None = None
    """The table's last test, where this run has none."""
    monitoring: Monitoring | None = None


class Revisions(Record):
    """What the ledger knows of earlier designs on these rows."""

    designs_seen: int = 0
    changed_after_results: list[Literal["metric", "margin", "weights", "constraints"]] = []


class Change(Record):
    topic: Literal[
        "data", "contract", "versions", "scores", "constraints", "checks", "shift", "decision"
    ]
    message: str
    needs_person: bool = False


class Changes(Record):
    since: datetime.datetime
    since_fingerprint: str
    signed_by: list[str] = []
    """The roles that signed that run."""
    stale: bool = False
    """That sign-off's evidence has changed."""
    items: list[Change]
