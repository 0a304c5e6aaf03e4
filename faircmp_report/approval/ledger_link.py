"""Finds a document's ledger, tells it of signatures and promotions, and asks what it knows."""

import contextlib
import datetime
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from faircmp_report.contract import load_contract
from faircmp_report.contract.nearby import folders_up_from, ledgers_near
from faircmp_report.contract.source import LEDGER
from faircmp_report.holdout.ledger import Ledger
from faircmp_report.holdout.life import Life, in_use, lives, subject_of
from faircmp_report.holdout.reviews import Promoted, Signed
from faircmp_report.pipeline.signatures import record, table_of
from faircmp_report.result import Report
from faircmp_report.storage.stored_pdf import Pdf
from faircmp_report.utils.digest import digest
from faircmp_report.utils.errors import FaircmpError


@dataclass(frozen=True)
class LedgerLink:
    """A document, and the ledger that knows its table."""

    report: Report
    folder: Path
    ledger: Ledger
    table: str

    @cached_property
    def lives(self) -> list[Life]:
        return lives(self.ledger, {self.table})

    @property
    def life(self) -> Life | None:
        """That of the document's own model."""
        return subject_of(Signed.of(self.report, []), self.lives)

    @property
    def in_use(self) -> Life | None:
        return in_use(self.lives, has_test=self.report.test.status != "none")

    @property
    def rejections(self) -> list[str]:
        """A clause for each role that rejected the document's model, if that is the last word."""
        # Imported predictions with no test set have no life, but a copy may have been rejected.
        copies = (each for each in self.documents if each.fingerprint == self.report.fingerprint)
        last = life.rejection if (life := self.life) else next(copies, None)
        verdicts = last.rejections if last else []
        return [f"the ledger shows that {v.as_rejection_of('this model')}" for v in verdicts]

    @property
    def documents(self) -> list[Signed]:
        return [each for each in self.ledger.reviews.documents() if each.table == self.table]

    def record_signatures(self, pdf: Pdf) -> bool:
        """Records the verdicts, unless the ledger may only be read."""
        try:
            return record(pdf, self.ledger)
        except OSError:
            return False

    def record_promotion(self, alias: str) -> bool:
        now, fingerprint = datetime.datetime.now(datetime.UTC), self.report.fingerprint
        promoted = Promoted(table=self.table, fingerprint=fingerprint, time=now, alias=alias)
        try:
            self.ledger.reviews.add(promoted, digest(promoted.model_dump(mode="json")))
        except OSError:
            return False
        return True


def link_among(report: Report, folders: Iterable[Path]) -> LedgerLink | None:
    """Links to the first of these ledgers that knows the document's table."""
    for folder in folders:
        with contextlib.suppress(FaircmpError, OSError):  # `run` reports a damaged ledger
            ledger = Ledger.read(folder)
            if table := table_of(report, ledger):
                return LedgerLink(report, folder, ledger, table)
    return None


def link_near(report: Report, *documents: Path) -> LedgerLink | None:
    """Looks for the ledger above these files, and then in the current folder.

    A result holds no path, since it is published. It does name its contract, which has the rest.
    """
    homes = [home for path in documents for home in folders_up_from(path.absolute().parent)]
    homes = list(dict.fromkeys([*homes, Path.cwd()]))
    return link_among(report, (folder for home in homes for folder in _ledgers_at(home, report)))


def _ledgers_at(home: Path, report: Report) -> Iterator[Path]:
    with contextlib.suppress(FaircmpError, OSError, ValueError):
        contract = home / Path(shlex.split(report.command)[-1]).name
        if contract.is_file():
            yield from ledgers_near(load_contract(contract))
    yield home / LEDGER
