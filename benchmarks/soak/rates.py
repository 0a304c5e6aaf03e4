"""Runs the experiments, and holds their rates to the targets."""

import tempfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from scipy.stats import binom

from benchmarks.accuracy.tally import Rate
from benchmarks.soak.experiments import Claim, Experiment, Finding

_ALL = "all"
_SUSPECT, _FURTHER_TRIALS = 0.15, 4
Job = tuple[Experiment, bool, int]  # with an effect or not, and the trial's number


@dataclass
class Rates:
    counts: dict[tuple[Claim, str, bool], Rate] = field(default_factory=lambda: defaultdict(Rate))
    """By claim, line, and whether there was an effect."""

    def add(self, job: Job, finding: Finding) -> None:
        (experiment, effect, _), (happened, lines) = job, finding
        if happened is not None:
            for line in (experiment.line, *lines):
                rate = self.counts[experiment.claim, line, effect]
                rate.hits, rate.trials = rate.hits + happened, rate.trials + 1

    def p_value(self, claim: Claim, line: str, effect: bool) -> float:
        """The chance of so bad a count at a rate that just meets the target."""
        rate = self.counts.get((claim, line, effect))
        target = claim.least_power if effect else claim.most_error
        if rate is None or target is None:
            return 1.0
        if effect:
            return binom.cdf(rate.hits, rate.trials, target)
        return binom.sf(rate.hits - 1, rate.trials, target)

    @property
    def misses(self) -> list[tuple[Claim, str, bool]]:
        """Shown at 5% over a claim's lines together: of 80 sound lines, one often looks bad."""
        lines = [claim for claim, _, effect in self.counts if not effect]
        return [
            key for key in self.counts if self.p_value(*key) < 0.05 / max(1, lines.count(key[0]))
        ]

    def tables(self) -> Iterator[str]:
        misses = self.misses
        for claim in dict.fromkeys(claim for claim, _, _ in self.counts):
            most = f", at most {claim.most_error:.0%}" if claim.most_error else ""
            least = f", at least {claim.least_power:.0%}" if claim.least_power else ""
            yield f"\n## {claim.title}\n\nIn percent, with 95% intervals.\n"
            yield f"| | {claim.error}{most} | Of | {claim.power}{least} | Of |"
            yield "|---|---|--:|---|--:|"
            lines = dict.fromkeys(line for other, line, _ in self.counts if other == claim)
            for line in sorted(
                lines, key=lambda line: line if line.startswith(("any ", _ALL)) else ""
            ):
                cells = [line]
                for key in ((claim, line, False), (claim, line, True)):
                    rate, mark = self.counts.get(key), " **missed**" * (key in misses)
                    cells += [f"{rate}{mark}", str(rate.trials)] if rate else ["–", "0"]
                yield f"| {' | '.join(cells)} |"


def attempt(job: Job) -> Finding:
    experiment, effect, number = job
    seed = zlib.crc32(f"{experiment.line} {effect}".encode()) + number
    with tempfile.TemporaryDirectory(prefix="faircmp-soak-") as folder:
        try:
            return experiment.trial(seed, effect, Path(folder))
        except Exception as error:
            error.add_note(f"In '{experiment.line}', with the seed {seed} and {effect=}.")
            raise


def measure(
    experiments: list[Experiment],
    scale: float,
    first: int,
    run_all: Callable[[Callable, list[Job]], Iterable[Finding]],
) -> Rates:
    """A line that looks like a miss gets further trials, which its own line alone counts."""
    rates = Rates()

    def jobs_of(each: Experiment, effect: bool, rounds: range) -> list[Job]:
        size = max(1, round(scale * (each.trials_with_effect if effect else each.trials)))
        numbers = range(rounds.start * size, rounds.stop * size)
        return [(each, effect, first + number) for number in numbers]

    cells = [(each, effect) for each in experiments for effect in (False, True)]
    jobs = [job for cell in cells for job in jobs_of(*cell, range(1))]
    for job, (happened, lines) in zip(jobs, run_all(attempt, jobs), strict=True):
        rates.add(job, (happened, [*lines, _ALL]))
    suspects = [
        (e, effect) for e, effect in cells if rates.p_value(e.claim, e.line, effect) < _SUSPECT
    ]
    jobs = [job for cell in suspects for job in jobs_of(*cell, range(1, 1 + _FURTHER_TRIALS))]
    for job, (happened, _) in zip(jobs, run_all(attempt, jobs), strict=True):
        rates.add(job, (happened, []))
    return rates
