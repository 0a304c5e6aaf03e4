"""How each version of the methods reached its verdicts, and the wording that is true of it.

A stored result is described by the methods that made it. The longer passages are in the templates
`methods.md` and `terms.md`, which choose them by these flags.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Methods:
    """What the document may say of one version. The defaults are those of the current one."""

    intervals_decide: bool = True
    """Whether the intervals are adjusted, and set the verdicts."""
    hurdles_come_first: bool = True
    """Whether the hurdles come before the shortlist, with an adjustment of their own."""
    ratings_varied: bool = True
    """Whether the sensitivity analysis varies the ratings as well as the weights."""
    how_intervals_hold: str = (
        "The intervals allow for the number of comparisons, and alone set the verdicts."
    )
    unadjusted: str = ""
    """Follows an interval that looks settled, where the verdict is not."""
    one_sided: str = ""
    """Follows a passed hurdle whose interval includes zero."""
    nobody: str = ""
    """Replaces "no candidate", where only the shortlist was tested against the baseline."""


_EARLIER = {
    1: Methods(
        intervals_decide=False,
        hurdles_come_first=False,
        ratings_varied=False,
        how_intervals_hold="The verdicts come from adjusted tests; the intervals are not adjusted.",
        unadjusted=", before adjustment",
        one_sided=", though only by a one-sided test",
        nobody="none of the best",
    ),
    2: Methods(hurdles_come_first=False, nobody="none of the best"),
}


def methods_of(version: int) -> Methods:
    return _EARLIER.get(version, Methods())
