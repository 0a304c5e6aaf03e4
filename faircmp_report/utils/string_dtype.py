"""pandas 3 gives text a dtype of its own, on which we rely. pandas 2.3 does so when asked."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

# For a process that is ours: it needs no import of pandas, and reaches the workers.
STRING_DTYPE_VARIABLE = "PANDAS_FUTURE_INFER_STRING"


@contextmanager
def string_dtype() -> Iterator[None]:
    """For a call from the user's process, whose options must be as they were afterwards."""
    import pandas as pd

    is_on = pd.Series(["text"]).dtype != object  # pandas 3 warns of the option itself
    with nullcontext() if is_on else pd.option_context("future.infer_string", True):
        yield
