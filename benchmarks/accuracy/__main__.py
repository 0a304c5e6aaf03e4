"""Prints the error rates as Markdown. docs/accuracy.md describes the method."""

import sys
from pathlib import Path

import click
from threadpoolctl import threadpool_limits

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
    tally, gap_ratios, losses = Tally(), {}, {}
    with threadpool_limits(1):
        for name in names or [*_BY_NAME, *real.TABLES]:
            print(name, file=sys.stderr)
            if name in _BY_NAME:
                gap_ratios[name] = study(_BY_NAME[name], replications, tally)
            elif (data / name).exists():
                dataset = real.load(data / name)
                losses[name] = real.summary(
                    [real.loss_on_sample(dataset, n) for n in range(samples)]
                )
            else:
                print(f"  skipped: it is not in {data}", file=sys.stderr)
    if gap_ratios:
        print(*report.tables(tally, gap_ratios), sep="\n")
    if losses:
        print(report.table("Loss against the truly best model", "Table", losses))


if __name__ == "__main__":
    main()
