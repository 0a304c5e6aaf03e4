"""What should happen in a team's life, by the manual. It uses nothing of the product.

Time is counted in days from the start, and the table in months of 30 days.
"""

from dataclasses import dataclass, field
from itertools import pairwise

MONTH = 30


@dataclass(eq=False)
class Document:
    name: str  # of its model, and of the one feature which that model reads
    months: int  # the labelled months that it knew
    dates: dict[str, int]  # the last good day of its "review", "condition" and "expiry"
    verdict: str | None = None
    was_approved: bool = False


@dataclass
class Expected:
    window: int
    delay: int  # in months
    day: int = 0
    months: list[dict[str, str]] = field(default_factory=list)  # what ails each feature
    labelled: int = 0  # months
    arrivals: list[int] = field(default_factory=list)  # the days on which labels came
    documents: list[Document] = field(default_factory=list)
    put_to_use: list[Document] = field(default_factory=list)
    on_paper: list[Document] = field(default_factory=list)  # those that `run` wrote
    is_blocked: bool = False
    choice: str = ""  # the contract's model
    dates: dict[str, int] = field(default_factory=dict)  # the contract's
    known_choice: str | None = None
    told: set = field(default_factory=set)  # troubles that go on
    reminded: set = field(default_factory=set)

    @property
    def in_use(self):
        if self.put_to_use:
            return next((d for d in reversed(self.put_to_use) if d.verdict == "approve"), None)
        return next((d for d in reversed(self.on_paper) if d.verdict != "reject"), None)

    def rows_arrive(self, *, with_labels):
        if with_labels:
            self.labelled = len(self.months) - self.delay
            self.arrivals.append(self.day)

    def sign(self, document, verdict):
        document.verdict, self.is_blocked = verdict, verdict == "reject"
        if verdict == "approve":
            document.was_approved, self.known_choice = True, document.name
            self.put_to_use.append(document)
            self.told.discard(("rejection",))

    def passed(self, dates):
        return {kind for kind, last in dates.items() if last < self.day}

    def night(self):
        """The kinds of alert that must be raised tonight, and those that may be."""
        troubles, doubts = self._troubles()
        news = {trouble[0] for trouble in troubles - self.told}
        may = {doubt[0] for doubt in doubts if not {doubt, ("limit", doubt[1])} & self.told}
        due = {(kind, self.dates[kind]) for kind in self.passed(self.dates)}
        if (model := self.in_use) and model.verdict:
            due |= {(kind, model.dates[kind]) for kind in self.passed(model.dates)}
        withdrawn = (d for d in self.documents if d.was_approved and d.verdict == "reject")
        due |= {("withdrawn", document) for document in withdrawn}
        news |= {kind for kind, _ in due - self.reminded}
        if self.known_choice not in (None, self.choice):
            news.add("decision")
        self.told, self.known_choice = troubles | doubts, self.choice
        self.reminded |= due
        return news, {"limit"} if may else set()

    def _troubles(self):
        found, doubts = {("rejection",)} if self.is_blocked else set(), set()
        if not (model := self.in_use):
            return found, doubts
        ailments = [month.get(model.name) for month in self.months]
        scored = ailments[model.months : self.labelled]
        if scored[-1:] == ["collapse"]:
            found.add(("limit", model))
        elif "collapse" in scored:  # whether it still shows in all the rows depends on their number
            doubts.add(("earlier limit", model))
        if ailments[model.months :][-1:] == ["drift"]:
            found.add(("drift", model))
        if self._labels_stopped():
            found.add(("labels", model))
        return found, doubts

    def _labels_stopped(self):
        days = sorted(set(self.arrivals))
        waits = [later - earlier for earlier, later in pairwise(days)]
        unlabelled = MONTH * (len(self.months) - self.delay - self.labelled)
        is_late = self.day - days[-1] >= int(1.5 * max([self.window, *waits[-6:]]))
        return is_late or unlabelled > 1.5 * self.window
