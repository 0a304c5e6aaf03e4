"""Migrates the models of format 1, whose pickles name our parts by the modules of that time."""

import sys

from faircmp_report.candidates.fitting.model_steps import KeepMissing, date_parts
from faircmp_report.candidates.fitting.model_steps import ModelChain as _Chain

__all__ = ["KeepMissing", "_Chain", "date_parts"]

for _name in ("preparation", "cost"):
    sys.modules[f"{__name__}.{_name}"] = sys.modules[__name__]
