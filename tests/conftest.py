import ctypes.util
import gc
import os

import pytest

from faircmp_report.utils.telemetry import NO_TELEMETRY

# Tests fork workers from this process, which is safe only while it has no pool of threads.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
gc.set_threshold(100_000, 10, 10)  # as the program does
os.environ["PANDAS_FUTURE_INFER_STRING"] = "1"  # likewise
os.environ.update(NO_TELEMETRY)


@pytest.fixture(scope="session", autouse=True)
def _skip_pdfs_without_pango():
    """On a machine that cannot make a PDF, a test is skipped at the point where it asks for one."""
    with pytest.MonkeyPatch.context() as patch:
        if not ctypes.util.find_library("pangoft2-1.0"):
            from faircmp_report import document
            from faircmp_report.document import render_process

            if problem := document.pdf_problem():
                patch.setattr(document, "pdf_problem", lambda: pytest.skip(problem))
                patch.setattr(render_process, "start_renderer", lambda _: render_process.Renderer())
        yield


@pytest.fixture(scope="session", autouse=True)
def _import_once_for_all_workers():
    """scikit-learn imports its DataFrame support on first use, or else in every forked worker."""
    import pandas as pd
    from sklearn.compose import make_column_transformer
    from sklearn.preprocessing import StandardScaler

    make_column_transformer((StandardScaler(), ["a"])).fit_transform(pd.DataFrame({"a": [0, 1]}))


@pytest.fixture(scope="session", autouse=True)
def _time_the_fewest_calls():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("faircmp_report.candidates.cost.TIMING_SECONDS", 0)
        yield


@pytest.fixture
def without_documents(monkeypatch):
    """Commands write the result, the evidence and summary.md, but neither HTML nor PDF."""
    from faircmp_report.document.render_process import Renderer

    monkeypatch.setattr("faircmp_report.storage.output.usable_formats", lambda *_: ())
    monkeypatch.setattr("faircmp_report.document.render_process._ForkedRenderer", Renderer)
