import pickle

import cloudpickle
import pytest
from sklearn.linear_model import Ridge

from faircmp_report.holdout.entries import FrozenModel
from faircmp_report.holdout.versions import unloadable, versions_here

CODE, ESTIMATOR = cloudpickle.dumps(lambda: 1), pickle.dumps(Ridge())
THIS_PYTHON = versions_here()["Python"].rpartition(".")[0]


@pytest.mark.parametrize(
    ("content", "versions", "needs"),
    [
        (CODE, {"Python": "3.9.1"}, "Python 3.9,"),
        (CODE, {"Python": f"{THIS_PYTHON}.99", "scikit-learn": "1.0"}, None),
        (CODE, {}, None),
        (ESTIMATOR, {"Python": "3.9.1"}, None),
        (ESTIMATOR, {"scikit-learn": "1.0"}, "scikit-learn 1.0,"),
    ],
    ids=range(5),
)
def test_a_model_is_refused_only_where_its_versions_matter(content, versions, needs):
    frozen = FrozenModel(sha256="", features=[], classes=[], threshold=None, versions=versions)
    refusal = unloadable(frozen, content)
    assert (needs in refusal.reason) if needs else (refusal is None)
