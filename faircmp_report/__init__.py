"""Compares models as a controlled experiment and writes a decision document."""

from typing import TYPE_CHECKING, Any

from faircmp_report.errors import EnvironmentFailure, InputError

if TYPE_CHECKING:
    from faircmp_report.api import Result, compare

__version__ = "0.1.0"
__all__ = ["EnvironmentFailure", "InputError", "Result", "__version__", "compare"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts without pandas and scikit-learn.
    if name in ("Result", "compare"):
        from faircmp_report import api

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
