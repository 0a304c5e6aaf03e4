"""The one rule by which rows are divided, for the test set, the folds and the inner folds."""

import warnings
from dataclasses import dataclass, field

import numpy as np

from faircmp_report.splits.calendar import Calendar, before
from faircmp_report.splits.plan import Fold
from faircmp_report.task.targets import Targets

# Of the units with rows on both sides of a cut in time, the share that goes to the later side.
_LATER_SHARE = 0.3


@dataclass(frozen=True)
class SplitRule:
    """Divides rows: stratified, with whole groups on one side, and forward in time."""

    targets: Targets
    calendar: Calendar = field(default_factory=Calendar)

    def folds(self, rows: np.ndarray, k: int, seed: int, repeats: int = 1) -> list[Fold]:
        if self.targets.time is not None:
            return self._forward_folds(rows, k, seed)
        return self.partition(rows, k, seed, repeats)

    def partition(self, rows: np.ndarray, k: int, seed: int, repeats: int = 1) -> list[Fold]:
        """Makes folds that score every row once; time-ordered rows stay in whole windows."""
        if self.targets.kept_together is not None:
            rng = np.random.default_rng(seed)
            numbers = [self._dealt(rows, k, rng) for _ in range(repeats)]
        elif self.targets.time is not None:
            numbers = [time_windows(self.targets.time[rows], k)]
        else:
            return self._plain_folds(rows, k, seed, repeats)
        return [Fold(rows[each != i], rows[each == i]) for each in numbers for i in range(k)]

    def hold_out(self, share: float, seed: int) -> Fold:
        """Splits development rows from test rows. With units in time order, some are in neither."""
        rows = np.arange(len(self.targets))
        if self.targets.time is not None:
            is_test = _latest(self.targets.time, share)
            return self._without_straddlers(rows[~is_test], rows[is_test], seed)
        is_test = (
            self._plain_test(share, seed)
            if self.targets.kept_together is None
            else self._sampled_groups(rows, share, np.random.default_rng(seed))
        )
        return Fold(rows[~is_test], rows[is_test])

    def hold_out_latest(self, duration: str, seed: int) -> Fold:
        assert self.targets.time is not None
        is_test = self.targets.time > before(self.targets.time.max(), duration)
        return self._without_straddlers(np.flatnonzero(~is_test), np.flatnonzero(is_test), seed)

    def trainable(self, rows: np.ndarray, start: float | None) -> np.ndarray:
        """Keeps the rows that a fit may see, if the first row that it predicts has that time."""
        assert self.targets.time is not None
        in_calendar = self.calendar.trainable(self.targets.time[rows], start)
        return rows[in_calendar & self.targets.known_by(start)[rows]]

    def _stratify_by(self, rows: np.ndarray) -> np.ndarray | None:
        return self.targets.task.stratify_by(self.targets.truth[rows])

    def _labels(self, rows: np.ndarray) -> np.ndarray:
        labels = self._stratify_by(rows)
        return np.zeros(len(rows), dtype=np.int64) if labels is None else labels

    def _plain_test(self, share: float, seed: int) -> np.ndarray:
        labels = self._labels(np.arange(len(self.targets)))
        from sklearn.model_selection import train_test_split  # `verify` needs no scikit-learn

        # A class of one row cannot be stratified, so it stays in development.
        rows = np.flatnonzero(np.bincount(labels)[labels] > 1)
        stratify = self._stratify_by(rows)
        _, test = train_test_split(rows, test_size=share, stratify=stratify, random_state=seed)
        return np.isin(np.arange(len(labels)), test)

    def _plain_folds(self, rows: np.ndarray, k: int, seed: int, repeats: int) -> list[Fold]:
        from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold

        labels = self._stratify_by(rows)
        kind = RepeatedKFold if labels is None else RepeatedStratifiedKFold
        splitter = kind(n_splits=k, n_repeats=repeats, random_state=seed)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")  # a check reports it
            return [Fold(rows[a], rows[b]) for a, b in splitter.split(rows, labels)]

    def _ranked_groups(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Gives each row its group's place in an order where like groups stand together."""
        assert self.targets.kept_together is not None
        _, member_of, sizes = np.unique(
            self.targets.kept_together[rows], return_inverse=True, return_counts=True
        )
        labels = self._labels(rows)
        rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable"))[labels]
        rarest_class = np.full(len(sizes), rarity.max())
        np.minimum.at(rarest_class, member_of, rarity)
        # Sizes count only by their order of magnitude, so that repeats really differ.
        order = np.lexsort((rng.random(len(sizes)), -np.floor(np.log2(sizes)), rarest_class))
        return np.argsort(order)[member_of]

    def _dealt(self, rows: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
        return self._ranked_groups(rows, rng) % k

    def _sampled_groups(
        self, rows: np.ndarray, share: float, rng: np.random.Generator
    ) -> np.ndarray:
        place = self._ranked_groups(rows, rng) + rng.random() / share
        return np.floor((place + 1) * share) > np.floor(place * share)

    def _forward_folds(self, rows: np.ndarray, k: int, seed: int) -> list[Fold]:
        assert self.targets.time is not None
        time = self.targets.time[rows]
        window, folds = time_windows(time, k + 1), []
        for i in range(1, k + 1):
            start = time[window >= i].min(initial=time.max())
            earlier = self.trainable(rows[window < i], start)
            folds.append(self._without_straddlers(earlier, rows[window == i], seed + i))
        return folds

    def _without_straddlers(self, earlier: np.ndarray, later: np.ndarray, seed: int) -> Fold:
        """Gives each unit that spans the cut to one side, and leaves out its other rows."""
        group = self.targets.kept_together
        if group is None:
            return Fold(earlier, later)
        spanning = np.random.default_rng(seed).permutation(
            np.intersect1d(group[earlier], group[later])
        )
        to_later, to_earlier = np.split(spanning, [int(np.ceil(_LATER_SHARE * len(spanning)))])
        return Fold(
            earlier[~np.isin(group[earlier], to_later)], later[~np.isin(group[later], to_earlier)]
        )


def time_windows(time: np.ndarray, count: int) -> np.ndarray:
    """Numbers consecutive windows of about equal rows, never splitting one timestamp."""
    ordered = np.sort(time)
    starts = _window_starts(ordered, count)
    if len(np.unique([ordered[0], *starts])) < count:  # a few timestamps hold most rows
        starts = _window_starts(np.unique(time), count)
    return np.searchsorted(starts, time, side="right")


def _window_starts(ordered: np.ndarray, count: int) -> np.ndarray:
    size = len(ordered) // count
    if size == 0:
        return ordered[1:]
    return ordered[len(ordered) - size * np.arange(count - 1, 0, -1)]


def _latest(time: np.ndarray, share: float) -> np.ndarray:
    """Marks the latest whole timestamps that come nearest to `share` of the rows."""
    stamps, counts = np.unique(time, return_counts=True)
    rows_from = np.cumsum(counts[::-1])[::-1]
    return time >= stamps[np.argmin(np.abs(rows_from - share * len(time) - 0.49))]
