import ctypes.util
import gc
import os

import pytest

# Tests fork workers from this process, which is safe only while it has no pool of threads.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
gc.set_threshold(100_000, 10, 10)  # as the program does


@pytest.fixture(scope="session", autouse=True)
def _skip_pdfs_without_pango():
    """On a machine that cannot make a PDF, a test is skipped at the point where it asks for one."""
    with pytest.MonkeyPatch.context() as patch:
        if not ctypes.util.find_library("pangoft2-1.0"):
            from faircmp_report import document, renderer

            if problem := document.pdf_problem():
                patch.setattr(document, "pdf_problem", lambda: pytest.skip(problem))
                patch.setattr(renderer, "warmed_up", lambda _: renderer.Renderer())
        yield
