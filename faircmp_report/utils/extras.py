"""Optional libraries, which an extra installs."""

import importlib
import importlib.util
from typing import Any

from faircmp_report.utils.errors import EnvironmentFailure


def require_installed(module: str, extra: str | None, purpose: str) -> None:
    if importlib.util.find_spec(module) is None:
        package = f'"faircmp-report[{extra}]"' if extra else module
        problem = f"{purpose} needs {module}, which is not installed."
        raise EnvironmentFailure(problem, f"Install it with: pip install {package}")


def require(module: str, extra: str | None, purpose: str) -> Any:
    require_installed(module, extra, purpose)
    return importlib.import_module(module)
