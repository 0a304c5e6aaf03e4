import numpy as np
import pandas as pd
import pytest

from faircmp_report.candidates.fitting.preparation import FeatureLayout, QuickOneHot


@pytest.mark.parametrize("kind", ["scaled", "encoded"])
def test_the_quick_encoder_gives_scikit_learns_matrix(kind):
    rng = np.random.default_rng(0)
    levels = np.array(["b", "B", "é", "模", "10", "9", None, "late"], dtype=object)
    frame = pd.DataFrame(
        {
            "n": rng.normal(size=80),
            "gaps": pd.array([*rng.choice(levels[:7], 60), *rng.choice(levels, 20)], dtype="str"),
            "whole": pd.array([*rng.choice(levels[:3], 60), *rng.choice(levels, 20)], dtype="str"),
            "empty": pd.array([None] * 60 + ["x"] * 20, dtype="str"),
        }
    )
    layout = FeatureLayout(["n"], [], ["gaps", "whole", "empty"], sparse=False, pools=False)
    plain, quick = (layout.preparer(kind, kept=kept).fit(frame[:60]) for kept in (True, False))
    assert isinstance(quick.named_transformers_["categorical"], QuickOneHot)
    assert (quick.transform(frame) == plain.transform(frame)).all()
    assert quick.transform(frame).shape == (80, 1 + 7 + 3 + 1)
