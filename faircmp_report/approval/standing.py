"""What stands against an approval on a given day. It loads no pandas, and checks no signer."""

import datetime

from faircmp_report.approval.stored import Stored
from faircmp_report.holdout.reviews import Objection
from faircmp_report.pipeline.signatures import as_signed
from faircmp_report.utils import clock


def objections(stored: Stored, today: datetime.date | None = None) -> list[Objection]:
    """The run's rejections, expired approvals, overdue review and due conditions, in that order."""
    return as_signed(stored.report, stored.pdf).objections(today or clock.today())
