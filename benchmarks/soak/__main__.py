"""Holds the product to its invariants and its error rates, and prints the findings as Markdown."""

import json
import multiprocessing
import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import click

from benchmarks.soak import rates
from benchmarks.soak.covering import covering, features_of
from benchmarks.soak.experiments import EXPERIMENTS
from benchmarks.soak.features import build
from benchmarks.soak.trial import Trial, try_case, try_seed


@click.command()
@click.option("--count", default=3000, type=click.IntRange(1), help="Contracts for the invariants.")
@click.option("--first", default=0, type=click.IntRange(0), help="The first seed.")
@click.option("--jobs", default=os.cpu_count(), type=click.IntRange(1), help="Processes.")
@click.option("--only", type=click.Choice(["invariants", "rates"]))
@click.option("--scale", default=1.0, type=click.FloatRange(0), help="Of the rates' trials.")
@click.option("--lines", default="", metavar="TEXT", help="Only the rates with this in their name.")
@click.option("--replay", type=click.IntRange(0), metavar="SEED", help="One contract, in full.")
def main(
    count: int,
    first: int,
    jobs: int,
    only: str | None,
    scale: float,
    lines: str,
    replay: int | None,
) -> None:
    """Exits 1 if an invariant is broken, or a rate is shown to miss its target."""
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if replay is not None:
        sys.exit(not _replay(replay))
    chosen = [each for each in EXPERIMENTS if lines in f"{each.claim.title} {each.line}"]
    if not chosen:
        raise click.BadParameter(f"No rate has '{lines}' in its name.", param_hint="--lines")
    run_all, is_sound = partial(_run_all, jobs), True
    if only != "rates":
        is_sound = _invariants(run_all(try_seed, range(first, first + count)))
    if only != "invariants":
        found = rates.measure(chosen, scale, first, run_all)
        print(*found.tables(), sep="\n")
        is_sound = is_sound and not found.misses
    print(f"\n{sum(os.times()[:4]) / 60:.1f} minutes of processor time.")
    sys.exit(not is_sound)


def _run_all(jobs: int, work: Callable, items: Sequence) -> Iterator[Any]:
    # Fresh workers read the limit on threads, without which they could not fork safely.
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"))
    told = time.monotonic()
    try:
        for done, found in enumerate(pool.map(work, items), 1):
            yield found
            if time.monotonic() - told > 60:
                told = time.monotonic()
                print(f"{done:,} of {len(items):,}", file=sys.stderr)
    finally:
        pool.shutdown(cancel_futures=True)


def _invariants(trials: Iterator[Trial]) -> bool:
    tried, broken, outcomes = Counter[str](), Counter[str](), Counter[str]()
    for trial in trials:
        tried.update(trial.breaches.keys())
        broken.update(trial.broken.keys())
        outcomes[trial.outcome or "no result"] += 1
        for name, found in trial.broken.items():
            print(f"- Seed {trial.seed} breaks {name}: {found[0]}", flush=True)
    print(f"\n## Invariants\n\nThe first {len(covering())} seeds cover every pair of features.")
    print(f"Outcomes: {', '.join(f'{name} {n:,}' for name, n in outcomes.most_common())}.\n")
    print("| Invariant | Contracts | Broken |\n|---|--:|--:|")
    for name, times in tried.items():
        print(f"| {name.replace('_', ' ').capitalize()} | {times:,} | {broken[name]:,} |")
    return not broken


def _replay(seed: int) -> bool:
    case, folder = build(seed, features_of(seed)), Path(tempfile.mkdtemp(prefix="faircmp-soak-"))
    print(json.dumps(case.chosen), json.dumps(case.contract, indent=1), sep="\n")
    trial = try_case(case, folder, thorough=True)
    for summary in folder.glob("first/report/summary.md"):
        print(summary.read_text(encoding="utf-8"))
    for name, found in trial.breaches.items():
        print(f"{'BROKEN' if found else 'holds '} {name}", *found, sep="\n         ")
    print(f"\nThe runs are kept in {folder}.")
    return not trial.broken


if __name__ == "__main__":
    main()
