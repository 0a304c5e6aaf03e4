"""What changed between two runs."""

import datetime
from typing import Literal

from faircmp_report.contract.fields import Record


class Change(Record):
    topic: Literal[
        "data", "contract", "versions", "scores", "constraints", "checks", "shift", "decision"
    ]
    message: str
    needs_person: bool = False


class Changes(Record):
    since: datetime.datetime
    since_fingerprint: str
    signed_by: list[str] = []
    """The roles that signed that run."""
    stale: bool = False
    """This run does not choose the model that was signed."""
    rejected: bool = False
    """A role rejected that run, so there is no sign-off to be stale."""
    upgraded: bool = False
    """An earlier release made that run from the same inputs, so a sign-off of it stands."""
    items: list[Change]
