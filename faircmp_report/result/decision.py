"""Comparisons between candidates, and the decision. Reasons are codes and numbers."""

from typing import Literal

from faircmp_report.contract.fields import Record
from faircmp_report.contract.rules import Constraint
from faircmp_report.result.candidate import Interval

# The last three are of methods version 1.
Method = Literal["bootstrap", "block_bootstrap", "cv_bootstrap", "corrected_t", "delong", "mcnemar"]
Withheld = Literal["few_units", "few_in_class", "undefined_draws", "no_variation"]


class MetricInfo(Record):
    label: str
    """As it stands inside a sentence: "ROC AUC", "balanced accuracy"."""
    meaning: str
    """One plain sentence."""
    higher_is_better: bool
    best: float | None
    """The score of perfect predictions."""
    worst: float | None = None
    """The matrix's anchor, where that is not the baseline's score."""
    macro: bool = False
    total: bool = False
    """It grows with the number of rows."""
    own: bool = False
    descriptive: bool = False
    """Neither direction is better."""
    margin: float | None = None
    """The default margin, where the usual one does not suit."""


class Difference(Record):
    difference: float
    """a − b, in the metric's own units and sign."""
    interval: Interval | None
    """It alone sets the verdict. In methods version 1, adjusted tests did."""
    p: float | None
    method: Method
    withheld: Withheld | None = None
    """Why the data allow no verdict."""


class Pair(Difference):
    """Two candidates on the primary metric; `a` has the better mean."""

    a: str
    b: str
    p_adjusted: float | None
    verdict: Literal["better", "worse", "equivalent", "inconclusive"]
    within_margin: bool
    """Equivalence is shown. With `better`: detectable, but smaller than the margin."""
    unstable: bool = False
    """Of methods version 1: the noise of training weakened the verdict."""
    detectable: float | None
    """The smallest true difference that this comparison finds about four times in five."""
    rows_needed: int | None
    """Development rows at which the margin would be detectable."""
    wins: int | None = None
    """Over several tables, those in which `a` scored better. `ties` have equal scores."""
    ties: int | None = None
    losses: int | None = None
    prediction_interval: Interval | None = None
    """From five tables on, where the true difference in a new table would fall."""
    ratio: float | None = None
    """a ÷ b, where errors are pooled as ratios. The next two are intervals of it."""
    ratio_interval: Interval | None = None
    ratio_prediction_interval: Interval | None = None


class ConstraintResult(Record):
    status: Literal["passed", "failed", "not_shown", "unknown"]
    value: float | str | None = None
    """The estimate or the rating; for a guardrail, candidate − incumbent."""
    interval: Interval | None = None
    withheld: Withheld | None = None
    """Why a guardrail's interval gives no verdict."""
    tables: list[str] = []
    """Over several tables, those in which it did not pass."""
    weakest: str | None = None
    """Over several tables, the one that the figures are of."""

    def crosses(self, rule: Constraint) -> bool:
        """Whether the estimate meets a limit that its interval does not."""
        if self.status != "passed" or self.interval is None or rule.max_loss is not None:
            return False
        low, high = self.interval
        return any(isinstance(at, float) and low < at < high for at in (rule.min, rule.max))


class ConstraintRow(Record):
    constraint: Constraint
    results: dict[str, ConstraintResult]


class Hurdle(Difference):
    """A candidate against the baseline, its own shuffled predictions or the incumbent."""

    passed: bool
    p_adjusted: float | None
    by: Literal["better", "no_worse", "no_worse_and_higher_matrix"] | None
    """`no_worse` is enough only under `decision.replace_if: no_worse`."""
    no_worse: bool = False
    """Shown to be at most the margin behind the incumbent."""
    advantages: list[str] | None = None
    """For one that is merely no worse, the criteria in which it has a material advantage."""
    rows_needed: int | None = None
    """Development rows that would settle it."""
    tables: list[str] = []
    """Over several tables, those in which it alone would not be passed. Not for the incumbent."""


class Standing(Record):
    """How far one candidate got."""

    stage: Literal[
        "failed", "undefined", "ineligible", "outside_margin", "not_above_baseline",
        "not_above_chance", "not_above_incumbent", "incumbent", "outscored", "selected",
    ]  # fmt: skip
    """`undefined`: it has no primary score. `incumbent`: it was replaced by a challenger."""
    eligible: bool
    score: float | None
    """On the goal's primary metric."""
    baseline: Hurdle | None = None
    shuffled: Hurdle | None = None
    """Against its own predictions shuffled, where the baseline does not settle that."""
    incumbent: Hurdle | None = None


class MatrixCell(Record):
    raw: float | str
    value: float
    """From 0 at the worst anchor to 1 at the best."""
    contribution: float


class MatrixRow(Record):
    criterion: str
    weight: float
    """A share; the shares add up to 1."""
    worst: float | str
    best: float | str
    log: bool
    unbounded: bool = False
    """Values run on past both anchors."""
    cells: dict[str, MatrixCell]


class Flip(Record):
    """The smallest change of one weight at which a rival ties with the choice."""

    criterion: str
    weight: float
    tie_weight: float
    rival: str


class DecidingRows(Record):
    """A few rows without which the rule gives another answer."""

    rows: int
    selected: str | None


class CommonChoice(Record):
    """Says that a table's `selected` was chosen for several tables together."""

    tables: int
    alone: str | None
    """What the rule would choose for this table alone."""


class Decision(Record):
    outcome: Literal["adopt", "keep_incumbent", "none"]
    selected: str | None
    leader: str | None
    shortlist: list[str]
    """Those that passed the hurdles and are within the margin of the best of them."""
    scores: dict[str, float]
    """The weighted matrix: 0 at every worst anchor, and 1 at every best."""
    ready: bool
    primary: str
    margin: float
    """In the metric's units."""
    baseline_score: float | None
    passed: list[str]
    """Those among whom the matrix chose."""
    standings: dict[str, Standing]
    constraints: list[ConstraintRow]
    incumbent_protected: bool | None
    matrix: list[MatrixRow]
    left_out: dict[str, list[str]]
    """Criteria dropped from the matrix, and the candidates for which they are unknown."""
    tie: bool = False
    """The matrix tied exactly, and the simpler model won."""
    flip: Flip | None = None
    weight_shares: dict[str, float] = {}
    """How often each of `passed` comes first under weights and ratings near the declared ones."""
    without_ratings: str | None = None
    """Where the ratings decided, the rival that would otherwise come first."""
    chosen_shares: dict[str, float] = {}
    """How often the whole rule chooses each candidate on bootstrap draws of the rows."""
    deciding_rows: DecidingRows | None = None
    worse_than_leader: bool = False
    regret: float | None = None
    """The most by which the choice may trail the truly best eligible candidate."""
    rows_needed: int | None = None
    """When nobody passed: development rows that would settle it."""
    common: CommonChoice | None = None
    """Only in one table of several. It is never `ready`, since only the whole is signed."""


class AggregationView(Record):
    """The primary metric pooled, and with each level of a column counting the same."""

    column: str
    pooled: dict[str, float]
    equal: dict[str, float]
    reverses: bool
    """The two name different leaders."""
