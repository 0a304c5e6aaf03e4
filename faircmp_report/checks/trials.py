"""Measures how much a small forest's score drops under a grouped or time-ordered split."""

from dataclasses import dataclass

import numpy as np

from faircmp_report.checks.cases import rows_for_one
from faircmp_report.checks.probes import SEED, as_ranks, forest_skill
from faircmp_report.checks.status import blocked, passed, quoted, warning
from faircmp_report.result.data import Check
from faircmp_report.splits.rule import SplitRule
from faircmp_report.table.table import Table
from faircmp_report.task.targets import Targets

LOSS = 0.15
SAMPLE, FEWEST_ROWS, MOST_TRIALS = 2_000, 60, 3
TOO_FEW = "There are too few rows to test this."


@dataclass(frozen=True)
class Trial:
    """A quick forest's skill with shuffled rows, and with the split that a column asks for."""

    column: str
    is_plain_case: bool  # the column has the shape of a unit, or is a real date
    shuffled: float
    strict: float
    noise: float

    @property
    def loses(self) -> bool:
        return self.shuffled - self.strict >= max(LOSS, self.noise)


def run_trial(
    sample: Table, name: str, is_plain: bool, shuffled: Targets, strict: Targets
) -> Trial:
    features = np.column_stack([as_ranks(values) for _, values in sample.features.items()])
    rows = np.arange(len(sample))
    sizes = np.bincount(strict.truth) if strict.task.has_classes else np.array([len(rows) / 2] * 2)
    # Beyond the largest class lie the rows that limit how well skill can be measured.
    telling_rows = 2 * (len(rows) - sizes.max())
    if sizes.max() < 3 or telling_rows < 10:
        return Trial(name, is_plain, 0, 0, 1)
    before, after = (
        forest_skill(features, targets, SplitRule(targets).folds(rows, 3, SEED))
        for targets in (shuffled, strict)
    )
    cases = telling_rows / rows_for_one(shuffled)
    return Trial(name, is_plain, before, after, noise=3.5 / np.sqrt(cases))


def verdict(code: str, trials: list[Trial], what: str, strictly: str, fix: str) -> Check:
    losing = [trial for trial in trials if trial.loses]
    if not trials:
        return passed(code, f"No column looks like {what} that bears on the target.")
    if not losing:
        names = quoted([trial.column for trial in trials])
        return passed(code, f"Treating {names} as {what} costs a quick forest little skill.")
    plain = [trial for trial in losing if trial.is_plain_case]
    first, columns = (plain or losing)[0], [trial.column for trial in plain or losing]
    message = (
        f"'{first.column}' {'looks like' if plain else 'may be'} {what}. On a scale from 0 to 1, a "
        f"quick forest's skill is {first.shuffled:.2f} on shuffled rows, but {first.strict:.2f} "
        f"{strictly}. "
    )
    if columns[1:]:
        message += f"The same holds for {quoted(columns[1:])}. "
    return blocked(code, message + fix, columns) if plain else warning(code, message + fix, columns)
