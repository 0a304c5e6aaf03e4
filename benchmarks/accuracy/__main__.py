"""Prints the error rates as Markdown. docs/accuracy.md describes the method."""

import sys
from pathlib import Path

import click
from joblib import Parallel, delayed

from benchmarks.accuracy import real, report
from benchmarks.accuracy.scenarios import SCENARIOS
from benchmarks.accuracy.study import study
from benchmarks.accuracy.tally import Tally

_BY_NAME = {scenario.name: scenario for scenario in SCENARIOS}


@click.command()
@click.argument(
    "names", nargs=-1, type=click.Choice([*_BY_NAME, *real.TABLES]), metavar="[NAME]..."
)
@click.option("--replications", default=800, type=click.IntRange(20), help="For each scenario.")
@click.option("--samples", default=15, type=click.IntRange(2), help="Of each real table.")
@click.option(
    "--data",
    default=Path("../shared/data"),
    type=click.Path(path_type=Path),
    help="The folder of real tables.",
)
def main(names: tuple[str, ...], replications: int, samples: int, data: Path) -> None:
    """Runs the named scenarios and real tables, or all of them."""
    asked = names or (*_BY_NAME, *real.TABLES)
    scenarios = [name for name in asked if name in _BY_NAME]
    tables = [name for name in asked if name in real.TABLES and (data / name).exists()]
    for name in set(asked) - {*scenarios, *tables}:
        print(f"Skipped {name}: it is not in {data}.", file=sys.stderr)
    jobs = [delayed(study)(_BY_NAME[name], replications) for name in scenarios]
    jobs += [delayed(real.study)(data / name, samples) for name in tables]
    found = Parallel(n_jobs=-1, verbose=10)(jobs)
    tally, gap_ratios = Tally(), {}
    for name, (counts, ratio) in zip(scenarios, found, strict=False):
        tally.include(counts)
        gap_ratios[name] = ratio
    if scenarios:
        print(*report.tables(tally, gap_ratios), sep="\n")
    if tables:
        losses = dict(zip(tables, found[len(scenarios) :], strict=True))
        print(report.table("Loss against the truly best model", "Table", losses))


if __name__ == "__main__":
    main()
