"""Compares models as a controlled experiment and writes a decision document."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from faircmp_report.utils.errors import EnvironmentFailure, InputError
from faircmp_report.utils.version import __version__

if TYPE_CHECKING:
    from faircmp_report.api.comparing import Result, compare
    from faircmp_report.candidates.serving.approved import ApprovedModel
    from faircmp_report.storage.model_loading import load_model

__all__ = [
    "ApprovedModel",
    "EnvironmentFailure",
    "InputError",
    "Result",
    "__version__",
    "compare",
    "load_model",
]


# Loaded on first use, so that the command line starts without pandas and scikit-learn.
_HOMES = {
    **dict.fromkeys(("Result", "compare"), "api.comparing"),
    **dict.fromkeys(("load_model", "_load_pyfunc"), "storage.model_loading"),
    # Stored models name the rest.
    "ApprovedModel": "candidates.serving.approved",
    "expanded": "contract.environment",
    **dict.fromkeys(
        ("KeepMissing", "MissingFlags", "ModelChain", "date_parts", "as_documents", "AsCategories"),
        "candidates.fitting.model_steps",
    ),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
