"""Which rows came after the model in use, when they came, and which of them are recent."""

import datetime
from dataclasses import dataclass

import numpy as np

from faircmp_report.contract import Contract
from faircmp_report.holdout.entries import RowsSeen, Unlabelled, pack, serials_in, unpack
from faircmp_report.holdout.life import Life
from faircmp_report.holdout.row_keys import row_contents
from faircmp_report.holdout.sealed_test_set import SealedTestSet
from faircmp_report.splits.calendar import before
from faircmp_report.table.table import Table
from faircmp_report.utils import clock
from faircmp_report.utils.limits import SMALLEST_STRATUM

DAY = 86_400
_DEFAULT_STEPS = 30  # days, or distinct values of a time that is a number
_FEWEST_IN_DEFAULT = 200
_PATIENCE = 1.5  # times the window, or times the longest recent wait for labels
_RECENT_WAITS = 6  # enough to hold a weekend, and few enough to forget an outage
_EPOCH = datetime.date(1970, 1, 1)


@dataclass(frozen=True)
class Dated:
    """Rows of a table, each with its time or else the night on which it arrived."""

    rows: np.ndarray
    time: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)


@dataclass(frozen=True)
class Window:
    stated: str | None
    in_days: bool

    def holds(self, time: np.ndarray) -> np.ndarray:
        """Marks the recent rows. It reaches further back where they are too few to be judged."""
        if not len(time):
            return np.zeros(0, dtype=bool)
        inside = time > time.max() - self.length(time)
        if self.stated and inside.sum() >= SMALLEST_STRATUM:
            return inside
        return inside | (time >= np.sort(time)[-_FEWEST_IN_DEFAULT:][0])

    def length(self, time: np.ndarray) -> float:
        if self.stated:
            return float(time.max() - before(time.max(), self.stated))
        if self.in_days:
            return _DEFAULT_STEPS * DAY
        earlier = np.unique(time)[:-_DEFAULT_STEPS]
        return float(time.max() - earlier[-1]) if len(earlier) else np.inf

    @property
    def days(self) -> float:
        today = np.array([_seconds(clock.today())])
        return self.length(today) / DAY if self.in_days else _DEFAULT_STEPS


class NewRows:
    def __init__(
        self,
        contract: Contract,
        sealed: SealedTestSet,
        life: Life,
        table: Table,
        unlabelled: Table | None,
    ) -> None:
        self._contract, self._time = contract, table.targets.time
        self.window = Window(contract.monitoring.window, self._time is None or table.time_is_date)
        self._arrived, self.is_new = _arrivals(sealed, life)
        usable = self.is_new.copy()
        if self._time is None:  # new test rows stay sealed; in time order, every new row is one
            usable[sealed.assignment.test] = False
        rows = np.flatnonzero(usable)
        self.labelled = Dated(rows, (self._arrived if self._time is None else self._time)[rows])
        self.unlabelled = Dated(rows[:0], np.zeros(0))
        if unlabelled is not None:
            self.unlabelled = self._new_among(unlabelled, sealed, life)

    def _new_among(self, unlabelled: Table, sealed: SealedTestSet, life: Life) -> Dated:
        if self._time is not None and (time := unlabelled.targets.time) is not None:
            rows = np.flatnonzero(time > self._time[~self.is_new].max(initial=-np.inf))
            return Dated(rows, time[rows])
        keys, arrived = row_contents(unlabelled), np.full(len(unlabelled), np.nan)
        for number, entry in sealed.ledger.numbered(Unlabelled).items():
            if number > life.number:
                arrived[np.isin(keys, unpack(entry.keys))] = _seconds(entry.day)
        rows = np.flatnonzero(np.isfinite(arrived))
        return Dated(rows, arrived[rows])

    @property
    def last_labels(self) -> datetime.date:
        return _EPOCH + datetime.timedelta(seconds=self._arrived.max())

    @property
    def labels_due(self) -> datetime.date | None:
        """The day by which more labels must come. None for a table that nobody expects to grow."""
        waits = np.diff(np.unique(self._arrived))[-_RECENT_WAITS:] / DAY  # under any model
        is_expected = len(waits) or any(value for _, value in self._contract.monitoring)
        if not (is_expected or self.is_new.any() or len(self.unlabelled)):
            return None
        wait = max(self.window.days, waits.max(initial=0))
        return self.last_labels + datetime.timedelta(days=min(int(_PATIENCE * wait), 36_500))

    @property
    def labels_stopped(self) -> bool:
        """Whether labels are overdue, by the calendar or by the table's own time."""
        if (due := self.labels_due) and clock.today() >= due:
            return True
        if self._time is None or not len(self.unlabelled):
            return False
        ripe = before(self.unlabelled.time.max(), self._contract.data.label_delay)
        wait = max(self.window.length(self._time), np.diff(np.unique(self._time)).max(initial=0))
        overdue = (self.unlabelled.time > self._time.max()) & (self.unlabelled.time <= ripe)
        return bool(overdue.any() and ripe - self._time.max() > _PATIENCE * wait)


def note_unlabelled(sealed: SealedTestSet, unlabelled: Table | None) -> None:
    """Records the night on which unlabelled rows arrived, where no column dates them."""
    if unlabelled is None or unlabelled.targets.time is not None:
        return
    keys, table = np.unique(row_contents(unlabelled)), sealed.assignment.identity.table
    with sealed.ledger.locked():
        for entry in sealed.ledger.all(Unlabelled):
            keys = np.setdiff1d(keys, unpack(entry.keys)) if entry.table == table else keys
        if len(keys):
            sealed.ledger.append(Unlabelled(table=table, keys=pack(keys), day=clock.today()))


def _arrivals(sealed: SealedTestSet, life: Life) -> tuple[np.ndarray, np.ndarray]:
    """The night on which each labelled row came as it now is, and whether that was after `life`."""
    serials = sealed.assignment.identity.serials
    arrived = np.full(sealed.assignment.identity.serials_so_far, np.nan)
    is_new = np.arange(len(arrived)) >= life.serials_so_far
    for number, entry in sealed.ledger.numbered(RowsSeen).items():
        listed = serials_in(entry.serials)
        listed = listed[listed < len(arrived)]  # another run may have added rows since
        fresh = listed if entry.is_snapshot else listed[np.isnan(arrived[listed])]
        arrived[fresh] = _seconds(entry.day or entry.date.date())
        is_new[fresh] |= entry.is_snapshot and number > life.number
    return arrived[serials], is_new[serials]


def _seconds(day: datetime.date) -> float:
    return (day - _EPOCH).total_seconds()
