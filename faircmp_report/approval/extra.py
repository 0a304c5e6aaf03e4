"""Loading pyHanko, which only the `sign` extra installs."""

import logging
import warnings

from faircmp_report.utils.errors import EnvironmentFailure


def require_pyhanko(purpose: str) -> None:
    for library in ("pyhanko", "pyhanko_certvalidator", "fontTools"):
        # They log a traceback for each finding that we report in a sentence.
        if not (logger := logging.getLogger(library)).handlers:
            logger.addHandler(logging.NullHandler())
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of key types that it imports and we do not use
            import pyhanko.sign.validation  # noqa: F401
    except ImportError:
        hint = 'Install it with: pip install "faircmp-report[sign]"'
        raise EnvironmentFailure(f"{purpose} needs pyHanko.", hint) from None
