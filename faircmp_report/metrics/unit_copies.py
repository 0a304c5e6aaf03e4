"""The copies of a unit in a bootstrap draw, and labels that tell them apart."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, islice

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class UnitCopies:
    """The copies of units in a bootstrap draw of the rows that an own metric scores."""

    labels: np.ndarray  # each row's: text, a number or a date
    codes: np.ndarray  # each row's place in `distinct`, or -1 where it has no label
    distinct: np.ndarray
    _made: list[np.ndarray] = field(default_factory=list)  # new labels, kept for later draws

    @classmethod
    def of(cls, labels: np.ndarray) -> "UnitCopies":
        return cls(labels, *pd.factorize(labels, sort=True))

    def layers(self, times: np.ndarray) -> list[np.ndarray]:
        """Gives the rows of every drawn unit, then of those drawn twice or more, and so on.

        A unit is copied only as a whole. Where a draw of blocks of time repeats some of its rows
        more than others, it stays one unit, with those rows repeated.
        """
        copies = np.zeros(len(self.distinct) + 1, dtype=times.dtype)
        np.gcd.at(copies, self.codes, times)
        copies, rows = copies[self.codes], np.arange(len(times))
        each = times // np.maximum(copies, 1)
        return [np.repeat(rows, each * (copies > k)) for k in range(copies.max(initial=1))]

    def relabelled(self, layers: list[np.ndarray]) -> np.ndarray:
        """Gives new labels to each layer but the first. A blank stays blank."""
        parts = [self.labels[rows] for rows in layers]
        self._made.extend(islice(self._new_labels, max(0, len(layers) - 1 - len(self._made))))
        for part, rows, new in zip(parts[1:], layers[1:], self._made, strict=False):
            codes = self.codes[rows]
            part[codes >= 0] = new[codes[codes >= 0]]
        return np.concatenate(parts)

    @cached_property
    def _new_labels(self) -> Iterator[np.ndarray]:
        """Makes sets of labels like `distinct`, that share none with it or with each other."""
        size, kind = len(self.distinct), self.distinct.dtype
        if kind.kind == "O":
            taken = set(self.distinct)
            for copy in count(2):
                new = [f"{label} (copy {copy})" for label in self.distinct]
                if taken.isdisjoint(new):
                    yield np.array(new, dtype=object)
        # Counted from 0, since a sum with a long id could round to another id.
        used = set(self.distinct.astype(np.float64))
        unused = (number for number in count() if number not in used)
        while True:
            yield np.fromiter(islice(unused, size), np.int64).astype(kind)
