"""The contract's `document` and `governance` sections."""

import datetime
from typing import Annotated, Literal

from pydantic import Field

from faircmp_report.contract.fields import Keyword, Record, Text


class Appearance(Record):
    organisation: Text | None = None
    logo: Text | None = None
    """A PNG, JPEG or SVG file."""
    accent: Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")] | None = None
    paper: Annotated[Literal["a4", "letter"], Keyword] = "a4"
    templates: Text | None = None
    """A folder whose files replace the templates of the same name."""


class Governance(Record):
    owner: Text | None = None
    version: Text | None = None
    risk_tier: Text | None = None
    intended_use: Text | None = None
    out_of_scope: Text | None = None
    oversight: Text | None = None
    review_by: datetime.date | None = None
