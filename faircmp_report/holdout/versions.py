"""The Python and libraries that froze a model, and whether this environment may load it."""

from faircmp_report.candidates.fitting.machine import environment
from faircmp_report.holdout.entries import FrozenModel
from faircmp_report.predictions import Failure

_PICKLED_FUNCTION = b"_make_function"  # how cloudpickle rebuilds one from bytecode
_PICKLED_ESTIMATOR = b"_sklearn_version"


def versions_here() -> dict[str, str]:
    return environment({}).versions


def unloadable(frozen: FrozenModel, content: bytes) -> Failure | None:
    """Another Python's bytecode can crash this one; another scikit-learn can predict otherwise."""
    here = versions_here()
    made = here | frozen.versions
    if _PICKLED_FUNCTION in content and _minor(made["Python"]) != _minor(here["Python"]):
        return _needs("Python", _minor(made["Python"]), _minor(here["Python"]))
    if _PICKLED_ESTIMATOR in content and made["scikit-learn"] != here["scikit-learn"]:
        return _needs("scikit-learn", made["scikit-learn"], here["scikit-learn"])
    return None


def _minor(version: str) -> str:
    return ".".join(version.split(".")[:2])


def _needs(name: str, made: str, here: str) -> Failure:
    return Failure(f"it needs {name} {made}, which froze it, and this is {here}")
